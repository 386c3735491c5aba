//! The stand-in answers one sequence of requests as the real services did.
//!
//! To record again, name the real services as `gateway.rs` says, and set `BRINGUP_BLESS=1`.

use std::path::Path;

use bringup_model::Json;
use serde_json::{Value, json};

use super::gateway::Gateway;

/// A method, a path and a body on each line. `UID` is that of the object last created, and `!` sends no token.
const REQUESTS: &str = r#"
!GET /hsm/v2/groups
!GET /hsm/v2/Inventory/Hardware
!GET /hsm/v2/State/Components
!GET /hsm/v2/Inventory/EthernetInterfaces
!POST /hsm/v2/Inventory/EthernetInterfaces {"MACAddress": "02:00:00:00:00:09"}
GET /hsm/v2/groups
GET /hsm/v2/Inventory/Hardware
POST /hsm/v2/Inventory/Hardware {"Hardware": [{"ID": "x1000c0s0b0n0", "NodeLocationInfo": {"Description": "a"}, "PopulatedFRU": {"NodeFRUInfo": {"SerialNumber": "A1"}}}]}
POST /hsm/v2/Inventory/Hardware {"Hardware": [{"ID": "x1000c0s0b0n0", "NodeLocationInfo": {"Description": "b"}, "PopulatedFRU": {"NodeFRUInfo": {"SerialNumber": "B1"}}}, {"ID": "x1001c0s0b0n0", "NodeLocationInfo": {}, "PopulatedFRU": {"NodeFRUInfo": {"SerialNumber": "B1"}}}]}
POST /hsm/v2/Inventory/Hardware {"Hardware": [{"ID": "x1000c8s0b0n0", "NodeLocationInfo": {}, "PopulatedFRU": {"NodeFRUInfo": {"SerialNumber": "C1"}}}]}
GET /hsm/v2/Inventory/Hardware
POST /hsm/v2/State/Components {"Components": [{"ID": "x1000c0s0b0n0", "State": "On", "NID": 1}, {"ID": "x1000c0s0b0", "State": "On"}, {"ID": "x1001c0s0b0n0", "State": "On", "NID": 2, "Role": "Management"}]}
POST /hsm/v2/State/Components {"Components": [{"ID": "x1000c0s0b0n0", "State": "On", "NID": 7}]}
POST /hsm/v2/State/Components {"Components": [{"ID": "x1000c0s0b1n0", "State": "On", "NID": 3}, {"ID": "x1000c8s0b0n0", "State": "On", "NID": 4}]}
POST /hsm/v2/State/Components {"Components": [{"ID": "x1000c0s0b1n0", "NID": 3}]}
GET /hsm/v2/State/Components
PATCH /hsm/v2/State/Components/BulkNID {"Components": [{"ID": "x1000c0s0b0n0", "NID": 2}, {"ID": "x1000c0s0b9n0", "NID": 9}]}
GET /hsm/v2/State/Components
POST /hsm/v2/Inventory/EthernetInterfaces {"MACAddress": "02-00-00-00-00-0A", "ComponentID": "x1000c0s0b0n0", "Description": "a", "IPAddresses": [{"IPAddress": "10.0.0.1", "Network": "admin"}]}
POST /hsm/v2/Inventory/EthernetInterfaces {"MACAddress": "02:00:00:00:00:0a", "ComponentID": "x1001c0s0b0n0"}
POST /hsm/v2/Inventory/EthernetInterfaces {"MACAddress": "02:00:00:00:00:0b", "ComponentID": "x1000c0s0b5", "IPAddresses": [{"IPAddress": "10.0.0.1"}]}
POST /hsm/v2/Inventory/EthernetInterfaces {"MACAddress": "02:00:00:00:00:0c", "ComponentID": "x1000c0s0b0", "IPAddresses": []}
GET /hsm/v2/Inventory/EthernetInterfaces
PATCH /hsm/v2/Inventory/EthernetInterfaces/02000000000a {"IPAddresses": []}
PATCH /hsm/v2/Inventory/EthernetInterfaces/02000000000b {"ComponentID": "x1001c0s0b0n0", "Description": "b", "IPAddresses": [{"IPAddress": "10.0.0.2"}]}
PATCH /hsm/v2/Inventory/EthernetInterfaces/02000000000f {"Description": "absent"}
DELETE /hsm/v2/Inventory/EthernetInterfaces/02000000000c
DELETE /hsm/v2/Inventory/EthernetInterfaces/02000000000c
GET /hsm/v2/Inventory/EthernetInterfaces
POST /hsm/v2/groups {"label": "Compute", "tags": ["bringup:a.b"], "members": {"ids": ["x1000c0s0b0n0"]}}
POST /hsm/v2/groups {"label": "compute"}
POST /hsm/v2/groups {"label": "other", "members": {"ids": ["x1000c0s0b9n0"]}}
POST /hsm/v2/groups {"label": "other", "members": {"ids": ["x1000c0s0b0n0"]}}
POST /hsm/v2/groups/compute/members {"id": "x1001c0s0b0n0"}
POST /hsm/v2/groups/compute/members {"id": "x1001c0s0b0n0"}
POST /hsm/v2/groups/compute/members {"id": "x1000c0s0b9n0"}
POST /hsm/v2/groups/absent/members {"id": "x1001c0s0b0n0"}
GET /hsm/v2/groups
PATCH /hsm/v2/groups/other {"tags": ["x"]}
DELETE /hsm/v2/groups/compute/members/x1001c0s0b0n0
DELETE /hsm/v2/groups/compute/members/x1001c0s0b0n0
GET /hsm/v2/groups
DELETE /hsm/v2/State/Components/x1000c0s0b0n0
DELETE /hsm/v2/State/Components/x1000c0s0b0n0
DELETE /hsm/v2/groups/other
DELETE /hsm/v2/groups/other
GET /hsm/v2/groups
GET /hsm/v2/Inventory/EthernetInterfaces
DELETE /hsm/v2/Inventory/Hardware/x1000c0s0b0n0
DELETE /hsm/v2/Inventory/Hardware/x1000c0s0b0n0
GET /hsm/v2/Inventory/Hardware
!GET /boot-service/bootscript?mac=02:00:00:00:00:0a
!POST /boot-service/nodes {"metadata": {"name": "n"}, "spec": {"xname": "x1000c0s0b0n0", "nid": 5, "bootMac": "02:00:00:00:00:0A", "groups": ["g", "h"], "role": ""}}
GET /boot-service/nodes
GET /boot-service/bootscript?mac=02:00:00:00:00:0a
POST /boot-service/bootconfigurations {"metadata": {"name": "bad"}, "spec": {"kernel": "vmlinuz"}}
POST /boot-service/bootconfigurations {"metadata": {"name": "all"}, "spec": {"kernel": "/all", "macs": [], "priority": 0}}
GET /boot-service/bootscript?mac=02:00:00:00:00:0a
POST /boot-service/bootconfigurations {"metadata": {"name": "groups"}, "spec": {"kernel": "/groups", "groups": ["g", "h"]}}
POST /boot-service/bootconfigurations {"metadata": {"name": "host"}, "spec": {"kernel": "/host", "hosts": ["x1000c0s0b0n0"]}}
GET /boot-service/bootscript?mac=02:00:00:00:00:0a
POST /boot-service/bootconfigurations {"metadata": {"name": "mac"}, "labels": {"a": "1"}, "spec": {"kernel": "http://h/k+1?a&b", "initrd": "/i", "params": "a=1 b", "macs": ["02:00:00:00:00:0a"]}}
GET /boot-service/bootscript?mac=02:00:00:00:00:0a
POST /boot-service/bootconfigurations {"metadata": {"name": "mac"}, "labels": {"a": "1"}, "spec": {"kernel": "/twin", "priority": 1, "nids": [5], "groups": ["g"]}}
GET /boot-service/bootscript?mac=02:00:00:00:00:0a
PUT /boot-service/bootconfigurations/UID {"metadata": {"name": "mac"}, "labels": {"b": "2"}, "spec": {"kernel": "/both", "nids": [5], "hosts": ["x1000c0s0b0n0"]}}
GET /boot-service/bootscript?mac=02:00:00:00:00:0a
GET /boot-service/bootconfigurations
DELETE /boot-service/bootconfigurations/UID
DELETE /boot-service/bootconfigurations/UID
PUT /boot-service/bootconfigurations/UID {"metadata": {"name": "mac"}, "spec": {"kernel": "/k"}}
POST /metadata-service/instanceinfos {"metadata": {"name": "n"}, "labels": {"a": "1"}, "spec": {"instance_id": "n", "hostname": "a", "local_hostname": "a"}}
POST /metadata-service/instanceinfos {"metadata": {"name": "n"}, "spec": {"instance_id": "n", "hostname": "b", "public_keys": ["k"]}}
PUT /metadata-service/instanceinfos/UID {"metadata": {"name": "n"}, "labels": {"b": "2"}, "spec": {"instance_id": "n", "hostname": "c"}}
GET /metadata-service/instanceinfos
POST /metadata-service/groups {"metadata": {"name": "g"}, "spec": {"template": ""}}
POST /metadata-service/groups {"metadata": {"name": "g"}, "spec": {"template": "{{ v1.local_hostname }}"}}
POST /metadata-service/groups {"metadata": {"name": "g"}, "spec": {"template": "{{ (v1.local_hostname) }} {{ ds.meta_data.hostname }}"}}
GET /metadata-service/groups
DELETE /metadata-service/groups/UID
GET /metadata-service/groups
"#;

/// The fields that bringup reads or writes. The others are times, IDs, states and the like.
const FIELDS: &str = "Components ID Type NID Role NodeLocationInfo Description PopulatedFRU NodeFRUInfo SerialNumber MACAddress \
                      ComponentID IPAddresses IPAddress Network label tags members ids metadata name labels spec";

/// With lists in order, and of a boot script only what it sets and its last command.
pub(super) fn essence(value: &Value) -> Value {
    match value {
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(essence).collect();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        Value::Object(map) => {
            let is_kept =
                |key: &str| FIELDS.split(' ').any(|field| field == key) && !(key == "Type" && value.has("NodeFRUInfo"));
            let entry = |(key, value): (&String, &Value)| {
                (key.clone(), if ["labels", "spec"].contains(&key.as_str()) { value.clone() } else { essence(value) })
            };
            let mut kept: Value = map.iter().filter(|(key, _)| is_kept(key)).map(entry).collect();
            kept.sort_all_objects();
            kept
        }
        Value::String(text) if text.contains('\n') => {
            let lines = text.lines().filter(|line| line.starts_with("set ")).chain(text.trim().lines().last());
            lines.collect::<Vec<_>>().join("\n").into()
        }
        other => other.clone(),
    }
}

#[test]
fn the_stand_in_answers_as_the_real_services_did() {
    let (gateway, mut uid) = (Gateway::start(), String::new());
    let mut exchange = |line: &str| {
        let mut words = line.trim_start_matches('!').splitn(3, ' ');
        let (method, path) = (words.next().unwrap(), words.next().unwrap());
        let body = words.next().map_or(Value::Null, |it| serde_json::from_str(it).unwrap());
        let token = Some(gateway.token.as_str()).filter(|_| !line.starts_with('!'));
        let (status, answer) = gateway.call_with(method, &path.replace("UID", &uid), token, &body);
        answer.text("metadata.uid").inspect(|created| (*created).clone_into(&mut uid));
        json!([method, path, status, (method == "GET" && status == 200).then(|| essence(&answer))]).to_string()
    };
    let answers: Vec<_> = REQUESTS.trim().lines().map(&mut exchange).collect();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/openchami-answers.jsonl");
    if gateway.is_real() && std::env::var_os("BRINGUP_BLESS").is_some() {
        std::fs::write(&path, answers.join("\n") + "\n").unwrap();
    }
    let recorded = std::fs::read_to_string(path).unwrap();
    assert_eq!(recorded.lines().count(), answers.len());
    answers.iter().zip(recorded.lines()).for_each(|(answer, recorded)| assert_eq!(answer, recorded));
}
