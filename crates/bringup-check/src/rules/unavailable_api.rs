use bringup_model::{Finding, Json, ObjectKey, kinds};
use bringup_plan::webhook::service_of;
use bringup_plan::{Item, Query};

use super::Check;
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;

bringup_model::rule! {
    /// An aggregated API is registered, but its backend doesn't answer.
    ///
    /// ## Why it matters
    /// Its kinds can't be written, which is an error if the stack has any. Either way no namespace can finish
    /// terminating, and tools that read all of discovery fail.
    ///
    /// ## What to do
    /// Repair the backend, or delete the APIService if it is left over from something that was uninstalled.
    pub UNAVAILABLE_API = "unavailable-api"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

fn key_of(api_version: &str) -> ObjectKey {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    kinds::API_SERVICE.named(None, &format!("{version}.{group}"))
}

fn wanted(forecast: &Forecast) -> Vec<Query> {
    forecast.plan.facts.unavailable_apis.iter().map(|api| Query::one(&key_of(api))).collect()
}

fn is_restored(forecast: &Forecast, key: &ObjectKey) -> bool {
    let service = forecast.object(key).and_then(|api| service_of(api.at("spec")));
    forecast.plan.items.with_key(key).next().is_some()
        || service.is_some_and(|it| super::dead_webhook::is_backend_shipped(forecast, &it))
}

fn described(forecast: &Forecast, key: &ObjectKey, finding: Finding) -> Finding {
    let reason = forecast.object(key).and_then(|api| api.condition("Available")?.text("message"));
    Finding { notes: reason.into_iter().map(str::to_owned).collect(), ..finding }
        .help(format!("repair its backend, or delete {key} if it is left over"))
}

pub(super) fn judge(forecast: &Forecast, item: &Item) -> Finding {
    let key = key_of(item.api_version());
    let finding = UNAVAILABLE_API.error(format!("{key} is not available, and {} needs it", item.key));
    warn_if(
        described(forecast, &key, finding),
        is_restored(forecast, &key).then(|| "installing the stack may restore its backend".to_owned()),
    )
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    for api in
        plan.facts.unavailable_apis.iter().filter(|api| plan.items.active().all(|(_, it)| it.api_version() != *api))
    {
        let key = key_of(api);
        if !is_restored(forecast, &key) {
            let finding = UNAVAILABLE_API.note(format!("{key} is not available; the stack doesn't use it"));
            findings.add(described(forecast, &key, finding).about(key));
        }
    }
}
