//! Reads the services, writes what a plan asks for, and reads the result back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bringup_model::preview::Preview;
use bringup_model::{Fault, Finding, count};
use jiff::Timestamp;

use crate::Fleet;
use crate::client::{CONNECTIONS, Client, Endpoints, RequestError, Service, read_records};
use crate::plan::{Intent, Plan, Write};
use crate::records::Records;
use crate::rules::invalid_boot_group::ESCAPES;
use crate::rules::{node_conflict::NODE_CONFLICT, openchami_failed::OPENCHAMI_FAILED, openchami_token};
use crate::selection::Selection;

/// Before each further try, in milliseconds. They give a request whose answer was lost the time to take effect.
const PAUSES: [u64; 4] = [500, 1000, 2000, 4000];
/// boot-service reads all its nodes for each script, so the scripts asked for times the nodes stay under this.
const SCRIPT_BUDGET: usize = 50_000;

/// By service tag.
pub type Xnames = BTreeMap<String, String>;

pub enum Failure {
    /// The services could not be read, and nothing was written.
    NoAccess(Fault),
    Findings(Vec<Finding>),
}

pub struct Registrar {
    client: Client,
    fleet: Arc<Fleet>,
    intent: Intent,
    is_cancelled: Arc<AtomicBool>,
}

enum Setback {
    Request(RequestError),
    /// The services don't hold or give what was written.
    Mismatch(Fault),
    Refused(Vec<Finding>),
}

impl Fleet {
    /// The plan for services that hold nothing yet.
    pub fn preview_offline(&self, intent: &Intent) -> Preview {
        Preview { is_live: false, ..Plan::new(self, intent, &Records::default()).preview }
    }
}

impl Registrar {
    /// Once `is_cancelled` is set, it starts no further write.
    pub fn new(
        endpoints: Endpoints,
        fleet: Arc<Fleet>,
        intent: Intent,
        is_cancelled: Arc<AtomicBool>,
    ) -> Result<Self, Failure> {
        if let Some(finding) = endpoints.token.as_ref().and_then(|it| openchami_token::check(it, Timestamp::now())) {
            return Err(Failure::NoAccess(finding.label(endpoints.declared, "").into()));
        }
        Ok(Self { client: Client::new(endpoints).map_err(Failure::NoAccess)?, fleet, intent, is_cancelled })
    }

    pub fn preview(&self) -> Result<Preview, Failure> {
        let plan = self.plan().map_err(|error| Failure::NoAccess(error.finding(&self.client.endpoints).into()))?;
        Ok(plan.preview)
    }

    /// `objections` sees each plan before its writes. After a failure that may pass, the next plan is made from fresh records,
    /// so that no write is ever sent twice.
    pub fn apply(&self, objections: &dyn Fn(&Preview) -> Vec<Finding>, say: &dyn Fn(&str)) -> Result<Xnames, Failure> {
        let mut pauses = PAUSES.into_iter().map(Duration::from_millis);
        let mut changed = BTreeSet::new();
        loop {
            let (finding, may_pass) = match self.attempt(objections, &mut changed, say) {
                Ok(xnames) => return Ok(self.fleet.servers().map(|it| it.tag.clone()).zip(xnames).collect()),
                Err(Setback::Refused(findings)) => return Err(Failure::Findings(findings)),
                Err(Setback::Request(error)) => (error.finding(&self.client.endpoints), error.may_pass()),
                Err(Setback::Mismatch(finding)) => (finding.label(self.client.endpoints.declared.clone(), ""), true),
            };
            let Some(pause) = pauses.next().filter(|_| may_pass) else { return Err(Failure::Findings(vec![finding])) };
            say(&format!("{}; trying again", finding.message));
            std::thread::sleep(pause);
        }
    }

    fn plan(&self) -> Result<Plan, RequestError> {
        Ok(Plan::new(&self.fleet, &self.intent, &read_records(&self.client)?))
    }

    fn attempt(
        &self,
        objections: &dyn Fn(&Preview) -> Vec<Finding>,
        changed: &mut BTreeSet<String>,
        say: &dyn Fn(&str),
    ) -> Result<Vec<String>, Setback> {
        let mut plan = self.plan().map_err(Setback::Request)?;
        let conflicts = plan.preview.findings.iter().filter(|it| it.rule.name == NODE_CONFLICT.name);
        let refusals = Some(conflicts.cloned().collect::<Vec<_>>()).filter(|all| !all.is_empty());
        let refusals = refusals.unwrap_or_else(|| objections(&plan.preview));
        if !refusals.is_empty() {
            return Err(Setback::Refused(refusals));
        }
        if plan.preview.writes > 0 {
            changed.extend(plan.preview.changes.iter().map(|it| it.xname.clone()));
            say(&format!("sending {}", count(plan.preview.writes, "write")));
            plan.phases.iter().try_for_each(|phase| self.send_all(phase))?;
            plan = self.plan().map_err(Setback::Request)?;
        }
        if let Some(Write { service, path, .. }) = plan.phases.iter().flatten().next() {
            let finding = OPENCHAMI_FAILED.error(format!("{service} doesn't keep what was written to `{path}`"));
            return Err(Setback::Mismatch(
                finding.help("make sure that no other run or tool is changing these nodes").into(),
            ));
        }
        let (asked, all) = (self.read_scripts(&plan, changed)?, plan.xnames.len());
        if all > 0 {
            say(&format!("read back the records of {}, and the boot scripts of {asked}", count(all, "node")));
        }
        Ok(plan.xnames)
    }

    fn send_all(&self, writes: &[Write]) -> Result<(), Setback> {
        let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
        let is_cancelled = || self.is_cancelled.load(Ordering::Relaxed);
        let work = || {
            while let Some(write) = writes.get(next.fetch_add(1, Ordering::Relaxed)) {
                if is_cancelled() || failure.get().is_some() {
                    return;
                }
                self.client.send(write).or_else(|error| failure.set(error)).ok();
            }
        };
        std::thread::scope(|scope| writes.iter().take(CONNECTIONS).for_each(|_| drop(scope.spawn(work))));
        if is_cancelled() {
            return Err(Setback::Refused(Vec::new()));
        }
        failure.into_inner().map_or(Ok(()), |error| Err(Setback::Request(error)))
    }

    /// Asks for one node of each group, and for as many others as the budget has, the changed ones first. Gives their number.
    fn read_scripts(&self, plan: &Plan, changed: &BTreeSet<String>) -> Result<usize, Setback> {
        let (selection, mut groups) = (Selection::of(&plan.wanted), BTreeSet::new());
        let mut nodes: Vec<_> = self.fleet.servers().zip(&plan.xnames).collect();
        nodes.sort_by_key(|(_, xname)| !changed.contains(*xname));
        let (mut sample, others): (Vec<_>, Vec<_>) = nodes.into_iter().partition(|(it, _)| groups.insert(&it.group));
        let budget = SCRIPT_BUDGET / plan.wanted.boot_nodes.len().max(1);
        sample.extend(others.into_iter().take(budget.saturating_sub(sample.len())));
        for (server, xname) in &sample {
            let path = format!("/bootscript?mac={}", server.admin_mac);
            let script = self.client.get(Service::Boot, &path).map_err(Setback::Request)?;
            let unescaped =
                ESCAPES.iter().rev().fold(script, |text, (mark, escaped)| text.replace(escaped, &mark.to_string()));
            let words: BTreeSet<_> = unescaped.split_whitespace().collect();
            let image = selection.winner(xname).map(|(_, it)| [&it.spec.kernel, &it.spec.initrd, &it.spec.params]);
            if let Some(word) =
                image.into_iter().flatten().flat_map(|it| it.split_whitespace()).find(|it| !words.contains(it))
            {
                let finding =
                    OPENCHAMI_FAILED.error(format!("the boot script of `{}` lacks `{word}`", server.hostname));
                return Err(Setback::Mismatch(
                    finding.note(format!("`GET {path}` gives:\n{}", unescaped.trim())).into(),
                ));
            }
        }
        Ok(sample.len())
    }
}
