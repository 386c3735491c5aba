use bringup_model::{FieldPath, Json, ObjectKey, kinds};
use bringup_plan::Change;

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;
use crate::limit_range::{Breach, judge_claim, judge_pod};

bringup_model::rule! {
    /// A pod or a claim asks for more or less than a LimitRange of its namespace allows.
    ///
    /// ## Why it matters
    /// The workload is accepted, and its pods are refused. A LimitRange also gives containers a default limit, which
    /// refuses any container that requests more than that and states no limit of its own.
    ///
    /// ## What to do
    /// Change the requests and limits, or ask the namespace's administrator to widen the range.
    pub LIMIT_RANGE_VIOLATION = "limit-range-violation"
}

pub(super) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    for (id, item) in forecast.written().filter(|(_, item)| item.template().is_some() || item.is(&kinds::CLAIM)) {
        let workload = forecast.workload(id);
        for range in forecast.objects(&kinds::LIMIT_RANGE, item.namespace()) {
            let mut breaches = match workload {
                Some(workload) if workload.is_admitted => Vec::new(),
                Some(workload) => judge_pod(range, workload.spec())
                    .into_iter()
                    .map(|it| Breach { path: workload.path(&it.path), ..it })
                    .collect(),
                None => judge_claim(range, &item.body),
            };
            for (path, claim) in FieldPath::from("spec.volumeClaimTemplates[*]").expand(&item.body) {
                let found = judge_claim(range, claim).into_iter().filter(|_| item.change == Change::Create);
                breaches.extend(found.map(|it| Breach { path: path.join(&it.path), ..it }));
            }
            let Some((first, others)) = breaches.split_first() else { continue };
            let subject = if workload.is_some() { format!("the pods of {}", item.key) } else { item.key.to_string() };
            let mut finding = LIMIT_RANGE_VIOLATION
                .error(format!("{} forbids {subject}: {}", ObjectKey::of(range), first.message))
                .help("set requests and limits within the range");
            finding.notes.extend(others.iter().map(|it| format!("`{}`: {}", it.path, it.message)));
            let finding = forecast.downgrade_if_uncertain(id, finding);
            findings.add_by_cause(format!("{} {}", ObjectKey::of(range), first.message), id, &first.path, finding);
        }
    }
    for workload in &forecast.embedded {
        for range in forecast.objects(&kinds::LIMIT_RANGE, workload.item.namespace()) {
            let Some(first) = judge_pod(range, workload.spec()).into_iter().next() else { continue };
            let (range, key) = (ObjectKey::of(range), &workload.item.key);
            let finding = LIMIT_RANGE_VIOLATION.error(format!("{range} forbids the pods of {key}: {}", first.message));
            let finding = workload.downgrade_if_uncertain(finding.help("set requests and limits within the range"));
            findings.add_by_cause(
                format!("{range} {}", first.message),
                workload.id,
                workload.path(&first.path),
                finding,
            );
        }
    }
}
