//! A way to the API server that is as long as a real network's, and can lose its connections as a load balancer does.

use std::fs;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

/// It delays bytes, and limits no bandwidth. Dropping it ends its connections.
pub struct Link {
    _thread: oneshot::Sender<()>,
    kubeconfig: PathBuf,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    opened: AtomicUsize,
    /// The first so many connections carry nothing any more.
    lost: AtomicUsize,
}

impl Link {
    pub(crate) fn start(direct_kubeconfig: &Path, port: u16, round_trip: Duration) -> io::Result<Self> {
        let (runtime, thread) = crate::start_thread()?;
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (own, server) = (listener.local_addr()?, SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
        let kubeconfig = direct_kubeconfig.with_extension(own.port().to_string());
        fs::write(&kubeconfig, fs::read_to_string(direct_kubeconfig)?.replace(&server.to_string(), &own.to_string()))?;
        let counts = Arc::new(Counts::default());
        runtime.spawn(serve(listener, server, round_trip, counts.clone()));
        Ok(Self { _thread: thread, kubeconfig, counts })
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// How many were opened so far.
    pub fn connections(&self) -> usize {
        self.counts.opened.load(Ordering::Relaxed)
    }

    /// The open connections stay open, and swallow whatever they are sent.
    pub fn lose_connections(&self) {
        self.counts.lost.store(self.connections(), Ordering::Relaxed);
    }
}

async fn serve(
    listener: std::net::TcpListener,
    server: SocketAddr,
    round_trip: Duration,
    counts: Arc<Counts>,
) -> io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    loop {
        let (client, _) = listener.accept().await?;
        let (number, counts) = (counts.opened.fetch_add(1, Ordering::Relaxed), counts.clone());
        // A client may send nothing until TCP's handshake is over.
        let established = Instant::now() + round_trip;
        tokio::spawn(async move {
            let server = TcpStream::connect(server).await?;
            client.set_nodelay(true).and(server.set_nodelay(true))?;
            sleep_until(established).await;
            let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
            let is_lost = || number < counts.lost.load(Ordering::Relaxed);
            tokio::join!(
                carry(from_client, to_server, round_trip / 2, is_lost),
                carry(from_server, to_client, round_trip / 2, is_lost)
            );
            io::Result::Ok(())
        });
    }
}

async fn carry(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, delay: Duration, is_lost: impl Fn() -> bool) {
    let (sender, mut under_way) = mpsc::unbounded_channel();
    let read = async move {
        let mut buffer = vec![0; 1 << 18];
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            if !is_lost() {
                sender.send((Instant::now() + delay, buffer[..length].to_vec())).ok();
            }
        }
    };
    let write = async move {
        while let Some((due, bytes)) = under_way.recv().await {
            // A timer takes a millisecond at least.
            if due > Instant::now() {
                sleep_until(due).await;
            }
            to.write_all(&bytes).await?;
        }
        io::Result::Ok(())
    };
    _ = tokio::join!(read, write);
}
