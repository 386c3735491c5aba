//! An inventory as it is stored: gzipped JSON in a ConfigMap. docs/upgrades.md describes the format.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::{Fault, Json, ObjectKey, count, kinds};
use flate2::Compression;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Inventory;
use super::rules::unusable_inventory::UNUSABLE_INVENTORY;
use crate::packing::{gunzip, gzip};
use crate::{Live, Query};

const VERSION: u64 = 1;
/// Its value is an [`InventoryName`].
const LABEL: &str = "bringup/inventory";
const PREFIX: &str = "bringup.";
const KEY: &str = "inventory.json.gz";
/// What a ConfigMap may hold, less room for the version.
const MAX_BYTES: usize = (1 << 20) - 64;

pub fn query(namespace: &str) -> Query {
    Query::all(&kinds::CONFIG_MAP, Some(namespace)).with_labels(LABEL)
}

/// The stack's name for its first installation, and `STACK.2` and so on for those beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InventoryName(String);

impl InventoryName {
    /// A copy under another name, such as a backup, is no inventory.
    pub(super) fn of(stored: &Live) -> Option<Self> {
        let name = stored.key.name.strip_prefix(PREFIX)?;
        (stored.label(LABEL) == Some(name)).then(|| Self(name.to_owned()))
    }

    pub(crate) fn all_for(stack: &str) -> impl Iterator<Item = Self> {
        let numbered = (2..u32::MAX).map(|number| format!("{}.{number}", stem(stack)));
        std::iter::once(stack.to_owned()).chain(numbered).map(Self)
    }

    pub(super) fn may_be_of(&self, stack: &str) -> bool {
        self.0.split_once('.').map_or(self.0 == stack, |(own, _)| own == stem(stack))
    }

    pub fn key(&self, namespace: &str) -> ObjectKey {
        kinds::CONFIG_MAP.named(Some(namespace), &format!("{PREFIX}{self}"))
    }
}

/// Leaves room for a number within a label's 63 characters.
fn stem(stack: &str) -> &str {
    stack.get(..56).unwrap_or(stack).trim_end_matches('-')
}

impl fmt::Display for InventoryName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Inventory {
    pub fn encode(&self, namespace: &str, name: &InventoryName) -> Result<Value, Fault> {
        let packed = gzip(&json!(self), Compression::default());
        if packed.len() > MAX_BYTES {
            let objects = count(self.components.values().map(|entry| entry.objects.len()).sum(), "object");
            let finding = UNUSABLE_INVENTORY.error(format!("the names of {objects} don't fit an inventory's 1 MiB"));
            return Err(finding.help("split the stack in two").into());
        }
        Ok(json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name.key(namespace).name, "namespace": namespace, "labels": {LABEL: name.0}},
            "data": {"version": VERSION.to_string()},
            "binaryData": {KEY: BASE64_STANDARD.encode(packed)},
        }))
    }

    pub fn decode(stored: &Value) -> Result<Self, Fault> {
        let key = ObjectKey::of(stored);
        let version = stored.text_or_empty("data.version").parse::<u64>().ok();
        if let Some(newer) = version.filter(|version| *version > VERSION) {
            let message = format!("{key} is an inventory of version {newer}, and this bringup reads version {VERSION}");
            return Err(UNUSABLE_INVENTORY
                .error(message)
                .help("a newer version of bringup wrote it; upgrade bringup")
                .into());
        }
        let packed = stored["binaryData"][KEY].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
        let content = packed.filter(|_| version == Some(VERSION)).and_then(|packed| gunzip(&packed));
        content.and_then(|content| Self::deserialize(content).ok()).ok_or_else(|| {
            let help =
                "restore it, or delete it: the stack's next `apply` then writes a new inventory, and prunes nothing";
            UNUSABLE_INVENTORY.error(format!("the inventory in {key} is damaged")).help(help).into()
        })
    }
}

/// Keys as names by namespace by kind, so that neither of those is repeated.
pub(super) mod grouped {
    use std::collections::{BTreeMap, BTreeSet};

    use bringup_model::{GroupKind, ObjectKey};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    type Groups<Text> = BTreeMap<String, BTreeMap<Text, Vec<Text>>>;

    pub(crate) fn serialize<S: Serializer>(keys: &BTreeSet<ObjectKey>, serializer: S) -> Result<S::Ok, S::Error> {
        let mut groups = Groups::<&str>::new();
        for key in keys {
            let namespaces = groups.entry(key.kind.to_string()).or_default();
            namespaces.entry(key.namespace().unwrap_or_default()).or_default().push(&key.name);
        }
        groups.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<ObjectKey>, D::Error> {
        let mut keys = BTreeSet::new();
        for (kind, namespaces) in Groups::<String>::deserialize(deserializer)? {
            let kind = GroupKind::parse(&kind);
            for (namespace, names) in &namespaces {
                let namespace = Some(namespace.as_str()).filter(|name| !name.is_empty());
                keys.extend(names.iter().map(|name| kind.named(namespace, name)));
            }
        }
        Ok(keys)
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{DefaultHasher, Hash, Hasher};

    use bringup_model::GroupKind;

    use super::*;
    use crate::inventory::{ReleaseName, Unfinished};

    /// Each name ends in `digests` times 16 hexadecimal digits that don't compress.
    fn large(objects: usize, digests: usize) -> Inventory {
        let mut inventory = Inventory::default();
        for number in 0..objects {
            let digest = |part: usize| {
                let mut hasher = DefaultHasher::new();
                (number, part).hash(&mut hasher);
                format!("{:016x}", hasher.finish())
            };
            let name = format!("training-worker-{number}-{}", (0..digests).map(digest).collect::<String>());
            let kind = GroupKind::new("example.test", &format!("Kind{}", number % 7));
            let entry = inventory.components.entry(format!("component-{}", number % 30)).or_default();
            entry.objects.insert(kind.named(Some(&format!("team-{}", number % 11)), &name));
        }
        inventory
    }

    #[test]
    fn fifty_thousand_objects_fit_and_come_back() {
        let inventory = large(50_000, 1);
        assert_eq!(
            Inventory::decode(&inventory.encode("state", &InventoryName("big".into())).unwrap()).unwrap(),
            inventory
        );
    }

    #[test]
    fn an_inventory_that_would_not_fit_is_refused() {
        assert!(
            large(10_000, 14)
                .encode("state", &InventoryName("big".into()))
                .unwrap_err()
                .message
                .contains("10000 objects")
        );
    }

    #[test]
    fn version_one_reads_as_documented() {
        let content = json!({"components": {"gpu": {
            "releases": [{"namespace": "gpu", "name": "operator"}],
            "unfinished": "upgrade",
            "objects": {"Deployment.apps": {"gpu": ["operator"]}, "Namespace": {"": ["gpu"]}},
            "hooks": {"Job.batch": {"gpu": ["migrate"]}},
        }}});
        let inventory = Inventory::deserialize(&content).unwrap();
        let entry = &inventory.components["gpu"];
        assert!(entry.objects.contains(&kinds::NAMESPACE.named(None, "gpu")));
        assert!(entry.hooks.contains(&kinds::JOB.named(Some("gpu"), "migrate")));
        assert!(inventory.has_release(&ReleaseName { namespace: "gpu".into(), name: "operator".into() }));
        assert_eq!((entry.unfinished, json!(inventory)), (Some(Unfinished::Upgrade), content));
    }

    #[test]
    fn a_newer_version_and_damage_are_told_apart() {
        let error = |change: fn(&mut Value)| {
            let mut stored = large(3, 0).encode("state", &InventoryName("small".into())).unwrap();
            change(&mut stored);
            Inventory::decode(&stored).unwrap_err().message
        };
        assert!(error(|stored| stored["data"]["version"] = "2".into()).contains("of version 2"));
        assert!(error(|stored| stored["data"] = Value::Null).contains("damaged"));
        assert!(error(|stored| stored["binaryData"][KEY] = "AAAA".into()).contains("damaged"));
    }
}
