//! What following has come to. A deployment that fails becomes a finding, and doesn't stop the others.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::gitops::{Controller, Coverage, Deployment, GitOps};
use bringup_model::rules::order_not_checked::is_not_followed;
use bringup_model::secret::STAND_IN;
use bringup_model::{Apis, Finding, Object, ObjectKey, Stack, count, kinds};

use super::reading::not_followed;
use super::{Followed, Follower};
use crate::assemble::Part;
use crate::rules::{chart_unavailable::CHART_UNAVAILABLE, render_failed::RENDER_FAILED};
use crate::sources::Made;
use crate::sources::helm::is_denied_by_source;
use crate::{LoadError, patch};

impl Follower<'_> {
    pub(crate) fn finish(self, parts: &mut [Part]) -> (GitOps, Vec<Finding>) {
        let controller = self.entrance.controller;
        let wanted = self.followed.values().flat_map(|it| it.consulted.outside_repository()).cloned();
        let wanted = Vec::from_iter(wanted.collect::<BTreeSet<_>>());
        let is_blind = controller == Controller::Flux && self.target.access.is_none();
        let (mut deployments, mut findings) = (Vec::new(), Vec::new());
        for Followed { object, generator, reading, components, .. } in self.followed.into_values() {
            let (mut coverage, mut own) = (reading.coverage, reading.findings);
            if object.body.to_string().contains(STAND_IN) {
                coverage = coverage.max(Coverage::Approximate);
            }
            let mut errors: Vec<_> = reading.errors.iter().flat_map(LoadError::findings).cloned().collect();
            let names = components.iter().filter(|name| !self.given.contains(*name));
            for part in parts.iter_mut().filter(|part| names.clone().any(|name| *name == part.spec.header.name)) {
                match &mut part.made {
                    Ok(made) => {
                        let lacks: Vec<_> = made.findings.extract_if(.., |it| is_not_followed(it)).collect();
                        coverage = coverage.max(if lacks.is_empty() { Coverage::Whole } else { Coverage::Approximate });
                        own.extend(lacks);
                        if reading.is_passage {
                            made.objects.retain(|it| controller.reads(&it.key.kind));
                        }
                    }
                    Err(LoadError::Input(all)) => {
                        let looks_up = part.chart.take().is_some_and(|chart| chart.release.calls_lookup);
                        let is_doubtful = coverage != Coverage::Whole || looks_up && is_blind;
                        let name = &part.spec.header.name;
                        errors.extend(all.drain(..).map(|it| explain(it, &object, is_doubtful).in_component(name)));
                        part.made = Ok(Made::default());
                    }
                    Err(LoadError::CannotRun(_)) => {}
                }
            }
            coverage = coverage.max(if errors.is_empty() { Coverage::Whole } else { Coverage::Partial });
            findings.extend(own.into_iter().chain(errors));
            deployments.push(Deployment { object, components, coverage, generator });
        }
        drop_given_copies(parts, &self.given);
        untie_holders(&mut deployments);
        (GitOps { controller, deployments, wanted }, merged(findings))
    }
}

/// An error that the controller may not meet becomes a gap in the check.
fn explain(finding: Finding, deployment: &Object, is_doubtful: bool) -> Finding {
    let is_download = finding.rule.name == CHART_UNAVAILABLE.name && finding.message.starts_with("could not download");
    let why = if is_download && (!is_denied_by_source(&finding.message) || finding.message.contains(STAND_IN)) {
        "its chart could not be downloaded"
    } else if is_doubtful && finding.rule.name == RENDER_FAILED.name {
        "it can't be rendered without data that only the cluster has"
    } else if finding.labels.is_empty() {
        return finding.at(deployment, "", "");
    } else {
        return finding;
    };
    not_followed(deployment, "", why).note(finding.message)
}

/// What the user has named is often what a deployment installs too, and the deployment's copy is the one that counts.
fn drop_given_copies(parts: &mut [Part], given: &BTreeSet<String>) {
    let (own, followed): (Vec<_>, Vec<_>) = parts.iter_mut().partition(|part| given.contains(&part.spec.header.name));
    let keys = |part: &Part| part.objects().iter().map(|it| patch::placed(it, &part.namespace)).collect::<Vec<_>>();
    let installed: BTreeSet<ObjectKey> = followed.into_iter().flat_map(|part| keys(part)).collect();
    for part in own {
        if let Ok(made) = &mut part.made {
            made.objects.retain(|it| !installed.contains(&patch::placed(it, &part.namespace)));
        }
    }
}

/// Deployments may hold each other in a circle, in which one was applied by hand and so waited for none.
fn untie_holders(deployments: &mut [Deployment]) {
    for start in 0..deployments.len() {
        let holder = |index: &usize| {
            let Deployment { object, generator, .. } = &deployments[*index];
            let holds = |it: &Deployment| {
                generator.as_ref().map_or(it.components.contains(&object.component), |set| it.object.key == *set)
            };
            deployments.iter().position(holds)
        };
        let mut chain = std::iter::successors(holder(&start), holder).take(deployments.len());
        if deployments[start].generator.is_none() && chain.any(|index| index == start) {
            deployments[start].object.component.clear();
        }
    }
}

/// One finding for what many deployments lack alike.
fn merged(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut all, mut positions) = (Vec::<(Finding, usize)>::new(), BTreeMap::new());
    for finding in findings {
        let place = finding.labels.first().filter(|_| !is_not_followed(&finding)).map(|it| it.span.to_string());
        let position = *positions.entry((finding.message.clone(), place)).or_insert(all.len());
        match all.get_mut(position) {
            Some((_, others)) => *others += 1,
            None => all.push((finding, 0)),
        }
    }
    let noted = |(finding, others): (Finding, usize)| match others {
        0 => finding,
        _ => finding.note(format!("this also applies to {}", count(others, "other deployment"))),
    };
    all.into_iter().map(noted).collect()
}

/// Makes a loaded stack what its controller sees.
pub(crate) fn conclude(stack: &mut Stack, served: &Apis) {
    let Some(gitops) = &stack.gitops else { return };
    let (controller, mut apis) = (gitops.controller, served.clone());
    let objects = stack.components.iter().flat_map(|component| &component.objects);
    objects.filter(|object| object.is(&kinds::CRD)).for_each(|crd| apis.define(&crd.body));
    for component in &mut stack.components {
        component.needs.clear();
        // Whoever runs the controller has its CRDs.
        component.objects.retain(|it| !controller.reads(&it.key.kind) || apis.preferred(&it.key.kind).is_some());
        if controller == Controller::ArgoCd {
            component.release = None;
        }
    }
    let is_deployed = |name: &String| gitops.deployments.iter().any(|it| it.components.contains(name));
    stack.components.retain(|it| !it.objects.is_empty() || it.declared.is_some() || is_deployed(&it.name));
}
