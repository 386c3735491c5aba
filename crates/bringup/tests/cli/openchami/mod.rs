//! The `openchami` component. Each test can also run against the real services: see `gateway.rs`.

mod access;
mod faults;
pub(crate) mod gateway;
mod lifecycle;
mod others;
mod recording;
mod stacks;
mod stand_in;

use std::collections::BTreeMap;

use bringup_model::Json;
use serde_json::Value;

use self::gateway::{COLLECTIONS, Gateway};
use crate::harness::Project;

const HEADER: &str = "FUNCTIONAL_GROUP_NAME,SERVICE_TAG,HOSTNAME,ADMIN_MAC,ADMIN_IP,BMC_MAC,BMC_IP";
const TEMPLATE: &str = "## template: jinja\n#cloud-config\nfqdn: {{ ds.meta_data.hostname }}.${{ (domain) }}\n";

/// Its group, its service tag, its host name, and the last numbers of its MAC addresses and of its IP addresses.
type Row = (&'static str, &'static str, &'static str, u8, u8);

const THREE: [Row; 3] =
    [("login", "TAGB", "login1", 1, 1), ("gpu", "TAGC", "nid001", 2, 2), ("gpu", "TAGD", "nid002", 3, 3)];

fn admin_mac(number: u8) -> String {
    format!("02:00:00:00:0a:{number:02x}")
}

struct Site {
    gateway: Gateway,
    project: Project,
}

impl Site {
    fn new(rows: &[Row]) -> Self {
        let site = Self { gateway: Gateway::start(), project: Project::offline() };
        site.stack("", "").rows(rows);
        site
    }

    /// With further lines for the group `gpu`, and after the component.
    fn stack(&self, of_gpu: &str, rest: &str) -> &Self {
        let Gateway { url, token, .. } = &self.gateway;
        let text = format!(
            "version: 1
name: site
vars:
  token: {{secret: {{command: [cat, token]}}}}
components:
  - name: nodes
    openchami:
      url: {url}
      token: ${{{{ token }}}}
      mapping: nodes.csv
      groups:
        login: {{kernel: /login}}
        gpu: {{kernel: /gpu, initrd: /initrd, params: root=live:/gpu ds=nocloud-net;s=http://head/seed/, cloudInit: gpu.yaml, {of_gpu}}}
{rest}"
        );
        self.project.file("bringup.yaml", text).file("token", format!("{token}\n")).file("gpu.yaml", TEMPLATE);
        self
    }

    fn edit(&self, from: &str, to: &str) -> &Project {
        let text = std::fs::read_to_string(self.project.path("bringup.yaml")).unwrap();
        assert!(text.contains(from));
        self.project.file("bringup.yaml", text.replace(from, to))
    }

    fn rows(&self, rows: &[Row]) -> &Project {
        let line = |(group, tag, host, mac, ip): &Row| {
            format!("{group},{tag},{host},{},10.0.0.{ip},02:00:00:00:0b:{mac:02x},10.1.0.{ip}\n", admin_mac(*mac))
        };
        self.project.file("nodes.csv", format!("{HEADER}\n{}", rows.iter().map(line).collect::<String>()))
    }

    /// The kernel in the script that boot-service gives this MAC address.
    fn kernel(&self, mac: u8) -> Option<String> {
        let (_, script) =
            self.gateway.call("GET", &format!("/boot-service/bootscript?mac={}", admin_mac(mac)), &Value::Null);
        script.as_str()?.lines().find_map(|line| line.strip_prefix("set kernel ")).map(str::to_owned)
    }

    /// By service tag.
    fn xnames(&self) -> BTreeMap<String, String> {
        let pair = |it: &Value| {
            ["PopulatedFRU.NodeFRUInfo.SerialNumber", "ID"].map(|key| it.text_or_empty(key).to_owned()).into()
        };
        self.gateway.list(COLLECTIONS[0]).iter().map(pair).collect()
    }

    /// All that the services hold.
    fn records(&self) -> [Value; 8] {
        COLLECTIONS.map(|collection| recording::essence(&self.gateway.list(collection).into()))
    }

    /// Asks the services what a booting node would: its lease, its script, its name and its groups.
    #[track_caller]
    fn assert_boots(&self, rows: &[Row]) {
        let ([_, _, interfaces, groups, _, _, instances, _], xnames) = (self.records(), self.xnames());
        let only = |all: &Value, key: &str, value: &str| {
            let found: Vec<_> = all.as_array().unwrap().iter().filter(|it| it.text(key) == Some(value)).collect();
            assert_eq!(found.len(), 1, "{key} {value} in {all}");
            found[0].clone()
        };
        for (group, tag, host, mac, ip) in rows {
            let (xname, interface) = (&xnames[*tag], only(&interfaces, "ComponentID", &xnames[*tag]));
            assert_eq!(interface["MACAddress"], admin_mac(*mac));
            assert_eq!(interface["IPAddresses"][0]["IPAddress"], format!("10.0.0.{ip}"));
            assert_eq!(self.kernel(*mac), Some(format!("/{group}")));
            assert_eq!(only(&instances, "metadata.name", xname)["spec"]["hostname"], *host);
            let own = groups.as_array().unwrap().iter().filter(|it| it.texts("members.ids").any(|id| id == xname));
            assert_eq!(own.map(|it| &it["label"]).collect::<Vec<_>>(), [group]);
        }
    }
}
