//! The findings that reading a text can give.

mod duplicate_key;
mod input_too_large;
mod invalid_object;
mod invalid_yaml;

pub use duplicate_key::DUPLICATE_KEY;
pub use input_too_large::INPUT_TOO_LARGE;
pub use invalid_object::INVALID_OBJECT;
pub use invalid_yaml::INVALID_YAML;
