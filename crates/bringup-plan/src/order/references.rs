//! What an object names comes before it, or whatever produces that does.

use bringup_model::{Json, kinds};

use super::{Order, wait};
use crate::graph::{Because, Milestone, Strength};
use crate::providers;
use crate::{Item, ItemId, Provider, Reference};

pub(super) fn order(order: &mut Order) {
    let plan = order.plan;
    let is_default = |class: &Item| class.annotation("storageclass.kubernetes.io/is-default-class") == Some("true");
    let default_classes: Vec<_> =
        plan.items.of_kind(&kinds::STORAGE_CLASS).filter(|(_, class)| is_default(class)).collect();
    for (id, item) in plan.items.active() {
        if let Some(namespace) = item.namespace() {
            let copies = plan.items.with_key(&kinds::NAMESPACE.named(None, namespace)).map(|(id, _)| id);
            order.link_copies(copies, id, &wait(Because::Namespace, "an object needs its namespace to exist"));
        }
        for reference in &item.references {
            follow(order, id, reference);
        }
        let granted =
            wait(Because::Rights, "the workload's service account needs its RBAC permissions").with(Strength::Firm);
        let bindings = plan.grants.bindings(&plan.items, id);
        // A hook's binding lasts only for its event, so it is no use to what runs at another time.
        let lasts = |binding: &&ItemId| {
            plan.items[**binding].hook().is_none()
                || item.events.iter().any(|event| plan.items[**binding].events.contains(event))
        };
        for binding in bindings.iter().filter(lasts) {
            order.link_items(*binding, id, &granted);
        }
        if item.is(&kinds::CLAIM) || item.has("spec.volumeClaimTemplates") {
            for (class, _) in &default_classes {
                let default = wait(Because::Reference, "a volume claim needs the default StorageClass");
                order.link_items(*class, id, &default.with(Strength::Firm));
            }
        }
    }
}

pub(super) fn follow(order: &mut Order, id: ItemId, reference: &Reference) {
    let Reference { target, path, is_optional } = reference;
    let strength = if *is_optional { Strength::Firm } else { Strength::Required };
    match providers::provider(order.plan, reference, id) {
        Some(Provider::Shipped(copies)) => {
            // A claim may wait for its first pod, and so can't be ready before it.
            let reaches = if target.kind == kinds::CLAIM { Milestone::Applied } else { Milestone::Ready };
            let named = wait(Because::Reference, format!("the field `{path}` refers to it"));
            order.link_copies(copies, id, &named.until(reaches).with(strength));
        }
        Some(Provider::Producer(producer)) => {
            order.link_items(
                producer,
                id,
                &wait(Because::Reference, format!("the required {target} is created from it")).with(strength),
            );
        }
        Some(Provider::Guessed(job)) => {
            let guessed = wait(Because::Reference, format!("the required {target} seems to be created by it"));
            order.link_items(job, id, &guessed.with(Strength::Firm));
        }
        Some(Provider::Declared(component)) => {
            let declared =
                wait(Because::Reference, format!("the required {target} is listed under that component's `provides`"));
            for worker in providers::workers_of(order.plan, component) {
                order.link_items(worker, id, &declared.clone().with(Strength::Firm));
            }
        }
        None => {}
    }
}
