//! Runs the real ansible-playbook.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, absolute};
use std::process::{Command, ExitStatus, Stdio};

use bringup_model::{Finding, Json, Source, Span, quoted_list};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use super::transcript::{TaskFailure, Transcript};
use super::{Playbook, literal};
use crate::{LoadError, rules};

const PROGRAM: &str = "ansible-playbook";
const ERROR_LINES_SHOWN: usize = 12;
/// These fix the form of the output, and keep facts from outlasting the process.
const SETTINGS: [(&str, &str); 11] = [
    ("ANSIBLE_CACHE_PLUGIN", "memory"),
    ("ANSIBLE_CALLBACK_FORMAT_PRETTY", "false"),
    ("ANSIBLE_CALLBACK_RESULT_FORMAT", "json"),
    ("ANSIBLE_DISPLAY_FAILED_STDERR", "false"),
    ("ANSIBLE_FORCE_COLOR", "false"),
    ("ANSIBLE_NOCOLOR", "true"),
    ("ANSIBLE_NOCOWS", "true"),
    ("ANSIBLE_SHOW_CUSTOM_STATS", "true"),
    ("ANSIBLE_SHOW_TASK_PATH_ON_FAILURE", "true"),
    ("ANSIBLE_STDOUT_CALLBACK", "default"),
    ("ANSIBLE_VERBOSITY", "0"),
];

impl Playbook {
    /// Runs it, and gives its outputs. `on_task` gets the name of each task as it starts.
    pub(crate) fn run(&self, on_task: &dyn Fn(&str)) -> Result<Map<String, Value>, LoadError> {
        let (status, transcript, errors) = self.execute(on_task).map_err(|error| {
            let finding = rules::TOOL_UNAVAILABLE.error(format!("`{PROGRAM}` can't be run: {error}"));
            LoadError::CannotRun(
                finding.label(self.span.clone(), "").help("install ansible-core, and put it on `PATH`").into(),
            )
        })?;
        if status.success() {
            return Ok(transcript.stats);
        }
        let mut findings = self.task_failures(&transcript);
        if findings.is_empty() {
            let finding = rules::PLAYBOOK_FAILED.error(format!("`{PROGRAM}` ended with {status}"));
            findings.push(finding.label(self.span.clone(), "").note(error_output(&errors)));
        }
        Err(LoadError::Input(findings))
    }

    fn execute(&self, on_task: &dyn Fn(&str)) -> io::Result<(ExitStatus, Transcript, String)> {
        // Inputs may be secret, so they go in a file that only this user can read, and not on the command line.
        let (mut inputs, errors) = (NamedTempFile::new()?, NamedTempFile::new()?);
        inputs.write_all(literal(&self.inputs.clone().into()).as_bytes())?;
        let path = absolute(&self.path)?;
        // Ansible looks for its settings in the current folder.
        let settings = path.parent().and_then(bringup_ansible::config_file);
        let mut command = Command::new(PROGRAM);
        command.arg(&path).arg(format!("--extra-vars=@{}", inputs.path().display()));
        for inventory in &self.inventories {
            command.arg("--inventory").arg(absolute(inventory)?);
        }
        command.current_dir(settings.as_ref().unwrap_or(&path).parent().unwrap_or(Path::new("."))).envs(SETTINGS);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors.reopen()?).spawn()?;
        let mut transcript = Transcript::default();
        let lines = child.stdout.take().into_iter().flat_map(|out| BufReader::new(out).split(b'\n'));
        for line in lines.map_while(Result::ok) {
            if let Some(task) = transcript.read(&String::from_utf8_lossy(&line)) {
                on_task(task);
            }
        }
        Ok((child.wait()?, transcript, String::from_utf8_lossy(&std::fs::read(errors.path())?).into()))
    }

    /// One finding for the hosts that failed in the same task.
    fn task_failures(&self, transcript: &Transcript) -> Vec<Finding> {
        let mut groups: Vec<(&TaskFailure, Vec<&String>)> = Vec::new();
        for (host, failure) in &transcript.failures {
            let is_alike =
                |other: &TaskFailure| other.task == failure.task && other.is_unreachable == failure.is_unreachable;
            match groups.iter_mut().find(|(first, _)| is_alike(first)) {
                Some((_, hosts)) => hosts.push(host),
                None => groups.push((failure, vec![host])),
            }
        }
        groups.into_iter().map(|(failure, hosts)| self.task_failure(failure, &hosts)).collect()
    }

    /// `failure` is that of the first of the hosts.
    fn task_failure(&self, failure: &TaskFailure, hosts: &[&String]) -> Finding {
        let what = if failure.is_unreachable { "could not reach" } else { "failed on" };
        let mut finding = rules::PLAYBOOK_FAILED
            .error(format!("the task `{}` {what} {}", failure.task, quoted_list(hosts)))
            .label(failure.place.as_deref().and_then(line_at), "")
            .label(self.span.clone(), "run from here");
        for text in ["msg", "stderr", "censored"].into_iter().filter_map(|key| failure.result.text(key)) {
            let lines: Vec<&str> = text.lines().collect();
            let end = &lines[lines.len().saturating_sub(ERROR_LINES_SHOWN)..];
            finding = finding.note(format!("{}: {}", hosts[0], end.join("\n")));
        }
        finding
    }
}

/// The lines from Ansible's first error on, or else its last ones.
fn error_output(errors: &str) -> String {
    let lines: Vec<&str> = errors.lines().filter(|line| !line.trim().is_empty()).collect();
    let first_error = lines.iter().position(|line| line.contains("ERROR"));
    let start = first_error.unwrap_or(lines.len().saturating_sub(ERROR_LINES_SHOWN));
    lines[start..lines.len().min(start + ERROR_LINES_SHOWN)].join("\n")
}

/// The line that `file:line` names.
fn line_at(place: &str) -> Option<Span> {
    let (file, line) = place.rsplit_once(':')?;
    let name = Path::new(file).strip_prefix(std::env::current_dir().ok()?).unwrap_or(Path::new(file));
    let source = Source::decode(name.display().to_string(), &std::fs::read(file).ok()?).ok()?;
    let start = source.text.split_inclusive('\n').take(line.parse::<usize>().ok()?.checked_sub(1)?).map(str::len).sum();
    Some(source.span(source.span(start..start).first_line()))
}
