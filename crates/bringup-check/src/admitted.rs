//! The pods of a workload, as its controller will send them and admission will leave them.

use bringup_model::{FieldPath, Finding, Json, ObjectKey, kinds};
use bringup_plan::placement::{self, Demand};
use bringup_plan::{Change, FactSource, Item, ItemId, PodTemplate, resources};
use serde_json::{Value, json};

use super::findings::warn_if;
use super::forecast::{DryRunPlace, Forecast};
use super::validation::is_same;
use super::{Subject, limit_range};

pub(crate) struct Workload<'a> {
    pub(crate) id: ItemId,
    pub(crate) item: &'a Item,
    pub(crate) template: PodTemplate<'a>,
    pub(crate) live: Option<PodTemplate<'a>>,
    /// As the controller sends it.
    pub(crate) sent: Value,
    pub(crate) pod: Value,
    /// How many pods run at once. A Job gets by with one.
    pub(crate) replicas: u64,
    /// Whether this run waits for new pods of it.
    pub(crate) is_due: bool,
    /// Whether the pods that it has are replaced.
    pub(crate) rolls: bool,
    /// Whether the server admitted the pod under the rules that will hold.
    pub(crate) is_admitted: bool,
    /// A webhook that may yet make the pod fit.
    mutator: Option<&'a str>,
}

impl<'a> Workload<'a> {
    pub(crate) fn new(forecast: &Forecast<'a>, id: ItemId, item: &'a Item, template: PodTemplate<'a>) -> Self {
        let sent = sent_pod(template);
        let live = forecast.plan.live(item).filter(|_| matches!(item.change, Change::Update | Change::None));
        let live = live.and_then(PodTemplate::of);
        let replicas = match template.owner.number("spec.replicas") {
            _ if template.is_embedded() => template.replicas().unwrap_or(1).unsigned_abs(),
            _ if item.is(&kinds::DAEMON_SET) && !forecast.nodes.is_empty() => {
                let demand = Demand::of(&sent);
                forecast.nodes.iter().filter(|node| demand.exclusions(node).is_empty()).count() as u64
            }
            given => given.or(live.and_then(|it| it.owner.number("spec.replicas"))).unwrap_or(1).unsigned_abs(),
        };
        // The server has it as 32 bits, and refuses more.
        let replicas = replicas.min(u32::MAX.into());
        let rolls = live.is_some_and(|live| has_new_template(forecast, item, live.owner))
            && item.at("spec.updateStrategy.type") != "OnDelete";
        let grows = live.is_none_or(|it| {
            !it.starts_pods() || it.owner.number("spec.replicas").is_some_and(|was| was.unsigned_abs() < replicas)
        });
        let is_due = item.is_written() && template.starts_pods() && replicas > 0 && (grows || rolls);

        let answer = forecast.answers.accepted(&Subject::Pod(id));
        let is_whole = |answer: &&Value| answer.text("spec.runtimeClassName") == template.spec.text("runtimeClassName");
        let faithful = answer.filter(is_whole).filter(|_| forecast.is_dry_run_faithful(item));
        let mut pod = sent.clone();
        match faithful {
            Some(answer) => pod["spec"] = answer["spec"].clone(),
            None => admit(forecast, &mut pod["spec"], item.namespace(), answer),
        }
        if let Some(class) = template.spec.text("priorityClassName") {
            pod["spec"]["priorityClassName"] = class.into();
        }
        let was_shown = answer.is_some() && forecast.dry_run_place(item) == DryRunPlace::Own;
        let requests = forecast.pod_request(&sent).into_iter().map(|it| (it, was_shown));
        let mutator = requests
            .chain(forecast.request(item).map(|it| (it, false)))
            .find_map(|(it, shown)| forecast.mutator(it, shown));
        Self { id, item, template, live, sent, pod, replicas, is_due, rolls, is_admitted: faithful.is_some(), mutator }
    }

    pub(crate) fn spec(&self) -> &Value {
        &self.pod["spec"]
    }

    pub(crate) fn is_daemon_set(&self) -> bool {
        self.item.is(&kinds::DAEMON_SET)
    }

    /// Whether it is a hook that runs before its own component creates the quota.
    pub(crate) fn precedes(&self, forecast: &Forecast, quota: &Value) -> bool {
        let is_early = self.item.events.iter().any(|it| it.precedes_objects());
        let mut shipped = forecast.plan.items.with_key(&ObjectKey::of(quota));
        is_early
            && !self.template.spec.has("priorityClassName")
            && shipped
                .any(|(_, it)| it.owner() == self.item.owner() && it.hook().is_none() && it.change == Change::Create)
    }

    /// The field of the workload that a field of its pod comes from.
    pub(crate) fn path(&self, field: impl Into<FieldPath>) -> FieldPath {
        self.template.path(field)
    }

    /// The first field that asks for a resource.
    pub(crate) fn amount_path(&self, resource: &str) -> FieldPath {
        let mut paths = self
            .template
            .containers()
            .flat_map(|(path, _)| ["requests", "limits"].map(|side| path.key("resources").key(side).key(resource)));
        paths.find(|path| !path.find(&self.item.body).is_null()).unwrap_or_default()
    }

    /// Makes a warning of an error about the pod, if the install doesn't depend on it for certain.
    pub(crate) fn downgrade_if_uncertain(&self, finding: Finding) -> Finding {
        let doubt = if self.template.is_embedded() {
            Some("its operator may still change the pod".to_owned())
        } else if self.is_due {
            self.mutator.map(|name| format!("the mutating webhook `{name}` may still change the pod"))
        } else {
            Some("the workload starts no new pod during this install, so the problem will only appear later".to_owned())
        };
        warn_if(finding, doubt)
    }
}

fn has_new_template(forecast: &Forecast, item: &Item, live: &Value) -> bool {
    let was = live.at("spec.template");
    match &item.preview {
        Some(preview) => preview.at("spec.template") != was,
        // What a snapshot doesn't keep is taken to be unchanged.
        None if forecast.plan.facts.source == FactSource::Snapshot => {
            !is_same(bringup_plan::reduce::reduced(&item.body, &forecast.plan.knowledge).at("spec.template"), was)
        }
        None => !is_same(item.at("spec.template"), was),
    }
}

fn extend(spec: &mut Value, list: &str, more: impl IntoIterator<Item = Value>) {
    let all: Vec<_> = spec.items(list).iter().cloned().chain(more).collect();
    if !all.is_empty() {
        spec[list] = all.into();
    }
}

pub(crate) fn sent_pod(template: PodTemplate) -> Value {
    let mut pod = template.pod();
    let spec = &mut pod["spec"];
    if !spec.is_object() {
        return pod;
    }
    if template.owner["kind"] == "DaemonSet" {
        extend(spec, "tolerations", placement::daemon_tolerations(template.spec));
    }
    let claims = template.owner.items("spec.volumeClaimTemplates").iter().map(Json::name);
    let unlisted = claims.filter(|name| template.spec.items("volumes").iter().all(|volume| volume["name"] != *name));
    let volume = |name| json!({"name": name, "persistentVolumeClaim": {"claimName": format!("{name}-{}-0", template.owner.name())}});
    extend(spec, "volumes", unlisted.map(volume));
    pod
}

/// Plays the mutating admission plugins. `answer` is the same pod from a dry run under other rules.
fn admit(forecast: &Forecast, spec: &mut Value, namespace: Option<&str>, answer: Option<&Value>) {
    resources::default_pod(spec);
    for range in forecast.objects(&kinds::LIMIT_RANGE, namespace) {
        limit_range::apply_defaults(range, spec);
    }
    if spec.text("priorityClassName").is_none() {
        let classes = forecast.objects(&kinds::PRIORITY_CLASS, None);
        if let Some(class) = classes.into_iter().find(|class| class.is_true("globalDefault")) {
            spec["priorityClassName"] = class.name().into();
        }
    }
    if let Some(class) =
        spec.text("runtimeClassName").and_then(|name| forecast.object(&kinds::RUNTIME_CLASS.named(None, name)))
    {
        spec["overhead"] = class.at("overhead.podFixed").clone();
        extend(spec, "tolerations", class.items("scheduling.tolerations").iter().cloned());
        let selector = spec.entries("nodeSelector").chain(class.entries("scheduling.nodeSelector"));
        spec["nodeSelector"] = selector.map(|(key, value)| (key.clone(), value.clone())).collect();
    }

    let platform = forecast.plan.facts.platform(&forecast.plan.knowledge);
    if platform.is_some_and(|(_, platform)| platform.scc.is_some()) {
        bringup_plan::scc::fill_in(spec);
    }
    // Whether ExtendedResourceToleration is on can't be read, but shows in any pod that the server admits.
    let is_added = |toleration: &Value| match answer {
        Some(answer) => answer.items("spec.tolerations").contains(toleration),
        None => platform.is_some_and(|(_, platform)| platform.tolerates_extended_resources),
    };
    let extended = resources::requests(spec).into_keys().filter(|name| resources::is_extended(name));
    let tolerations = extended.map(|name| json!({"key": name, "operator": "Exists", "effect": "NoSchedule"}));
    extend(spec, "tolerations", tolerations.filter(is_added));
}
