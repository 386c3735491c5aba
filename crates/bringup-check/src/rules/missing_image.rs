use std::collections::{BTreeMap, BTreeSet};

use bringup_model::image::{Lookup, mirrored};
use bringup_model::{Finding, Json, Severity, quoted_list};
use bringup_plan::Plan;
use bringup_plan::images::ImageUse;
use bringup_plan::placement::Demand;
use serde_json::{Value, json};

use super::not_checked::NOT_CHECKED;
use crate::constraint::{fact_of, os_release};

bringup_model::rule! {
    /// A registry doesn't have an image, or has no build of it for the nodes' architecture.
    ///
    /// ## Why it matters
    /// Otherwise you would find out only when a node pulls the image, which for the GPU driver is at the end of the
    /// install. Only `check --images` queries the registries. A refused login is a warning, since the nodes may have
    /// credentials that you don't.
    ///
    /// ## What to do
    /// Correct the name or the tag, push the image to your mirror, or log in with `docker login`.
    pub MISSING_IMAGE = "missing-image"
}

/// An image that some nodes would pull.
struct Pull<'a> {
    /// Any of them will do.
    names: Vec<String>,
    architectures: BTreeSet<&'a str>,
    /// `None` for the image of `bringup verify`.
    place: Option<ImageUse<'a>>,
}

/// The images that a plan would have pulled.
#[derive(Default)]
pub struct Pulls<'a> {
    all: Vec<Pull<'a>>,
    /// For the images whose tags depend on nodes that aren't known.
    pub untold: Vec<Finding>,
}

fn nodes_for<'a>(plan: &'a Plan, place: &ImageUse<'a>) -> Vec<&'a Value> {
    let (body, knowledge) = (&place.item.body, &plan.knowledge);
    let linux =
        plan.facts.nodes().filter(|node| node.text("status.nodeInfo.operatingSystem").is_none_or(|it| it == "linux"));
    if place.known.is_some() {
        let table = knowledge.kind(&place.item.key.kind).and_then(|facts| facts.compatibility.as_ref());
        let own: Vec<_> = linux.filter(|node| table.is_none_or(|it| it.concerns(body, node))).collect();
        let with_gpus: Vec<_> =
            own.iter().copied().filter(|node| table.is_some() && knowledge.is_gpu_node(node)).collect();
        return if with_gpus.is_empty() { own } else { with_gpus };
    }
    let pod = json!({"spec": place.path.parent().parent().parent().find(body)});
    let demand = Demand::of(&pod);
    linux.filter(|node| demand.exclusions(node).is_empty()).collect()
}

/// `None` if the node doesn't tell what the operator would add to the tag.
fn names_on(plan: &Plan, image: &str, place: &ImageUse, node: &Value) -> Option<Vec<String>> {
    let Some(known) = place.known.filter(|it| !it.suffixes.is_empty() && !image.contains('@')) else {
        return Some(vec![image.to_owned()]);
    };
    let variables = json!({
        "field": place.path.find(&place.item.body),
        "os": fact_of(&plan.knowledge, "os", node)?.to_lowercase(),
        "osVersion": os_release(&plan.knowledge, node)?,
        "kernel": fact_of(&plan.knowledge, "kernel", node),
    });
    let suffixes = known.suffixes.iter().filter_map(|it| it.render(&variables)).filter(|it| !it.is_empty());
    Some(suffixes.map(|suffix| format!("{image}{suffix}")).collect::<Vec<_>>()).filter(|names| !names.is_empty())
}

pub(super) fn is_pulled(image: &str, place: &ImageUse) -> bool {
    let (field, holder) = (place.path.find(&place.item.body), place.path.parent().find(&place.item.body));
    // An operator has its own default for an image that is given in parts and without a version.
    let is_whole = !field.is_object() || image.rsplit('/').next().is_some_and(|last| last.contains(':'));
    let is_off = [field, holder].iter().any(|part| place.known.is_some() && part["enabled"] == false);
    is_whole && !is_off && holder["imagePullPolicy"] != "Never"
}

impl<'a> Pulls<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let mut pulls = Self::default();
        for (image, places) in plan.images() {
            for place in places.into_iter().filter(|place| is_pulled(&image, place)) {
                let nodes = nodes_for(plan, &place);
                let mut sorts: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
                for node in nodes.iter().copied().chain(nodes.is_empty().then_some(&Value::Null)) {
                    sorts
                        .entry(names_on(plan, &image, &place, node))
                        .or_default()
                        .extend(node.text("status.nodeInfo.architecture"));
                }
                for (names, architectures) in sorts {
                    if let Some(names) = names {
                        pulls.all.push(Pull { names, architectures, place: Some(place.clone()) });
                    } else {
                        let message =
                            format!("the operator derives the tag of `{image}` from the nodes, which aren't known");
                        pulls.untold.push(NOT_CHECKED.note(message).at(place.item, &place.path, ""));
                    }
                }
            }
        }
        pulls.all.extend(plan.stack.verify.image.iter().map(|image| Pull {
            names: vec![mirrored(&plan.stack.image_mirror, image).unwrap_or_else(|| image.clone())],
            architectures: BTreeSet::new(),
            place: None,
        }));
        pulls
    }

    pub fn names(&self) -> BTreeSet<&str> {
        self.all.iter().flat_map(|pull| &pull.names).map(String::as_str).collect()
    }

    /// `lookups` has an answer for each of the names.
    pub fn judge(&self, lookups: &BTreeMap<&str, Lookup>) -> Vec<Finding> {
        let (mut findings, mut said) = (self.untold.clone(), BTreeSet::new());
        let mut unanswered: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for pull in &self.all {
            let answers = pull.names.iter().map(|name| (name, &lookups[name.as_str()]));
            let rank = |(_, lookup): &(_, &Lookup)| (!matches!(lookup, Lookup::Found(_)), **lookup == Lookup::Absent);
            match answers.min_by_key(rank) {
                Some((name, Lookup::Unanswered(why))) => _ = unanswered.entry(why).or_default().insert(name),
                answer => findings.extend(answer.and_then(|(name, lookup)| pull.judge(name, lookup))),
            }
        }
        findings.sort_by_key(|finding| finding.severity);
        findings.retain(|finding| said.insert(finding.message.clone()));
        let warning =
            |(why, names)| NOT_CHECKED.warning(format!("{} couldn't be looked up: {why}", quoted_list(names)));
        findings.extend(unanswered.into_iter().map(warning));
        findings
    }
}

impl Pull<'_> {
    fn judge(&self, name: &str, lookup: &Lookup) -> Option<Finding> {
        let (severity, problem, help) = match lookup {
            Lookup::Absent => (Severity::Error, "doesn't exist".to_owned(), "correct its name or tag, or push it"),
            Lookup::InvalidName => (Severity::Error, "has an invalid name".to_owned(), "correct it"),
            Lookup::Denied => {
                (Severity::Warning, "needs a login, or doesn't exist".to_owned(), "check its name, or log in")
            }
            Lookup::Found(builds) if !builds.is_empty() => {
                let lacking: Vec<_> =
                    self.architectures.iter().filter(|it| !builds.iter().any(|build| build == *it)).collect();
                lacking.first()?;
                let severity =
                    if lacking.len() == self.architectures.len() { Severity::Error } else { Severity::Warning };
                let problem =
                    format!("has no build for {}, but only for {}", quoted_list(lacking), quoted_list(builds));
                (severity, problem, "use an image built for that architecture, or keep its pods off those nodes")
            }
            Lookup::Found(_) | Lookup::Unanswered(_) => return None,
        };
        let message = format!("the image `{name}` {problem}");
        let Some(place @ ImageUse { item, path, known }) = &self.place else {
            return Some(
                MISSING_IMAGE.warning(message).note("`verify.image` names it, for `bringup verify`").help(help),
            );
        };
        // An operator is handed many images in its variables and flags, and may never use this one.
        let is_certain = known.is_some() || path.parent().key("image") == *path;
        let severity = if is_certain { severity } else { severity.max(Severity::Warning) };
        let mut finding = MISSING_IMAGE.finding(severity, message).at(item, path, "");
        finding.notes.extend(place.note().map(str::to_owned));
        Some(finding.help(help))
    }
}
