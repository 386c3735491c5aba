//! Makes something to install of what the cluster has recorded.

mod installation;
mod retreat;

use bringup_check::rules::not_rolled_back::{self, NOT_ROLLED_BACK};
use bringup_cluster::Cluster;
use bringup_knowledge::Knowledge;
use bringup_model::Stack;
use bringup_plan::history::{History, Revision};
use bringup_plan::inventory::{Choice, Installation};
use bringup_plan::{Options, Rollback};

pub(crate) use self::installation::Recorded;
pub(crate) use self::retreat::{Retreat, Scope};
use crate::failure::Failure;
use crate::prepare::{Draft, Site};

pub(crate) struct Restoration {
    stack: Stack,
    default_namespace: Option<String>,
    pub(crate) options: Options,
    /// Whether it is the second run of an apply.
    pub(crate) follows_failure: bool,
}

impl Restoration {
    pub(crate) async fn of(
        cluster: &Cluster,
        installation: &Installation,
        history: &History,
        target: &Revision,
        options: Options,
    ) -> Result<Self, Failure> {
        let mut stack = cluster.restore(history, target, &options.only).await?;
        (stack.name, stack.environment) = (Some(installation.stack.clone()), installation.environment.clone());
        stack.findings.extend(history.playbooks_since(target).into_iter().map(|name| not_rolled_back::external(name)));
        if !target.is_good(&options.only) {
            stack.findings.push(NOT_ROLLED_BACK.warning(format!("revision {} never became ready", target.number)));
        }
        let options = Options {
            installation: Choice::Stored(history.name.clone()),
            rollback: Some(Rollback { to: Some(target.number), began: Some(target.began.clone()) }),
            allows_empty: true,
            ..options
        };
        Ok(Self { stack, default_namespace: installation.namespace.clone(), options, follows_failure: false })
    }

    pub(crate) fn secrets(&self) -> Vec<String> {
        self.stack.secrets.clone()
    }

    pub(crate) async fn draft(&self, site: &Site) -> Result<Draft, Failure> {
        let releases =
            self.stack.components.iter().flat_map(|it| &it.release).map(|it| (it.namespace.clone(), it.name.clone()));
        let facts = site.first_facts(self.default_namespace.as_ref(), |_| releases.collect()).await?;
        let knowledge = Knowledge::of(&self.stack).map_err(Failure::of_input)?;
        let mut draft = Draft { stack: self.stack.clone(), facts, knowledge };
        draft.read_more(site).await?;
        not_rolled_back::hold_back(&mut draft.stack, &draft.facts);
        Ok(draft)
    }
}
