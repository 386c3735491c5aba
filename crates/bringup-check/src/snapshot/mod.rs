//! A cluster's facts as a file. The format is stored by users: fields may be added, and any other change is a new version.

mod seed;

use std::collections::BTreeSet;
use std::sync::Arc;

use bringup_knowledge::Knowledge;
use bringup_model::{ApiResource, Fault, GroupKind, Json, Source};
use bringup_plan::reduce::KEPT;
use bringup_plan::reduce::reduced;
use bringup_plan::{FactSource, Facts, Query};
use serde::{Deserialize, Serialize};
use serde_json::{Error, Value, json};

use super::rules::invalid_snapshot::INVALID_SNAPSHOT;

pub use seed::seed;

const FORMAT: &str = "bringup-snapshot";
const VERSION: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    format: String,
    version: u64,
    kube_version: String,
    critical_pods_need_quota: Option<bool>,
    apis: Vec<ApiResource>,
    unavailable_apis: Vec<String>,
    /// The kinds of which all objects are here, as `Kind.group`.
    complete_kinds: Vec<String>,
    objects: Vec<Value>,
}

fn all_kinds(knowledge: &Knowledge) -> BTreeSet<GroupKind> {
    let singletons = knowledge.singletons.values().flat_map(|it| &it.kinds).map(|link| link.kind.clone());
    KEPT.iter().map(|(kind, _)| (*kind).clone()).chain(singletons).collect()
}

impl Snapshot {
    /// What to read, each with whether its objects' metadata is enough.
    pub fn wanted(knowledge: &Knowledge) -> Vec<(Query, bool)> {
        let is_named_only = |kind: &GroupKind| KEPT.iter().any(|(kept, fields)| *kept == kind && fields.is_empty());
        all_kinds(knowledge).iter().map(|kind| (Query::all(kind, None), is_named_only(kind))).collect()
    }

    pub fn of(facts: &Facts, knowledge: &Knowledge) -> Self {
        let mut complete = all_kinds(knowledge);
        complete.retain(|kind| facts.store.covers(kind, None));
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            kube_version: facts.kube_version.clone(),
            critical_pods_need_quota: facts.critical_pods_need_quota,
            apis: facts.apis.iter().cloned().collect(),
            unavailable_apis: facts.unavailable_apis.clone(),
            complete_kinds: complete.iter().map(ToString::to_string).collect(),
            objects: complete
                .iter()
                .flat_map(|kind| facts.store.list(kind, None))
                .map(|it| reduced(it, knowledge))
                .collect(),
        }
    }

    /// JSON with a line for each object, so that two snapshots can be compared.
    pub fn text(&self) -> String {
        let whole = json!(self);
        let field = |(key, value): (&String, &Value)| match value.as_array() {
            Some(items) => {
                format!("\"{key}\": [\n{}\n]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(",\n"))
            }
            None => format!("\"{key}\": {value}"),
        };
        format!("{{\n{}\n}}\n", whole.entries("").map(field).collect::<Vec<_>>().join(",\n"))
    }

    pub fn parse(source: &Arc<Source>) -> Result<Self, Fault> {
        #[derive(Deserialize)]
        struct Head {
            format: String,
            version: u64,
        }
        let refuse = |reason: String| {
            INVALID_SNAPSHOT
                .error(format!("`{}` {reason}", source.name))
                .help("write a new one with `bringup snapshot`")
        };
        let unreadable = |error: Error| refuse(format!("is not a readable snapshot: {error}"));
        match serde_json::from_str(&source.text).map_err(unreadable)? {
            Head { format, .. } if format != FORMAT => {
                Err(refuse("is not a snapshot that bringup wrote".to_owned()).into())
            }
            Head { version: VERSION, .. } => Ok(serde_json::from_str(&source.text).map_err(unreadable)?),
            Head { version, .. } => {
                let finding =
                    refuse(format!("is a snapshot of version {version}, and this bringup reads version {VERSION}"));
                Err(finding.help("upgrade bringup, or write a new snapshot with this one").into())
            }
        }
    }

    pub fn into_facts(self) -> Facts {
        let mut facts = Facts {
            source: FactSource::Snapshot,
            apis: self.apis.into_iter().collect(),
            unavailable_apis: self.unavailable_apis,
            critical_pods_need_quota: self.critical_pods_need_quota,
            ..Facts::assumed(None, Some(self.kube_version))
        };
        for kind in &self.complete_kinds {
            facts.store.record(&Query::all(&GroupKind::parse(kind), None), []);
        }
        self.objects.into_iter().filter(Value::is_object).for_each(|object| facts.store.insert(object));
        facts
    }
}
