//! Spreads requests over a few HTTP/2 connections. Over HTTP/1.1, each open request has a connection of its own.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use http::{Request, Version};
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client as Pool;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use tower::{BoxError, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

use super::dial::{Dialer, dialer};

/// The API server takes 100 on a connection. Any more would wait for one of them to end, which a watch never does.
const STREAMS: usize = 96;
/// The first contact is three requests, so these cost no time, and are open when the many reads come.
const FEWEST_CONNECTIONS: usize = 3;
/// A connection that a load balancer has silently dropped would stall all its requests, the lock's renewal too.
const PING_AFTER: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(10);
/// A large CRD or a page of a list arrives without waiting for a round trip in between.
const STREAM_WINDOW: u32 = 8 << 20;
const CONNECTION_WINDOW: u32 = 64 << 20;

/// Known from the server's first answer on.
pub(super) type Protocol = Arc<OnceLock<Version>>;

/// This may run a credential plugin.
pub(super) fn client(config: &Config, protocol: &Protocol) -> Result<Client, kube::Error> {
    let (authorization, mut config) = (config.auth_layer()?, config.clone());
    // A plugin that has given a token would be run again, to see whether it gives a certificate.
    config.auth_info.exec.take_if(|_| authorization.is_some());
    let connections =
        Arc::new(Connections { dialer: dialer(&config)?, protocol: protocol.clone(), pools: Mutex::default() });
    let send = move |request: Request<Body>| {
        let (pool, protocol) = (connections.least_busy(), connections.protocol.clone());
        async move {
            let response = pool.request(request).await?;
            protocol.get_or_init(|| response.version());
            // The body holds the pool, and so counts as one of its streams until it is dropped.
            Ok::<_, BoxError>(response.map(|body| body.map_frame(move |frame| (frame, &pool).0)))
        }
    };
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(authorization)
        .layer(config.extra_headers_layer()?)
        .service_fn(send);
    Ok(Client::new(service, config.default_namespace))
}

struct Connections {
    dialer: Dialer,
    protocol: Protocol,
    /// A pool has one HTTP/2 connection, however many requests wait for it.
    pools: Mutex<Vec<Arc<Pool<Dialer, Body>>>>,
}

impl Connections {
    fn least_busy(&self) -> Arc<Pool<Dialer, Body>> {
        let mut pools = self.pools.lock().unwrap_or_else(PoisonError::into_inner);
        let (protocol, streams) = (self.protocol.get().copied(), |pool: &&Arc<_>| Arc::strong_count(pool) - 1);
        let limit = if pools.len() < FEWEST_CONNECTIONS { 1 } else { STREAMS };
        let free = match protocol {
            None | Some(Version::HTTP_2) => pools.iter().min_by_key(streams).filter(|pool| streams(pool) < limit),
            Some(_) => pools.first(),
        };
        free.cloned().unwrap_or_else(|| {
            let pool = Pool::builder(TokioExecutor::new())
                .timer(TokioTimer::new())
                .pool_timer(TokioTimer::new())
                // Otherwise each request that comes before the handshake has ended opens a connection.
                .http2_only(protocol == Some(Version::HTTP_2))
                .http2_keep_alive_interval(PING_AFTER)
                .http2_keep_alive_timeout(PING_TIMEOUT)
                .http2_keep_alive_while_idle(true)
                .http2_initial_stream_window_size(STREAM_WINDOW)
                .http2_initial_connection_window_size(CONNECTION_WINDOW)
                .build(self.dialer.clone());
            pools.push_mut(Arc::new(pool)).clone()
        })
    }
}
