use std::collections::BTreeMap;

use bringup_model::{Finding, Json, Severity, count, kinds};

use crate::payload::propose;
use bringup_plan::Plan;
use bringup_plan::payload::Place;

bringup_model::rule! {
    /// An object in an OpenShift release payload comes before its CRD or its namespace.
    ///
    /// ## Why it matters
    /// A first install starts all run levels at once and retries, so it usually succeeds. An update finishes each level
    /// before the next, so it waits for ever. A first install hangs too if both files are in the same level and
    /// component, or have a Job between them.
    ///
    /// ## What to do
    /// Rename the CRD's or the namespace's file as proposed, or move the object to a later level.
    pub RUN_LEVEL_INVERSION = "run-level-inversion"
}

/// The orders that never get past the object, the gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Deadlock {
    Always,
    OnUpdate,
    /// Its level's components run side by side, and a retry succeeds.
    Never,
}

pub(crate) fn find(plan: &Plan, places: &[Place]) -> Vec<Finding> {
    let positions: BTreeMap<_, _> = places.iter().enumerate().map(|(position, place)| (place.id, position)).collect();
    let mut inversions: BTreeMap<usize, Vec<(Deadlock, usize)>> = BTreeMap::new();
    for (position, place) in places.iter().enumerate() {
        let namespace = place.item.namespace().map(|name| kinds::NAMESPACE.named(None, name));
        let namespace = namespace.and_then(|key| Some(plan.items.with_key(&key).next()?.0));
        let needed = [plan.shipped_crd(&place.item.key.kind), namespace].into_iter().flatten();
        for later in needed.filter_map(|id| positions.get(&id).copied()).filter(|later| *later > position) {
            let has_job_between = places[position..later].iter().any(|it| it.item.is(&kinds::JOB));
            let deadlock = match &places[later] {
                needed if needed.chain == place.chain || has_job_between => Deadlock::Always,
                needed if needed.stage != place.stage => Deadlock::OnUpdate,
                _ => Deadlock::Never,
            };
            inversions.entry(later).or_default().push((deadlock, position));
        }
    }
    inversions.iter().filter_map(|(needed, users)| report(plan, places, &places[*needed], users)).collect()
}

fn report(plan: &Plan, places: &[Place], needed: &Place, users: &[(Deadlock, usize)]) -> Option<Finding> {
    let (deadlock, position) = *users.iter().min()?;
    let (user, earliest) = (&places[position], &places[users[0].1]);
    let (what, key) = (if needed.item.is(&kinds::CRD) { "CRD" } else { "namespace" }, &user.item.key);
    let levels = format!("{key} is at level {}, and its {what} at level {}", user.stage_name(), needed.stage_name());
    let (severity, message, effect) = match deadlock {
        Deadlock::Always => (
            Severity::Error,
            format!("{key} is applied strictly before its {what}"),
            "neither an install nor an update gets past it",
        ),
        // OpenShift's own payload has such objects, in namespaces that every cluster has had since its install.
        Deadlock::OnUpdate if needed.item.is(&kinds::NAMESPACE) => {
            (Severity::Warning, levels, "an update deadlocks on it if the namespace is new in that release")
        }
        Deadlock::OnUpdate if plan.live(needed.item).is_some() => (
            Severity::Warning,
            levels,
            "this cluster has it already, but an update would deadlock on a cluster that doesn't",
        ),
        Deadlock::OnUpdate => (
            Severity::Error,
            levels,
            "an install succeeds after retries, but the update that adds both objects deadlocks",
        ),
        Deadlock::Never => (
            Severity::Note,
            format!("{key} and its {what} are in different components of level {}", user.stage_name()),
            "nothing orders them, so the object may need a retry",
        ),
    };
    let mut finding = RUN_LEVEL_INVERSION
        .finding(severity, message)
        .at(user.item, "", "")
        .at(needed.item, "", "it needs this")
        .note(effect);
    if users.len() > 1 {
        finding = finding.note(format!("this also applies to {}", count(users.len() - 1, "other object")));
    }
    Some(match deadlock {
        Deadlock::Never => finding,
        _ if earliest.file == needed.file => finding.help(format!("move the {what} to the top of the file")),
        _ => propose(finding, needed.file, earlier_name(needed, earliest), places),
    })
}

/// A name that comes first in every order: early in the user's own chain, or else at the level before it.
fn earlier_name(needed: &Place, user: &Place) -> Option<String> {
    let (own, other) = (needed.name(), user.name()?);
    let rest = own.map_or(needed.file, |name| name.rest);
    let bare = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "_-".contains(c));
    let in_chain = ["00", "000"].map(|number| format!("0000_{}_{}_{number}_{bare}", other.level, other.component));
    let lower = other.level.parse::<u32>().ok().and_then(|level| level.checked_sub(1)).map(|level| {
        let component = own.map_or(other.component, |name| name.component);
        format!("0000_{level:0width$}_{component}_{rest}", width = other.level.len())
    });
    in_chain.into_iter().chain(lower).find(|name| name.as_str() < user.file)
}
