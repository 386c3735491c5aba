//! Keeps the [`World`] current.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::Method;
use serde_json::Value;
use tokio::task::JoinHandle;

use super::{BUILT_IN, CRDS, EVENTS, Resource, SECRETS, World, version_of};
use crate::admin::JSON;
use crate::{Admin, Error, Shared, lock};

pub(crate) struct Watches {
    admin: Admin,
    shared: Arc<Shared>,
    tasks: BTreeMap<&'static str, JoinHandle<()>>,
}

impl Watches {
    pub(crate) fn start(admin: Admin, shared: &Arc<Shared>) -> Self {
        let mut watches = Self { admin, shared: shared.clone(), tasks: BTreeMap::new() };
        let mut world = lock(&shared.world);
        for &(plural, api_version, kind) in BUILT_IN {
            let resource = Resource {
                plural: plural.into(),
                api_version: api_version.into(),
                kind: kind.into(),
                has_status: true,
            };
            if plural == EVENTS {
                // Only ever written.
                world.open(plural, resource);
            } else {
                watches.follow(&mut world, plural, resource);
            }
        }
        watches
    }

    /// Watches each of these custom resources for as long as its CRD is served.
    pub(crate) fn follow_served(&mut self, world: &mut World, collections: impl Iterator<Item = &'static str>) {
        for collection in collections {
            let served = world.find(CRDS, None, collection).and_then(Resource::of_crd);
            if served.as_ref() != world.resource(collection) {
                self.tasks.remove(collection).inspect(JoinHandle::abort);
                world.close(collection);
                if let Some(resource) = served {
                    self.follow(world, collection, resource);
                }
            }
        }
    }

    /// Whether every watched collection has been listed, so that an object which is not in the world is really absent.
    pub(crate) fn have_listed_built_ins(&self, world: &World) -> bool {
        self.tasks.keys().all(|collection| collection.contains('.') || world.version(collection) > 0)
    }

    fn follow(&mut self, world: &mut World, collection: &'static str, resource: Resource) {
        // Helm's release records are large, and no pod mounts them.
        let query = if collection == SECRETS { "fieldSelector=type!%3Dhelm.sh/release.v1" } else { "" };
        let (admin, shared, path) =
            (self.admin.clone(), self.shared.clone(), format!("{}?{query}", resource.path(None)));
        world.open(collection, resource);
        let task = tokio::spawn(async move {
            loop {
                // Whether it expired or the server restarted, the answer is to list again.
                list_and_watch(&admin, &shared, collection, &path).await.ok();
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        });
        self.tasks.insert(collection, task);
    }
}

async fn list_and_watch(admin: &Admin, shared: &Shared, collection: &str, path: &str) -> Result<(), Error> {
    let mut list = admin.request(Method::GET, path, JSON, None).await?;
    let version = version_of(&list);
    let Some(Value::Array(objects)) = list.get_mut("items").map(Value::take) else { return Ok(()) };
    lock(&shared.world).replace(collection, objects, version);
    shared.changed.notify_one();

    let mut body = admin.stream(&format!("{path}&watch=true&resourceVersion={version}")).await?.into_body();
    let mut line = Vec::new();
    while let Some(frame) = body.frame().await {
        let data = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
        let mut unread = &data[..];
        while io::BufRead::read_until(&mut unread, b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            let mut event: Value = serde_json::from_slice(&line).map_err(io::Error::other)?;
            line.clear();
            let exists = match event["type"].as_str() {
                Some("ADDED" | "MODIFIED") => true,
                Some("DELETED") => false,
                _ => return Ok(()),
            };
            lock(&shared.world).update(collection, event["object"].take(), exists);
            shared.changed.notify_one();
        }
    }
    Ok(())
}
