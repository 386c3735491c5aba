//! Takes a checked plan to the end of its run, for `apply`, `rehearse` and `delete` alike.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bringup_cluster::{Cluster, Driver, Handoff, Timeouts};
use bringup_external::{External, Outputs};
use bringup_model::{Finding, Severity};
use bringup_plan::Plan;
use bringup_run::{Event, Input, Replan, Reply, Summary, Ticket};
use bringup_stack::LoadError;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::failure::{Exit, Failure, fails};
use crate::output::{Printer, Progress};

/// What a command does when its run needs the stack's sources again.
pub(crate) trait Stages {
    /// A plan from fresh facts that has passed its checks and has the user's consent.
    async fn replan(&mut self, why: Replan) -> Result<Arc<Plan>, Failure>;

    /// `None` if there is nothing to do for the component.
    fn external(&mut self, component: &str) -> Result<Option<Box<dyn External>>, LoadError>;

    fn take_outputs(&mut self, _component: &str, _outputs: Outputs) -> Result<(), LoadError> {
        Ok(())
    }
}

pub(crate) struct Pipeline<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) timeouts: Timeouts,
    /// The mildest finding that makes the run fail.
    pub(crate) threshold: Severity,
    pub(crate) progress: Progress,
    pub(crate) printer: &'a Printer,
}

pub(crate) struct Ending {
    pub(crate) summary: Summary,
    /// The findings that ended the run from outside its steps.
    pub(crate) findings: Vec<Finding>,
    pub(crate) exit: Option<Exit>,
}

/// The work on a component that is no Kubernetes object has ended. It has no outputs if there was nothing to do.
type Worked = (Ticket, String, Result<Option<Outputs>, LoadError>);

impl Pipeline<'_> {
    /// All that the run has to say is printed by the time it returns.
    pub(crate) async fn run(self, plan: &Arc<Plan>, stages: &mut impl Stages) -> Ending {
        let (progress, allowed) = (Arc::new(self.progress), plan.stack.allow.clone());
        let is_allowed =
            move |finding: &Finding| !finding.is_error() && allowed.iter().any(|it| it.value.covers(finding));
        let (listener, is_muted) = (progress.clone(), is_allowed.clone());
        let events = Arc::new(move |event| match event {
            Event::Finding(finding) if is_muted(&finding) => {}
            event => listener.show(&event),
        });
        let (mut driver, mut externals) = (Driver::new(self.cluster, plan, self.timeouts, events), JoinSet::new());
        let result = interruptible(Box::pin(drive(&mut driver, &mut externals, stages, self.printer))).await;
        // A playbook must have ended before another run can take the lock.
        externals.shutdown().await;
        let mut summary = driver.finish().await;
        summary.findings.retain(|finding| !is_allowed(finding));
        let has_failed = !summary.is_complete || fails(&summary.findings, self.threshold);
        let (exit, findings) = match result {
            Ok(()) => (has_failed.then_some(Exit::Failed), Vec::new()),
            Err(Failure { exit, findings }) => (Some(exit), findings),
        };
        progress.end(&summary, &findings, exit);
        Ending { summary, findings, exit }
    }
}

impl Ending {
    pub(crate) fn result(&self) -> Result<(), Failure> {
        self.exit.map_or(Ok(()), |exit| Err(Failure::told(exit)))
    }
}

async fn drive(
    driver: &mut Driver,
    externals: &mut JoinSet<Worked>,
    stages: &mut impl Stages,
    printer: &Printer,
) -> Result<(), Failure> {
    loop {
        let handoff = tokio::select! {
            biased;
            handoff = driver.advance() => handoff?,
            Some(ended) = externals.join_next() => {
                let (ticket, component, result) = ended.unwrap_or_else(|it| std::panic::resume_unwind(it.into_panic()));
                let result = result.and_then(|outputs| outputs.map_or(Ok(()), |it| stages.take_outputs(&component, it)));
                let result = match result {
                    Err(LoadError::CannotRun(fault)) => return Err(fault.into()),
                    Err(LoadError::Input(all)) => Err(all.into_iter().map(|it| it.in_component(&component)).collect()),
                    Ok(()) => Ok(()),
                };
                driver.feed(Input::Reply(ticket, Ok(Reply::External(result))));
                continue;
            }
        };
        match handoff {
            Handoff::End => return Ok(()),
            Handoff::Replan(why) => match stages.replan(why).await {
                Err(failure) if failure.exit != Exit::Failed => return Err(failure),
                plan => driver.feed(Input::Replanned(plan.map_err(|failure| failure.findings))),
            },
            Handoff::External { ticket, component, timeout } => {
                let (external, printer) = (stages.external(&component), printer.clone());
                externals.spawn(async move {
                    let result = async { work_on(external?, &component, timeout, &printer).await }.await;
                    (ticket, component, result)
                });
            }
        }
    }
}

pub(crate) async fn work_on(
    external: Option<Box<dyn External>>,
    component: &str,
    timeout: Duration,
    printer: &Printer,
) -> Result<Option<Outputs>, LoadError> {
    let (printer, component) = (printer.clone(), component.to_owned());
    let on_progress = move |line: &str| printer.say(&format!("{component}: {line}"));
    let Some(external) = external else { return Ok(None) };
    bringup_external::run(&*external, timeout, Arc::new(on_progress)).await.map(Some)
}

/// Drops the work at Ctrl-C, or when a CI system cancels the job.
pub(crate) async fn interruptible<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    tokio::select! {
        biased;
        () = interruption() => Err(Failure::told(Exit::Interrupted)),
        result = work => result,
    }
}

/// From its first call on, the signals no longer end the process, so one that comes between two calls is remembered.
pub(crate) async fn interruption() {
    static HAS_COME: LazyLock<watch::Sender<bool>> = LazyLock::new(|| {
        for mut signals in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().flat_map(signal) {
            tokio::spawn(async move { signals.recv().await.map(|()| HAS_COME.send_replace(true)) });
        }
        watch::Sender::new(false)
    });
    HAS_COME.subscribe().wait_for(|has_come| *has_come).await.ok();
}
