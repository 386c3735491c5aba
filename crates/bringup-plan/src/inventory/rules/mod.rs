//! The findings of reading inventories, one file for each.

pub mod ambiguous_installation;
pub mod second_installation;
pub mod unusable_inventory;
