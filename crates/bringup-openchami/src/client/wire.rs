//! The services' answers, as they send them.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::Json;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Client, RequestError, Service, path};
use crate::mac::Mac;
use crate::records::{Address, Component, Hardware, Interface, OWNER_LABEL, Records, Resource, SmdGroup};

#[derive(Deserialize)]
struct Components {
    #[serde(rename = "Components")]
    all: Option<Vec<ListedComponent>>,
}

#[derive(Deserialize)]
struct ListedComponent {
    #[serde(rename = "ID")]
    xname: String,
    #[serde(flatten)]
    component: Component,
}

#[derive(Deserialize)]
struct ListedInterface {
    #[serde(rename = "MACAddress")]
    mac: String,
    #[serde(rename = "ComponentID", default)]
    component: String,
    #[serde(rename = "IPAddresses")]
    addresses: Option<Vec<Address>>,
    #[serde(rename = "Description", default)]
    description: String,
}

#[derive(Deserialize)]
struct ListedGroup {
    label: String,
    tags: Option<Vec<String>>,
    members: Option<Members>,
}

#[derive(Deserialize)]
struct Members {
    ids: Option<BTreeSet<String>>,
}

#[derive(Deserialize)]
struct ListedResource<Spec> {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
struct Metadata {
    uid: String,
    #[serde(default)]
    name: String,
    labels: Option<BTreeMap<String, String>>,
}

/// The groups come first, since SMD shows components and interfaces without a token.
pub(crate) fn read_records(client: &Client) -> Result<Records, RequestError> {
    let groups = list(client, Service::Smd, path::GROUPS)?.map(|it: ListedGroup| {
        let members = it.members.and_then(|members| members.ids).unwrap_or_default();
        (it.label, SmdGroup { members, tags: it.tags.unwrap_or_default() })
    });
    std::thread::scope(|scope| {
        let boot_nodes = scope.spawn(|| resources(client, Service::Boot, path::BOOT_NODES));
        let instances = scope.spawn(|| resources(client, Service::Metadata, path::INSTANCES));
        let components = client.get_json::<Components>(Service::Smd, path::COMPONENTS)?.all.into_iter().flatten();
        Ok(Records {
            hardware: list(client, Service::Smd, path::HARDWARE)?.filter_map(hardware).collect(),
            components: components.map(|it| (it.xname, it.component)).collect(),
            interfaces: list(client, Service::Smd, path::INTERFACES)?.filter_map(interface).collect(),
            groups: groups.collect(),
            boot_configurations: resources(client, Service::Boot, path::CONFIGURATIONS)?,
            boot_nodes: boot_nodes.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
            instances: instances.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
            templates: resources(client, Service::Metadata, path::TEMPLATES)?,
        })
    })
}

/// Go writes an empty list as `null`.
fn list<T: DeserializeOwned>(
    client: &Client,
    service: Service,
    path: &str,
) -> Result<std::vec::IntoIter<T>, RequestError> {
    Ok(client.get_json::<Option<Vec<T>>>(service, path)?.unwrap_or_default().into_iter())
}

fn hardware(whole: Value) -> Option<(String, Hardware)> {
    let xname = whole.text("ID").filter(|_| whole.text("Type") == Some("Node"))?.to_owned();
    let tag = whole.text_or_empty("PopulatedFRU.NodeFRUInfo.SerialNumber").trim().to_ascii_uppercase();
    let description = whole.text_or_empty("NodeLocationInfo.Description").to_owned();
    Some((xname, Hardware { tag, description, whole }))
}

fn interface(ListedInterface { mac, component, addresses, description }: ListedInterface) -> Option<(Mac, Interface)> {
    Some((Mac::parse(&mac)?, Interface { component, addresses: addresses.unwrap_or_default(), description }))
}

/// None if the component does without the service.
fn resources<Spec: DeserializeOwned>(
    client: &Client,
    service: Service,
    kind: &str,
) -> Result<Vec<Resource<Spec>>, RequestError> {
    if client.endpoints.url(service).is_none() {
        return Ok(Vec::new());
    }
    let resource = |ListedResource { metadata: Metadata { uid, name, labels }, spec }| Resource {
        uid,
        name,
        owner: labels.and_then(|mut labels| labels.remove(OWNER_LABEL)),
        spec,
    };
    Ok(list(client, service, kind)?.map(resource).collect())
}
