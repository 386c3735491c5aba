//! The Pod Security Standards.

use std::fmt;

use bringup_model::{FieldPath, Json, Version};
use bringup_plan::resources::CONTAINER_LISTS;
use serde_json::Value;

pub(crate) const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const ENFORCE_VERSION: &str = "pod-security.kubernetes.io/enforce-version";

#[rustfmt::skip]
const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP", "SETGID",
    "SETPCAP", "SETUID", "SYS_CHROOT",
];
#[rustfmt::skip]
const RESTRICTED_VOLUMES: [&str; 10] = [
    "name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected", "secret",
];
/// By the minor version that first allowed them.
#[rustfmt::skip]
const SAFE_SYSCTLS: [(u32, &[&str]); 5] = [
    (0, &["kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.tcp_syncookies", "net.ipv4.ping_group_range",
          "net.ipv4.ip_unprivileged_port_start"]),
    (27, &["net.ipv4.ip_local_reserved_ports"]),
    (29, &["net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_keepalive_intvl",
           "net.ipv4.tcp_keepalive_probes"]),
    (32, &["net.ipv4.tcp_rmem", "net.ipv4.tcp_wmem"]),
    (37, &["net.ipv4.tcp_slow_start_after_idle", "net.ipv4.tcp_notsent_lowat"]),
];
const HANDLERS: [&str; 5] =
    ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Privileged,
    Baseline,
    Restricted,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Standard {
    pub(crate) level: Level,
    /// The minor version of Kubernetes whose rules hold.
    pub(crate) minor: u32,
}

#[derive(Debug)]
pub(crate) struct ForbiddenField {
    /// The most lenient level that forbids it.
    pub(crate) level: Level,
    /// From the root of the pod.
    pub(crate) path: FieldPath,
    pub(crate) reason: String,
}

impl Standard {
    /// What a namespace with these labels enforces. Without the label, the cluster's default can't be read.
    pub(crate) fn enforced_by(labels: &Value, cluster: Version) -> Option<Self> {
        let levels = [Level::Privileged, Level::Baseline, Level::Restricted];
        let level = levels.into_iter().find(|level| labels[ENFORCE] == level.to_string())?;
        let pinned = labels[ENFORCE_VERSION].as_str().and_then(Version::parse).unwrap_or(cluster);
        Some(Self { level, minor: pinned.minor.min(cluster.minor) })
    }

    /// The pod must have its defaults.
    pub(crate) fn judge(self, pod: &Value) -> Vec<ForbiddenField> {
        let spec = &pod["spec"];
        let listed = |list: &'static str| {
            (0..).zip(spec.items(list)).map(move |(index, it)| (FieldPath::from("spec").key(list).index(index), it))
        };
        let containers: Vec<_> = CONTAINER_LISTS.into_iter().flat_map(listed).collect();
        let mut audit = Audit { minor: self.minor, level: Level::Baseline, spec, found: Vec::new() };
        audit.baseline_pod(pod);
        containers.iter().for_each(|(path, container)| audit.baseline_container(path, container));
        audit.level = Level::Restricted;
        audit.restricted_pod();
        containers.iter().for_each(|(path, container)| audit.restricted_container(path, container));
        audit.found.retain(|violation| violation.level <= self.level);
        audit.found
    }
}

struct Audit<'a> {
    minor: u32,
    level: Level,
    spec: &'a Value,
    found: Vec<ForbiddenField>,
}

impl Audit<'_> {
    fn forbid(&mut self, is_broken: bool, path: FieldPath, reason: impl Into<String>) {
        if is_broken && self.found.iter().all(|known| known.path != path) {
            self.found.push(ForbiddenField { level: self.level, path, reason: reason.into() });
        }
    }

    fn has_own_users(&self) -> bool {
        self.minor >= 35 && self.spec["hostUsers"] == false
    }

    fn baseline_pod(&mut self, pod: &Value) {
        let (spec, root) = (self.spec, FieldPath::from("spec"));
        for field in ["hostNetwork", "hostPID", "hostIPC"] {
            self.forbid(spec.is_true(field), root.key(field), format!("host namespaces ({field}=true)"));
        }
        for (index, volume) in spec.items("volumes").iter().enumerate() {
            self.forbid(volume.has("hostPath"), root.key("volumes").index(index).key("hostPath"), "hostPath volumes");
        }
        for (path, name) in root.join("securityContext.sysctls[*].name").expand(pod) {
            let name = name.text_or_empty("");
            let is_safe = SAFE_SYSCTLS.iter().any(|(since, names)| *since <= self.minor && names.contains(&name));
            self.forbid(!is_safe, path, format!("forbidden sysctls ({name})"));
        }
        for (key, profile) in pod.entries("metadata.annotations") {
            let is_confined = profile.text("").is_none_or(|it| it == "runtime/default" || it.starts_with("localhost/"));
            let is_apparmor = key.starts_with("container.apparmor.security.beta.kubernetes.io/");
            let path = FieldPath::from("metadata.annotations").key(key);
            self.forbid(is_apparmor && !is_confined, path, "forbidden AppArmor profile");
        }
        self.baseline_context(&root.key("securityContext"), &spec["securityContext"]);
    }

    fn baseline_context(&mut self, path: &FieldPath, context: &Value) {
        let is_unconfined = |field| context.text(field).is_some_and(|it| it != "RuntimeDefault" && it != "Localhost");
        self.forbid(is_unconfined("appArmorProfile.type"), path.key("appArmorProfile"), "forbidden AppArmor profile");
        let is_open = self.minor >= 19 && is_unconfined("seccompProfile.type");
        self.forbid(is_open, path.key("seccompProfile"), "seccompProfile Unconfined");
        let is_usual = match context.text_or_empty("seLinuxOptions.type") {
            "" | "container_t" | "container_init_t" | "container_kvm_t" => true,
            other => other == "container_engine_t" && self.minor >= 31,
        };
        let has_identity = context.text("seLinuxOptions.user").or(context.text("seLinuxOptions.role")).is_some();
        self.forbid(!is_usual || has_identity, path.key("seLinuxOptions"), "seLinuxOptions");
        self.forbid(context.is_true("windowsOptions.hostProcess"), path.key("windowsOptions"), "hostProcess");
    }

    fn baseline_container(&mut self, path: &FieldPath, container: &Value) {
        let (context, inside) = (&container["securityContext"], path.key("securityContext"));
        self.forbid(context.is_true("privileged"), inside.key("privileged"), "privileged containers");
        for (index, added) in context.texts("capabilities.add").enumerate() {
            let path = inside.join("capabilities.add").index(index);
            self.forbid(!DEFAULT_CAPABILITIES.contains(&added), path, format!("non-default capabilities ({added})"));
        }
        for (index, port) in container.items("ports").iter().enumerate() {
            let number = port.number("hostPort").unwrap_or_default();
            self.forbid(number != 0, path.key("ports").index(index), format!("hostPort {number}"));
        }
        let is_unmasked = context.text("procMount").is_some_and(|it| it != "Default");
        self.forbid(is_unmasked && !self.has_own_users(), inside.key("procMount"), "procMount Unmasked");
        for handler in HANDLERS {
            let has_host = ["httpGet.host", "tcpSocket.host"].iter().any(|it| container.at(handler).text(it).is_some());
            self.forbid(has_host && self.minor >= 34, path.join(handler), "probe or lifecycle host");
        }
        self.baseline_context(&inside, context);
    }

    fn restricted_pod(&mut self) {
        let (spec, root) = (self.spec, FieldPath::from("spec"));
        for (index, volume) in spec.items("volumes").iter().enumerate() {
            for (source, _) in volume.entries("").filter(|(_, source)| !source.is_null()) {
                let path = root.key("volumes").index(index).key(source);
                self.forbid(
                    !RESTRICTED_VOLUMES.contains(&source.as_str()),
                    path,
                    format!("restricted volume types ({source})"),
                );
            }
        }
        self.restricted_user(&root.key("securityContext"), &spec["securityContext"]);
    }

    fn restricted_user(&mut self, path: &FieldPath, context: &Value) {
        if !self.has_own_users() {
            self.forbid(context["runAsNonRoot"] == false, path.key("runAsNonRoot"), "runAsNonRoot != true");
            self.forbid(context["runAsUser"] == 0 && self.minor >= 23, path.key("runAsUser"), "runAsUser=0");
        }
    }

    fn restricted_container(&mut self, path: &FieldPath, container: &Value) {
        let (context, path) = (&container["securityContext"], path.key("securityContext"));
        let shared = &self.spec["securityContext"];
        let is_unset = |field| !context.has(field) && !shared.has(field);
        self.restricted_user(&path, context);
        self.forbid(
            is_unset("runAsNonRoot") && !self.has_own_users(),
            path.key("runAsNonRoot"),
            "runAsNonRoot != true",
        );
        self.forbid(context["procMount"] == "Unmasked", path.key("procMount"), "procMount Unmasked");
        if self.minor >= 25 && self.spec.at("os.name") == "windows" {
            return;
        }
        let may_escalate = context["allowPrivilegeEscalation"] != false && self.minor >= 8;
        self.forbid(may_escalate, path.key("allowPrivilegeEscalation"), "allowPrivilegeEscalation != false");
        let has_no_profile = is_unset("seccompProfile") && self.minor >= 19;
        self.forbid(has_no_profile, path.key("seccompProfile"), "no seccompProfile of RuntimeDefault or Localhost");
        let keeps_some = !context.texts("capabilities.drop").any(|it| it == "ALL")
            || context.texts("capabilities.add").any(|it| it != "NET_BIND_SERVICE");
        let reason = "unrestricted capabilities (drop ALL, and add only NET_BIND_SERVICE)";
        self.forbid(keeps_some && self.minor >= 22, path.key("capabilities"), reason);
    }
}
