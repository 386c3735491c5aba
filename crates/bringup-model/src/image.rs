//! The names of container images.

pub const DEFAULT_REGISTRY: &str = "docker.io";
pub const ANY_REGISTRY: &str = "*";
/// Operators learn their operands' images from variables and flags with such names.
const IMAGE_WORDS: [&str; 2] = ["image", "config-reloader"];

/// What a registry says of an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// With the architectures of its builds for Linux, if it tells them.
    Found(Vec<String>),
    Absent,
    InvalidName,
    /// Registries say this of a repository that doesn't exist, too.
    Denied,
    Unanswered(String),
}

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

/// With the registry and the folder that a short name leaves out.
pub fn in_full(image: &str) -> String {
    match image.contains('/') {
        _ if has_registry(image) => image.to_owned(),
        true => format!("{DEFAULT_REGISTRY}/{image}"),
        false => format!("{DEFAULT_REGISTRY}/library/{image}"),
    }
}

/// `rules` has prefixes of image names, and what replaces each. The longest wins.
pub fn mirrored(rules: &[(String, String)], image: &str) -> Option<String> {
    if image.is_empty() || rules.iter().any(|(_, to)| after(image, to).is_some()) {
        return None;
    }
    let full = in_full(image);
    let registry = full.split('/').next().unwrap_or_default();
    let fits = rules.iter().filter_map(|(from, to)| {
        Some((from.len(), to, after(&full, if from == ANY_REGISTRY { registry } else { from })?))
    });
    fits.max().map(|(_, to, rest)| format!("{to}{rest}"))
}

/// The rest of a name after a prefix of whole parts.
fn after<'a>(image: &'a str, prefix: &str) -> Option<&'a str> {
    let is_border =
        |rest: &&str| rest.is_empty() || rest.starts_with('/') || prefix.contains('/') && rest.starts_with([':', '@']);
    image.strip_prefix(prefix).filter(is_border)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_prefix_wins_and_a_mirrored_image_stays() {
        let rules = [("*", "m.example/all"), ("nvcr.io/nvidia", "m.example/nv")];
        let rules = rules.map(|(from, to)| (from.to_owned(), to.to_owned()));
        for (image, expected) in [
            ("nginx:1.27", Some("m.example/all/library/nginx:1.27")),
            ("grafana/grafana", Some("m.example/all/grafana/grafana")),
            ("localhost:5000/a@sha256:00", Some("m.example/all/a@sha256:00")),
            ("nvcr.io/nvidia/driver:580", Some("m.example/nv/driver:580")),
            ("nvcr.io/nvidia", Some("m.example/nv")),
            ("nvcr.io/nvidia-labs/x", Some("m.example/all/nvidia-labs/x")),
            ("m.example/nv/driver:580", None),
        ] {
            assert_eq!(mirrored(&rules, image).as_deref(), expected, "{image}");
        }
    }
}
