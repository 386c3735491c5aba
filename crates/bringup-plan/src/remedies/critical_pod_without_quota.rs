use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{FieldPath, HookEvent, Json, Object, Origin, Requirement, Severity, kinds, quoted_list};
use serde_json::{Value, json};

use crate::CRITICAL_CLASSES;
use crate::providers;
use crate::{Item, ItemId, PlanData};

bringup_model::rule! {
    /// A pod has a `system-*-critical` priority class, which the platform admits only in namespaces with a matching
    /// quota.
    ///
    /// ## Why it matters
    /// GKE refuses such pods outside its own namespaces with "insufficient quota to match these scopes". The Deployment
    /// or DaemonSet is accepted, so all that shows is a timeout. The GPU operator and its operands use these classes.
    ///
    /// ## Remedy
    /// bringup adds the ResourceQuota `bringup-critical-pods` to each namespace that needs one, including for hooks and
    /// for pods that operators will start. The quota sets no limit, so it never restricts the number of pods.
    pub CRITICAL_POD_WITHOUT_QUOTA = "critical-pod-without-quota", is_remedy: true
}

const NAME: &str = "bringup-critical-pods";

pub fn critical_quota<'a>(namespace: &str, classes: impl IntoIterator<Item = &'a str>) -> Value {
    let scope = json!({"scopeName": "PriorityClass", "operator": "In", "values": Value::from_iter(classes)});
    json!({
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": {"name": NAME, "namespace": namespace},
        "spec": {"scopeSelector": {"matchExpressions": [scope]}},
    })
}

struct Use {
    item: ItemId,
    path: FieldPath,
    class: String,
}

pub(super) fn add(plan: &mut PlanData) {
    let platform = plan.facts.platform(&plan.knowledge).map(|(_, platform)| platform.clone()).unwrap_or_default();
    if !plan.facts.critical_pods_need_quota.unwrap_or(platform.critical_pods_need_quota) {
        return;
    }
    for (namespace, uses) in uncovered(plan) {
        let was_read = plan.facts.store.covers(&kinds::RESOURCE_QUOTA, Some(&namespace));
        if !was_read && platform.namespaces_with_critical_quota.contains(&namespace) {
            continue;
        }
        let classes: BTreeSet<&str> = uses.iter().map(|it| it.class.as_str()).collect();
        let quota = critical_quota(&namespace, classes.iter().copied());
        let message = format!("pods of {} need a quota in the namespace `{namespace}`", quoted_list(&classes));
        let first = &plan.items[uses[0].item];
        let label = if first.template().is_some() { "" } else { "its operator will start such pods" };
        let finding = CRITICAL_POD_WITHOUT_QUOTA.remedy(message).at(first, &uses[0].path, label).manifest(&quota);
        if !plan.uses_remedy(&CRITICAL_POD_WITHOUT_QUOTA) {
            plan.findings.push(super::switched_off(finding, Severity::Error).help("add this quota to the namespace"));
            continue;
        }
        let object = Object { component: first.component.clone(), ..Object::new(quota, Origin::Generated) };
        let mut item = Item::new(object, first.owner());
        item.components =
            uses.iter().map(|it| plan.items[it.item].owner()).collect::<BTreeSet<_>>().into_iter().collect();
        item.resource = plan.apis.preferred(&kinds::RESOURCE_QUOTA).cloned();
        if plan.live(&item).is_none() {
            plan.findings.push(finding.help("bringup adds this quota, which sets no limit"));
        }
        plan.items.push(item);
    }
}

fn uncovered(plan: &PlanData) -> BTreeMap<String, Vec<Use>> {
    let mut all: BTreeMap<String, Vec<Use>> = BTreeMap::new();
    // A hook of a later event counts too, so that an upgrade or an uninstall finds the quota there.
    let may_run =
        |item: &Item| item.hook().is_none_or(|hook| hook.events.iter().any(|event| *event != HookEvent::Test));
    for (id, item) in plan.items.iter().filter(|(_, item)| may_run(item)) {
        let for_operands = plan.knowledge.kind(&item.key.kind).and_then(|facts| facts.operand_priority_class.as_ref());
        let (class, path, namespaces) = match (item.template(), for_operands) {
            (Some(template), _) => {
                let class = template.spec.text("priorityClassName").map(str::to_owned);
                (class, template.path("spec.priorityClassName"), item.key.namespace.iter().cloned().collect())
            }
            (None, Some(name)) => (
                name.read(&item.body),
                name.path.as_deref().unwrap_or_default().into(),
                providers::operand_namespaces(plan, item),
            ),
            (None, None) => continue,
        };
        let Some(class) = class.filter(|class| CRITICAL_CLASSES.contains(&class.as_str())) else { continue };
        for namespace in namespaces.into_iter().filter(|namespace| !is_covered(plan, namespace, &class)) {
            all.entry(namespace).or_default().push(Use { item: id, path: path.clone(), class: class.clone() });
        }
    }
    all
}

fn is_covered(plan: &PlanData, namespace: &str, class: &str) -> bool {
    let shipped = plan.items.of_kind(&kinds::RESOURCE_QUOTA).filter(|(_, quota)| quota.namespace() == Some(namespace));
    let live = plan.facts.store.list(&kinds::RESOURCE_QUOTA, Some(namespace)).filter(|quota| quota.name() != NAME);
    shipped.map(|(_, quota)| &quota.body).chain(live).any(|quota| covers_class(quota, class))
}

/// The server looks only at a quota's scopes for this, and not at its limits.
pub fn covers_class(quota: &Value, class: &str) -> bool {
    let scopes = quota.items("spec.scopeSelector.matchExpressions").iter();
    quota.texts("spec.scopes").any(|scope| scope == "PriorityClass")
        || scopes.filter(|it| it["scopeName"] == "PriorityClass").any(|it| Requirement::of(it).accepts(Some(class)))
}
