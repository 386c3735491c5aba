//! Runs a program in a folder with empty caches, and measures it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use bringup_tools::{Tool, Tools};
use tempfile::{NamedTempFile, TempDir};

use crate::Result;

#[derive(Clone, Copy, Default)]
pub(crate) struct Measured {
    pub(crate) time: Duration,
    /// Of the program itself, without the programs that it starts. 0 where there is no `/proc`.
    pub(crate) peak_kilobytes: u64,
    /// Likewise.
    pub(crate) processor_time: Duration,
}

pub(crate) struct Bench {
    folder: TempDir,
    tools: Tools,
    kubeconfig: Option<PathBuf>,
    /// Has the same helm and kubectl for everyone.
    search_path: OsString,
}

impl Bench {
    pub(crate) fn new(tools: &Tools, kubeconfig: Option<&Path>) -> Result<Self> {
        let folders = [tools.locate(Tool::Helm)?, tools.locate(Tool::Kubectl)?].map(|it| it.with_file_name(""));
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let search_path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&inherited)))?;
        Ok(Self {
            folder: TempDir::new()?,
            tools: tools.clone(),
            kubeconfig: kubeconfig.map(Path::to_owned),
            search_path,
        })
    }

    pub(crate) fn file(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.folder.path().join(name), text)?)
    }

    pub(crate) fn bringup(&self, arguments: &[&str]) -> Result<Measured> {
        self.measure(Path::new(env!("CARGO_BIN_EXE_bringup")), arguments)
    }

    pub(crate) fn peer(&self, tool: Tool, arguments: &[&str]) -> Result<Measured> {
        self.measure(&self.tools.locate(tool)?, arguments)
    }

    pub(crate) fn measure(&self, program: &Path, arguments: &[&str]) -> Result<Measured> {
        let (folder, log) = (self.folder.path(), NamedTempFile::new()?);
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.reopen()?);
        command.env("PATH", &self.search_path).env("BRINGUP_CACHE_DIR", folder.join("cache"));
        command
            .env("KUBECONFIG", self.kubeconfig.clone().unwrap_or_else(|| folder.join("none")))
            .env("KUBECACHEDIR", folder.join("kube"));

        let started = Instant::now();
        let mut child = command.spawn()?;
        let (mut peak_kilobytes, mut processor_time) = (0, Duration::ZERO);
        let status = loop {
            peak_kilobytes = peak_memory(child.id()).unwrap_or(peak_kilobytes);
            processor_time = time_on_processor(child.id()).unwrap_or(processor_time);
            match child.try_wait()? {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(10)),
            }
        };
        if !status.success() {
            let log = fs::read_to_string(log)?;
            let tail: Vec<_> = log.lines().rev().take(30).collect();
            let tail: Vec<_> = tail.into_iter().rev().collect();
            return Err(format!("{} ended with {status}:\n{}", program.display(), tail.join("\n")).into());
        }
        Ok(Measured { time: started.elapsed(), peak_kilobytes, processor_time })
    }
}

fn peak_memory(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()
}

/// `utime` and `stime`, which Linux gives in hundredths of a second.
fn time_on_processor(process: u32) -> Option<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2).map(|it| it.parse::<u64>().ok());
    Some(Duration::from_millis(10 * ticks.sum::<Option<u64>>()?))
}
