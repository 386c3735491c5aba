use std::hash::{DefaultHasher, Hash, Hasher};

use bringup_knowledge::Knowledge;
use bringup_model::{Stack, kinds};
use serde_json::json;

use super::*;
use crate::{Facts, Options, Plan};

const KINDS: [(&str, &str); 5] = [
    ("v1", "ConfigMap"),
    ("apps/v1", "StatefulSet"),
    ("v1", "Secret"),
    ("v1", "PersistentVolumeClaim"),
    ("v1", "PersistentVolumeClaim"),
];
const INTENTS: [Intent; 5] =
    [Intent::Remove, Intent::CleanUpHook, Intent::ReplaceHook, Intent::Recreate, Intent::Tombstone];

fn pick(seed: impl Hash, below: usize) -> usize {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    usize::from(hasher.finish().to_le_bytes()[0]) % below
}

/// Each has up to two owners among them all, so there are cycles too. The first is ours.
fn cluster(seed: usize) -> Vec<Value> {
    const SIZE: usize = 9;
    let object = |number: usize| {
        let (api_version, kind) = KINDS[pick((seed, number, "kind"), KINDS.len())];
        let owners = (0..pick((seed, number, "owners"), 3))
            .map(|which| json!({"uid": pick((seed, number, which), SIZE).to_string()}));
        let policy = if pick((seed, number, "keep"), 6) == 0 { "keep" } else { "" };
        json!({"apiVersion": api_version, "kind": kind, "metadata": {
            "name": format!("n{number}"), "namespace": "demo", "uid": number.to_string(),
            "annotations": {"bringup/managed": "true", "helm.sh/resource-policy": policy},
            "ownerReferences": owners.collect::<Value>(),
        }})
    };
    (0..SIZE).map(object).collect()
}

fn verdict(objects: &[Value], intent: Intent, purges: Vec<Purge>, refused: Option<&GroupKind>) -> Verdict {
    let options = Options { purges, ..Options::default() };
    let plan = Plan::new(Stack::default(), Facts::assumed(None, None), Knowledge::builtin(), options);
    let (key, staying) = (ObjectKey::of(&objects[0]), BTreeSet::new());
    let case = Case { plan: &plan, intent, component: "app", key: &key, live: &objects[0], staying: &staying };
    let mut census = Census::default();
    for query in case.wanted(&census) {
        let found = objects.iter().filter(|it| GroupKind::of(it) == query.kind).cloned().collect();
        let answer = if refused == Some(&query.kind) { Err("forbidden".to_owned()) } else { Ok(found) };
        census.record(query, answer);
    }
    assert_eq!(case.wanted(&census), []);
    case.verdict(&census)
}

/// As the garbage collector does it: an object goes once all its owners have.
fn collected(objects: &[Value]) -> BTreeSet<usize> {
    let mut gone = BTreeSet::from([0]);
    for _ in objects {
        for (number, object) in objects.iter().enumerate() {
            let owners = object.items("metadata.ownerReferences");
            let is_gone = |owner: &Value| gone.contains(&owner.text_or_empty("uid").parse().unwrap());
            if !owners.is_empty() && owners.iter().all(is_gone) {
                gone.insert(number);
            }
        }
    }
    gone
}

#[test]
fn whatever_the_owners_nothing_protected_is_collected_unasked_or_untold() {
    let (mut released, mut taken) = (0, 0);
    for seed in 0..600 {
        let (mut objects, intent) = (cluster(seed), INTENTS[seed % INTENTS.len()]);
        let purges = Vec::from_iter((pick(seed, 2) == 0).then_some(Purge::Claims));
        let may_take_claims = !purges.is_empty() && matches!(intent, Intent::Remove | Intent::Tombstone);
        let Verdict::Delete(consequences) = verdict(&objects, intent, purges, None) else { continue };
        for spared in &consequences.spared {
            let object = objects.iter_mut().find(|it| ObjectKey::of(it) == spared.key).unwrap();
            object["metadata"]["ownerReferences"] = spared.other_owners.clone().into();
            released += 1;
        }
        for number in collected(&objects) {
            let key = ObjectKey::of(&objects[number]);
            assert!(!asks_to_stay(&objects[number]), "seed {seed} loses {key}");
            if key.kind == kinds::CLAIM {
                assert!(
                    may_take_claims && (number == 0 || consequences.taken.contains(&key)),
                    "seed {seed} loses {key}"
                );
                taken += 1;
            }
        }
    }
    assert!(released > 50 && taken > 10, "{released} released, {taken} taken");
}

#[test]
fn a_stateful_set_that_deletes_its_claims_stays_while_they_are_unknown() {
    let set = json!({
        "apiVersion": "apps/v1", "kind": "StatefulSet",
        "metadata": {"name": "db", "namespace": "demo", "uid": "0", "annotations": {"bringup/managed": "true"}},
        "spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}},
    });
    let judge = |refused| verdict(std::slice::from_ref(&set), Intent::Remove, Vec::new(), Some(refused));
    assert_eq!(judge(&kinds::CLAIM), Verdict::Keep(Keep::Unreadable("forbidden".to_owned())));
    let retaining = BTreeSet::from([ObjectKey::of(&set)]);
    assert_eq!(judge(&kinds::SECRET), Verdict::Delete(Consequences { retaining, ..Consequences::default() }));
}
