use bringup_model::{Json, ObjectKey, kinds, quoted_list};

use super::Check;
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;
use crate::quota;

bringup_model::rule! {
    /// A quota caps CPU or memory, and a container doesn't say how much it needs.
    ///
    /// ## Why it matters
    /// Such a quota refuses the pod with "must specify", for init containers and hooks too. The workload itself is
    /// accepted. A limit counts as a request, and a LimitRange's defaults count as both.
    ///
    /// ## What to do
    /// Give each container the requests or limits that are named, or add a LimitRange with defaults.
    pub QUOTA_NEEDS_REQUESTS = "quota-needs-requests"
}

pub(super) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    for workload in forecast.written_pods().filter(|it| !it.is_admitted) {
        let (namespace, spec) = (workload.item.namespace(), workload.spec());
        for quota in forecast
            .objects(&kinds::RESOURCE_QUOTA, namespace)
            .into_iter()
            .filter(|it| quota::covers_pod(it, spec) && !workload.precedes(forecast, it))
        {
            let unstated = quota::unstated(quota, spec);
            let Some((_, containers)) = unstated.first() else { continue };
            let (key, names) = (ObjectKey::of(quota), quoted_list(unstated.iter().map(|(name, _)| name)));
            let finding = QUOTA_NEEDS_REQUESTS
                .error(format!("the pods of {} must specify {names}, which {key} caps", workload.item.key))
                .note(format!("the containers that lack them: {}", quoted_list(containers)))
                .help("give each container those `resources`, or add a LimitRange with defaults");
            let place = workload
                .template
                .containers()
                .find(|(_, it)| it["name"] == containers[0])
                .map(|(path, _)| path.key("resources"));
            let are_ranges_known = forecast.is_assumed()
                || forecast.plan.facts.unread.iter().all(|(query, _)| query.kind != kinds::LIMIT_RANGE);
            let doubt = (!are_ranges_known).then(|| "a LimitRange that couldn't be read may have defaults".to_owned());
            findings.add_by_cause(
                key.to_string(),
                workload.id,
                place.unwrap_or_default(),
                warn_if(workload.downgrade_if_uncertain(finding), doubt),
            );
        }
    }
}
