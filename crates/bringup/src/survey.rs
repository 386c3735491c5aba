//! Asks OpenCHAMI what the stack's nodes would change, before anything is written anywhere.

use bringup_external::Removals;
use bringup_model::preview::{NodeChange, Preview};
use bringup_model::{Deferral, Finding, Severity, Stack};
use bringup_plan::Options;

use crate::consent::Consent;
use crate::failure::{Failure, fails};
use crate::output::Printer;
use crate::prepare::Sources;
use crate::standalone::selected;

/// By component.
#[derive(Default)]
pub(crate) struct Survey(Vec<(String, Preview)>);

impl Survey {
    /// From then on, the sources make such components with these options.
    pub(crate) async fn take(sources: &mut Sources, options: &Options, is_offline: bool) -> Result<Self, Failure> {
        let orders = &mut sources.orders;
        (orders.deletes, orders.adopts, orders.keeps_leftovers) =
            (options.deletes, options.adopt, options.keeps_leftovers);
        let mut previews = Vec::new();
        for component in selected(sources, &options.only) {
            if matches!(component.deferral, Some(Deferral::Nodes))
                && let Some(external) = sources.external(&component.name, bringup_external::of_component)?
            {
                previews.extend(external.preview(is_offline).await?.map(|preview| (component.name, preview)));
            }
        }
        Ok(Self(previews))
    }

    pub(crate) fn findings(&self) -> Vec<Finding> {
        self.0.iter().flat_map(|(_, preview)| preview.findings.clone()).collect()
    }

    pub(crate) fn has_changes(&self) -> bool {
        self.0.iter().any(|(_, preview)| preview.writes > 0)
    }

    /// Gives its findings.
    pub(crate) fn attach(self, stack: &mut Stack) -> Vec<Finding> {
        let findings = self.findings();
        for (name, preview) in self.0 {
            if let Some(component) = stack.components.iter_mut().find(|it| it.name == name) {
                component.preview = Some(preview);
            }
        }
        findings
    }

    /// Shows the changes, and asks about those that remove a node. The sources then allow these alone.
    pub(crate) fn approve(
        &self,
        sources: &mut Sources,
        threshold: Severity,
        consent: &Consent,
        printer: &Printer,
    ) -> Result<(), Failure> {
        let findings = self.findings();
        if fails(&findings, threshold) {
            return Err(Failure::of_input(findings));
        }
        self.0.iter().for_each(|(component, preview)| printer.preview(component, preview));
        findings.iter().for_each(|finding| printer.aside(finding));
        let removals: Vec<_> = self.0.iter().flat_map(|(_, preview)| preview.removals()).collect();
        consent.obtain_for_nodes(removals.len(), printer)?;
        let agreed = Removals::Only(removals.into_iter().map(NodeChange::identity).collect());
        sources.orders.removals = if consent.to_delete { Removals::Any } else { agreed };
        Ok(())
    }
}
