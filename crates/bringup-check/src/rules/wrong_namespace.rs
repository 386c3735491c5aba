use bringup_model::{FieldPath, GroupKind, Json, ObjectKey, kinds};
use bringup_plan::{Item, PodTemplate, Presence};
use serde_json::Value;

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// A binding's subject, a CA injection annotation or a container's flag still names the old namespace of an object
    /// that was moved.
    ///
    /// ## Why it matters
    /// Overriding the namespace moves objects, but doesn't update references inside them. Everything is accepted, but
    /// the operator then lacks its permissions, or its webhook has no CA bundle.
    ///
    /// ## What to do
    /// Correct the namespace, with `patches` if it is a chart's, or install into the one that it expects.
    pub WRONG_NAMESPACE = "wrong-namespace"
}

pub(super) static CHECK: Check = Check::new(check);

fn named_objects(forecast: &Forecast, item: &Item) -> Vec<(FieldPath, ObjectKey)> {
    let subjects =
        FieldPath::from("subjects[*]").expand(&item.body).into_iter().filter(|(_, it)| it["kind"] == "ServiceAccount");
    let account = |(path, subject): (FieldPath, &Value)| {
        Some((
            path.key("namespace"),
            kinds::SERVICE_ACCOUNT.named(Some(subject.text("namespace")?), subject.text("name")?),
        ))
    };
    let injections = forecast.plan.knowledge.operators.values().flat_map(|operator| &operator.injects_ca);
    let source = |(annotation, kind): (&String, &String)| {
        let (namespace, name) = item.annotation(annotation)?.split_once('/')?;
        Some((
            FieldPath::from("metadata.annotations").key(annotation),
            GroupKind::parse(kind).named(Some(namespace), name),
        ))
    };
    subjects.filter_map(account).chain(injections.filter_map(source)).collect()
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    let will_be_absent = |name: &str| {
        matches!(plan.facts.namespace(name), Presence::Absent)
            && !plan.shipped.contains(&kinds::NAMESPACE.named(None, name))
    };
    for (id, item) in forecast.written() {
        let named = named_objects(forecast, item);
        for (path, key) in &named {
            let is_namesake = |(_, other): &(_, &Item)| {
                other.key.name == key.name
                    && other.owner() == item.owner()
                    && named.iter().all(|(_, it)| *it != other.key)
            };
            let is_lost = !plan.shipped.contains(key)
                && !matches!(forecast.presence(key), Presence::Present(_))
                && key.name != "default";
            if let Some((_, namesake)) = is_lost.then(|| plan.items.of_kind(&key.kind).find(is_namesake)).flatten() {
                let finding = WRONG_NAMESPACE
                    .warning(format!("{} names {key}, but the stack has {}", item.key, namesake.key))
                    .help(format!("write `{}` here", namesake.namespace().unwrap_or_default()));
                findings.add_by_cause(key.to_string(), id, path, finding);
            }
        }
        for (path, container) in item.template().iter().flat_map(PodTemplate::containers) {
            for (index, argument) in container.texts("args").enumerate() {
                let flag = argument
                    .split_once('=')
                    .filter(|(flag, _)| flag.starts_with("--leader-elect") && flag.ends_with("namespace"));
                if let Some((flag, name)) =
                    flag.filter(|(_, name)| !name.is_empty() && !name.contains('$') && will_be_absent(name))
                {
                    let message = format!("{} has `{flag}={name}`, and that namespace is not found", item.key);
                    findings.add_at(
                        id,
                        path.key("args").index(index),
                        WRONG_NAMESPACE.warning(message).help("name its own namespace"),
                    );
                }
            }
        }
    }
}
