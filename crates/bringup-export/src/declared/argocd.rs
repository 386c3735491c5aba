//! Argo CD's order: within one sync, each wave follows the ones before. An Application is one member of a wave.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{GroupKind, Json, Object, Stack, yaml};
use serde_json::{Value, json};

use super::contents::{Content, Contents, Deployment};
use super::{Declared, Moment, Unit};
use crate::rules::order_not_checked::ORDER_NOT_CHECKED;

pub(super) static APPLICATION: GroupKind = GroupKind::known("argoproj.io", "Application");
const HEALTH_CHECK: &str = "resource.customizations.health.argoproj.io_Application";

pub(super) fn wave(object: &Value) -> i64 {
    object.annotation("argocd.argoproj.io/sync-wave").and_then(|text| text.trim().parse().ok()).unwrap_or_default()
}

pub(super) fn read(stack: &Stack, contents: &Contents) -> Declared {
    let mut declared =
        Declared { means: "the annotation `argocd.argoproj.io/sync-wave`", has_waves: true, ..Declared::default() };
    let applications = &contents.deployments;
    applications.iter().for_each(|application| _ = declared.add(application.unit()));
    // What no Application claims counts as one sync.
    let sync_of = |name: &String| applications.iter().position(|it| it.components.contains(name)).unwrap_or(usize::MAX);
    let mut members: BTreeMap<usize, Vec<(i64, usize)>> = BTreeMap::new();
    for component in &stack.components {
        let sync = sync_of(&component.name);
        let application = applications.get(sync);
        for wave in component.objects.iter().map(|it| wave(&it.body)).chain([0]).collect::<BTreeSet<_>>() {
            let whole = application.map_or_else(
                || Unit::new(format!("`{}`", component.name), component.declared.clone()),
                Deployment::unit,
            );
            let mut options = application.into_iter().flat_map(|it| it.object.texts("spec.syncPolicy.syncOptions"));
            let unit = declared.add(Unit {
                name: if wave == 0 { whole.name.clone() } else { format!("wave {wave} of {}", whole.name) },
                creates_namespace: options.any(|option| option == "CreateNamespace=true"),
                sync: Some((sync, wave)),
                ..whole
            });
            declared.homes.insert((component.name.clone(), wave), unit);
            members.entry(sync).or_default().push((wave, unit));
        }
    }
    for (index, application) in applications.iter().enumerate() {
        let sync = sync_of(&application.object.component);
        if sync != index {
            members.entry(sync).or_default().push((wave(&application.object.body), index));
        }
    }
    for (sync, members) in members {
        for (wave, unit) in &members {
            let earlier = members.iter().filter(|(other, _)| other < wave);
            declared.links.extend(earlier.map(|(_, other)| (Moment::Done(*other), Moment::Start(*unit))));
            if sync < applications.len() {
                declared.links.extend([
                    (Moment::Start(sync), Moment::Start(*unit)),
                    (Moment::Done(*unit), Moment::Applied(sync)),
                ]);
            }
        }
    }
    let mut objects = stack.components.iter().flat_map(|component| &component.objects);
    if let Some(waved) = applications.iter().find(|it| wave(&it.object.body) != 0)
        && !objects.any(|object| object.at("data").get(HEALTH_CHECK).is_some())
    {
        let finding = ORDER_NOT_CHECKED
            .note("waves of Applications are taken to wait for each other, which they do only with a health check");
        declared.findings.push(
            finding.label(waved.unit().span, "").help(format!("make sure that `argocd-cm` has `{HEALTH_CHECK}`")),
        );
    }
    declared
}

pub(super) fn contents(application: &Object) -> Vec<Content> {
    let sources = application.items("spec.sources").iter().chain(application.at("spec").get("source"));
    let content = |source: &Value| {
        let helm = source.at("helm");
        let mut content = Content {
            namespace: application.text("spec.destination.namespace").map(str::to_owned),
            release: Some(helm.text("releaseName").unwrap_or(application.name()).to_owned()),
            path: source.text("path").map(str::to_owned),
            values: helm
                .get("valuesObject")
                .map(yaml::emit)
                .or(helm.text("values").map(str::to_owned))
                .into_iter()
                .collect(),
            skips_crds: helm.is_true("skipCrds"),
            ..Content::default()
        };
        if let Some(chart) = source.text("chart") {
            let url = source.text_or_empty("repoURL");
            let repository = if url.contains("://") { url.to_owned() } else { format!("oci://{url}") };
            content.chart = json!({"chart": chart, "repo": repository, "version": source["targetRevision"]});
        }
        for file in helm.texts("valueFiles") {
            // `$name/` leads to the root of another source, taken to be this repository.
            let elsewhere = file.strip_prefix('$').and_then(|rest| Some(rest.split_once('/')?.1.to_owned()));
            match elsewhere.or_else(|| Some(format!("{}/{file}", content.path.as_ref()?))) {
                Some(path) => content.value_files.push(path),
                None => content.unread.push("valueFiles"),
            }
        }
        content.unread.extend(["helm.parameters", "kustomize", "plugin"].into_iter().filter(|key| source.has(key)));
        content
    };
    sources.filter(|source| source.has("path") || source.has("chart")).map(content).collect()
}
