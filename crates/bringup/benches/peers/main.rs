//! Times bringup beside its peers, in one run and on the same kind of throwaway cluster.
#![expect(clippy::print_stdout, reason = "the table is its result")]

mod bench;
mod generate;
mod install;

use std::error::Error;
use std::path::PathBuf;

use bringup_model::Json;
use bringup_sandbox::{Admin, Options, Sandbox};
use bringup_tools::{Tool, Tools};
use clap::{Parser, ValueEnum};
use tokio::task::JoinSet;

use crate::bench::{Bench, Measured};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Parser)]
struct Arguments {
    /// The stack file. Cargo runs this in the crate's folder, so give an absolute path
    #[arg(long)]
    stack: Option<PathBuf>,
    /// The same stack for helmfile
    #[arg(long, requires = "stack")]
    helmfile: Option<PathBuf>,
    /// The nelm program. It installs the helmfile's releases, which must be local charts without values
    #[arg(long, requires = "helmfile")]
    nelm: Option<PathBuf>,
    /// The `deploy.sh` of an AICR bundle of the same stack
    #[arg(long, requires = "stack")]
    aicr_script: Option<PathBuf>,
    /// Milliseconds from a tool to the API server and back. The install is timed with each
    #[arg(long, value_delimiter = ',', default_value = "0,100")]
    round_trip: Vec<u64>,
    /// Seconds that a simulated pod takes to start
    #[arg(long, default_value_t = 5)]
    pod_start: u64,
    #[arg(long, value_delimiter = ',', default_value = "install,offline,config-maps")]
    work: Vec<Work>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Work {
    /// The first install, the same again, and `check`
    Install,
    /// `check --offline`, cold and with renders cached
    Offline,
    /// 5,000 ConfigMaps
    ConfigMaps,
    /// A generated stack and cluster, and one ten times their size
    Scale,
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let tools = Tools::quiet();
    // The programs on `PATH` come first, and their speed differs severalfold between versions.
    for tool in [Tool::Helm, Tool::Helmfile, Tool::Kubectl, Tool::ApiServer] {
        let (major, minor) = tool.version(&tools.locate(tool)?).unwrap_or_default();
        println!("- {tool} {major}.{minor}");
    }
    println!("\n| Work | Peer | bringup | Ratio | Its own CPU time | Its peak memory |\n|---|---|---|---|---|---|");
    for work in &arguments.work {
        let both = arguments.stack.as_ref().zip(arguments.helmfile.as_ref());
        let files = both.map(|(stack, helmfile)| (stack.to_string_lossy(), helmfile.to_string_lossy()));
        match (work, files) {
            (Work::Install, Some((stack, helmfile))) => install::compare(&tools, &stack, &helmfile, &arguments).await?,
            (Work::Offline, Some((stack, helmfile))) => offline(&tools, &stack, &helmfile)?,
            (Work::Install | Work::Offline, None) => return Err("this work needs `--stack` and `--helmfile`".into()),
            (Work::ConfigMaps, _) => config_maps(&tools).await?,
            (Work::Scale, _) => scale(&tools).await?,
        }
    }
    Ok(())
}

fn row(work: &str, peer: &str, theirs: Measured, ours: Measured) {
    let (before, after) = (theirs.time.as_secs_f64(), ours.time.as_secs_f64());
    println!(
        "| {work} | {peer} {before:.1} s | {after:.2} s | {:.2} | {:.1} s | {} MB |",
        before / after,
        ours.processor_time.as_secs_f64(),
        ours.peak_kilobytes / 1000
    );
}

fn offline(tools: &Tools, stack: &str, helmfile: &str) -> Result<()> {
    let bench = Bench::new(tools, None)?;
    let theirs = bench.peer(Tool::Helmfile, &["template", "-f", helmfile])?;
    for work in ["`check --offline`, cold", "`check --offline`, renders cached"] {
        row(work, "`helmfile template`", theirs, bench.bringup(&["check", "--offline", "-f", stack])?);
    }
    Ok(())
}

async fn config_maps(tools: &Tools) -> Result<()> {
    let apply = async |run: &dyn Fn(&Bench) -> Result<Measured>| {
        let sandbox = Sandbox::start(tools, Options::default()).await?;
        let bench = Bench::new(tools, Some(sandbox.kubeconfig()))?;
        let result = bench.file("maps.yaml", &generate::config_maps(5000)).and_then(|()| run(&bench));
        sandbox.stop().await;
        result
    };
    let theirs = apply(&|bench| bench.peer(Tool::Kubectl, &["apply", "--server-side", "-f", "maps.yaml"])).await?;
    let ours = apply(&|bench| bench.bringup(&["apply", "-f", "maps.yaml", "--name", "maps"])).await?;
    row("5,000 ConfigMaps", "`kubectl apply --server-side`", theirs, ours);
    Ok(())
}

/// Here the peer is bringup itself on a tenth of the work, so a ratio of 0.1 or more is linear.
async fn scale(tools: &Tools) -> Result<()> {
    let apply = async |factor: usize| {
        let nodes = 100 * factor;
        let sandbox = Sandbox::start(tools, Options { cpu_nodes: nodes, ..Options::default() }).await?;
        add_residents(sandbox.admin(), nodes).await?;
        let bench = Bench::new(tools, Some(sandbox.kubeconfig()))?;
        generate::stack(12 * factor).iter().try_for_each(|(name, text)| bench.file(name, text))?;
        let runs = [bench.bringup(&["apply"])?, bench.bringup(&["apply"])?];
        sandbox.stop().await;
        Result::Ok(runs)
    };
    let (small, large) = (apply(1).await?, apply(10).await?);
    for (work, small, large) in [("Install", small[0], large[0]), ("The same again", small[1], large[1])] {
        let (seconds, megabytes) = (small.processor_time.as_secs_f64(), small.peak_kilobytes / 1000);
        let peer = format!("a tenth of it, with {seconds:.1} s of CPU in {megabytes} MB:");
        row(&format!("{work}: 120 components, 50,000 objects, 1,000 nodes, 30,000 pods"), &peer, small, large);
    }
    Ok(())
}

/// Thirty running pods on each node.
async fn add_residents(admin: &Admin, nodes: usize) -> Result<()> {
    const PODS: &str = "/api/v1/namespaces/default/pods";
    for batch in 0..30 {
        let mut creations = JoinSet::new();
        for number in batch * nodes..(batch + 1) * nodes {
            if creations.len() >= 16 {
                creations.join_next().await.transpose()?.transpose()?;
            }
            let admin = admin.clone();
            creations.spawn(async move { admin.create(PODS, &generate::resident(number, nodes)).await });
        }
        creations.join_all().await.into_iter().try_for_each(|created| created.map(drop))?;
        admin.wait_for(&format!("{PODS}/resident-{}", (batch + 1) * nodes - 1), |pod| pod.holds("Ready")).await?;
    }
    Ok(())
}
