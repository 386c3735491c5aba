use bringup_model::Finding;

use crate::Item;
use crate::inventory::Installation;

bringup_model::rule! {
    /// The stack changes an object that is also part of another stack.
    ///
    /// ## Why it matters
    /// Two stacks can share an object, which stays until both have removed it. If their copies differ, each `apply`
    /// undoes the other's changes.
    ///
    /// ## What to do
    /// Make the same change in the other stack, or take the object out of one of them.
    pub SHARED_WITH_ANOTHER_STACK = "shared-with-another-stack"
}

pub(crate) fn report(item: &Item, stack: &Installation) -> Finding {
    SHARED_WITH_ANOTHER_STACK
        .warning(format!("{} would change, but is also part of the stack {stack}", item.key))
        .at(item, "", "")
        .help("make the same change there, or take it out of one stack")
}
