//! A kubeconfig's context as a client's settings. The library's own conversion refuses a `NO_PROXY` that kubectl takes.

use std::error::Error;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Config;
use kube::config::Kubeconfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

pub(super) fn config(kubeconfig: Kubeconfig, context: &str) -> Result<Config, Box<dyn Error>> {
    let Kubeconfig { contexts, clusters, auth_infos, .. } = kubeconfig;
    let own = contexts.into_iter().find(|it| it.name == context).and_then(|it| it.context).unwrap_or_default();
    let cluster = clusters.into_iter().find(|it| it.name == own.cluster).and_then(|it| it.cluster);
    let cluster = cluster.ok_or_else(|| format!("it has no cluster `{}`, which `{context}` names", own.cluster))?;
    let user = auth_infos.into_iter().find(|it| Some(&it.name) == own.user.as_ref()).and_then(|it| it.auth_info);
    let server = cluster.server.as_ref().ok_or_else(|| format!("the cluster `{}` has no `server`", own.cluster))?;

    let mut config = Config::new(server.parse().map_err(|error| format!("`{server}` is no URL: {error}"))?);
    config.auth_info = user.unwrap_or_default();
    if let Some(plugin) = config.auth_info.exec.as_mut().filter(|it| it.provide_cluster_info) {
        plugin.cluster = Some((&cluster).try_into()?);
    }
    let given = |field: Option<String>| field.filter(|it| !it.is_empty());
    let authorities = match (given(cluster.certificate_authority_data), given(cluster.certificate_authority)) {
        (Some(data), _) => Some(BASE64_STANDARD.decode(data.replace(['\r', '\n'], ""))?),
        (None, Some(path)) => Some(std::fs::read(&path).map_err(|error| format!("could not read `{path}`: {error}"))?),
        (None, None) => None,
    };
    let certificates = |pem: Vec<u8>| CertificateDer::pem_slice_iter(&pem).map(|it| it.map(|it| it.to_vec())).collect();
    config.root_cert = authorities.map(certificates).transpose()?;
    let by_environment = || super::proxy::from_environment(&config.cluster_url, |name| std::env::var(name).ok());
    let proxy = given(cluster.proxy_url).or_else(by_environment).map(|it| it.parse());
    config.proxy_url = proxy.transpose().map_err(|error| format!("the proxy's address is no URL: {error}"))?;
    config.default_namespace = given(own.namespace).unwrap_or(config.default_namespace);
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    config.disable_compression = cluster.disable_compression.unwrap_or_default();
    config.tls_server_name = cluster.tls_server_name;
    Ok(config)
}
