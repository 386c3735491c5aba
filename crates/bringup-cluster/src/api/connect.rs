//! Finding the cluster, as kubectl does.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use bringup_model::{Fault, quoted_list};
use kube::Config;
use kube::config::{Kubeconfig, KubeconfigError};

use super::error::chain;
use super::session::Session;
use crate::rules::{credentials_refused::CREDENTIALS_REFUSED, no_cluster::NO_CLUSTER};

#[derive(Clone, Debug, Default)]
pub struct Access {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// In place of the default one.
    pub state_namespace: Option<String>,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Cluster {
    pub(super) session: Arc<Session>,
    /// Whether its writes are sent only while the lock is surely held.
    pub(super) is_fenced: bool,
    /// `None` inside a pod.
    pub context: Option<String>,
    pub server: String,
    /// Its host and port, without any password.
    pub(super) proxy: Option<String>,
    pub default_namespace: String,
    /// Where the lock and the inventories live.
    pub state_namespace: String,
}

/// As people know it: `prod (https://…)`.
impl fmt::Display for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.context.as_deref().unwrap_or("this pod's cluster"), self.server)
    }
}

impl Cluster {
    /// `None` if nothing names a cluster. This sends no request, but may run a credential plugin.
    pub fn find(access: &Access) -> Result<Option<Self>, Fault> {
        let unusable = |error: &dyn std::error::Error| {
            let message = format!("the kubeconfig can't be used: {}", chain(error).lines().next().unwrap_or_default());
            Box::new(NO_CLUSTER.error(message))
        };
        let kubeconfig = match &access.kubeconfig {
            Some(path) => Kubeconfig::read_from(path),
            None => read_default(),
        };
        let kubeconfig = kubeconfig.map_err(|error| unusable(&error))?;
        let context = access.context.clone().or(kubeconfig.current_context.clone()).filter(|name| !name.is_empty());
        let known = || kubeconfig.contexts.iter().map(|it| it.name.as_str());
        if let Some(name) = context.as_ref().filter(|name| !known().any(|other| other == *name)) {
            let mut finding = NO_CLUSTER.error(format!("the kubeconfig has no context `{name}`"));
            finding.help = known().next().map(|_| format!("it has {}", quoted_list(known())));
            return Err(finding.into());
        }
        let mut config = match &context {
            Some(name) => super::context::config(kubeconfig, name).map_err(|error| unusable(&*error))?,
            None => match Config::incluster() {
                Ok(config) if access.kubeconfig.is_none() => config,
                _ => return Ok(None),
            },
        };
        // Compressing costs the server more than it saves on loopback.
        config.disable_compression |= matches!(config.cluster_url.host(), Some("127.0.0.1" | "localhost" | "[::1]"));
        config.headers.push((
            http::header::USER_AGENT,
            http::HeaderValue::from_static(concat!("bringup/", env!("CARGO_PKG_VERSION"))),
        ));
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let default_namespace = config.default_namespace.clone();
        let proxy =
            config.proxy_url.as_ref().and_then(|url| url.authority()?.as_str().rsplit('@').next()).map(str::to_owned);
        let session = Session::open(config).map_err(|error| match error {
            kube::Error::Auth(cause) => {
                CREDENTIALS_REFUSED.error(format!("no credentials for {server}: {}", super::error::of_auth(&cause)))
            }
            other if chain(&other).contains("UnsupportedCertVersion") => CREDENTIALS_REFUSED
                .error(
                    "the kubeconfig's client certificate is of X.509 version 1, which bringup's TLS library can't use",
                )
                .help(
                    "issue it again with an extension such as `extendedKeyUsage=clientAuth`, which makes it version 3",
                ),
            other => NO_CLUSTER.error(format!("the kubeconfig can't be used: {}", chain(&other))),
        })?;
        let state_namespace = access.state_namespace.as_deref().unwrap_or(bringup_plan::STATE_NAMESPACE).to_owned();
        Ok(Some(Self {
            session: Arc::new(session),
            is_fenced: true,
            context,
            server,
            proxy,
            default_namespace,
            state_namespace,
        }))
    }

    pub fn connect(access: &Access) -> Result<Self, Fault> {
        let help = "name one with `--kubeconfig` or `--context`, or try the stack with `bringup rehearse`";
        Self::find(access)?.ok_or_else(|| NO_CLUSTER.error("no kubeconfig names a cluster").help(help).into())
    }
}

/// As kubectl does, this passes over the files that don't exist.
fn read_default() -> Result<Kubeconfig, KubeconfigError> {
    let paths: Vec<PathBuf> = match std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()) {
        Some(paths) => std::env::split_paths(&paths).collect(),
        None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    let mut present = paths.into_iter().filter(|path| path.exists());
    present.try_fold(Kubeconfig::default(), |all, path| all.merge(Kubeconfig::read_from(path)?))
}
