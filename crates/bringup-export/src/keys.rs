//! What a chart makes up at random and keeps by `lookup`, and how a bundle keeps it where `lookup` finds nothing.

use std::collections::BTreeMap;

use bringup_model::{Finding, RandomField, Release, Segment, kinds, quoted_list};
use serde_json::{Value, json};

use crate::rules::not_guaranteed::NOT_GUARANTEED;

fn key_of(field: &RandomField) -> Option<&str> {
    match &field.path.0[..] {
        [Segment::Key(map), Segment::Key(key)]
            if field.kind == kinds::SECRET && field.name.is_some() && map != "metadata" =>
        {
            Some(key)
        }
        _ => None,
    }
}

/// Whether a generated chart can keep all that matters. A checksum in an annotation only restarts a pod, but a CA that
/// changed beside a certificate that didn't would break a webhook.
fn can_be_kept(release: &Release) -> bool {
    let is_annotation =
        |field: &RandomField| field.path.0.iter().rev().nth(1) == Some(&Segment::Key("annotations".to_owned()));
    release.random_in_objects.iter().all(|field| key_of(field).is_some() || is_annotation(field))
}

/// The keys of this object that a generated chart reads back from the cluster.
pub(crate) fn in_secret(release: &Release, object: &Value) -> Vec<String> {
    let fields = release.random_in_objects.iter().filter(|field| release.calls_lookup && field.is_in(object));
    let keys: Vec<_> = fields.filter_map(key_of).map(str::to_owned).collect();
    if can_be_kept(release) { keys } else { Vec::new() }
}

/// An Application's `ignoreDifferences`. Argo CD renders a chart again for each commit.
pub(crate) fn ignored_by_argo_cd(release: &Release) -> Vec<Value> {
    let mut pointers: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for field in release.random_in_objects.iter().filter(|field| field.name.is_some()) {
        let own = pointers.entry((&field.kind, &field.name)).or_default();
        let pointer = field.path.to_pointer();
        own.extend(pointer.strip_prefix("/stringData/").map(|key| format!("/data/{key}")));
        own.push(pointer);
    }
    let rule = |((kind, name), pointers): ((&bringup_model::GroupKind, _), _)| json!({"group": kind.group, "kind": kind.kind, "name": name, "jsonPointers": pointers});
    pointers.into_iter().map(rule).collect()
}

/// For a chart that is frozen, or that Argo CD renders.
pub(crate) fn report(component: &str, release: &Release, is_for_argo_cd: bool) -> Option<Finding> {
    let message = format!("the chart of `{component}` calls `lookup`, which finds nothing in this bundle");
    let objects =
        release.random_in_objects.iter().map(|it| format!("{} {}", it.kind.kind, it.name.as_deref().unwrap_or("*")));
    let objects = quoted_list(objects.collect::<std::collections::BTreeSet<_>>());
    let is_kept = if is_for_argo_cd {
        release.random_in_objects.iter().all(|it| it.name.is_some())
    } else {
        can_be_kept(release)
    };
    let help = "give what it looks up, such as a password that it would keep, in its values";
    release.calls_lookup.then(|| match is_kept {
        _ if objects.is_empty() => NOT_GUARANTEED.note(message).help(help),
        true => NOT_GUARANTEED.note(format!("{message}; what it makes up in {objects} is kept from the first install")),
        false => {
            NOT_GUARANTEED.warning(format!("{message}, so what it makes up in {objects} can't be kept")).help(help)
        }
    })
}
