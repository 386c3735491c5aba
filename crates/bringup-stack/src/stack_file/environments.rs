//! Environments, and those that they extend.

use super::{KEYS as STACK_KEYS, check_component, child, include, settings};
use crate::error::suggest;
use crate::field::{Field, Record};
use crate::rules::invalid_option::INVALID_OPTION;
use crate::sources::detect::detect;
use crate::variables::{Layer, Variables};
use crate::{Inputs, LoadError};

const KEYS: &[&str] = &["vars", "components", "cluster", "extends", "target"];

/// Those of the stack file, without evaluating anything.
pub fn declared_environments(inputs: &Inputs) -> Result<Vec<String>, LoadError> {
    let Some(source) = detect(inputs)?.stack_file else { return Ok(Vec::new()) };
    let files = include::with_included(&source, &mut Vec::new())?;
    let tops = files.iter().map(|file| file.reader.field("the stack file", &file.root).record(STACK_KEYS));
    Ok(Record::merged(tops, STACK_KEYS).as_ref().map(names).unwrap_or_default())
}

pub(super) fn names(top: &Record<'_>) -> Vec<String> {
    let mut names = Vec::new();
    for entry in top.all("environments").flat_map(|field| field.node.entries()) {
        names.extend((!names.contains(&entry.key)).then(|| entry.key.clone()));
    }
    names
}

/// Checks the form of every environment, and declares the variables of the chosen one. Gives the settings that it replaces.
pub(super) fn enter<'a>(
    top: &Record<'a>,
    chosen: Option<&str>,
    components: &[&str],
    variables: &mut Variables,
) -> Result<Vec<Field<'a>>, LoadError> {
    let all: Vec<Field<'a>> = top.entries("environments").collect();
    let record = |name: &str| {
        let parts = all.iter().filter(|it| it.key == name && !it.node.is_null());
        Record::merged(parts.map(|it| it.record(KEYS)), &["vars", "components"])
    };
    for name in names(top) {
        lineage(&name, &all, &mut Vec::new(), &mut Vec::new());
        let Some(record) = record(&name) else { continue };
        for component in record.entries("components") {
            check_component(component.key, component, components);
            component.record(&["vars"]);
        }
        record.get("cluster").filter(|pin| pin.is_map()).map(|pin| pin.record(settings::CLUSTER_KEYS));
    }
    let Some(chosen) = chosen else { return Ok(Vec::new()) };
    let Some(own) = all.iter().find(|it| it.key == chosen) else {
        let finding = INVALID_OPTION.error(format!("the stack file has no environment `{chosen}`"));
        return Err(LoadError::option(suggest(finding, chosen, names(top).iter().map(String::as_str))));
    };
    let (mut order, mut overrides) = (Vec::new(), Vec::<Field<'a>>::new());
    lineage(own.key, &all, &mut Vec::new(), &mut order);
    for (name, record) in order.iter().filter_map(|name| Some((name, record(name)?))) {
        let layer = Layer::Environment(name.clone());
        record.all("vars").for_each(|vars| variables.declare(vars, None, &layer));
        for component in record.entries("components") {
            child(component, "vars").inspect(|vars| variables.declare(*vars, Some(component.key), &layer));
        }
        // An empty `cluster` lifts the pin.
        let parts = all.iter().filter(|it| it.key == name && it.is_map()).flat_map(|it| it.entries());
        for field in parts.filter(|field| ["cluster", "target"].contains(&field.key)) {
            overrides.retain(|earlier| earlier.key != field.key);
            overrides.push(field);
        }
    }
    Ok(overrides)
}

/// Adds the environment to `order`, after those that it extends.
fn lineage(name: &str, all: &[Field<'_>], path: &mut Vec<String>, order: &mut Vec<String>) {
    path.push(name.to_owned());
    let own = all.iter().filter(|it| it.key == name);
    for field in own.filter_map(|it| child(*it, "extends")).flat_map(Field::items) {
        let Some(base) = field.text().filter(|base| !order.contains(base)) else { continue };
        if path.contains(&base) {
            field.refuse::<()>(format!("the environment `{name}` extends itself, by way of `{base}`"));
        } else if all.iter().any(|it| it.key == base) {
            lineage(&base, all, path, order);
        } else {
            let finding = field.error(format!("there is no environment `{base}`"));
            field.report(suggest(finding, &base, all.iter().map(|it| it.key)));
        }
    }
    order.extend(path.pop());
}
