//! A plan as people and programs read it.

mod changes;
mod diagram;
mod document;
mod listing;
mod nodes;
mod notation;
mod overview;
mod page;
mod wording;

use bringup_model::Severity;
use bringup_plan::Plan;
use bringup_plan::images::ImageUse;
use bringup_sandbox::Assumption;
use clap::ValueEnum;

pub(crate) use listing::Detail;
pub(crate) use page::RunResult;

use super::markdown::{self, Section};
use super::{Format, Printer, summary};
use diagram::Diagram;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Drawing {
    Text,
    Mermaid,
    Dot,
    /// A self-contained HTML page
    Html,
}

impl Printer {
    pub(crate) fn plan(&self, plan: &Plan, detail: Detail) {
        if self.format == Format::Json {
            return self.document(document::of(plan, &self.mask));
        }
        let entries = changes::of(plan);
        let of_objects = (!entries.is_empty() || nodes::of(plan).next().is_none()).then(|| changes::tally(&entries));
        let tallies: Vec<_> = nodes::of(plan).map(|(_, preview)| nodes::tally(preview)).chain(of_objects).collect();
        let (mut sections, tally) = (overview::sections(plan, &entries, detail), tallies.join("; "));
        let used = sections.iter().filter(|it| !it.lines.is_empty()).map(|it| it.lines.len() + 2).sum();
        let (heading, lines) = (wording::heading(plan), listing::of(plan, &entries, detail, used, &self.mask));
        if self.format == Format::Markdown {
            sections.insert(0, Section::new("Stack", [heading]));
            sections.push(markdown::findings(&plan.findings, &self.mask));
            sections.push(Section { is_folded: true, ..Section::new("Each component", lines) });
            let heading = format!("{tally}; {}", summary::of_findings(&plan.findings));
            return self.unmasked(&markdown::comment(&heading, &sections, &self.mask));
        }
        let mut out = vec![heading, format!("In all: {tally}")];
        for Section { title, lines, .. } in sections.into_iter().filter(|section| !section.lines.is_empty()) {
            out.push(format!("\n{title}:"));
            out.extend(lines.iter().map(|line| format!("  {line}")));
        }
        self.data(&format!("{}\n\n{}\n", out.join("\n"), lines.join("\n").trim_end()));
        let unlisted = plan.findings.iter().filter(|finding| finding.severity != Severity::Remedy);
        unlisted.for_each(|finding| self.aside(finding));
        if plan.stack.gitops.is_some() {
            self.say(&summary::of_findings(&plan.findings));
        } else if plan.has_errors() {
            self.say("This plan can't be applied, because of the errors above");
        }
    }

    /// A stack of one component is always drawn object by object.
    pub(crate) fn graph(&self, plan: &Plan, drawing: Drawing, shows_objects: bool) {
        let draw =
            if shows_objects || plan.components().count() == 1 { Diagram::of_steps } else { Diagram::of_components };
        let diagram = || draw(plan, &plan.graph.expected_critical_path(), &self.mask);
        self.unmasked(&match drawing {
            Drawing::Text => notation::text(&diagram()),
            Drawing::Mermaid => notation::mermaid(&diagram()),
            Drawing::Dot => notation::dot(&diagram()),
            Drawing::Html => self.page(plan, None, None),
        });
    }

    pub(crate) fn page(&self, plan: &Plan, run: Option<RunResult>, rehearsed: Option<&[Assumption]>) -> String {
        page::of(plan, run, rehearsed, &self.mask)
    }

    /// As text, one name on each line and nothing else, for a tool that mirrors them.
    pub(crate) fn images(&self, plan: &Plan) {
        if self.format == Format::Json {
            return self.document(document::of_images(plan));
        }
        for (image, uses) in plan.images() {
            // A password such as `postgres` may be a part of a name, which every pod shows anyway.
            self.unmasked(&format!("{}\n", image.replace(char::is_control, " ")));
            if let Some(note) = uses.iter().find_map(ImageUse::note) {
                self.say(&format!("note: {image}: {note}"));
            }
        }
    }
}
