use bringup_model::{Finding, Json};
use serde_json::Value;

use super::{Endpoints, Service};
use crate::rules::openchami_failed::OPENCHAMI_FAILED;
use crate::rules::openchami_token::{self, OPENCHAMI_TOKEN};

const ANSWER_SHOWN: usize = 300;

#[derive(Debug)]
pub(crate) struct RequestError {
    pub(super) service: Service,
    /// The method and the URL.
    pub(super) request: String,
    pub(crate) cause: Cause,
}

#[derive(Debug)]
pub(crate) enum Cause {
    Transport(ureq::Error),
    /// With the answer's body.
    Status(u16, String),
    Unreadable(serde_json::Error),
    /// The name of the older service that is there instead.
    Legacy(&'static str),
}

impl RequestError {
    /// Whether a plan from fresh records may get past it. A write that gets 404 or 409 was overtaken, perhaps by its own first try.
    pub(crate) fn may_pass(&self) -> bool {
        match &self.cause {
            Cause::Transport(error) => !is_of_tls(error),
            Cause::Status(status, _) => matches!(status, 404 | 408 | 409 | 429 | 500..),
            Cause::Unreadable(_) | Cause::Legacy(_) => false,
        }
    }

    pub(crate) fn finding(&self, endpoints: &Endpoints) -> Finding {
        let Self { service, request, cause } = self;
        let url_help = format!("check `url`, or set this service's own URL as `services.{}`", service.key());
        let finding = match cause {
            Cause::Transport(error) if is_of_tls(error) => OPENCHAMI_FAILED
                .error(format!("there is no trusted connection to {service}: {error}"))
                .help("give the authority's certificate as `ca`, and use the host name that the gateway's certificate has"),
            Cause::Transport(error) => OPENCHAMI_FAILED.error(format!("{service} gave no answer: {error}")).help(url_help),
            Cause::Status(401 | 403, _) if endpoints.token.is_none() => {
                OPENCHAMI_TOKEN.error(format!("{service} requires a token")).help("give the component a `token`")
            }
            Cause::Status(401 | 403, body) => {
                OPENCHAMI_TOKEN.error(format!("{service} refused the token")).note(detail(body)).help(openchami_token::HELP)
            }
            Cause::Status(status, body) => {
                let finding = OPENCHAMI_FAILED.error(format!("{service} answered {status}: {}", detail(body)));
                if matches!(status, 300..400 | 404) { finding.help(url_help) } else { finding }
            }
            Cause::Unreadable(error) => {
                OPENCHAMI_FAILED.error(format!("this is not a response from {service}: {error}")).help(url_help)
            }
            Cause::Legacy(name) => OPENCHAMI_FAILED
                .error(format!("this OpenCHAMI has the legacy {name}, and bringup needs {service}"))
                .help("upgrade to OpenCHAMI v0.2.0 or later"),
        };
        finding.label(endpoints.declared.clone(), "").note(format!("the request was `{request}`"))
    }
}

/// rustls reports through an I/O error of this kind.
fn is_of_tls(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::Io(error) => error.kind() == std::io::ErrorKind::InvalidData,
        other => matches!(other, ureq::Error::Tls(_) | ureq::Error::Rustls(_)),
    }
}

fn detail(body: &str) -> String {
    let problem: Value = serde_json::from_str(body).unwrap_or_default();
    let text = ["detail", "error", "message"].into_iter().find_map(|key| problem.text(key)).unwrap_or(body);
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(ANSWER_SHOWN).collect()
}
