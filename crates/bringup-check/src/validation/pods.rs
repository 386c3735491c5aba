//! Pods, and the kinds that make them.

use std::collections::BTreeSet;

use bringup_model::{Json, Quantity, Selector};
use bringup_plan::PodTemplate;
use bringup_plan::placement::REQUIRED;
use bringup_plan::resources::{amounts, is_extended};
use serde_json::Value;

use super::names::Form;
use super::{Field, Flaw};

pub(super) const PROTOCOLS: [&str; 3] = ["TCP", "UDP", "SCTP"];
const NODE_OPERATORS: [&str; 6] = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];

pub(super) fn validate(object: &mut Field, template: PodTemplate) {
    let kind = object.value.text_or_empty("kind");
    controller(object, template);
    let claims = object.value.items("spec.volumeClaimTemplates").iter().map(Json::name);
    let volumes: BTreeSet<&str> =
        template.spec.items("volumes").iter().map(|it| it.text_or_empty("name")).chain(claims).collect();
    if kind != "Pod" {
        object.at(template.path("metadata")).labels_and_annotations();
    }
    let spec = &mut object.at(template.path("spec"));
    match kind {
        "Pod" => spec.one_of("restartPolicy", &["Always", "OnFailure", "Never"]),
        "Job" | "CronJob" if !template.runs_to_completion() => {
            spec.at("restartPolicy")
                .report(Flaw::Value, "must be `OnFailure` or `Never` in a Job, and defaults to `Always`");
        }
        "Job" | "CronJob" => {}
        _ => spec.one_of("restartPolicy", &["Always"]),
    }
    pod(spec);
    for list in ["initContainers[*]", "containers[*]"] {
        spec.each(list, |it| container(it, template.spec, &volumes));
    }
}

fn controller(object: &mut Field, template: PodTemplate) {
    let kind = object.value.text_or_empty("kind");
    let is_selecting = object.value["apiVersion"] == "apps/v1";
    let spec = &mut object.at("spec");
    for field in ["replicas", "parallelism", "completions", "backoffLimit", "minReadySeconds"] {
        spec.between(field, 0, i64::MAX);
    }
    if is_selecting {
        let selector = Selector::of(&spec.value["selector"]);
        spec.at("selector").selector();
        spec.at("selector").refuse_if(selector.0.is_empty(), "is required, but missing or empty");
        let message =
            format!("is invalid: the `selector` does not match the template `labels`, as it needs `{selector}`");
        spec.at("template.metadata.labels").refuse_if(!selector.matches(template.labels()), message);
    }
    match kind {
        "Deployment" => {
            let strategy = &mut spec.at("strategy");
            strategy.one_of("type", &["RollingUpdate", "Recreate"]);
            let rolling = &strategy.value["rollingUpdate"];
            let is_mixed = strategy.value["type"] == "Recreate" && !rolling.is_null();
            strategy
                .at("rollingUpdate")
                .refuse_if(is_mixed, "may not be specified when the strategy's `type` is `Recreate`");
            let is_stuck = ["maxSurge", "maxUnavailable"].iter().all(|it| rolling[it] == 0 || rolling[it] == "0%");
            strategy.at("rollingUpdate.maxUnavailable").refuse_if(is_stuck, "may not be 0 when `maxSurge` is 0");
        }
        "DaemonSet" | "StatefulSet" => spec.one_of("updateStrategy.type", &["RollingUpdate", "OnDelete"]),
        "CronJob" => {
            spec.require(&["schedule"]);
            spec.one_of("concurrencyPolicy", &["Allow", "Forbid", "Replace"]);
            let schedule = spec.value.text("schedule").filter(|it| !it.starts_with('@') && !it.contains("TZ="));
            let fields = schedule.map_or(5, |it| it.split_whitespace().count());
            spec.at("schedule").refuse_if(fields != 5, format!("must have exactly 5 fields, but has {fields}"));
        }
        _ => {}
    }
}

fn pod(spec: &mut Field) {
    spec.require(&["containers"]);
    spec.unique(&["containers[*].name", "initContainers[*].name"]);
    spec.one_of("dnsPolicy", &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    for field in ["serviceAccountName", "priorityClassName", "runtimeClassName"] {
        spec.name(field, Form::Subdomain);
    }
    spec.at("nodeSelector").labels();
    let is_on_host = spec.value.is_true("hostNetwork");
    spec.each("securityContext.sysctls[*].name", |name| {
        name.refuse_if(
            is_on_host && name.text().starts_with("net."),
            "may not be specified when `hostNetwork` is true",
        );
    });
    spec.each("volumes[*]", |volume| {
        volume.require(&["name"]);
        volume.name("name", Form::Label);
        let sources = volume.value.entries("").filter(|(key, source)| *key != "name" && !source.is_null()).count();
        volume.refuse_if(sources > 1, "may not specify more than 1 volume type");
        for (source, field) in [
            ("secret", "secretName"),
            ("configMap", "name"),
            ("hostPath", "path"),
            ("persistentVolumeClaim", "claimName"),
        ] {
            volume.each(source, |it| it.require(&[field]));
        }
        for mode in ["*.defaultMode", "*.items[*].mode"] {
            volume.each(mode, |it| {
                let message = format!(
                    "must be between 0 and 0777 (octal), but is {}: write an octal mode with a leading 0",
                    it.value
                );
                it.refuse_if(it.value.as_i64().is_some_and(|mode| !(0..=0o777).contains(&mode)), message);
            });
        }
    });
    spec.each("tolerations[*]", |toleration| {
        toleration.name("key", Form::QualifiedName);
        toleration.one_of("effect", &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        toleration.one_of("operator", &["Equal", "Exists", "Gt", "Lt"]);
        let given = toleration.value;
        let is_any = given["operator"] == "Exists";
        toleration
            .at("operator")
            .refuse_if(is_any && given.text("value").is_some(), "may not be `Exists` when there is a `value`");
        toleration
            .at("operator")
            .refuse_if(!is_any && given.text("key").is_none(), "must be `Exists` when the `key` is empty");
        let is_timed = given.has("tolerationSeconds") && given["effect"] != "NoExecute";
        toleration.at("effect").refuse_if(is_timed, "must be `NoExecute` when `tolerationSeconds` is set");
    });
    spec.each(&format!("affinity.nodeAffinity.{REQUIRED}"), |required| {
        required.require(&["nodeSelectorTerms"]);
        required.each("nodeSelectorTerms[*].matchExpressions[*]", |it| it.requirement(&NODE_OPERATORS));
    });
    for affinity in ["podAffinity", "podAntiAffinity"] {
        spec.each(&format!("affinity.{affinity}.{REQUIRED}[*]"), |term| term.require(&["topologyKey"]));
    }
}

fn container(container: &mut Field, pod: &Value, volumes: &BTreeSet<&str>) {
    container.require(&["name", "image"]);
    container.name("name", Form::Label);
    let image = container.value.text_or_empty("image");
    if image != image.trim() {
        container.at("image").report(Flaw::DerivedName, "must not have leading or trailing whitespace");
    }
    container.one_of("imagePullPolicy", &["Always", "IfNotPresent", "Never"]);
    container.unique(&["ports[*].name"]);
    container.each("ports[*]", |port| {
        port.require(&["containerPort"]);
        port.between("containerPort", 1, 65535);
        port.between("hostPort", 0, 65535);
        port.name("name", Form::PortName);
        port.one_of("protocol", &PROTOCOLS);
        let is_other = port.value.number("hostPort").is_some_and(|it| it != 0 && port.value["containerPort"] != it);
        port.at("hostPort")
            .refuse_if(is_other && pod.is_true("hostNetwork"), "must match `containerPort` when `hostNetwork` is true");
    });
    container.each("env[*]", |variable| {
        variable.require(&["name"]);
        let has_both = variable.value.text("value").is_some() && variable.value.has("valueFrom");
        variable.at("valueFrom").refuse_if(has_both, "may not be specified when `value` is not empty");
        for source in ["valueFrom.secretKeyRef", "valueFrom.configMapKeyRef"] {
            variable.each(source, |it| it.require(&["name", "key"]));
        }
    });
    container.each("volumeMounts[*]", |mount| {
        mount.require(&["name", "mountPath"]);
        if let Some(name) = mount.value.text("name").filter(|name| !volumes.contains(name)) {
            mount
                .at("name")
                .report(Flaw::Value, format!("names the volume `{name}`, which is not found under `volumes`"));
        }
    });
    for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
        container.each(probe, |probe| {
            let handlers = ["exec", "httpGet", "tcpSocket", "grpc"].iter().filter(|it| probe.value.has(it)).count();
            probe.refuse_if(handlers != 1, format!("must specify exactly 1 handler type, but has {handlers}"));
            for port in ["httpGet.port", "tcpSocket.port"] {
                probe.between(port, 1, 65535);
                probe.name(port, Form::PortName);
            }
        });
    }
    let context = &container.value["securityContext"];
    let is_torn = context.is_true("privileged") && context["allowPrivilegeEscalation"] == false;
    container
        .at("securityContext")
        .refuse_if(is_torn, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true");
    resources(&mut container.at("resources"));
}

fn resources(resources: &mut Field) {
    let (requests, limits) = (amounts(&resources.value["requests"]), amounts(&resources.value["limits"]));
    for (side, name, amount) in requests
        .iter()
        .map(|(name, it)| ("requests", name, it))
        .chain(limits.iter().map(|(name, it)| ("limits", name, it)))
    {
        let is_standard =
            ["cpu", "memory", "ephemeral-storage"].contains(&name.as_str()) || name.starts_with("hugepages-");
        let whole = amount.times_holding(Quantity::whole(1)).unwrap_or_default();
        let fault = match limits.get(name).filter(|_| side == "requests") {
            _ if !is_standard && !name.contains('/') => {
                "must be a standard resource for containers, or have a domain, as `example.com/gpu` has".to_owned()
            }
            _ if *amount < Quantity::ZERO => "must not be negative".to_owned(),
            _ if is_extended(name) && Quantity::whole(1) * whole != *amount => {
                format!("must be an integer, but is {amount}")
            }
            Some(limit) if is_extended(name) && limit != amount => {
                format!("must be equal to the {name} limit of {limit}, but is {amount}")
            }
            Some(limit) if limit < amount => {
                format!("must be less than or equal to the {name} limit of {limit}, but is {amount}")
            }
            None if side == "requests" && is_extended(name) => {
                "needs an equal limit, since the resource can't be overcommitted".to_owned()
            }
            _ => continue,
        };
        resources.at(side).key(name).report(Flaw::Value, fault);
    }
}
