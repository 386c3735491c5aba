//! The values of `-e`.

use std::path::Path;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Fault, Source};

use crate::files::Files;
use crate::rules::invalid_playbook::INVALID_PLAYBOOK;
use crate::syntax::{split_words, unquoted};
use crate::value::{Shape, Value};
use crate::variables::{Definition, Layer, Vars};
use crate::{AnalysisRequest, jinja};

const SOURCE_NAME: &str = "--extra-vars";

pub(crate) fn load(files: &mut Files, request: &AnalysisRequest) -> Result<Vars, Fault> {
    let mut vars = Vars::default();
    for argument in &request.extra_vars {
        if let Some(path) = argument.strip_prefix('@') {
            vars.extend(&files.vars(&files.absolute(Path::new(path)), Layer::ExtraVar));
            files.faults.pop().map_or(Ok(()), Err)?;
        } else if argument.trim_start().starts_with('{') {
            let source = Source::new(SOURCE_NAME, argument);
            let document = yaml::parse_one(&source, Dialect::Ansible)?;
            vars.extend(&files.reader(&source).vars(document.as_ref().map(|it| &it.root), Layer::ExtraVar));
        } else {
            for word in split_words(argument) {
                let source = Source::new(SOURCE_NAME, &argument[word]);
                let (name, text) = source.text.split_once('=').ok_or_else(|| {
                    INVALID_PLAYBOOK
                        .error("an extra variable has no `=`")
                        .help("write `NAME=VALUE`, a JSON map or `@FILE`")
                })?;
                let (key, written) = (source.span(0..name.len()), source.span(name.len() + 1..source.text.len()));
                let value = jinja::string(unquoted(text), || written.clone());
                vars.insert(files.reader(&source).define(Definition::new(
                    name,
                    Layer::ExtraVar,
                    value,
                    key,
                    Some(written),
                )));
            }
        }
    }
    for name in &request.opaque_vars {
        let (source, value) = (Source::new(SOURCE_NAME, name), Value::unknown(("extra", name), Shape::Any));
        let definition = Definition::new(name, Layer::ExtraVar, value, source.span(0..name.len()), None);
        vars.insert(files.reader(&source).define(definition));
    }
    Ok(vars)
}
