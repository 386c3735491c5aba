//! A folder of files to load, and short ways to say what came of it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use bringup_model::{Finding, Json, Object, ReleaseHistory, Revision, Stack};
use bringup_stack::{Inputs, LoadError, Loader, RenderContext};
use bringup_tools::{Tool, Tools};
use serde_json::Value;
use tempfile::TempDir;

const HOME: &str = "BRINGUP_TEST_HOME";

pub(crate) struct Project(TempDir);

impl Project {
    pub(crate) fn empty() -> Self {
        Self(tempfile::Builder::new().prefix("a project ").tempdir().unwrap())
    }

    /// Line numbers count from `version: 1`, which is added.
    pub(crate) fn new(stack: &str) -> Self {
        Self::empty().file("bringup.yaml", format!("version: 1\n{}", stack.trim_start_matches('\n')))
    }

    pub(crate) fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// A chart named as its folder, with one template.
    pub(crate) fn chart(self, folder: &str, template: &str) -> Self {
        let name = folder.rsplit('/').next().unwrap();
        self.file(&format!("{folder}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"))
            .file(&format!("{folder}/templates/all.yaml"), template)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn archive(&self, folder: &str) -> Vec<u8> {
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
        archive.append_dir_all(folder.rsplit('/').next().unwrap(), self.path(folder)).unwrap();
        archive.into_inner().unwrap().finish().unwrap()
    }

    pub(crate) fn inputs(&self, paths: &[&str]) -> Inputs {
        Inputs { paths: paths.iter().map(|name| self.path(name)).collect(), ..Inputs::default() }
    }

    pub(crate) fn open(&self) -> Loader {
        open(self.inputs(&["bringup.yaml"])).unwrap()
    }

    pub(crate) fn load(&self) -> Stack {
        load(self.inputs(&["bringup.yaml"])).unwrap()
    }

    pub(crate) fn errors(&self) -> Vec<String> {
        match load(self.inputs(&["bringup.yaml"])) {
            Err(LoadError::Input(findings)) => self.tell(&findings),
            other => panic!("expected errors in the input, got {other:?}"),
        }
    }

    pub(crate) fn error(&self) -> String {
        let [only] = <[String; 1]>::try_from(self.errors()).unwrap();
        only
    }

    /// Each as `rule place place: message (help)`.
    pub(crate) fn tell(&self, findings: &[Finding]) -> Vec<String> {
        let line = |finding: &Finding| {
            let places: Vec<String> = finding.labels.iter().map(|label| format!(" {}", label.span)).collect();
            let help = finding.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
            let line = format!("{}{}: {}{help}", finding.rule.name, places.concat(), finding.message);
            line.replace(&format!("{}/", self.0.path().display()), "")
        };
        findings.iter().map(line).collect()
    }

    /// Where a finding about this field would point.
    pub(crate) fn places(&self, object: &Object, field: &str) -> String {
        let finding = bringup_model::rules::invalid_object::INVALID_OBJECT.error("").at(object, field, "");
        self.tell(&[finding])[0].trim_start_matches("invalid-object ").trim_end_matches(": ").to_owned()
    }
}

#[expect(clippy::needless_pass_by_value, reason = "callers build them in place")]
pub(crate) fn open(inputs: Inputs) -> Result<Loader, LoadError> {
    Loader::open(&inputs, &Tools::quiet())
}

pub(crate) fn load(inputs: Inputs) -> Result<Stack, LoadError> {
    open(inputs)?.load(&RenderContext::default())
}

pub(crate) fn upgrade(number: i64) -> ReleaseHistory {
    ReleaseHistory { next: Revision::upgrade(number), current: None }
}

pub(crate) fn objects(stack: &Stack) -> impl Iterator<Item = &Object> {
    stack.components.iter().flat_map(|component| &component.objects)
}

pub(crate) fn names(stack: &Stack) -> Vec<&str> {
    objects(stack).map(Json::name).collect()
}

pub(crate) fn object<'a>(stack: &'a Stack, name: &str) -> &'a Object {
    objects(stack).find(|object| object.name() == name).unwrap_or_else(|| panic!("no `{name}` in {:?}", names(stack)))
}

pub(crate) fn data<'a>(stack: &'a Stack, name: &str) -> &'a Value {
    object(stack, name).at("data")
}

/// Its entries start on line 6.
pub(crate) fn config_map(name: &str, entries: &str) -> String {
    let entries: Vec<String> = entries.lines().map(|line| format!("  {line}\n")).collect();
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n{}", entries.concat())
}

/// Of the group `example.com`, version `v1`.
pub(crate) fn crd(kind: &str) -> String {
    let plural = kind.to_lowercase() + "s";
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {plural}.example.com
spec:
  group: example.com
  names: {{kind: {kind}, plural: {plural}}}
  scope: Namespaced
  versions:
  - {{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}
"
    )
}

/// A test's own cache and Helm settings, with a `helm` that notes how it is run.
pub(crate) struct Home(PathBuf);

impl Home {
    /// The environment belongs to the whole process, so this runs the calling test again in one of its own.
    pub(crate) fn run(test: impl FnOnce(&Self)) {
        if let Some(folder) = env::var_os(HOME) {
            return test(&Self(folder.into()));
        }
        let home = tempfile::tempdir().unwrap();
        let (folder, wrapper) = (home.path(), home.path().join("helm"));
        let helm = Tools::quiet().locate(Tool::Helm).unwrap();
        let script = format!("#!/bin/sh\necho \"$*\" >> \"${HOME}/calls\"\nexec \"$REAL_HELM\" \"$@\"\n");
        fs::write(&wrapper, script).unwrap();
        fs::set_permissions(wrapper, fs::Permissions::from_mode(0o755)).unwrap();
        let path = env::var_os("PATH").unwrap();
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap()])
            .env("PATH", env::join_paths([folder.to_owned()].into_iter().chain(env::split_paths(&path))).unwrap())
            .env("REAL_HELM", helm)
            .envs([HOME, "BRINGUP_CACHE_DIR"].map(|name| (name, folder)))
            .envs(["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "DOCKER_CONFIG"].map(|name| (name, folder.join(name))))
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }

    /// The arguments of each run of that command since the last look.
    pub(crate) fn calls(&self, command: &str) -> Vec<String> {
        let log = self.0.join("calls");
        let text = fs::read_to_string(&log).unwrap_or_default();
        fs::write(log, "").unwrap();
        text.lines().filter(|line| line.starts_with(command)).map(str::to_owned).collect()
    }

    pub(crate) fn helm(&self, arguments: &str) {
        let output = Command::new(self.0.join("helm")).args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
