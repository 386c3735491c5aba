//! The first install of a stack and the same again, near the API server and far from it.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use bringup_model::{Json, Source, yaml};
use bringup_sandbox::{Link, Options, Sandbox};
use bringup_tools::{Tool, Tools};
use serde_json::Value;

use crate::bench::{Bench, Measured};
use crate::{Arguments, Result, row};

const REPEATS: usize = 5;

pub(crate) async fn compare(tools: &Tools, stack: &str, helmfile: &str, arguments: &Arguments) -> Result<()> {
    let (mut nearest, mut notes) = (None, Vec::new());
    for &milliseconds in &arguments.round_trip {
        let round_trip = Duration::from_millis(milliseconds);
        let site = Site { tools, round_trip, pod_start: Duration::from_secs(arguments.pod_start) };
        let (ours, connections) = site
            .run(|bench, link| {
                let (first, connections) = (bench.bringup(&["apply", "-f", stack])?, link.connections());
                let [again, check] = ["apply", "check"].map(|it| median(|| bench.bringup(&[it, "-f", stack])));
                Ok(([first, again?, check?], connections))
            })
            .await?;
        let [first, again] = ["First install", "The same again"].map(|work| format!("{work}, {milliseconds} ms"));
        let sync = |bench: &Bench| bench.peer(Tool::Helmfile, &["sync", "-f", helmfile]);
        let theirs = site.run(|bench, _| Ok([sync(bench)?, sync(bench)?])).await?;
        row(&first, "`helmfile sync`", theirs[0], ours[0]);
        if let Some(nelm) = &arguments.nelm {
            row(&first, "nelm", site.run(|bench, _| with_nelm(bench, nelm, Path::new(helmfile))).await?, ours[0]);
        }
        if let Some(script) = &arguments.aicr_script {
            row(&first, "AICR's `deploy.sh`", site.run(|bench, _| bench.measure(script, &[])).await?, ours[0]);
        }
        row(&again, "`helmfile sync`", theirs[1], ours[1]);

        let check = ours[2].time.as_secs_f64();
        notes.push(format!(
            "{milliseconds} ms: {connections} connections in the first install; `check` takes {check:.2} s"
        ));
        let (near_trip, near) = *nearest.get_or_insert((round_trip, ours));
        if round_trip > near_trip {
            // The first install's round trips pass while it waits for pods, so its time doesn't tell their number.
            let [again, check] = [1, 2].map(|it| {
                ours[it].time.saturating_sub(near[it].time).div_duration_f64(round_trip.saturating_sub(near_trip))
            });
            notes.push(format!("round trips in a row: {again:.0} in an unchanged run, {check:.0} in `check`"));
        }
    }
    notes.iter().for_each(|note| println!("| {note} |"));
    Ok(())
}

struct Site<'a> {
    tools: &'a Tools,
    round_trip: Duration,
    pod_start: Duration,
}

impl Site<'_> {
    /// Each tool gets a cluster of its own, and only one runs at a time.
    async fn run<T>(&self, work: impl FnOnce(&Bench, &Link) -> Result<T>) -> Result<T> {
        let options = Options { pod_start: self.pod_start, nfd_labels: true, ..Options::default() };
        let sandbox = Sandbox::start(self.tools, options).await?;
        let link = sandbox.link(self.round_trip).await?;
        let result = work(&Bench::new(self.tools, Some(link.kubeconfig()))?, &link);
        sandbox.stop().await;
        result
    }
}

fn median(run: impl Fn() -> Result<Measured>) -> Result<Measured> {
    let mut all = (0..REPEATS).map(|_| run()).collect::<Result<Vec<_>>>()?;
    all.sort_by_key(|it| it.time);
    Ok(all[REPEATS / 2])
}

/// nelm installs one release. As in helmfile, all those whose `needs` are in go together, and then the next group.
fn with_nelm(bench: &Bench, nelm: &Path, helmfile: &Path) -> Result<Measured> {
    let source = Source::new("helmfile", std::fs::read_to_string(helmfile)?);
    let document = yaml::parse_one(&source, yaml::Dialect::Kubernetes).map_err(|fault| fault.to_string())?;
    let document = document.ok_or("the helmfile is empty")?.root.into_value();
    let (mut due, mut installed) = (Vec::from_iter(document.items("releases")), BTreeSet::new());
    let install = |release: &Value| {
        let [namespace, name, chart] = ["namespace", "name", "chart"].map(|key| release.text_or_empty(key));
        let chart = helmfile.with_file_name(chart).display().to_string();
        let flags =
            ["release", "install", "--no-pod-logs", "--no-update-chart-repos", "-n", namespace, "-r", name, &chart];
        bench.measure(nelm, &flags).map(|it| (format!("{namespace}/{name}"), it)).map_err(|error| error.to_string())
    };
    let mut total = Measured::default();
    while !due.is_empty() {
        let group: Vec<_> = due.extract_if(.., |it| it.texts("needs").all(|need| installed.contains(need))).collect();
        let results: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = group.into_iter().map(|release| scope.spawn(|| install(release))).collect();
            threads.into_iter().map(|it| it.join().expect("no panic")).collect::<std::result::Result<_, _>>()
        })?;
        total.time += results.iter().map(|(_, it)| it.time).max().ok_or("the helmfile's `needs` can't be met")?;
        installed.extend(results.into_iter().map(|(name, _)| name));
    }
    Ok(total)
}
