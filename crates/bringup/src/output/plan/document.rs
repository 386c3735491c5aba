//! The plan as programs read it. This shape is a promise: fields are only ever added.

use bringup_plan::images::ImageUse;
use bringup_plan::{Edge, FactSource, Gate, Milestone, Plan, StepId, Strength};
use serde_json::{Value, json};

use super::changes::{self, Entry, Planned};
use super::diagram::{self, Arrow, Diagram, Node};
use super::{nodes, overview};
use crate::output::mask::Mask;
use crate::output::shapes;

pub(super) fn of(plan: &Plan, mask: &Mask) -> Value {
    let (entries, critical) = (changes::of(plan), plan.graph.expected_critical_path());
    let diagram = Diagram::of_components(plan, &critical, mask);
    let component = |(index, node): (usize, &Node)| {
        let after = |arrow: &Arrow| json!({"component": diagram.nodes[arrow.from].label, "soft": arrow.is_soft, "reasons": arrow.reasons});
        let release = plan.releases.get(&node.component).filter(|release| release.is_changed);
        json!({
            "name": node.label,
            "newRevision": release.map(|release| release.revision + 1),
            "chart": overview::chart(plan, node.component),
            "after": diagram.arrows_into(index).map(after).collect::<Value>(),
        })
    };
    let change = |entry: &Entry| json!({"component": entry.component, "object": entry.object, "action": entry.planned, "fields": entry.fields, "remarks": entry.remarks});
    let source = match plan.facts.source {
        FactSource::Live => "live",
        FactSource::Snapshot => "snapshot",
        FactSource::Assumed => "assumed",
    };
    let platform = plan.facts.platform(&plan.knowledge).map(|(name, _)| name);
    let mut document = shapes::findings(&plan.findings);
    for planned in Planned::ALL {
        document["summary"][planned.word()] = entries.iter().filter(|entry| entry.planned == planned).count().into();
    }
    document["stack"] = json!(plan.stack.name);
    document["cluster"] = json!({"source": source, "platform": platform, "kubeVersion": plan.facts.kube_version});
    document["components"] = diagram.nodes.iter().enumerate().map(component).collect();
    document["nodes"] = nodes::of(plan).map(|(component, preview)| nodes::shape(component, preview)).collect();
    document["changes"] = entries.iter().map(change).collect();
    (document["hasChanges"], document["images"]) = (plan.may_change_anything().into(), json!(plan.image_changes()));
    let mut removal = crate::output::removal::shape(plan);
    (document["uninstalled"], document["disruptions"]) = (removal["uninstalled"].take(), removal["disruptions"].take());
    document["steps"] = plan.graph.in_stages().into_iter().map(|id| step(plan, id)).collect();
    document["criticalPath"] = critical.iter().map(|step| step.0).collect();
    document
}

fn step(plan: &Plan, id: StepId) -> Value {
    let step = &plan.graph[id];
    json!({
        "id": id.0,
        "component": plan.stack.components[step.component].name,
        "subject": plan.describe(id),
        "object": step.item().map(|item| &plan.items[item].key),
        "waitsFor": plan.graph.edges_into(id).map(wait).collect::<Value>(),
        "avoids": step.avoids.iter().map(|webhook| webhook.0).collect::<Value>(),
    })
}

fn wait(edge: &Edge) -> Value {
    let until = match edge.reaches {
        Milestone::Applied => "applied",
        Milestone::PodsCreated => "pods-created",
        Milestone::Started => "started",
        Milestone::Ready => "ready",
    };
    json!({
        "step": edge.from.0,
        "until": until,
        "holdsBack": if edge.gate == Gate::Start { "start" } else { "readiness" },
        "soft": edge.strength == Strength::Hint,
        "because": diagram::label(edge.because),
        "reason": edge.reason,
    })
}

pub(super) fn of_images(plan: &Plan) -> Value {
    let user = |it: &ImageUse| json!({"component": it.item.component, "object": it.item.key, "field": it.path.to_string(), "note": it.note()});
    let image = |(name, uses): (String, Vec<ImageUse>)| json!({"name": name, "usedBy": uses.iter().map(user).collect::<Value>()});
    json!({"images": plan.images().into_iter().map(image).collect::<Value>()})
}
