//! The one model of everything that bringup has to say about an input or a cluster.

use std::fmt;

use serde::Serialize;

use crate::{FieldPath, Object, ObjectKey, Span};

/// A kind of finding. Its name is a promise to users, and its docs are what `bringup explain` prints.
#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    /// Whether bringup mends what it finds, unless it is switched off under `remedies`.
    pub is_remedy: bool,
    #[doc(hidden)]
    pub doc_lines: &'static [&'static str],
}

#[doc(hidden)]
pub struct Registration(pub &'static Rule);

inventory::collect!(Registration);

/// Declares and registers a [`Rule`], so that the `mod` line of its file is all that it takes to add one.
///
/// The doc comment, in Markdown, is its manual, and the first paragraph its summary. A remedy ends in `, is_remedy: true`.
#[macro_export]
macro_rules! rule {
    ($(#[doc = $line:literal])+ $visibility:vis $constant:ident = $name:literal $(, is_remedy: $is_remedy:literal)?) => {
        $(#[doc = $line])+
        $visibility static $constant: $crate::Rule =
            $crate::Rule { name: $name, is_remedy: false $(|| $is_remedy)?, doc_lines: &[$($line),+] };
        $crate::register!($crate::Registration(&$constant));
    };
}

impl Rule {
    /// The rules of every crate in the program, sorted by name.
    pub fn all() -> Vec<&'static Self> {
        let mut all: Vec<_> = inventory::iter::<Registration>().map(|it| it.0).collect();
        all.sort_by_key(|rule| rule.name);
        all
    }

    pub fn docs(&self) -> String {
        self.doc_lines.iter().flat_map(|line| [line.strip_prefix(' ').unwrap_or(line), "\n"]).collect()
    }

    pub fn summary(&self) -> String {
        self.doc_lines.iter().map(|line| line.trim()).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    pub fn finding(&'static self, severity: Severity, message: impl Into<String>) -> Finding {
        Finding {
            rule: self,
            severity,
            message: message.into(),
            component: None,
            object: None,
            environments: Vec::new(),
            labels: Vec::new(),
            remedy_label: None,
            notes: Vec::new(),
            help: None,
            manifest: None,
        }
    }

    pub fn error(&'static self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Error, message)
    }

    pub fn warning(&'static self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Warning, message)
    }

    pub fn remedy(&'static self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Remedy, message)
    }

    pub fn note(&'static self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Note, message)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The install will fail, even with bringup's remedies.
    Error,
    /// The install may fail.
    Warning,
    /// bringup mends this.
    Remedy,
    /// Something that could not be judged or had to be assumed. It never changes the exit code.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Remedy => "remedy",
            Self::Note => "note",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// The cause, as a lower-case fragment with literals in backticks.
    pub message: String,
    pub component: Option<String>,
    pub object: Option<ObjectKey>,
    /// Those in which it was found, if several were checked.
    pub environments: Vec<String>,
    /// The first label is the place of the finding.
    pub labels: Vec<Label>,
    /// The position of the label that says what bringup's remedy does there.
    pub remedy_label: Option<usize>,
    pub notes: Vec<String>,
    /// What to do.
    pub help: Option<String>,
    /// YAML that mends it.
    pub manifest: Option<String>,
}

/// A finding that stopped the work which met it.
pub type Fault = Box<Finding>;

impl Finding {
    pub fn label(mut self, span: impl Into<Option<Span>>, text: impl Into<String>) -> Self {
        self.labels.extend(span.into().map(|span| Label { span, text: text.into() }));
        self
    }

    /// Points at a field of an object, or at the nearest enclosing one that its source has.
    /// The first object that is pointed at becomes the subject of the finding.
    pub fn at(mut self, object: &Object, path: impl Into<FieldPath>, text: impl Into<String>) -> Self {
        if self.object.is_none() {
            self.object = Some(object.key.clone());
            self.component = Some(object.component.clone()).filter(|name| !name.is_empty());
        }
        let path = path.into();
        let value = object.origin.chart_value(&path, path.find(&object.body));
        self = self.label(object.origin.locate(&path), text);
        match value {
            Some((name, span)) => self.label(span, format!("from the value `{name}`")),
            None => self,
        }
    }

    /// As [`Finding::at`], with what bringup's remedy does to the field.
    pub fn mended_at(mut self, object: &Object, path: impl Into<FieldPath>, text: impl Into<String>) -> Self {
        let position = self.labels.len();
        self = self.at(object, path, text);
        self.remedy_label = (position < self.labels.len()).then_some(position);
        self
    }

    /// What a remedy becomes when it isn't applied.
    pub fn withdraw_remedy(&mut self, severity: Severity, help: &str) {
        (self.severity, self.help) = (severity, Some(help.to_owned()));
        if let Some(label) = self.remedy_label.take().and_then(|position| self.labels.get_mut(position)) {
            label.text.clear();
        }
    }

    pub fn about(mut self, object: ObjectKey) -> Self {
        self.object = Some(object);
        self
    }

    pub fn in_component(mut self, name: impl Into<String>) -> Self {
        self.component = Some(name.into());
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn manifest(mut self, value: &serde_json::Value) -> Self {
        self.manifest = Some(crate::yaml::emit(value));
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: ", self.severity, self.rule.name)?;
        if let Some(label) = self.labels.first() {
            write!(f, "{}: ", label.span)?;
        }
        f.write_str(&self.message)
    }
}
