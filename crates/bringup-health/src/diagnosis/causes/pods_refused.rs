use bringup_model::{Json, ObjectKey, Quantity, Refusal, kinds, quoted_list};
use bringup_plan::remedies::critical_pod_without_quota::covers_class;
use bringup_plan::rules::CRITICAL_POD_WITHOUT_QUOTA;
use bringup_plan::rules::webhook_blocks_own_backend::WEBHOOK_BLOCKS_OWN_BACKEND;
use bringup_plan::workload::is_live;
use bringup_plan::{CRITICAL_CLASSES, PodTemplate, Presence, critical_quota};
use jiff::Timestamp;
use serde_json::Value;

use super::{Inspector, Subjects, backend_unavailable, missing_object};
use crate::diagnosis::cause::Spot;
use crate::diagnosis::walk::{Walk, between, last_seen, time, words};
use crate::diagnosis::{Cause, Need, Outlook};

bringup_model::rule! {
    /// The API server accepted a workload, but refuses its pods.
    ///
    /// ## Why it matters
    /// Pod security, quotas, limit ranges, security context constraints and most policies apply to pods, not to the
    /// workloads that create them. So there is no pod to look at, and the rollout stays at 0 of 1.
    ///
    /// ## What to do
    /// The API server's message names the rule. Change the pod to meet it, or ask the rule's owner. Controllers back
    /// off for up to 17 minutes, so use `kubectl rollout restart` to retry at once.
    PODS_REFUSED = "pods-refused"
}

/// A Deployment whose ReplicaSet is refused, or can't be read, says so itself.
pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["Deployment.apps"]), inspect };

const WEBHOOKS: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/// What refused, the kinds that configure that, the field of a container to blame, and what to do.
type Plugin = (&'static str, &'static [&'static str], &'static str, &'static str);

fn plugin(refusal: Refusal) -> Option<Plugin> {
    const POLICIES: &[&str] = &["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];
    const LIMITS: &[&str] = &["ResourceQuota", "LimitRange"];
    Some(match refusal {
        Refusal::Webhook(_) => ("an admission webhook", WEBHOOKS, "name", "change the pod as the webhook asks"),
        Refusal::Policy(_) => ("an admission policy", POLICIES, "name", "change the pod as the policy asks"),
        Refusal::PodSecurity => (
            "pod security",
            &["Namespace"],
            "securityContext",
            "remove the settings that the level forbids, or have the namespace's label \
             `pod-security.kubernetes.io/enforce` changed",
        ),
        Refusal::SecurityContextConstraints => (
            "every security context constraint",
            &["SecurityContextConstraints", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"],
            "securityContext",
            "remove the forbidden settings, or have the service account granted an SCC that allows them",
        ),
        Refusal::QuotaNeedsRequests => (
            "a quota",
            LIMITS,
            "resources",
            "set these resources on every container, or give the namespace a LimitRange with defaults",
        ),
        Refusal::QuotaExceeded => {
            ("a quota", LIMITS, "resources", "request fewer resources, or ask an administrator to raise the quota")
        }
        Refusal::NoCoveringQuota => {
            ("the lack of a quota", LIMITS, "resources", "add a ResourceQuota that covers these pods")
        }
        Refusal::LimitRange => {
            ("a limit range", LIMITS, "resources", "keep the resources within the namespace's LimitRange")
        }
        Refusal::Invalid => ("validation", LIMITS, "name", "fix the field that the API server names"),
        _ => return None,
    })
}

fn inspect<'a>(walk: &mut Walk<'a>, deployment: &'a Value) {
    let of_set = deployment.condition("Progressing").filter(|it| it["reason"] == "ReplicaSetCreateError");
    // The condition may also be that of an earlier ReplicaSet, which has no pod to show for it.
    let has_no_sets = walk.children(deployment, &kinds::REPLICA_SET).is_empty()
        && deployment.number("metadata.generation") == Some(1);
    if let Some(condition) = of_set.or(deployment.condition("ReplicaFailure").filter(|_| has_no_sets)) {
        refused(walk, deployment, condition.text_or_empty("message"), time(condition, "lastUpdateTime"));
    }
}

pub(super) fn of_workload<'a>(walk: &mut Walk<'a>, workload: &'a Value, pods: &[&'a Value]) {
    let live = i64::try_from(pods.iter().filter(|pod| is_live(pod)).count()).unwrap_or(i64::MAX);
    let (lacks_pods, has_condition) = match workload.text_or_empty("kind") {
        "DaemonSet" => (live < workload.number("status.desiredNumberScheduled").unwrap_or_default().max(1), false),
        "Job" => (live == 0, false),
        "StatefulSet" => (live < workload.number("spec.replicas").unwrap_or(1), false),
        _ => (workload.holds("ReplicaFailure"), true),
    };
    if !lacks_pods {
        return;
    }
    // An event outlasts its cause, so it counts only if no pod was created after it.
    let newest = pods.iter().filter_map(|pod| time(pod, "metadata.creationTimestamp")).max();
    let is_starting = workload["kind"] == "StatefulSet" && pods.iter().any(|pod| !pod.holds("Ready"));
    let event = walk.warning(workload, &["FailedCreate"]).filter(|event| last_seen(event) >= newest && !is_starting);
    // A ReplicaSet's condition keeps the first refusal's words, even once it is refused for another reason.
    let condition = workload.condition("ReplicaFailure").filter(|it| has_condition && it["reason"] == "FailedCreate");
    match (event, condition) {
        (Some(event), _) => refused(walk, workload, words(event), last_seen(event)),
        (None, Some(it)) => refused(walk, workload, it.text_or_empty("message"), time(it, "lastTransitionTime")),
        (None, None) => {}
    }
}

fn refused<'a>(walk: &mut Walk<'a>, workload: &'a Value, words: &str, attempted: Option<Timestamp>) {
    let words = words.trim_start_matches("Error creating: ");
    let namespace = workload.namespace();
    let subject = ObjectKey::of(walk.workload());
    if let Some(key) = absent_object(words, namespace) {
        return missing_object::report(walk, &key, "the API server", words);
    }
    let refusal = Refusal::of_quote(words);
    if let Refusal::WebhookDown(name) = refusal
        && let Some(configuration) = backend_unavailable::served_only_by(walk, name, workload)
    {
        let message = format!("{configuration} refuses the pods of its own backend, {subject}");
        let cause = Cause::new(&WEBHOOK_BLOCKS_OWN_BACKEND, &configuration, Outlook::Final, message)
            .says("the API server", words)
            .help("exclude their namespace with a `namespaceSelector`, or delete the webhook until the backend runs");
        return walk.report(cause.unless(walk.supply(Need::Kinds(WEBHOOKS, None)), attempted));
    }
    if backend_unavailable::follow_webhook(walk, words) {
        return;
    }
    if refusal == Refusal::NoCoveringQuota && CRITICAL_CLASSES.iter().any(|it| words.contains(it)) {
        return lacks_critical_quota(walk, workload, words);
    }
    let Some((plugin, settings, field, help)) = plugin(refusal) else {
        // Such as a timeout, a quota whose usage isn't counted yet, or a webhook whose backend looks well.
        let cause =
            Cause::new(&PODS_REFUSED, &subject, Outlook::MayHeal, format!("the pods of {subject} can't be created"));
        return walk.report(cause.says("the API server", words));
    };
    let mut cause =
        Cause::new(&PODS_REFUSED, &subject, Outlook::Final, format!("{plugin} refuses the pods of {subject}"))
            .says("the API server", words)
            .at(Spot::Container(field))
            .help(help)
            .unless(walk.supply(Need::Kinds(settings, namespace)), attempted);
    if refusal == Refusal::QuotaExceeded
        && let Some(reason) = room_to_come(walk, namespace, words)
    {
        cause = cause.reprieved(reason);
    }
    walk.report(cause);
}

fn absent_object(words: &str, namespace: Option<&str>) -> Option<ObjectKey> {
    let account =
        between(words, "serviceaccount \"", "\" not found").map(|it| kinds::SERVICE_ACCOUNT.named(namespace, it));
    account
        .or_else(|| {
            Some(kinds::PRIORITY_CLASS.named(None, between(words, "no PriorityClass with name ", " was found")?))
        })
        .or_else(|| Some(kinds::RUNTIME_CLASS.named(None, between(words, "RuntimeClass \"", "\" not found")?)))
}

fn lacks_critical_quota<'a>(walk: &mut Walk<'a>, workload: &'a Value, words: &str) {
    let namespace = workload.namespace().unwrap_or_default();
    let class =
        PodTemplate::of(workload).and_then(|it| it.spec.text("priorityClassName")).unwrap_or(CRITICAL_CLASSES[0]);
    let message = format!("pods of {} need a quota in the namespace `{namespace}`", quoted_list(CRITICAL_CLASSES));
    let mut cause =
        Cause::new(&CRITICAL_POD_WITHOUT_QUOTA, &kinds::NAMESPACE.named(None, namespace), Outlook::Final, message)
            .says("the API server", words)
            .at(Spot::Pod(&["priorityClassName"]))
            .unless(walk.supply(Need::Kinds(&["ResourceQuota"], Some(namespace))), None);
    if walk.list(&kinds::RESOURCE_QUOTA, Some(namespace)).iter().any(|quota| covers_class(quota, class)) {
        cause = cause.reprieved("there is such a quota now").help("wait for the next attempt, or restart the rollout");
    } else {
        cause.manifest = Some(critical_quota(namespace, CRITICAL_CLASSES));
        cause = cause.help("apply this ResourceQuota, which has no cap");
    }
    walk.report(cause);
}

/// Reads "exceeded quota: NAME, requested: cpu=2,pods=1, used: …".
fn room_to_come(walk: &mut Walk, namespace: Option<&str>, words: &str) -> Option<&'static str> {
    let key = kinds::RESOURCE_QUOTA.named(namespace, between(words, "exceeded quota: ", ",")?);
    let quota = match walk.get(&key) {
        Presence::Present(quota) => quota,
        Presence::Absent => return Some("the quota is gone now"),
        Presence::Unknown => return None,
    };
    let requests = between(words, "requested: ", ", used")?.split(',').filter_map(|entry| entry.split_once('='));
    let fits = |with_others: bool| {
        requests.clone().all(|(name, amount)| {
            let used = Quantity::of(&quota.at("status.used")[name]).filter(|_| with_others).unwrap_or(Quantity::ZERO);
            Quantity::of(&quota.at("spec.hard")[name])
                .zip(Quantity::parse(amount))
                .is_none_or(|(hard, amount)| used + amount <= hard)
        })
    };
    if fits(true) {
        return Some("the quota has room now");
    }
    // A pod that is starting may be the replacement for which an old one will go.
    let may_leave = |pod: &&Value| {
        pod.is_terminating() || (is_live(pod) && (pod.at("spec.restartPolicy") != "Always" || !pod.holds("Ready")))
    };
    (fits(false) && walk.list(&kinds::POD, namespace).iter().any(may_leave))
        .then_some("other pods may finish and free some of the quota")
}
