//! Which kinds the server has. Nothing is cached on disk, since an install changes the answer.

use bringup_model::{ApiError, ApiResource, Apis, GroupKind, Json};
use http::Method;
use serde_json::Value;

use super::Cluster;
use super::transport::Call;
use super::verbs::encode;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

impl Cluster {
    /// The server's `APIGroupDiscovery` entries, the core group's first.
    pub async fn groups(&self) -> Result<Vec<Value>, ApiError> {
        let read = |path| self.call(Call { accept: AGGREGATED, ..Call::get(path) }, None);
        let (core, others) = tokio::try_join!(read("/api"), read("/apis")).map_err(|error| match error.code {
            406 => ApiError { message: "bringup needs Kubernetes 1.27 or later".to_owned(), ..error },
            _ => error,
        })?;
        Ok([core, others].iter().flat_map(|reply| reply.body.items("items")).cloned().collect())
    }

    /// What is served, and the API versions whose backends don't answer.
    pub async fn discover(&self) -> Result<(Apis, Vec<String>), ApiError> {
        Ok(apis_of(&self.groups().await?))
    }

    /// One kind of a named group, if it is served by now.
    pub async fn discover_kind(&self, kind: &GroupKind, version: &str) -> Result<Option<ApiResource>, ApiError> {
        let listed =
            match self.request(&Method::GET, &format!("/apis/{}/{}", encode(&kind.group), encode(version)), None).await
            {
                Err(error) if matches!(error.code, 404 | 503) => return Ok(None),
                reply => reply?.body,
            };
        let is_it = |resource: &&Value| resource["kind"] == *kind.kind && !resource.text_or_empty("name").contains('/');
        Ok(listed.items("resources").iter().find(is_it).map(|resource| {
            ApiResource::new(kind.clone(), version, resource.text_or_empty("name"), resource.is_true("namespaced"))
        }))
    }
}

pub(crate) fn apis_of(groups: &[Value]) -> (Apis, Vec<String>) {
    let (mut apis, mut unavailable) = (Apis::default(), Vec::new());
    for group in groups {
        for version in group.items("versions") {
            let name = version.text_or_empty("version");
            unavailable.extend((version["freshness"] == "Stale").then(|| format!("{}/{name}", group.name())));
            for resource in version.items("resources").iter().filter(|it| it.text("responseKind.kind").is_some()) {
                let kind = GroupKind::new(group.name(), resource.text_or_empty("responseKind.kind"));
                apis.add(ApiResource::new(
                    kind,
                    name,
                    resource.text_or_empty("resource"),
                    resource["scope"] == "Namespaced",
                ));
            }
        }
    }
    (apis, unavailable)
}
