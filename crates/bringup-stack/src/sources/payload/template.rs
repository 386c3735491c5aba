//! The few Go template actions that a payload's manifests use.

use std::collections::BTreeMap;
use std::sync::Arc;

use bringup_model::{Fault, Source};

use crate::rules;
use crate::sources::go_template::{Word, actions};

const FIELDS: [&str; 3] = [".ReleaseImage", ".ClusterProfile", ".Images"];

#[derive(Clone, Default)]
pub(super) struct Context {
    pub(super) profile: String,
    pub(super) release_image: Option<String>,
    pub(super) images: BTreeMap<String, String>,
}

/// Whether the text reads the operator's fields, or does nothing but escape the braces of another tool.
pub(super) fn is_go_template(text: &str) -> bool {
    let is_field =
        |word: &Word<'_>| matches!(word, Word::Bare(name) if FIELDS.iter().any(|field| name.starts_with(field)));
    let actions: Vec<_> = actions(text).collect();
    actions.iter().any(|action| action.words.iter().any(is_field))
        || !actions.is_empty() && actions.iter().all(|action| matches!(action.words[..], [Word::Quoted(_)]))
}

impl Context {
    /// The fault is a warning, since the operator skips such a file and goes on.
    pub(super) fn render(&self, source: &Arc<Source>) -> Result<String, Fault> {
        let (mut output, mut done) = (String::new(), 0);
        for action in actions(&source.text) {
            let text = self
                .evaluate(&action.words)
                .map_err(|cause| rules::skipped_template::report(source.span(action.range.clone()), &cause))?;
            output.extend([&source.text[done..action.range.start], &text]);
            done = action.range.end;
        }
        Ok(output + &source.text[done..])
    }

    fn evaluate(&self, words: &[Word<'_>]) -> Result<String, String> {
        let image = |name: &str| self.images.get(name).cloned().ok_or(format!("the payload has no `images.{name}`"));
        let unknown = || "bringup can't evaluate this action of its Go template".to_owned();
        match words {
            [] => Ok(String::new()),
            [Word::Bare(".ClusterProfile")] => Ok(self.profile.clone()),
            [Word::Bare(".ReleaseImage")] => {
                self.release_image.clone().ok_or("the payload has no `releaseImage`".to_owned())
            }
            [Word::Bare("index"), Word::Bare(".Images"), name] => image(&name.literal().ok_or_else(unknown)?),
            [Word::Bare(field)] => image(field.strip_prefix(".Images.").ok_or_else(unknown)?),
            [word] => word.literal().ok_or_else(unknown),
            _ => Err(unknown()),
        }
    }
}
