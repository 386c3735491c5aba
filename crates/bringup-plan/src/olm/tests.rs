//! States that only the real OLM gets into, with its own reasons.

use bringup_knowledge::Knowledge;
use bringup_model::{Component, Object, Origin, Stack};
use serde_json::json;

use super::*;
use crate::{Facts, ItemId, Options, Plan, Store};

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

#[test]
fn a_plan_is_approved_only_if_each_of_its_csvs_was_asked_for() {
    let objects = ["a", "b"].map(|name| Object::new(subscription(name, &Value::Null), Origin::Generated));
    let stack =
        Stack { components: vec![Component { objects: objects.into(), ..Component::default() }], ..Stack::default() };
    let plan = Plan::new(stack, Facts::assumed(None, None), Knowledge::builtin(), Options::default());
    let decide = |starting: &str, others: &[Value], steps: Value| {
        let mut own = subscription("a", &json!({"currentCSV": "a.v2", "installPlanRef": {"name": "p"}}));
        own["spec"]["startingCSV"] = starting.into();
        let spec = json!({"approved": false, "clusterServiceVersionNames": ["a.v2", "x.v2"]});
        let waiting = olm("InstallPlan", "p", &spec, &json!({"phase": "RequiresApproval", "plan": steps}));
        match approval(&plan, &plan.items[ItemId(0)], &store_of([own, waiting].into_iter().chain(others.to_vec()))) {
            Approval::Due(_) => "approved".to_owned(),
            Approval::Refused(finding) => finding.notes.concat(),
            Approval::NotNeeded => String::new(),
        }
    };
    let (first, upgrade) = (json!({"currentCSV": "x.v2"}), json!({"currentCSV": "x.v2", "installedCSV": "x.v1"}));
    let dependency = json!([{"resolving": "x.v2", "resource": {"kind": "Subscription"}}]);
    assert_eq!(decide("", &[subscription("b", &first)], Value::Null), "approved");
    assert_eq!(decide("a.v2", &[], dependency.clone()), "approved");
    assert!(decide("a.v1", &[], dependency).contains("the `startingCSV` is `a.v1`"));
    assert!(decide("", &[subscription("b", &upgrade)], Value::Null).contains("would upgrade `x.v1`"));
    assert!(decide("", &[subscription("theirs", &first)], Value::Null).contains("not part of this run"));
    assert!(decide("", &[], Value::Null).contains("no Subscription of the stack asks for `x.v2`"));
}
