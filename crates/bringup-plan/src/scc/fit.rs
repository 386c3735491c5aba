//! What in a pod an SCC doesn't allow. What the pod leaves unset, admission fills in.

use std::ops::RangeInclusive;

use bringup_model::{FieldPath, Json};
use serde_json::Value;

use crate::PodTemplate;

const HOST_FIELDS: [(&str, &str); 3] =
    [("hostNetwork", "allowHostNetwork"), ("hostPID", "allowHostPID"), ("hostIPC", "allowHostIPC")];
/// No namespace's own range of IDs starts lower, unless an administrator sets one.
const ASSIGNED_IDS: RangeInclusive<i64> = 1_000_000_000..=i64::MAX;

pub struct Misfit {
    pub path: FieldPath,
    /// Completes "it asks for …".
    pub what: String,
}

pub fn misfits(template: PodTemplate, scc: &Value, namespace: &Value) -> Vec<Misfit> {
    let mut found = Vec::new();
    let mut add = |path: FieldPath, what: String| found.push(Misfit { path, what });
    let lists = |field, name: &str| scc.texts(field).any(|listed| listed == name || listed == "*");
    let (spec, root) = (template.spec, template.path("spec"));
    for (field, _) in HOST_FIELDS.iter().filter(|(field, allows)| spec.is_true(field) && !scc.is_true(allows)) {
        add(root.key(field), format!("`{field}`"));
    }
    if scc["userNamespaceLevel"] == "RequirePodLevel" && spec["hostUsers"] != false {
        add(root.key("hostUsers"), "the host's user namespace".to_owned());
    }
    for (index, volume) in spec.items("volumes").iter().enumerate() {
        for (kind, _) in volume.entries("").filter(|(key, source)| *key != "name" && !source.is_null()) {
            let is_allowed = match kind.as_str() {
                "hostPath" => scc.is_true("allowHostDirVolumePlugin"),
                _ => !scc.has("volumes") || lists("volumes", kind),
            };
            if !is_allowed {
                add(root.key("volumes").index(index).key(kind), format!("a `{kind}` volume"));
            }
        }
    }
    if let Some(id) = spec.number("securityContext.fsGroup").filter(|id| !allows_fs_group(scc, namespace, *id)) {
        add(root.join("securityContext.fsGroup"), format!("the `fsGroup` {id}"));
    }
    for (path, container) in template.containers() {
        let (context, own) = (&container["securityContext"], path.key("securityContext"));
        let inherited = |field: &str| {
            if context.has(field) {
                (own.key(field), &context[field])
            } else {
                (root.key("securityContext").key(field), &spec["securityContext"][field])
            }
        };
        if context.is_true("privileged") && !scc.is_true("allowPrivilegedContainer") {
            add(own.key("privileged"), "a privileged container".to_owned());
        }
        if context.is_true("allowPrivilegeEscalation") && scc["allowPrivilegeEscalation"] == false {
            add(own.key("allowPrivilegeEscalation"), "privilege escalation".to_owned());
        }
        let is_refused = |name: &&str| !lists("allowedCapabilities", name) && !lists("defaultAddCapabilities", name);
        for name in context.texts("capabilities.add").filter(is_refused) {
            add(own.join("capabilities.add"), format!("the capability `{name}`"));
        }
        if container.items("ports").iter().any(|port| port.number("hostPort") > Some(0))
            && !scc.is_true("allowHostPorts")
        {
            add(path.key("ports"), "a host port".to_owned());
        }
        let (field, user) = inherited("runAsUser");
        if let Some(id) = user.as_i64().filter(|id| !allows_user(scc, namespace, *id)) {
            add(field, format!("the user ID {id}"));
        }
        let (field, options) = inherited("seLinuxOptions");
        if let Some(kind) = options.text("type").filter(|it| {
            scc.at("seLinuxContext.type") == "MustRunAs" && scc.at("seLinuxContext.seLinuxOptions.type") != *it
        }) {
            add(field, format!("the SELinux type `{kind}`"));
        }
        let (field, profile) = inherited("seccompProfile");
        if profile["type"] == "Unconfined" && !lists("seccompProfiles", "unconfined") {
            add(field, "no seccomp profile".to_owned());
        }
    }
    found
}

fn allows_user(scc: &Value, namespace: &Value, id: i64) -> bool {
    let strategy = &scc["runAsUser"];
    match (strategy.text_or_empty("type"), strategy.number("uidRangeMin").zip(strategy.number("uidRangeMax"))) {
        ("MustRunAs", _) => strategy["uid"] == id,
        ("MustRunAsNonRoot", _) => id != 0,
        ("MustRunAsRange", Some((least, most))) => (least..=most).contains(&id),
        ("MustRunAsRange", None) => is_assigned(namespace.annotation("openshift.io/sa.scc.uid-range"), id),
        _ => true,
    }
}

fn allows_fs_group(scc: &Value, namespace: &Value, id: i64) -> bool {
    let assigned = ["openshift.io/sa.scc.supplemental-groups", "openshift.io/sa.scc.uid-range"];
    match scc.items("fsGroup.ranges") {
        _ if scc.at("fsGroup.type") != "MustRunAs" => true,
        [] => is_assigned(assigned.iter().find_map(|key| namespace.annotation(key)), id),
        ranges => ranges.iter().any(|range| range.number("min") <= Some(id) && Some(id) <= range.number("max")),
    }
}

/// `blocks` are written `START/SIZE` or `FIRST-LAST`, and joined by commas.
fn is_assigned(blocks: Option<&str>, id: i64) -> bool {
    let range = |block: &str| {
        let (first, other) = block.split_once(['/', '-'])?;
        let (first, other): (i64, i64) = (first.parse().ok()?, other.parse().ok()?);
        Some(first..=if block.contains('/') { first.saturating_add(other).saturating_sub(1) } else { other })
    };
    blocks.map_or(ASSIGNED_IDS.contains(&id), |blocks| blocks.split(',').filter_map(range).any(|it| it.contains(&id)))
}

#[cfg(test)]
mod tests {
    use super::is_assigned;

    #[test]
    fn a_block_of_any_size_can_be_read() {
        assert!(is_assigned(Some("10/5"), 14) && !is_assigned(Some("10/5"), 15));
        assert!(!is_assigned(Some(&format!("0/{}", i64::MIN)), 0));
    }
}
