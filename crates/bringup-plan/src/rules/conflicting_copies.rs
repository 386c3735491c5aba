use bringup_model::{FieldPath, Finding, Json, Role, Severity, Stack};
use serde_json::Value;

use super::pattern_for;
use crate::item::RELEASE_NAME;
use crate::{Facts, Item};

bringup_model::rule! {
    /// The stack defines the same object twice, with different content.
    ///
    /// ## Why it matters
    /// Only one copy can be in the cluster, and which one would depend on timing. Identical copies are fine. Within one
    /// chart this is a warning, and bringup uses the copy that Helm would use.
    ///
    /// ## What to do
    /// Give the component whose copy you want an `owns` list, or turn the other copy off in its chart's values.
    ///
    /// ```yaml
    /// - name: gpu-operator
    ///   owns: [CustomResourceDefinition/computedomains.resource.nvidia.com]
    /// ```
    pub CONFLICTING_COPIES = "conflicting-copies"
}

/// Makes `first` the one copy that stands for all.
pub(crate) fn merge(first: &mut Item, others: Vec<Item>, stack: &Stack, facts: &Facts) -> Option<Finding> {
    let mut copies: Vec<Item> = [first.clone()].into_iter().chain(others).collect();
    let component = |copy: &Item| &stack.components[copy.owner()];
    let is_claimed = |copy: &Item| component(copy).owns.iter().any(|pattern| pattern.value.matches(&copy.key));
    let present_owner = facts.store.get(&first.key).and_then(|live| live.annotation(RELEASE_NAME));
    let holds_it =
        |copy: &Item| component(copy).release.as_ref().is_some_and(|it| Some(it.name.as_str()) == present_owner);
    // Of one chart's templates the last wins, and of its `crds/` the first.
    if copies.iter().all(|copy| copy.owner() == first.owner() && copy.role != Role::ChartCrd) {
        copies.reverse();
    }
    copies.sort_by_key(|copy| (!is_claimed(copy), !holds_it(copy), copy.role != Role::Ordinary));

    let winner = &copies[0];
    let rival = copies.iter().find(|copy| copy.body != winner.body && (is_claimed(copy) || !is_claimed(winner)));
    let finding = rival.map(|rival| {
        let path = first_difference(&winner.body, &rival.body, FieldPath::default());
        let (ours, theirs) = (&component(winner).name, &component(rival).name);
        let key = &winner.key;
        let finding = if ours == theirs {
            let severity = if component(winner).release.is_some() { Severity::Warning } else { Severity::Error };
            CONFLICTING_COPIES
                .finding(severity, format!("`{ours}` has two copies of {key}, which differ in `{path}`"))
                .help("remove one of them")
        } else {
            let pattern = pattern_for(key);
            CONFLICTING_COPIES
                .error(format!("`{ours}` and `{theirs}` both define {key}, and their copies differ in `{path}`"))
                .help(format!("add `owns: [{pattern}]` to the one component whose copy should be used"))
        };
        finding.at(winner, &path, format!("in `{ours}`")).at(rival, &path, format!("in `{theirs}`"))
    });
    let mut components: Vec<usize> = Vec::new();
    for copy in &copies {
        components.extend((!components.contains(&copy.owner())).then_some(copy.owner()));
    }
    *first = Item { components, ..copies.swap_remove(0) };
    finding
}

fn first_difference(one: &Value, other: &Value, path: FieldPath) -> FieldPath {
    let differing = match (one, other) {
        (Value::Object(ours), Value::Object(theirs)) => ours
            .keys()
            .chain(theirs.keys())
            .find(|key| one[key] != other[key])
            .map(|key| (&one[key], &other[key], path.key(key))),
        (Value::Array(ours), Value::Array(theirs)) => (0..ours.len().max(theirs.len()))
            .find(|at| one[at] != other[at])
            .map(|at| (&one[at], &other[at], path.index(at))),
        _ => None,
    };
    differing.map_or(path, |(one, other, path)| first_difference(one, other, path))
}
