//! Runs the Jobs of `verify`, and removes them.

use std::collections::BTreeMap;
use std::time::Duration;

use bringup_health::diagnosis::{Cause, Outlook};
use bringup_model::{ApiError, Apis, Fault, GroupKind, Json, ObjectKey, Severity, kinds};
use bringup_plan::{Facts, Query};
use bringup_run::Observation;
use bringup_verify::{CONTAINER, Due, Outcome, PodLog, RUN_LABEL, Request, Site, Step, Trial, Vigil};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::api::PARALLEL_RELAYED;
use crate::api::{Watches, builtin};
use crate::logs::log_path;
use crate::reader::{Reader, explain_all};
use crate::{Cluster, Write};

const TICK: Duration = Duration::from_millis(200);
/// A test's image takes minutes to pull, so the looks into what doesn't start become ever rarer.
const FIRST_LOOK: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LOG_PATIENCE: Duration = Duration::from_secs(20);
const MAX_LOG_BYTES: usize = 32 << 20;
const CLEAN_UP_PATIENCE: Duration = Duration::from_secs(30);

/// Hears how many tests of a step are over, and how many there are.
type OnProgress<'a> = &'a dyn Fn(Step, usize, usize);

pub struct Trials<'a> {
    cluster: &'a Cluster,
    apis: &'a Apis,
    request: &'a Request,
    on_progress: OnProgress<'a>,
    started: Instant,
}

impl<'a> Trials<'a> {
    pub fn new(cluster: &'a Cluster, apis: &'a Apis, request: &'a Request, on_progress: OnProgress<'a>) -> Self {
        Self { cluster, apis, request, on_progress, started: Instant::now() }
    }

    /// Says whether all is gone. Pods and Services go with their Jobs.
    pub async fn clean_up(&self) -> bool {
        let sweep = async {
            // A write that was under way at Ctrl-C may land after the first look.
            let mut empty_looks = 0;
            while empty_looks < 2 {
                sleep(TICK).await;
                let jobs = self.own(&kinds::JOB).await?;
                self.remove(jobs.iter().map(ObjectKey::of)).await?;
                let left = jobs.len() + self.own(&kinds::POD).await?.len() + self.own(&kinds::SERVICE).await?.len();
                empty_looks = if left == 0 { empty_looks + 1 } else { 0 };
            }
            Ok::<(), ApiError>(())
        };
        timeout(CLEAN_UP_PATIENCE, sweep).await.is_ok_and(|swept| swept.is_ok())
    }

    fn query(&self, kind: &GroupKind) -> Query {
        Query::all(kind, Some(&self.request.namespace)).with_labels(format!("{RUN_LABEL}={}", self.request.run))
    }

    async fn own(&self, kind: &GroupKind) -> Result<Vec<Value>, ApiError> {
        self.cluster.list_metadata(&builtin(kind), &self.query(kind)).await
    }

    async fn remove(&self, jobs: impl Iterator<Item = ObjectKey>) -> Result<(), ApiError> {
        let resource = &builtin(&kinds::JOB);
        let remove = |key| async move { self.cluster.delete(resource, &key, None).await.map(drop) };
        stream::iter(jobs.map(remove)).buffer_unordered(PARALLEL_RELAYED).try_collect().await
    }

    async fn start(&self, trial: &Trial) -> Result<(), ApiError> {
        let job = self.cluster.apply(&builtin(&kinds::JOB), &trial.job, &Write::OWN).await?.body;
        let Some(mut service) = trial.service.clone() else { return Ok(()) };
        service["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "batch/v1", "kind": "Job", "name": job.name(), "uid": job.at("metadata.uid")}]);
        self.cluster.apply(&builtin(&kinds::SERVICE), &service, &Write::OWN).await.map(drop)
    }

    /// The gravest cause of each.
    async fn diagnose(&self, jobs: &[ObjectKey]) -> Result<Vec<Option<Cause>>, Fault> {
        let mut reader = Reader::new(self.cluster, self.apis, &self.request.knowledge);
        let all = [&kinds::JOB, &kinds::POD, &kinds::EVENT].map(|kind| Query::all(kind, Some(&self.request.namespace)));
        reader.read(all.to_vec()).await?;
        reader.until_answered(|scene| explain_all(jobs, scene)).await?;
        let cause = |job| explain_all(std::slice::from_ref(job), reader.scene()).causes.into_iter().next();
        Ok(jobs.iter().map(cause).collect())
    }

    async fn log_of(&self, pod: &Value) -> PodLog {
        let path = format!("{}&limitBytes={MAX_LOG_BYTES}", log_path(&ObjectKey::of(pod), CONTAINER));
        let text = timeout(LOG_PATIENCE, self.cluster.text(&path)).await.ok().and_then(Result::ok).unwrap_or_default();
        PodLog { pod: pod.clone(), lines: text.lines().map(str::to_owned).collect() }
    }

    async fn collect(&self, pods: &[&Value]) -> Outcome {
        Outcome::Ran(stream::iter(pods.iter().map(|pod| self.log_of(pod))).buffered(PARALLEL_RELAYED).collect().await)
    }
}

/// By Job and then by name, with the last state of those that are gone.
type Pods = BTreeMap<String, BTreeMap<String, Value>>;

fn take_in(watches: &mut Watches, pods: &mut Pods) -> Result<(), ApiError> {
    while let Ok(observation) = watches.observations.try_recv() {
        let seen = match observation {
            Observation::Listed(_, all, _) => all,
            Observation::Changed(pod) | Observation::Deleted(pod) => vec![pod],
            Observation::Refused(_, error) if error.is_fatal() || error.code == 403 => return Err(error),
            _ => Vec::new(),
        };
        for pod in seen {
            let job = pod.items("metadata.ownerReferences").first().map_or("", |owner| owner.text_or_empty("name"));
            pods.entry(job.to_owned()).or_default().insert(pod.name().to_owned(), pod);
        }
    }
    Ok(())
}

impl Site for Trials<'_> {
    async fn read(&self, queries: Vec<Query>, facts: &mut Facts) -> Result<(), Fault> {
        self.cluster.read(queries, facts).await
    }

    async fn run(&self, step: Step, trials: &[Trial]) -> Result<Vec<Outcome>, Fault> {
        if trials.is_empty() {
            return Ok(Vec::new());
        }
        let doing = format!("run the tests in the namespace `{}`", self.request.namespace);
        let fault = |error: ApiError| self.cluster.fault(&error, &doing);
        (self.on_progress)(step, 0, trials.len());
        let mut watches = Watches::new(self.cluster.clone());
        watches.follow(&builtin(&kinds::POD), self.query(&kinds::POD));
        let starts = stream::iter(trials.iter().map(|trial| self.start(trial))).buffer_unordered(PARALLEL_RELAYED);
        starts.try_collect::<()>().await.map_err(fault)?;

        let (began, mut next_look, mut pods) = (Instant::now(), FIRST_LOOK, Pods::new());
        let mut open: BTreeMap<usize, Vigil> = (0..trials.len()).map(|it| (it, Vigil::new(self.request))).collect();
        let mut outcomes = BTreeMap::new();
        let key = |index: &usize| ObjectKey::of(&trials[*index].job);
        while !open.is_empty() {
            sleep(TICK).await;
            if began.elapsed() >= next_look {
                let waiting: Vec<_> = open.iter().filter(|(_, vigil)| vigil.is_waiting()).map(|it| *it.0).collect();
                let jobs: Vec<_> = waiting.iter().map(key).collect();
                let causes = if jobs.is_empty() { Vec::new() } else { self.diagnose(&jobs).await? };
                for (index, cause) in waiting.into_iter().zip(causes) {
                    let patience = cause.as_ref().filter(|it| it.outlook == Outlook::Final).map(|it| it.patience);
                    let finding = cause.map(|it| it.finding(Severity::Error, None, &[], &self.request.knowledge));
                    open.entry(index).and_modify(|vigil| vigil.explain(began.elapsed(), finding, patience));
                }
                next_look = began.elapsed() + (began.elapsed() / 4).clamp(FIRST_LOOK, LONGEST_PAUSE);
            }
            take_in(&mut watches, &mut pods).map_err(fault)?;
            let (now, pods) = (began.elapsed(), &pods);
            let due = open.iter_mut().filter_map(|(index, vigil)| {
                let own: Vec<_> = pods.get(trials[*index].job.name()).into_iter().flat_map(BTreeMap::values).collect();
                let (index, due) = (*index, vigil.on(now, trials[*index].stage(&own))?);
                Some(async move {
                    match due {
                        Due::Logs => (index, self.collect(&own).await),
                        Due::Outcome(outcome) => (index, outcome),
                    }
                })
            });
            let ended: BTreeMap<_, _> = stream::iter(due).buffer_unordered(PARALLEL_RELAYED).collect().await;
            if !ended.is_empty() {
                self.remove(ended.keys().map(key)).await.map_err(fault)?;
                open.retain(|index, _| !ended.contains_key(index));
                outcomes.extend(ended);
                (self.on_progress)(step, outcomes.len(), trials.len());
            }
        }
        Ok(outcomes.into_values().collect())
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}
