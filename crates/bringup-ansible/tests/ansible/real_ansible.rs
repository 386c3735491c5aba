//! Finds ansible-core for the tests that run it.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

const ANSIBLE_CORE: &str = "ansible-core==2.19.15";

/// The folder of `ansible-playbook`: one on `PATH`, or else in a virtual environment that is made once.
pub(crate) fn programs() -> PathBuf {
    let home = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(ANSIBLE_CORE.replace("==", "-"));
    let lock = File::create(home.with_added_extension("lock")).expect("a writable target folder");
    lock.lock().expect("a lock");
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).chain([home.join("bin")]).find(|it| it.join("ansible-playbook").is_file());
    found.unwrap_or_else(|| {
        let run = |command: &mut Command| assert!(command.status().is_ok_and(|it| it.success()), "{command:?} failed");
        run(Command::new("python3").args(["-m", "venv"]).arg(&home));
        run(Command::new(home.join("bin/pip")).args(["install", "--quiet", ANSIBLE_CORE]));
        home.join("bin")
    })
}
