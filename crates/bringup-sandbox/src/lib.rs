//! A throwaway cluster on loopback: a real control plane, with simulated nodes, backends and operators.
//!
//! This crate is internal to bringup, and its interface may change in any release.

mod admin;
mod assumption;
mod audit;
mod backends;
mod catalog;
mod cluster;
mod control_plane;
mod error;
mod link;
mod nodes;
mod options;
mod pki;
mod platform;
mod prepare;
mod setup;
mod simulators;

use std::collections::BTreeSet;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, io, thread};

use bringup_model::{Source, yaml};
use bringup_tools::Tools;
use tokio::runtime::Handle;
use tokio::sync::{Notify, oneshot};

pub use admin::Admin;
pub use assumption::{Assumed, Assumption};
pub use audit::Request;
pub use catalog::{Channel, CustomKind, Package};
pub use error::Error;
pub use link::Link;
pub use options::{Behaviour, NodeExtras, Options};
pub use platform::Target;
pub use simulators::simulates_group;

use cluster::World;
use control_plane::{AUDIT_LOG, ControlPlane, EGRESS_SOCKET, Programs};
use pki::Authority;

/// The user in [`Sandbox::kubeconfig`], who is bound to `cluster-admin`.
pub const INSTALLER: &str = "installer";
/// The user in [`Sandbox::visitor_kubeconfig`], who has no rights until a role is bound to that name.
pub const VISITOR: &str = "visitor";

/// Dropping it ends its processes and removes its files. So does the end of this process, by any signal.
pub struct Sandbox {
    // Fields drop in this order, so the simulators stop before their cluster does.
    _thread: oneshot::Sender<()>,
    plane: tokio::sync::Mutex<ControlPlane>,
    shared: Arc<Shared>,
    admin: Admin,
    kubeconfig: PathBuf,
    visitor_kubeconfig: PathBuf,
    audit_log: PathBuf,
}

/// What the watches, the simulators and the backends have in common.
struct Shared {
    options: Options,
    world: Mutex<World>,
    /// Wakes the simulators.
    changed: Notify,
    assumptions: Mutex<BTreeSet<Assumption>>,
    /// Signs for Services. The API server trusts it only through a `caBundle`.
    cluster_authority: Authority,
    /// Signs for hosts outside the cluster. The API server takes it for a system root.
    public_authority: Authority,
}

impl Sandbox {
    /// Returns once pods can be created. The simulators get a thread of their own, so the caller may block.
    pub async fn start(tools: &Tools, options: Options) -> Result<Self, Error> {
        let tools = tools.clone();
        let programs =
            tokio::task::spawn_blocking(move || Programs::locate(&tools)).await.map_err(io::Error::other)??;
        let shared = Arc::new(Shared {
            options,
            world: Mutex::default(),
            changed: Notify::new(),
            assumptions: Mutex::default(),
            cluster_authority: Authority::new("bringup sandbox Services")?,
            public_authority: Authority::new("bringup sandbox public root")?,
        });
        let mut plane = ControlPlane::new(programs, &shared.public_authority, &shared.options)?;
        let (runtime, thread) = start_thread()?;

        let path = plane.path(EGRESS_SOCKET);
        let socket = UnixListener::bind(&path).map_err(|cause| Error::File { path, cause })?;
        socket.set_nonblocking(true)?;
        runtime.spawn(backends::serve(socket, shared.clone()));

        let admin = plane.start_api(&runtime).await?;
        plane.start_controllers()?;
        runtime.spawn(simulators::run(admin.clone(), shared.clone()));
        setup::populate(&admin, &shared).await?;
        plane.wait_for(&admin, "/api/v1/namespaces/default/serviceaccounts/default").await?;
        setup::wait_until_usable(&admin, &shared.options).await?;

        Ok(Self {
            _thread: thread,
            kubeconfig: plane.kubeconfig(INSTALLER),
            visitor_kubeconfig: plane.kubeconfig(VISITOR),
            audit_log: plane.path(AUDIT_LOG),
            plane: plane.into(),
            shared,
            admin,
        })
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Another way for the installer to the API server, with this round-trip time.
    pub async fn link(&self, round_trip: Duration) -> Result<Link, Error> {
        Ok(Link::start(&self.kubeconfig, self.plane.lock().await.port, round_trip)?)
    }

    pub fn visitor_kubeconfig(&self) -> &Path {
        &self.visitor_kubeconfig
    }

    pub fn admin(&self) -> &Admin {
        &self.admin
    }

    /// What the installer and the visitor have asked of the API server so far.
    pub fn requests(&self) -> Vec<Request> {
        audit::parse(&String::from_utf8_lossy(&fs::read(&self.audit_log).unwrap_or_default()))
    }

    /// What has been taken on trust so far, sorted by kind.
    pub fn assumptions(&self) -> Vec<Assumption> {
        let unknown = simulators::unknown_kinds(&lock(&self.shared.world), &self.requests());
        let mut all = lock(&self.shared.assumptions).clone();
        all.extend(unknown);
        all.into_iter().collect()
    }

    /// Kills the API server, starts it again at the same address, and waits until it is ready.
    pub async fn restart_api_server(&self) -> Result<(), Error> {
        self.plane.lock().await.restart_api_server(&self.admin).await
    }

    /// Drops the sandbox without blocking the caller's runtime.
    pub async fn stop(self) {
        tokio::task::spawn_blocking(move || drop(self)).await.ok();
    }
}

impl Shared {
    fn assume(&self, kind: Assumed, subject: impl Into<String>, text: impl Into<String>) {
        lock(&self.assumptions).insert(Assumption { kind, subject: subject.into(), text: text.into() });
    }
}

/// A runtime that lasts until the sender is dropped.
fn start_thread() -> io::Result<(Handle, oneshot::Sender<()>)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (handle, (alive, dropped)) = (runtime.handle().clone(), oneshot::channel());
    thread::Builder::new().name("sandbox".into()).spawn(move || runtime.block_on(dropped))?;
    Ok((handle, alive))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reads one of the files in `data/`. Each is read by a test.
fn embedded<T: serde::de::DeserializeOwned>(text: &str) -> T {
    let document = yaml::parse_one(&Source::new("data", text), yaml::Dialect::Kubernetes).ok().flatten();
    serde_json::from_value(document.expect("embedded data is YAML").root.into_value())
        .expect("embedded data fits its type")
}
