//! What a chart's output depends on beside its files and values, as far as its templates show. In doubt, it depends.

use std::collections::BTreeSet;

use bringup_model::{GroupKind, Json, ObjectPattern, Revision};
use serde_json::Value;

use super::chart::Chart;
use crate::sources::go_template::{Word, actions, arguments};

/// Functions that give another result each time. A date's format falls back on the present for a bad argument.
const UNSTABLE: &[&str] = &[
    "ago",
    "bcrypt",
    "date",
    "dateInZone",
    "date_in_zone",
    "durationRound",
    "encryptAES",
    "getHostByName",
    "htmlDate",
    "htmlDateInZone",
    "htpasswd",
    "now",
    "shuffle",
    "uuidv4",
];
const UNSTABLE_PREFIXES: [&str; 2] = ["rand", "gen"];

/// What a chart asks of `.Capabilities.APIVersions`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum CapabilityQueries {
    Only(BTreeSet<String>),
    Anything,
}

impl Default for CapabilityQueries {
    fn default() -> Self {
        Self::Only(BTreeSet::new())
    }
}

impl CapabilityQueries {
    pub(crate) fn is_nothing(&self) -> bool {
        matches!(self, Self::Only(asked) if asked.is_empty())
    }

    /// The part of a cluster's capabilities that can change the chart's output.
    pub(crate) fn answers(&self, capabilities: &BTreeSet<String>) -> BTreeSet<String> {
        match self {
            Self::Only(asked) => asked.intersection(capabilities).cloned().collect(),
            Self::Anything => capabilities.clone(),
        }
    }
}

/// What a chart reads of `.Release`, beside what is the same in every revision.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reads {
    pub(super) number: bool,
    pub(super) is_install: bool,
}

impl Reads {
    /// Whether the chart may come out otherwise as one revision than as the other.
    pub(super) fn tell_apart(self, one: Revision, other: Revision) -> bool {
        self.number && one.number != other.number || self.is_install && one.is_install != other.is_install
    }

    fn note(&mut self, word: &Word<'_>, previous: Option<&Word<'_>>) {
        let is_printed_whole = matches!(previous, Some(Word::Bare(it)) if it.ends_with("Yaml") || it.ends_with("Json"));
        let field = match word {
            Word::Bare("$") if is_printed_whole => "Release",
            // `dict "Release" .Release` hands it on, and what is then read of it shows by itself.
            Word::Bare(name) if name.ends_with(".Release") && previous == Some(&Word::Quoted("\"Release\"")) => return,
            Word::Bare(name) => name.rsplit_once('.').map_or("", |(_, last)| last),
            Word::Quoted(text) => Some(text.trim_matches(['"', '`'])).filter(|it| *it != "Release").unwrap_or(""),
            _ => return,
        };
        self.number |= matches!(field, "Release" | "Revision");
        self.is_install |= matches!(field, "Release" | "IsInstall" | "IsUpgrade");
    }
}

#[derive(Debug, Default)]
pub(crate) struct Scan {
    pub(crate) asks: CapabilityQueries,
    /// One for each different call of `lookup`, with `*` for an argument that is computed.
    pub(crate) lookups: Vec<ObjectPattern>,
    pub(crate) is_unstable: bool,
    pub(super) reads: Reads,
    /// What follows `.Values.`, wherever a template writes that.
    pub(super) named_values: BTreeSet<String>,
    calls_tpl: bool,
    namespace: String,
}

impl Scan {
    pub(super) fn new(chart: &Chart, values: &Value, defaults: &Value, namespace: &str) -> Self {
        let mut scan = Self { namespace: namespace.to_owned(), ..Self::default() };
        let mut charts = vec![chart];
        let mut unvisited: Vec<&Chart> =
            chart.subcharts.iter().filter(|subchart| !is_switched_off(subchart, chart, [values, defaults])).collect();
        while let Some(next) = unvisited.pop() {
            charts.push(next);
            unvisited.extend(&next.subcharts);
        }
        let files = charts.iter().flat_map(|chart| chart.files.iter()).filter(|(path, _)| !path.ends_with("NOTES.txt"));
        let (templates, others): (Vec<_>, Vec<_>) = files.partition(|(path, _)| path.starts_with("templates/"));
        for (_, bytes) in templates {
            scan.text(&String::from_utf8_lossy(bytes));
        }
        // `tpl` makes a template of any value or file.
        if scan.calls_tpl {
            scan.values(values);
            for chart in &charts {
                scan.values(&chart.yaml("values.yaml").unwrap_or_default());
            }
            let is_data = |path: &str| !path.starts_with("crds/") && !["values.yaml", "README.md"].contains(&path);
            for (_, bytes) in others.into_iter().filter(|(path, _)| is_data(path)) {
                scan.text(&String::from_utf8_lossy(bytes));
            }
        }
        scan
    }

    fn values(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter().for_each(|item| self.values(item)),
            Value::Object(map) => {
                for (key, item) in map {
                    self.text(key);
                    self.values(item);
                }
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str) {
        for action in actions(text) {
            for (at, word) in action.words.iter().enumerate() {
                let rest = &action.words[at + 1..];
                self.reads.note(word, action.words[..at].last());
                match word {
                    Word::Bare("lookup") => self.lookup(&arguments(rest)),
                    Word::Bare("tpl") => self.calls_tpl = true,
                    Word::Bare(name) if name.contains(".APIVersions") || name.ends_with(".Capabilities") => {
                        self.ask(name, rest.first());
                    }
                    Word::Bare(name) => {
                        self.named_values.extend(name.split_once(".Values.").map(|(_, path)| path.to_owned()));
                        self.is_unstable |=
                            UNSTABLE.contains(name) || UNSTABLE_PREFIXES.iter().any(|it| name.starts_with(it));
                    }
                    // What a string spells could reach `tpl`, through `printf` or `default`.
                    Word::Quoted(quoted) if quoted.contains("{{") => self.text(&word.literal().unwrap_or_default()),
                    _ => {}
                }
            }
        }
    }

    fn ask(&mut self, fields: &str, argument: Option<&Word<'_>>) {
        match (&mut self.asks, argument.and_then(Word::literal)) {
            (CapabilityQueries::Only(asked), Some(api)) if fields.ends_with(".APIVersions.Has") => {
                asked.insert(api);
            }
            _ => self.asks = CapabilityQueries::Anything,
        }
    }

    fn lookup(&mut self, arguments: &[&[Word<'_>]]) {
        let argument = |position: usize| match arguments.get(position)? {
            [Word::Bare(fields)] if fields.ends_with(".Release.Namespace") => Some(self.namespace.clone()),
            [word] => word.literal().filter(|text| !text.is_empty()),
            _ => None,
        };
        let kind = match (argument(0), argument(1)) {
            (Some(version), Some(kind)) => {
                GroupKind::new(version.split_once('/').map_or("", |(group, _)| group), &kind).to_string()
            }
            (_, kind) => kind.unwrap_or_else(|| "*".to_owned()),
        };
        let pattern = ObjectPattern { kind, namespace: argument(2), name: argument(3).or(Some("*".to_owned())) };
        if !self.lookups.contains(&pattern) {
            self.lookups.push(pattern);
        }
    }
}

/// Whether each of the parent's uses of the subchart has a `condition` whose first path is false in the values.
fn is_switched_off(subchart: &Chart, parent: &Chart, values: [&Value; 2]) -> bool {
    let mut uses =
        parent.metadata.items("dependencies").iter().filter(|entry| entry["name"] == subchart.name()).peekable();
    let is_off = |entry: &Value| {
        let path = entry.text_or_empty("condition").split(',').next().unwrap_or_default().trim();
        let pointer = format!("/{}", path.replace('.', "/"));
        values.iter().find_map(|values| values.pointer(&pointer)) == Some(&Value::Bool(false))
    };
    uses.peek().is_some() && uses.all(is_off)
}
