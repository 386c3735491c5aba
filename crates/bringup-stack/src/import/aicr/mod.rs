//! The recipes and bundles of NVIDIA's AI Cluster Runtime.

mod manifests;
mod numbered;
mod recipe;

use std::path::Path;
use std::sync::Arc;

use bringup_model::Source;

use self::recipe::Layout;
use super::{Translator, folder_of, has_top_key};
use crate::LoadError;
use crate::files::Place;
use crate::rules::invalid_option::INVALID_OPTION;

pub(super) const RECIPE: &str = "recipe.yaml";

pub(super) fn is_recipe(source: &Source) -> bool {
    let is_kind = |line: &str| line.starts_with("kind:") && line.contains("Recipe");
    let is_aicr = |line: &str| line.starts_with("apiVersion:") && line.contains("aicr.");
    has_top_key(source, "componentRefs") || source.text.lines().any(is_kind) && source.text.lines().any(is_aicr)
}

pub(super) fn is_bundle(folder: &Place) -> bool {
    [RECIPE, "deploy.sh"].iter().all(|name| folder.path.join(name).is_file()) || !numbered::folders(folder).is_empty()
}

pub(super) fn translate_bundle(folder: &Place, translator: &mut Translator<'_>) -> Result<(), LoadError> {
    let (recipe, folders) = (folder.join(RECIPE), numbered::folders(folder));
    if folders.is_empty() {
        return recipe::translate(&recipe.read()?, &Layout::Bundle, translator);
    }
    let groups = numbered::translate(&folders, translator)?;
    if recipe.path.is_file() {
        return recipe::translate(&recipe.read()?, &Layout::Numbered(groups), translator);
    }
    for (earlier, later) in groups.iter().zip(groups.iter().skip(1)) {
        let reason = translator.whole.entries[later.first].name.span.clone();
        translator.order(earlier.last, later.first, &reason);
    }
    Ok(())
}

pub(super) fn translate_recipe(source: &Arc<Source>, translator: &mut Translator<'_>) -> Result<(), LoadError> {
    let with_data = |folder: &Path| [folder.to_owned(), folder.join("recipes")].into_iter().find(|it| is_data(it));
    let data = if let Some(given) = &translator.inputs.recipe_data {
        Some(with_data(given).ok_or_else(|| {
            let finding = INVALID_OPTION.error(format!("`{}` has no `components` folder", given.display()));
            LoadError::option(finding.help("name AICR's `recipes` folder"))
        })?)
    } else {
        let here = Path::new(".").join(folder_of(source)).canonicalize().unwrap_or_default();
        here.ancestors().filter_map(with_data).find(|it| *it == here || it.join("registry.yaml").is_file())
    };
    recipe::translate(source, &Layout::Data(data.and_then(|data| data.canonicalize().ok())), translator)
}

fn is_data(folder: &Path) -> bool {
    folder.join("components").is_dir()
}

/// The entries that one of the recipe's components became, which follow one another.
struct Group {
    name: String,
    first: usize,
    last: usize,
}
