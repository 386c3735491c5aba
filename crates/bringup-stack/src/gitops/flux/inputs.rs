//! The variables and values that Flux reads from ConfigMaps and Secrets.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::rules::order_not_checked::ORDER_NOT_CHECKED;
use bringup_model::secret::STAND_IN;
use bringup_model::{GroupKind, Json, ObjectKey, Source, kinds};
use serde_json::Value;

use crate::LoadError;
use crate::gitops::reading::{Context, text_of};
use crate::rules::undefined_variable::UNDEFINED_VARIABLE;
use crate::sources::helm::{Values, setting};
use crate::sources::kustomize::Substitution;

const HELP: &str = "check against the cluster, or name a file that has it with another `-f`";

fn key_of(context: &Context, reference: &Value) -> ObjectKey {
    GroupKind::new("", reference.text_or_empty("kind"))
        .named(context.object.namespace(), reference.text_or_empty("name"))
}

/// A Secret's values are masked from then on.
fn data_of(context: &Context, key: &ObjectKey) -> Option<BTreeMap<String, String>> {
    let (body, is_secret) = (context.world.get(key)?, key.kind == kinds::SECRET);
    let decode = |text: String| match BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")) {
        Ok(bytes) if is_secret && text != STAND_IN => String::from_utf8_lossy(&bytes).into_owned(),
        _ => text,
    };
    let entries = |field| body.entries(field).map(|(name, value)| (name.clone(), text_of(value).unwrap_or_default()));
    let data: BTreeMap<_, _> =
        entries("data").map(|(name, text)| (name, decode(text))).chain(entries("stringData")).collect();
    data.values()
        .filter(|text| is_secret && *text != STAND_IN)
        .for_each(|text| context.services.sops.secrets.add(text));
    Some(data)
}

/// `None` if Flux leaves the text as it is. With whether a Secret was read.
pub(super) fn variables(context: &Context) -> (Option<Substitution>, bool) {
    let (post_build, mut substitution, mut is_secret) =
        (context.object.at("spec.postBuild"), Substitution::default(), false);
    for (index, reference) in post_build.items("substituteFrom").iter().enumerate() {
        let key = key_of(context, reference);
        if let Some(data) = data_of(context, &key) {
            substitution.values.extend(data);
            is_secret |= key.kind == kinds::SECRET;
        } else {
            let finding =
                ORDER_NOT_CHECKED.warning(format!("{key} is not in the repository, so its variables are unknown"));
            let field = format!("spec.postBuild.substituteFrom[{index}]");
            substitution.unread.push(finding.at(context.object, field.as_str(), "").help(HELP));
        }
    }
    let own = post_build.entries("substitute").map(|(name, value)| (name.clone(), text_of(value).unwrap_or_default()));
    substitution.values.extend(own);
    substitution.values.values_mut().for_each(|value| value.retain(|c| c != '\n'));
    let is_on = !substitution.values.is_empty()
        || !substitution.unread.is_empty()
        || post_build["substituteStrategy"] == "Always";
    (is_on.then_some(substitution), is_secret)
}

/// A reference with a `targetPath` wins over `values`, and any other loses to them.
pub(super) fn values(context: &mut Context) -> Result<Values, LoadError> {
    let (object, mut values, mut settings) = (context.object, Values::none(), Vec::new());
    for (index, reference) in object.items("spec.valuesFrom").iter().enumerate() {
        let (key, field) = (key_of(context, reference), format!("spec.valuesFrom[{index}]"));
        let (name, target) = (reference.text("valuesKey").unwrap_or("values.yaml"), reference.text("targetPath"));
        let text = match data_of(context, &key).map(|mut data| data.remove(name)) {
            Some(Some(text)) => text,
            Some(None) if reference.is_true("optional") => continue,
            Some(None) => {
                let message = format!("{key} has no key `{name}`, which {} reads", object.key);
                return Err(UNDEFINED_VARIABLE
                    .error(message)
                    .at(object, field.as_str(), "")
                    .help("correct `valuesKey`")
                    .into());
            }
            None => {
                context.lack(&field, format!("{key} is not in the repository, so its values are unknown"));
                STAND_IN.to_owned()
            }
        };
        values.may_hold_secret |= key.kind == kinds::SECRET;
        match target {
            Some(path) if reference.is_true("literal") => settings.push((path, text.into(), field)),
            Some(path) => settings.push((path, typed(text), field)),
            None if text == STAND_IN => context.reading.coverage = bringup_model::gitops::Coverage::Approximate,
            None => {
                let source = if key.kind == kinds::SECRET { Source::confidential } else { Source::new };
                let mut own = Values::none();
                own.add_text(&source(format!("`{name}` of {key}"), text), &context.services.sops)?;
                if key.kind == kinds::SECRET {
                    context.services.sops.secrets.add_all(&own.merged);
                }
                values.add_map(own.merged, None);
            }
        }
    }
    if let Some(own) = object.at("spec").get("values").filter(|own| own.is_object()) {
        values.add_map(own.clone(), object.origin.block(&"spec.values".into()));
    }
    for (path, value, field) in settings {
        values
            .set(path, value)
            .ok_or_else(|| context.not_followed(&field, &format!("`{path}` is not a valid path to a chart value")))?;
    }
    values.may_hold_secret |= context.services.sops.secrets.is_in(&values.merged.to_string());
    Ok(values)
}

fn typed(text: String) -> Value {
    let is_quoted = ['"', '\''].iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
    if is_quoted { text.trim_matches(['"', '\'']).into() } else { setting::typed(text) }
}
