//! States that only the real OLM gets into, with its own reasons.

use serde_json::json;

use super::*;

fn olm(kind: &str, name: &str, spec: &Value, status: &Value) -> Value {
    let metadata = json!({"name": name, "namespace": "ops"});
    json!({"apiVersion": "operators.coreos.com/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec, "status": status})
}

fn subscription(name: &str, status: &Value) -> Value {
    olm("Subscription", name, &json!({"name": name, "source": "index", "sourceNamespace": "ops"}), status)
}

fn store_of(objects: impl IntoIterator<Item = Value>) -> Store {
    let mut store = Store::default();
    objects.into_iter().for_each(|object| store.insert(object));
    store
}

fn outcome(object: &Value, store: &Store) -> String {
    match olm_state(object, store, false).unwrap() {
        OlmState::Ready => "ready".to_owned(),
        OlmState::Waiting(_) => "waits".to_owned(),
        OlmState::Behind(other) => format!("behind {}", other.name()),
        OlmState::Troubled(it) if it.patience == BRIEFLY => format!("fails: {}", it.words),
        OlmState::Troubled(it) if it.patience == A_WHILE => format!("may heal: {}", it.words),
        OlmState::Troubled(it) => format!("{it:?}"),
    }
}

fn condition(kind: &str, reason: &str) -> Value {
    json!({"type": kind, "status": "True", "reason": reason, "message": reason.to_lowercase()})
}

#[test]
fn a_subscription_fails_fast_only_on_what_does_not_pass() {
    let catalog =
        |state| olm("CatalogSource", "index", &json!({}), &json!({"connectionState": {"lastObservedState": state}}));
    let with = |conditions: &[&Value], state| {
        outcome(&subscription("a", &json!({"conditions": conditions})), &store_of([catalog(state)]))
    };
    let unsatisfiable = condition("ResolutionFailed", "ConstraintsNotSatisfiable");
    let unpacking = condition("BundleUnpacking", "UnpackingInProgress");
    let not_unpacked = condition("BundleUnpackFailed", "BundleUnpackFailed");
    assert_eq!(with(&[&unsatisfiable], "READY"), "fails: constraintsnotsatisfiable");
    assert_eq!(with(&[&unsatisfiable], "TRANSIENT_FAILURE"), "behind index");
    assert_eq!(with(&[&unsatisfiable, &unpacking], "READY"), "waits");
    assert_eq!(
        with(&[&condition("ResolutionFailed", "ErrorPreventedResolution")], "READY"),
        "may heal: errorpreventedresolution"
    );
    assert_eq!(with(&[&condition("CatalogSourcesUnhealthy", "UnhealthyCatalogSourceFound")], "READY"), "waits");
    assert_eq!(with(&[&not_unpacked], "READY"), "fails: bundleunpackfailed");
    assert_eq!(with(&[&not_unpacked, &unpacking], "READY"), "may heal: bundleunpackfailed");
}

#[test]
fn a_working_operator_is_ready_despite_its_catalog_and_a_failed_plan_is_final() {
    let conditions = [condition("ResolutionFailed", "ConstraintsNotSatisfiable")];
    let status = json!({"installedCSV": "a.v1", "currentCSV": "a.v1", "installPlanRef": {"name": "p"}, "conditions": conditions});
    let with = |csv: &str, plan: &str| {
        let plan = olm("InstallPlan", "p", &json!({"approved": true}), &json!({"phase": plan, "message": "bad CRD"}));
        let csv = olm("ClusterServiceVersion", "a.v1", &json!({}), &json!({"phase": csv}));
        outcome(&subscription("a", &status), &store_of([plan, csv]))
    };
    assert_eq!(with("Succeeded", "Complete"), "ready");
    assert_eq!(with("Pending", "Installing"), "behind a.v1");
    assert_eq!(with("Pending", "Failed"), "fails: bad CRD");
}

#[test]
fn a_csv_and_an_extension_fail_fast_only_where_olm_does_not_start_over() {
    let csv = |phase, reason| {
        outcome(
            &olm("ClusterServiceVersion", "a", &json!({}), &json!({"phase": phase, "reason": reason})),
            &Store::default(),
        )
    };
    assert_eq!(csv("Failed", "OwnerConflict"), "fails: OwnerConflict");
    assert_eq!(csv("Failed", "ComponentUnhealthy"), "may heal: ComponentUnhealthy");
    assert_eq!(csv("Pending", "RequirementsNotMet"), "waits");

    let extension = |status, reason, seen| {
        let progress = json!({"type": "Progressing", "status": status, "reason": reason, "message": "m", "observedGeneration": seen});
        let conditions = [progress, condition("Installed", "Succeeded")];
        let object = json!({"apiVersion": "olm.operatorframework.io/v1", "kind": "ClusterExtension", "metadata": {"generation": 2}, "status": {"conditions": conditions}});
        outcome(&object, &Store::default())
    };
    assert_eq!(extension("True", "Succeeded", 2), "ready");
    assert_eq!(extension("True", "Succeeded", 1), "waits");
    assert_eq!(extension("True", "RollingOut", 2), "waits");
    assert_eq!(extension("True", "Retrying", 2), "may heal: m");
    assert_eq!(extension("False", "Blocked", 2), "fails: m");
}

#[test]
fn an_upgrade_that_was_asked_for_and_has_not_come_is_not_ready() {
    let with = |asked: &str, offered: &str, conditions: &[Value]| {
        let mut object =
            subscription("a", &json!({"installedCSV": "a.v1.1.0", "currentCSV": offered, "conditions": conditions}));
        (object["spec"]["installPlanApproval"], object["spec"]["startingCSV"]) = (json!("Manual"), json!(asked));
        outcome(
            &object,
            &store_of([olm("ClusterServiceVersion", "a.v1.1.0", &json!({}), &json!({"phase": "Succeeded"}))]),
        )
    };
    assert_eq!([with("a.v1.0.0", "a.v1.1.0", &[]), with("a.v1.3.0", "a.v1.2.0", &[])], ["ready"; 2]);
    assert_eq!(with("a.v1.10.0", "a.v1.1.0", &[]), "may heal: ");
    assert_eq!(with("a.v1.2.0", "a.v1.1.0", &[condition("BundleUnpacking", "UnpackingInProgress")]), "waits");
}
