use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bringup_model::Finding;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use ureq::http::Uri;

use crate::Endpoints;

bringup_model::rule! {
    /// The token of an `openchami` component is missing, refused or about to expire, or would be sent without TLS.
    ///
    /// ## Why it matters
    /// Some OpenCHAMI requests work without a token, so a run with a bad token would fail halfway.
    ///
    /// ## What to do
    /// Get a new token, for example with `gen_access_token` on the head node. Such a token is good for an hour.
    pub OPENCHAMI_TOKEN = "openchami-token"
}

pub(crate) const HELP: &str = "get a new one, for example with `gen_access_token` on the head node";
const MARGIN: SignedDuration = SignedDuration::from_mins(1);

/// One that is no JWT is the service's to judge.
pub(crate) fn check(token: &str, now: Timestamp) -> Option<Finding> {
    if !token.chars().all(|c| c.is_ascii_graphic()) {
        let finding = OPENCHAMI_TOKEN.error("the token has a space, a line break or a character that no token has");
        return Some(finding.help("give the token alone, without `Bearer`"));
    }
    let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    let expiry = Timestamp::from_second(claims["exp"].as_i64()?).ok().filter(|it| now.duration_until(*it) < MARGIN)?;
    let verb = if expiry < now { "expired" } else { "expires" };
    Some(OPENCHAMI_TOKEN.error(format!("the token {verb} at {expiry}")).help(HELP))
}

pub fn check_transport(endpoints: &Endpoints) -> Option<Finding> {
    let is_local = |host: &str| {
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    let is_exposed = |url: &&String| {
        url.parse().is_ok_and(|url: Uri| url.scheme_str() == Some("http") && !url.host().is_some_and(is_local))
    };
    let url = endpoints.urls.iter().flatten().find(is_exposed).filter(|_| endpoints.token.is_some())?;
    let finding = OPENCHAMI_TOKEN.warning(format!("the token goes to `{url}` without TLS"));
    Some(finding.label(endpoints.declared.clone(), "").help("use the gateway's `https://` URL"))
}
