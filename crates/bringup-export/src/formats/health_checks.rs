//! Argo CD's health checks, in Lua. They hold for a whole instance, so each calls all but the bundle's own objects healthy,
//! which is what having no check comes to.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::gitops::APPLICATION;
use bringup_model::{GroupKind, glob};
use serde_json::{Value, json};

use crate::files::{Files, slug};
use crate::part::Layout;
use crate::signal::Signal;

/// The annotation of the Applications that a later wave waits for.
pub(super) const MARK: &str = "bringup/awaited";

const OF_APPLICATIONS: &str = r#"if not (obj.metadata.annotations or {})["bringup/awaited"] then
  return {status = "Healthy"}
end
local status = obj.status or {}
local operation, health = status.operationState or {}, (status.health or {}).status
if operation.phase == "Running" then
  return {status = "Progressing", message = operation.message}
elseif (status.sync or {}).status == "Synced" and health == "Healthy" then
  return {status = "Healthy"}
elseif operation.phase == "Failed" or operation.phase == "Error" or health == "Degraded" then
  return {status = "Degraded", message = operation.message}
end
return {status = "Progressing"}
"#;

/// Each check has a file and a field manager of its own, so that a check of the user's conflicts with that one alone.
pub(super) fn write(layout: &Layout, namespace: &str, files: &mut Files) {
    let stack = layout.plan.stack.name.as_deref().unwrap_or("stack");
    let mut all = json!({});
    for (kind, script) in [(&APPLICATION, OF_APPLICATIONS.to_owned())].into_iter().chain(of_custom_kinds(layout)) {
        let key = format!("resource.customizations.health.{}_{}", kind.group, kind.kind);
        let metadata = json!({"name": "argocd-cm", "namespace": namespace});
        let name = if *kind == APPLICATION { "applications".to_owned() } else { slug(&format!("{stack}-{kind}"), 100) };
        let check = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {&key: script}});
        files.yaml(format!("health-checks/{name}.yaml"), [&check]);
        all[key] = script.into();
    }
    files.yaml("argocd-cm.patch.yaml", [&json!({"data": all})]);
}

fn of_custom_kinds<'a>(layout: &'a Layout) -> BTreeMap<&'a GroupKind, String> {
    let plan = layout.plan;
    let is_known = |kind: &GroupKind| plan.knowledge.argo_cd_checks.iter().any(|it| glob(it, &kind.to_string()));
    let rules = layout.parts.iter().flat_map(|part| &part.waits.rules).filter(|(kind, _)| !is_known(kind));
    let script = |kind: &GroupKind, signal: Signal| {
        let names = plan
            .items
            .of_kind(kind)
            .map(|(_, it)| format!("{}/{}", it.key.namespace().unwrap_or_default(), it.key.name));
        let names = names.collect::<BTreeSet<_>>().into_iter().map(|name| format!("[{}] = true", Value::from(name)));
        format!(
            "local own = {{{}}}\nlocal status = obj.status or {{}}\n{}\
             if holds or not own[(obj.metadata.namespace or \"\") .. \"/\" .. obj.metadata.name] then\n  \
             return {{status = \"Healthy\"}}\nend\nreturn {{status = \"Progressing\"}}\n",
            names.collect::<Vec<_>>().join(", "),
            test(signal),
        )
    };
    rules.filter_map(|(kind, (_, rule))| Some((kind, script(kind, Signal::of(rule)?)))).collect()
}

/// Sets `holds`.
fn test(signal: Signal) -> String {
    match signal {
        Signal::Condition(name) => format!(
            "local holds = false\nfor _, it in ipairs(status.conditions or {{}}) do\n  holds = holds or it.type == \"{name}\" and it.status == \"True\"\nend\n"
        ),
        Signal::Field(path, values) => {
            let field = path
                .split('.')
                .skip(1)
                .fold("status".to_owned(), |parent, key| format!("({parent} or {{}})[\"{key}\"]"));
            let tests: Vec<String> = values.iter().map(|value| format!("found == \"{value}\"")).collect();
            format!("local found = tostring({field})\nlocal holds = {}\n", tests.join(" or "))
        }
    }
}
