//! The manual is whole, and its generated part is current.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use bringup_model::Json;

use crate::harness::Project;

#[test]
fn the_findings_page_is_what_explain_says() {
    let listed = Project::offline().run("explain -o json").exits(0).json().remove(0);
    let mut page = "# Findings\n\n<!-- Generated from the rules' doc comments. To refresh: BRINGUP_BLESS=1 cargo test --test cli manual -->\n\n\
        `bringup explain NAME` prints the same text.\n"
        .to_owned();
    let mut names = BTreeSet::new();
    for rule in listed.items("rules") {
        let (name, docs) = (rule.text_or_empty("name"), rule.text_or_empty("docs"));
        assert!(names.insert(name), "two rules are named `{name}`");
        assert!(name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'), "{name}");
        assert!(docs.contains("\n## "), "`{name}` has no more than a summary");
        write!(page, "\n## {name}\n\n{}", docs.replace("\n## ", "\n### ")).unwrap();
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/findings.md");
    if std::env::var_os("BRINGUP_BLESS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page,
        "docs/findings.md is stale: run this test with BRINGUP_BLESS=1"
    );
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let project = Project::offline();
    let help = project.run("--help").exits(0).stdout.clone();
    let listing = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> = listing
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(commands.contains(&"apply"));
    for command in commands {
        project.run(&format!("{command} --help")).exits(0).says(&format!("\n  bringup {command}"));
    }
}
