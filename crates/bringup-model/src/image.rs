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

/// The repository, and what follows it: a tag, a digest, both or nothing.
pub fn split_tag(image: &str) -> (&str, &str) {
    let end = image.find('@').unwrap_or(image.len());
    let start = image[..end].rfind('/').map_or(0, |slash| slash + 1);
    let (repository, rest) = image.split_at(image[start..end].find(':').map_or(end, |colon| start + colon));
    (repository, rest.trim_start_matches([':', '@']))
}

/// The words of a text that can be nothing but an image's name. Without a registry that takes the word `image` before it.
pub fn names_in(text: &str, is_for_image: bool) -> impl Iterator<Item = &str> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "._-/:@".contains(c);
    let words = text.split(move |c| !is_in_name(c)).filter(|word| !word.is_empty() && *word != ":");
    let before = std::iter::once(if is_for_image { "image" } else { "" }).chain(words.clone());
    words.zip(before).filter_map(|(word, before)| {
        let (repository, tag) = split_tag(word);
        let is_announced = before.trim_end_matches(':').to_lowercase().ends_with("image");
        let is_whole = !tag.is_empty()
            && !word.contains("//")
            && !word.ends_with(['.', ':'])
            && word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !repository.contains(|c: char| c.is_ascii_uppercase());
        (is_whole && (is_announced || repository.contains('/') && has_registry(word))).then_some(word)
    })
}

pub fn is_in_mirror(rules: &[(String, String)], image: &str) -> bool {
    rules.iter().any(|(_, to)| after(image, to).is_some())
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
    if image.is_empty() || is_in_mirror(rules, image) {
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
    fn names_are_told_from_addresses_and_labels() {
        let text = "helper: {image: busybox:1.36}\n\"image\": \"a/b:1\" --sidecar=nvcr.io/nvidia/x@sha256:00 \
                    https://a.example/b:1 db.example:5432 nvidia.com/gpu: 8 nvidia.com/gpu=present:NoSchedule a:b";
        assert_eq!(names_in(text, false).collect::<Vec<_>>(), ["busybox:1.36", "a/b:1", "nvcr.io/nvidia/x@sha256:00"]);
        assert_eq!(split_tag("localhost:5000/a:1@sha256:00"), ("localhost:5000/a", "1@sha256:00"));
    }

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
