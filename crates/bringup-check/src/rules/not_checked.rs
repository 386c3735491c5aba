use std::collections::BTreeSet;

use bringup_model::{Json, Refusal, count, kinds, quoted_list};
use bringup_plan::{FactSource, Presence, is_always_there};

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// Something couldn't be checked, because there was no cluster, no permission or no response.
    ///
    /// ## Why it matters
    /// A check without errors says nothing about what it skipped, so the install could still fail there.
    ///
    /// ## What to do
    /// Check against the cluster, with the credentials that will install. Where CI can't reach it, commit the file from
    /// `bringup snapshot`, and pass it as `--snapshot`.
    pub NOT_CHECKED = "not-checked"
}

pub(super) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    let (plan, facts) = (forecast.plan, &forecast.plan.facts);
    if forecast.written().next().is_none() {
        return;
    }
    match facts.source {
        FactSource::Assumed => {
            let platform = forecast.platform().unwrap_or("generic");
            let mut finding = NOT_CHECKED.note(format!(
                "checked without a cluster, for {platform} {}: nodes, quotas, policies and existing objects \
                 were not checked",
                facts.kube_version
            ));
            let used: BTreeSet<_> = forecast
                .written()
                .filter_map(|(_, item)| item.namespace())
                .map(|it| kinds::NAMESPACE.named(None, it))
                .collect();
            let assumed: Vec<_> = used
                .iter()
                .filter(|it| !is_always_there(it) && !plan.shipped.contains(it))
                .map(|it| &it.name)
                .collect();
            finding.notes.extend(
                (!assumed.is_empty()).then(|| format!("these namespaces must exist already: {}", quoted_list(assumed))),
            );
            findings.add(finding);
        }
        FactSource::Snapshot => findings.add(
            NOT_CHECKED
                .note("checked against a snapshot: dry runs, permissions and running pods' resource use were skipped"),
        ),
        FactSource::Live => {}
    }
    if let Some(error) = facts.unread.values().next() {
        let kinds: BTreeSet<_> = facts.unread.keys().map(|query| &query.kind.kind).collect();
        findings.add(
            NOT_CHECKED
                .note(format!("skipped what depends on {}, which couldn't be read", quoted_list(kinds)))
                .note(&error.message),
        );
    }
    let refused = |complaint| forecast.answers.refusals().filter(move |(.., it)| it.class() == complaint);
    let undecided = || [Refusal::Undecided, Refusal::Unavailable, Refusal::StorageDown].into_iter().flat_map(refused);
    if super::missing_rights::is_read_only(forecast) {
        findings.add(NOT_CHECKED.note(
            "the credentials are read-only, so all dry runs were skipped: validation and admission were \
             checked locally",
        ));
    } else if let skipped @ 1.. = refused(Refusal::Rights).count() {
        findings.add(NOT_CHECKED.note(format!(
            "skipped {} for lack of permissions: those objects and pods were checked locally",
            count(skipped, "dry run")
        )));
    }
    if let Some((id, _, refusal)) = undecided().next() {
        let words = plan.items[id].masked(&refusal.message);
        findings.add(
            NOT_CHECKED
                .note(format!("the API server gave no usable answer for {}", count(undecided().count(), "dry run")))
                .note(words),
        );
    }
    let has_no_nodes = facts.store.covers(&kinds::NODE, None)
        && forecast.nodes.is_empty()
        && !matches!(facts.namespace("default"), Presence::Unknown);
    if has_no_nodes && forecast.written_workloads().any(|it| it.is_due) {
        findings.add(NOT_CHECKED.note("the cluster has no nodes yet, so pod scheduling wasn't checked"));
    }
}
