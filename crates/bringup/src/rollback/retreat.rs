//! The rollback that follows a failed apply.

use bringup_cluster::Cluster;
use bringup_model::{Component, Severity};
use bringup_plan::history::rules::no_such_revision::NO_SUCH_REVISION;
use bringup_plan::history::{Aim, Status, baseline};
use bringup_plan::{Options, Plan, Rollback};
use bringup_run::Outcome;

use super::Restoration;
use crate::arguments::InstallFlags;
use crate::consent::Consent;
use crate::failure::{Exit, Failure};
use crate::install::{Install, Subject};
use crate::output::Printer;
use crate::pipeline::Ending;
use crate::prepare::Site;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    All,
    /// Those that didn't become ready.
    AtomicComponents,
}

pub(crate) struct Retreat<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) ending: &'a Ending,
    pub(crate) scope: Scope,
    pub(crate) site: &'a Site,
    pub(crate) installing: &'a InstallFlags,
    pub(crate) printer: &'a Printer,
}

impl Retreat<'_> {
    /// Does nothing unless the install has failed. However it goes, the apply exits with 1 unless it is interrupted.
    pub(crate) async fn run(self, cluster: &Cluster, mut consent: Consent) -> Result<(), Failure> {
        let has_failed = self.ending.exit == Some(Exit::Failed) && !self.ending.summary.is_complete;
        if !has_failed || !self.plan.components().any(|(_, it)| self.goes_back(it)) {
            return Ok(());
        }
        let Self { site, installing, printer, .. } = self;
        let run = async {
            let Some(restoration) = self.restoration(cluster, &mut consent).await? else { return Ok(()) };
            printer.mask(restoration.secrets());
            let (subject, options) = (Subject::Revision(&restoration), restoration.options.clone());
            let install = Install {
                subject,
                site,
                options,
                threshold: Severity::Error,
                installing,
                consent: &mut consent,
                printer,
            };
            install.run(cluster).await?.1.result()
        };
        let Err(Failure { exit, findings }) = run.await else { return Ok(()) };
        findings.iter().for_each(|finding| printer.aside(finding));
        if !findings.is_empty() {
            printer.say("Nothing was rolled back");
            printer.event("rolled-back", serde_json::json!({"exitCode": exit as u8}));
        }
        Err(Failure::told(if exit == Exit::Interrupted { exit } else { Exit::Failed }))
    }

    fn goes_back(&self, component: &Component) -> bool {
        self.scope == Scope::All
            || component.is_atomic && !self.ending.summary.ready_components.contains(&component.name)
    }

    /// `None` if the failure has left the cluster as the last good revision has it.
    async fn restoration(&self, cluster: &Cluster, consent: &mut Consent) -> Result<Option<Restoration>, Failure> {
        let (plan, summary) = (self.plan, &self.ending.summary);
        let Options { mut only, without_remedies, recreate, .. } = plan.options.clone();
        if self.scope == Scope::AtomicComponents {
            only = plan.components().filter(|(_, it)| self.goes_back(it)).map(|(_, it)| it.name.clone()).collect();
        }
        let options = Options { only, without_remedies, recreate, ..Options::default() };
        let (Some(name), Some(installation)) = (&plan.inventories.name, &plan.inventories.installation) else {
            return self.of_releases(options).map(Some);
        };
        let history = cluster.history(name).await?;
        let has_written = summary.outcomes.keys().any(|outcome| *outcome != Outcome::Unchanged);
        match history.newest() {
            Some(newest) if summary.revision.is_some_and(|own| own != newest.number) => {
                let finding = NO_SUCH_REVISION.error("another run has changed the stack since this one failed");
                return Err(Failure::of_input(vec![finding.help("see `bringup history`")]));
            }
            Some(newest) if newest.is_good(&options.only) && !has_written => return Ok(None),
            _ => {}
        }
        let target = history.target(Aim::LastGood, &options.only)?;
        // What only failed runs have created goes unasked.
        consent.to_delete |=
            history.revisions.iter().all(|it| it.number <= target.number || it.status != Status::Succeeded);
        let restoration = Restoration::of(cluster, installation, &history, target, options).await?;
        Ok(Some(Restoration { follows_failure: true, ..restoration }))
    }

    fn of_releases(&self, options: Options) -> Result<Restoration, Failure> {
        let stack = baseline::deployed_releases(self.plan, |it| self.goes_back(it));
        if stack.components.is_empty() {
            let finding = NO_SUCH_REVISION
                .error("a stack without a name can only be rolled back to a deployed Helm release, and there is none");
            return Err(Failure::of_input(vec![
                finding.help("give it a name with `--name`, so that its revisions are recorded"),
            ]));
        }
        let options = Options { only: Vec::new(), rollback: Some(Rollback::default()), ..options };
        let default_namespace = Some(self.plan.facts.default_namespace.clone());
        Ok(Restoration { stack, default_namespace, options, follows_failure: true })
    }
}
