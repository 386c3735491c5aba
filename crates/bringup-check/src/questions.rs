//! The dry runs and access reviews that are worth a request.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{ApiResource, FieldPath, GroupKind, Json, Refusal, kinds};
use bringup_plan::{CRITICAL_CLASSES, Change, Item, ItemId, Plan, Presence};
use serde_json::{Value, json};

use super::admitted::Workload;
use super::forecast::{DryRunPlace, Forecast};
use super::rules::missing_rights;
use super::sketch::sketch;
use super::{Answers, Right, Subject, policy};

static ACCESS_REVIEW: GroupKind = GroupKind::known("authorization.k8s.io", "SelfSubjectAccessReview");

/// The kinds all of whose rules [`super::validation`] knows.
static DECIDABLE: [&GroupKind; 8] = [
    &kinds::CONFIG_MAP,
    &kinds::SECRET,
    &kinds::SERVICE_ACCOUNT,
    &kinds::NAMESPACE,
    &kinds::ROLE,
    &kinds::ROLE_BINDING,
    &kinds::CLUSTER_ROLE,
    &kinds::CLUSTER_ROLE_BINDING,
];

/// To be sent as a dry run, with strict field validation.
#[derive(Clone, Debug)]
pub struct Question {
    pub subject: Subject,
    pub resource: ApiResource,
    pub body: Value,
    /// The field manager of a server-side apply. Without one, the body is sent as a create.
    pub manager: Option<&'static str>,
    pub force: bool,
}

/// What is still to be asked, given the answers so far.
pub fn questions(plan: &Plan, answers: &Answers) -> Vec<Question> {
    let forecast = Forecast::new(plan, answers);
    let is_new = |subject: &Subject| !answers.given.contains_key(subject);
    let mut rights = BTreeSet::from([Right::everything()]);
    if forecast.is_admin() == Some(false) {
        rights.extend(missing_rights::needed(&forecast).into_keys());
    }
    rights.retain(|right| forecast.written().next().is_some() && is_new(&Subject::Right(right.clone())));
    let mut all: Vec<_> = rights.into_iter().filter_map(|right| review(plan, right)).collect();

    let would_stall = !plan.missing_admission_crds().is_empty();
    let mut sampled = BTreeMap::new();
    for (id, item) in forecast.written().filter(|(_, item)| !would_stall || item.namespace().is_none()) {
        let is_sample = *sampled.entry((&item.key.kind, item.namespace())).or_insert(id) == id;
        all.extend(of_object(&forecast, id, item, is_sample));
        if let Some(workload) = forecast.workload(id).filter(|it| it.is_due || it.live.is_none()) {
            let misses_owner = answers.refusal(&Subject::Pod(id)).is_some_and(|it| {
                matches!(it.class(), Refusal::Webhook(_))
                    && it.message.contains(&format!("\"{}\" not found", item.key.name))
            });
            let subject = Some(if misses_owner { Subject::LonePod(id) } else { Subject::Pod(id) }).filter(is_new);
            all.extend(subject.and_then(|subject| of_pod(&forecast, workload, subject)));
        }
    }
    all
}

fn create(subject: Subject, resource: &ApiResource, body: Value) -> Question {
    Question { subject, resource: resource.clone(), body, manager: None, force: false }
}

fn review(plan: &Plan, right: Right) -> Option<Question> {
    let resource = plan.facts.apis.preferred(&ACCESS_REVIEW)?;
    let attributes =
        json!({"verb": right.verb, "group": right.group, "resource": right.resource, "namespace": right.namespace});
    let body = json!({"apiVersion": resource.api_version(), "kind": resource.kind.kind, "spec": {"resourceAttributes": attributes}});
    Some(create(Subject::Right(right), resource, body))
}

fn of_object(forecast: &Forecast, id: ItemId, item: &Item, is_sample: bool) -> Option<Question> {
    let (plan, answers) = (forecast.plan, forecast.answers);
    let resource = plan.facts.apis.find(&item.key.kind, item.version())?;
    let has_new_schema = plan.shipped_crd(&item.key.kind).is_some_and(|crd| plan.items[crd].is_written());
    let (subject, venue) = (Subject::Object(id), forecast.dry_run_place(item));
    if answers.given.contains_key(&subject) || has_new_schema || venue == DryRunPlace::Nowhere {
        return None;
    }
    if item.change != Change::Update {
        if item.is(&kinds::POD) || DECIDABLE.contains(&&item.key.kind) && !is_in_doubt(forecast, item, is_sample) {
            return None;
        }
        // A refused sketch is asked again whole, so that no error rests on what was left out.
        if item.is(&kinds::CRD) && answers.refusal(&Subject::Sketch(id)).is_none() {
            let first_sketch = answers.is_first_round().then(|| sketch(&item.body))??;
            return Some(create(Subject::Sketch(id), resource, first_sketch));
        }
    }
    let mut body = item.payload();
    if let DryRunPlace::StandIn(namespace) = venue {
        body["metadata"]["namespace"] = namespace.into();
    }
    // An apply would update a namesake, which a hook or a replacement deletes first, and which a stand-in may have.
    let is_apply = venue == DryRunPlace::Own && item.hook().is_none() && item.change != Change::Replace;
    let manager = is_apply.then(|| item.manager());
    Some(Question { manager, force: item.forces || item.migrates, ..create(subject, resource, body) })
}

/// Whether something but validation may refuse an object. One of each kind is tried in any case, for what can't be read.
fn is_in_doubt(forecast: &Forecast, item: &Item, is_sample: bool) -> bool {
    let is_own = forecast.dry_run_place(item) == DryRunPlace::Own;
    let is_intercepted = || {
        forecast.request(item).is_some_and(|request| {
            forecast.webhooks.iter().any(|it| it.is_live && it.webhook.receives(request))
                || policy::is_watched(forecast, request)
        })
    };
    let may_escalate = forecast.is_admin() == Some(false) && item.key.kind.group == kinds::ROLE.group;
    may_escalate || is_sample && is_own || (is_own || is_sample) && is_intercepted()
}

/// The fields of a pod that name what its dry run wouldn't find, though the pod itself will.
pub(crate) fn stripped_fields(forecast: &Forecast, workload: &Workload) -> Vec<&'static str> {
    let (spec, namespace) = (workload.template.spec, workload.item.namespace());
    let is_stand_in = forecast.dry_run_place(workload.item) != DryRunPlace::Own;
    let is_absent =
        |kind: &GroupKind, namespace, name| matches!(forecast.presence(&kind.named(namespace, name)), Presence::Absent);
    let mut fields = Vec::new();
    let account = workload.template.service_account();
    if account != "default" && is_absent(&kinds::SERVICE_ACCOUNT, namespace, account) {
        fields.extend(["serviceAccountName", "serviceAccount"]);
    }
    if let Some(class) = spec.text("priorityClassName") {
        let awaits_quota = CRITICAL_CLASSES.contains(&class)
            && (is_stand_in || forecast.writes_any(&kinds::RESOURCE_QUOTA, namespace));
        if awaits_quota || is_absent(&kinds::PRIORITY_CLASS, None, class) {
            fields.extend(["priorityClassName", "priority", "preemptionPolicy"]);
        }
    }
    if spec.text("runtimeClassName").is_some_and(|class| is_absent(&kinds::RUNTIME_CLASS, None, class)) {
        fields.extend(["runtimeClassName", "overhead"]);
    }
    fields
}

fn of_pod(forecast: &Forecast, workload: &Workload, subject: Subject) -> Option<Question> {
    let (item, mut pod) = (workload.item, workload.sent.clone());
    match forecast.dry_run_place(item) {
        DryRunPlace::Own => {}
        DryRunPlace::StandIn(namespace) => pod["metadata"]["namespace"] = namespace.into(),
        DryRunPlace::Nowhere => return None,
    }
    for field in stripped_fields(forecast, workload) {
        FieldPath::from("spec").key(field).remove(&mut pod);
    }
    if !item.is(&kinds::POD) && matches!(subject, Subject::Pod(_)) {
        // Some policies refuse a pod that has no controller.
        let kind = workload.template.intermediate_kind().unwrap_or(&item.key.kind);
        let uid = "00000000-0000-0000-0000-000000000000";
        let owner = json!({"apiVersion": item.api_version(), "kind": kind.kind, "name": item.key.name, "uid": uid, "controller": true});
        pod["metadata"]["ownerReferences"] = json!([owner]);
    }
    if !item.is(&kinds::POD) || item.name().is_empty() || forecast.plan.live(item).is_some() {
        FieldPath::from("metadata.name").remove(&mut pod);
        pod["metadata"]["generateName"] = format!("{}-", item.key.name.trim_end_matches('-')).into();
    }
    Some(create(subject, forecast.plan.facts.apis.preferred(&kinds::POD)?, pod))
}
