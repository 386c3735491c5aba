//! Speaks HTTP to the three services.

mod error;
pub(crate) mod path;
mod wire;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bringup_model::{Fault, Source, Span};
use serde::de::DeserializeOwned;
use ureq::http::{self, Request};
use ureq::tls::{PemItem, RootCerts, parse_pem};

pub(crate) use self::error::{Cause, RequestError};
pub(crate) use self::wire::read_records;
use crate::plan::{Method, Write};
use crate::rules::openchami_failed::OPENCHAMI_FAILED;

/// Requests that are under way at once.
pub(crate) const CONNECTIONS: usize = 8;
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_mins(1);
const LONGEST_ANSWER: u64 = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Smd,
    Boot,
    Metadata,
}

impl Service {
    pub const ALL: [Self; 3] = [Self::Smd, Self::Boot, Self::Metadata];

    /// Its key in the stack file.
    pub fn key(self) -> &'static str {
        ["smd", "boot", "metadata"][self as usize]
    }

    /// Where the release's gateway has it.
    pub fn behind(self, gateway: &str) -> String {
        format!("{}{}", gateway.trim_end_matches('/'), ["", "/boot-service", "/metadata-service"][self as usize])
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["SMD", "boot-service", "metadata-service"][*self as usize])
    }
}

#[derive(Clone)]
pub struct Endpoints {
    /// In the order of [`Service::ALL`]. Only metadata-service may be absent.
    pub urls: [Option<String>; 3],
    pub token: Option<String>,
    /// The only authorities that are trusted, in PEM. Without it, the system's are.
    pub ca: Option<Arc<Source>>,
    pub declared: Span,
}

impl Endpoints {
    pub fn url(&self, service: Service) -> Option<&str> {
        let url = self.urls[service as usize].as_ref()?.trim_end_matches('/');
        Some(url.strip_suffix("/hsm/v2").unwrap_or(url))
    }
}

pub(crate) struct Client {
    pub(crate) endpoints: Endpoints,
    agent: ureq::Agent,
}

impl Client {
    pub(crate) fn new(endpoints: Endpoints) -> Result<Self, Fault> {
        let roots = endpoints.ca.as_ref().map_or(Ok(RootCerts::PlatformVerifier), authorities)?;
        // A redirect would turn a write into a read, or take the token elsewhere.
        let config = bringup_tools::http_config(roots).http_status_as_error(false).max_redirects(0);
        let config = config.timeout_connect(Some(CONNECT_PATIENCE)).timeout_global(Some(PATIENCE));
        let config = config.max_idle_connections(3 * CONNECTIONS).max_idle_connections_per_host(CONNECTIONS);
        Ok(Self { endpoints, agent: config.build().into() })
    }

    pub(crate) fn send(&self, Write { service, method, path, body }: &Write) -> Result<(), RequestError> {
        let method = match method {
            Method::Post => http::Method::POST,
            Method::Put => http::Method::PUT,
            Method::Patch => http::Method::PATCH,
            Method::Delete => http::Method::DELETE,
        };
        let body = (!body.is_null()).then(|| body.to_string());
        self.call(*service, &method, &self.locate(*service, path), body).map(drop)
    }

    pub(crate) fn get(&self, service: Service, path: &str) -> Result<String, RequestError> {
        self.call(service, &http::Method::GET, &self.locate(service, path), None)
    }

    fn get_json<T: DeserializeOwned>(&self, service: Service, path: &str) -> Result<T, RequestError> {
        let text = self.get(service, path).map_err(|error| self.recognise_legacy(error))?;
        serde_json::from_str(&text).map_err(|error| RequestError {
            service,
            request: format!("GET {}", self.locate(service, path)),
            cause: Cause::Unreadable(error),
        })
    }

    fn locate(&self, service: Service, path: &str) -> String {
        format!("{}{path}", self.endpoints.url(service).unwrap_or_default())
    }

    /// A gateway answers 503 for a path that leads to no service.
    fn recognise_legacy(&self, error: RequestError) -> RequestError {
        let (name, paths): (_, &[_]) = match (&error.cause, error.service) {
            (Cause::Status(404 | 503, _), Service::Boot) => ("BSS", &["/boot/v1/service/status"]),
            (Cause::Status(404 | 503, _), Service::Metadata) => {
                ("cloud-init server", &["/cloud-init/admin/groups", "/admin/groups"])
            }
            _ => return error,
        };
        let url = self.locate(error.service, "");
        let origin = url.match_indices('/').nth(2).map_or(&*url, |(at, _)| &url[..at]);
        let answers = |path| self.call(error.service, &http::Method::GET, &format!("{origin}{path}"), None).is_ok();
        if paths.iter().any(answers) { RequestError { cause: Cause::Legacy(name), ..error } } else { error }
    }

    fn call(
        &self,
        service: Service,
        method: &http::Method,
        url: &str,
        body: Option<String>,
    ) -> Result<String, RequestError> {
        let attempt = || {
            let mut request = Request::builder().method(method).uri(url);
            if let Some(token) = &self.endpoints.token {
                request = request.header("Authorization", format!("Bearer {token}"));
            }
            let mut response = match body {
                Some(body) => self.agent.run(request.header("Content-Type", "application/json").body(body)?)?,
                None => self.agent.run(request.body(())?)?,
            };
            let text = response.body_mut().with_config().limit(LONGEST_ANSWER).lossy_utf8(true).read_to_string()?;
            Ok((response.status(), text))
        };
        let cause = match attempt() {
            Ok((status, text)) if status.is_success() => return Ok(text),
            Ok((status, text)) => Cause::Status(status.as_u16(), text),
            Err(error) => Cause::Transport(error),
        };
        Err(RequestError { service, request: format!("{method} {url}"), cause })
    }
}

pub(crate) fn authorities(file: &Arc<Source>) -> Result<RootCerts, Fault> {
    let certificate = |item| if let Ok(PemItem::Certificate(it)) = item { Some(it) } else { None };
    let all: Vec<_> = parse_pem(file.text.as_bytes()).filter_map(certificate).collect();
    if all.is_empty() {
        let finding = OPENCHAMI_FAILED.error(format!("`{}` holds no certificate in PEM", file.name));
        return Err(finding.help("the head node has it as `/etc/pki/ca-trust/source/anchors/openchami.pem`").into());
    }
    Ok(all.into())
}
