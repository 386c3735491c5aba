//! Tells playbooks and roles from the other things that `-f` takes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bringup_model::Source;

const BYTES_READ: u64 = 64 << 10;
const PLAY_KEYS: [&str; 6] = ["hosts", "import_playbook", "tasks", "roles", "pre_tasks", "gather_facts"];

/// Looks only at the start of a file, and doesn't parse it, so that a broken playbook still gets a playbook's errors.
pub fn is_playbook_or_role(path: &Path) -> bool {
    if path.is_dir() {
        return ["tasks/main.yml", "tasks/main.yaml", "meta/main.yml", "meta/main.yaml"].iter().any(|file| {
            start_of(&path.join(file)).is_some_and(|text| !text.lines().any(|line| line.starts_with("kind:")))
        });
    }
    start_of(path).is_some_and(|text| is_list_of_plays(&text))
}

fn start_of(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    // Reading a pipe here would use it up.
    File::open(Some(path).filter(|path| path.is_file())?).ok()?.take(BYTES_READ).read_to_end(&mut bytes).ok()?;
    Some(
        Source::decode("", &bytes)
            .map_or_else(|_| String::from_utf8_lossy(&bytes).into(), |source| source.text.clone()),
    )
}

fn is_list_of_plays(text: &str) -> bool {
    let is_content =
        |line: &&str| !line.trim().is_empty() && !line.trim().starts_with(['#', '%']) && !line.starts_with("---");
    let lines: Vec<&str> = text.lines().filter(is_content).collect();
    if !lines.first().is_some_and(|line| line.trim_start().starts_with(['-', '['])) {
        return false;
    }
    let keys = lines.iter().flat_map(|line| line.split([',', '{'])).filter_map(|part| part.split_once(':'));
    let keys =
        keys.map(|(key, _)| key.trim_matches([' ', '\t', '-', '[', '"', '\'']).trim_start_matches("ansible.builtin."));
    keys.take_while(|key| *key != "apiVersion").any(|key| PLAY_KEYS.contains(&key))
}
