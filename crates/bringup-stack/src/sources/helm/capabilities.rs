//! Makes a chart see exactly the target's APIs.
//!
//! `helm template` adds `--api-versions` to every built-in version that it has ever known. A chart would then choose
//! `resource.k8s.io/v1` on a cluster that lacks it, which it doesn't under `helm install`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::scan::CapabilityQueries;
use crate::sources::go_template::{Word, actions};

const QUESTION: &str = ".Capabilities.APIVersions.Has";

/// Whether Helm may say yes to something that the chart asks, and that the target lacks.
pub(super) fn may_be_misled(asks: &CapabilityQueries, capabilities: &BTreeSet<String>) -> bool {
    let is_built_in = |api: &str| {
        let (group, version) = api.split_once('/').unwrap_or_default();
        !version.contains('/') && (!group.contains('.') || group.ends_with(".k8s.io"))
    };
    match asks {
        CapabilityQueries::Only(asked) => asked.difference(capabilities).any(|api| is_built_in(api)),
        CapabilityQueries::Anything => true,
    }
}

/// The template with each question put to `served` instead of Helm. Its lines keep their numbers.
pub(super) fn answer(template: &str, served: &BTreeSet<String>) -> String {
    let entries: Vec<String> = served.iter().map(|api| format!(" {} 1", Value::from(api.as_str()))).collect();
    let (mut answered, mut done) = (String::new(), 0);
    for word in actions(template).flat_map(|action| action.words) {
        let Word::Bare(name) = word else { continue };
        let start = name.as_ptr().addr() - template.as_ptr().addr();
        if name.ends_with(QUESTION) && !template[..start].ends_with(')') {
            answered.extend([&template[done..start], "hasKey (dict", &entries.concat(), ")"]);
            done = start + name.len();
        }
    }
    answered + &template[done..]
}
