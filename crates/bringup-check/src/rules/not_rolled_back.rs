use bringup_model::{FieldPath, Finding, Json, Object, Quantity, Role, Stack, kinds};
use bringup_plan::{Facts, Live, SUBSCRIPTION, fields};
use serde_json::Value;

use super::crd_loses_data::losses;

bringup_model::rule! {
    /// A rollback skips something, or can't restore it.
    ///
    /// ## Why it matters
    /// A CRD isn't rolled back if that would remove versions or fields, since objects would lose data. A volume can't
    /// shrink, a deleted claim comes back empty, and OLM doesn't downgrade an operator. The effects of a playbook or an
    /// upgrade hook, such as a database migration, are not undone.
    ///
    /// ## What to do
    /// Make sure that the older version works with what remains. If it doesn't, undo that change by hand.
    pub NOT_ROLLED_BACK = "not-rolled-back"
}

pub fn external(name: &str) -> Finding {
    NOT_ROLLED_BACK.warning(format!("what `{name}` has done outside the cluster since then is not undone"))
}

/// Changes the objects of an earlier revision so that they take nothing from the live ones that can't be given back.
pub fn hold_back(stack: &mut Stack, facts: &Facts) {
    for component in &mut stack.components {
        for object in component.objects.iter_mut().filter(|it| it.role != Role::Tombstone) {
            let message =
                facts.read(&object.key).ok().and_then(|live| hold_back_object(object, live.map(Live::peek).as_deref()));
            let finding = |it| NOT_ROLLED_BACK.warning(it).about(object.key.clone()).in_component(&component.name);
            stack.findings.extend(message.map(finding));
        }
        let Some(release) = &component.release else { continue };
        let records = bringup_plan::release::records(facts, &release.namespace, &release.name);
        let later = records.into_iter().filter(|it| Some(bringup_plan::release::revision_of(it)) > release.restores);
        let hooks =
            later.filter_map(bringup_plan::release::decode).filter_map(|it| bringup_plan::release::objects(&it));
        let is_job = |it: &Object| it.is(&kinds::JOB) && it.hook().is_some_and(bringup_model::Hook::runs_on_upgrade);
        if let Some(job) = hooks.flatten().find(is_job) {
            let message =
                format!("what the upgrade hooks of `{}` did, such as {}, is not undone", component.name, job.key);
            stack.findings.push(NOT_ROLLED_BACK.note(message).in_component(&component.name));
        }
    }
}

fn hold_back_object(object: &mut Object, live: Option<&Value>) -> Option<String> {
    let key = object.key.clone();
    let Some(live) = live else {
        return object.is(&kinds::CLAIM).then(|| format!("{key} was deleted, and is recreated without its data"));
    };
    if object.is(&kinds::CRD) {
        let lost = Some(losses(live, &object.body)).filter(|lost| !lost.is_empty())?;
        // A hook is known by its annotations.
        if object.hook().is_none() {
            object.body["metadata"] = fields::as_written(live)["metadata"].take();
        }
        object.body["apiVersion"] = live["apiVersion"].clone();
        object.body["spec"] = live["spec"].clone();
        FieldPath::from("spec.conversion.webhook.clientConfig.caBundle").remove(&mut object.body);
        Some(format!("{key} is not rolled back, since it would lose {}", lost.join(", and ")))
    } else if object.is(&kinds::CLAIM) {
        let path = FieldPath::from("spec.resources.requests.storage");
        let (size, own) = (path.find(live), path.find_mut(&mut object.body)?);
        (Quantity::of(own)? < Quantity::of(size)?).then(|| own.clone_from(size))?;
        Some(format!("{key} keeps its size, since a volume can't shrink"))
    } else if object.is(&SUBSCRIPTION) {
        let installed = live.text("status.installedCSV")?;
        let differs = ["spec.channel", "spec.startingCSV"].iter().any(|field| object.at(field) != live.at(field));
        differs.then(|| format!("the operator of {key} stays `{installed}`, since OLM doesn't downgrade"))
    } else {
        None
    }
}
