//! The findings that reading a text can give.

pub mod duplicate_key;
pub mod input_too_large;
pub mod invalid_object;
pub mod invalid_yaml;
pub mod order_not_checked;
