use std::fmt;

use bringup_model::{FieldPath, Json, Quantity, did_you_mean, kinds, quoted_list};
use bringup_plan::{Change, Item, ItemId, Provider, Query};
use serde_json::Value;

use super::Check;
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;

bringup_model::rule! {
    /// No volume can be provisioned or bound for a PersistentVolumeClaim.
    ///
    /// ## Why it matters
    /// The claim and its pods stay Pending. Either its StorageClass doesn't exist, or it names none and there is no
    /// default, as on a new EKS cluster. A claim that is only waiting for its first pod is not reported.
    ///
    /// ## What to do
    /// Set `storageClassName` to a class that the cluster has, or add a class and its driver.
    pub UNBOUND_CLAIM = "unbound-claim"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

const DEFAULT_MARKS: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
/// The old way to name a class, which still overrides `storageClassName`.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

/// The specs of the claims that an item is or will make.
fn claims<'a>(forecast: &Forecast, item: &'a Item) -> Vec<(FieldPath, &'a Value)> {
    let mut patterns: Vec<FieldPath> = match item.template() {
        Some(template) => vec![
            template.path("spec.volumes[*].ephemeral.volumeClaimTemplate.spec"),
            "spec.volumeClaimTemplates[*].spec".into(),
        ],
        None => item.is(&kinds::CLAIM).then(|| "spec".into()).into_iter().collect(),
    };
    patterns.extend(
        forecast.plan.knowledge.kind(&item.key.kind).into_iter().flat_map(|it| &it.claims).map(|it| it.as_str().into()),
    );
    let has_class_annotation = |spec: &FieldPath| spec.parent().find(&item.body).annotation(CLASS_ANNOTATION).is_some();
    patterns
        .iter()
        .flat_map(|pattern| pattern.expand(&item.body))
        .filter(|(path, spec)| spec.text("volumeName").is_none() && !has_class_annotation(path))
        .collect()
}

/// Why a claim gets no volume from a provisioner.
enum Lack<'a> {
    SwitchedOff,
    Class(&'a str),
    DefaultClass,
    /// Of this class.
    Provisioner(&'a Value),
    Driver {
        class: &'a str,
        driver: &'a str,
    },
}

impl<'a> Lack<'a> {
    fn of(forecast: &Forecast<'a>, spec: &'a Value) -> Option<Self> {
        let mut classes = forecast.objects(&kinds::STORAGE_CLASS, None).into_iter();
        let is_default = |class: &&Value| DEFAULT_MARKS.iter().any(|mark| class.annotation(mark) == Some("true"));
        let found = match spec["storageClassName"].as_str() {
            Some("") => Err(Self::SwitchedOff),
            Some(name) => classes.find(|class| class.name() == name).ok_or(Self::Class(name)),
            None => classes.find(is_default).ok_or(Self::DefaultClass),
        };
        found.map_or_else(Some, |class| Self::in_class(forecast, class))
    }

    fn in_class(forecast: &Forecast<'a>, class: &'a Value) -> Option<Self> {
        let provisioner = class.text_or_empty("provisioner");
        if provisioner == NO_PROVISIONER {
            return Some(Self::Provisioner(class));
        }
        let driver = forecast.plan.knowledge.csi_drivers.get(provisioner)?;
        let is_absent = forecast.plan.facts.store.covers(&kinds::CSI_DRIVER, None)
            && forecast.object(&kinds::CSI_DRIVER.named(None, driver)).is_none();
        is_absent.then(|| Self::Driver { class: class.name(), driver })
    }

    /// `is_used` tells whether a pod of this install mounts the claim.
    fn stops_install(&self, is_used: bool) -> bool {
        match self {
            Self::Provisioner(class) => is_used || class["volumeBindingMode"] != "WaitForFirstConsumer",
            Self::Driver { .. } => false,
            _ => true,
        }
    }
}

impl fmt::Display for Lack<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SwitchedOff => f.write_str("its empty `storageClassName` turns provisioning off"),
            Self::Class(name) => write!(f, "the StorageClass `{name}` is not found"),
            Self::DefaultClass => f.write_str("it has no `storageClassName`, and there is no default StorageClass"),
            Self::Provisioner(class) => write!(f, "the StorageClass `{}` has no provisioner", class.name()),
            Self::Driver { class, driver } => {
                write!(f, "the StorageClass `{class}` needs the CSIDriver `{driver}`, which is not found")
            }
        }
    }
}

fn new_claims<'a>(forecast: &Forecast<'a>) -> Vec<(ItemId, FieldPath, &'a Value)> {
    let created = forecast.written().filter(|(_, item)| item.change == Change::Create);
    created
        .flat_map(|(id, item)| claims(forecast, item).into_iter().map(move |(path, spec)| (id, path, spec)))
        .collect()
}

fn wanted(forecast: &Forecast) -> Vec<Query> {
    let claims = new_claims(forecast);
    let mut queries: Vec<_> = claims.first().map(|_| Query::all(&kinds::CSI_DRIVER, None)).into_iter().collect();
    for (id, ..) in claims.iter().filter(|(.., spec)| Lack::of(forecast, spec).is_some()) {
        queries.extend([
            Query::all(&kinds::PERSISTENT_VOLUME, None),
            Query::all(&kinds::CLAIM, forecast.plan.items[*id].namespace()),
        ]);
    }
    queries
}

fn can_bind(volume: &Value, spec: &Value, namespace: Option<&str>) -> bool {
    let is_free = volume
        .text("spec.claimRef.namespace")
        .is_none_or(|it| Some(it) == namespace && volume.at("status.phase") != "Bound");
    is_free
        && volume.text("spec.storageClassName") == spec.text("storageClassName")
        && Quantity::of(volume.at("spec.capacity.storage")) >= Quantity::of(spec.at("resources.requests.storage"))
        && spec.texts("accessModes").all(|mode| volume.texts("spec.accessModes").any(|it| it == mode))
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let (plan, store) = (forecast.plan, &forecast.plan.facts.store);
    let has_no_default = plan.facts.platform(&plan.knowledge).is_some_and(|(_, it)| it.lacks_default_storage_class);
    for (id, path, spec) in new_claims(forecast) {
        let item = &plan.items[id];
        let Some(lack) = Lack::of(forecast, spec) else { continue };
        // A StatefulSet that is installed again finds its old claims.
        let is_left =
            |claim: &Value| item.is(&kinds::STATEFUL_SET) && claim.name().ends_with(&format!("-{}-0", item.key.name));
        let is_default_class = |volume: &&Value| {
            !spec.has("storageClassName") && volume.has("spec.storageClassName") && matches!(lack, Lack::Provisioner(_))
        };
        let mut volumes = forecast.objects(&kinds::PERSISTENT_VOLUME, None).into_iter();
        let is_known = store.covers(&kinds::STORAGE_CLASS, None) && store.covers(&kinds::PERSISTENT_VOLUME, None);
        if volumes.any(|it| can_bind(it, spec, item.namespace()) || is_default_class(&it))
            || forecast.objects(&kinds::CLAIM, item.namespace()).into_iter().any(is_left)
            || !(is_known || forecast.is_assumed() && has_no_default && !spec.has("storageClassName"))
        {
            continue;
        }
        let is_used = item.template().is_some()
            || forecast
                .workloads
                .iter()
                .any(|it| it.is_due && it.item.references.iter().any(|it| it.target == item.key));
        let class = kinds::STORAGE_CLASS.named(None, spec.text_or_empty("storageClassName"));
        let provider = item.references.iter().find(|it| it.target == class).and_then(|it| plan.provider(it, id));
        if matches!(provider, Some(Provider::Declared(_) | Provider::Producer(_))) {
            continue;
        }
        let doubt = if !is_known {
            Some("a new cluster of this platform has none".to_owned())
        } else if lack.stops_install(is_used) {
            let any_volume = kinds::PERSISTENT_VOLUME.named(None, "");
            forecast.supplier_of(&class, id).or_else(|| forecast.supplier_of(&any_volume, id))
        } else {
            Some("the install may not need the volume".to_owned())
        };
        let names: Vec<_> = forecast.objects(&kinds::STORAGE_CLASS, None).into_iter().map(Json::name).collect();
        let help = did_you_mean(&class.name, names.iter().copied()).unwrap_or_else(|| match names.as_slice() {
            [] => "add a StorageClass and its driver, or a PersistentVolume".to_owned(),
            names => format!("set `storageClassName`; the classes are {}", quoted_list(names)),
        });
        let who = if item.is(&kinds::CLAIM) {
            item.key.to_string()
        } else {
            format!("the PersistentVolumeClaim of {}", item.key)
        };
        let finding = UNBOUND_CLAIM
            .error(format!("{who} will stay Pending: {lack}"))
            .note("no PersistentVolume matches it, so it stays unbound")
            .help(help);
        findings.add_by_cause(
            lack.to_string(),
            id,
            path.key("storageClassName"),
            forecast.downgrade_if_uncertain(id, warn_if(finding, doubt)),
        );
    }
}
