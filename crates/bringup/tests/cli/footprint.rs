//! Most of a large stack is ConfigMaps and the like, whose live copies must stay compact.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use bringup_check::{Answers, Purpose};
use bringup_health::readiness::is_plainly_ready;
use bringup_knowledge::Knowledge;
use bringup_model::{Component, Object, ObjectKey, Origin, Source, Spanned, Stack, kinds};
use bringup_plan::{FactSource, Facts, Live, Options, Plan, Query};
use bringup_run::{Effect, Engine, Input, Outcome, Reply, Settings};
use serde_json::json;

use crate::objects::{With, config_map, namespace};

#[test]
fn an_unchanged_run_leaves_a_config_map_as_text() {
    let wanted = config_map("demo/settings");
    let live = wanted
        .clone()
        .with("metadata.annotations[bringup/managed]", "true")
        .with("metadata.managedFields", json!([{"manager": "bringup", "operation": "Apply"}]));
    let mut facts = Facts { source: FactSource::Live, ..Facts::assumed(None, None) };
    facts.store.record(&Query::all(&kinds::NAMESPACE, None), [namespace("demo")]);
    facts.store.record(&Query::all(&kinds::CONFIG_MAP, None), [live]);
    let objects = vec![Object::new(wanted.clone(), Origin::Generated)];
    let components = vec![Component { name: "app".to_owned(), objects, ..Component::default() }];
    let stack = Stack { name: Some("demo".to_owned()), components, ..Stack::default() };

    let plan = Arc::new(Plan::new(stack, facts, Knowledge::builtin(), Options::default()));
    assert!(
        !bringup_check::judge(&plan, &Answers::default(), Purpose::Apply).iter().any(bringup_model::Finding::is_error)
    );
    let (now, started) = (Duration::ZERO, jiff::Timestamp::UNIX_EPOCH);
    let mut engine =
        Engine::new(&plan, Settings { timeout: Duration::MAX, settle: now, started, seed: 0, round_trip: now });
    let mut inputs = vec![Input::Tick];
    while !inputs.is_empty() {
        let reply =
            |it| if let Effect::Request(ticket, _) = it { Some(Input::Reply(ticket, Ok(Reply::Done))) } else { None };
        inputs = engine.on(now, inputs).into_iter().filter_map(reply).collect();
    }

    let summary = engine.into_summary(now);
    assert!(summary.is_complete && summary.outcomes == [(Outcome::Unchanged, 1)].into());
    assert!(matches!(plan.facts.store.live(&ObjectKey::of(&wanted)).unwrap().peek(), Cow::Owned(_)));
}

#[test]
fn a_config_map_is_judged_in_full_if_the_stack_has_a_rule_for_its_kind() {
    let is_plain = |facts| {
        let value = json!({"kinds": {"ConfigMap": facts}});
        let stack = Stack {
            knowledge: vec![Spanned { value, span: Source::new("bringup.yaml", "").whole() }],
            ..Stack::default()
        };
        is_plainly_ready(&Live::new(config_map("demo/settings")), &Knowledge::of(&stack).unwrap())
    };
    assert!(is_plain(json!({})));
    assert!(!is_plain(json!({"operands": ["Deployment.apps"]})) && !is_plain(json!({"ready": {"condition": "Up"}})));
}
