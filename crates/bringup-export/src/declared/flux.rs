//! Flux's order: `dependsOn` among objects of one kind, and a Kustomization around the objects that it applies.

use bringup_check::rules::missing_reference::MISSING_REFERENCE;
use bringup_model::gitops::{Coverage, Deployment, HELM_RELEASE, KUSTOMIZATION};
use bringup_model::{Finding, Json, Object, Stack, did_you_mean};

use super::{Declared, Moment, Unit};

pub(super) fn read(stack: &Stack) -> Declared {
    let (mut declared, deployments) = (Declared { means: "`dependsOn`", ..Declared::default() }, stack.deployments());
    for (index, deployment) in deployments.iter().enumerate() {
        let object = &deployment.object;
        let waits = if object.is(&HELM_RELEASE) {
            !object.is_true("spec.install.disableWait")
        } else {
            object.is_true("spec.wait")
                || object.items("spec.healthChecks").iter().any(|check| check["kind"] != "HelmRelease")
        };
        declared.add(Unit { waits, ..Unit::of(deployment) });
        declared.homes.extend(deployment.components.iter().map(|name| ((name.clone(), 0), index)));
    }
    for component in &stack.components {
        if !declared.homes.contains_key(&(component.name.clone(), 0)) {
            let unit = declared.add(Unit::new(format!("`{}`", component.name), component.declared.clone()));
            declared.homes.insert((component.name.clone(), 0), unit);
        }
    }
    for (index, deployment) in deployments.iter().enumerate() {
        let earlier = (0..deployments.len()).filter(|other| deployment.depends_on(&deployments[*other]));
        declared.links.extend(earlier.map(|other| (Moment::Done(other), Moment::Start(index))));
        declared.findings.extend(missing_dependencies(deployment, deployments));
        let object = &deployment.object;
        let Some(holder) = declared.homes.get(&(object.component.clone(), 0)).copied().filter(|it| *it != index) else {
            continue;
        };
        declared.links.push((Moment::Applied(holder), Moment::Start(index)));
        let is_awaited = deployments.get(holder).is_some_and(|holder| awaits(&holder.object, object));
        declared.links.extend(is_awaited.then_some((Moment::Done(index), Moment::Done(holder))));
    }
    declared
}

fn awaits(holder: &Object, held: &Object) -> bool {
    let names = |check: &serde_json::Value| {
        check["name"] == held.key.name
            && check["kind"] == *held.key.kind.kind
            && check.text("namespace").or(holder.namespace()) == held.namespace()
    };
    holder.is_true("spec.wait") || holder.items("spec.healthChecks").iter().any(names)
}

/// They are warnings, since the input may be only a part of what the cluster is given.
fn missing_dependencies(deployment: &Deployment, all: &[Deployment]) -> Vec<Finding> {
    let object = &deployment.object;
    let is_all_known = all.iter().all(|it| it.coverage <= Coverage::Approximate || !it.object.is(&KUSTOMIZATION));
    let missing = deployment
        .dependencies()
        .enumerate()
        .filter(|(_, key)| is_all_known && all.iter().all(|it| it.object.key != *key));
    let report = |(index, key): (usize, bringup_model::ObjectKey)| {
        let alike = || all.iter().map(|it| &it.object.key).filter(|other| other.kind == key.kind);
        let elsewhere = alike().find(|other| other.name == key.name).map(|other| format!("did you mean {other}?"));
        let help = elsewhere.or_else(|| did_you_mean(&key.name, alike().map(|other| other.name.as_str())));
        MISSING_REFERENCE
            .warning(format!("{} depends on {key}, which is not in the input", object.key))
            .at(object, format!("spec.dependsOn[{index}]").as_str(), "")
            .note("Flux won't apply it until that dependency exists and is ready")
            .help(help.unwrap_or_else(|| "add it, or take it out of `dependsOn`".to_owned()))
    };
    missing.map(report).collect()
}
