//! The Applications that an ApplicationSet makes.

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Json, Object, Origin, Source};
use serde_json::{Value, json};

use super::generators;
use super::template::Templates;
use crate::LoadError;
use crate::gitops::reading::Context;
use crate::rules::render_failed::RENDER_FAILED;

pub(super) fn read(context: &mut Context) -> Result<(), LoadError> {
    let set = context.object;
    for (index, generator) in set.items("spec.generators").iter().enumerate() {
        let result = generate(context, generator, &format!("spec.generators[{index}]"));
        context.reading.errors.extend(result.err());
    }
    let mut names = std::collections::BTreeSet::new();
    let Some(twice) = context.reading.generated.iter().find(|it| !names.insert(&it.key)) else { return Ok(()) };
    let finding = RENDER_FAILED.error(format!("{} makes {} more than once", set.key, twice.key));
    Err(finding
        .at(set, "spec.template.metadata.name", "")
        .help("add a parameter to the name that makes each one unique")
        .into())
}

fn generate(context: &mut Context, generator: &Value, field: &str) -> Result<(), LoadError> {
    let (set, templates) = (context.object, Templates::of(context.object, &context.services.tools));
    let mut template = json!({"metadata": {}, "spec": {}});
    let own = generator.entries("").filter_map(|(_, settings)| settings.get("template"));
    [set.at("spec.template")].into_iter().chain(own).for_each(|layer| overlay(&mut template, layer));
    let whole = json!([template, set.at("spec.templatePatch")]);
    let parameters = generators::parameters(context, &templates, generator, field)?;
    for mut rendered in templates.render(parameters.iter().map(|it| (&whole, it)).collect())? {
        let mut body = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"});
        json_patch::merge(&mut body, &rendered[0].take());
        let patch = Source::new(format!("the `templatePatch` of {}", set.key), rendered[1].text_or_empty(""));
        if let Some(patch) =
            yaml::parse_one(&patch, Dialect::Kubernetes)?.map(|it| it.root.into_value()).filter(Value::is_object)
        {
            json_patch::merge(&mut body, &patch);
        }
        let mut application =
            Object::new(body, context.span("spec.template").map_or(Origin::Generated, Origin::Declared));
        application.set_namespace(set.namespace());
        context.reading.generated.push(application);
    }
    Ok(())
}

/// A generator's template must have every required field, so those that it leaves empty say nothing.
fn overlay(base: &mut Value, layer: &Value) {
    for (key, value) in layer.entries("").filter(|(_, value)| !value.is_null() && *value != "") {
        match &mut base[key] {
            own @ Value::Object(_) if value.is_object() => overlay(own, value),
            own => *own = value.clone(),
        }
    }
}
