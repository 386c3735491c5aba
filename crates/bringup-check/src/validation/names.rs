//! Names, labels, annotations and selectors.

use bringup_model::{Apis, GroupKind, Json, kinds};
use serde_json::Value;

use super::{Field, Flaw, Violation};

pub(crate) const MAX_ANNOTATION_BYTES: usize = 256 << 10;
/// The pods of a CronJob and of a StatefulSet carry its name and 11 more characters in a label.
const MAX_SUFFIXED_NAME: usize = 52;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Label,
    Subdomain,
    PortName,
    /// The key of a label or an annotation.
    QualifiedName,
    LabelValue,
    /// A key of a ConfigMap or a Secret.
    DataKey,
    PathSegment,
}

enum Misspelling {
    TooLong { length: usize, limit: usize },
    Breaks(&'static str),
    Empty,
}

impl Form {
    fn fault(self, text: &str) -> Option<Misspelling> {
        let spelt = |text: &str, inner: &str, any_case: bool| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() && (any_case || !c.is_ascii_uppercase());
            text.starts_with(is_plain)
                && text.ends_with(is_plain)
                && text.chars().all(|c| is_plain(c) || inner.contains(c))
        };
        let (limit, is_valid, rule) = match self {
            Self::Label => {
                (63, spelt(text, "-", false), "a lowercase RFC 1123 label: lower case letters, digits and inner `-`")
            }
            Self::Subdomain => (
                253,
                text.split('.').all(|part| spelt(part, "-", false)),
                "a lowercase RFC 1123 subdomain: lower case letters, digits, and inner `-` and `.`",
            ),
            Self::PortName => (
                15,
                spelt(text, "-", false) && !text.contains("--") && text.contains(char::is_alphabetic),
                "a port name: lower case letters, digits and single inner `-`, with at least one letter",
            ),
            Self::QualifiedName => {
                return match text.split_once('/') {
                    Some((prefix, name)) if !name.contains('/') => {
                        Self::Subdomain.fault(prefix).or(Self::QualifiedName.fault(name))
                    }
                    _ if text.is_empty() => Some(Misspelling::Empty),
                    _ => Self::LabelValue.fault(text),
                };
            }
            Self::LabelValue => {
                (63, text.is_empty() || spelt(text, "-_.", true), "alphanumeric characters with inner `-`, `_` or `.`")
            }
            Self::DataKey => (
                253,
                !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)),
                "a valid config key: alphanumeric characters, `-`, `_` or `.`",
            ),
            Self::PathSegment => (usize::MAX, !text.contains(['/', '%']), "free of `/` and `%`"),
        };
        if text.len() > limit {
            return Some(Misspelling::TooLong { length: text.len(), limit });
        }
        (!is_valid).then_some(Misspelling::Breaks(rule))
    }
}

impl Field<'_, '_> {
    /// An absent name passes.
    pub(super) fn name(&mut self, field: &str, form: Form) {
        if let Some(text) = self.value.text(field) {
            self.at(field).spelt(text, form);
        }
    }

    pub(super) fn spelt(&mut self, text: &str, form: Form) {
        match form.fault(text) {
            None => {}
            Some(Misspelling::Empty) => self.report(Flaw::Name, "is invalid: `` must not be empty"),
            Some(Misspelling::Breaks(rule)) => self.report(Flaw::Name, format!("is invalid: `{text}` must be {rule}")),
            Some(Misspelling::TooLong { length, limit }) => {
                self.report_long_name(Flaw::Name, format!("is invalid: `{text}` {}", too_long(length, limit)));
            }
        }
    }

    fn report_long_name(&mut self, flaw: Flaw, message: String) {
        self.found.push(Violation { is_name_too_long: true, ..Violation::new(flaw, &self.path, message) });
    }

    pub(super) fn labels(&mut self) {
        for (key, value) in self.value.entries("") {
            self.key(key).spelt(key, Form::QualifiedName);
            self.key(key).spelt(value.text_or_empty(""), Form::LabelValue);
        }
    }

    pub(super) fn labels_and_annotations(&mut self) {
        self.at("labels").labels();
        for (key, _) in self.value.entries("annotations") {
            self.at("annotations").key(key).spelt(&key.to_lowercase(), Form::QualifiedName);
        }
        let size = annotation_bytes(self.value);
        if size > MAX_ANNOTATION_BYTES {
            let message =
                format!("is too long: it has {size} bytes, and may not be more than {MAX_ANNOTATION_BYTES} bytes");
            self.at("annotations").report(Flaw::Size, message);
        }
    }

    pub(super) fn requirement(&mut self, operators: &[&str]) {
        self.require(&["key", "operator"]);
        self.name("key", Form::QualifiedName);
        self.one_of("operator", operators);
        let has_values = !self.value.items("values").is_empty();
        match self.value.text_or_empty("operator") {
            "In" | "NotIn" => {
                self.at("values").refuse_if(!has_values, "must be given when the operator is `In` or `NotIn`");
            }
            "Exists" | "DoesNotExist" => self.at("values").refuse_if(has_values, "may not be given with this operator"),
            _ => {}
        }
    }

    pub(super) fn selector(&mut self) {
        self.at("matchLabels").labels();
        self.each("matchExpressions[*]", |it| it.requirement(&["In", "NotIn", "Exists", "DoesNotExist"]));
    }
}

fn too_long(length: usize, limit: usize) -> String {
    format!("is too long: it has {length} characters, and must be no more than {limit} characters")
}

pub(crate) fn annotation_bytes(metadata: &Value) -> usize {
    metadata.entries("annotations").map(|(key, value)| key.len() + value.text_or_empty("").len()).sum()
}

pub(super) fn metadata(object: &mut Field) {
    let (kind, name) = (GroupKind::of(object.value), object.value.name());
    let form = match (&*kind.group, &*kind.kind) {
        ("", "Namespace" | "Service") | ("apps", "StatefulSet") => Form::Label,
        ("" | "apps" | "batch" | "autoscaling" | "admissionregistration.k8s.io" | "scheduling.k8s.io", _) => {
            Form::Subdomain
        }
        // OpenShift serves its own kinds, whose names may have colons.
        (group, _) if Apis::is_builtin(&kind) || group.ends_with(".openshift.io") => Form::PathSegment,
        _ => Form::Subdomain,
    };
    let is_labelled_by_hand = object.value.is_true("spec.manualSelector");
    let metadata = &mut object.at("metadata");
    let before = metadata.found.len();
    metadata.name("name", form);
    let (limit, flaw, reason) = match kind {
        _ if kind == kinds::JOB && !is_labelled_by_hand => (63, Flaw::Name, "its pods have the name as a label value"),
        _ if kind == kinds::CRON_JOB => (MAX_SUFFIXED_NAME, Flaw::Name, "its Jobs' names are 11 characters longer"),
        _ if kind == kinds::STATEFUL_SET => (
            MAX_SUFFIXED_NAME,
            Flaw::DerivedName,
            "its pods' `controller-revision-hash` label adds 11 characters, and is limited to 63",
        ),
        _ => (usize::MAX, Flaw::Name, ""),
    };
    if name.len() > limit && metadata.found.len() == before {
        metadata.at("name").report_long_name(flaw, format!("{}, since {reason}", too_long(name.len(), limit)));
    }
    metadata.name("namespace", Form::Label);
    metadata.labels_and_annotations();
}
