//! The far end of every connection that the API server makes.
//!
//! Its egress selector sends them all to one Unix socket, as HTTP CONNECT. Nothing is ever forwarded: whatever address
//! is asked for, the answer comes from here.

mod answers;

use std::io;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::Json;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use rustls::server::Acceptor;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio_rustls::LazyConfigAcceptor;

use crate::cluster::{SECRETS, SERVICES, World, describe};
use crate::pki::Identity;
use crate::{Shared, lock};
pub(crate) use answers::{QUOTA_CRD, bootstrap_webhook};

pub(crate) async fn serve(socket: std::os::unix::net::UnixListener, shared: Arc<Shared>) -> io::Result<()> {
    let socket = UnixListener::from_std(socket)?;
    loop {
        let (stream, _) = socket.accept().await?;
        tokio::spawn(tunnel(BufReader::new(stream), shared.clone()));
    }
}

async fn tunnel(mut stream: BufReader<UnixStream>, shared: Arc<Shared>) -> io::Result<()> {
    let mut head = String::new();
    while stream.read_line(&mut head).await? > "\r\n".len() {}
    let address = head.split(' ').nth(1).unwrap_or_default();
    let host = address.rsplit_once(':').unwrap_or_default().0.trim_matches(['[', ']']);
    if callee(&lock(&shared.world), host).is_none() {
        // The API server quotes this line in its own error.
        return stream
            .write_all(format!("HTTP/1.1 503 dial tcp {address}: connect: connection refused\r\n\r\n").as_bytes())
            .await;
    }
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;

    let handshake = LazyConfigAcceptor::new(Acceptor::default(), stream).await?;
    let tls = tls_for(&shared, host, handshake.client_hello().server_name().unwrap_or(host))
        .ok_or(io::ErrorKind::InvalidInput)?;
    let stream = handshake.into_stream(tls).await?;
    let service = service_fn(|request| async {
        // A connection that was kept alive dies with the last pod.
        let callee = callee(&lock(&shared.world), host).ok_or(io::ErrorKind::ConnectionReset)?;
        answers::answer(&shared, &callee, request).await
    });
    http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}

fn service_at<'a>(world: &'a World, host: &str) -> Option<&'a Value> {
    world.all(SERVICES).find(|service| service.at("spec.clusterIP") == host)
}

/// Who answers at `host`. `None` for a Service with no ready pod.
fn callee(world: &World, host: &str) -> Option<String> {
    match service_at(world, host) {
        Some(service) => world.answers(service).then(|| describe("Service", service)),
        None => (!host.starts_with("127.96.")).then(|| host.to_owned()),
    }
}

fn tls_for(shared: &Shared, host: &str, name: &str) -> Option<Arc<ServerConfig>> {
    let world = lock(&shared.world);
    let mounted = service_at(&world, host).and_then(|service| serving_secret(&world, service)).and_then(identity_in);
    mounted.and_then(|identity| identity.server_config()).or_else(|| {
        let authority =
            if name.rsplit('.').next() == Some("svc") { &shared.cluster_authority } else { &shared.public_authority };
        authority.issue(&[name]).ok()?.server_config()
    })
}

/// The Secret with a certificate for this Service that one of its pods mounts. A chart's own `caBundle` goes with it.
pub(crate) fn serving_secret<'a>(world: &'a World, service: &Value) -> Option<&'a Value> {
    let host = format!("{}.{}.svc", service.name(), service.namespace()?);
    let volumes = world.pods_of(service).flat_map(|pod| pod.items("spec.volumes"));
    volumes
        .filter_map(|volume| world.find(SECRETS, service.namespace(), volume.text("secret.secretName")?))
        .find(|secret| identity_in(secret).is_some_and(|identity| identity.is_for(&host)))
}

fn identity_in(secret: &Value) -> Option<Identity> {
    let text = |key| String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()?).ok();
    Some(Identity { certificate: text("tls.crt")?, key: text("tls.key")? })
}
