//! The names of container images.

/// Operators learn their operands' images from variables and flags with such names.
const IMAGE_WORDS: [&str; 2] = ["image", "config-reloader"];

/// A custom resource may give a registry alone, while in `nginx:1.27` the dot is the tag's.
pub fn has_registry(image: &str) -> bool {
    match image.split_once('/') {
        Some((first, _)) => first.contains(['.', ':']) || first == "localhost",
        None => image.contains('.') && !image.contains([':', '@']),
    }
}

/// Whether a variable or a flag of this name and value hands an operator an image.
pub fn names_image(name: &str, value: &str) -> bool {
    let is_tagged = value.rsplit_once('/').is_some_and(|(_, last)| last.contains(':'));
    let is_reference = is_tagged && has_registry(value) && !value.contains("://") && !value.contains([' ', ',']);
    is_reference && IMAGE_WORDS.iter().any(|word| name.to_lowercase().contains(word))
}
