//! Asks container registries about images, with the logins of Docker and Podman.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::Json;
use bringup_model::image::{DEFAULT_REGISTRY, Lookup, in_full};
use docker_credential::DockerCredential;
use regex::Regex;
use serde_json::Value;
use ureq::http::{Response, Uri};
use ureq::{Agent, Body};

const AT_ONCE: usize = 8;
const PATIENCE: Option<Duration> = Some(Duration::from_secs(20));
const MANIFESTS: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let part = "[a-z0-9]+(?:[._-]+[a-z0-9]+)*";
    let pattern =
        format!(r"(?-u)^([\w.-]+(?::\d+)?)/({part}(?:/{part})*)(?::(\w[\w.-]{{0,127}}))?(?:@(\w+:[a-f0-9]+))?$");
    Regex::new(&pattern).expect("the pattern is valid")
});
static PARAMETER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(\w+)="([^"]*)""#).expect("the pattern is valid"));

struct Registry<'a> {
    agent: &'a Agent,
    host: &'a str,
    login: OnceLock<Option<DockerCredential>>,
    /// Set once it has failed to answer, so that each further image doesn't wait for it again.
    failure: OnceLock<String>,
}

/// Blocks until each has an answer.
pub fn look_up<'a>(images: &[&'a str]) -> BTreeMap<&'a str, Lookup> {
    let (agent, names) = (crate::download::agent(), images.iter().map(|it| in_full(it)).collect::<Vec<_>>());
    let hosts = names.iter().filter_map(|name| name.split('/').next());
    let registry = |host| (host, Registry { agent: &agent, host, login: OnceLock::new(), failure: OnceLock::new() });
    let registries: BTreeMap<_, _> = hosts.map(registry).collect();
    let answer = |name: &str| {
        let Some(parts) = NAME.captures(name) else { return Lookup::InvalidName };
        let reference = parts.get(4).or(parts.get(3)).map_or("latest", |it| it.as_str());
        registries[&parts[1]].look_up(&parts[2], reference)
    };
    let open = Mutex::new(images.iter().zip(&names));
    let next = || open.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || std::iter::from_fn(next).map(|(image, name)| (*image, answer(name))).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..AT_ONCE).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

fn is_local(address: &str) -> bool {
    let uri = address.parse::<Uri>().unwrap_or_default();
    uri.host().is_some_and(|host| host == "localhost" || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback()))
}

fn json_of(response: Response<Body>) -> Result<Value, ureq::Error> {
    Ok(serde_json::from_slice(&response.into_body().read_to_vec()?).unwrap_or_default())
}

impl Registry<'_> {
    fn look_up(&self, repository: &str, reference: &str) -> Lookup {
        if let Some(failure) = self.failure.get() {
            return Lookup::Unanswered(failure.clone());
        }
        let host = if self.host == DEFAULT_REGISTRY { "registry-1.docker.io" } else { self.host };
        let over = |scheme| self.ask(&format!("{scheme}://{host}/v2/{repository}"), repository, reference);
        // As for Docker, a registry on this machine needs no TLS.
        let answer = over("https").or_else(|error| if is_local(host) { over("http") } else { Err(error) });
        answer
            .unwrap_or_else(|error| Lookup::Unanswered(self.failure.get_or_init(|| format!("{host}: {error}")).clone()))
    }

    fn get(
        &self,
        url: &str,
        query: &[(&str, &str)],
        authorization: Option<&str>,
    ) -> Result<Response<Body>, ureq::Error> {
        let request = self.agent.get(url).query_pairs(query.iter().copied()).header("accept", MANIFESTS);
        let request = authorization.into_iter().fold(request, |request, it| request.header("authorization", it));
        request.config().http_status_as_error(false).timeout_global(PATIENCE).build().call()
    }

    fn ask(&self, base: &str, repository: &str, reference: &str) -> Result<Lookup, ureq::Error> {
        let url = format!("{base}/manifests/{reference}");
        let (mut response, mut authorization) = (self.get(&url, &[], None)?, None);
        if let Some(challenge) = response.headers().get("www-authenticate").filter(|_| response.status() == 401) {
            authorization = self.authorize(challenge.to_str().unwrap_or_default(), repository)?;
            response = self.get(&url, &[], authorization.as_deref())?;
        }
        let manifest = match response.status().as_u16() {
            200 => json_of(response)?,
            404 => return Ok(Lookup::Absent),
            401 | 403 => return Ok(Lookup::Denied),
            _ => return Ok(Lookup::Unanswered(format!("{} answers {}", self.host, response.status()))),
        };
        let platforms = match manifest.text("config.digest") {
            Some(digest) => {
                vec![json_of(self.get(&format!("{base}/blobs/{digest}"), &[], authorization.as_deref())?)?]
            }
            None => manifest.items("manifests").iter().map(|it| it["platform"].clone()).collect(),
        };
        let linux = platforms.iter().filter(|platform| platform["os"] == "linux");
        Ok(Lookup::Found(linux.filter_map(|it| it.text("architecture")).map(str::to_owned).collect()))
    }

    fn authorize(&self, challenge: &str, repository: &str) -> Result<Option<String>, ureq::Error> {
        let login = self.login.get_or_init(|| {
            let server = if self.host == DEFAULT_REGISTRY { "https://index.docker.io/v1/" } else { self.host };
            docker_credential::get_credential(server)
                .or_else(|_| docker_credential::get_podman_credential(self.host))
                .ok()
        });
        let basic = match login {
            Some(DockerCredential::UsernamePassword(user, password)) => {
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
            }
            _ => None,
        };
        let parameters: BTreeMap<_, _> = PARAMETER.captures_iter(challenge).map(|it| it.extract().1.into()).collect();
        let Some(realm) = parameters.get("realm").filter(|_| challenge.to_lowercase().starts_with("bearer")) else {
            return Ok(basic);
        };
        if !(realm.starts_with("https://") || is_local(self.host) && is_local(realm)) {
            return Ok(None);
        }
        let scope = format!("repository:{repository}:pull");
        let query = [("service", parameters.get("service").copied().unwrap_or_default()), ("scope", &*scope)];
        let response = if let Some(DockerCredential::IdentityToken(token)) = login {
            let grant = [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "bringup")];
            let request = self.agent.post(*realm).config().http_status_as_error(false).timeout_global(PATIENCE).build();
            request.send_form(query.into_iter().chain(grant))?
        } else {
            self.get(realm, &query, basic.as_deref())?
        };
        let answer = json_of(response)?;
        Ok(answer.text("token").or(answer.text("access_token")).map(|token| format!("Bearer {token}")))
    }
}
