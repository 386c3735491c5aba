//! Sends requests, and waits out a server that is busy or briefly away.

use std::time::Duration;

use bringup_model::{ApiError, Refusal};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, WARNING};
use http::{Method, Request, Response};
use kube::client::Body;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use super::Cluster;

pub(super) const JSON: &str = "application/json";
pub(super) const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
/// The server gives up on a request after 60 s itself.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
const FIRST_CONTACT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long an API server may be away, as when it restarts or the container runtime under it does.
pub(super) const OUTAGE: Duration = Duration::from_mins(2);
/// How often a request is sent again after an error of the server that says nothing of its cause.
const RETRIES: u32 = 3;
/// An error that took longer than this is a timeout, which another try would only double.
const GLITCH: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default)]
pub struct ApiReply {
    pub code: u16,
    pub body: Value,
    /// From the `Warning` headers, which tell of deprecations and of Pod Security.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub(super) method: &'a Method,
    pub(super) path: &'a str,
    pub(super) accept: &'a str,
    pub(super) content_type: &'a str,
}

impl<'a> Call<'a> {
    pub(super) fn get(path: &'a str) -> Self {
        Self { method: &Method::GET, path, accept: JSON, content_type: JSON }
    }

    fn is_write(self) -> bool {
        self.method != Method::GET && !self.path.contains("dryRun=")
    }

    /// Whether it may be sent again when nobody knows what became of it.
    fn is_repeatable(self) -> bool {
        self.method != Method::POST || !self.is_write()
    }
}

impl Cluster {
    /// How many requests to have open at once. Over HTTP/1.1 each takes a connection.
    pub(crate) fn parallelism(&self) -> usize {
        if self.session.is_multiplexed() { 256 } else { 32 }
    }

    pub(crate) fn round_trip(&self) -> Duration {
        self.session.round_trip().unwrap_or_default()
    }

    /// A request for JSON. The path must be encoded already.
    pub async fn request(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<ApiReply, ApiError> {
        self.call(Call { method, ..Call::get(path) }, body).await
    }

    /// A GET for text, such as a log.
    pub async fn text(&self, path: &str) -> Result<String, ApiError> {
        let response = self.exchange(Call { accept: "*/*", ..Call::get(path) }, Bytes::new()).await?;
        Ok(String::from_utf8_lossy(response.body()).into_owned())
    }

    pub(super) async fn call(&self, call: Call<'_>, body: Option<&Value>) -> Result<ApiReply, ApiError> {
        let response = self.exchange(call, body.map(Value::to_string).unwrap_or_default().into()).await?;
        let code = response.status().as_u16();
        let warnings = response.headers().get_all(WARNING).iter().filter_map(|header| {
            let (_, quoted) = header.to_str().ok()?.split_once('"')?;
            Some(quoted.strip_suffix('"')?.replace("\\\"", "\""))
        });
        let body = serde_json::from_slice(response.body()).map_err(|error| ApiError {
            code,
            message: format!("the answer is not JSON ({error}), so this may be no Kubernetes API server"),
            ..ApiError::default()
        })?;
        Ok(ApiReply { code, body, warnings: warnings.collect() })
    }

    async fn exchange(&self, call: Call<'_>, body: Bytes) -> Result<Response<Bytes>, ApiError> {
        let started = Instant::now();
        let (mut has_renewed, mut retries) = (false, 0);
        let mut pause = Duration::from_millis(100);
        loop {
            if self.is_fenced && call.is_write() {
                self.await_tenure().await?;
            }
            let (has_answered, sent) = (self.session.has_answered(), Instant::now());
            let limit = if has_answered { REQUEST_TIMEOUT } else { FIRST_CONTACT_TIMEOUT };
            let silent = || Err(ApiError::new(0, format!("no answer in {} s", limit.as_secs())));
            let (error, retry_after) =
                match timeout(limit, self.attempt(call, body.clone())).await.unwrap_or_else(|_| silent()) {
                    Ok(response) if response.status().is_success() => {
                        self.session.note_answer(sent.elapsed());
                        return Ok(response);
                    }
                    Ok(response) => {
                        (ApiError::of_status(response.status().as_u16(), response.body()), retry_after(&response))
                    }
                    Err(error) => (error, None),
                };
            let is_away =
                has_answered && (matches!(error.code, 0 | 502 | 504) || error.class() == Refusal::StorageDown);
            if is_away {
                self.session.note_absence();
            }
            let is_warming_up = matches!(error.code, 401 | 403 | 404 | 503) && self.was_warming_up(sent).await;
            let is_renewed =
                error.code == 401 && has_answered && !is_warming_up && !has_renewed && self.session.renew(sent);
            has_renewed |= is_renewed;
            let is_glitch = matches!(error.code, 0 | 500..)
                && matches!(error.class(), Refusal::Undecided | Refusal::Unavailable)
                && sent.elapsed() < GLITCH
                && retries < RETRIES;
            retries += u32::from(is_glitch);
            let is_passing =
                is_away || is_glitch || is_warming_up || is_renewed || error.code == 429 || retry_after.is_some();
            let may_have_happened = matches!(error.code, 0 | 500..);
            if !is_passing || may_have_happened && !call.is_repeatable() || started.elapsed() > OUTAGE {
                return Err(error);
            }
            sleep(retry_after.unwrap_or(pause).min(OUTAGE)).await;
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }

    /// A restarted server refuses everyone, and knows no custom kind, until it has loaded its roles and CRDs.
    async fn was_warming_up(&self, sent: Instant) -> bool {
        if !self.session.may_have_been_starting(sent) {
            return false;
        }
        if self.attempt(Call::get("/readyz"), Bytes::new()).await.is_ok_and(|reply| reply.status().is_success()) {
            self.session.note_readiness();
        }
        true
    }

    async fn attempt(&self, call: Call<'_>, body: Bytes) -> Result<Response<Bytes>, ApiError> {
        let (head, body) = self.open(call, body).await?.into_parts();
        Ok(Response::from_parts(head, body.collect_bytes().await.map_err(|error| super::error::of_client(&error))?))
    }

    pub(super) async fn open(&self, call: Call<'_>, body: Bytes) -> Result<Response<Body>, ApiError> {
        let request = Request::builder().method(call.method).uri(call.path).header(ACCEPT, call.accept);
        let request = request.header(CONTENT_TYPE, call.content_type).body(body.into());
        let request =
            request.map_err(|error| ApiError { code: 400, message: error.to_string(), ..ApiError::default() })?;
        let response = self.session.client().send(request).await.map_err(|error| super::error::of_client(&error));
        response.inspect_err(|_| self.session.note_absence())
    }
}

pub(super) fn retry_after<T>(response: &Response<T>) -> Option<Duration> {
    Some(Duration::from_secs(response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?))
}
