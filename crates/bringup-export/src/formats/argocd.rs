//! An app of apps in sync waves. What a part applies early is an Application of its own, since hooks precede all else.

use bringup_model::{Json, yaml};
use serde_json::{Map, Value, json};

use super::{holds_data, qualified_name};
use crate::chart::Chart;
use crate::files::Files;
use crate::part::{Layout, Part, annotated};
use crate::signal::Signal;

const NAMESPACE: &str = "argocd";
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

pub(super) struct ArgoCd<'a> {
    pub(super) layout: &'a Layout<'a>,
    pub(super) repository: &'a str,
    pub(super) revision: &'a str,
    pub(super) path: &'a str,
}

impl ArgoCd<'_> {
    pub(super) fn write(&self, files: &mut Files) {
        let mut applications = Vec::new();
        for part in &self.layout.parts {
            let name = qualified_name(self.layout, part);
            let mut add = |name: &str, source: Value, wave: usize| {
                let application = application(name, &part.namespace, source);
                applications.push(annotated(application, "argocd.argoproj.io/sync-wave", &wave.to_string()));
            };
            let early = [&part.crds[..], &part.groundwork[..]].concat();
            if !early.is_empty() {
                // No part's name has a dot, so this one can't be taken.
                let name = if part.has_release() { format!("{name}.early") } else { name.clone() };
                add(&name, self.manifests(&format!("{}/early", part.folder()), &early, files), 2 * part.level);
            }
            if part.needs_helm(self.layout) {
                add(&name, self.chart(part, files), 2 * part.level + 1);
            } else if part.has_release() {
                let folder = format!("{}/manifests", part.folder());
                add(&name, self.manifests(&folder, &part.objects, files), 2 * part.level + 1);
            }
        }
        files.objects("applications", &applications);
        let name = format!("{}.root", self.layout.plan.stack.name.as_deref().unwrap_or("stack"));
        files.yaml("root.yaml", [&application(&name, NAMESPACE, self.folder("applications"))]);
        files.yaml("argocd-cm.patch.yaml", [&json!({"data": self.health_checks()})]);
    }

    fn folder(&self, folder: &str) -> Value {
        json!({"repoURL": self.repository, "targetRevision": self.revision, "path": format!("{}/{folder}", self.path).trim_start_matches("./")})
    }

    fn manifests(&self, folder: &str, objects: &[Value], files: &mut Files) -> Value {
        let kept = |object: &Value| {
            let options = object.annotation(SYNC_OPTIONS).into_iter().chain(["Prune=false", "Delete=false"]);
            if holds_data(object) {
                annotated(object.clone(), SYNC_OPTIONS, &options.collect::<Vec<_>>().join(","))
            } else {
                object.clone()
            }
        };
        files.objects(folder, &objects.iter().map(kept).collect::<Vec<_>>());
        self.folder(folder)
    }

    fn chart(&self, part: &Part, files: &mut Files) -> Value {
        let mut source = match part.write_chart(self.layout, files) {
            Chart::Local(path) => self.folder(&path),
            Chart::Upstream(chart) => {
                json!({"repoURL": chart.repository.trim_start_matches("oci://"), "chart": chart.name, "targetRevision": chart.version})
            }
        };
        source["helm"] = json!({"releaseName": part.release, "skipCrds": true});
        // As text, so that a null, which drops a default of the chart's, reaches Helm.
        if let Some(values) = part.values() {
            source["helm"]["values"] = yaml::emit(values).into();
        }
        source
    }

    fn health_checks(&self) -> Map<String, Value> {
        let key = |group: &str, kind: &str| format!("resource.customizations.health.{group}_{kind}");
        let is_done = r#"status.sync and status.sync.status == "Synced" and status.health and status.health.status == "Healthy"
  and not (status.operationState and status.operationState.phase == "Running")"#;
        let mut checks = Map::from_iter([(key("argoproj.io", "Application"), health_script("", is_done).into())]);
        for (kind, (_, rule)) in self.layout.parts.iter().flat_map(|part| &part.waits.rules) {
            let script = match Signal::of(rule) {
                Some(Signal::Condition(name)) => {
                    let search = format!(
                        "local holds = false\nfor _, it in ipairs(status.conditions or {{}}) do\n  holds = holds or it.type == \"{name}\" and it.status == \"True\"\nend\n"
                    );
                    health_script(&search, "holds")
                }
                Some(Signal::Field(path, values)) => {
                    let field = path
                        .split('.')
                        .skip(1)
                        .fold("status".to_owned(), |parent, key| format!("({parent} or {{}})[\"{key}\"]"));
                    let tests: Vec<String> = values.iter().map(|value| format!("found == \"{value}\"")).collect();
                    health_script(&format!("local found = tostring({field})\n"), &tests.join(" or "))
                }
                None => continue,
            };
            checks.insert(key(&kind.group, &kind.kind), script.into());
        }
        checks
    }
}

fn health_script(preparation: &str, test: &str) -> String {
    format!(
        "local status = obj.status or {{}}\n{preparation}if {test} then\n  return {{status = \"Healthy\"}}\nend\nreturn {{status = \"Progressing\"}}\n"
    )
}

fn application(name: &str, namespace: &str, source: Value) -> Value {
    let mut application = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {
            "project": "default",
            "source": null,
            "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
            "syncPolicy": {
                "automated": {"prune": true, "selfHeal": true},
                "syncOptions": ["ServerSideApply=true", "SkipDryRunOnMissingResource=true"],
                "retry": {"limit": 30, "backoff": {"duration": "5s", "factor": 2, "maxDuration": "1m"}},
            },
        },
    });
    application["spec"]["source"] = source;
    application
}
