//! The files of a bundle, their checksums, and which of them hold secrets.

use std::collections::BTreeMap;
use std::fmt::Write;

use bringup_model::{Finding, GroupKind, Json, kinds, quoted_list, yaml};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::rules::secret_in_bundle::SECRET_IN_BUNDLE;

/// In the format of `sha256sum`. It is also the record of which files bringup wrote.
pub const CHECKSUMS: &str = "bringup.sha256";
const LONGEST_STEM: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub bytes: Vec<u8>,
    /// Before the umask.
    pub mode: u32,
}

impl File {
    pub fn plain(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), mode: 0o666 }
    }

    /// Whether only its owner should read it.
    pub fn is_private(&self) -> bool {
        self.mode.trailing_zeros() >= 6
    }
}

pub(crate) struct Files {
    all: BTreeMap<String, File>,
    /// Each line of each secret, in the spellings that YAML gives it.
    spellings: Vec<String>,
    with_variables: Vec<String>,
}

pub fn checksum(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold(String::new(), |mut text, byte| {
        _ = write!(text, "{byte:02x}");
        text
    })
}

/// The start of a text, in nothing but lower-case letters, digits and hyphens.
pub(crate) fn slug(text: &str, longest: usize) -> String {
    text.chars().take(longest).map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' }).collect()
}

/// By path. A path that leads out of the folder is left out.
pub fn read_checksums(text: &str) -> BTreeMap<&str, &str> {
    let entries = text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split_once("  "));
    entries
        .filter(|(_, path)| path.split('/').all(|part| !["", ".", ".."].contains(&part)))
        .map(|(sum, path)| (path, sum))
        .collect()
}

impl Files {
    pub(crate) fn new(secrets: &[String]) -> Self {
        let escaped = |text: &String| yaml::quote(text).trim_matches('"').to_owned();
        let lines = secrets.iter().flat_map(|secret| secret.lines().map(str::trim).filter(|line| line.len() > 3));
        let plain: Vec<String> =
            lines.map(str::to_owned).chain(secrets.iter().cloned()).filter(|it| !it.is_empty()).collect();
        let spellings = plain.iter().flat_map(|text| [text.clone(), escaped(text), escaped(&escaped(text))]).collect();
        Self { all: BTreeMap::new(), spellings, with_variables: Vec::new() }
    }

    /// For a chart's own files, and text that bringup wrote, into which no variable goes.
    pub(crate) fn text(&mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) {
        self.all.insert(path.into(), File::plain(bytes));
    }

    pub(crate) fn yaml<'a>(&mut self, path: impl Into<String>, documents: impl IntoIterator<Item = &'a Value>) {
        let (path, documents): (String, Vec<&Value>) = (path.into(), documents.into_iter().collect());
        let text = documents.iter().map(|it| yaml::emit(it)).collect::<Vec<_>>().join("---\n");
        let has_variable = self.spellings.iter().any(|secret| text.contains(secret));
        if has_variable {
            self.with_variables.push(path.clone());
        }
        let is_secret = |it: &&Value| {
            GroupKind::of(it) == kinds::SECRET && (it["data"].is_object() || it["stringData"].is_object())
        };
        let mode = if has_variable || documents.iter().any(is_secret) { 0o600 } else { 0o666 };
        self.all.insert(path, File { bytes: text.into(), mode });
    }

    /// One file for each object, named after it. Returns the names.
    pub(crate) fn objects(&mut self, folder: &str, objects: &[Value]) -> Vec<String> {
        let (mut names, mut uses) = (Vec::new(), BTreeMap::<String, usize>::new());
        for object in objects {
            let stem = slug(&format!("{}-{}", object.text_or_empty("kind"), object.name()), LONGEST_STEM);
            // No stem has a dot, so a numbered name can't be another's.
            let name = match *uses.entry(stem.clone()).and_modify(|number| *number += 1).or_insert(1) {
                1 => format!("{stem}.yaml"),
                number => format!("{stem}.{number}.yaml"),
            };
            self.yaml(format!("{folder}/{name}"), [object]);
            names.push(name);
        }
        names
    }

    pub(crate) fn secret_findings(&self) -> Vec<Finding> {
        let help = "encrypt it before you commit the bundle, or have something else supply the Secret";
        let of_variable =
            |path| SECRET_IN_BUNDLE.warning(format!("`{path}` holds the value of a secret variable")).help(help);
        let others: Vec<_> = self
            .all
            .iter()
            .filter(|(path, file)| file.is_private() && !self.with_variables.contains(path))
            .map(|(path, _)| path)
            .collect();
        let of_objects = (!others.is_empty()).then(|| {
            SECRET_IN_BUNDLE.note(format!("Secrets with their values are in {}", quoted_list(others))).help(help)
        });
        self.with_variables.iter().map(of_variable).chain(of_objects).collect()
    }

    pub(crate) fn with_checksums(self) -> BTreeMap<String, File> {
        with_checksums(self.all)
    }
}

pub fn with_checksums(mut files: BTreeMap<String, File>) -> BTreeMap<String, File> {
    let lines = files.iter().map(|(path, file)| format!("{}  {path}\n", checksum(&file.bytes)));
    files.insert(CHECKSUMS.to_owned(), File::plain(lines.collect::<Vec<_>>().concat()));
    files
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_object_gets_a_file_of_its_own_inside_the_folder() {
        let objects = ["a:b", "../c", "a.b", "A-b"].map(|name| json!({"kind": "Role", "metadata": {"name": name}}));
        let names = Files::new(&[]).objects("objects", &objects);
        assert_eq!(names, ["role-a-b.yaml", "role----c.yaml", "role-a-b.2.yaml", "role-a-b.3.yaml"]);
    }
}
