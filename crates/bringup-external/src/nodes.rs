//! Registers nodes with OpenCHAMI, within what the user has agreed to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bringup_model::preview::Preview;
use bringup_model::{Allowance, Finding, Severity, Stack, quoted_list};
use bringup_openchami::rules::{node_conflict::NODE_CONFLICT, node_needs_reboot, openchami_failed::OPENCHAMI_FAILED};
use bringup_openchami::{Endpoints, Failure, Fleet, Intent, Registrar, Service};
use bringup_stack::rules::consent_needed::CONSENT_NEEDED;
use bringup_stack::{LoadError, Nodes};

use crate::{External, OnProgress, Orders, Outputs, Removals, Task};

#[derive(Clone)]
pub(crate) struct Registration {
    component: String,
    fleet: Arc<Fleet>,
    endpoints: Endpoints,
    intent: Intent,
    removals: Removals,
    allowances: Vec<Allowance>,
    /// Whether the services, or the token, may be there only once other components have run.
    may_come_later: bool,
}

/// Tells the threads that do the requests when the task that waits for them is dropped.
#[derive(Default)]
struct Cancellation(Arc<AtomicBool>);

impl Drop for Cancellation {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Registration {
    pub(crate) fn new(nodes: Nodes, has_needs: bool, component: &str, stack: &Stack, orders: &Orders) -> Self {
        let environment = stack.environment.as_deref().filter(|name| !name.is_empty());
        let owner = [stack.name.as_deref(), environment, Some(component)].into_iter().flatten().collect::<Vec<_>>();
        let intent = Intent {
            owner: owner.join(".").to_ascii_lowercase(),
            adopts: orders.adopts,
            prunes: !orders.keeps_leftovers,
            has_metadata: nodes.endpoints.url(Service::Metadata).is_some(),
        };
        Self {
            component: component.to_owned(),
            fleet: if orders.deletes { Arc::default() } else { nodes.fleet },
            endpoints: nodes.endpoints,
            intent,
            removals: orders.removals.clone(),
            allowances: stack.allow.iter().map(|it| it.value.clone()).collect(),
            may_come_later: has_needs && !orders.deletes,
        }
    }

    async fn with_registrar<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Registrar) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let (Self { endpoints, fleet, intent, .. }, cancellation) = (self.clone(), Cancellation::default());
        let registrar = Registrar::new(endpoints, fleet, intent, Arc::clone(&cancellation.0))?;
        let ended = tokio::task::spawn_blocking(move || work(&registrar)).await;
        ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    fn error(&self, failure: Failure) -> LoadError {
        match failure {
            Failure::NoAccess(fault) => LoadError::CannotRun(fault.in_component(&self.component).into()),
            Failure::Findings(all) => LoadError::Input(self.standing(all).collect()),
        }
    }

    /// Those that the stack doesn't allow. There is no way around a conflict, or a failure.
    fn standing(&self, findings: Vec<Finding>) -> impl Iterator<Item = Finding> {
        let stands = |it: &Finding| {
            it.is_error() && [NODE_CONFLICT.name, OPENCHAMI_FAILED.name].contains(&it.rule.name)
                || !self.allowances.iter().any(|allowance| allowance.covers(it))
        };
        findings.into_iter().map(|it| it.in_component(&self.component)).filter(stands)
    }

    fn objections(&self, preview: &Preview) -> Vec<Finding> {
        let mut errors: Vec<_> = self.standing(preview.findings.clone()).filter(Finding::is_error).collect();
        if let Removals::Only(agreed) = &self.removals {
            let others: Vec<_> = preview.removals().filter(|it| !agreed.contains(&it.identity())).collect();
            if !others.is_empty() {
                let names = quoted_list(others.iter().map(|it| &it.node));
                let finding = CONSENT_NEEDED.error(format!("this would remove {names}, which has not been confirmed"));
                errors.push(finding.help("run the command again to confirm at the prompt, or pass `--yes`"));
            }
        }
        errors
    }
}

impl External for Registration {
    fn preview(&self, is_offline: bool) -> Task<'_, Option<Preview>> {
        Box::pin(async move {
            let live = if is_offline { None } else { Some(self.with_registrar(Registrar::preview).await) };
            let mut preview = match live {
                None => self.fleet.preview_offline(&self.intent),
                Some(Ok(preview)) => preview,
                Some(Err(Failure::NoAccess(fault))) if self.may_come_later => {
                    let message = format!(
                        "the nodes are checked only after their dependencies have run, since {}",
                        fault.message
                    );
                    let findings = vec![Finding { severity: Severity::Note, message, ..*fault }];
                    Preview { findings, ..self.fleet.preview_offline(&self.intent) }
                }
                Some(Err(failure)) => return Err(self.error(failure)),
            };
            preview.findings.extend(node_needs_reboot::check(&preview));
            preview.findings = self.standing(preview.findings).collect();
            Ok(Some(preview))
        })
    }

    fn run(&self, on_progress: OnProgress) -> Task<'_, Outputs> {
        let own = self.clone();
        Box::pin(async move {
            let work = move |registrar: &Registrar| registrar.apply(&|it| own.objections(it), &*on_progress);
            let xnames = self.with_registrar(work).await.map_err(|failure| self.error(failure))?;
            Ok(xnames.into_iter().map(|(tag, xname)| (tag, xname.into())).collect())
        })
    }

    fn timed_out(&self, after: &str) -> Finding {
        let finding = OPENCHAMI_FAILED.error(format!("the nodes' records weren't all written after {after}"));
        finding.label(self.endpoints.declared.clone(), "")
    }
}
