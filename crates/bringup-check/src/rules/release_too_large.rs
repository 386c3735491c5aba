use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_plan::Plan;
use bringup_plan::release::{MAX_RECORD_BYTES, pack};
use flate2::Compression;
use serde_json::{Value, json};

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;
use crate::{Deployer, Purpose};

bringup_model::rule! {
    /// Helm's record of a release won't fit into its Secret.
    ///
    /// ## Why it matters
    /// Helm stores a chart's files and rendered objects, compressed, in one Secret of at most 1 MiB. bringup leaves the
    /// chart's files out of the records that it writes, so they count only with `--for helm`. A release that is close
    /// to the limit gets a warning.
    ///
    /// ## What to do
    /// Move large CRDs into a subchart or a chart of their own, and list what isn't needed in `.helmignore`.
    pub RELEASE_TOO_LARGE = "release-too-large"
}

pub(super) static CHECK: Check =
    Check::new(check).only_for(|purpose| !matches!(purpose, Purpose::For(Deployer::Kubectl | Deployer::ArgoCd)));

/// Whether a record without the chart's files can come near the limit. Schemas and workloads shrink to a tenth, so it
/// takes much data that doesn't. To write and compress every record would double the time of a check.
fn holds_much_data(plan: &Plan, component: usize) -> bool {
    let own = plan.items.iter().filter(|(_, item)| item.owner() == component && item.key.kind.group.is_empty());
    pack(&own.map(|(_, item)| item.body.clone()).collect(), Compression::fast()).len() > MAX_RECORD_BYTES / 2
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let with_files = findings.purpose.is_for_helm();
    let plan = forecast.plan;
    for (index, component) in
        plan.components().filter(|(index, _)| with_files || plan.releases.get(index).is_some_and(|it| it.is_changed))
    {
        if !with_files && !holds_much_data(plan, index) {
            continue;
        }
        let (Some(release), Some(mut record)) = (&component.release, plan.release_record(index, true, "")) else {
            continue;
        };
        let is_stored = |name: &&String| with_files && !["Chart.yaml", "values.yaml"].contains(&name.as_str());
        let files = release.files.iter().filter(|(name, _)| is_stored(name));
        record["chart"]["files"] =
            files.map(|(name, data)| json!({"name": name, "data": BASE64_STANDARD.encode(data)})).collect::<Value>();
        let size = pack(&record, Compression::best()).len();
        let message = format!(
            "the Secret of the Helm release `{}` would hold {size} bytes, and the limit is {MAX_RECORD_BYTES} bytes (1 MiB)",
            release.name
        );
        let finding = match size {
            _ if size > MAX_RECORD_BYTES => RELEASE_TOO_LARGE.error(message).note("the server refuses it as too long"),
            _ if size > MAX_RECORD_BYTES / 10 * 9 => RELEASE_TOO_LARGE.warning(message),
            _ => continue,
        };
        let mut files: Vec<_> = release.files.iter().filter(|(name, _)| is_stored(name)).collect();
        files.sort_by_key(|(_, data)| std::cmp::Reverse(data.len()));
        let finding = files
            .iter()
            .take(3)
            .fold(finding, |finding, (name, data)| finding.note(format!("`{name}` has {} bytes", data.len())));
        findings.add(
            finding
                .label(component.declared.clone(), "")
                .in_component(&component.name)
                .help("split the chart, or move its CRDs into a subchart"),
        );
    }
}
