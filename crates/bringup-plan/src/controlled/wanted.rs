//! An object as its controller would write it, and what that write removes.

use bringup_model::gitops::Deployment;
use bringup_model::secret::STAND_IN;
use bringup_model::{FieldPath, Json, Segment};
use serde_json::{Value, json};

use super::LAST_APPLIED;
use crate::fields::Manager;
use crate::{Item, PlanData};

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
/// What the controllers add to each object.
const LABELS: [&str; 5] = [
    "kustomize.toolkit.fluxcd.io/name",
    "kustomize.toolkit.fluxcd.io/namespace",
    "helm.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/namespace",
    "argocd.argoproj.io/instance",
];
const ANNOTATIONS: [&str; 5] = [
    TRACKING_ID,
    "argocd.argoproj.io/installation-id",
    "meta.helm.sh/release-name",
    "meta.helm.sh/release-namespace",
    LAST_APPLIED,
];

/// It has the live value wherever the controller adds a mark or ignores a difference, and wherever ours is a stand-in.
pub(super) fn of(plan: &PlanData, item: &Item, live: &Value, deployment: Option<&Deployment>) -> Value {
    let mut wanted = item.content();
    let own_label = match item.manager() {
        "helm-controller" => Some("app.kubernetes.io/managed-by"),
        "argocd-controller" if live.annotation(TRACKING_ID).is_none() => Some("app.kubernetes.io/instance"),
        _ => None,
    };
    let labels = LABELS.into_iter().chain(own_label).map(|key| ("labels", key));
    for (map, key) in labels.chain(ANNOTATIONS.map(|key| ("annotations", key))) {
        if let Some(value) = live["metadata"][map].get(key) {
            json_patch::merge(&mut wanted, &json!({"metadata": {map: {key: value}}}));
        }
    }
    let mut paths = deployment.map(|it| ignored(it, item, &wanted, live)).unwrap_or_default();
    stand_ins(&item.body, &FieldPath::default(), &mut paths);
    paths.retain(|path| {
        let (field, value) = (path.find_mut(&mut wanted), path.find(live));
        field.filter(|_| !value.is_null()).map(|field| *field = value.clone()).is_none()
    });
    FieldPath::remove_all(&paths, &mut wanted);
    if let Some(schema) = plan.crd(&item.key.kind).and_then(|crd| bringup_model::Schema::of_crd(crd, item.version())) {
        crate::equality::keep_spelling(schema, &mut wanted, live);
    }
    wanted
}

fn stand_ins(value: &Value, path: &FieldPath, found: &mut Vec<FieldPath>) {
    // A Secret's `stringData` is written as its `data`.
    let key = |key: &str| path.key(if path.0.is_empty() && key == "stringData" { "data" } else { key });
    match value {
        Value::String(text) if text.contains(STAND_IN) => found.push(path.clone()),
        Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| stand_ins(item, &path.index(at), found)),
        Value::Object(map) => map.iter().for_each(|(name, inner)| stand_ins(inner, &key(name), found)),
        _ => {}
    }
}

/// By Argo CD's `ignoreDifferences`, and by Flux's `ignore`.
fn ignored(deployment: &Deployment, item: &Item, wanted: &Value, live: &Value) -> Vec<FieldPath> {
    let key = &item.key;
    let fits = |rule: &&Value| {
        let target = rule.get("target").unwrap_or(rule);
        let names = [
            ("group", &*key.kind.group),
            ("kind", &key.kind.kind),
            ("name", &key.name),
            ("namespace", key.namespace().unwrap_or_default()),
        ];
        names.iter().all(|(field, own)| target.text(field).is_none_or(|pattern| bringup_model::glob(pattern, own)))
    };
    let rules = ["spec.ignoreDifferences", "spec.ignore"].into_iter().flat_map(|field| deployment.object.items(field));
    let mut paths = Vec::new();
    for rule in rules.filter(fits) {
        let pointers = rule.texts("jsonPointers").chain(rule.texts("paths"));
        paths.extend(pointers.map(|pointer| FieldPath::of_pointer(pointer, wanted)));
        paths.extend(rule.texts("jqPathExpressions").filter_map(of_jq).flat_map(|it| it.expand(wanted)).map(|it| it.0));
        let managers =
            Manager::all_of(live).filter(|it| rule.texts("managedFieldsManagers").any(|name| name == it.name));
        paths.extend(
            managers.flat_map(|it| it.fields(wanted, live)).filter(|it| !it.wanted.is_null()).map(|it| it.path),
        );
    }
    paths
}

/// Only a plain path, such as `.webhooks[]?.clientConfig.caBundle`.
fn of_jq(expression: &str) -> Option<FieldPath> {
    let text = expression.trim().replace('?', "").replace("[]", "[*]").replace(".\"", "[\"").replace("\"]", "\"");
    let text =
        text.split('"').enumerate().map(|(at, part)| if at % 2 == 1 { format!("{part}]") } else { part.to_owned() });
    let path = FieldPath::from(text.collect::<String>().as_str());
    (!expression.contains(['|', '(']) && matches!(path.0.first(), Some(Segment::Key(_)))).then_some(path)
}

/// A client-side apply removes what the last one had and this one lacks, which no dry run of a server-side one shows.
pub(super) fn without_dropped(mut object: Value, previous: &Value, wanted: &Value) -> Value {
    drop_fields(&mut object, previous, wanted, true);
    object
}

fn drop_fields(value: &mut Value, previous: &Value, wanted: &Value, is_root: bool) {
    match value {
        Value::Object(map) => {
            let is_said =
                |key: &str, old: &Value| !old.is_null() && key != "namespace" && !(is_root && key == "status");
            for (key, old) in previous.entries("").filter(|(key, old)| is_said(key, old)) {
                let Some(own) = map.get_mut(key).filter(|own| own.as_object().is_none_or(|it| !it.is_empty())) else {
                    continue;
                };
                drop_fields(own, old, &wanted[key], false);
                if wanted[key].is_null() && own.entries("").next().is_none() {
                    map.shift_remove(key);
                }
            }
        }
        Value::Array(items) => {
            let namesake = |list: &'_ Value, item: &Value| {
                list.items("").iter().position(|it| item.has("name") && it["name"] == item["name"])
            };
            items.retain(|item| namesake(previous, item).is_none() || namesake(wanted, item).is_some());
            for item in items {
                let is_unique = previous.items("").iter().filter(|it| it["name"] == item["name"]).count() == 1;
                if let Some((old, new)) = namesake(previous, item).zip(namesake(wanted, item)).filter(|_| is_unique) {
                    drop_fields(item, &previous[old], &wanted[new], false);
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_last_write_had_is_dropped() {
        let live =
            json!({"spec": {"a": 1, "own": 2, "map": {"b": 1, "own": 2}, "env": [{"name": "A"}, {"name": "OWN"}]}});
        let previous = json!({"spec": {"a": 1, "map": {"b": 1}, "env": [{"name": "A"}]}});
        let expected = json!({"spec": {"own": 2, "map": {"own": 2}, "env": [{"name": "OWN"}]}});
        assert_eq!(without_dropped(live.clone(), &previous, &json!({"spec": {"env": []}})), expected);
        assert_eq!(without_dropped(live.clone(), &previous, &previous), live);
    }

    #[test]
    fn plain_jq_paths_are_understood() {
        assert_eq!(of_jq(".webhooks[]?.clientConfig"), Some("webhooks[*].clientConfig".into()));
        for text in [r#".data."ca.crt""#, r#".data["ca.crt"]"#] {
            assert_eq!(of_jq(text), Some("data[ca.crt]".into()));
        }
        assert_eq!(of_jq(".a[] | select(.b)"), None);
    }
}
