//! An app of apps in sync waves. What a part applies early is an Application of its own, since hooks precede all else.

use bringup_model::gitops::{SYNC_OPTIONS, SYNC_WAVE};
use bringup_model::{GroupKind, Json, kinds, yaml};
use serde_json::{Value, json};

use super::{health_checks, holds_data, qualified_name, root_name};
use crate::chart::Chart;
use crate::files::Files;
use crate::keys;
use crate::part::{Layout, Part, annotated};

const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";

pub(super) struct ArgoCd<'a> {
    pub(super) layout: &'a Layout<'a>,
    pub(super) namespace: &'a str,
    pub(super) repository: &'a str,
    pub(super) revision: &'a str,
    pub(super) path: &'a str,
}

impl ArgoCd<'_> {
    pub(super) fn write(&self, files: &mut Files) {
        let mut applications = Vec::new();
        for part in &self.layout.parts {
            let name = qualified_name(self.layout, part);
            let mut add =
                |name: &str, source: Value, wave: usize| applications.push(self.child(name, part, source, wave));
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
        files.yaml(
            "root.yaml",
            [&self.application(&root_name(self.layout), self.namespace, self.folder("applications"))],
        );
        health_checks::write(self.layout, self.namespace, files);
    }

    fn child(&self, name: &str, part: &Part, source: Value, wave: usize) -> Value {
        let release = part.component.and_then(|it| self.layout.plan.stack.components[it].release.as_ref());
        let ignored = release.filter(|_| source.has("helm")).map(keys::ignored_by_argo_cd).unwrap_or_default();
        let mut application = self.application(name, &part.namespace, source);
        // A field that the server drops or defaults would otherwise keep it out of sync, and all later waves waiting.
        application["metadata"]["annotations"] =
            json!({SYNC_WAVE: wave.to_string(), COMPARE_OPTIONS: "ServerSideDiff=true", health_checks::MARK: "true"});
        application["metadata"]["finalizers"] = json!(["resources-finalizer.argocd.argoproj.io"]);
        if !ignored.is_empty() {
            application["spec"]["ignoreDifferences"] = ignored.into();
            let options = &mut application["spec"]["syncPolicy"]["syncOptions"];
            *options = options.texts("").chain(["RespectIgnoreDifferences=true"]).collect();
        }
        application
    }

    fn application(&self, name: &str, namespace: &str, source: Value) -> Value {
        let mut application = json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": name, "namespace": self.namespace},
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

    fn folder(&self, folder: &str) -> Value {
        json!({"repoURL": self.repository, "targetRevision": self.revision, "path": format!("{}/{folder}", self.path).trim_start_matches("./")})
    }

    fn manifests(&self, folder: &str, objects: &[Value], files: &mut Files) -> Value {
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
}

fn kept(object: &Value) -> Value {
    if !holds_data(object) {
        return object.clone();
    }
    let options = object.annotation(SYNC_OPTIONS).into_iter().chain(["Prune=false", "Delete=false"]);
    let kept = annotated(object.clone(), SYNC_OPTIONS, &options.collect::<Vec<_>>().join(","));
    // Once it has left the bundle, it would keep its Application out of sync for good.
    let kept = annotated(kept, COMPARE_OPTIONS, "IgnoreExtraneous");
    // Argo CD doesn't watch CRDs, and would notice only minutes later that one is established.
    if GroupKind::of(object) == kinds::CRD {
        annotated(kept, "argocd.argoproj.io/ignore-healthcheck", "true")
    } else {
        kept
    }
}
