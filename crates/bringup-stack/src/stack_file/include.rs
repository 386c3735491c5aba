//! Follows `include`.

use std::collections::BTreeSet;
use std::sync::Arc;

use bringup_model::yaml::Node;
use bringup_model::{Finding, Source};

use super::{child, parse};
use crate::LoadError;
use crate::field::{Field, Reader};
use crate::files::Place;
use crate::rules::invalid_stack_file::INVALID_STACK_FILE;

const VERSION: u64 = 1;

pub(super) struct File {
    pub(super) place: Place,
    pub(super) reader: Reader,
    pub(super) root: Node,
}

/// The stack file comes first. A file counts once, however many others include it.
pub(super) fn with_included(source: &Arc<Source>, findings: &mut Vec<Finding>) -> Result<Vec<File>, LoadError> {
    let place = Place { path: source.name.clone().into(), span: None };
    let mut seen = BTreeSet::from([place.path.canonicalize().unwrap_or_default()]);
    let (mut open, mut files) = (vec![(place, Arc::clone(source))], Vec::new());
    while let Some((place, source)) = open.pop() {
        let (reader, root) = (Reader::new(&source), parse(&source, findings)?);
        let top = reader.field("the stack file", &root);
        match child(top, "version") {
            Some(version) if version.node.to_value() != VERSION => {
                let finding = version.error(format!("`version` must be {VERSION}"));
                return Err(finding.help("a later version of the format needs a later bringup").into());
            }
            None if files.is_empty() && top.is_map() && !is_misspelt(top) => {
                top.refuse::<()>("`version` is missing here");
            }
            _ => {}
        }
        let mut included = Vec::new();
        for field in child(top, "include").into_iter().flat_map(Field::items) {
            if field.span().text().contains("${{") {
                let finding = INVALID_STACK_FILE.error("a path under `include` can't hold an expression");
                return Err(finding
                    .label(field.span(), "")
                    .help("turn components on or off with `enabled` instead")
                    .into());
            }
            let Some(place) = field.place() else { continue };
            if seen.insert(place.path.canonicalize().map_err(|error| place.unreadable(&error))?) {
                included.push((place.clone(), place.read()?));
            }
        }
        open.extend(included.into_iter().rev());
        files.push(File { place, reader, root });
    }
    Ok(files)
}

/// That is reported as an unknown key.
fn is_misspelt(top: Field<'_>) -> bool {
    top.entries().any(|field| field.key != "version" && bringup_model::closest(field.key, ["version"]).is_some())
}
