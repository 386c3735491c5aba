use bringup_model::{DeletePolicy, Json, kinds};

use super::Check;
use crate::Purpose;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// A hook's Job has failed before and is still there, and its delete policy doesn't let Helm replace it.
    ///
    /// ## Why it matters
    /// `before-hook-creation` is the default only if no policy is given. Without it, every later install meets the old
    /// Job and fails. bringup replaces a finished hook, so only `check --for helm` reports this.
    ///
    /// ## What to do
    /// Read the Job's logs and delete it, and add `before-hook-creation` to `helm.sh/hook-delete-policy`.
    pub FAILED_HOOK_LEFT_BEHIND = "failed-hook-left-behind"
}

pub(super) static CHECK: Check = Check::new(check).only_for(Purpose::is_for_helm);

fn check(forecast: &Forecast, findings: &mut Findings) {
    for (id, job) in forecast.plan.items.of_kind(&kinds::JOB) {
        let is_kept = job.hook().is_some_and(|hook| !hook.delete_policies.contains(&DeletePolicy::BeforeCreation));
        if is_kept && forecast.plan.live(job).is_some_and(|live| live.holds("Failed")) {
            let finding = FAILED_HOOK_LEFT_BEHIND
                .error(format!("the hook {} has failed before, and Helm won't replace it", job.key))
                .help("delete that Job, and add `before-hook-creation` to its delete policy");
            findings.add_at(id, "metadata.annotations[helm.sh/hook-delete-policy]", finding);
        }
    }
}
