//! What a live object becomes when an item is applied to it.

use bringup_model::FieldPath;
use serde_json::Value;

use crate::Item;
use crate::fields::Manager;

impl Item {
    /// Every list counts as atomic, and no default is filled in again.
    pub(crate) fn applied_to(&self, live: &Value) -> Value {
        let wanted = self.payload();
        let ours = Manager::all_of(live).filter(|it| it.name == self.manager() || self.migrates && it.is_former());
        let dropped = ours.flat_map(|manager| manager.fields(&wanted, live)).filter(|field| field.wanted.is_null());
        let mut result = live.clone();
        FieldPath::remove_all(&dropped.map(|field| field.path).collect::<Vec<_>>(), &mut result);
        merge(&mut result, wanted);
        result
    }
}

fn merge(base: &mut Value, wanted: Value) {
    match (base, wanted) {
        (Value::Object(map), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(map.entry(key).or_insert(Value::Null), value));
        }
        (_, Value::Null) => {}
        (base, wanted) => *base = wanted,
    }
}
