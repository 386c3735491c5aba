//! One Kustomization for each part, since `dependsOn` can't join a HelmRelease and a Kustomization.

use bringup_knowledge::ReadyRule;
use bringup_model::Role;
use serde_json::{Value, json};

use super::{holds_data, qualified_name, root_name};
use crate::chart::{Chart, is_oci};
use crate::files::Files;
use crate::part::{Layout, Part, annotated};
use crate::waits::Wait;

const KUSTOMIZE: &str = "kustomize.toolkit.fluxcd.io/v1";
const SOURCE: &str = "source.toolkit.fluxcd.io/v1";
const INTERVAL: &str = "30m";
/// How soon a write that met a late CRD or a silent webhook is tried again.
const RETRY: &str = "15s";

pub(super) struct Flux<'a> {
    pub(super) layout: &'a Layout<'a>,
    pub(super) namespace: &'a str,
    pub(super) source: &'a str,
    pub(super) path: &'a str,
}

impl Flux<'_> {
    pub(super) fn write(&self, files: &mut Files) {
        let kustomizations: Vec<Value> = self.layout.parts.iter().map(|part| self.part(part, files)).collect();
        files.yaml("parts.yaml", &kustomizations);
        files.yaml("kustomization.yaml", [&index(&["parts.yaml".to_owned()])]);
        // Without it nothing would prune a part that has left. Deleting it by mistake must not delete the stack.
        let root = json!({"sourceRef": self.repository(), "path": self.path, "interval": INTERVAL, "retryInterval": RETRY, "prune": true, "deletionPolicy": "Orphan"});
        files.yaml("root.yaml", [&self.named(KUSTOMIZE, "Kustomization", &root_name(self.layout), root)]);
    }

    fn part(&self, part: &Part, files: &mut Files) -> Value {
        let leaves_crds = self.leaves_crds_to_chart(part);
        let mut objects = [if leaves_crds { &[][..] } else { &part.crds[..] }, &part.groundwork[..]].concat();
        if part.needs_helm(self.layout) {
            objects.extend(self.release(part, leaves_crds, files));
        } else {
            objects.extend(part.objects.iter().cloned());
        }
        let kept = |it: Value| {
            if holds_data(&it) { annotated(it, "kustomize.toolkit.fluxcd.io/prune", "disabled") } else { it }
        };
        let folder = format!("{}/manifests", part.folder());
        let names = files.objects(&folder, &objects.into_iter().map(kept).collect::<Vec<_>>());
        files.yaml(format!("{folder}/kustomization.yaml"), [&index(&names)]);

        let mut spec = json!({
            "sourceRef": self.repository(),
            "path": format!("{}/{folder}", self.path),
            "interval": INTERVAL,
            "retryInterval": RETRY,
            "timeout": format!("{}s", part.seconds()),
            "prune": true,
            "wait": true,
        });
        let needs =
            part.needs.iter().map(|need| json!({"name": qualified_name(self.layout, &self.layout.parts[*need])}));
        set_list(&mut spec, "dependsOn", needs.collect());
        if !part.needs_helm(self.layout) {
            set_list(&mut spec, "healthCheckExprs", health_checks(part));
        }
        self.named(KUSTOMIZE, "Kustomization", &qualified_name(self.layout, part), spec)
    }

    /// Whether the chart's `crds/` are just the part's CRDs, so that the bundle needs no copy of them.
    fn leaves_crds_to_chart(&self, part: &Part) -> bool {
        let items = self.layout.plan.items.iter().map(|(_, item)| item);
        let mut own = items.filter(|item| {
            item.role == Role::ChartCrd && part.component.is_some_and(|it| item.components.contains(&it))
        });
        part.chart.is_some() && own.clone().count() == part.crds.len() && own.all(|item| item.components.len() == 1)
    }

    fn release(&self, part: &Part, has_crds: bool, files: &mut Files) -> Vec<Value> {
        let crds = if has_crds { "CreateReplace" } else { "Skip" };
        let retry = json!({"name": "RetryOnFailure", "retryInterval": RETRY});
        let mut spec = json!({
            "releaseName": part.release,
            "targetNamespace": part.namespace,
            "storageNamespace": part.namespace,
            "interval": INTERVAL,
            "timeout": format!("{}s", part.seconds()),
            "install": {"crds": crds, "serverSideApply": true, "strategy": retry},
            "upgrade": {"crds": crds, "serverSideApply": "enabled", "strategy": retry},
        });
        let (name, digest) = (qualified_name(self.layout, part), part.digest());
        // With its digest in its name and in its path, a chart changes only when its Kustomization has its turn.
        let source = match part.write_chart_to(&format!("chart-{digest}"), self.layout, files) {
            Chart::Local(path) => {
                let name = format!("{name}-{digest}");
                spec["chartRef"] = json!({"kind": "HelmChart", "name": name});
                // A copy may change and keep its version. Flux upgrades when a post-renderer changes, even an idle one.
                if part.chart.is_some() {
                    let image = json!({"name": "bringup.invalid/chart", "newTag": format!("sha-{digest}")});
                    spec["postRenderers"] = json!([{"kustomize": {"images": [image]}}]);
                }
                let chart = json!({"chart": format!("{}/{path}", self.path), "sourceRef": self.repository(), "interval": INTERVAL});
                self.named(SOURCE, "HelmChart", &name, chart)
            }
            // By an OCIRepository, the chart would get the artifact's digest added to its version.
            Chart::Upstream(chart) => {
                let reference = json!({"kind": "HelmRepository", "name": name});
                spec["chart"] =
                    json!({"spec": {"chart": chart.name, "version": chart.version, "sourceRef": reference}});
                let mut repository = json!({"url": chart.repository, "interval": INTERVAL});
                if is_oci(chart) {
                    (repository["type"], repository["insecure"]) = ("oci".into(), chart.plain_http.into());
                }
                self.named(SOURCE, "HelmRepository", &name, repository)
            }
        };
        set_list(&mut spec, "healthCheckExprs", health_checks(part));
        if let Some(values) = part.values() {
            spec["values"] = values.clone();
        }
        vec![source, self.named("helm.toolkit.fluxcd.io/v2", "HelmRelease", &name, spec)]
    }

    fn repository(&self) -> Value {
        json!({"kind": "GitRepository", "name": self.source})
    }

    fn named(&self, api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
        let metadata = json!({"name": name, "namespace": self.namespace});
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
        object["spec"] = spec;
        object
    }
}

fn index(resources: &[String]) -> Value {
    json!({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": resources})
}

fn set_list(spec: &mut Value, key: &str, items: Vec<Value>) {
    if !items.is_empty() {
        spec[key] = items.into();
    }
}

fn health_checks(part: &Part) -> Vec<Value> {
    let condition =
        |name: &str| format!("status.conditions.exists(c, c.type == {} && c.status == 'True')", json!(name));
    let of_rule = |kind: &str, api_version: &str, rule: &ReadyRule| {
        let current = rule.current.iter().map(|it| it.text.clone()).chain(rule.condition.as_deref().map(condition));
        // What is paused on purpose never gets further.
        let current = current.chain(rule.suspended.iter().map(|it| format!("({})", it.text)));
        let mut check =
            json!({"apiVersion": api_version, "kind": kind, "current": current.collect::<Vec<_>>().join(" || ")});
        for (key, expression) in [("inProgress", &rule.in_progress), ("failed", &rule.failed)] {
            if let Some(expression) = expression {
                check[key] = expression.text.as_str().into();
            }
        }
        check
    };
    let mut checks: Vec<Value> =
        part.waits.rules.iter().map(|(kind, (api_version, rule))| of_rule(&kind.kind, api_version, rule)).collect();
    if part.waits.after.iter().any(|wait| matches!(wait, Wait::Operator { .. })) {
        checks.push(json!({"apiVersion": "operators.coreos.com/v1alpha1", "kind": "Subscription", "current": "has(status.installedCSV)"}));
    }
    if part.objects.iter().any(|object| object["kind"] == "APIService") {
        checks.push(
            json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "current": condition("Available")}),
        );
    }
    checks
}
