//! How a request fails.

use std::error::Error;

use bringup_model::{Fault, Json};
use serde_json::Value;

use crate::rules::{CLUSTER_UNREACHABLE, CREDENTIALS_REFUSED, REQUEST_FAILED};

#[derive(Clone, Debug, Default, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub reason: String,
    /// The server's own words.
    pub message: String,
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub reason: String,
    pub field: String,
    pub message: String,
}

impl ApiError {
    pub(super) fn of_status(code: u16, body: &[u8]) -> Self {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        let text = |value: &Value, field| value.text_or_empty(field).to_owned();
        let cause =
            |it: &Value| Cause { reason: text(it, "reason"), field: text(it, "field"), message: text(it, "message") };
        let plain = || format!("{code} {}", String::from_utf8_lossy(body).trim().chars().take(300).collect::<String>());
        Self {
            code,
            reason: text(&status, "reason"),
            message: status.text("message").map_or_else(plain, str::to_owned),
            causes: status.items("details.causes").iter().map(cause).collect(),
        }
    }

    pub(super) fn of_client(error: &kube::Error) -> Self {
        let mut causes = std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
        if let Some(auth) = causes.find_map(|cause| cause.downcast_ref::<kube::client::AuthError>()) {
            return Self { code: 401, message: of_auth(auth), ..Self::default() };
        }
        let innermost = std::iter::successors(Some(error as &dyn Error), |error| (*error).source()).last();
        Self::unanswered(innermost.map(ToString::to_string).unwrap_or_default())
    }

    pub(super) fn unanswered(message: String) -> Self {
        Self { message, ..Self::default() }
    }

    pub fn is_not_found(&self) -> bool {
        self.code == 404
    }

    /// Whether no other request would fare better.
    pub fn is_fatal(&self) -> bool {
        matches!(self.code, 0 | 401)
    }

    /// Whether the server couldn't get an answer from an admission or conversion webhook.
    pub fn is_webhook_down(&self) -> bool {
        self.message.contains("failed calling webhook") || self.message.contains("conversion webhook for")
    }

    /// `doing` completes "couldn't …".
    pub fn into_fault(self, server: &str, doing: &str) -> Fault {
        let is_expired = self.message.contains("CertificateExpired");
        Box::new(match self.code {
            code if code == 401 || is_expired => CREDENTIALS_REFUSED
                .error(format!("{server} didn't accept the credentials: {self}"))
                .help("they may have expired: log in again, or renew the kubeconfig"),
            0 => CLUSTER_UNREACHABLE
                .error(format!("can't reach the cluster at {server}: {self}"))
                .help("check the context, and the VPN or tunnel that leads there"),
            _ => REQUEST_FAILED.error(format!("couldn't {doing}: {self}")),
        })
    }
}

/// The client's own message would print the plugin's standard output, which may hold a token.
pub(super) fn of_auth(error: &kube::client::AuthError) -> String {
    match error {
        kube::client::AuthError::AuthExecRun { cmd, out } => {
            format!("the plugin `{cmd}` ended with {} {}", out.status, String::from_utf8_lossy(&out.stderr))
                .trim()
                .to_owned()
        }
        other => other.to_string(),
    }
}

/// An error with those of its causes that it doesn't repeat already.
pub(super) fn chain(error: &dyn Error) -> String {
    let causes = std::iter::successors(error.source(), |error| (*error).source()).map(ToString::to_string);
    causes.fold(error.to_string(), |all, cause| if all.contains(&cause) { all } else { format!("{all}: {cause}") })
}
