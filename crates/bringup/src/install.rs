//! What `apply`, `rehearse` and `rollback` have in common: the checks before each stage, and the run.

use std::collections::BTreeSet;
use std::sync::Arc;

use bringup_cluster::Cluster;
use bringup_external::{External, Outputs};
use bringup_model::{Finding, ObjectKey, Severity};
use bringup_plan::{Options, Plan};
use bringup_run::Replan;
use bringup_sandbox::Sandbox;
use bringup_stack::LoadError;

use crate::arguments::InstallFlags;
use crate::consent::Consent;
use crate::failure::{Failure, fails};
use crate::output::{Printer, Progress, RunResult};
use crate::pipeline::{Ending, Pipeline, Stages};
use crate::prepare::{Draft, ExternalOf, Site, Sources};
use crate::report::ReportFile;
use crate::rollback::Restoration;

pub(crate) struct Install<'a> {
    pub(crate) subject: Subject<'a>,
    pub(crate) site: &'a Site,
    pub(crate) options: Options,
    /// The mildest finding that makes it fail.
    pub(crate) threshold: Severity,
    pub(crate) installing: &'a InstallFlags,
    pub(crate) consent: &'a mut Consent,
    pub(crate) printer: &'a Printer,
}

/// What is installed.
pub(crate) enum Subject<'a> {
    Files(&'a mut Sources, Reach<'a>),
    Revision(&'a Restoration),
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
    page: ReportFile<'a>,
}

impl Install<'_> {
    /// An error means that nothing was written. The plan is the first stage's.
    pub(crate) async fn run(self, cluster: &Cluster) -> Result<(Arc<Plan>, Ending), Failure> {
        let Self { threshold, installing, printer, .. } = self;
        let sandbox =
            if let Subject::Files(_, Reach::Sandbox(sandbox, _)) = self.subject { Some(sandbox) } else { None };
        let follows_failure = matches!(self.subject, Subject::Revision(it) if it.follows_failure);
        let page = ReportFile::new(installing.report.clone().filter(|_| !follows_failure), printer, sandbox);
        let mut stages = Installing { install: self, draft: None, told: Vec::new(), page };
        let plan = stages.plan_afresh().await?;
        let (timeouts, progress) = (installing.timeouts(), Progress::start(printer, &plan, cluster, follows_failure));
        let ending = Pipeline { cluster, timeouts, threshold, progress, printer }.run(&plan, &mut stages).await;
        let Ending { summary, findings, exit } = &ending;
        stages.page.write(Some(RunResult { summary, findings, exit: *exit }))?;
        Ok((plan, ending))
    }
}

impl Installing<'_> {
    async fn plan_afresh(&mut self) -> Result<Arc<Plan>, Failure> {
        let draft = match &mut self.install.subject {
            Subject::Revision(restoration) => restoration.draft(self.install.site).await?,
            Subject::Files(sources, reach) => {
                let mut draft = sources.draft(self.install.site).await?;
                if let Reach::Sandbox(_, leave_out) = reach {
                    leave_out(&mut draft);
                }
                draft
            }
        };
        self.check(draft, &BTreeSet::new()).await
    }

    /// Each stage is checked before its own writes. What it finds in `settled` objects is the run's own business by then.
    async fn check(&mut self, draft: Draft, settled: &BTreeSet<ObjectKey>) -> Result<Arc<Plan>, Failure> {
        let Install { site, threshold, printer, .. } = self.install;
        let later = draft.kept_for_later();
        let plan = Arc::new(draft.check(site, self.install.options.clone()).await?);
        let is_settled = |finding: &Finding| finding.object.as_ref().is_some_and(|key| settled.contains(key));
        let told: BTreeSet<_> = self.told.iter().map(identity).collect();
        let is_new = |finding: &&Finding| finding.is_error() || !told.contains(&identity(finding));
        let findings: Vec<_> = plan.findings.iter().filter(is_new).filter(|it| !is_settled(it)).cloned().collect();
        let has_failed = fails(&findings, threshold);
        if !has_failed || settled.is_empty() {
            self.page.begin(&plan)?;
        }
        if has_failed {
            return Err(Failure::of_input(findings));
        }
        findings.iter().for_each(|finding| printer.aside(finding));
        self.told.extend(findings);
        if let Some(cluster) = site.cluster() {
            self.install.consent.obtain(&plan, cluster, printer)?;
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
        let (Replan::Resolve { components, settled }, Some(draft), Subject::Files(sources, _)) =
            (why, &self.draft, &mut self.install.subject)
        else {
            return self.plan_afresh().await;
        };
        let draft = sources.resolve(draft, &components, self.install.site).await?;
        self.check(draft, &settled).await
    }

    fn external(&mut self, component: &str) -> Result<Option<Box<dyn External>>, LoadError> {
        let Subject::Files(sources, Reach::Beyond(external_of)) = &mut self.install.subject else { return Ok(None) };
        sources.external(component, *external_of)
    }

    fn take_outputs(&mut self, component: &str, outputs: Outputs) -> Result<(), LoadError> {
        let Subject::Files(sources, _) = &mut self.install.subject else { return Ok(()) };
        sources.loader.supply_outputs(component, outputs)
    }
}
