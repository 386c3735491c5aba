//! An object as a server gave it.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use bringup_model::{Apis, Json, ObjectKey};
use serde_json::Value;

/// It reads as a [`Value`]. An inert one is compared once and seldom read again, so it is kept as text, which takes a
/// seventh of the memory, until it is read that way.
#[derive(Debug)]
pub struct Live {
    pub key: ObjectKey,
    pub uid: Box<str>,
    pub resource_version: Box<str>,
    form: Form,
}

#[derive(Debug)]
enum Form {
    Tree(Box<Value>),
    Inert { text: Box<str>, tree: OnceLock<Box<Value>> },
}

impl Live {
    pub fn new(object: Value) -> Arc<Self> {
        let [uid, resource_version] =
            ["metadata.uid", "metadata.resourceVersion"].map(|field| object.text_or_empty(field).into());
        let key = ObjectKey::of(&object);
        let is_active = ["spec", "status", "metadata.deletionTimestamp"].iter().any(|field| object.has(field));
        // A custom object may hold a fraction, which needn't read back as the same number.
        let form = if is_active || !Apis::is_builtin(&key.kind) {
            Form::Tree(Box::new(object))
        } else {
            Form::Inert {
                text: serde_json::to_string(&object).unwrap_or_default().as_str().into(),
                tree: OnceLock::new(),
            }
        };
        Arc::new(Self { key, uid, resource_version, form })
    }

    /// Whether it is of a built-in kind, has neither a `spec` nor a `status`, and isn't being deleted.
    pub fn is_inert(&self) -> bool {
        matches!(self.form, Form::Inert { .. })
    }

    /// For a pass over all objects, which would otherwise leave each one as a tree.
    pub fn peek(&self) -> Cow<'_, Value> {
        match &self.form {
            Form::Inert { text, tree } if tree.get().is_none() => Cow::Owned(parse(text)),
            _ => Cow::Borrowed(self),
        }
    }
}

impl Deref for Live {
    type Target = Value;

    fn deref(&self) -> &Value {
        match &self.form {
            Form::Tree(tree) => tree,
            Form::Inert { text, tree } => tree.get_or_init(|| Box::new(parse(text))),
        }
    }
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).expect("it was read from JSON before")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_reads_the_same_in_either_form() {
        let map = json!({"kind": "ConfigMap", "metadata": {"name": "a", "uid": "1"}, "data": {"z": "\"\n😀", "a": ""}});
        let mut dying = map.clone();
        dying["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into();
        let others = [json!({"kind": "Service", "spec": {}}), json!({"kind": "Widget", "size": 1e-28}), dying];
        for (object, is_inert) in others.map(|it| (it, false)).into_iter().chain([(map, true)]) {
            let live = Live::new(object.clone());
            assert_eq!((live.is_inert(), &*live.uid), (is_inert, object.text_or_empty("metadata.uid")));
            assert_eq!([live.peek().to_string(), live.to_string()], [object.to_string(), object.to_string()]);
        }
    }
}
