//! Small projects, each with the finding that it must give, or with none.
//!
//! A case starts with `=== CLAIM -> SEVERITY RULE WORD FILE` or `=== CLAIM -> clean`. With `only` before the severity, there
//! must be no other finding. Each `--- NAME` starts a file. Text before the first is the tasks of a play on localhost. In a
//! file, `LOCAL` stands for the first keys of such a play.

use crate::{Project, problems};

const LOCAL: &str = "hosts: localhost\n  gather_facts: false";

fn project(body: &str) -> Project {
    let body = format!("\n{}", body.replace("LOCAL", LOCAL));
    let mut parts = body.split("\n--- ");
    let tasks = parts.next().unwrap_or_default();
    let project = Project::of(parts.map(|part| part.split_once('\n').unwrap_or((part, ""))));
    if !tasks.trim().is_empty() {
        project.write("site.yml", format!("- {LOCAL}\n  tasks:{}\n", tasks.replace('\n', "\n  ")));
    }
    project
}

fn shortfall(case: &str) -> Option<String> {
    let (header, body) = case.split_once('\n')?;
    let analysis = match project(body).analyse() {
        Ok(analysis) => analysis,
        Err(fault) => return Some(format!("{header}\n    {fault}")),
    };
    let is_met = match header.rsplit(" -> ").next()?.split(' ').collect::<Vec<_>>()[..] {
        ["clean"] => problems(&analysis).is_empty() && analysis.coverage.gaps.is_empty(),
        ["partial"] => problems(&analysis).is_empty() && !analysis.coverage.gaps.is_empty(),
        ["only", ..] if problems(&analysis).len() != 1 => false,
        ["only", severity, rule, word, file] | [severity, rule, word, file] => {
            analysis.findings.iter().any(|finding| {
                finding.severity.to_string() == severity
                    && finding.rule.name == format!("ansible-{rule}")
                    && finding.message.contains(word)
                    && finding.labels.iter().any(|label| label.span.source.name.ends_with(file))
            })
        }
        _ => false,
    };
    (!is_met).then(|| format!("{header}\n    {:#?} {:?}", problems(&analysis), analysis.coverage.gaps))
}

macro_rules! cases {
    ($($name:ident),+) => {$(
        #[test]
        fn $name() {
            let text = concat!("\n", include_str!(concat!("cases/", stringify!($name), ".txt")));
            let short: Vec<String> = text.split("\n=== ").skip(1).filter_map(shortfall).collect();
            assert!(short.is_empty(), "{}", short.join("\n"));
        }
    )+};
}

cases!(beaten, foreign, hosts, kubernetes, layout, loops, macros, results, shapes, undefined, whole_project);

#[test]
fn every_rule_says_what_to_do() {
    let mut rules = bringup_model::Rule::all();
    rules.retain(|rule| rule.name.starts_with("ansible-"));
    assert!(!rules.is_empty());
    for rule in rules {
        assert!(rule.docs().contains("## What to do"), "{}", rule.name);
    }
}
