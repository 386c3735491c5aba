use std::collections::BTreeMap;

use bringup_model::{Json, ObjectKey, Refusal, kinds};
use bringup_plan::webhook::Request;
use bringup_plan::{ItemId, Presence, Query};

use super::Check;
use crate::Subject;
use crate::findings::{Findings, warn_if};
use crate::forecast::{DryRunPlace, Forecast};
use crate::policy::Bound;
use crate::questions::stripped_fields;

bringup_model::rule! {
    /// A ValidatingAdmissionPolicy denies an object of the stack, or the pods that it would create.
    ///
    /// ## Why it matters
    /// A denied pod shows only as a workload that never becomes ready. bringup asks the API server where it can. It
    /// evaluates the policy itself for a namespace that doesn't exist yet, for a snapshot, and for a policy in the
    /// stack.
    ///
    /// ## What to do
    /// Change the object as the policy's message says, or ask its owner to exempt your namespace.
    pub DENIED_BY_POLICY = "denied-by-policy"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

/// Parts of the names of the fields that the server fills in before a policy sees the object. `trategy` stands for
/// `strategy` and `updateStrategy`.
#[rustfmt::skip]
const DEFAULTED: [&str; 16] = [
    "replicas", "imagePullPolicy", "restartPolicy", "dnsPolicy", "protocol", "trategy", "spec.type", "serviceAccount", "schedulerName",
    "Limit", "Seconds", "priority", "targetPort", "storageClassName", "ownerReferences", "metadata.uid",
];

fn wanted(forecast: &Forecast) -> Vec<Query> {
    let mut queries = Vec::new();
    for bound in Bound::all(forecast).iter().filter(|it| it.policy.has("spec.paramKind")) {
        let unasked = forecast.written().filter(|(_, item)| {
            forecast.dry_run_place(item) != DryRunPlace::Own || forecast.writes(&ObjectKey::of(bound.binding))
        });
        queries.extend(unasked.filter_map(|(_, item)| bound.parameter_query(forecast, item.namespace())));
    }
    queries.retain(|query| query.kind != kinds::SECRET || query.name.is_some());
    queries
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let all = Bound::all(forecast);
    let mut of_server = BTreeMap::new();
    for (id, is_pod, refusal) in forecast.answers.refusals() {
        if let Refusal::Policy(name) = refusal.class() {
            of_server.insert(
                (id, is_pod),
                (name, refusal.message.split_once("denied request: ").map_or(refusal.message.as_str(), |it| it.1)),
            );
        }
    }
    for (id, _) in forecast.written().filter(|_| !all.is_empty() || !of_server.is_empty()) {
        for is_pod in [false, true] {
            let Some((policy, message, doubt)) =
                verdict(forecast, &all, id, is_pod, of_server.get(&(id, is_pod)).copied())
            else {
                continue;
            };
            let item = &forecast.plan.items[id];
            let subject = if is_pod { format!("the pods of {}", item.key) } else { item.key.to_string() };
            let message = item.masked(&message);
            let finding = warn_if(
                DENIED_BY_POLICY.error(format!("the ValidatingAdmissionPolicy `{policy}` denies {subject}: {message}")),
                doubt,
            );
            let finding =
                finding.note("admission will answer \"denied request\"").help("change the object as the policy asks");
            let finding = if is_pod { forecast.downgrade_if_uncertain(id, finding) } else { finding };
            findings.add_by_cause(format!("{policy} {message}"), id, "", finding);
        }
    }
}

/// The denying policy, its message, and any reason to doubt it.
fn verdict(
    forecast: &Forecast,
    all: &[Bound],
    id: ItemId,
    is_pod: bool,
    of_server: Option<(&str, &str)>,
) -> Option<(String, String, Option<String>)> {
    let (plan, item, workload) = (forecast.plan, &forecast.plan.items[id], forecast.workload(id));
    let answer = forecast.answers.accepted(&if is_pod { Subject::Pod(id) } else { Subject::Object(id) });
    // Most objects are no policy's business, and some are large to copy.
    if !is_pod
        && of_server.is_none()
        && !all.iter().any(|it| forecast.request(item).is_some_and(|request| it.covers(request)))
    {
        return None;
    }
    let stripped = workload.filter(|_| is_pod).map(|it| stripped_fields(forecast, it)).unwrap_or_default();
    let mut object = match (is_pod, workload) {
        (true, Some(workload)) => workload.pod.clone(),
        (true, None) => return None,
        (false, Some(_)) if item.is(&kinds::POD) => return None,
        (false, _) => answer.cloned().unwrap_or_else(|| item.payload()),
    };
    if let Some(name) = item.namespace() {
        object["metadata"]["namespace"] = name.into();
    }
    let request =
        if is_pod { forecast.pod_request(&object)? } else { Request { object: &object, ..forecast.request(item)? } };
    let is_changed = |it: &Bound| {
        let parameters = it.parameters(forecast, item.namespace());
        [it.policy, it.binding].into_iter().chain(parameters).any(|it| forecast.writes(&ObjectKey::of(it)))
    };
    let is_faithful = forecast.is_dry_run_faithful(item);
    if let Some((name, message)) = of_server {
        let own: Vec<_> = all.iter().filter(|it| it.policy.name() == name).collect();
        let text = own.first().map(|it| it.policy["spec"].to_string()).unwrap_or_default();
        // The dry run differs from the real request in its user, perhaps its namespace, and what was stripped.
        let reads_user = is_pod && ["userInfo", "authorizer"].iter().any(|it| text.contains(it));
        // Without its first letter, the word is found in either case.
        let reads_namespace = text.replace("namespaceSelector", "").contains("amespace") || text.contains(".resources");
        let holds_anywhere = !reads_namespace && own.iter().any(|it| it.matches(request));
        let is_same = (is_faithful || holds_anywhere) && !reads_user && stripped.iter().all(|it| !text.contains(it));
        let awaits_parameters = own.iter().any(|it| {
            it.parameter_query(forecast, item.namespace())
                .is_some_and(|query| !is_faithful && query.namespace.as_deref() == item.namespace())
        });
        // The stack's form of a binding may no longer deny, and is then not among `own`.
        let is_rebound = plan.items.of_kind(&kinds::ADMISSION_POLICY_BINDING).any(|(_, binding)| {
            binding.is_written() && plan.live(binding).is_some_and(|live| live.at("spec.policyName") == name)
        });
        if is_same && !awaits_parameters && !is_rebound && !own.iter().any(|it| is_changed(it)) {
            return Some((name.to_owned(), message.to_owned(), None));
        }
    }
    let was_passed = answer.is_some() && is_faithful && stripped.is_empty();
    let old = plan.live(item).filter(|_| request.operation == "UPDATE");
    all.iter().filter(|it| it.matches(request) && (!was_passed || is_changed(it))).find_map(|bound| {
        let (message, text) = bound.denial(forecast, request, old)?;
        let lacks_defaults = (is_pod || answer.is_none())
            && DEFAULTED.iter().any(|it| text.contains(it) && !object.to_string().contains(it));
        let is_unread = matches!(plan.facts.namespace(item.namespace().unwrap_or("default")), Presence::Unknown)
            && bound.binding.to_string().contains("namespaceSelector");
        let may_go_first = item.namespace().is_none() && plan.facts.store.get(&ObjectKey::of(bound.binding)).is_none();
        let doubt = (lacks_defaults
            .then_some("the API server may still set a default for the field that the policy tests"))
        .or(is_unread.then_some("the namespace may have labels that exempt it"))
        .or(may_go_first.then_some("the stack may create the policy's binding only after this object"))
        .map(str::to_owned)
        .or_else(|| {
            Some(format!(
                "the mutating webhook `{}` may still change the object",
                forecast.mutator(request, answer.is_some())?
            ))
        });
        Some((bound.policy.name().to_owned(), message, doubt))
    })
}
