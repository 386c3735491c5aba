//! The reasons for doubting an error that come from the plan's suppliers.

use bringup_model::{GroupKind, Json, ObjectKey, kinds};
use bringup_plan::supply::{self, Supplier, Suppliers};
use bringup_plan::{Item, ItemId};

use super::admitted::Workload;
use super::forecast::Forecast;

fn likeliest(suppliers: Vec<Supplier>) -> Option<String> {
    suppliers.into_iter().next().map(|supplier| supplier.reason)
}

impl<'a> Forecast<'a> {
    pub(crate) fn opaque_part(&self) -> Option<String> {
        likeliest(Suppliers(self.plan).of_anything())
    }

    pub(crate) fn supplier_of(&self, target: &ObjectKey, user: ItemId) -> Option<String> {
        likeliest(Suppliers(self.plan).of_object(target, user))
    }

    pub(crate) fn node_changer(&self, key: &str) -> Option<String> {
        likeliest(Suppliers(self.plan).of_node_change(key))
    }

    pub(crate) fn device_plugin(&self, resource: &str) -> Option<String> {
        likeliest(Suppliers(self.plan).of_node_resource(resource))
    }

    pub(crate) fn autoscaler(&self) -> Option<String> {
        likeliest(Suppliers(self.plan).of_new_nodes())
    }

    pub(crate) fn empowered(&self, verb: &str, kind: &GroupKind) -> Vec<(ItemId, &'a Item)> {
        Suppliers(self.plan).empowered(&[verb], kind, None)
    }

    pub(crate) fn is_known_operator(&self, item: &Item) -> bool {
        Suppliers(self.plan).is_known_operator(item)
    }

    /// A hook of the item's component that may replace CRDs before the item's turn.
    pub(crate) fn crd_upgrader(&self, item: &Item) -> Option<&'a Item> {
        let changers = Suppliers(self.plan).empowered(&["patch", "update"], &kinds::CRD, None);
        changers.into_iter().map(|(_, it)| it).find(|it| it.owner() == item.owner() && it.hook().is_some())
    }

    /// Why something other than the default scheduler may decide where the workload's pods go.
    pub(crate) fn other_scheduler(&self, workload: &Workload) -> Option<String> {
        let has_label = |key: &String| workload.item.label(key).or(workload.pod.label(key)).is_some();
        if self.plan.knowledge.queue_labels.iter().any(has_label)
            || !workload.spec().items("schedulingGates").is_empty()
        {
            return Some("a queue admits the workload first, and may change which nodes it runs on".to_owned());
        }
        supply::other_scheduler(workload.spec())
    }

    /// Why pods that fit none of today's nodes may run all the same.
    pub(crate) fn other_place(&self, workload: &Workload) -> Option<String> {
        self.other_scheduler(workload)
            .or_else(|| self.autoscaler().filter(|_| workload.spec().text("nodeName").is_none()))
    }
}
