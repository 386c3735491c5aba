use bringup_model::{Finding, Json, ObjectKey, Role};
use serde_json::Value;

use bringup_plan::olm::{CSV, SUBSCRIPTION};
use bringup_plan::olm::{Package, versions};
use bringup_plan::{Item, Plan};

bringup_model::rule! {
    /// The operator's package is already in the namespace, through another Subscription or as a leftover
    /// ClusterServiceVersion (CSV).
    ///
    /// ## Why it matters
    /// A namespace can hold a package only once, and OLM doesn't hand an installed CSV to a new Subscription. The
    /// resolution then fails for the whole namespace. Deleting a Subscription leaves its CSV behind.
    ///
    /// ## What to do
    /// Give the stack's Subscription the name of the one that is there, or delete the leftover CSV. That stops the
    /// operator until it is installed again, and leaves its CRDs and their objects alone.
    pub OPERATOR_INSTALLED_ALREADY = "operator-installed-already"
}

pub(crate) fn find(plan: &Plan, item: &Item) -> Option<Finding> {
    let (store, namespace, package) = (&plan.facts.store, item.namespace(), item.text_or_empty("spec.name"));
    if plan.live(item).is_some_and(|live| live.has("status.currentCSV")) {
        return None;
    }
    let is_dropped = |key: &ObjectKey| plan.items.iter().any(|(_, it)| it.role == Role::Tombstone && it.key == *key);
    let shipped = plan.items.of_kind(&SUBSCRIPTION).map(|(_, other)| &other.body).filter(|it| it.name() < item.name());
    let twin = shipped.chain(store.list(&SUBSCRIPTION, namespace)).find(|other| {
        (other.namespace(), other.text_or_empty("spec.name")) == (namespace, package)
            && other.name() != item.name()
            && !is_dropped(&ObjectKey::of(other))
    });
    let (what, help) = if let Some(twin) = twin {
        (format!("{} subscribes to it", ObjectKey::of(twin)), "keep one Subscription for the package".to_owned())
    } else {
        let channels = Package::of(store, &item.body).map(Package::channels).unwrap_or_default();
        let is_of_package = |csv: &&Value| {
            csv.label(&format!("operators.coreos.com/{package}.{}", namespace.unwrap_or_default())).is_some()
                || channels.iter().flat_map(versions).any(|name| name == csv.name())
        };
        let orphan =
            store.list(&CSV, namespace).filter(|csv| csv.label("olm.copiedFrom").is_none()).find(is_of_package)?;
        let command = format!("kubectl delete csv -n {} {}", namespace.unwrap_or_default(), orphan.name());
        (format!("the CSV `{}` has no Subscription", orphan.name()), format!("remove it first: {command}"))
    };
    let message = format!("the package `{package}` is in the namespace already: {what}");
    Some(OPERATOR_INSTALLED_ALREADY.warning(message).at(item, "spec.name", "").help(help))
}
