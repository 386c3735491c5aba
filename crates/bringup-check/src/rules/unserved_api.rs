use bringup_model::{ApiResource, Apis, Finding, Schema, quoted_list};
use bringup_plan::Item;

use crate::findings::warn_if;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// An object has an API version that the cluster doesn't serve: it was removed, is too new, or is switched off.
    ///
    /// ## Why it matters
    /// The API server answers "no matches for kind". bringup doesn't rewrite the version, since fields differ between
    /// versions. For a custom resource, the versions are those of the CRD that will be in force.
    ///
    /// ## What to do
    /// Move the object to a served version, or use a release of the chart that fits the cluster.
    pub UNSERVED_API = "unserved-api"
}

/// `None` if no version of the kind is known.
pub(super) fn judge(forecast: &Forecast, item: &Item) -> Option<Finding> {
    let (plan, kind, given) = (forecast.plan, &item.key.kind, item.api_version());
    let version = plan.facts.version();
    let history =
        plan.knowledge.apis.iter().find(|api| api.api_version == given && api.resources().any(|it| it.kind == *kind));
    let namesakes = plan
        .apis
        .iter()
        .filter(|api| api.kind.kind == kind.kind && Apis::is_builtin(&api.kind) && !kind.group.contains('.'));
    let mut served: Vec<_> = plan.apis.versions(kind).iter().map(ApiResource::api_version).collect();
    if served.is_empty() {
        served.extend(namesakes.map(ApiResource::api_version));
    }
    let crd = plan.shipped_crd(kind);
    if history.is_none() && served.is_empty() && crd.is_none() {
        return None;
    }
    let reason = match history {
        Some(api) if api.is_removed_in(version) => format!("it was removed in Kubernetes {}", api.removed.as_deref()?),
        Some(api) if api.is_to_come_in(version) => format!("it needs Kubernetes {} or later", api.added.as_deref()?),
        Some(api) if api.opt_in => "it is off unless the API server's `--runtime-config` enables it".to_owned(),
        _ if crd.is_some() => "the stack's CRD has no such served version".to_owned(),
        _ => "there are no matches for the kind in that version".to_owned(),
    };
    let is_settled = crd.is_some()
        || history.is_some_and(|api| {
            api.is_removed_in(version) || api.is_to_come_in(version) && plan.facts.is_version_known()
        });
    let is_open = history.is_some()
        || given.contains("alpha")
        || given.contains("beta")
        || version.minor > Schema::BUILTIN_VERSION.minor;
    let doubt = if is_settled {
        None
    } else if forecast.is_assumed() && is_open {
        Some("without a cluster, only the default APIs are known".to_owned())
    } else if Apis::is_builtin(kind) || history.is_some() {
        None
    } else {
        super::unknown_kind::possible_crd_source(forecast, item)
    };
    let mut finding = UNSERVED_API
        .error(format!("`{given}` is not served for {}: {reason}", item.key))
        .note(format!("the cluster's version is {}", plan.facts.kube_version));
    finding.help = match history.and_then(|api| api.instead.as_ref()) {
        _ if !served.is_empty() => Some(format!("use a served version: {}", quoted_list(served))),
        instead => instead.map(|instead| format!("use {instead}")),
    };
    Some(warn_if(finding, doubt))
}
