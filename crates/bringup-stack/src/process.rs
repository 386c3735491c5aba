//! Running the programs that render and fetch.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output};

use bringup_tools::janitor;

use crate::LoadError;
use crate::rules::tool_unavailable::TOOL_UNAVAILABLE;

const MAX_PROCESSOR_SECONDS: u32 = 60;
const MAX_GIB: u32 = 4;
const SIGKILL: i32 = 9;

/// For a program that runs the user's templates, which may loop or grow without end.
pub(crate) fn capped(program: &Path) -> Command {
    // A limit that is lower already stays, and `ulimit` only complains.
    let limits = format!("{{ ulimit -t {MAX_PROCESSOR_SECONDS}; ulimit -d {}; }} 2>/dev/null", MAX_GIB << 20);
    let mut command = Command::new("/bin/sh");
    // Go then collects its garbage before the limit is reached.
    command.env("GOMEMLIMIT", format!("{}GiB", MAX_GIB / 2));
    command.arg("-c").arg(format!("{limits}; exec \"$0\" \"$@\"")).arg(program);
    command
}

/// Runs one of bringup's tools to its end.
pub(crate) fn run(command: &mut Command, input: &str) -> Result<Output, LoadError> {
    // helmfile and kustomize leave values and checkouts in their temporary folder when they are ended.
    let scratch = janitor::temporary_folder().ok();
    let output = janitor::run(command.envs(scratch.iter().map(|folder| ("TMPDIR", folder.path()))), input);
    output.map_err(|error| {
        let message = format!("could not run `{}`: {error}", command.get_program().display());
        LoadError::CannotRun(TOOL_UNAVAILABLE.error(message).into())
    })
}

/// What a failed tool said, without its log lines and its advice about its own flags.
pub(crate) fn error_output(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    if output.status.signal() == Some(SIGKILL)
        || text.lines().any(|line| line.starts_with("fatal error: ") && line.contains("memory"))
    {
        return format!(
            "it was killed at the limit of {MAX_PROCESSOR_SECONDS} s of processor time or {MAX_GIB} GiB of memory"
        );
    }
    let start = text.match_indices("Error: ").find(|(at, _)| *at == 0 || text[..*at].ends_with('\n'));
    let error = start.map_or(&*text, |(at, word)| &text[at + word.len()..]);
    let error = error.split("\nUse --debug flag").next().unwrap_or_default().trim();
    if error.is_empty() { format!("it ended with {}", output.status) } else { error.to_owned() }
}
