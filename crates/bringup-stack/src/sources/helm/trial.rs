//! Renders a chart again, to see what its objects depend on.

use std::collections::BTreeSet;

use bringup_model::{FieldPath, Object, Role};
use serde_json::Value;

use super::Job;

pub(crate) struct Trial<'a> {
    pub(crate) job: &'a Job,
    /// With the user's values.
    pub(crate) objects: &'a [Object],
    /// `None` if the chart refuses these values.
    pub(crate) render: &'a dyn Fn(&Value) -> Option<Vec<Object>>,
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
    pub(crate) fn unstable_fields(&self) -> Differences {
        self.job.scan.is_unstable.then(|| self.changes(&self.job.release.values)).flatten().unwrap_or_default()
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
