//! How a request fails.

use std::error::Error;

use bringup_model::{ApiError, Fault};
use bringup_run::rules::request_failed::REQUEST_FAILED;

use super::Cluster;
use crate::rules::{cluster_unreachable::CLUSTER_UNREACHABLE, credentials_refused::CREDENTIALS_REFUSED};

/// By a word of the TLS library's error. kubectl takes the first two kinds of certificate.
const CERTIFICATE_HELP: [(&str, &str); 4] = [
    (
        "CaUsedAsEndEntity",
        "the server's certificate is an authority's; issue one with `CA:FALSE`, signed by that authority",
    ),
    (
        "UnsupportedCertVersion",
        "the server's certificate is of X.509 version 1; issue it again with a `subjectAltName`",
    ),
    (
        "UnknownIssuer",
        "give the authority that signed the server's certificate as the kubeconfig's `certificate-authority`",
    ),
    ("not valid for name", "use a name that the server's certificate has, or set the kubeconfig's `tls-server-name`"),
];

impl Cluster {
    /// `doing` completes "couldn't …".
    pub fn fault(&self, error: &ApiError, doing: &str) -> Fault {
        let (server, is_expired) = (&self.server, error.message.contains("CertificateExpired"));
        Box::new(match error.code {
            code if code == 401 || is_expired => CREDENTIALS_REFUSED
                .error(format!("{server} didn't accept the credentials: {error}"))
                .help("they may have expired: log in again, or renew the kubeconfig"),
            0 => {
                let way = self.proxy.as_ref().map(|proxy| format!(" through the proxy {proxy}")).unwrap_or_default();
                let help =
                    CERTIFICATE_HELP.iter().find(|(word, _)| error.message.contains(word)).map(|(_, help)| *help);
                let otherwise = match self.proxy {
                    Some(_) => "check the proxy, or add the server to `NO_PROXY`",
                    None => "check the context, and the VPN or tunnel that leads there",
                };
                CLUSTER_UNREACHABLE
                    .error(format!("can't reach the cluster at {server}{way}: {error}"))
                    .help(help.unwrap_or(otherwise))
            }
            _ => REQUEST_FAILED.error(format!("couldn't {doing}: {error}")),
        })
    }
}

pub(super) fn of_client(error: &kube::Error) -> ApiError {
    let causes = || std::iter::successors(Some(error as &dyn Error), |error| (*error).source());
    match causes().find_map(|cause| cause.downcast_ref::<kube::client::AuthError>()) {
        Some(auth) => ApiError::new(401, of_auth(auth)),
        None => ApiError::new(0, causes().last().map(ToString::to_string).unwrap_or_default()),
    }
}

/// The client's own message would print the plugin's standard output, which may hold a token.
pub(super) fn of_auth(error: &kube::client::AuthError) -> String {
    match error {
        kube::client::AuthError::AuthExecRun { cmd, out } => {
            format!("the plugin `{cmd}` ended with {} {}", out.status, String::from_utf8_lossy(&out.stderr))
                .trim()
                .to_owned()
        }
        other => other.to_string(),
    }
}

/// An error with those of its causes that it doesn't repeat already.
pub(super) fn chain(error: &dyn Error) -> String {
    let causes = std::iter::successors(error.source(), |error| (*error).source()).map(ToString::to_string);
    causes.fold(error.to_string(), |all, cause| if all.contains(&cause) { all } else { format!("{all}: {cause}") })
}
