use bringup_model::{Role, yaml};
use bringup_plan::{Item, Options, Plan};
use clap::Args;
use serde_json::json;

use crate::arguments::{ClusterFlags, InputFlags, OfflineFlags, PlanFlags};
use crate::failure::{Failure, fails};
use crate::output::{Format, OutputFlag, Printer};
use crate::prepare::{Site, Sources};

/// Prints the final manifests, with patches and automatic fixes, in an order in which they can be applied
#[derive(Args)]
#[command(after_help = "Examples:
  bringup render --target gke
  bringup render --only kueue -o json")]
pub(crate) struct Render {
    #[command(flatten)]
    pub(super) output: OutputFlag,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    planning: PlanFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    offline: OfflineFlags,
}

impl Render {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let mut sources = Sources::open(&self.input, printer)?;
        let site = Site::of(&sources, &[], &self.cluster, &self.offline)?;
        // Who owns the live objects has no bearing on what ours are, and nor has what would be pruned.
        let plan =
            sources.draft(&site).await?.plan(Options { adopt: true, keeps_leftovers: true, ..self.planning.options() });
        let findings = bringup_check::for_render(&plan);
        if fails(&findings, self.planning.threshold()) {
            return Err(Failure::of_input(findings));
        }
        findings.iter().for_each(|finding| printer.aside(finding));
        let items = in_order(&plan);
        if printer.format() == Format::Text {
            let document = |item: &Item| {
                format!("---\n# Component: {}\n{}", item.component.escape_debug(), yaml::emit(&item.body))
            };
            printer.unmasked(&items.map(document).collect::<String>());
        } else {
            let bodies: Vec<_> = items.map(|item| &item.body).collect();
            printer.unmasked(&format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": bodies})));
        }
        Ok(())
    }
}

fn in_order(plan: &Plan) -> impl Iterator<Item = &Item> {
    let mut seen = std::collections::BTreeSet::new();
    let items = plan
        .graph
        .in_order()
        .into_iter()
        .filter_map(|step| plan.graph[step].item())
        .filter(move |item| seen.insert(*item));
    items.map(|item| &plan.items[item]).filter(|item| !matches!(item.role, Role::Awaited | Role::Tombstone))
}
