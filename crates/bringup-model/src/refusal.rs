//! How a request to the API server fails, and the one table that tells its refusals apart.

use serde_json::Value;

use crate::Json;

#[derive(Clone, Debug, Default, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    /// The server's own words.
    pub message: String,
    /// Fields, each with what is wrong with it.
    pub causes: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal<'a> {
    Rights,
    /// A role or a binding grants more than the installer holds.
    Escalation,
    PodSecurity,
    SecurityContextConstraints,
    QuotaExceeded,
    QuotaNeedsRequests,
    /// A limited resource, such as a critical pod on GKE, has no quota that covers it.
    NoCoveringQuota,
    /// The quota controller hasn't counted the kind yet.
    QuotaUncounted,
    LimitRange,
    Policy(&'a str),
    Webhook(&'a str),
    WebhookDown(&'a str),
    ConversionDown,
    NoDryRun,
    UnknownField,
    RepeatedListItem,
    /// It can't be decoded.
    Malformed,
    Invalid,
    TooLarge,
    /// Another field manager owns a field.
    FieldConflict,
    /// The object has changed, or exists already.
    Conflict,
    NoNamespace,
    /// The object or its kind.
    NotFound,
    /// Admission doesn't find what a pod names, perhaps because its cache is behind.
    AdmissionLookup,
    /// Something else that the request needs is absent, or on its way out.
    Precondition,
    /// Any other no.
    Denied,
    /// etcd is away, or has no leader.
    StorageDown,
    /// The server, or a server that it aggregates, can't take requests now.
    Unavailable,
    /// The server couldn't say, or didn't answer.
    Undecided,
}

impl ApiError {
    pub fn new(code: u16, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), causes: Vec::new() }
    }

    pub fn of_status(code: u16, body: &[u8]) -> Self {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        let cause = |it: &Value| (it.text_or_empty("field").to_owned(), it.text_or_empty("message").to_owned());
        let plain = || format!("{code} {}", String::from_utf8_lossy(body).trim().chars().take(300).collect::<String>());
        Self {
            code,
            message: status.text("message").map_or_else(plain, str::to_owned),
            causes: status.items("details.causes").iter().map(cause).collect(),
        }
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
        matches!(self.class(), Refusal::WebhookDown(_) | Refusal::ConversionDown)
    }

    pub fn class(&self) -> Refusal<'_> {
        Refusal::of(self.code, &self.message)
    }
}

impl<'a> Refusal<'a> {
    /// For the server's words as a controller quotes them in an event or a condition, without their status.
    pub fn of_quote(words: &'a str) -> Self {
        match Self::of(403, words) {
            Self::Denied | Self::Precondition if words.contains(" is invalid: ") => Self::Invalid,
            refusal => refusal,
        }
    }

    /// Admission plugins have no codes of their own, so only their words tell them apart.
    fn of(code: u16, words: &'a str) -> Self {
        const LOOKUPS: &[&str] = &[
            "error looking up service account",
            "no PriorityClass with name",
            "pod rejected: RuntimeClass",
            "caches not synchronized",
        ];
        let says = |phrases: &[&str]| phrases.iter().any(|it| words.contains(it));
        let quoted_after = |phrase| words.split_once(phrase)?.1.split(['"', '\'']).next();
        let is_malformed = matches!(code, 400 | 500)
            && says(&["typed patch object", "convert new object", "cannot be handled as", "strict decoding"]);
        match code {
            _ if says(&["does not support dry run"]) => Self::NoDryRun,
            _ if let Some(name) = quoted_after("failed calling webhook \"") => Self::WebhookDown(name),
            _ if let Some(name) = quoted_after("admission webhook \"") => Self::Webhook(name),
            _ if let Some(name) = quoted_after("ValidatingAdmissionPolicy '") => Self::Policy(name),
            _ if says(&["conversion webhook for"]) => Self::ConversionDown,
            _ if code == 413 || says(&["request is too large", "larger than max"]) => Self::TooLarge,
            422 => Self::Invalid,
            _ if is_malformed && says(&["not declared", "unknown field"]) => Self::UnknownField,
            _ if is_malformed && says(&["duplicate entries"]) => Self::RepeatedListItem,
            _ if is_malformed => Self::Malformed,
            409 if says(&["Apply failed with"]) => Self::FieldConflict,
            409 => Self::Conflict,
            404 if words.starts_with("namespaces ") => Self::NoNamespace,
            404 => Self::NotFound,
            _ if says(&["insufficient quota to "]) => Self::NoCoveringQuota,
            _ if says(&["status unknown for quota"]) => Self::QuotaUncounted,
            _ if says(LOOKUPS) => Self::AdmissionLookup,
            403 if says(&["attempting to grant RBAC permissions", "must have cluster-admin"]) => Self::Escalation,
            403 if says(&[" resource \""]) && says(&[" cannot "]) => Self::Rights,
            403 if says(&["violates PodSecurity"]) => Self::PodSecurity,
            403 if says(&["security context constraint"]) => Self::SecurityContextConstraints,
            403 if says(&["failed quota"]) => Self::QuotaNeedsRequests,
            403 if says(&["exceeded quota"]) => Self::QuotaExceeded,
            403 if says(&[" usage per ", " ratio per "]) => Self::LimitRange,
            403 | 405 if says(&["not found", "was found", "terminat"]) => Self::Precondition,
            400 | 403 => Self::Denied,
            _ if says(&["etcdserver:"]) => Self::StorageDown,
            503 => Self::Unavailable,
            _ => Self::Undecided,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_webhooks_own_words_are_not_taken_for_the_servers() {
        let error = ApiError::new(403, r#"admission webhook "gate.test" denied the request: exceeded quota: gpus"#);
        assert_eq!(error.class(), Refusal::Webhook("gate.test"));
    }

    #[test]
    fn refusals_that_share_a_status_are_told_apart() {
        for (code, words, class) in [
            (404, r#"namespaces "gpu" not found"#, Refusal::NoNamespace),
            (404, "the server could not find the requested resource", Refusal::NotFound),
            (409, r#"Apply failed with 1 conflict: conflict with "hpa""#, Refusal::FieldConflict),
            (409, "the object has been modified", Refusal::Conflict),
            (500, "etcdserver: request is too large", Refusal::TooLarge),
            (500, "etcdserver: leader changed", Refusal::StorageDown),
            (500, r#"Internal error occurred: failed calling webhook "a.test": EOF"#, Refusal::WebhookDown("a.test")),
            (403, r#"error looking up service account a/b: serviceaccount "b" not found"#, Refusal::AdmissionLookup),
        ] {
            assert_eq!(ApiError::new(code, words).class(), class, "{words}");
        }
    }
}
