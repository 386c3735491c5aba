//! The findings that reading a text can give.

pub mod duplicate_key;
pub mod input_too_large;
pub mod invalid_object;
pub mod invalid_yaml;

pub use duplicate_key::DUPLICATE_KEY;
pub use input_too_large::INPUT_TOO_LARGE;
pub use invalid_object::INVALID_OBJECT;
pub use invalid_yaml::INVALID_YAML;
