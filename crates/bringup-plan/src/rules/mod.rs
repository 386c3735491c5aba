//! The findings of planning, one file for each.

pub mod conflicting_copies;
pub mod contradicted_needs;
pub mod dependency_cycle;
pub mod empty_input;
pub mod field_owned_by_controller;
pub mod hook_needs_later_object;
pub(crate) mod hook_not_run_again;
pub mod immutable_field;
pub mod installed_on_no_gpu_node;
pub mod not_deleted;
pub mod owned_by_another_tool;
pub mod protected_object;
pub mod readiness_unverified;
pub mod release_pending;
pub mod shared_with_another_stack;
pub mod unknown_name;
pub mod webhook_blocks_own_backend;

use bringup_model::ObjectKey;

pub use crate::inventory::rules::{ambiguous_installation, second_installation, unusable_inventory};
pub use crate::remedies::critical_pod_without_quota::CRITICAL_POD_WITHOUT_QUOTA;
pub use crate::remedies::placeholder_ca_bundle::PLACEHOLDER_CA_BUNDLE;
pub use crate::remedies::repeated_list_item::REPEATED_LIST_ITEM;
pub use crate::remedies::rules_of_aggregated_role::RULES_OF_AGGREGATED_ROLE;
pub use conflicting_copies::CONFLICTING_COPIES;
pub use contradicted_needs::CONTRADICTED_NEEDS;
pub use dependency_cycle::DEPENDENCY_CYCLE;
pub use field_owned_by_controller::FIELD_OWNED_BY_CONTROLLER;
pub use hook_needs_later_object::HOOK_NEEDS_LATER_OBJECT;
pub use immutable_field::IMMUTABLE_FIELD;
pub use installed_on_no_gpu_node::INSTALLED_ON_NO_GPU_NODE;
pub use not_deleted::NOT_DELETED;
pub use owned_by_another_tool::OWNED_BY_ANOTHER_TOOL;
pub use readiness_unverified::READINESS_UNVERIFIED;
pub use release_pending::RELEASE_PENDING;
pub use shared_with_another_stack::SHARED_WITH_ANOTHER_STACK;
pub use unknown_name::UNKNOWN_NAME;
pub use unusable_inventory::UNUSABLE_INVENTORY;
pub use webhook_blocks_own_backend::WEBHOOK_BLOCKS_OWN_BACKEND;

/// The object as `owns` and `--recreate` take it.
pub fn pattern_for(key: &ObjectKey) -> String {
    [Some(&*key.kind.kind), key.namespace(), Some(&key.name)].into_iter().flatten().collect::<Vec<_>>().join("/")
}
