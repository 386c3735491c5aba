//! Renders a chart again, to see what its objects depend on.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use bringup_model::{FieldPath, Object, RandomField, Role};
use serde_json::Value;

use super::ChartRenderer;

pub(crate) struct Trial<'a> {
    pub(crate) renderer: &'a ChartRenderer,
    /// With the user's values.
    pub(crate) objects: &'a [Object],
    /// `None` if the chart refuses these values.
    pub(crate) render: &'a dyn Fn(&Value) -> Option<Vec<Object>>,
    pub(crate) unstable_fields: OnceCell<Differences>,
}

/// Fields, each with the position of its object.
pub(crate) type Differences = BTreeSet<(usize, FieldPath)>;

impl Trial<'_> {
    /// What these values change. `None` if they change which objects there are.
    pub(crate) fn changes(&self, values: &Value) -> Option<Differences> {
        let others = (self.render)(values).filter(|others| others.len() == self.objects.len())?;
        let mut found = Differences::new();
        for (position, (one, other)) in self.objects.iter().zip(&others).enumerate() {
            compare(&one.body, &other.body, &FieldPath::default(), &mut |path| _ = found.insert((position, path)));
        }
        Some(found)
    }

    /// What chance or time decides.
    pub(crate) fn unstable_fields(&self) -> &Differences {
        let find = || self.renderer.scan.is_unstable.then(|| self.changes(&self.renderer.release.values)).flatten();
        self.unstable_fields.get_or_init(|| find().unwrap_or_default())
    }

    /// With `lookup`, an upgrade hook may be random only here, without the cluster, so a change of it counts.
    pub(crate) fn random_in_hooks(&self) -> Vec<RandomField> {
        let counts = |it: &&Object| {
            it.hook().is_some_and(|hook| self.renderer.scan.lookups.is_empty() || !hook.runs_on_upgrade())
        };
        if !self.objects.iter().any(|object| counts(&object)) {
            return Vec::new();
        }
        self.random_in(counts)
    }

    pub(crate) fn random_in_objects(&self) -> Vec<RandomField> {
        self.random_in(|object| object.hook().is_none())
    }

    fn random_in(&self, counts: impl Fn(&&Object) -> bool) -> Vec<RandomField> {
        let field = |(position, path): &(usize, FieldPath)| {
            let object = self.objects.get(*position).filter(&counts)?;
            let has_own_name = !self.unstable_fields().contains(&(*position, "metadata.name".into()));
            let name = has_own_name.then(|| object.key.name.clone());
            Some(RandomField { kind: object.key.kind.clone(), name, path: path.clone() })
        };
        self.unstable_fields().iter().filter_map(field).collect()
    }

    /// A hook is made anew each time anyway.
    pub(crate) fn non_hook(&self, position: usize) -> Option<&Object> {
        self.objects.get(position).filter(|object| !matches!(object.role, Role::Hook(_)))
    }
}

fn compare(one: &Value, other: &Value, path: &FieldPath, differs: &mut dyn FnMut(FieldPath)) {
    match (one, other) {
        _ if one == other => {}
        (Value::Object(ones), Value::Object(others)) if ones.keys().eq(others.keys()) => {
            ones.iter().for_each(|(key, one)| compare(one, &others[key], &path.key(key), differs));
        }
        (Value::Array(ones), Value::Array(others)) if ones.len() == others.len() => {
            (0..ones.len()).for_each(|index| compare(&ones[index], &others[index], &path.index(index), differs));
        }
        _ => differs(path.clone()),
    }
}
