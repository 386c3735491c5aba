//! The lock file's text. docs/locking.md describes the format.

use std::collections::BTreeMap;
use std::sync::Arc;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Finding, Source, Spanned};
use serde_json::{Value, json};

use super::{Pin, Request};
use crate::LoadError;
use crate::field::{Field, Reader};
use crate::rules::invalid_lock_file::INVALID_LOCK_FILE;

pub(super) const DEFAULT_STACK_FILE: &str = "bringup.yaml";
const VERSION: u64 = 1;
const KEYS: &[&str] = &["stackFile", "chart", "repo", "git", "wanted", "version", "commit", "digest"];

pub(super) fn read(source: &Arc<Source>) -> Result<BTreeMap<(String, Request), Spanned<Pin>>, LoadError> {
    let invalid = |finding: Finding| {
        let help = "restore the file, or delete it and run `bringup lock`";
        Finding { rule: &INVALID_LOCK_FILE, help: Some(help.to_owned()), ..finding }
    };
    let document = yaml::parse_one(source, Dialect::Kubernetes).map_err(|fault| invalid(*fault))?;
    let document = document.ok_or_else(|| invalid(INVALID_LOCK_FILE.error(format!("`{}` is empty", source.name))))?;
    let reader = Reader::new(source);
    let top = reader.field("the lock file", &document.root).record(&["version", "charts"]);
    if let Some(version) = top.require("version").filter(|field| field.node.to_value() != VERSION) {
        let finding = INVALID_LOCK_FILE.error(format!("this bringup reads lock files of version {VERSION}"));
        let finding = finding.label(version.span(), "");
        let is_newer = version.node.to_value().is_u64();
        return Err(if is_newer {
            finding.help("a newer version of bringup wrote it; upgrade bringup")
        } else {
            invalid(finding)
        }
        .into());
    }
    let mut pins = BTreeMap::<_, Spanned<Pin>>::new();
    for (field, (key, pin)) in top.items("charts").filter_map(|field| Some((field, entry(field)?))) {
        if pins.insert(key, pin.clone()).is_some_and(|other| other.value != pin.value) {
            field.refuse::<()>("this chart is pinned twice");
        }
    }
    let errors: Vec<_> = reader.take_findings().into_iter().map(invalid).collect();
    if errors.is_empty() { Ok(pins) } else { Err(LoadError::Input(errors)) }
}

fn entry(field: Field<'_>) -> Option<((String, Request), Spanned<Pin>)> {
    let record = field.record(KEYS);
    let [chart, version, digest] = ["chart", "version", "digest"].map(|key| record.require(key));
    let request = Request {
        chart: chart?.text()?,
        repo: record.text("repo"),
        git: record.text("git"),
        wanted: record.text("wanted"),
    };
    let pin = Pin { version: version?.text()?, commit: record.text("commit"), digest: digest?.sha256()? };
    let stack_file = record.text("stackFile").unwrap_or_else(|| DEFAULT_STACK_FILE.to_owned());
    Some(((stack_file, request), digest?.spanned(pin)))
}

pub(super) fn write<'a>(pins: impl Iterator<Item = (&'a str, &'a Request, &'a Pin)>) -> String {
    let entry = |(stack_file, request, pin): (&str, &Request, &Pin)| {
        let Request { chart, repo, git, wanted } = request;
        let stack_file = Some(stack_file).filter(|name| *name != DEFAULT_STACK_FILE);
        let digest = format!("sha256:{}", pin.digest);
        let values = [
            json!(stack_file),
            json!(chart),
            json!(repo),
            json!(git),
            json!(wanted),
            json!(pin.version),
            json!(pin.commit),
            json!(digest),
        ];
        KEYS.iter().copied().zip(values).filter(|(_, value)| !value.is_null()).collect::<Value>()
    };
    let document = json!({"version": VERSION, "charts": pins.map(entry).collect::<Value>()});
    format!("# Written by `bringup lock`. Commit it.\n{}", yaml::emit(&document))
}
