//! A mapping file through its life.

use bringup_model::Json;
use serde_json::json;

use super::{Row, Site, TEMPLATE, THREE};

fn has_no_deletion(writes: &[String]) -> bool {
    writes.iter().all(|write| !write.starts_with("DELETE") || write.contains("/members/"))
}

#[test]
fn a_first_run_registers_the_nodes_and_a_second_writes_nothing() {
    let site = Site::new(&THREE);
    let Site { gateway, project } = &site;
    project.run("check --strict").exits(0);
    project
        .run("plan --exit-code")
        .exits(3)
        .says("3 nodes to create")
        .says("create  node nid001 (TAGC, x1000c0s0b1n0)");
    assert_eq!(gateway.take_writes(), [""; 0]);

    project.run("apply").exits(0).says("the records of 3 nodes, and the boot scripts of 3");
    site.assert_boots(&THREE);
    let [_, components, .., instances, templates] = site.records();
    assert_eq!(instances[1]["spec"]["cloud_init_base_url"], "http://head/seed");
    let nids: Vec<_> = components.as_array().unwrap().iter().filter_map(|it| it["NID"].as_i64()).collect();
    assert_eq!(nids, [3, 1, 2]);
    assert_eq!(templates[0]["spec"]["template"], TEMPLATE);

    gateway.take_writes();
    project.run("plan --exit-code").exits(0).says("3 nodes unchanged");
    project.run("apply").exits(0);
    assert_eq!(gateway.take_writes(), [""; 0]);
}

#[test]
fn an_inserted_row_renames_nothing() {
    let site = Site::new(&THREE);
    site.project.run("apply").exits(0);
    let mut xnames = site.xnames();
    let rows = [("gpu", "TAGA", "nid000", 9, 9), THREE[2], THREE[0], THREE[1]];
    site.rows(&rows).run("apply").exits(0).says("1 node to create, 3 nodes unchanged").never_says("boot of");
    site.assert_boots(&rows);
    xnames.insert("TAGA".to_owned(), "x1000c0s0b3n0".to_owned());
    assert_eq!(site.xnames(), xnames);
}

#[test]
fn a_changed_role_and_a_changed_image_say_which_nodes_need_a_reboot() {
    let site = Site::new(&THREE);
    site.project.run("apply").exits(0);
    let rows = [THREE[0], THREE[1], ("login", "TAGD", "nid002", 3, 3)];
    let project = site.rows(&rows);
    project.run("plan").exits(0).says("nid002 (TAGD, x1000c0s0b2n0), needs a reboot").says("~ kernel: /gpu -> /login");
    let plan = project.run("plan -o json").exits(0).json().remove(0);
    let change = &plan["nodes"][0]["changes"][0];
    assert_eq!(json!([change["node"], change["action"], change["needsReboot"]]), json!(["nid002", "change", true]));
    assert!(change.items("fields").contains(&json!({"name": "groups", "before": "gpu", "after": "login"})));
    site.gateway.take_writes();
    project.run("apply").exits(0).says("the next boot of 1 node: `nid002`");
    assert!(has_no_deletion(&site.gateway.take_writes()));
    site.assert_boots(&rows);

    project.file("gpu.yaml", "#cloud-config\n").run("apply").exits(0).says("~ cloudInit").says("1 node: `nid001`");
    // A group without nodes keeps no configuration, which would be every node's default.
    let rows = [THREE[0], ("login", "TAGC", "nid001", 2, 2), rows[2]];
    site.rows(&rows).run("apply").exits(0);
    site.assert_boots(&rows);
    assert_eq!(site.records().map(|all| all.as_array().unwrap().len()), [3, 6, 6, 1, 1, 3, 3, 0]);
}

#[test]
fn swaps_are_made_in_place() {
    let site = Site::new(&THREE);
    site.project.run("apply").exits(0);
    let xnames = site.xnames();
    let swaps: [[Row; 3]; 3] = [
        [("login", "TAGB", "login1", 1, 2), ("gpu", "TAGC", "nid001", 2, 1), THREE[2]],
        [("login", "TAGB", "login1", 3, 2), ("gpu", "TAGC", "nid001", 1, 1), ("gpu", "TAGD", "nid002", 2, 3)],
        [("login", "TAGB", "login1", 3, 2), ("gpu", "TAGC", "nid002", 1, 1), ("gpu", "TAGD", "nid001", 2, 3)],
    ];
    for rows in swaps {
        site.gateway.take_writes();
        site.rows(&rows).run("apply").exits(0);
        site.assert_boots(&rows);
        assert!(site.gateway.take_writes().iter().all(|it| it.starts_with("PATCH") || it.starts_with("PUT")));
        assert_eq!(site.xnames(), xnames);
    }
}

#[test]
fn a_new_board_or_a_corrected_tag_keeps_the_node() {
    let site = Site::new(&THREE);
    site.project.run("apply").exits(0);
    let rows = [THREE[0], ("gpu", "TAGC", "nid001", 7, 2), ("gpu", "RIGHT", "nid002", 3, 3)];
    site.rows(&rows).run("apply").exits(0).says("2 nodes to change").says("~ serviceTag: TAGD -> RIGHT");
    site.assert_boots(&rows);
    assert_eq!((site.kernel(2), site.xnames()["RIGHT"].as_str()), (None, "x1000c0s0b2n0"));
}

#[test]
fn a_removal_needs_consent_and_delete_undoes_all() {
    let site = Site::new(&THREE);
    let empty = site.records();
    site.project.run("apply").exits(0);
    site.gateway.take_writes();
    let project = site.rows(&THREE[..2]);
    project.run("plan").exits(0).says("Destroys:\n  remove  node nid002 (TAGD, x1000c0s0b2n0)");
    project.run("apply").exits(2).says("consent-needed").says("remove  node nid002");
    project.run("apply --no-prune").exits(0);
    project.run("delete").exits(2).says("consent-needed");
    project.run("delete --dry-run").exits(0).says("3 nodes to remove").says("Nothing was deleted");
    assert_eq!(site.gateway.take_writes(), [""; 0]);

    project.run("apply --yes").exits(0);
    site.assert_boots(&THREE[..2]);
    assert_eq!((site.kernel(3), site.xnames().len()), (None, 2));
    project.run("delete --yes").exits(0);
    assert_eq!(site.records(), empty);
    project.run("delete").exits(0).says("There is nothing to delete");
}

#[test]
fn a_file_that_cannot_be_read_whole_removes_nothing() {
    let site = Site::new(&THREE);
    site.project.run("apply").exits(0);
    site.gateway.take_writes();
    let whole = std::fs::read_to_string(site.project.path("nodes.csv")).unwrap();
    site.edit("    openchami:", "    timeout: 1m\n    openchami:");
    site.edit("components:", "allow: [{finding: invalid-mapping, reason: none}]\ncomponents:");
    for (text, cause) in [
        (Vec::new(), "has no header row"),
        (super::HEADER.into(), "lists no server"),
        (whole.replace("10.0.0.3", "10.0.0.300").into(), "nodes.csv:4:"),
        (b"PK\x03\x04\xff\xfe".into(), "is a spreadsheet workbook"),
        ([whole.as_bytes(), b"# M\xfcller"].concat(), "is not UTF-8"),
    ] {
        site.project.file("nodes.csv", text).run("apply --yes").exits(1).says("invalid-mapping").says(cause);
    }
    assert_eq!(site.gateway.take_writes(), [""; 0]);
}
