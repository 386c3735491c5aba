use bringup_knowledge::Pitfall;
use bringup_model::{GroupKind, Json, glob};
use bringup_plan::supply::Suppliers;
use bringup_plan::{Item, Query};
use serde_json::Value;

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// An operator's settings don't fit the platform, or need a component that isn't there.
    ///
    /// ## Why it matters
    /// Every object is accepted, but the nodes never offer their GPUs. For example, the container toolkit has to know
    /// where k3s keeps containerd, and RDMA needs the OFED driver. A stack can add its own checks under `pitfalls` in
    /// its `knowledge`.
    ///
    /// ## What to do
    /// Set the value that is named. If your nodes are set up otherwise, allow this finding.
    pub RISKY_SETTING = "risky-setting"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

fn applying<'a>(forecast: &Forecast<'a>, item: &Item) -> Vec<&'a Pitfall> {
    let pitfalls = forecast.plan.knowledge.kind(&item.key.kind).into_iter().flat_map(|facts| &facts.pitfalls);
    let is_on_gpu_node = |label: &str| {
        let (key, value) = label.split_once('=').unwrap_or((label, ""));
        forecast.gpu_nodes().iter().any(|node| node.label(key) == Some(value))
    };
    let is_served = |kind: &str| forecast.plan.apis.preferred(&GroupKind::parse(kind)).is_some();
    let fits = |pitfall: &&Pitfall| {
        (pitfall.platforms.is_empty() || pitfall.platforms.iter().any(|it| Some(it.as_str()) == forecast.platform()))
            && pitfall.node_label.as_deref().is_none_or(is_on_gpu_node)
            && pitfall.when.holds(&item.body)
            && pitfall.any_node.as_ref().is_none_or(|it| forecast.nodes.iter().any(|node| it.holds(node)))
            && !pitfall.unless_served.as_deref().is_some_and(is_served)
    };
    pitfalls.filter(fits).collect()
}

fn wanted(forecast: &Forecast) -> Vec<Query> {
    let kinds =
        forecast.written().flat_map(|(_, item)| applying(forecast, item)).filter_map(|it| it.unless_present.as_deref());
    kinds.map(|text| Query::all(&kind_and_names(text).0, None)).collect()
}

fn kind_and_names(text: &str) -> (GroupKind, &str) {
    let (kind, names) = text.split_once('/').unwrap_or((text, "*"));
    (GroupKind::parse(kind), names)
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    for (id, item) in forecast.written() {
        let is_met = |text: &String| {
            let (kind, names) = kind_and_names(text);
            forecast.plan.shipped.iter().any(|key| key.kind == kind && glob(names, &key.name))
                || forecast.objects(&kind, None).iter().any(|object| glob(names, object.name()))
        };
        for pitfall in applying(forecast, item).into_iter().filter(|it| !it.unless_present.as_ref().is_some_and(is_met))
        {
            findings.add_at(
                id,
                pitfall.path.as_str(),
                RISKY_SETTING.warning(format!("{} {}", item.key, pitfall.message)).help(&pitfall.help),
            );
        }
        for label in forecast.plan.knowledge.kind(&item.key.kind).into_iter().flat_map(|facts| &facts.needs_node_labels)
        {
            // Any label of the same source shows that its labeller runs, whatever devices the nodes have.
            let domain = label.split_inclusive('/').next().unwrap_or(label);
            let is_labelled = |node: &&Value| node.entries("metadata.labels").any(|(key, _)| key.starts_with(domain));
            if !forecast.nodes.is_empty()
                && !forecast.nodes.iter().any(is_labelled)
                && !forecast.supplies.iter().any(|it| it.gives_label(label))
            {
                let finding = RISKY_SETTING
                    .warning(format!(
                        "{} runs only on nodes with the label `{label}`, and nothing labels the nodes",
                        item.key
                    ))
                    .help("add Node Feature Discovery (NFD) to the stack");
                findings.add_by_cause(domain.to_owned(), id, "", finding);
            } else if needs_nodes(forecast, item) && stays_absent(forecast, label) {
                let message = format!(
                    "{} can't become ready without a node labelled `{label}`, and there is no such node",
                    item.key
                );
                findings.add_at(
                    id,
                    "",
                    RISKY_SETTING.warning(message).help("leave it out if the nodes have no such device"),
                );
            }
        }
    }
}

fn needs_nodes(forecast: &Forecast, item: &Item) -> bool {
    let rule = forecast.plan.knowledge.kind(&item.key.kind).and_then(|facts| facts.ready.as_ref()?.daemon_sets());
    rule.is_some_and(|rule| rule.need_nodes)
}

/// Whether no node has the label, and this run changes neither its labeller nor the labeller's rules.
fn stays_absent(forecast: &Forecast, label: &str) -> bool {
    let plan = forecast.plan;
    let labellers = forecast.supplies.iter().filter(|it| it.gives_label(label)).map(|it| it.item);
    let changers = Suppliers(plan).of_node_change(label).into_iter().filter_map(|it| it.item);
    !forecast.nodes.is_empty()
        && forecast.nodes.iter().all(|node| node.label(label).is_none())
        && !labellers.chain(changers).any(|id| plan.items[id].is_written())
}
