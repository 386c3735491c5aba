use std::collections::{BTreeMap, BTreeSet};

use bringup_knowledge::{Compatibility, CompatibilityRule};
use bringup_model::{FieldPath, Finding, Json, quoted_list};
use bringup_plan::Item;
use serde_json::Value;

use super::Check;
use crate::constraint::{fact_of, meets, os_release};
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// The vendor hasn't validated this combination of operator, driver and cluster versions.
    ///
    /// ## Why it matters
    /// Problems such as a driver branch that has dropped a GPU model appear only on the nodes, late in the install. The
    /// version ranges are under `compatibility` in bringup's knowledge. Versions that aren't listed there are not
    /// checked.
    ///
    /// ## What to do
    /// Choose versions that fit. Many combinations work without being validated, so allow this finding if yours does.
    pub UNSUPPORTED_COMBINATION = "unsupported-combination"
}

pub(super) static CHECK: Check = Check::new(check);

/// The facts that hold for one object on one node.
struct Setting<'a> {
    forecast: &'a Forecast<'a>,
    table: &'a Compatibility,
    item: &'a Item,
    node: &'a Value,
}

impl Setting<'_> {
    fn fact(&self, key: &str) -> Option<String> {
        let plan = self.forecast.plan;
        if let Some(own) = self.table.facts.get(key) {
            let value = FieldPath::from(own.path.as_str()).find(&self.item.body);
            let text = value.text("").map(str::to_owned).or(value.as_bool().map(|flag| flag.to_string()));
            return text.filter(|_| !own.unless.as_ref().is_some_and(|it| it.holds(&self.item.body)));
        }
        // Bare metal shows no GPU model before its driver runs, and the stack may name one.
        let required =
            plan.stack.requires.get(key).filter(|it| key == "gpuModel" && !it.value.contains(['|', '!', ',']));
        match key {
            "kubernetes" => plan.facts.is_version_known().then(|| plan.facts.kube_version.clone()),
            "osVersion" => os_release(&plan.knowledge, self.node),
            _ => fact_of(&plan.knowledge, key, self.node).or_else(|| Some(required?.value.clone())),
        }
    }

    fn verdict(&self, (key, constraint): (&String, &String)) -> Option<bool> {
        meets(key, &self.fact(key)?, constraint)
    }

    fn is_under(&self, rule: &CompatibilityRule) -> bool {
        rule.when.iter().all(|term| self.verdict(term) == Some(true))
    }

    /// The facts as words, if the rule applies and this need isn't met.
    fn misfit(&self, rule: &CompatibilityRule, need: (&String, &String)) -> Option<String> {
        let words = |key: &String| format!("{key} `{}`", self.fact(key).unwrap_or_default());
        let given = || rule.when.keys().map(words).collect::<Vec<_>>().join(" and ");
        (self.is_under(rule) && self.verdict(need) == Some(false))
            .then(|| format!("{} with {}", given(), words(need.0)))
    }
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let gpu_nodes = forecast.gpu_nodes();
    let known = [&gpu_nodes[..], &forecast.nodes[..]].into_iter().find(|nodes| !nodes.is_empty());
    for (id, item) in forecast.plan.items.active() {
        let Some(table) = forecast.plan.knowledge.kind(&item.key.kind).and_then(|it| it.compatibility.as_ref()) else {
            continue;
        };
        let nodes = known.unwrap_or(&[&Value::Null]).iter().filter(|node| table.concerns(&item.body, node));
        let settings: Vec<_> = nodes.map(|node| Setting { forecast, table, item, node }).collect();
        for rule in &table.rules {
            let own = rule.needs.keys().chain(rule.when.keys()).find_map(|key| table.facts.get(key));
            let mut add = |finding: Finding| {
                let finding = finding.note(format!("the compatibility data is as of {}", table.as_of));
                let help =
                    rule.because.as_deref().unwrap_or("choose compatible versions, or add this finding to `allow`");
                findings.add_at(id, own.map_or("", |it| &it.path), finding.help(help));
            };
            for need in &rule.needs {
                let mut misfits: BTreeMap<String, Vec<&str>> = BTreeMap::new();
                for (setting, words) in settings.iter().filter_map(|it| Some((it, it.misfit(rule, need)?))) {
                    misfits.entry(words).or_default().push(setting.node.name());
                }
                // Until the GPU nodes are known, any node that fits may be one.
                let is_everywhere = misfits.values().map(Vec::len).sum::<usize>() == settings.len();
                for (words, names) in misfits.iter().filter(|_| is_everywhere || !gpu_nodes.is_empty()) {
                    let place = if names.len() == settings.len() {
                        String::new()
                    } else {
                        format!(" on {}", quoted_list(names))
                    };
                    let finding = UNSUPPORTED_COMBINATION.warning(format!("{} combines {words}{place}", item.key));
                    add(finding.note(format!("{} should be `{}`", need.0, need.1)));
                }
            }
            for key in rule.uniform.iter().filter(|_| !gpu_nodes.is_empty()) {
                let all: BTreeSet<_> =
                    settings.iter().filter(|it| it.is_under(rule)).filter_map(|it| it.fact(key)).collect();
                if all.len() > 1 {
                    add(UNSUPPORTED_COMBINATION.warning(format!(
                        "{} would run on GPU nodes that differ in {key}: {}",
                        item.key,
                        quoted_list(all)
                    )));
                }
            }
        }
    }
}
