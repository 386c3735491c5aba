//! SMD, boot-service and metadata-service behind their gateway, in memory. `recording.rs` holds it to the real ones.

use std::collections::BTreeMap;

use bringup_model::Json;
use serde_json::{Value, json};

pub(crate) const TOKEN: &str = "a-token-for-the-stand-in";
const KINDS: [&str; 4] = [
    "/boot-service/bootconfigurations",
    "/boot-service/nodes",
    "/metadata-service/instanceinfos",
    "/metadata-service/groups",
];

pub(crate) type Answer = (u16, Value);

#[derive(Default)]
pub(crate) struct StandIn {
    hardware: BTreeMap<String, Value>,
    components: BTreeMap<String, Value>,
    interfaces: BTreeMap<String, Value>,
    groups: BTreeMap<String, Value>,
    resources: BTreeMap<&'static str, Vec<Value>>,
    created: usize,
}

fn status(code: u16) -> Answer {
    (code, json!({"detail": format!("status {code}")}))
}

fn listing(records: &BTreeMap<String, Value>) -> Answer {
    (200, records.values().cloned().collect())
}

fn deletion(records: &mut BTreeMap<String, Value>, id: &str) -> Answer {
    if id.is_empty() {
        records.clear();
    }
    status(if records.remove(id).is_some() || id.is_empty() { 200 } else { 404 })
}

fn type_of(xname: &str) -> Option<&'static str> {
    let found = regex::Regex::new(r"^x\d{1,4}c[0-7]s\d+b\d+(n\d+)?$").unwrap().captures(xname)?;
    Some(if found.get(1).is_some() { "Node" } else { "NodeBMC" })
}

/// Go leaves empty fields out.
fn without_empty(mut record: Value) -> Value {
    let is_empty = |value: &Value| [json!(null), json!(""), json!([]), json!(0)].contains(value);
    record.as_object_mut().unwrap().retain(|_, value| !is_empty(value));
    record
}

impl StandIn {
    pub(crate) fn answer(&mut self, method: &str, path: &str, token: Option<&str>, body: &Value) -> Answer {
        if let Some(mac) = path.strip_prefix("/boot-service/bootscript?mac=") {
            return (200, self.script(mac).into());
        }
        if let Some(kind) = KINDS.into_iter().find(|kind| path.starts_with(kind)) {
            return self.resource(method, kind, path[kind.len()..].trim_start_matches('/'), body);
        }
        let Some(path) = path.strip_prefix("/hsm/v2/") else { return status(503) };
        let is_public = method == "GET" && ["State/Components", "Inventory/EthernetInterfaces"].contains(&path);
        if !is_public && token != Some(TOKEN) {
            return (401, "token is unauthorized".into());
        }
        match path.split('/').collect::<Vec<_>>()[..] {
            ["Inventory", "Hardware", ref id @ ..] => self.hardware(method, &id.concat(), body),
            ["State", "Components", ref id @ ..] => self.components(method, &id.concat(), body),
            ["Inventory", "EthernetInterfaces", ref id @ ..] => self.interfaces(method, &id.concat(), body),
            ["groups", label, "members", ref id @ ..] => self.members(method, label, &id.concat(), body),
            ["groups", ref label @ ..] => self.groups(method, &label.concat(), body),
            _ => status(404),
        }
    }

    fn hardware(&mut self, method: &str, id: &str, body: &Value) -> Answer {
        match method {
            "GET" => listing(&self.hardware),
            "DELETE" => deletion(&mut self.hardware, id),
            _ if body.items("Hardware").iter().any(|it| type_of(it.text_or_empty("ID")).is_none()) => status(400),
            _ => {
                for record in body.items("Hardware") {
                    let stored = json!({
                        "ID": record["ID"],
                        "Type": "Node",
                        "NodeLocationInfo": {"Description": record.text_or_empty("NodeLocationInfo.Description")},
                        "PopulatedFRU": {"NodeFRUInfo": {"SerialNumber": record.text_or_empty("PopulatedFRU.NodeFRUInfo.SerialNumber")}},
                    });
                    self.hardware.insert(record.text_or_empty("ID").to_owned(), stored);
                }
                status(200)
            }
        }
    }

    fn components(&mut self, method: &str, id: &str, body: &Value) -> Answer {
        let given = || body.items("Components").iter().map(|it| (it.text_or_empty("ID"), it));
        match method {
            "GET" => (200, json!({"Components": listing(&self.components).1})),
            "DELETE" => {
                for group in self.groups.values_mut() {
                    group["members"]["ids"].as_array_mut().unwrap().retain(|member| member != id && !id.is_empty());
                }
                deletion(&mut self.components, id)
            }
            "PATCH" => {
                for (id, it) in given() {
                    self.components.entry(id.to_owned()).and_modify(|known| known["NID"] = it["NID"].clone());
                }
                status(204)
            }
            _ if given().any(|(id, it)| type_of(id).is_none() || !it.has("State")) => status(400),
            _ => {
                for (id, it) in given() {
                    let role = (type_of(id) == Some("Node")).then(|| it.text("Role").unwrap_or("Compute"));
                    let record = json!({"ID": id, "Type": type_of(id), "NID": it["NID"], "Role": role});
                    self.components.entry(id.to_owned()).or_insert(without_empty(record));
                }
                status(204)
            }
        }
    }

    fn interfaces(&mut self, method: &str, id: &str, body: &Value) -> Answer {
        let mac = body.text_or_empty("MACAddress").to_lowercase().replace('-', ":");
        let id = if method == "POST" { &mac.replace(':', "") } else { id };
        let record = match (method, self.interfaces.contains_key(id)) {
            ("GET", _) => return listing(&self.interfaces),
            ("DELETE", _) => return deletion(&mut self.interfaces, id),
            ("POST", true) => return status(409),
            ("PATCH", false) => return status(200),
            _ => self.interfaces.entry(id.to_owned()).or_insert_with(
                || json!({"ID": id, "Description": "", "MACAddress": mac, "ComponentID": "", "Type": "", "IPAddresses": []}),
            ),
        };
        for key in ["ComponentID", "Description", "IPAddresses"].into_iter().filter(|key| body.has(key)) {
            record[key] = body[key].clone();
        }
        record["Type"] = type_of(record.text_or_empty("ComponentID")).unwrap_or_default().into();
        status(if method == "POST" { 201 } else { 200 })
    }

    fn groups(&mut self, method: &str, label: &str, body: &Value) -> Answer {
        let new = body.text_or_empty("label").to_lowercase();
        let is_known = self.groups.contains_key(&new);
        match (method, self.groups.get_mut(label)) {
            ("GET", _) => listing(&self.groups),
            ("DELETE", _) => deletion(&mut self.groups, label),
            ("PATCH", None) => status(404),
            ("PATCH", Some(group)) => {
                group["tags"] = body["tags"].clone();
                status(204)
            }
            _ if is_known => status(409),
            _ if body.texts("members.ids").any(|id| !self.components.contains_key(id)) => status(400),
            _ => {
                let group = json!({"label": new, "tags": body["tags"], "members": {"ids": body.items("members.ids")}});
                self.groups.insert(new, without_empty(group));
                status(201)
            }
        }
    }

    fn members(&mut self, method: &str, label: &str, id: &str, body: &Value) -> Answer {
        let Some(members) = self.groups.get_mut(label).and_then(|it| it["members"]["ids"].as_array_mut()) else {
            return status(404);
        };
        let id = body.text("id").unwrap_or(id);
        status(match (method, members.iter().position(|member| member == id)) {
            ("DELETE", position) => position.map(|at| members.remove(at)).map_or(404, |_| 200),
            (_, Some(_)) => 409,
            _ if !self.components.contains_key(id) => 400,
            _ => {
                members.push(id.into());
                201
            }
        })
    }

    fn resource(&mut self, method: &str, kind: &'static str, uid: &str, body: &Value) -> Answer {
        let all = self.resources.entry(kind).or_default();
        let is_invalid = match KINDS.iter().position(|it| *it == kind) {
            Some(0) => !["http://", "https://", "/"].iter().any(|it| body.text_or_empty("spec.kernel").starts_with(it)),
            Some(3) => body.text("spec.template").is_none_or(|it| it.is_empty() || it.contains("{{ v1.")),
            _ => false,
        };
        let position = match (method, all.iter().position(|it| it["metadata"]["uid"] == uid)) {
            ("GET", _) => return (200, all.clone().into()),
            ("POST", _) if is_invalid => return status(400),
            ("POST", _) => {
                self.created += 1;
                all.push(
                    json!({"metadata": {"name": body["metadata"]["name"], "uid": format!("uid-{}", self.created)}}),
                );
                all.len() - 1
            }
            (_, None) => return status(404),
            ("DELETE", Some(position)) => return (200, all.remove(position)),
            (_, Some(position)) => position,
        };
        all[position]["spec"] = without_empty(body["spec"].clone());
        for (key, value) in body.entries("labels") {
            all[position]["metadata"]["labels"][key] = value.clone();
        }
        (if method == "POST" { 201 } else { 200 }, all[position].clone())
    }

    fn script(&self, mac: &str) -> String {
        let all = |kind: usize| self.resources.get(KINDS[kind]).into_iter().flatten();
        let Some(node) = all(1).map(|it| &it["spec"]).find(|it| it.text_or_empty("bootMac").eq_ignore_ascii_case(mac))
        else {
            return "halt".to_owned();
        };
        let points = |spec: &Value| {
            let macs = spec.texts("macs").filter(|it| it.eq_ignore_ascii_case(mac)).count();
            let nids = spec.items("nids").iter().filter(|it| **it == node["nid"]).count();
            let hosts = spec.items("hosts").iter().filter(|it| **it == node["xname"]).count();
            let groups = spec.items("groups").iter().filter(|it| node.items("groups").contains(it)).count();
            let selects_all = ["macs", "nids", "hosts", "groups"].iter().all(|key| !spec.has(key));
            100 * macs + 75 * nids + 50 * hosts + 25 * groups + usize::from(selects_all)
        };
        let rank = |it: &&Value| {
            let name = std::cmp::Reverse(it.text_or_empty("metadata.name").to_owned());
            (points(&it["spec"]), it["spec"]["priority"].as_u64(), name)
        };
        let Some(winner) = all(0).filter(|it| points(&it["spec"]) > 0).max_by_key(rank) else {
            return "boot".to_owned();
        };
        let field = |key: &str| winner["spec"].text_or_empty(key).replace('&', "&amp;").replace('+', "&#43;");
        let params = format!("{} BOOTIF=01-{}", field("params"), mac.replace(':', "-"));
        let lines = [("kernel", field("kernel")), ("initrd", field("initrd")), ("params", params.trim().to_owned())];
        let lines =
            lines.iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| format!("set {key} {value}\n"));
        lines.collect::<Vec<_>>().concat() + "boot"
    }
}
