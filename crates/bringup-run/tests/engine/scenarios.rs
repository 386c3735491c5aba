//! Single claims about time: timeouts, deadlines, and what happens in the middle of a run.

use std::time::Duration;

use bringup_model::{Json, ObjectKey};
use bringup_run::{Event, Outcome};
use serde_json::Value;

use crate::dice::Dice;
use crate::simulation::{Faults, Intrusion, Simulation, TIMEOUT, Trace};
use crate::stacks::{Kind, Part, config_map, deployment, hook, part};
use crate::world::{OPERATOR, World};

pub(crate) fn apply(world: &mut World, parts: &[Part], faults: Faults) -> Trace {
    Simulation { world, parts, name: Some("stack"), deletes: false, faults, dice: Dice(1) }.run()
}

pub(crate) fn manifests(objects: &[Value]) -> [Part; 1] {
    [part("app", Kind::Manifests, &[], objects)]
}

pub(crate) fn errors(trace: &Trace) -> Vec<String> {
    let errors = trace.summary.findings.iter().filter(|it| it.is_error());
    errors.map(|it| format!("{}: {} {}", it.rule.name, it.message, it.notes.join(" "))).collect()
}

#[track_caller]
pub(crate) fn assert_fails_saying(trace: &Trace, words: &str) {
    assert!(matches!(&errors(trace)[..], [error] if error.contains(words)), "{:#?}", errors(trace));
    assert!(!trace.summary.is_complete && trace.deleted.is_empty());
}

/// Installs `before`, and then applies `after` beside a Deployment that keeps the run going until the intrusions are over.
fn upgrade_with(before: &Value, after: &Value, intrusions: &[Intrusion]) -> Trace {
    let mut world = World::new();
    apply(&mut world, &manifests(&[before.clone(), config_map("old", "")]), Faults::default());
    let slow = deployment("slow", "1");
    let times = (6..).step_by(4).map(Duration::from_secs);
    let mut intrusions: Vec<_> = times.zip(intrusions.iter().cloned()).collect();
    intrusions.push((Duration::from_secs(8), Intrusion::Recover(ObjectKey::of(&slow))));
    let faults = Faults { never_ready: ["slow".to_owned()].into(), intrusions, ..Faults::default() };
    apply(&mut world, &manifests(&[after.clone(), slow]), faults)
}

#[test]
fn a_step_that_never_becomes_ready_fails_at_its_timeout_and_holds_back_what_needs_it() {
    let parts = [
        part("base", Kind::Manifests, &[], &[deployment("web", "1")]),
        part("top", Kind::Manifests, &["base"], &[config_map("late", "")]),
    ];
    let trace =
        apply(&mut World::new(), &parts, Faults { never_ready: ["web".to_owned()].into(), ..Faults::default() });
    assert_fails_saying(&trace, "isn't ready after 20s");
    assert!((TIMEOUT..TIMEOUT + Duration::from_secs(8)).contains(&trace.summary.elapsed));
    assert_eq!(trace.summary.held_back["top"], ["ConfigMap default/late"]);
}

#[test]
fn an_unchanged_object_that_is_deleted_during_the_run_fails_it_and_nothing_is_pruned() {
    for object in [config_map("a", ""), deployment("a", "1")] {
        let trace = upgrade_with(&object, &object, &[Intrusion::Delete(ObjectKey::of(&object))]);
        assert_fails_saying(&trace, "something deleted it");
    }
}

#[test]
fn a_change_that_is_rolled_back_during_the_run_fails_it() {
    for manager in ["kubectl-rollout", "another-deployer"] {
        for make in [config_map, deployment] {
            let trace = upgrade_with(&make("a", "1"), &make("a", "2"), &[Intrusion::Apply(make("a", "1"), manager)]);
            assert_fails_saying(&trace, &format!("`{manager}` has changed"));
        }
    }
}

#[test]
fn a_field_that_a_controller_takes_over_during_the_run_fails_nothing() {
    let taken = Intrusion::Apply(config_map("a", "its own"), OPERATOR);
    assert!(upgrade_with(&config_map("a", "1"), &config_map("a", "2"), &[taken]).summary.is_complete);
}

#[test]
fn what_has_fallen_over_by_the_end_is_waited_for_again() {
    let (web, key) = (deployment("web", "1"), ObjectKey::of(&deployment("web", "1")));
    let trace = upgrade_with(&web, &web, &[Intrusion::FallOver(key.clone()), Intrusion::Recover(key.clone())]);
    assert!(trace.summary.is_complete && trace.summary.elapsed > Duration::from_secs(10));
    assert_fails_saying(&upgrade_with(&web, &web, &[Intrusion::FallOver(key)]), "isn't ready after 20s");
}

#[test]
fn a_failed_playbook_holds_back_only_what_needs_it() {
    let parts = [
        part("nodes", Kind::Playbook, &[], &[]),
        part("driver", Kind::Manifests, &["nodes"], &[config_map("driver", "")]),
        part("other", Kind::Deferred, &[], &[deployment("other", "1")]),
    ];
    let mut world = World::new();
    let trace = apply(&mut world, &parts, Faults { broken: ["nodes".to_owned()].into(), ..Faults::default() });
    assert!(world.has(&parts[2].objects[0]) && !world.has(&parts[1].objects[0]));
    assert_eq!(trace.summary.held_back.keys().collect::<Vec<_>>(), ["driver"]);
}

#[test]
fn components_that_are_due_together_share_one_new_plan() {
    let parts = ["a", "b", "c"].map(|name| part(name, Kind::Deferred, &[], &[config_map(name, "")]));
    assert_eq!(apply(&mut World::new(), &parts, Faults::default()).plans, 2);
}

#[test]
fn a_hook_with_a_generated_name_gets_one_before_it_is_sent() {
    let mut job = hook("", "post-install");
    job["metadata"] = serde_json::json!({"generateName": "migrate-", "namespace": "default", "annotations": job.at("metadata.annotations")});
    let trace = apply(&mut World::new(), &manifests(&[job.clone(), job]), Faults::default());
    let names: Vec<_> = trace.written.iter().map(|key| key.name.strip_prefix("migrate-").unwrap()).collect();
    assert!(trace.summary.is_complete && matches!(names[..], [one, other] if one != other && one.len() == 5));
}

#[test]
fn a_stuck_finalizer_is_named_and_what_comes_later_in_the_order_stays() {
    let (mut world, parts) = (World::new(), manifests(&[deployment("web", "1"), config_map("settings", "")]));
    apply(&mut world, &parts, Faults::default());
    let faults = Faults { stuck: ["web".to_owned()].into(), ..Faults::default() };
    let trace =
        Simulation { world: &mut world, parts: &parts, name: Some("stack"), deletes: true, faults, dice: Dice(1) }
            .run();
    assert!(
        matches!(&errors(&trace)[..], [error] if error.starts_with("deletion-stuck") && error.contains("example.test/hold"))
    );
    assert!(world.has(&parts[0].objects[1]));
    assert!(!trace.events.iter().any(|it| matches!(it, Event::Applied { outcome: Outcome::Deleted, .. })));
}

#[test]
fn a_missed_deadline_names_what_held_it_up() {
    let after = part("after", Kind::Manifests, &["slow"], &[config_map("after", "")]);
    let parts = [
        part("slow", Kind::Manifests, &[], &[deployment("slow", "1")]),
        Part { deadline: Some(Duration::from_secs(5)), ..after },
    ];
    let trace =
        apply(&mut World::new(), &parts, Faults { never_ready: ["slow".to_owned()].into(), ..Faults::default() });
    let first = &errors(&trace)[0];
    assert!(first.contains("ConfigMap default/after missed its deadline of 5s"), "{first}");
    assert!(first.contains("held up by Deployment default/slow"), "{first}");
}
