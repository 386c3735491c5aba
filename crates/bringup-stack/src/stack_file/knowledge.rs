//! Reads a stack's knowledge alone.

use bringup_model::Stack;
use bringup_model::yaml::Content;
use bringup_tools::Tools;

use super::{KEYS, parse, settings};
use crate::field::Reader;
use crate::sources::detect::detect;
use crate::{Inputs, LoadError, Loader, Secrecy, rules};

/// A stack with its `knowledge` and `readiness`. Variables and secrets are worked out only if those two use one.
pub fn read_knowledge(inputs: &Inputs, tools: &Tools) -> Result<Stack, LoadError> {
    let Some(source) = detect(inputs)?.stack_file else {
        let finding = rules::invalid_option::INVALID_OPTION
            .error("this is not a stack file, and only a stack file can have `knowledge`");
        return Err(LoadError::option(finding.help("name the stack file, which lists other files under `knowledge`")));
    };
    let mut root = parse(&source, &mut Vec::new())?;
    if let Content::Map(entries) = &mut root.content {
        entries.retain(|entry| ["knowledge", "readiness", "include"].contains(&entry.key.as_str()));
    }
    if root.to_value().to_string().contains("${{") {
        return Ok(Loader::open(inputs, tools)?.settings().clone());
    }
    if root.get("include").is_some() {
        let inputs = Inputs { secrecy: Secrecy::Unread, ..inputs.clone() };
        return Ok(Loader::open(&inputs, tools)?.settings().clone());
    }
    let reader = Reader::new(&source);
    let stack = settings::read(&reader.field("the stack file", &root).record(KEYS), &[]);
    LoadError::gather(reader.take_findings().into_iter().map(|finding| Err::<(), _>(finding.into())))?;
    Ok(stack)
}
