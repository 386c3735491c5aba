//! Revisions as they are stored: gzipped JSON in Secrets. docs/rollback.md describes the format.

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::{Fault, Json, ObjectKey, kinds};
use flate2::Compression;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::rules::unusable_revision::UNUSABLE_REVISION;
use super::{History, Revision};
use crate::Query;
use crate::inventory::InventoryName;
use crate::packing::{gunzip, gzip};

const VERSION: u64 = 1;
/// Their values are an [`InventoryName`].
const REVISION_LABEL: &str = "bringup/revision-of";
const CONTENT_LABEL: &str = "bringup/content-of";
const VERSION_ANNOTATION: &str = "bringup/format";
const KEY: &str = "json.gz";
/// A Secret holds 1 MiB.
const CHUNK_BYTES: usize = 1_000_000;

/// A component's content, or the stack's settings. Revisions share the parts that don't change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// The Secrets whose data, one after the other, make it up.
    pub secrets: Vec<String>,
    pub(super) digest: String,
}

pub fn query(namespace: &str, name: &InventoryName) -> Query {
    Query::all(&kinds::SECRET, Some(namespace)).with_labels(format!("{REVISION_LABEL}={name}"))
}

pub fn content_query(namespace: &str, name: &InventoryName) -> Query {
    Query::all(&kinds::SECRET, Some(namespace)).with_labels(format!("{CONTENT_LABEL}={name}"))
}

impl History {
    /// A copy under another name, such as a backup, is no revision.
    pub fn decode(name: &InventoryName, namespace: &str, secrets: &[Value]) -> Result<Self, Fault> {
        let mut history = Self { name: name.clone(), namespace: namespace.to_owned(), revisions: Vec::new() };
        for secret in secrets {
            let revision = Revision::deserialize(unpack(std::slice::from_ref(secret))?).map_err(|_| damaged(secret))?;
            if history.key(revision.number).name == secret.name() {
                let began = secret.text_or_empty("metadata.creationTimestamp").to_owned();
                history.revisions.push(Revision { began, ..revision });
            }
        }
        history.revisions.sort_by_key(|revision| revision.number);
        Ok(history)
    }

    pub fn key(&self, number: u32) -> ObjectKey {
        kinds::SECRET.named(Some(&self.namespace), &format!("bringup.{}.r{number}", self.name))
    }

    /// Whether a revision needs the Secret of this name for a part.
    pub fn needs(&self, secret: &str) -> bool {
        self.revisions.iter().flat_map(Revision::parts).flat_map(|part| &part.secrets).any(|name| name == secret)
    }

    pub(super) fn encode(&self, revision: &Revision) -> Value {
        self.secret(&self.key(revision.number).name, REVISION_LABEL, &gzip(&json!(revision), Compression::default()))
    }

    /// Adds its Secrets to `secrets`, whose length gives them their names.
    pub(super) fn encode_part(&self, number: u32, content: &Value, digest: String, secrets: &mut Vec<Value>) -> Part {
        let mut names = Vec::new();
        for chunk in gzip(content, Compression::new(3)).chunks(CHUNK_BYTES) {
            let name = format!("{}.{}", self.key(number).name, secrets.len());
            secrets.push(self.secret(&name, CONTENT_LABEL, chunk));
            names.push(name);
        }
        Part { secrets: names, digest }
    }

    fn secret(&self, name: &str, label: &str, bytes: &[u8]) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "bringup/revision",
            "metadata": {
                "name": name,
                "namespace": self.namespace,
                "labels": {label: self.name.to_string()},
                "annotations": {VERSION_ANNOTATION: VERSION.to_string()},
            },
            "data": {KEY: BASE64_STANDARD.encode(bytes)},
        })
    }
}

impl Part {
    /// `secrets` are those that were found.
    pub(super) fn decode<T: for<'a> Deserialize<'a>>(&self, secrets: &[Value]) -> Result<T, Fault> {
        let find = |name: &String| {
            let missing =
                || UNUSABLE_REVISION.error(format!("the Secret `{name}`, which stores part of the revision, is gone"));
            secrets
                .iter()
                .find(|it| it.name() == name)
                .cloned()
                .ok_or_else(|| missing().help("choose another revision").into())
        };
        let own = self.secrets.iter().map(find).collect::<Result<Vec<_>, Fault>>()?;
        T::deserialize(unpack(&own)?).map_err(|_| damaged(own.first().unwrap_or(&Value::Null)))
    }
}

fn unpack(secrets: &[Value]) -> Result<Value, Fault> {
    let mut packed = Vec::new();
    for secret in secrets {
        let version = secret.annotation(VERSION_ANNOTATION).and_then(|text| text.parse::<u64>().ok());
        if let Some(newer) = version.filter(|version| *version > VERSION) {
            let message =
                format!("{} is of version {newer}, and this bringup reads version {VERSION}", ObjectKey::of(secret));
            return Err(UNUSABLE_REVISION
                .error(message)
                .help("a newer version of bringup wrote it; upgrade bringup")
                .into());
        }
        let bytes = secret["data"][KEY].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
        packed.extend(bytes.ok_or_else(|| damaged(secret))?);
    }
    gunzip(&packed).ok_or_else(|| damaged(secrets.first().unwrap_or(&Value::Null)))
}

fn damaged(secret: &Value) -> Fault {
    let finding = UNUSABLE_REVISION.error(format!("the revision in {} is damaged", ObjectKey::of(secret)));
    finding.help("restore that Secret, or delete it").into()
}
