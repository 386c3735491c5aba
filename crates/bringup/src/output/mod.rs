//! All printing. Data goes to standard output, and everything else to standard error.

mod anchor;
mod downloads;
mod github;
mod html;
mod markdown;
mod mask;
mod plan;
mod progress;
pub(crate) mod removal;
mod sarif;
pub(crate) mod shapes;
mod stdout;
mod summary;
mod table;
mod text;
pub(crate) mod verification;

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::Instant;

use bringup_model::{Finding, Severity, Span};
use bringup_sandbox::Assumption;
use bringup_tools::Tools;
use clap::{Args, ValueEnum};
use indicatif::{MultiProgress, ProgressDrawTarget};
use serde_json::{Value, json};

pub(crate) use plan::{Detail, Drawing, RunResult};
pub(crate) use progress::Progress;
pub(crate) use table::table;

use crate::failure::Failure;
use crate::rules::cannot_write::CANNOT_WRITE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Text,
    /// One JSON document.
    Json,
    /// One JSON event on each line.
    Events,
    /// For the findings of `check` alone, as is the next.
    Sarif,
    GitHub,
    /// For `check` and `plan`.
    Markdown,
}

#[derive(Args, Clone)]
pub(crate) struct OutputFlag {
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Choice,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Choice {
    Text,
    Json,
}

impl OutputFlag {
    pub(crate) fn document(&self) -> Format {
        if self.output == Choice::Json { Format::Json } else { Format::Text }
    }

    pub(crate) fn events(&self) -> Format {
        if self.output == Choice::Json { Format::Events } else { Format::Text }
    }
}

/// Masks secrets and control characters in all that it prints. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Printer {
    format: Format,
    started: Instant,
    mask: Arc<mask::Mask>,
    anchors: Arc<anchor::Anchors>,
    stdout: Arc<stdout::Stdout>,
    /// Hidden unless standard error is a terminal.
    bars: MultiProgress,
}

impl Printer {
    pub(crate) fn new(format: Format) -> Self {
        let target = if format == Format::Text && std::io::stderr().is_terminal() {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        };
        Self {
            format,
            started: Instant::now(),
            mask: Arc::default(),
            anchors: Arc::default(),
            stdout: Arc::default(),
            bars: MultiProgress::with_draw_target(target),
        }
    }

    pub(crate) fn format(&self) -> Format {
        self.format
    }

    pub(crate) fn mask(&self, secrets: Vec<String>) {
        self.mask.add(secrets);
    }

    pub(crate) fn learn_declarations<'a>(&self, components: impl Iterator<Item = (&'a String, &'a Span)>) {
        self.anchors.learn(components);
    }

    /// They tell of their downloads here.
    pub(crate) fn tools(&self) -> Tools {
        Tools::new(Arc::new(self.downloads()))
    }

    /// Text that is the command's result.
    pub(crate) fn data(&self, text: &str) {
        self.unmasked(&self.mask.clean(text));
    }

    /// A result that may hold secrets, as rendered objects do.
    pub(crate) fn unmasked(&self, text: &str) {
        self.bars.suspend(|| self.stdout.write(|mut file| file.write_all(text.as_bytes())));
    }

    /// A result whose colours are dropped unless a terminal shows it.
    pub(crate) fn styled_data(&self, text: &str) {
        self.stdout.write(|file| anstream::AutoStream::auto(file).write_all(text.as_bytes()));
    }

    /// Says whether any of the output was lost, and if so tells why on standard error, whatever the format.
    pub(crate) fn report_lost_output(&self) -> bool {
        let Some(error) = self.stdout.error() else { return false };
        let finding = CANNOT_WRITE.error(format!("could not write to standard output: {error}"));
        self.styled(&text::render(&finding, &self.mask));
        true
    }

    /// A line for people, beside the result.
    pub(crate) fn say(&self, line: &str) {
        if self.format == Format::Text {
            self.styled(&format!("{}\n", self.mask.clean(line)));
        }
    }

    /// Asks at the terminal, and returns the line that is typed.
    pub(crate) fn prompt(&self, question: &str) -> String {
        self.bars.suspend(|| {
            std::io::stderr().write_all(self.mask.clean(question).as_bytes()).ok();
            std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default()
        })
    }

    fn styled(&self, text: &str) {
        self.bars.suspend(|| anstream::stderr().lock().write_all(text.as_bytes())).ok();
    }

    pub(crate) fn document(&self, mut value: Value) {
        self.mask.hide_in(&mut value);
        self.unmasked(&format!("{value:#}\n"));
    }

    /// Printed only with `-o json`, on a command that has events.
    pub(crate) fn event(&self, name: &str, mut fields: Value) {
        if let (Format::Events, Some(fields)) = (self.format, fields.as_object_mut()) {
            let head =
                [("event".to_owned(), json!(name)), ("seconds".to_owned(), shapes::seconds(self.started.elapsed()))];
            let mut event = head.into_iter().chain(std::mem::take(fields)).collect();
            self.mask.hide_in(&mut event);
            self.unmasked(&format!("{event}\n"));
        }
    }

    /// Findings that are the command's result.
    pub(crate) fn findings(&self, findings: &[Finding]) {
        match self.format {
            Format::Text => {
                let all: String = findings.iter().map(|finding| text::render(finding, &self.mask)).collect();
                self.styled_data(&all);
                self.say(&summary::of_findings(findings));
            }
            Format::Json => self.document(shapes::findings(findings)),
            Format::Sarif => self.document(sarif::log(&self.anchors.anchored(findings))),
            Format::GitHub => {
                self.anchors
                    .anchored(findings)
                    .iter()
                    .for_each(|it| self.unmasked(&github::annotation(it, &self.mask)));
            }
            Format::Markdown => {
                let summary = summary::of_findings(findings);
                self.unmasked(&markdown::comment(&summary, &[markdown::findings(findings, &self.mask)], &self.mask));
            }
            Format::Events => findings.iter().for_each(|finding| self.aside(finding)),
        }
    }

    /// The document of findings, with more fields.
    pub(crate) fn findings_with<const N: usize>(&self, findings: &[Finding], fields: [(&str, Value); N]) {
        let mut document = shapes::findings(findings);
        fields.into_iter().for_each(|(field, value)| document[field] = value);
        self.document(document);
    }

    /// A finding beside the result. One that asks nothing of the user gets one line.
    pub(crate) fn aside(&self, finding: &Finding) {
        match self.format {
            Format::Events => self.event("finding", shapes::finding(finding)),
            _ if finding.severity <= Severity::Warning => self.in_full(finding),
            _ => self.styled(&text::render_title(finding, &self.mask)),
        }
    }

    fn in_full(&self, finding: &Finding) {
        self.styled(&text::render(finding, &self.mask));
    }

    pub(crate) fn failure(&self, failure: &Failure) {
        match self.format {
            _ if failure.findings.is_empty() => {}
            Format::Json | Format::Sarif | Format::GitHub | Format::Markdown => self.findings(&failure.findings),
            _ => {
                failure.findings.iter().for_each(|finding| self.aside(finding));
                self.event("finished", json!({"exitCode": failure.exit as u8}));
            }
        }
    }

    pub(crate) fn assumptions(&self, assumptions: &[Assumption]) {
        if !assumptions.is_empty() {
            self.say("\nNo container ran, so the rehearsal assumed:");
        }
        for assumption in assumptions {
            self.say(&format!("  - {assumption}"));
            self.event("assumption", json!(assumption));
        }
    }
}
