//! Finds processes through `/proc`.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use bringup_sandbox::Options;

use crate::start;

const AS_CHILD: &str = "BRINGUP_TEST_HOLD_SANDBOX";

/// The processes that run in `folder`, or that have it as an argument.
fn processes_of(folder: &Path) -> usize {
    let folder = folder.to_string_lossy();
    let belongs = |process: &PathBuf| {
        let place = fs::read_link(process.join("cwd")).unwrap_or_default();
        place.to_string_lossy().starts_with(&*folder)
            || fs::read_to_string(process.join("cmdline")).is_ok_and(|words| words.contains(&*folder))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path()).filter(belongs).count()
}

#[tokio::test]
async fn nothing_is_left_after_a_drop_or_a_kill() {
    let sandbox = start(Options::default()).await;
    let folder = sandbox.kubeconfig().parent().unwrap().to_owned();
    if env::var_os(AS_CHILD).is_some() {
        println!("\nfolder={}", folder.display());
        // Ends by itself if the test that started it has failed.
        std::io::stdin().lines().next();
        return;
    }

    let mut child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "cleanup::nothing_is_left_after_a_drop_or_a_kill", "--nocapture"])
        .env(AS_CHILD, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let childs_folder = lines.find_map(|line| line.unwrap().strip_prefix("folder=").map(PathBuf::from)).unwrap();
    assert_eq!((processes_of(&folder), processes_of(&childs_folder)), (5, 5), "two sandboxes run side by side");

    drop(sandbox);
    assert_eq!((processes_of(&folder), folder.exists()), (0, false));

    child.kill().unwrap();
    child.wait().unwrap();
    let is_gone = (0..600).any(|_| {
        thread::sleep(Duration::from_millis(50));
        processes_of(&childs_folder) == 0 && !childs_folder.exists()
    });
    assert!(is_gone, "something is left of {}", childs_folder.display());
}
