//! Times bringup beside its peers, in one run and on the same kind of throwaway cluster.
#![expect(clippy::print_stdout, reason = "the table is its result")]

mod bench;
mod generate;

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use bringup_sandbox::{Options, Sandbox};
use bringup_tools::{Tool, Tools};
use clap::{Parser, ValueEnum};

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
    /// The first install, and the same again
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
    println!("| Work | Peer | bringup | Ratio | bringup's peak memory |\n|---|---|---|---|---|");
    for work in &arguments.work {
        let both = arguments.stack.as_ref().zip(arguments.helmfile.as_ref());
        let files = both.map(|(stack, helmfile)| (stack.to_string_lossy(), helmfile.to_string_lossy()));
        match (work, files) {
            (Work::Install, Some((stack, helmfile))) => install(&tools, &stack, &helmfile, arguments.pod_start).await?,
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
        "| {work} | {peer} {before:.1} s | {after:.2} s | {:.1} | {} MB |",
        before / after,
        ours.peak_kilobytes / 1000
    );
}

/// Each tool gets a cluster of its own, and only one runs at a time.
async fn on_fresh_cluster<T>(tools: &Tools, options: Options, work: impl FnOnce(&Bench) -> Result<T>) -> Result<T> {
    let sandbox = Sandbox::start(tools, options).await?;
    let result = work(&Bench::new(tools, Some(sandbox.kubeconfig()))?);
    sandbox.stop().await;
    result
}

async fn install(tools: &Tools, stack: &str, helmfile: &str, pod_start: u64) -> Result<()> {
    let options = Options { pod_start: Duration::from_secs(pod_start), nfd_labels: true, ..Options::default() };
    let twice = |run: &dyn Fn() -> Result<Measured>| Ok([run()?, run()?]);
    let theirs = on_fresh_cluster(tools, options.clone(), |bench| {
        twice(&|| bench.peer(Tool::Helmfile, &["sync", "-f", helmfile]))
    })
    .await?;
    let ours = on_fresh_cluster(tools, options, |bench| twice(&|| bench.bringup(&["apply", "-f", stack]))).await?;
    row("First install", "`helmfile sync`", theirs[0], ours[0]);
    row("The same again", "`helmfile sync`", theirs[1], ours[1]);
    Ok(())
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
        on_fresh_cluster(tools, Options::default(), |bench| {
            bench.file("maps.yaml", &generate::config_maps(5000))?;
            run(bench)
        })
        .await
    };
    let theirs = apply(&|bench| bench.peer(Tool::Kubectl, &["apply", "--server-side", "-f", "maps.yaml"])).await?;
    let ours = apply(&|bench| bench.bringup(&["apply", "-f", "maps.yaml", "--name", "maps"])).await?;
    row("5,000 ConfigMaps", "`kubectl apply --server-side`", theirs, ours);
    Ok(())
}

/// Here the peer is bringup itself on a tenth of the work, so a ratio of 0.1 or more is linear.
async fn scale(tools: &Tools) -> Result<()> {
    let apply = async |factor: usize| {
        let options = Options { cpu_nodes: 100 * factor, ..Options::default() };
        on_fresh_cluster(tools, options, |bench| {
            generate::stack(12 * factor).iter().try_for_each(|(name, text)| bench.file(name, text))?;
            Ok([bench.bringup(&["apply"])?, bench.bringup(&["apply"])?])
        })
        .await
    };
    let (small, large) = (apply(1).await?, apply(10).await?);
    for (work, small, large) in [("Install", small[0], large[0]), ("The same again", small[1], large[1])] {
        let peer = format!("a tenth of it, in {} MB:", small.peak_kilobytes / 1000);
        row(&format!("{work}: 120 components, 50,000 objects, 1,000 nodes"), &peer, small, large);
    }
    Ok(())
}
