//! Runs the built program as a user would. A test that starts a control plane makes several claims on it.
#![expect(clippy::unwrap_used, reason = "the helpers of tests may panic as tests do")]

mod browser;
mod dice;
mod harness;
mod objects;
#[path = "../../../bringup-ansible/tests/ansible/real_ansible.rs"]
mod real_ansible;
mod repository;
mod second_day;

mod apply;
mod bundle;
mod changes;
mod check;
mod combinations;
mod corrections;
mod declared;
mod delete;
mod diagnosis;
mod differential;
mod edits;
mod errors;
mod exceptions;
mod faults;
mod fuzz;
mod gate;
mod helm;
mod histories;
mod images;
mod import;
mod init;
mod installations;
mod knowledge;
mod limits;
mod manual;
mod olm;
mod order;
mod payload;
mod plan;
mod playbooks;
mod process;
mod rehearse;
mod revisions;
mod rules;
mod sops;
mod stored;
mod upgrade;
mod validation;
mod vars;
mod verify;
mod why;
mod workloads;
