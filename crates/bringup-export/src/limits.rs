//! What this bundle does otherwise than `apply` would.

use bringup_model::{Finding, Json, Role, login_in, quoted_list};
use serde_json::Value;

use crate::part::{Layout, Part};
use crate::rules::{chart_frozen, not_guaranteed::NOT_GUARANTEED, secret_in_bundle::SECRET_IN_BUNDLE};
use crate::waits::Wait;
use crate::{BundleFormat, keys};

pub(crate) fn of(layout: &Layout, format: &BundleFormat) -> Vec<Finding> {
    let plan = layout.plan;
    let mut findings = Vec::new();
    for (index, component) in plan.components() {
        let (name, frozen) = (&component.name, layout.order.frozen.get(&index));
        let mut own = Vec::from_iter(frozen.map(|why| chart_frozen::report(name, why)));
        let is_for_argo_cd = matches!(format, BundleFormat::ArgoCd { .. });
        let blind = component.release.as_ref().filter(|_| frozen.is_some() || is_for_argo_cd);
        own.extend(blind.and_then(|release| keys::report(name, release, is_for_argo_cd)));
        let with_role = |role: Role| {
            let items = plan
                .items
                .iter()
                .filter(|(_, item)| item.owner() == index && item.role == role && item.origin.is_written());
            Some(quoted_list(items.map(|(_, item)| &item.key))).filter(|list| !list.is_empty())
        };
        own.extend(with_role(Role::Tombstone).map(|list| NOT_GUARANTEED.note(format!("nothing deletes {list}"))));
        own.extend(
            with_role(Role::CreateOnly)
                .map(|list| NOT_GUARANTEED.note(format!("{list}, meant only to be created, will be updated too"))),
        );
        if !component.deadlines.is_empty() {
            own.push(NOT_GUARANTEED.note(format!("nothing holds `{name}` to its deadline")));
        }
        findings.extend(own.into_iter().map(|it| it.in_component(name).label(component.declared.clone(), "")));
    }
    if matches!(format, BundleFormat::ArgoCd { repository, .. } if repository.starts_with("http") && login_in(repository).is_some())
    {
        let finding = SECRET_IN_BUNDLE.warning("the URL after `--repo` has a login, which goes into every Application");
        findings.push(finding.help("leave it out, and give it to Argo CD with `argocd repo add`"));
    }
    if let Some(pin) = &plan.stack.cluster {
        findings.push(
            NOT_GUARANTEED
                .note("nothing keeps the bundle to the cluster that the stack pins")
                .label(pin.span.clone(), ""),
        );
    }
    for edge in &layout.order.dropped {
        let (to, from) = (plan.describe(edge.to), plan.describe(edge.from));
        findings.push(NOT_GUARANTEED.warning(format!(
            "{to} is waited for before {from} is installed, and may never be ready: {}",
            edge.reason
        )));
    }
    findings.extend(layout.parts.iter().flat_map(|part| of_part(part, format)));
    findings
}

fn of_part(part: &Part, format: &BundleFormat) -> Vec<Finding> {
    let (deployer, mut findings) = (format.name(), Vec::new());
    let has_scripts = matches!(format, BundleFormat::Helm | BundleFormat::Helmfile);
    if !part.waits.untold.is_empty() && !matches!(format, BundleFormat::Flux { .. }) {
        let finding = NOT_GUARANTEED
            .warning(format!("{deployer} can't be told when {} is ready", quoted_list(&part.waits.untold)));
        findings.push(finding.help("write the rule as a condition, or as one field of the status with its values"));
    }
    if !part.waits.unfinished.is_empty() && !has_scripts {
        let list = quoted_list(&part.waits.unfinished);
        findings.push(
            NOT_GUARANTEED
                .warning(format!("{deployer} waits for {list}, which may be ready only once a later part is in")),
        );
    }
    for wait in part.waits.after.iter().filter(|_| !has_scripts) {
        if let Wait::Operator { subscription, needs_approval: true } = wait {
            let finding =
                NOT_GUARANTEED.warning(format!("{deployer} doesn't approve the first InstallPlan of {subscription}"));
            findings.push(finding.help("approve it by hand, and the rest follows"));
        }
    }
    let chart = part.chart.and_then(|release| release.reference.as_ref());
    if let Some(chart) = chart.filter(|chart| chart.plain_http && matches!(format, BundleFormat::ArgoCd { .. })) {
        let finding = NOT_GUARANTEED.warning(format!("Argo CD must be told that `{}` has no TLS", chart.repository));
        findings
            .push(finding.help("give it a repository Secret with `enableOCI` and `insecureOCIForceHttp` set to true"));
    }
    if matches!(format, BundleFormat::Helmfile) && part.values().is_some_and(has_reference) {
        findings.push(NOT_GUARANTEED.warning(format!(
            "helmfile resolves the `ref+` in the values of `{}`, where bringup takes it as text",
            part.name
        )));
    }
    findings
}

fn has_reference(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains("ref+"))
        || value.items("").iter().chain(value.entries("").map(|(_, inner)| inner)).any(has_reference)
}
