//! How much of a playbook the walk could follow.

use std::fmt;

use bringup_model::Span;

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub plays: usize,
    /// As written: one that runs many times counts once.
    pub tasks: usize,
    pub templates: usize,
    /// The includes and template sources whose path is a template.
    pub templated_paths: Vec<TemplatedPath>,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug)]
pub struct TemplatedPath {
    pub span: Span,
    /// Why it wasn't followed, if there is a time when it wasn't.
    pub gap: Option<GapKind>,
}

/// Something that was not analysed.
#[derive(Clone, Debug)]
pub struct Gap {
    pub kind: GapKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GapKind {
    ComputedPath,
    /// The path is known, and the file isn't there before the run.
    AbsentFile,
    AbsentRole,
    VaultFile,
    UnparsedTemplate,
    DynamicInventory,
    /// A play whose pattern matches no host.
    HostlessPlay,
    ComputedName,
    /// A name that nothing here defines, where something unread may.
    UncheckedName,
    Limit,
}

impl fmt::Display for GapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ComputedPath => "computed path",
            Self::AbsentFile => "absent file",
            Self::AbsentRole => "absent role",
            Self::VaultFile => "vault file",
            Self::UnparsedTemplate => "unparsed template",
            Self::DynamicInventory => "dynamic inventory source",
            Self::HostlessPlay => "hostless play",
            Self::ComputedName => "computed fact name",
            Self::UncheckedName => "externally supplied name",
            Self::Limit => "over-limit step",
        })
    }
}
