//! Proves from `managedFields`, without a request, that a server-side apply would change nothing.
//!
//! An apply merges a map or a list whose parts have managers of their own, and replaces any other whole. What can't be
//! proved here is in doubt, and is left to a dry run.

use bringup_model::{Apis, GroupKind, Json};
use serde_json::Value;

use crate::equality::GoType;
use crate::fields::{Manager, Owned};

#[derive(Clone, Copy)]
pub(crate) struct Proof<'a> {
    pub(crate) live: &'a Value,
    /// A snapshot doesn't say which fields a manager has, so every map is taken to be merged.
    pub(crate) is_from_snapshot: bool,
}

/// A place in the object, with what each manager owns there.
struct Place<'a> {
    go_type: GoType,
    is_merged: bool,
    owned: Vec<&'a Value>,
    /// What we own. A zero that we own and that isn't there is one that Go has dropped.
    ours: &'a Value,
}

impl<'a> Proof<'a> {
    /// Whether the object has all that `wanted` says.
    pub(crate) fn has(self, wanted: &Value) -> bool {
        self.holds(self.live, wanted, &self.root(&Value::Null))
    }

    /// Whether it also has nothing that `manager` set and no longer wants. Unless `is_like_last_write`, the manager's
    /// last write may have had a null where `wanted` has a zero.
    pub(crate) fn is_unchanged_by(self, wanted: &'a Value, manager: &str, is_like_last_write: bool) -> bool {
        let ours = Manager::all_of(self.live).find(|it| it.name == manager && it.applies);
        // A custom object may hold a null.
        let is_typed = Apis::is_builtin(&GroupKind::of(wanted));
        let is_dropped = |field: &Owned| field.wanted.is_null() && !(is_typed && field.live.is_null());
        let zeroes = ours.filter(|_| is_like_last_write).map_or(&Value::Null, Manager::tree);
        self.holds(self.live, wanted, &self.root(zeroes))
            && ours.is_none_or(|it| it.wrote_version_of(wanted) && !it.fields(wanted, self.live).iter().any(is_dropped))
    }

    fn root(self, ours: &'a Value) -> Place<'a> {
        let owned = Manager::all_of(self.live).map(Manager::tree).collect();
        Place { go_type: GoType::of(self.live), is_merged: true, owned, ours }
    }

    fn holds(self, live: &Value, wanted: &Value, place: &Place) -> bool {
        let is_merged = place.is_merged || place.has_parts();
        match (live, wanted) {
            _ if live == wanted => true,
            (Value::Object(theirs), Value::Object(ours)) if is_merged || self.is_from_snapshot => {
                ours.iter().all(|(key, wanted)| match theirs.get(key) {
                    Some(live) if live == wanted => true,
                    Some(live) if !live.is_null() => self.holds(live, wanted, &place.field(key)),
                    _ => place.go_type.implies(key, wanted) || place.field(key).has_dropped(wanted),
                })
            }
            // Others may have put items of their own in between.
            (Value::Array(theirs), Value::Array(ours)) if is_merged => {
                let (mut rest, items) = (theirs.iter(), Items::of(place));
                ours.iter()
                    .all(|wanted| rest.any(|live| live == wanted || self.holds(live, wanted, &items.place_of(live))))
            }
            (Value::Array(theirs), Value::Array(ours)) if self.is_from_snapshot && theirs.len() == ours.len() => {
                let items = Items::of(place);
                theirs.iter().zip(ours).all(|(live, wanted)| self.holds(live, wanted, &items.place_of(live)))
            }
            _ => place.go_type.equal(live, wanted),
        }
    }
}

impl Place<'_> {
    fn has_parts(&self) -> bool {
        self.owned.iter().any(|tree| tree.entries("").any(|(name, _)| name != "."))
    }

    fn field(&self, key: &str) -> Self {
        let (name, go_type) = (format!("f:{key}"), self.go_type.field(key));
        Self {
            go_type,
            is_merged: go_type.is_metadata() && self.is_merged
                || self.go_type.is_metadata() && ["labels", "annotations"].contains(&key),
            owned: self.owned.iter().filter_map(|tree| tree.get(&name)).collect(),
            ours: &self.ours[&name],
        }
    }

    fn has_dropped(&self, wanted: &Value) -> bool {
        self.go_type.is_known() && self.ours.is_object() && (wanted == false || wanted == 0 || wanted == "")
    }
}

/// The managed items of a keyed list, each with the fields that identify it.
struct Items<'a> {
    go_type: GoType,
    owned: Vec<(Value, &'a Value)>,
    ours: Vec<(Value, &'a Value)>,
}

impl<'a> Items<'a> {
    fn of(list: &Place<'a>) -> Self {
        let keyed = |tree: &'a Value| {
            tree.entries("")
                .filter_map(|(name, inner)| Some((serde_json::from_str(name.strip_prefix("k:")?).ok()?, inner)))
        };
        let owned = list.owned.iter().copied().flat_map(keyed).collect();
        Self { go_type: list.go_type.item(), owned, ours: keyed(list.ours).collect() }
    }

    fn place_of(&self, live: &Value) -> Place<'a> {
        let is_it = |(keys, _): &&(Value, &Value)| keys.entries("").all(|(key, value)| live[key] == *value);
        Place {
            go_type: self.go_type,
            is_merged: false,
            owned: self.owned.iter().filter(is_it).map(|(_, tree)| *tree).collect(),
            ours: self.ours.iter().find(is_it).map_or(&Value::Null, |(_, tree)| tree),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(spec: Value) -> Value {
        let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}});
        pod["spec"] = spec;
        pod
    }

    fn is_unchanged(live: Value, ours: &Value, theirs: &Value, wanted: Value) -> bool {
        let entry = |name, fields| json!({"manager": name, "operation": "Apply", "apiVersion": "v1", "fieldsV1": {"f:spec": fields}});
        let mut live = pod(live);
        live["metadata"]["managedFields"] = json!([entry("bringup", ours), entry("other", theirs)]);
        Proof { live: &live, is_from_snapshot: false }.is_unchanged_by(&pod(wanted), "bringup", true)
    }

    #[test]
    fn a_missing_zero_is_in_doubt_until_we_have_written_it() {
        let (live, wanted) = (json!({"hostname": "a"}), json!({"hostname": "a", "subdomain": ""}));
        assert!(!is_unchanged(live.clone(), &json!({"f:hostname": {}}), &json!({}), wanted.clone()));
        assert!(is_unchanged(live, &json!({"f:hostname": {}, "f:subdomain": {}}), &json!({}), wanted));
    }

    #[test]
    fn others_may_add_to_a_merged_list_but_not_to_an_atomic_map() {
        let list = |name: &str| json!({"f:containers": {format!(r#"k:{{"name":"{name}"}}"#): {".": {}, "f:name": {}}}});
        let live = json!({"containers": [{"name": "b"}, {"name": "a", "imagePullPolicy": "Always"}]});
        assert!(is_unchanged(live, &list("a"), &list("b"), json!({"containers": [{"name": "a"}]})));
        let live = json!({"nodeSelector": {"a": "1", "b": "2"}});
        assert!(!is_unchanged(live, &json!({}), &json!({"f:nodeSelector": {}}), json!({"nodeSelector": {"a": "1"}})));
    }
}
