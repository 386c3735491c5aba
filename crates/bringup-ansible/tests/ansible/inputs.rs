//! What is taken for a playbook, bad and odd input, limits, and the index of names.

use std::fmt::Write;

use bringup_ansible::{AnalysisRequest, GapKind, Layer, analyse, is_playbook_or_role};

use crate::{Project, problems};

const PLAY: &str = "- hosts: localhost\n  gather_facts: false\n  tasks:\n";

#[test]
fn only_playbooks_and_roles_are_recognised() {
    let project = Project::of([
        ("site.yml", "# All\n---\n- name: One\n  hosts: all\n"),
        ("imports.yml", "- ansible.builtin.import_playbook: site.yml\n"),
        ("flow.json", r#"[{"hosts": "all"}]"#),
        ("role/tasks/main.yml", "- debug:\n"),
        ("ingress.yaml", "kind: Ingress\nspec:\n  tls:\n    - hosts: [a]\n"),
        ("list.yaml", "- apiVersion: v1\n  spec:\n    hosts: [a]\n"),
        ("bringup.yaml", "version: 1\ncomponents:\n  - ansible: {playbook: site.yml}\n"),
        ("chart/Chart.yaml", "name: a\n"),
        ("tekton/tasks/main.yaml", "apiVersion: tekton.dev/v1\nkind: Task\n"),
    ]);
    for name in ["site.yml", "imports.yml", "flow.json", "role"] {
        assert!(is_playbook_or_role(&project.path().join(name)), "{name}");
    }
    for name in ["ingress.yaml", "list.yaml", "bringup.yaml", "chart", "tekton", "absent", "."] {
        assert!(!is_playbook_or_role(&project.path().join(name)), "{name}");
    }
}

#[test]
fn files_as_windows_saves_them_read_as_clean_ones() {
    let project = Project::of([]);
    let files = [
        ("site.yml", "- hosts: gpu\n  tasks:\n    - debug: {msg: '{{ a }} {{ b }}'}\n"),
        ("inventory.ini", "[gpu]\nnode a=1\n"),
    ];
    for (name, text) in files {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        project.write(name, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }
    assert!(is_playbook_or_role(&project.request().path));
    let found = problems(&project.analyse().unwrap());
    assert!(matches!(&found[..], [only] if only.contains("site.yml:3: `b` is undefined on `node`")), "{found:?}");
}

#[test]
fn bad_input_is_refused_at_its_line() {
    for (name, text, expected) in [
        ("site.yml", "- hosts: a\n- tasks: []\n", "site.yml:2: this play has no `hosts`"),
        ("site.yml", "- hosts: a\n  tasks: [\n", "invalid-yaml"),
        ("site.yml", "# nothing\n", "has no plays"),
        ("inventory.ini", "[a]\nnode rack\n", "inventory.ini:2: expected `name=value`"),
        ("inventory.ini", "[a:varz]\n", "inventory.ini:1: `varz` is not a kind of section"),
        ("inventory.ini", "h[0:99999999]\n", "limit of 20000 hosts"),
        ("inventory.ini", "n[0:999]x[0:999]\n", "limit of 20000 hosts"),
    ] {
        let fault = Project::of([("site.yml", PLAY), (name, text)]).analyse().unwrap_err().to_string();
        assert!(fault.contains(expected), "{fault}");
    }
}

#[test]
fn extra_variables_come_in_all_of_ansibles_forms_and_win_quietly() {
    let tasks = "    - set_fact: {a: 0}\n    - debug: {msg: '{{ a }} {{ b }} {{ c.d }} {{ e }} {{ later.any }}'}\n";
    let project = Project::of([("site.yml", &*format!("{PLAY}{tasks}")), ("more.yml", "e: 1")]);
    let extra_vars =
        ["a=1 b='two words'".into(), r#"{"c": {"d": 1}}"#.into(), format!("@{}/more.yml", project.path().display())];
    let request =
        AnalysisRequest { extra_vars: extra_vars.into(), opaque_vars: vec!["later".into()], ..project.request() };
    assert_eq!(problems(&analyse(&request).unwrap()), [""; 0]);
    assert!(analyse(&AnalysisRequest { extra_vars: vec!["oops".into()], ..project.request() }).is_err());
}

#[test]
fn cycles_and_explosions_end_at_a_limit() {
    let project = Project::of([
        (
            "site.yml",
            &*format!(
                "{PLAY}    - debug: {{msg: '{{{{ v0 | length }}}}'}}\n    - include_tasks: 0.yml\n  roles: [a]\n- import_playbook: site.yml\n"
            ),
        ),
        ("roles/a/meta/main.yml", "dependencies: [b]"),
        ("roles/b/meta/main.yml", "dependencies: [a]"),
        ("roles/a/tasks/main.yml", "- import_role: {name: a}"),
        ("inventory.ini", "[a]\nlocalhost\n[a:children]\nb\n[b:children]\na\n"),
    ]);
    let mut vars = String::new();
    for level in 0..60 {
        writeln!(vars, "v{level}: '{{{{ v{next} }}}}{{{{ v{next} }}}}'", next = level + 1).unwrap();
        project.write(&format!("{level}.yml"), format!("- {{include_tasks: {}.yml, loop: [1, 2]}}", level + 1));
    }
    project.write("group_vars/all.yml", vars);
    assert!(project.analyse().unwrap().coverage.gaps.iter().any(|gap| gap.kind == GapKind::Limit));
}

#[test]
fn endless_chains_are_left_unparsed() {
    let chain = |link: &str| link.repeat(300_000);
    for task in [
        format!("debug: {{msg: '{{{{ {}1 }}}}'}}", chain("1+")),
        format!("debug: {{msg: '{{{{ a{} }}}}'}}", chain("|d")),
        format!("debug: {{msg: '{{% if a %}}{}{{% endif %}}'}}", "{% elif a %}".repeat(50_000)),
        format!("{{debug: {{}}, when: {}a}}", chain("not ")),
    ] {
        let analysis = Project::of([("site.yml", &*format!("{PLAY}    - {task}\n"))]).analyse().unwrap();
        assert_eq!(analysis.coverage.gaps.iter().map(|gap| gap.kind).collect::<Vec<_>>(), [GapKind::UnparsedTemplate]);
    }
}

#[test]
fn huge_values_are_not_worked_out() {
    let doubling = "    - set_fact: {v: '{{ v }}{{ v }}', l: '{{ [l|default(1), l|default(1)] }}'}\n".repeat(60);
    let first = "    - set_fact: {v: a, numbers: '{{ range(10**10)|list }}', text: \"{{ 'a'*10**11 }}\"}\n";
    let analysis = Project::of([("site.yml", &*format!("{PLAY}{first}{doubling}"))]).analyse().unwrap();
    assert_eq!(problems(&analysis), [""; 0]);
}

#[test]
fn the_index_tells_which_write_wins_on_which_host() {
    let project = Project::of([
        (
            "site.yml",
            "- hosts: all\n  tasks:\n    - debug: {msg: '{{ mtu }}'}\n    - set_fact: {mtu: 1, db_password: hunter2}\n    - debug: {msg: '{{ mtu }}'}\n",
        ),
        ("inventory.ini", "a mtu=9000\nb\n[all:vars]\nmtu=1500\n"),
    ]);
    let analysis = project.analyse().unwrap();
    let usage = &analysis.variables["mtu"];
    let outcomes = usage.reads.iter().flat_map(|read| {
        read.outcomes.iter().map(|it| (read.span.line(), usage.writes[it.winner.unwrap()].layer, it.hosts.join(",")))
    });
    let expected =
        [(3, Layer::HostVar, "a".into()), (3, Layer::GroupVar, "b".into()), (5, Layer::SetFact, "a,b".into())];
    assert_eq!(outcomes.collect::<Vec<_>>(), expected);
    let secret = &analysis.variables["db_password"].writes[0];
    assert!(secret.is_secret && secret.value.is_none());
}

#[test]
fn a_finding_names_a_line_with_a_credential_and_does_not_quote_it() {
    let tasks = "    - set_fact: {db_password: hunter2}\n    - debug:\n        msg: '{{ db_password }}'\n      vars: {db_password: hunter3}\n";
    let analysis = Project::of([("site.yml", &*format!("{PLAY}{tasks}"))]).analyse().unwrap();
    let finding = &analysis.findings[0];
    assert_eq!(finding.labels.iter().map(|label| label.span.line()).collect::<Vec<_>>(), [6]);
    assert!(finding.notes[1].ends_with("site.yml:4: this wins"), "{:?}", finding.notes);
}
