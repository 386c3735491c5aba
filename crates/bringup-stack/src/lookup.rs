//! Charts that call `lookup`: whether the cluster can answer now, or only at the chart's turn.

use bringup_model::{ApiResource, Deferral, ObjectPattern, Provided, kinds};

use crate::assemble::{Part, added_apis};
use crate::rules::render_postponed::RENDER_POSTPONED;
use crate::scheduling::Scheduling;
use crate::sources::Made;
use crate::sources::helm::{CapabilityQueries, ChartRenderer};
use crate::{LoadError, RenderContext, parallel, patch};

/// Why a chart's objects can't be final yet.
struct Obstacles {
    /// It looks up, or asks `.Capabilities` about, kinds that the stack has yet to add. These are their CRDs.
    missing_crds: Vec<ObjectPattern>,
    /// Other components come first, and may change what it finds.
    follows_others: bool,
}

/// Replaces the first rendering of each such chart with one that has seen the cluster, or defers it.
pub(crate) fn consult_cluster(parts: &mut [Part], target: &RenderContext, scheduling: &Scheduling) {
    let mut coming = added_apis(parts, &target.apis);
    coming.retain(|api| target.apis.find(&api.kind, &api.version).is_none());
    let obstacles: Vec<_> =
        parts.iter().map(|part| Some(Obstacles::find(part, caller(part)?, parts, &coming, target))).collect();
    let callers = parts.iter_mut().zip(obstacles).filter_map(|(part, obstacles)| Some((part, obstacles?)));
    parallel::map(callers.collect(), parallel::cores(), |(part, obstacles)| {
        consult(part, obstacles, target, scheduling);
    });
}

/// At the chart's turn nothing is left to wait for.
pub(crate) fn consult_cluster_now(part: &mut Part, target: &RenderContext, scheduling: &Scheduling) {
    consult(part, Obstacles { missing_crds: Vec::new(), follows_others: false }, target, scheduling);
}

fn caller(part: &Part) -> Option<&ChartRenderer> {
    part.chart.as_ref().filter(|chart| !chart.scan.lookups.is_empty())
}

fn consult(part: &mut Part, obstacles: Obstacles, target: &RenderContext, scheduling: &Scheduling) {
    let Some(chart) = caller(part) else { return };
    let Some(access) = &target.access else {
        if let Err(error) = &part.made {
            let note = "the chart calls `lookup`, which finds nothing without a cluster";
            part.made = Err(error.clone().map(|finding| finding.note(note)));
        }
        return;
    };
    // Even provisional objects are better for having seen the cluster: a plan then shows no new password.
    let render_as = |revision| part.finish(chart.render_live(revision, target, access), scheduling);
    let live = obstacles.missing_crds.is_empty().then(|| render_as(chart.next_revision(target)));
    let deployed = chart.deployed_revision(target).filter(|_| matches!(live, Some(Ok(_))));
    let as_deployed = deployed.and_then(|revision| Some(render_as(revision).ok()?.objects));
    let is_final = live.is_some() && !obstacles.follows_others;
    if !is_final {
        part.deferral = Some(Deferral::Lookup([chart.scan.lookups.clone(), obstacles.missing_crds].concat()));
    }
    part.objects_as_deployed = as_deployed;
    if let Some(live) = live.filter(|live| is_final || live.is_ok()) {
        part.made = live;
    }
    if !is_final && let Err(LoadError::Input(errors)) = &part.made {
        let postponed = errors.iter().map(|error| {
            let mut warning = RENDER_POSTPONED.warning(error.message.clone());
            warning.labels.clone_from(&error.labels);
            warning.note("the chart calls `lookup`, so it is rendered again after what it looks for is installed")
        });
        part.made = Ok(Made { findings: postponed.collect(), ..Made::default() });
    }
}

impl Obstacles {
    fn find(part: &Part, chart: &ChartRenderer, all: &[Part], coming: &[ApiResource], target: &RenderContext) -> Self {
        let lookups = &chart.scan.lookups;
        let served = chart.scan.asks.answers(&target.apis.helm_capabilities());
        let is_wanted = |api: &&ApiResource| {
            let of_kind = |lookup: &ObjectPattern| ObjectPattern { namespace: None, name: None, ..lookup.clone() };
            let is_asked_for = match chart.scan.asks {
                CapabilityQueries::Anything => part.objects().iter().any(|object| object.is(&api.kind)),
                CapabilityQueries::Only(_) => {
                    [api.api_version(), format!("{}/{}", api.api_version(), api.kind.kind)].iter().any(|name| {
                        !served.contains(name) && part.answers.as_ref().is_some_and(|told| told.contains(name))
                    })
                }
            };
            is_asked_for
                || lookups.iter().any(|lookup| lookup.kind != "*" && of_kind(lookup).matches(&api.kind.named(None, "")))
        };
        let mut missing_crds: Vec<_> = coming.iter().filter(is_wanted).map(crd_of).collect();
        missing_crds.dedup();
        let mut others = all.iter().filter(|other| other.spec.header.name != part.spec.header.name);
        let is_supplied = others.any(|other| lookups.iter().any(|lookup| supplies(other, lookup)));
        Self { missing_crds, follows_others: is_supplied || !part.spec.header.needs.is_empty() }
    }
}

fn crd_of(api: &ApiResource) -> ObjectPattern {
    let plural = if api.plural.is_empty() { "*" } else { &api.plural };
    ObjectPattern { kind: kinds::CRD.to_string(), namespace: None, name: Some(format!("{plural}.{}", api.kind.group)) }
}

fn supplies(part: &Part, lookup: &ObjectPattern) -> bool {
    let is_promised =
        |provided: &Provided| matches!(provided, Provided::Object(pattern) if may_overlap(pattern, lookup));
    part.objects().iter().any(|object| lookup.matches(&patch::placed(object, &part.namespace)))
        || part.spec.header.provides.iter().any(|provided| is_promised(&provided.value))
}

/// A part with a wildcard is taken to fit any other.
fn may_overlap(one: &ObjectPattern, other: &ObjectPattern) -> bool {
    let parts = |pattern: &ObjectPattern| {
        let kind = pattern.kind.split('.').next().map(str::to_lowercase);
        [kind, pattern.namespace.clone(), pattern.name.clone()].map(|part| part.filter(|text| !text.contains('*')))
    };
    parts(one).into_iter().zip(parts(other)).all(|(one, other)| one.is_none() || other.is_none() || one == other)
}
