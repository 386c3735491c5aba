//! A folder to work in, the program, and a throwaway cluster.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use bringup_sandbox::{Options, Request, Sandbox};
use bringup_tools::{Tool, Tools};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) async fn sandbox(options: Options) -> Sandbox {
    Sandbox::start(&Tools::quiet(), options).await.expect("the sandbox starts")
}

/// The requests that changed something or tried to, but for the lock's.
pub(crate) fn writes(sandbox: &Sandbox) -> Vec<Request> {
    let is_for_lock = |request: &Request| request.resource == "leases" || request.name == "bringup-system";
    let mut requests = sandbox.requests();
    requests.retain(|request| request.is_write() && !is_for_lock(request) && !request.resource.ends_with("reviews"));
    requests
}

#[track_caller]
pub(crate) fn assert_no_rejected_write(sandbox: &Sandbox) {
    let rejected: Vec<_> = sandbox.requests().into_iter().filter(Request::is_rejected_write).collect();
    assert!(rejected.is_empty(), "{rejected:#?}");
}

/// A working folder that is also the home folder, so that nothing of the machine's user is read.
pub(crate) struct Project {
    folder: TempDir,
    kubeconfig: Option<PathBuf>,
}

impl Project {
    pub(crate) fn offline() -> Self {
        Self { folder: TempDir::new().unwrap(), kubeconfig: None }
    }

    pub(crate) fn on(sandbox: &Sandbox) -> Self {
        Self { kubeconfig: Some(sandbox.kubeconfig().to_owned()), ..Self::offline() }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn file(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    /// Writes objects as YAML documents.
    pub(crate) fn manifests(&self, name: &str, objects: &[Value]) -> &Self {
        self.file(name, objects.iter().map(bringup_model::yaml::emit).collect::<Vec<_>>().join("---\n"))
    }

    /// Writes a chart in the folder `name` whose one template is these objects.
    pub(crate) fn chart(&self, name: &str, objects: &[Value]) -> &Self {
        self.file(&format!("{name}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"));
        self.manifests(&format!("{name}/templates/all.yaml"), objects)
    }

    /// bringup with these arguments, which are split at spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        self.command_of(Path::new(env!("CARGO_BIN_EXE_bringup")), arguments)
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Another program, such as helm, in the same folder and on the same cluster.
    pub(crate) fn tool(&self, tool: Tool, arguments: &str) -> Ran {
        self.command_of(&Tools::quiet().locate(tool).unwrap(), arguments).output().unwrap().into()
    }

    /// A line of shell, with these programs on `PATH`.
    pub(crate) fn shell(&self, line: &str, tools: &[Tool]) -> Ran {
        let folders = tools.iter().map(|tool| Tools::quiet().locate(*tool).unwrap().with_file_name(""));
        let path = std::env::join_paths(folders.chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())));
        self.command_of(Path::new("sh"), "-c").arg(line).env("PATH", path.unwrap()).output().unwrap().into()
    }

    fn command_of(&self, program: &Path, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.folder.path()).stdin(Stdio::null());
        for inherited in [
            "KUBECONFIG",
            "KUBERNETES_SERVICE_HOST",
            "DOCKER_CONFIG",
            "XDG_CACHE_HOME",
            "XDG_CONFIG_HOME",
            "CLICOLOR_FORCE",
        ] {
            command.env_remove(inherited);
        }
        command.env("HOME", self.folder.path()).env("BRINGUP_CACHE_DIR", bringup_tools::cache_dir());
        command.env("BRINGUP_SETTLE", "0s");
        command.envs(self.kubeconfig.iter().map(|path| ("KUBECONFIG", path)));
        command
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    pub(crate) fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.text());
        self
    }

    #[track_caller]
    pub(crate) fn says(&self, words: &str) -> &Self {
        assert!(self.text().contains(words), "`{words}` is missing from:\n{}", self.text());
        self
    }

    #[track_caller]
    pub(crate) fn never_says(&self, words: &str) -> &Self {
        assert!(!self.text().contains(words), "`{words}` is in:\n{}", self.text());
        self
    }

    /// Each JSON value on standard output: the one document, or the events.
    pub(crate) fn json(&self) -> Vec<Value> {
        serde_json::Deserializer::from_str(&self.stdout).into_iter().map(Result::unwrap).collect()
    }
}
