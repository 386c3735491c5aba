//! A run that is killed at a write, or that loses the answer to one.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use bringup_model::Json;

use super::gateway::{COLLECTIONS, Fault};
use super::{Row, Site, THREE};

/// A role changes, two nodes swap their addresses, and a new server replaces an old one.
const CHANGED: [Row; 3] =
    [("gpu", "TAGB", "login1", 1, 2), ("login", "TAGC", "nid001", 2, 1), ("gpu", "TAGE", "nid002", 4, 3)];

fn kill_at_each_write(before: &[Row], after: &[Row], command: &str) {
    let site = Site::new(after);
    let prepare = || {
        site.gateway.empty();
        if !before.is_empty() {
            site.rows(before).run("apply").exits(0);
        }
        site.gateway.take_writes();
        site.rows(after)
    };
    prepare().run(command).exits(0);
    let (writes, expected) = (site.gateway.take_writes().len(), site.records());
    assert!(writes > 15);
    for number in 1..=writes {
        let (project, pid) = (prepare(), Arc::new(OnceLock::<u32>::new()));
        let victim = Arc::clone(&pid);
        let kill = move || _ = Command::new("sh").args(["-c", &format!("kill -9 {}", victim.wait())]).status();
        site.gateway.spoil(Some(Fault::Stop(number, Box::new(kill))));
        let child = project.command(command).stderr(Stdio::piped()).spawn().unwrap();
        pid.set(child.id()).unwrap();
        assert_eq!(child.wait_with_output().unwrap().status.code(), None);

        let (interfaces, mut addresses) = (site.gateway.list(COLLECTIONS[2]), BTreeSet::new());
        for interface in &interfaces {
            let is_unique =
                interface.items("IPAddresses").iter().all(|it| addresses.insert(it["IPAddress"].to_string()));
            assert!(is_unique, "after write {number}: {interfaces:?}");
            let mac = interface.text_or_empty("MACAddress").strip_prefix("02:00:00:00:0a:");
            assert!(
                mac.is_none_or(|mac| site.kernel(mac.parse().unwrap()).is_some()),
                "after write {number}: {interface}"
            );
        }
        site.gateway.spoil(None);
        project.run(command).exits(0);
        assert_eq!(site.records(), expected, "after write {number}");
    }
    if command.starts_with("apply") {
        site.assert_boots(after);
    }
}

#[test]
fn a_first_run_can_be_killed_at_each_write() {
    kill_at_each_write(&[], &THREE, "apply");
}

#[test]
fn a_change_can_be_killed_at_each_write() {
    kill_at_each_write(&THREE, &CHANGED, "apply --yes");
}

#[test]
fn a_deletion_can_be_killed_at_each_write() {
    kill_at_each_write(&THREE, &THREE, "delete --yes");
}

#[test]
fn a_lost_answer_makes_no_duplicate() {
    let site = Site::new(&THREE[1..2]);
    site.project.run("apply").exits(0);
    let (writes, expected) = (site.gateway.take_writes().len(), site.records());
    for number in 1..=writes {
        site.gateway.empty();
        site.gateway.spoil(Some(Fault::LoseAnswer(number)));
        site.project.run("apply").exits(0).says("trying again");
        assert_eq!((site.gateway.take_writes().len(), site.records()), (writes, expected.clone()));
    }
}
