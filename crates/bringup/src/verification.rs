//! What `verify` and `apply --verify` have in common.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::Duration;

use bringup_cluster::{Cluster, Trials};
use bringup_knowledge::Knowledge;
use bringup_model::{Finding, Severity, Stack, Verification};
use bringup_verify::rules::not_verified::NOT_VERIFIED;
use bringup_verify::{RUN_LABEL, Report, Request};
use clap::Args;

use crate::arguments::duration;
use crate::failure::{Exit, Failure, fails};
use crate::output::Printer;
use crate::output::verification::{Results, progress};
use crate::pipeline::interruptible;

#[derive(Args, Default)]
#[command(next_help_heading = "Testing")]
pub(crate) struct VerifyFlags {
    /// Only inspects the nodes, without starting any test pods
    #[arg(long, conflicts_with_all = ["duration", "min_bandwidth", "cpu"])]
    quick: bool,
    /// Tests only the nodes that match this label selector
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// The namespace in which the tests run [default: the context's namespace]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The image for the test pods, which must have PyTorch and torchrun
    #[arg(long)]
    image: Option<String>,
    /// Fails a node whose bus bandwidth to other nodes is below this many GB/s
    #[arg(long, value_name = "GB/s", value_parser = bandwidth)]
    min_bandwidth: Option<f64>,
    /// Repeats all tests until this much time has gone by
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    duration: Option<Duration>,
    /// How long a test may take to start, including the image pull [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// Tests only the pod network, using CPUs instead of GPUs, so that it works on any node
    #[arg(long)]
    cpu: bool,
    /// Writes an HTML report with the results and a chart of the node pairs
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

fn bandwidth(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it| (0.0..f64::MAX).contains(it)).ok_or("write a number of GB/s, such as `300`")
}

impl VerifyFlags {
    pub(crate) async fn run(
        &self,
        stack: &Stack,
        cluster: &Cluster,
        threshold: Severity,
        printer: &Printer,
    ) -> Result<(), Failure> {
        let (request, facts) = (self.request(stack, cluster)?, cluster.facts().await?);
        let write = |results: &Results| match &self.report {
            Some(path) => fs::write(path, results.page(&cluster.to_string(), printer))
                .map_err(|it| Failure::cannot_write(path, &it)),
            None => Ok(()),
        };
        let mut report = Report::default();
        // A wrong path shouldn't show only after a burn-in.
        write(&Results { report: &report, findings: &[], exit: None })?;
        printer.say(&format!("Verifying the nodes of {cluster}"));

        let on_progress = progress(printer);
        let trials = Trials::new(cluster, &facts.apis, &request, &on_progress);
        let work = async { Ok(bringup_verify::verify(&trials, &request, &facts, &mut report).await?) };
        let failure = interruptible(Box::pin(work)).await.err();
        let is_clean = self.quick || report.nodes.is_empty() || trials.clean_up().await;
        drop(on_progress);

        let mut findings = report.findings();
        findings.retain(|finding| finding.is_error() || !stack.allow.iter().any(|it| it.value.covers(finding)));
        findings.extend((!is_clean).then(|| leftovers(&request)));
        let exit = failure.as_ref().map(|it| it.exit).or(fails(&findings, threshold).then_some(Exit::Failed));
        findings.extend(failure.into_iter().flat_map(|it| it.findings));
        let results = Results { report: &report, findings: &findings, exit };
        results.print(printer);
        write(&results)?;
        exit.map_or(Ok(()), |exit| Err(Failure::told(exit)))
    }

    fn request(&self, stack: &Stack, cluster: &Cluster) -> Result<Request, Failure> {
        let own = stack.verify.clone();
        let namespace = self.namespace.as_ref().or(own.namespace.as_ref()).unwrap_or(&cluster.default_namespace);
        Ok(Request {
            run: format!("{:08x}", RandomState::new().hash_one(()) >> 32),
            namespace: namespace.clone(),
            selector: self.selector.clone(),
            is_quick: self.quick,
            is_on_cpus: self.cpu,
            duration: self.duration.unwrap_or_default(),
            timeout: self.timeout.unwrap_or(Duration::from_mins(30)),
            settings: Verification {
                image: self.image.clone().or(own.image),
                min_bandwidth: self.min_bandwidth.or(own.min_bandwidth),
                ..own
            },
            image_mirror: stack.image_mirror.clone(),
            knowledge: Knowledge::of(stack).map_err(Failure::of_input)?,
        })
    }
}

fn leftovers(Request { namespace, run, .. }: &Request) -> Finding {
    NOT_VERIFIED
        .note("some of the tests' objects may still be there, and expire by themselves")
        .help(format!("`kubectl get jobs,pods,services -n {namespace} -l {RUN_LABEL}={run}` lists them"))
}
