//! What `apply` and `rehearse` have in common: the checks before each stage, and the run.

use std::collections::BTreeSet;
use std::sync::Arc;

use bringup_cluster::Cluster;
use bringup_external::{External, Outputs};
use bringup_model::{Finding, ObjectKey};
use bringup_plan::Plan;
use bringup_run::Replan;
use bringup_sandbox::Sandbox;
use bringup_stack::LoadError;

use crate::arguments::{InstallFlags, PlanFlags};
use crate::consent::Consent;
use crate::failure::{Failure, fails};
use crate::output::{Printer, Progress, RunResult};
use crate::pipeline::{Pipeline, Stages};
use crate::prepare::{Draft, ExternalOf, Site, Sources};
use crate::report::ReportFile;

pub(crate) struct Install<'a> {
    pub(crate) sources: &'a mut Sources,
    pub(crate) site: &'a Site,
    pub(crate) planning: &'a PlanFlags,
    pub(crate) installing: &'a InstallFlags,
    pub(crate) printer: &'a Printer,
    pub(crate) reach: Reach<'a>,
}

/// How far an install reaches beyond its cluster.
#[derive(Clone, Copy)]
pub(crate) enum Reach<'a> {
    /// To hosts and services, by way of this function.
    Beyond(ExternalOf),
    /// It has nothing with which to run a playbook. This function takes out of each draft what can't be done for that.
    Sandbox(&'a Sandbox, fn(&mut Draft)),
}

struct Installing<'a> {
    install: Install<'a>,
    /// The stack as the latest plan has it, if some component can be made only at its turn.
    draft: Option<Draft>,
    /// What earlier stages have told, and a later one doesn't repeat.
    told: Vec<Finding>,
    consent: Consent,
    page: ReportFile<'a>,
}

impl Install<'_> {
    pub(crate) async fn run(self, cluster: &Cluster) -> Result<(), Failure> {
        let Self { planning, installing, printer, .. } = self;
        let sandbox = if let Reach::Sandbox(sandbox, _) = self.reach { Some(sandbox) } else { None };
        let (consent, page) = (installing.consent(), ReportFile::new(installing.report.clone(), printer, sandbox));
        let mut stages = Installing { install: self, draft: None, told: Vec::new(), consent, page };
        let plan = stages.plan_afresh().await?;
        let (timeouts, progress) = (installing.timeouts(), Progress::start(printer, &plan, cluster));
        let pipeline = Pipeline { cluster, timeouts, threshold: planning.threshold(), progress, printer };
        let ending = pipeline.run(&plan, &mut stages).await;
        stages.page.write(Some(RunResult {
            summary: &ending.summary,
            findings: &ending.findings,
            exit: ending.exit,
        }))?;
        ending.result()
    }
}

impl Installing<'_> {
    async fn plan_afresh(&mut self) -> Result<Arc<Plan>, Failure> {
        let mut draft = self.install.sources.draft(self.install.site).await?;
        if let Reach::Sandbox(_, leave_out) = self.install.reach {
            leave_out(&mut draft);
        }
        self.check(draft, &BTreeSet::new()).await
    }

    /// Each stage is checked before its own writes. What it finds in `settled` objects is the run's own business by then.
    async fn check(&mut self, draft: Draft, settled: &BTreeSet<ObjectKey>) -> Result<Arc<Plan>, Failure> {
        let Install { site, planning, printer, .. } = self.install;
        let later = draft.kept_for_later();
        let plan = Arc::new(draft.check(site, planning.options()).await?);
        let is_settled = |finding: &Finding| finding.object.as_ref().is_some_and(|key| settled.contains(key));
        let told: BTreeSet<_> = self.told.iter().map(identity).collect();
        let is_new = |finding: &&Finding| finding.is_error() || !told.contains(&identity(finding));
        let findings: Vec<_> = plan.findings.iter().filter(is_new).filter(|it| !is_settled(it)).cloned().collect();
        let has_failed = fails(&findings, planning.threshold());
        if !has_failed || settled.is_empty() {
            self.page.begin(&plan)?;
        }
        if has_failed {
            return Err(Failure::of_input(findings));
        }
        findings.iter().for_each(|finding| printer.aside(finding));
        self.told.extend(findings);
        if let Some(cluster) = site.cluster() {
            self.consent.obtain(&plan, cluster, printer)?;
        }
        self.draft = later;
        Ok(plan)
    }
}

/// It decides only whether a finding is printed again.
fn identity(finding: &Finding) -> (&str, &Option<ObjectKey>, &str) {
    (finding.rule.name, &finding.object, &finding.message)
}

impl Stages for Installing<'_> {
    async fn replan(&mut self, why: Replan) -> Result<Arc<Plan>, Failure> {
        let (Replan::Resolve { components, settled }, Some(draft)) = (why, &self.draft) else {
            return self.plan_afresh().await;
        };
        let draft = self.install.sources.resolve(draft, &components, self.install.site).await?;
        self.check(draft, &settled).await
    }

    fn external(&mut self, component: &str) -> Result<Option<Box<dyn External>>, LoadError> {
        let Reach::Beyond(external_of) = self.install.reach else { return Ok(None) };
        self.install.sources.external(component, external_of)
    }

    fn take_outputs(&mut self, component: &str, outputs: Outputs) -> Result<(), LoadError> {
        self.install.sources.loader.supply_outputs(component, outputs)
    }
}
