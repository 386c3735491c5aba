//! Pulls images from a mirror instead of their own registries.

use bringup_model::Json;
use bringup_model::image::{ANY_REGISTRY, mirrored, names_image};
use serde_json::Value;

use crate::field::Field;

/// Prefixes of image names, and what replaces each.
#[derive(Default)]
pub(super) struct Mirror(pub(super) Vec<(String, String)>);

impl Mirror {
    pub(super) fn read(field: Field<'_>) -> Self {
        let rule = |from: &str, to: Field<'_>| match to.text()? {
            text if text.contains("://") => to.refuse("a mirror is written as in an image's name, without `https://`"),
            text => Some((from.trim_end_matches('/').to_owned(), text.trim_end_matches('/').to_owned())),
        };
        if field.is_map() {
            Self(field.entries().filter_map(|entry| rule(entry.key, entry)).collect())
        } else {
            Self(rule(ANY_REGISTRY, field).into_iter().collect())
        }
    }

    pub(super) fn apply(&self, image: &mut Value) {
        if let Some(new) = image.as_str().and_then(|image| mirrored(&self.0, image)) {
            *image = new.into();
        }
    }

    pub(super) fn apply_to_pod(&self, pod: &mut Value) {
        for list in ["containers", "initContainers"] {
            for container in items_mut(pod, list) {
                // Such an image is on the node already, under this very name.
                let is_pulled = container["imagePullPolicy"] != "Never";
                if let Some(image) = container.get_mut("image").filter(|_| is_pulled) {
                    self.apply(image);
                }
                for variable in items_mut(container, "env") {
                    if names_image(variable.text_or_empty("name"), variable.text_or_empty("value")) {
                        self.apply(&mut variable["value"]);
                    }
                }
                for argument in items_mut(container, "args") {
                    if let Some((name, value)) = argument.as_str().and_then(|text| text.split_once('='))
                        && names_image(name, value)
                        && let Some(new) = mirrored(&self.0, value)
                    {
                        *argument = format!("{name}={new}").into();
                    }
                }
            }
        }
    }
}

fn items_mut<'a>(value: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}
