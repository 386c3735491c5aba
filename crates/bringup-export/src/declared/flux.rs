//! Flux's order: `dependsOn` among objects of one kind, and a Kustomization around the objects that it applies.

use bringup_model::{GroupKind, Json, Object, ObjectKey, Stack};
use serde_json::{Value, json};

use super::contents::{Content, Contents};
use super::{Declared, Moment, Unit};

pub(super) static HELM_RELEASE: GroupKind = GroupKind::known("helm.toolkit.fluxcd.io", "HelmRelease");
pub(super) static KUSTOMIZATION: GroupKind = GroupKind::known("kustomize.toolkit.fluxcd.io", "Kustomization");

/// Whether a reference, which may leave out its owner's namespace, means this object.
fn refers(reference: &Value, owner: &Object, key: &ObjectKey) -> bool {
    reference["name"] == key.name
        && reference.text("kind").is_none_or(|kind| kind == key.kind.kind)
        && reference.text("namespace").or(owner.namespace()) == key.namespace()
}

pub(super) fn read(stack: &Stack, contents: &Contents) -> Declared {
    let mut declared = Declared { means: "`dependsOn`", ..Declared::default() };
    for (index, deployment) in contents.deployments.iter().enumerate() {
        let object = &deployment.object;
        let waits = if object.is(&HELM_RELEASE) {
            !object.is_true("spec.install.disableWait")
        } else {
            object.is_true("spec.wait")
                || object.items("spec.healthChecks").iter().any(|check| check["kind"] != "HelmRelease")
        };
        let creates_namespace = object.is_true("spec.install.createNamespace");
        declared.add(Unit { waits, creates_namespace, ..deployment.unit() });
        declared.homes.extend(deployment.components.iter().map(|name| ((name.clone(), 0), index)));
    }
    for component in &stack.components {
        if !declared.homes.contains_key(&(component.name.clone(), 0)) {
            let unit = declared.add(Unit::new(format!("`{}`", component.name), component.declared.clone()));
            declared.homes.insert((component.name.clone(), 0), unit);
        }
    }
    for (index, deployment) in contents.deployments.iter().enumerate() {
        let object = &deployment.object;
        for (other, earlier) in
            contents.deployments.iter().map(|it| &it.object).enumerate().filter(|(_, it)| it.is(&object.key.kind))
        {
            if object.items("spec.dependsOn").iter().any(|reference| refers(reference, object, &earlier.key)) {
                declared.links.push((Moment::Done(other), Moment::Start(index)));
            }
        }
        let Some(holder) = declared.homes.get(&(object.component.clone(), 0)).copied().filter(|it| *it != index) else {
            continue;
        };
        declared.links.push((Moment::Applied(holder), Moment::Start(index)));
        let is_awaited = contents.deployments.get(holder).map(|it| &it.object).is_some_and(|holder| {
            holder.is_true("spec.wait")
                || holder.items("spec.healthChecks").iter().any(|it| refers(it, holder, &object.key))
        });
        declared.links.extend(is_awaited.then_some((Moment::Done(index), Moment::Done(holder))));
    }
    declared
}

pub(super) fn content(object: &Object, all: &[&Object]) -> Result<Content, String> {
    let spec = object.at("spec");
    let mut content = Content { namespace: spec.text("targetNamespace").map(str::to_owned), ..Content::default() };
    if object.is(&KUSTOMIZATION) {
        content.path = Some(spec.text("path").unwrap_or(".").to_owned());
        content.unread.extend(["patches", "components", "postBuild"].into_iter().filter(|key| spec.has(key)));
        return Ok(content);
    }
    content.release = Some(release_name(object));
    content.namespace = content.namespace.or(object.key.namespace.clone());
    let find = |reference: &Value| all.iter().find(|it| refers(reference, object, &it.key));
    let reference = if spec.has("chartRef") { spec.at("chartRef") } else { spec.at("chart.spec.sourceRef") };
    let source =
        || find(reference).ok_or(format!("its source `{}` is not in the input", reference.text_or_empty("name")));
    match reference.text_or_empty("kind") {
        "HelmRepository" => {
            let (chart, source) = (spec.at("chart.spec"), source()?);
            content.chart = json!({"chart": chart["chart"], "version": chart["version"], "repo": source.at("spec.url"), "plainHttp": source.is_true("spec.insecure")});
        }
        "OCIRepository" => {
            let source = source()?;
            let version = source.text("spec.ref.tag").or(source.text("spec.ref.semver")).map(|it| it.replace('_', "+"));
            content.chart = json!({"chart": source.at("spec.url"), "version": version, "plainHttp": source.is_true("spec.insecure")});
        }
        _ => {
            content.path =
                Some(spec.text("chart.spec.chart").ok_or("it names no chart that bringup can fetch")?.to_owned());
        }
    }
    for reference in spec.items("valuesFrom") {
        let key = reference.text("valuesKey").unwrap_or("values.yaml");
        match find(reference)
            .filter(|_| reference["kind"] == "ConfigMap" && !reference.has("targetPath"))
            .and_then(|it| it.at("data")[key].as_str())
        {
            Some(text) => content.values.push(text.to_owned()),
            None => content.unread.push("valuesFrom"),
        }
    }
    content.values.extend(spec.get("values").map(bringup_model::yaml::emit));
    content.unread.extend(spec.has("postRenderers").then_some("postRenderers"));
    Ok(content)
}

pub(super) fn release_name(object: &Object) -> String {
    let prefix = object.text("spec.targetNamespace").map(|namespace| format!("{namespace}-")).unwrap_or_default();
    object.text("spec.releaseName").map_or_else(|| prefix + &object.key.name, str::to_owned)
}
