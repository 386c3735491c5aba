//! Sees to it that no temporary file and no program that bringup runs outlives it, however it ends.
//!
//! No signal handler could see `kill -9`, and the commands that end gracefully have handlers of their own. So a small shell
//! waits on a pipe instead, is told of each program, and cleans up when the pipe closes.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use tempfile::TempDir;

const SCRIPT: &str = r#"
trap '' HUP INT TERM
exec 3>&2 2>/dev/null
running=' '
while read -r word pid; do
  case $word in
    started) running="$running$pid " ;;
    ended) running="${running%% $pid *} ${running#* $pid }" ;;
  esac
done
signal() { for pid in $running; do kill -s "$1" -- "-$pid" || kill -s "$1" "$pid"; done; }
remove() { [ -z "$folder" ] || command -p rm -rf -- "$folder"; }
folder=$1
if [ "$running" != ' ' ]; then signal TERM; remove; command -p sleep 0.2; signal KILL; fi
remove
"#;

/// The program's children are noted first, since outside a group of its own nothing else would reach them.
const END: &str = r#"
exec 2>/dev/null
family() { echo "$1"; for child in $(command -p pgrep -P "$1"); do family "$child"; done; }
all="-$1 $(family "$1")"
kill -s TERM -- $all; command -p sleep 0.5; kill -s KILL -- $all
"#;

static JANITOR: Mutex<Option<Janitor>> = Mutex::new(None);

struct Janitor {
    shell: Child,
    /// A run that needs no temporary file can do without.
    folder: io::Result<PathBuf>,
}

impl Janitor {
    fn start() -> io::Result<Self> {
        let folder = private().prefix("bringup-").tempdir();
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "bringup-janitor"]).args(folder.as_ref().ok().map(TempDir::path));
        // In a group of its own, it doesn't hear Ctrl-C. It holds on to standard error, so whoever reads that to its end
        // has also waited for the cleaning.
        let shell = shell.env_clear().process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
        Ok(Self { shell, folder: folder.map(TempDir::keep) })
    }
}

fn private() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o700));
    builder
}

fn lock() -> MutexGuard<'static, Option<Janitor>> {
    JANITOR.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with<T>(work: impl FnOnce(&mut Janitor) -> io::Result<T>) -> io::Result<T> {
    let mut janitor = lock();
    let started = janitor.take().map_or_else(Janitor::start, Ok)?;
    work(janitor.insert(started))
}

fn tell(word: &str, pid: u32) {
    if let Some(pipe) = lock().as_mut().and_then(|janitor| janitor.shell.stdin.as_mut()) {
        _ = pipe.write_all(format!("{word} {pid}\n").as_bytes());
    }
}

/// A folder that only this user can open.
pub fn temporary_folder() -> io::Result<TempDir> {
    with(|janitor| match &janitor.folder {
        Ok(folder) => private().tempdir_in(folder),
        Err(error) => Err(io::Error::new(error.kind(), error.to_string())),
    })
}

/// Runs a program to its end. `input` goes through a pipe, where no other user can read it.
pub fn run(command: &mut Command, input: &str) -> io::Result<Output> {
    prepare(command)?;
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (program, pipe) = (Running::new(child.id()), child.stdin.take());
    let output = thread::scope(|scope| {
        // A program that stops reading has failed, and its own message says why.
        scope.spawn(move || pipe.map(|mut pipe| pipe.write_all(input.as_bytes())));
        child.wait_with_output()
    });
    program.has_ended();
    output
}

/// For a program that the caller starts itself, and then hands to [`Running::new`].
pub fn prepare(command: &mut Command) -> io::Result<()> {
    // A group can be ended with all that it has started, but only the terminal's own group may ask for a passphrase.
    if File::open("/dev/tty").is_err() {
        command.process_group(0);
    }
    with(|_| Ok(()))
}

/// A program that is ended when this is dropped, unless it has ended by itself.
pub struct Running(Option<u32>);

impl Running {
    pub fn new(pid: u32) -> Self {
        tell("started", pid);
        Self(Some(pid))
    }

    pub fn has_ended(mut self) {
        self.0.take().inspect(|pid| tell("ended", *pid));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(pid) = self.0 {
            _ = Command::new("/bin/sh").args(["-c", END, "bringup-janitor", &pid.to_string()]).status();
            tell("ended", pid);
        }
    }
}

/// Cleans up now, and not just after this process has ended.
pub fn finish() {
    if let Some(mut janitor) = lock().take() {
        // Waiting for a child first closes its input.
        _ = janitor.shell.wait();
    }
}
