//! Random stacks, orders, faults and stages. The simulation itself checks each write's prerequisites, and that runs end.

use std::collections::BTreeSet;

use bringup_model::{Finding, Json, ObjectKey};
use serde_json::Value;

use crate::dice::{Dice, seeds};
use crate::simulation::{Faults, Intrusion, Simulation, Trace};
use crate::stacks::{Kind, Part, random_parts};
use crate::world::World;

fn run(
    world: &mut World,
    parts: &[Part],
    name: Option<&str>,
    deletes: bool,
    faults: &Faults,
    dice: &mut Dice,
) -> Trace {
    let dice = Dice(dice.below(usize::MAX) as u64);
    let trace = Simulation { world, parts, name, deletes, faults: faults.clone(), dice }.run();
    let has_error = trace.summary.findings.iter().any(Finding::is_error);
    assert_eq!(trace.summary.is_complete, !has_error, "only a run that fails has an error: {:#?}", trace.summary);
    assert!(
        !trace.summary.is_complete || deletes || trace.was_well_when_read,
        "success is reported of a stack that isn't ready"
    );
    let (written, played) = (BTreeSet::from_iter(&trace.written), BTreeSet::from_iter(&trace.played));
    assert_eq!((written.len(), played.len()), (trace.written.len(), trace.played.len()), "something was done twice");
    trace
}

/// Faults that no run may fail for.
fn nuisances(dice: &mut Dice) -> Faults {
    let glitches = dice.one_in(2).then_some(6);
    Faults { glitches, are_watches_silent: dice.one_in(3), are_facts_stale: dice.one_in(4), ..Faults::default() }
}

fn with_lasting_faults(parts: &[Part], dice: &mut Dice) -> Faults {
    let mut faults = nuisances(dice);
    for object in parts.iter().flat_map(|part| &part.objects) {
        faults.refused.extend(dice.one_in(25).then(|| object.name().to_owned()));
        faults.never_ready.extend(dice.one_in(15).then(|| object.name().to_owned()));
    }
    faults
        .broken
        .extend(parts.iter().filter(|it| it.kind != Kind::Manifests && dice.one_in(5)).map(|it| it.name.clone()));
    faults
}

fn is_hook(object: &Value) -> bool {
    object["kind"] == "Job"
}

#[track_caller]
fn assert_installed(world: &World, part: &Part, trace: &Trace) {
    for object in part.objects.iter().filter(|it| !is_hook(it)) {
        assert!(world.has(object), "{} is lost: {:#?}", ObjectKey::of(object), trace.summary.findings);
    }
    assert!(part.kind != Kind::Playbook || trace.played.contains(&part.name), "`{}` didn't run", part.name);
}

#[track_caller]
fn assert_install_hooks_succeeded(world: &World, parts: &[Part]) {
    for hook in parts.iter().flat_map(|part| &part.objects).filter(|it| is_hook(it) && !it.name().ends_with("-last")) {
        assert!(world.has(hook), "the hook {} has never succeeded", hook.name());
    }
}

fn names_in(world: &World) -> BTreeSet<&ObjectKey> {
    let own = world.objects.iter().filter(|(key, object)| key.namespace() == Some("default") && !is_hook(object));
    own.map(|(key, _)| key).collect()
}

fn for_each_seed(count: u64, test: impl Fn(&mut Dice) + std::panic::RefUnwindSafe) {
    for seed in seeds(count) {
        assert!(std::panic::catch_unwind(|| test(&mut Dice(seed))).is_ok(), "with the seed {seed}");
    }
}

#[test]
fn nothing_is_lost_across_stages_and_no_passing_fault_fails_a_run() {
    for_each_seed(40, |dice| {
        let (mut world, parts, name) = (World::new(), random_parts(dice), Some("stack").filter(|_| !dice.one_in(3)));
        let trace = run(&mut world, &parts, name, false, &nuisances(dice), dice);
        assert!(trace.summary.is_complete, "{:#?}", trace.summary.findings);
        parts.iter().for_each(|part| assert_installed(&world, part, &trace));
        assert_install_hooks_succeeded(&world, &parts);
        assert_eq!(run(&mut world, &parts, name, false, &nuisances(dice), dice).written, []);
    });
}

#[test]
fn a_failure_holds_back_only_what_needs_it_and_the_next_run_mends_it() {
    for_each_seed(40, |dice| {
        let (mut world, parts, name) = (World::new(), random_parts(dice), Some("stack").filter(|_| !dice.one_in(3)));
        let faults = with_lasting_faults(&parts, dice);
        let trace = run(&mut world, &parts, name, false, &faults, dice);
        let mut sound = BTreeSet::new();
        for part in &parts {
            let is_hit = |it: &Value| faults.refused.contains(it.name()) || faults.never_ready.contains(it.name());
            if !faults.broken.contains(&part.name)
                && !part.objects.iter().any(is_hit)
                && part.needs.iter().all(|it| sound.contains(it))
            {
                assert_installed(&world, part, &trace);
                sound.insert(&part.name);
            }
        }
        let second = run(&mut world, &parts, name, false, &nuisances(dice), dice);
        assert!(second.summary.is_complete, "{:#?}", second.summary.findings);
        parts.iter().for_each(|part| assert_installed(&world, part, &second));
        assert_install_hooks_succeeded(&world, &parts);
    });
}

#[test]
fn what_is_deleted_or_falls_over_during_a_run_is_never_called_ready() {
    for_each_seed(40, |dice| {
        let (mut world, parts) = (World::new(), random_parts(dice));
        let mut faults = nuisances(dice);
        let targets = parts.iter().flat_map(|part| &part.objects).filter(|it| it.namespace().is_some() && !is_hook(it));
        for key in targets.map(ObjectKey::of) {
            let intrusion = [Intrusion::Delete, Intrusion::FallOver][dice.below(2)](key);
            faults.intrusions.extend(dice.one_in(6).then(|| (dice.millis(9000), intrusion)));
        }
        run(&mut world, &parts, Some("stack"), false, &faults, dice);
    });
}

#[test]
fn pruning_and_deleting_take_exactly_what_has_left() {
    for_each_seed(25, |dice| {
        let (mut world, first, second) = (World::new(), random_parts(dice), random_parts(dice));
        run(&mut world, &first, Some("stack"), false, &with_lasting_faults(&first, dice), dice);
        let mut faults = with_lasting_faults(&second, dice);
        faults.stuck.extend(dice.one_in(3).then(|| "a-more".to_owned()));
        run(&mut world, &second, Some("stack"), false, &faults, dice);
        world.objects.retain(|_, object| !object.is_terminating());

        assert!(run(&mut world, &second, Some("stack"), false, &nuisances(dice), dice).summary.is_complete);
        let objects =
            second.iter().flat_map(|part| &part.objects).filter(|it| it.namespace().is_some() && !is_hook(it));
        let wanted: Vec<_> = objects.map(ObjectKey::of).collect();
        assert_eq!(names_in(&world), wanted.iter().collect());

        assert!(run(&mut world, &second, Some("stack"), true, &nuisances(dice), dice).summary.is_complete);
        assert_eq!(names_in(&world), BTreeSet::new());
        assert!(world.objects.keys().all(|key| key.namespace() != Some("bringup-system")), "the inventory is left");
    });
}
