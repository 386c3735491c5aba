//! Argo CD's order: within one sync, each wave follows the ones before. An Application is one member of a wave.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::gitops::{APPLICATION, wave};
use bringup_model::rules::order_not_checked::ORDER_NOT_CHECKED;
use bringup_model::{Json, Stack};

use super::{Declared, Moment, Unit};

const HEALTH_CHECK: &str = "resource.customizations.health.argoproj.io_Application";

pub(super) fn read(stack: &Stack) -> Declared {
    let mut declared =
        Declared { means: "the annotation `argocd.argoproj.io/sync-wave`", has_waves: true, ..Declared::default() };
    let applications = stack.deployments();
    applications.iter().for_each(|application| _ = declared.add(Unit::of(application)));
    // What no Application claims counts as one sync.
    let sync_of = |name: &String| applications.iter().position(|it| it.components.contains(name)).unwrap_or(usize::MAX);
    let mut members: BTreeMap<usize, Vec<(i64, usize)>> = BTreeMap::new();
    for component in &stack.components {
        let sync = sync_of(&component.name);
        for wave in component.objects.iter().map(|it| wave(&it.body)).chain([0]).collect::<BTreeSet<_>>() {
            let loose = || Unit::new(format!("`{}`", component.name), component.declared.clone());
            let whole = applications.get(sync).map_or_else(loose, Unit::of);
            let unit = declared.add(Unit {
                name: if wave == 0 { whole.name.clone() } else { format!("wave {wave} of {}", whole.name) },
                sync: Some((sync, wave)),
                ..whole
            });
            declared.homes.insert((component.name.clone(), wave), unit);
            members.entry(sync).or_default().push((wave, unit));
        }
    }
    for (index, application) in applications.iter().enumerate() {
        let sync = sync_of(&application.object.component);
        // Nothing waits for what an ApplicationSet makes, and its own wave means nothing.
        if let Some(set) = applications.iter().position(|it| Some(&it.object.key) == application.generator.as_ref()) {
            declared.links.push((Moment::Start(set), Moment::Start(index)));
        } else if sync != index {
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
    let mut written = applications.iter().filter(|it| it.object.is(&APPLICATION) && it.generator.is_none());
    if let Some(waved) = written.find(|it| wave(&it.object.body) != 0)
        && !objects.any(|object| object.at("data").get(HEALTH_CHECK).is_some())
    {
        let finding = ORDER_NOT_CHECKED
            .note("the check assumes that sync waves of Applications wait for each other, which needs a health check");
        declared.findings.push(
            finding.label(Unit::of(waved).span, "").help(format!("make sure that `argocd-cm` has `{HEALTH_CHECK}`")),
        );
    }
    declared
}
