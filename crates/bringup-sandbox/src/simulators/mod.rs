//! Everything in a cluster that needs a container to run.
//!
//! Each simulator is a function that looks at the [`World`] and says what should be written. All of them run in one tick
//! whenever something has changed, or a time has come that one of them asked for.

mod ca_injector;
mod cluster_operators;
mod gpu;
mod kubelet;
mod network;
mod olm;
mod operators;
mod storage;
mod supplier;
mod tick;

use std::sync::Arc;
use std::time::Duration;

use bringup_model::Json;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use crate::cluster::{Watches, Writer};
use crate::{Admin, Shared, Target, lock};
pub(crate) use gpu::{GPU, gpu_features, is_nfd_worker, runtime_class};
pub use operators::simulates_group;
pub(crate) use operators::unknown_kinds;
use tick::{Memory, Tick};

/// Lets a burst of changes be handled in one tick.
const REST: Duration = Duration::from_millis(15);

pub(crate) async fn run(admin: Admin, shared: Arc<Shared>) {
    let mut watches = Watches::start(admin.clone(), &shared);
    let writer = Writer::new(admin, shared.clone());
    let mut memory = Memory::default();
    loop {
        let started = Instant::now();
        let pause = run_simulators(&shared, &mut watches, &writer, &mut memory);
        // A tick looks at every pod and keeps the watches out, so in a large cluster they need time to catch up.
        let rest = REST.max(4 * started.elapsed());
        sleep(rest).await;
        timeout(pause.saturating_sub(rest), shared.changed.notified()).await.ok();
    }
}

/// Returns how long the next tick can wait if nothing changes.
fn run_simulators(shared: &Shared, watches: &mut Watches, writer: &Writer, memory: &mut Memory) -> Duration {
    let mut world = lock(&shared.world);
    let is_openshift = shared.options.target == Target::OpenShift;
    let openshifts = olm::COLLECTIONS.into_iter().chain([cluster_operators::COLLECTION]).filter(|_| is_openshift);
    watches.follow_served(&mut world, operators::collections().chain(openshifts));
    if !watches.have_listed_built_ins(&world) {
        return Duration::from_secs(1);
    }
    let mut tick = Tick::new(&world, shared, writer, memory);
    kubelet::run(&mut tick);
    network::run(&mut tick);
    storage::run(&mut tick);
    ca_injector::run(&mut tick);
    operators::run(&mut tick);
    gpu::run(&mut tick);
    if is_openshift {
        cluster_operators::run(&mut tick);
        olm::run(&mut tick);
        supplier::issue_service_certificates(&mut tick);
    }
    tick.pause()
}

/// The last part of each image's repository, which survives mirroring: `kueue` for `mirror.example/k8s/kueue:v1`.
fn image_names(pod: &Value) -> impl Iterator<Item = &str> {
    pod.items("spec.containers").iter().filter_map(|container| {
        let repository = container.text("image")?.split('@').next()?;
        repository.rsplit('/').next()?.split(':').next()
    })
}
