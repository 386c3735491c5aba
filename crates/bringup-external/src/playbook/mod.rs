//! Runs the real ansible-playbook.

mod transcript;

use std::fs::File;
use std::io;
use std::path::{Path, absolute};
use std::process::{Command, ExitStatus, Stdio};

use bringup_model::preview::Preview;
use bringup_model::{Finding, Json, Source, Span, quoted_list};
use bringup_stack::rules::{playbook_failed::PLAYBOOK_FAILED, tool_unavailable::TOOL_UNAVAILABLE};
use bringup_stack::{LoadError, Playbook};
use bringup_tools::janitor;
use tokio::io::{AsyncBufReadExt, BufReader};

use self::transcript::{TaskFailure, Transcript};
use crate::{External, OnProgress, Outputs, Task};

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

impl External for Playbook {
    fn preview(&self, _: bool) -> Task<'_, Option<Preview>> {
        Box::pin(async { Ok(None) })
    }

    fn run(&self, on_progress: OnProgress) -> Task<'_, Outputs> {
        Box::pin(async move { run(self, &on_progress).await })
    }

    fn timed_out(&self, after: &str) -> Finding {
        let finding = PLAYBOOK_FAILED.error(format!("`{PROGRAM}` hadn't finished after {after}, and was stopped"));
        finding.label(self.span.clone(), "").help("raise the component's `timeout`, or `--timeout`")
    }
}

/// `on_task` gets the name of each task as it starts.
async fn run(playbook: &Playbook, on_task: &OnProgress) -> Result<Outputs, LoadError> {
    let (status, transcript, errors) = execute(playbook, on_task).await.map_err(|error| {
        let finding = TOOL_UNAVAILABLE.error(format!("`{PROGRAM}` can't be run: {error}"));
        LoadError::CannotRun(
            finding.label(playbook.span.clone(), "").help("install ansible-core, and put it on `PATH`").into(),
        )
    })?;
    if status.success() {
        return Ok(transcript.stats);
    }
    let mut findings = task_failures(playbook, &transcript);
    if findings.is_empty() {
        let finding = PLAYBOOK_FAILED.error(format!("`{PROGRAM}` ended with {status}"));
        findings.push(finding.label(playbook.span.clone(), "").note(error_output(&errors)));
    }
    Err(LoadError::Input(findings))
}

async fn execute(playbook: &Playbook, on_task: &OnProgress) -> io::Result<(ExitStatus, Transcript, String)> {
    // Inputs may be secret, so they go in a file that only this user can read, and not on the command line.
    let folder = janitor::temporary_folder()?;
    let (inputs, errors) = (folder.path().join("inputs"), folder.path().join("errors"));
    std::fs::write(&inputs, playbook.extra_vars())?;
    let path = absolute(&playbook.path)?;
    // Ansible looks for its settings in the current folder.
    let settings = path.parent().and_then(bringup_ansible::config_file);
    let mut command = Command::new(PROGRAM);
    command.arg(&path).arg(format!("--extra-vars=@{}", inputs.display()));
    for inventory in playbook.inventories(folder.path())? {
        command.arg("--inventory").arg(absolute(inventory)?);
    }
    command.current_dir(settings.as_ref().unwrap_or(&path).parent().unwrap_or(Path::new("."))).envs(SETTINGS);
    janitor::prepare(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(File::create(&errors)?))?;
    let mut child = tokio::process::Command::from(command).spawn()?;
    let (program, mut transcript) = (child.id().map(janitor::Running::new), Transcript::default());
    if let Some(mut lines) = child.stdout.take().map(|out| BufReader::new(out).split(b'\n')) {
        while let Some(line) = lines.next_segment().await? {
            transcript.read(&String::from_utf8_lossy(&line)).inspect(|task| on_task(task));
        }
    }
    let status = child.wait().await?;
    program.into_iter().for_each(janitor::Running::has_ended);
    Ok((status, transcript, String::from_utf8_lossy(&std::fs::read(errors)?).into()))
}

/// One finding for the hosts that failed in the same task.
fn task_failures(playbook: &Playbook, transcript: &Transcript) -> Vec<Finding> {
    let mut groups: Vec<(&TaskFailure, Vec<&String>)> = Vec::new();
    for (host, failure) in &transcript.failures {
        let is_alike =
            |other: &TaskFailure| other.task == failure.task && other.is_unreachable == failure.is_unreachable;
        match groups.iter_mut().find(|(first, _)| is_alike(first)) {
            Some((_, hosts)) => hosts.push(host),
            None => groups.push((failure, vec![host])),
        }
    }
    groups.into_iter().map(|(failure, hosts)| task_failure(playbook, failure, &hosts)).collect()
}

/// `failure` is that of the first of the hosts.
fn task_failure(playbook: &Playbook, failure: &TaskFailure, hosts: &[&String]) -> Finding {
    let what = if failure.is_unreachable { "could not reach" } else { "failed on" };
    let mut finding = PLAYBOOK_FAILED
        .error(format!("the task `{}` {what} {}", failure.task, quoted_list(hosts)))
        .label(failure.place.as_deref().and_then(line_at), "")
        .label(playbook.span.clone(), "run from here")
        .help("fix the cause and apply again, which runs the playbook from its start");
    for text in ["msg", "stderr", "censored"].into_iter().filter_map(|key| failure.result.text(key)) {
        let lines: Vec<&str> = text.lines().collect();
        let end = &lines[lines.len().saturating_sub(ERROR_LINES_SHOWN)..];
        finding = finding.note(format!("{}: {}", hosts[0], end.join("\n")));
    }
    finding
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
    let line = source.span(start..start).first_line();
    let indent = line.len() - source.text[line.clone()].trim_start().len();
    Some(source.span(line.start + indent..line.end))
}
