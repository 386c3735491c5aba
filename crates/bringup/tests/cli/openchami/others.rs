//! Beside the records of Omnia, of `ochami`, and of other stacks.

use serde_json::{Value, json};

use super::gateway::COLLECTIONS;
use super::{Site, THREE, admin_mac};

impl Site {
    fn post(&self, collection: usize, body: &Value) {
        let (status, answer) = self.gateway.call("POST", COLLECTIONS[collection], body);
        assert!(status < 300, "{answer}");
    }

    /// With a tag as Omnia leaves a node, and without one as `ochami discover static` does.
    fn foreign_node(&self, xname: &str, tag: Option<&str>, nid: u8, number: u8) {
        if let Some(tag) = tag {
            let fru = json!({"NodeFRUInfo": {"Manufacturer": "Dell", "SerialNumber": tag}});
            self.post(0, &json!({"Hardware": [{"ID": xname, "NodeLocationInfo": {"Description": "Omnia"}, "PopulatedFRU": fru}]}));
        }
        self.post(1, &json!({"Components": [{"ID": xname, "State": "On", "NID": nid}]}));
        let addresses = json!([{"IPAddress": format!("10.0.0.{number}"), "Network": "admin"}]);
        self.post(2, &json!({"MACAddress": admin_mac(number), "ComponentID": xname, "IPAddresses": addresses}));
    }

    fn foreign_configuration(&self, name: &str, spec: &Value) {
        self.post(4, &json!({"metadata": {"name": name}, "spec": spec}));
    }
}

#[test]
fn nodes_that_others_made_keep_their_names_and_outlast_the_stack() {
    let site = Site::new(&THREE);
    site.foreign_node("x1000c0s0b0n0", Some("OTHER"), 40, 40);
    site.foreign_node("x1000c0s3b3n0", Some("tagc"), 1, 2);
    site.foreign_node("x3000c1s1b0n0", None, 2, 3);
    site.post(3, &json!({"label": "gpu", "members": {"ids": ["x1000c0s0b0n0"]}}));
    site.foreign_configuration("fallback", &json!({"kernel": "/fallback"}));
    let before = site.records();

    site.project.run("apply").exits(0);
    let xnames = site.xnames();
    assert_eq!(["TAGB", "tagc", "TAGD"].map(|tag| &xnames[tag]), ["x1000c0s0b1n0", "x1000c0s3b3n0", "x3000c1s1b0n0"]);
    assert_eq!([1, 2, 3].map(|mac| site.kernel(mac).unwrap()), ["/login", "/gpu", "/gpu"]);

    site.project.run("delete --yes").exits(0).says("2 nodes to release, 1 node to remove");
    // A BMC's component has no place for a mark, and boot-service would copy the nodes anyway.
    let after = site.records();
    assert_eq!([0, 2, 3, 4, 6, 7].map(|at| &after[at]), [0, 2, 3, 4, 6, 7].map(|at| &before[at]));
    assert!(before[1].as_array().unwrap().iter().all(|component| after[1].as_array().unwrap().contains(component)));
}

#[test]
fn a_record_of_another_changes_only_when_it_is_adopted() {
    let site = Site::new(&THREE);
    site.foreign_node("x1000c0s0b7n0", Some("TAGC"), 9, 2);
    site.foreign_configuration("gpu", &json!({"kernel": "/old", "macs": [admin_mac(2)]}));
    let rows = [THREE[0], ("gpu", "TAGC", "nid001", 2, 8), THREE[2]];
    let ran = site.rows(&rows).run("apply --yes");
    ran.exits(1).says("the number of `x1000c0s0b7n0` would have to change").says("the boot configuration `gpu` would");
    ran.says("the interface `02:00:00:00:0a:02` would have to change");
    assert_eq!(site.gateway.take_writes(), [""; 0]);

    site.project.run("apply --adopt").exits(0).says("~ adminIp: 10.0.0.2 -> 10.0.0.8");
    site.assert_boots(&rows);
    assert!(site.gateway.list(COLLECTIONS[2]).iter().any(|it| it["IPAddresses"][0]["Network"] == "admin"));
    site.project.run("plan --exit-code").exits(0);
    site.project.run("delete --yes").exits(0);
    assert!(site.records().iter().all(|all| *all == json!([])));
}

#[test]
fn nothing_is_taken_from_a_node_outside_the_file() {
    let site = Site::new(&THREE);
    site.foreign_node("x1000c0s0b7n0", Some("OTHER"), 7, 7);
    site.post(6, &json!({"metadata": {"name": "x1000c0s0b7n0"}, "spec": {"instance_id": "a", "hostname": "taken"}}));
    for (row, cell) in [
        (("gpu", "NEW", "new", 7, 8), "`02:00:00:00:0a:07`"),
        (("gpu", "NEW", "new", 8, 7), "the address `10.0.0.7`"),
        (("gpu", "NEW", "nid007", 8, 8), "the number 7"),
        (("gpu", "NEW", "taken", 8, 8), "the host name `taken`"),
    ] {
        site.rows(&[row]).run("apply --adopt --yes").exits(1).says(&format!("{cell} belongs to `x1000c0s0b7n0`"));
    }
    assert_eq!(site.gateway.take_writes(), [""; 0]);
}

#[test]
fn two_stacks_share_the_services_and_no_node() {
    let site = Site::new(&THREE[1..]);
    site.project.run("apply").exits(0);
    site.edit("name: site", "name: second");
    site.rows(&THREE).run("apply --yes").exits(1).says("it belongs to `site.nodes`");
    site.rows(&THREE[..1]).run("apply").exits(0);
    site.assert_boots(&THREE);
    site.project.run("delete --yes").exits(0);
    site.assert_boots(&THREE[1..]);
}

#[test]
fn a_configuration_that_would_win_is_found_before_any_write() {
    let site = Site::new(&THREE);
    site.foreign_configuration("a-stale", &json!({"kernel": "/stale", "macs": [admin_mac(2).to_uppercase()]}));
    site.project.run("check").exits(1).says("`nid001` would boot the configuration `a-stale`, and not `gpu`");
    site.project.run("check --offline").exits(0);
    site.project.run("apply").exits(1).says("give the group a `priority` above 0");
    assert_eq!(site.gateway.take_writes(), [""; 0]);
    site.stack("priority: 1", "").project.run("apply").exits(0);
    site.assert_boots(&THREE);

    site.foreign_configuration("rescue", &json!({"kernel": "/rescue", "nids": [2], "hosts": ["x1000c0s0b2n0"]}));
    site.project.run("check").exits(1).says("`rescue` has 125 points");
    site.stack("priority: 1", "allow: [{finding: boot-configuration-loses, reason: a repair}]");
    site.project.run("apply").exits(0);
    assert_eq!(site.kernel(3).unwrap(), "/rescue");
}
