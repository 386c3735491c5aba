//! Compares the winners that the checker predicts with what ansible-core prints, on generated playbooks.
//!
//! Every definition has a value of its own, and every read prints its number and what it got. Each scenario has one name,
//! so that one run of Ansible holds many. The only host is this machine, and no task does more than print and set variables.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::process::{Command, Stdio};

use bringup_ansible::Layer;

use crate::Project;
use crate::real_ansible::programs;

const SCENARIOS: u64 = 16;
const HOST: &str = "here";

struct Generator {
    state: u64,
    name: String,
    numbers: u64,
    files: BTreeMap<String, String>,
}

impl Generator {
    fn below(&mut self, bound: u64) -> u64 {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) % bound
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.numbers += 1;
        format!("{prefix}{}", self.numbers)
    }

    fn definition(&mut self) -> String {
        let value = self.fresh("value");
        format!("{}: {value}", self.name)
    }

    /// A definition in one case out of `odds`, inside this text.
    fn maybe(&mut self, odds: u64, around: &str) -> String {
        if self.below(odds) == 0 { around.replace('@', &self.definition()) } else { String::new() }
    }

    fn append(&mut self, file: &str, text: &str) {
        self.files.entry(file.to_owned()).or_default().push_str(text);
    }

    fn file(&mut self, text: &str) -> String {
        let name = self.fresh("file") + ".yml";
        self.append(&name, text);
        name
    }

    fn read(&mut self) -> String {
        let (number, vars) = (self.fresh("read"), self.maybe(8, ", vars: {@}"));
        format!("{{debug: {{msg: \"{number}={{{{ {} | default('nothing') }}}}\"}}{vars}}}", self.name)
    }

    fn tasks(&mut self, depth: u64) -> String {
        let mut tasks: Vec<String> = (0..=self.below(2)).map(|_| self.task(depth)).collect();
        tasks.push(self.read());
        format!("[\n{}]", tasks.join(",\n"))
    }

    fn task(&mut self, depth: u64) -> String {
        let options = self.maybe(3, ", vars: {@}") + if self.below(8) == 0 { ", when: false" } else { "" };
        let action = match self.below(if depth == 0 { 8 } else { 18 }) {
            0 => format!("set_fact: {{{}}}", self.definition()),
            1 => {
                let definition = self.definition();
                format!("include_vars: {}", self.file(&definition))
            }
            2..8 => return self.read(),
            8 | 9 => format!("block: {}", self.tasks(depth - 1)),
            kind @ 10..14 => {
                let tasks = self.tasks(depth - 1);
                let file = self.file(&tasks);
                match kind {
                    10 => format!("import_tasks: {file}"),
                    11 => format!("include_tasks: {{file: {file}{}}}", self.maybe(2, ", apply: {vars: {@}}")),
                    12 => format!("include_tasks: {file}"),
                    _ => {
                        return format!(
                            "{{include_tasks: {file}, loop: [{}], loop_control: {{loop_var: {}}}}}",
                            self.fresh("value"),
                            self.name
                        );
                    }
                }
            }
            14 | 15 => format!("import_role: {{name: {}}}", self.role(depth - 1)),
            kind => format!("include_role: {{name: {}, public: {}}}", self.role(depth - 1), kind == 16),
        };
        format!("{{{action}{options}}}")
    }

    fn role(&mut self, depth: u64) -> String {
        let role = self.fresh("role");
        let dependency =
            if depth > 0 && self.below(3) == 0 { format!("dependencies: [{}]", self.entry(0)) } else { String::new() };
        let parts = [
            ("defaults", self.maybe(2, "@")),
            ("vars", self.maybe(3, "@")),
            ("tasks", self.tasks(depth)),
            ("meta", dependency),
        ];
        for (folder, text) in parts.iter().filter(|(_, text)| !text.is_empty()) {
            self.append(&format!("roles/{role}/{folder}/main.yml"), text);
        }
        role
    }

    fn entry(&mut self, depth: u64) -> String {
        format!("{{role: {}{}{}}}", self.role(depth), self.maybe(5, ", @"), self.maybe(4, ", vars: {@}"))
    }

    fn scenario(&mut self, name: String) {
        self.name = name;
        for file in [
            "group_vars/all",
            "group_vars/outer",
            "group_vars/inner",
            "hosts/group_vars/inner",
            "hosts/host_vars/here",
            "extra",
        ] {
            let line = self.maybe(if file == "extra" { 24 } else { 7 }, "@\n");
            self.append(&format!("{file}.yml"), &line);
        }
        for _ in 0..=self.below(2) {
            let mut play = format!("- {{hosts: {HOST}, gather_facts: false{}", self.maybe(4, ", vars: {@}"));
            if self.below(5) == 0 {
                let definition = self.definition();
                write!(play, ", vars_files: [{}]", self.file(&definition)).expect("a string");
            }
            let (before, roles) =
                (self.read(), (0..self.below(3)).map(|_| self.entry(1)).collect::<Vec<_>>().join(", "));
            let play = format!("{play},\npre_tasks: [{before}], roles: [{roles}], tasks: {}}}\n", self.tasks(2));
            self.append("site.yml", &(play.trim_end().replace('\n', "\n  ") + "\n"));
        }
    }
}

/// Gives the number of reads, and the layers that won some.
fn compare(seed: u64) -> (usize, BTreeSet<Layer>) {
    let mut generator = Generator { state: seed, name: String::new(), numbers: 0, files: BTreeMap::new() };
    generator.append("extra.yml", "unused: 1\n");
    generator.append("hosts/main.ini", &format!("[inner]\n{HOST} ansible_connection=local\n[outer:children]\ninner\n"));
    (0..SCENARIOS).for_each(|number| generator.scenario(format!("name{number}")));
    let project = Project::of(generator.files.iter().map(|(name, text)| (name.as_str(), text.as_str())));
    project.write("ansible.cfg", "[defaults]\ninventory = hosts\nlocal_tmp = .tmp\n");

    let mut command = Command::new(programs().join("ansible-playbook"));
    command.args(["site.yml", "-e", "@extra.yml"]).current_dir(project.path()).env("LC_ALL", "C.UTF-8");
    let output = command.stdin(Stdio::null()).output().expect("ansible-playbook runs");
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    let real: BTreeSet<&str> =
        printed.lines().filter_map(|line| line.trim().strip_prefix("\"msg\": \"")?.strip_suffix('"')).collect();

    let extra_vars = vec![format!("@{}", project.path().join("extra.yml").display())];
    let analysis = bringup_ansible::analyse(&bringup_ansible::AnalysisRequest { extra_vars, ..project.request() })
        .expect("an analysis");
    let (mut predicted, mut layers) = (BTreeSet::new(), BTreeSet::new());
    for usage in analysis.variables.values() {
        for (read, outcome) in usage.reads.iter().flat_map(|read| read.outcomes.iter().map(move |it| (read, it))) {
            let before = &read.span.source.text[..read.span.range.start];
            let number = before.rsplit('"').next().and_then(|text| text.split('=').next()).unwrap_or_default();
            let write = outcome.winner.map(|index| &usage.writes[index]);
            let value =
                write.and_then(|write| write.value.as_ref()).map_or("nothing", |it| it.text().trim_matches(['[', ']']));
            predicted.insert(format!("{number}={value}"));
            layers.extend(write.map(|write| write.layer));
        }
    }
    let predicted: BTreeSet<&str> = predicted.iter().map(String::as_str).collect();
    let (only_real, only_predicted): (Vec<_>, Vec<_>) =
        (real.difference(&predicted).collect(), predicted.difference(&real).collect());
    assert!(
        real == predicted,
        "seed {seed}, in {}: Ansible gave {only_real:?}, and not {only_predicted:?}",
        project.0.keep().display()
    );
    (real.len(), layers)
}

/// `BRINGUP_ANSIBLE_SEEDS=20` tries more playbooks.
#[test]
fn the_predicted_winner_is_the_one_that_ansible_prints() {
    let seeds = std::env::var("BRINGUP_ANSIBLE_SEEDS").ok().and_then(|count| count.parse().ok()).unwrap_or(1);
    let (reads, layers): (Vec<_>, Vec<_>) = (1..=seeds).map(compare).unzip();
    let layers: BTreeSet<Layer> = layers.into_iter().flatten().collect();
    println!("{} reads agree", reads.iter().sum::<usize>());
    assert!(layers.len() >= 9, "only these layers ever won: {layers:?}");
}
