//! The identity of an installation, and the mark by which an object names it.

use std::fmt;

use bringup_model::Json;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::item::MANAGED;

/// One copy of a stack on a cluster. A part that is `None` was never recorded, because it played no role or because the
/// inventory is older than the field.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Installation {
    pub stack: String,
    /// Empty if the stack has environments and none was chosen.
    pub environment: Option<String>,
    /// The default namespace, if anything took it.
    pub namespace: Option<String>,
}

impl Installation {
    pub(super) fn chosen_environment(&self) -> Option<&str> {
        self.environment.as_deref().filter(|name| !name.is_empty())
    }
}

/// "`training` (`--env prod -n gpu`)".
impl fmt::Display for Installation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let environment = self.chosen_environment().map(|name| format!("--env {name}"));
        let flags: Vec<_> = environment.into_iter().chain(self.namespace.iter().map(|it| format!("-n {it}"))).collect();
        if flags.is_empty() {
            write!(f, "`{}`", self.stack)
        } else {
            write!(f, "`{}` (`{}`)", self.stack, flags.join(" "))
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Mark {
    stack: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    environment: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    namespace: Option<String>,
    pub(crate) state_namespace: String,
}

impl Mark {
    pub(super) fn new(installation: &Installation, state_namespace: &str) -> Self {
        let Installation { stack, environment, namespace } = installation.clone();
        Self { stack, environment, namespace, state_namespace: state_namespace.to_owned() }
    }

    pub(crate) fn on(live: &Value) -> Option<Self> {
        serde_json::from_str(live.annotation(MANAGED)?).ok()
    }

    pub(super) fn encode(&self) -> String {
        json!(self).to_string()
    }

    /// Whether both may name one installation, which can gain an environment or a default namespace as it ages.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        let agree = |own: &Option<String>, other: &Option<String>| own.is_none() || other.is_none() || own == other;
        (&self.stack, &self.state_namespace) == (&other.stack, &other.state_namespace)
            && agree(&self.environment, &other.environment)
            && agree(&self.namespace, &other.namespace)
    }

    pub(crate) fn installation(&self) -> Installation {
        let Self { stack, environment, namespace, .. } = self.clone();
        Installation { stack, environment, namespace }
    }
}
