//! Finds out which objects have changed since they were last seen, and reads only those in full.

use std::collections::BTreeMap;

use bringup_model::{ApiError, Json, ObjectKey};
use bringup_plan::Query;
use bringup_run::LastSeen;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use crate::Cluster;

/// From this many objects of one kind in one namespace, a list of their metadata is cheaper than a request for each.
const LIST_FROM: usize = 3;

/// Each changed object as it is now, unless it is gone.
pub(super) async fn changes(
    cluster: &Cluster,
    objects: Vec<LastSeen>,
) -> Result<Vec<(ObjectKey, Option<Value>)>, ApiError> {
    let mut groups: BTreeMap<Query, Vec<LastSeen>> = BTreeMap::new();
    for object in objects {
        groups.entry(Query::all(&object.key.kind, object.key.namespace())).or_default().push(object);
    }
    // A slow list, such as that of the CRDs, holds up no other kind.
    let sifted = stream::iter(groups).map(|(query, group)| in_doubt(cluster, query, group));
    let doubtful = sifted.buffer_unordered(cluster.parallelism()).flat_map(stream::iter);
    let read = |LastSeen { resource, key, resource_version }| async move {
        let live = cluster.get(&resource, &key).await?;
        let is_same = live.as_ref().is_some_and(|it| it.text_or_empty("metadata.resourceVersion") == resource_version);
        Ok::<_, ApiError>((!is_same).then_some((key, live)))
    };
    let all: Vec<_> = doubtful.map(read).buffer_unordered(cluster.parallelism()).try_collect().await?;
    Ok(all.into_iter().flatten().collect())
}

/// Those that no list shows to be unchanged. Someone who may not list a kind may still read its objects.
async fn in_doubt(cluster: &Cluster, query: Query, mut group: Vec<LastSeen>) -> Vec<LastSeen> {
    if group.len() >= LIST_FROM
        && let Ok(listed) = cluster.list_metadata(&group[0].resource, &query).await
    {
        let versions: BTreeMap<_, _> =
            listed.iter().map(|it| (it.name(), it.text_or_empty("metadata.resourceVersion"))).collect();
        group.retain(|it| versions.get(it.key.name.as_str()) != Some(&it.resource_version.as_str()));
    }
    group
}
