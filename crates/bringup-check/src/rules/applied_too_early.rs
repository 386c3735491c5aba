use std::collections::BTreeSet;

use bringup_model::gitops::wave;
use bringup_model::{Component, Json, Role, kinds};
use bringup_plan::{Action, Because, Change, ItemId, KindSource, Plan, Strength};

use super::Check;
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;
use crate::{Deployer, Purpose};

bringup_model::rule! {
    /// Another deployment tool would apply an object before its CRD, its namespace or its webhook is ready.
    ///
    /// ## Why it matters
    /// kubectl and Helm look up every kind before they write anything, so a custom resource fails with "no matches for
    /// kind" even if its CRD comes first in the same file or chart. Neither waits for a webhook. bringup orders these
    /// objects itself, so only `check --for` reports this.
    ///
    /// ## What to do
    /// Install in two steps, and wait between them. In a chart, move the CRD to `crds/`. In Argo CD, use sync waves.
    pub APPLIED_TOO_EARLY = "applied-too-early"
}

pub(super) static CHECK: Check = Check::new(check).only_for(|purpose| matches!(purpose, Purpose::For(_)));

/// Whether `needs` lead from one component to the other.
fn is_needed(components: &[Component], user: usize, other: usize) -> bool {
    let (mut reached, mut open) = (BTreeSet::new(), vec![user]);
    while let Some(next) = open.pop() {
        let needs = components[next].needs.iter();
        let needed = needs.filter_map(|need| components.iter().position(|it| it.name == need.value));
        open.extend(needed.filter(|index| reached.insert(*index)));
    }
    reached.contains(&other)
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let Purpose::For(deployer) = findings.purpose else { return };
    let plan = forecast.plan;
    for (id, item) in forecast.written() {
        if plan.facts.apis.find(&item.key.kind, item.version()).is_none() {
            check_kind(plan, findings, deployer, id);
        }
        let namespace =
            item.namespace().and_then(|name| plan.items.with_key(&kinds::NAMESPACE.named(None, name)).next());
        if let Some((later, namespace)) = namespace
            .filter(|(_, it)| it.change == Change::Create && it.origin.is_written() && it.owner() == item.owner())
            && later > id
            && deployer == Deployer::Kubectl
        {
            let finding = APPLIED_TOO_EARLY
                .error(format!("kubectl would apply {} before {}, which is then not found", item.key, namespace.key));
            findings.add_by_cause(
                namespace.key.to_string(),
                id,
                "metadata.namespace",
                finding.help("put the Namespace first"),
            );
        }
    }
    for edge in plan.graph.edges.iter().filter(|it| it.because == Because::Webhook && it.strength >= Strength::Firm) {
        let (Action::Apply(from), Action::Apply(id)) = (&plan.graph[edge.from].action, &plan.graph[edge.to].action)
        else {
            continue;
        };
        let (webhook, item) = (&plan.items[*from], &plan.items[*id]);
        let is_together = webhook.owner() == item.owner()
            && (deployer != Deployer::ArgoCd || wave(&webhook.body) >= wave(&item.body));
        if is_together && webhook.change == Change::Create && webhook.has("webhooks") && !item.has("webhooks") {
            let finding = APPLIED_TOO_EARLY
                .warning(format!(
                    "{} must go through {}, and nothing waits until that webhook answers",
                    item.key, webhook.key
                ))
                .note("the request either fails with \"failed calling webhook\" or bypasses the webhook")
                .help("apply it in a later step");
            findings.add_by_cause(webhook.key.to_string(), *id, "", finding);
        }
    }
}

fn check_kind(plan: &Plan, findings: &mut Findings, deployer: Deployer, id: ItemId) {
    let item = &plan.items[id];
    let (source, component, crd) = match plan.kind_source(&item.key.kind, item.version()) {
        KindSource::Crd(crd) if item.resource.is_some() => {
            (plan.items[crd].key.to_string(), plan.items[crd].owner(), Some(&plan.items[crd]))
        }
        KindSource::RunTime { component, .. } => ("the CRD that an operator registers".to_owned(), component, None),
        _ => return,
    };
    // The controller is running already, with its CRDs.
    if plan.stack.gitops.as_ref().is_some_and(|gitops| gitops.controller.reads(&item.key.kind)) {
        return;
    }
    let skips_dry_run = plan.stack.syncs_with(item, "SkipDryRunOnMissingResource");
    let (is_fine, help) = match deployer {
        _ if component != item.owner() => (
            is_needed(&plan.stack.components, item.owner(), component),
            "install that component first, and wait until the CRD is Established",
        ),
        Deployer::Kubectl => (false, "apply the CRD first, and `kubectl wait --for=condition=Established` for it"),
        // A Kustomization waits for its CRDs.
        Deployer::Flux if item.release.is_none() => {
            (crd.is_some(), "put it in a later Kustomization, with `dependsOn`")
        }
        Deployer::Helm | Deployer::Flux => {
            let is_late_hook = item.events.iter().any(|event| event.name().starts_with("post-"));
            // helmfile makes a chart of a folder, and puts its CRDs into `crds/`.
            let is_wrapped = item.release.is_none() && plan.stack.components[item.owner()].imported.is_some();
            (
                crd.is_some_and(|it| it.role == Role::ChartCrd || is_wrapped) || is_late_hook,
                "move the CRD to the chart's `crds/`, or to a chart of its own",
            )
        }
        Deployer::ArgoCd => (
            crd.map_or(skips_dry_run, |crd| wave(&crd.body) <= wave(&item.body)),
            "give it a later sync wave, and the sync option `SkipDryRunOnMissingResource=true`",
        ),
    };
    if !is_fine {
        let finding = APPLIED_TOO_EARLY
            .error(format!("{} would be applied before {source} is established", item.key))
            .note(format!("the request fails with: no matches for kind \"{}\"", item.key.kind.kind))
            .help(help);
        let doubt = (component != item.owner()).then(|| {
            format!(
                "it comes from `{}`, which is not declared to be installed first",
                plan.stack.components[component].name
            )
        });
        findings.add_by_cause(
            format!("{} {component} {}", item.owner(), item.key.kind.group),
            id,
            "kind",
            warn_if(finding, doubt),
        );
    }
}

#[cfg(test)]
mod tests {
    use bringup_model::{Source, Spanned};

    use super::*;

    #[test]
    fn needs_that_branch_and_join_are_followed_once() {
        let span = Source::new("bringup.yaml", "x").span(0..1);
        let need = |index: usize| Spanned { value: index.to_string(), span: span.clone() };
        let component = |index: usize| Component {
            name: index.to_string(),
            needs: (1..index).map(need).collect(),
            ..Component::default()
        };
        let components: Vec<_> = (0..60).map(component).collect();
        assert!(is_needed(&components, 59, 1) && !is_needed(&components, 59, 0));
    }
}
