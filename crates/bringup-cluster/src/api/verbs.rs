//! Reading and writing objects.

use bringup_model::{ApiError, ApiResource, Apis, Json, ObjectKey};
use bringup_plan::Query;
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::transport::{Call, JSON, METADATA_ONLY};
use super::{ApiReply, Cluster};

const PAGE: usize = 500;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub manager: &'static str,
    pub force: bool,
    pub dry_run: bool,
}

impl Write {
    /// For bringup's own objects.
    pub const OWN: Self = Self { manager: "bringup", force: false, dry_run: false };
    pub const DRY_RUN: Self = Self { dry_run: true, ..Self::OWN };

    fn parameters(self, validation: &str) -> String {
        let flag = |is_set, text| if is_set { text } else { "" };
        format!(
            "?fieldManager={}&fieldValidation={validation}{}{}",
            self.manager,
            flag(self.force, "&force=true"),
            flag(self.dry_run, "&dryRun=All")
        )
    }
}

fn collection(resource: &ApiResource, namespace: Option<&str>) -> String {
    let root = if resource.kind.group.is_empty() {
        "/api".to_owned()
    } else {
        format!("/apis/{}", encode(&resource.kind.group))
    };
    let scope = namespace.filter(|_| resource.namespaced).map(|name| format!("/namespaces/{}", encode(name)));
    format!("{root}/{}{}/{}", encode(&resource.version), scope.unwrap_or_default(), encode(&resource.plural))
}

pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Ends in `?` or `&`, for more parameters.
pub(super) fn selection(resource: &ApiResource, query: &Query) -> String {
    let by_name = query.name.iter().map(|name| format!("metadata.name={name}"));
    let fields = by_name.chain(query.field_selector.clone()).collect::<Vec<_>>().join(",");
    let selectors =
        [("labelSelector", query.label_selector.as_deref().unwrap_or_default()), ("fieldSelector", &fields)];
    let given = selectors
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(name, text)| format!("{name}={}&", encode(text)));
    format!("{}?{}", collection(resource, query.namespace.as_deref()), given.collect::<String>())
}

fn absent_is_none<T>(result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    result.map(Some).or_else(|error| if error.is_not_found() { Ok(None) } else { Err(error) })
}

impl Cluster {
    pub fn path_of(resource: &ApiResource, key: &ObjectKey) -> String {
        format!("{}/{}", collection(resource, key.namespace()), encode(&key.name))
    }

    pub async fn get(&self, resource: &ApiResource, key: &ObjectKey) -> Result<Option<Value>, ApiError> {
        absent_is_none(self.request(&Method::GET, &Self::path_of(resource, key), None).await.map(|reply| reply.body))
    }

    /// All pages, and the resource version from which a watch can go on.
    pub async fn list(&self, resource: &ApiResource, query: &Query) -> Result<(Vec<Value>, String), ApiError> {
        self.list_as(JSON, resource, query).await
    }

    /// For kinds whose objects are large or confidential.
    pub async fn list_metadata(&self, resource: &ApiResource, query: &Query) -> Result<Vec<Value>, ApiError> {
        Ok(self.list_as("application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1", resource, query).await?.0)
    }

    async fn list_as(
        &self,
        accept: &str,
        resource: &ApiResource,
        query: &Query,
    ) -> Result<(Vec<Value>, String), ApiError> {
        let first_page = format!("{}limit={PAGE}", selection(resource, query));
        let (mut all, mut path) = (Vec::new(), first_page.clone());
        loop {
            let mut page = match self.call(Call { accept, ..Call::get(&path) }, None).await {
                Err(error) if error.code == 410 && path != first_page => {
                    (all, path) = (Vec::new(), first_page.clone());
                    continue;
                }
                reply => reply?.body,
            };
            for mut item in page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
            {
                // The items of a built-in kind's list don't say what they are.
                if let Some(fields) = item.as_object_mut() {
                    fields.insert("apiVersion".to_owned(), resource.api_version().into());
                    fields.insert("kind".to_owned(), resource.kind.kind.as_ref().into());
                    all.push(item);
                }
            }
            match page.text("metadata.continue") {
                Some(token) => path = format!("{first_page}&continue={}", encode(token)),
                None => return Ok((all, page.text_or_empty("metadata.resourceVersion").to_owned())),
            }
        }
    }

    /// Whether requests for the kind reach a handler.
    pub async fn serves(&self, resource: &ApiResource, namespace: Option<&str>) -> Result<bool, ApiError> {
        let path = format!("{}?limit=1", collection(resource, namespace));
        Ok(absent_is_none(self.request(&Method::GET, &path, None).await)?.is_some())
    }

    /// A server-side apply.
    pub async fn apply(&self, resource: &ApiResource, body: &Value, write: &Write) -> Result<ApiReply, ApiError> {
        self.apply_for(JSON, resource, body, write).await
    }

    /// As [`Cluster::apply`], for an object that is large and new. Its creation is answered with its metadata alone.
    pub(crate) async fn apply_tersely(
        &self,
        resource: &ApiResource,
        body: &Value,
        write: &Write,
    ) -> Result<ApiReply, ApiError> {
        let mut reply = self.apply_for(METADATA_ONLY, resource, body, write).await?;
        if reply.code == 201 {
            reply.body =
                json!({"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": reply.body["metadata"]});
            return Ok(reply);
        }
        self.request(&Method::GET, &Self::path_of(resource, &ObjectKey::of(body)), None).await
    }

    async fn apply_for(
        &self,
        accept: &str,
        resource: &ApiResource,
        body: &Value,
        write: &Write,
    ) -> Result<ApiReply, ApiError> {
        // An apply refuses an unknown field anyway. `Strict` only has the server parse the body again, for repeated keys.
        let validation = if Apis::is_builtin(&resource.kind) { "Ignore" } else { "Strict" };
        let path = Self::path_of(resource, &ObjectKey::of(body)) + &write.parameters(validation);
        let call = Call { method: &Method::PATCH, path: &path, accept, content_type: "application/apply-patch+yaml" };
        self.call(call, Some(body)).await
    }

    pub async fn create(&self, resource: &ApiResource, body: &Value, write: &Write) -> Result<ApiReply, ApiError> {
        let path = collection(resource, body.namespace()) + &Write { force: false, ..*write }.parameters("Strict");
        self.request(&Method::POST, &path, Some(body)).await
    }

    /// A JSON patch if it is a list, and else a merge patch, which with a `metadata.resourceVersion` fails if the object has
    /// changed since.
    pub async fn patch(
        &self,
        resource: &ApiResource,
        key: &ObjectKey,
        patch: &Value,
        write: &Write,
    ) -> Result<ApiReply, ApiError> {
        let target = Self::path_of(resource, key) + &Write { force: false, ..*write }.parameters("Strict");
        let content_type =
            if patch.is_array() { "application/json-patch+json" } else { "application/merge-patch+json" };
        self.call(Call { method: &Method::PATCH, content_type, ..Call::get(&target) }, Some(patch)).await
    }

    /// For bringup's own records. A stack's objects go by `destroy`.
    ///
    /// Says whether there was anything to delete. With a UID, a successor of that object is left alone.
    pub async fn delete(&self, resource: &ApiResource, key: &ObjectKey, uid: Option<&str>) -> Result<bool, ApiError> {
        let options = json!({"propagationPolicy": "Background", "preconditions": {"uid": uid}});
        match self.request(&Method::DELETE, &Self::path_of(resource, key), Some(&options)).await {
            Err(error) if error.code == 409 && uid.is_some() => Ok(false),
            result => Ok(absent_is_none(result)?.is_some()),
        }
    }
}
