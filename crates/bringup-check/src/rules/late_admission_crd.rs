use bringup_model::{Finding, Json, Role, Severity, count, glob, kinds};

use crate::payload::propose;
use bringup_plan::Plan;
use bringup_plan::payload::Place;

bringup_model::rule! {
    /// A namespaced object sorts before a CRD that the API server's admission needs for it.
    ///
    /// ## Why it matters
    /// During bootstrap, a release payload's files are applied in name order. Until the ClusterResourceQuota CRD is
    /// served, each request to create a namespaced object hangs and fails, and three of them make the bootstrap time
    /// out. `bringup apply` applies these CRDs first, so only `check --for cvo` reports this.
    ///
    /// ## What to do
    /// Rename the CRD's file as proposed. A lower level isn't always enough, since the component's name sorts too:
    /// `0000_00_fast_` comes after `0000_00_cluster-version-operator_`.
    pub LATE_ADMISSION_CRD = "late-admission-crd"
}

pub(crate) fn find(plan: &Plan, places: &[Place]) -> Vec<Finding> {
    let mut by_name = places.to_vec();
    by_name.sort_by_key(|place| place.file);
    let is_created = |place: &&Place| place.item.namespace().is_some() && place.item.role != Role::Awaited;
    let mut findings = Vec::new();
    let mut merely_marked = Vec::new();
    for (position, crd) in by_name.iter().enumerate() {
        if !crd.item.is(&kinds::CRD) || !plan.knowledge.is_admission_crd(&crd.item.body) {
            continue;
        }
        let mut earlier = by_name[..position].iter().filter(is_created);
        let stalled = plan.knowledge.admission_stalls.get(crd.item.name()).map(Vec::as_slice).unwrap_or_default();
        let is_stalled = |place: &&Place| stalled.iter().any(|kind| glob(kind, &place.item.key.kind.to_string()));
        let affected: Vec<&Place> = earlier.clone().filter(is_stalled).collect();
        if affected.is_empty() {
            merely_marked.extend(earlier.next().filter(|_| stalled.is_empty()).map(|first| (crd, first)));
        } else {
            let severity = if stalled.iter().any(|kind| kind == "*") { Severity::Error } else { Severity::Warning };
            findings.push(report(severity, crd, &affected, &by_name));
        }
    }
    findings.extend(merely_marked.first().map(|(crd, first)| {
        let crds = count(merely_marked.len(), "CRD");
        LATE_ADMISSION_CRD
            .note(format!(
                "{} sorts before {crds} that bootstrap requires, none of which is known to stall it",
                first.item.key
            ))
            .at(crd.item, "", "the first of them")
    }));
    findings
}

fn report(severity: Severity, crd: &Place, affected: &[&Place], places: &[Place]) -> Finding {
    let first = affected[0];
    let finding = LATE_ADMISSION_CRD
        .finding(severity, format!("at bootstrap, the CRD `{}` comes after {}", crd.item.name(), first.item.key))
        .at(crd.item, "", "admission needs this")
        .at(first.item, "", "before this can be created")
        .note(format!(
            "the API server stalls {} before it gets to that CRD",
            count(affected.len(), "namespaced object")
        ));
    if first.file == crd.file {
        return finding.help("move the CRD to the top of the file");
    }
    propose(finding, crd.file, earlier_name(crd, first), places)
}

/// A name that keeps as much of the CRD's own as can be, and sorts before the other file.
fn earlier_name(crd: &Place, other: &Place) -> Option<String> {
    let rest = crd.name().map_or(crd.file, |name| name.rest);
    let components = crd.name().map(|name| name.component).into_iter().chain(["apiserver", "admission", "0"]);
    let levels = other.name().map(|name| name.level).into_iter().chain(["00"]);
    let names =
        components.flat_map(|component| levels.clone().map(move |level| format!("0000_{level}_{component}_{rest}")));
    names.into_iter().find(|name| name.as_str() < other.file)
}
