//! Opens a connection to the server, through a proxy if there is one. The library's own way offers no HTTP/2.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use kube::Config;
use kube::client::ConfigExt;
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Leads as far as the server's port. Only the way to a proxy may be encrypted.
type Route = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;
pub(super) type Dialer = TimeoutConnector<HttpsConnector<Route>>;

pub(super) fn dialer(config: &Config) -> Result<Dialer, kube::Error> {
    let mut tls = HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_or_http();
    if let Some(name) = &config.tls_server_name {
        let name = name.clone().try_into().map_err(|error| kube::Error::Service(Box::new(error)))?;
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let route = route(config)?;
    let mut dialer = TimeoutConnector::new(match std::env::var_os("DISABLE_HTTP2").filter(|it| !it.is_empty()) {
        Some(_) => tls.enable_http1().wrap_connector(route),
        None => tls.enable_all_versions().wrap_connector(route),
    });
    dialer.set_connect_timeout(Some(CONNECT_TIMEOUT));
    Ok(dialer)
}

fn route(config: &Config) -> Result<Route, kube::Error> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let Some(proxy) = config.proxy_url.clone() else {
        return Ok(Route::new(tcp.map_response(MaybeHttpsStream::Http).map_err(BoxError::from)));
    };
    match proxy.scheme_str() {
        Some("socks5" | "socks5h") => {
            Ok(Route::new(SocksV5::new(proxy, tcp).map_response(MaybeHttpsStream::Http).map_err(BoxError::from)))
        }
        Some("http" | "https") => {
            let mut tunnel = Tunnel::new(proxy.clone(), config.rustls_https_connector_with_connector(tcp)?);
            if let Some(login) = login_of(&proxy) {
                tunnel = tunnel.with_auth(login);
            }
            Ok(Route::new(tunnel.map_err(BoxError::from)))
        }
        _ => Err(kube::Error::Service("the proxy's scheme is none of `http`, `https` and `socks5`".into())),
    }
}

fn login_of(proxy: &Uri) -> Option<HeaderValue> {
    let (login, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(login).collect::<Vec<_>>())).try_into().ok()
}
