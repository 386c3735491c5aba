//! A plan as people and programs read it.

mod changes;
mod diagram;
mod document;
mod listing;
mod notation;
mod page;
mod wording;

use bringup_model::Severity;
use bringup_plan::Plan;
use bringup_plan::images::ImageUse;
use bringup_sandbox::Assumption;
use clap::ValueEnum;

pub(crate) use page::RunResult;

use super::{Format, Printer};
use diagram::Diagram;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Drawing {
    Text,
    Mermaid,
    Dot,
    /// One page that needs no other file
    Html,
}

impl Printer {
    pub(crate) fn plan(&self, plan: &Plan) {
        if self.format == Format::Text {
            self.data(&listing::of(plan, &self.mask));
            let unlisted = plan.findings.iter().filter(|finding| finding.severity != Severity::Remedy);
            unlisted.for_each(|finding| self.aside(finding));
        } else {
            self.document(document::of(plan, &self.mask));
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
        if self.format != Format::Text {
            return self.document(document::of_images(plan));
        }
        for (image, uses) in plan.images() {
            self.data(&format!("{}\n", image.replace('\n', " ")));
            if let Some(note) = uses.iter().find_map(ImageUse::note) {
                self.say(&format!("note: {image}: {note}"));
            }
        }
    }
}
