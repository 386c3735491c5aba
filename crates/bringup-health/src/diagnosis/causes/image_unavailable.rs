use bringup_model::{Json, kinds};
use bringup_plan::Presence;
use serde_json::Value;

use super::{Inspector, Subjects, missing_object};
use crate::diagnosis::cause::{BENEFIT_OF_DOUBT, Spot};
use crate::diagnosis::walk::{Walk, last_seen, time, words};
use crate::diagnosis::{Cause, Need, Outlook, Subject};
use crate::pods::Container;

bringup_model::rule! {
    /// A node can't pull an image.
    ///
    /// ## Why it matters
    /// The kubelet retries for ever, and shows `ImagePullBackOff` whatever the reason. bringup fails the install for a
    /// missing tag or a refused login, and keeps waiting after a rate limit, a timeout or a server error.
    ///
    /// ## What to do
    /// Correct the image's name or tag, or give the pod a pull secret. The GPU operator appends the node's OS to the
    /// driver's tag, as in `580.105.08-ubuntu24.04`, and not every combination exists.
    IMAGE_PULL_FAILED = "image-pull-failed"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["Pod"]), inspect };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Failure {
    RateLimited,
    Passing,
    WrongPlatform,
    NotFound,
    Denied,
    Unreachable,
    InvalidName,
    NeverPulled,
    Unknown,
}

/// The words of containerd, CRI-O and Docker. Those that pass come first, since CRI-O lists every mirror's answer.
const MARKS: &[(Failure, &[&str])] = &[
    (Failure::RateLimited, &["toomanyrequests", "too many requests", "rate limit", "qps exceeded", "quota exceeded"]),
    (
        Failure::Passing,
        &[
            "timeout",
            "deadline exceeded",
            "context canceled",
            "connection re",
            "unexpected eof",
            "internal server error",
            "bad gateway",
            "service unavailable",
            "registryunavailable",
        ],
    ),
    (Failure::WrongPlatform, &["no match for platform", "no image found in", "no matching manifest"]),
    (
        Failure::Denied,
        &[
            "unauthorized",
            "403 forbidden",
            "access denied",
            "denied: ",
            "is denied",
            "authorization failed",
            "no basic auth credentials",
            "authentication required",
        ],
    ),
    (Failure::NotFound, &["code = notfound", ": not found", "manifest unknown", "name unknown"]),
    (Failure::Unreachable, &["no such host", "x509: ", "http response to https client", "signaturevalidationfailed"]),
];

fn classify(image: &str, words: &str) -> Failure {
    // The image's own name may hold any of the marks.
    let repository = image.split(['@', ':']).rfind(|part| part.contains('/')).unwrap_or(image);
    let words = words.replace(image, "").replace(repository, "").to_lowercase();
    // A layer that is missing from the node's own store is fetched again.
    if words.contains("content digest sha256:") || words.contains("failed to extract layer") {
        return Failure::Passing;
    }
    let found = MARKS.iter().find(|(_, marks)| marks.iter().any(|mark| words.contains(mark)));
    found.map_or(Failure::Unknown, |(failure, _)| *failure)
}

fn inspect<'a>(walk: &mut Walk<'a>, pod: &'a Value) {
    for container in Container::unready(pod) {
        let image = container.image();
        let (mut said, mut attempted) = (container.message(), None);
        let failure = match container.reason() {
            "InvalidImageName" => Failure::InvalidName,
            "ErrImageNeverPull" => Failure::NeverPulled,
            "ErrImagePull"
            | "ImagePullBackOff"
            | "RegistryUnavailable"
            | "SignatureValidationFailed"
            | "ImageInspectError" => {
                let prefix = format!("Failed to pull image \"{image}\"");
                let event = walk.warnings(pod).into_iter().find(|event| words(event).starts_with(&prefix));
                attempted = event.and_then(last_seen);
                // While an older kubelet backs off, only its events have the reason.
                if said == format!("Back-off pulling image \"{image}\"") {
                    said = event.map_or(said, words);
                }
                classify(image, &format!("{}: {said}", container.reason()))
            }
            _ => continue,
        };
        let mut cause = describe(failure, image)
            .says("the kubelet", said)
            .in_container(container.name)
            .at(Spot::Container("image"));
        let is_in_cluster =
            image.split(['/', ':']).next().is_some_and(|host| host.split('.').any(|part| part == "svc"));
        if is_in_cluster && failure != Failure::InvalidName {
            cause = cause.reprieved("a build may still push it to the cluster's own registry");
        }
        match failure {
            Failure::Denied => cause = allow_for_pull_secrets(walk, cause, pod, attempted),
            Failure::NeverPulled | Failure::Unreachable => cause = cause.unless(walk.supply(Need::Nodes), attempted),
            _ => {}
        }
        walk.report(cause);
    }
}

fn describe(failure: Failure, image: &str) -> Cause {
    let (outlook, problem, help) = match failure {
        Failure::RateLimited => {
            (Outlook::MayHeal, "is held up by a rate limit", "wait, or pull with a login or from a mirror")
        }
        Failure::Passing | Failure::Unknown => {
            (Outlook::MayHeal, "couldn't be pulled yet", "check that the nodes reach the registry")
        }
        Failure::WrongPlatform => (
            Outlook::Final,
            "has no build for the node's platform",
            "use an image built for that platform, or keep the pod off those nodes",
        ),
        Failure::NotFound => (Outlook::Final, "was not found", "correct its name or tag, or push it"),
        Failure::Denied => {
            (Outlook::Final, "needs a login, or doesn't exist", "check its name, and the pod's `imagePullSecrets`")
        }
        Failure::Unreachable => (
            Outlook::Final,
            "is in a registry that the node can't find or doesn't trust",
            "check the registry's name, and that the nodes trust its certificate",
        ),
        Failure::InvalidName => {
            (Outlook::Final, "has an invalid name", "correct it; an empty value in a chart is the usual reason")
        }
        Failure::NeverPulled => (
            Outlook::Final,
            "isn't on the node, and may not be pulled",
            "load the image onto the node, or change `imagePullPolicy`",
        ),
    };
    let cause = Cause::new(
        &IMAGE_PULL_FAILED,
        Subject::Image(image.to_owned()),
        outlook,
        format!("the image `{image}` {problem}"),
    )
    .help(help);
    if failure == Failure::Unreachable { cause.after(BENEFIT_OF_DOUBT) } else { cause }
}

fn allow_for_pull_secrets(walk: &mut Walk, mut cause: Cause, pod: &Value, attempted: Option<jiff::Timestamp>) -> Cause {
    for name in pod.items("spec.imagePullSecrets").iter().filter_map(|secret| secret.text("name")) {
        let key = kinds::SECRET.named(pod.namespace(), name);
        let mut supply = walk.supply(Need::Object(&key));
        match walk.get(&key) {
            Presence::Absent => {
                cause = cause.note(format!("its pull secret, {key}, doesn't exist"));
                supply.coming =
                    supply.coming.or_else(|| missing_object::producer_of(walk, &key).map(|_| key.to_string()));
            }
            Presence::Present(secret) => {
                supply.changed = supply.changed.max(time(secret, "metadata.creationTimestamp"));
                supply.is_possible = false;
            }
            Presence::Unknown => {}
        }
        cause = cause.unless(supply, attempted);
    }
    cause
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runtimes_words_are_told_apart() {
        let image = "r.example/timeout:429";
        let containerd =
            format!("failed to pull and unpack image \"{image}\": failed to resolve reference \"{image}\"");
        let crio = format!("initializing source docker://{image}");
        let cases = [
            (format!("rpc error: code = NotFound desc = {containerd}: {image}: not found"), Failure::NotFound),
            (format!("{containerd}: unexpected status from HEAD request to https://r.example/v2/: 403 Forbidden"), Failure::Denied),
            (format!("{containerd}: pull access denied, repository does not exist or may require authorization: server message: insufficient_scope: authorization failed"), Failure::Denied),
            (format!("{containerd}: unexpected status from HEAD request to https://r.example/v2/: 429 Too Many Requests"), Failure::RateLimited),
            (format!("{containerd}: failed to authorize: failed to fetch anonymous token: 503 Service Unavailable"), Failure::Passing),
            (format!("{containerd}: failed to do request: dial tcp 192.0.2.1:443: i/o timeout"), Failure::Passing),
            (format!("{containerd}: failed to do request: dial tcp: lookup r.example: no such host"), Failure::Unreachable),
            ("rpc error: code = NotFound desc = no match for platform in manifest: not found".into(), Failure::WrongPlatform),
            ("rpc error: code = NotFound desc = failed to extract layer sha256:0: content digest sha256:0: not found".into(), Failure::Passing),
            ("pull QPS exceeded".into(), Failure::RateLimited),
            (format!("{crio}: reading manifest 429 in r.example/timeout: manifest unknown"), Failure::NotFound),
            (format!("{crio}: reading manifest 429 in r.example/timeout: requested access to the resource is denied"), Failure::Denied),
            (format!("{crio}: (Mirrors also failed: [m.example/a: manifest unknown]): toomanyrequests: slow down"), Failure::RateLimited),
            (format!("{containerd}: write /var/lib/containerd/a: no space left on device"), Failure::Unknown),
        ];
        for (words, failure) in cases {
            assert_eq!(classify(image, &words), failure, "{words}");
        }
    }
}
