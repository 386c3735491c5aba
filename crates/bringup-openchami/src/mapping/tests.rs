use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Fleet, Networks};

const TABLE: [[&str; 8]; 3] = [
    ["FUNCTIONAL_GROUP_NAME", "SERVICE_TAG", "HOSTNAME", "ADMIN_MAC", "ADMIN_IP", "BMC_MAC", "BMC_IP", "NOTES"],
    ["gpu", "AB12", "nid001", "02:00:00:00:00:0a", "10.0.0.1", "02:00:00:00:00:0b", "10.1.0.1", ""],
    ["login", "CD34", "login-1", "02:00:00:00:00:0c", "10.0.0.2", "", "", ""],
];

fn clean() -> String {
    TABLE.map(|row| row.join(",")).join("\n")
}

fn servers(text: &str) -> Vec<Server> {
    let (rows, findings) = read(&Source::decode("a.csv", text.as_bytes()).unwrap());
    assert!(findings.is_empty(), "{findings:?}\n{text}");
    rows.into_iter().map(|row| row.server).collect()
}

/// The line and the text of the cell at which the first error points, and its message.
fn first_error(text: &str) -> (usize, String, String) {
    let subnet = bringup_model::Spanned { value: "10.0.0.0/24".parse().unwrap(), span: Source::new("", "").whole() };
    let networks = Networks { admin: vec![subnet], bmc: Vec::new() };
    let finding =
        Fleet::read(&Source::new("a.csv", text), Vec::new(), &networks).1.into_iter().find(Finding::is_error).unwrap();
    (finding.labels[0].span.line(), finding.labels[0].span.text().to_owned(), finding.message)
}

#[test]
fn each_current_shape_is_read_by_its_header() {
    let nine =
        "FUNCTIONAL_GROUP_NAME,GROUP_NAME,SERVICE_TAG,PARENT_SERVICE_TAG,HOSTNAME,ADMIN_MAC,ADMIN_IP,BMC_MAC,BMC_IP";
    let row = "gpu,SU03,ab12,P1,n1,02-00-00-00-00-0A,10.0.0.1,,10.1.0.1";
    for (columns, cells) in [
        ("", ""),
        (",IB_MAC,IB_IP", ",02:00:00:00:00:00:00:01,10.2.0.1"),
        (",IB_NIC_NAME,IB_IP", ",InfiniBand.Slot.7-1,10.2.0.1"),
        (",IB_NIC_NAME,IB_IPV4,IB_IPV6", ",InfiniBand.Single-1,10.2.0.1,fd00::1"),
    ] {
        let server = servers(&format!("{nine}{columns}\n{row}{cells}")).remove(0);
        assert_eq!((server.tag.as_str(), server.admin_mac.to_string().as_str()), ("AB12", "02:00:00:00:00:0a"));
        assert_eq!(server.ib_ip.is_some(), !cells.is_empty());
    }
    assert!(
        first_error("SERVICE_TAG,HOSTNAME,ADMIN_MAC,ADMIN_IP,BMC_IP\n").2.contains("lacks `FUNCTIONAL_GROUP_NAME`")
    );
}

#[test]
fn an_error_points_at_its_cell() {
    for (from, to, line, cell, cause) in [
        ("02:00:00:00:00:0c", "xx:yy:zz:aa:bb:cc", 3, "xx:yy:zz:aa:bb:cc", "not a MAC address"),
        ("02:00:00:00:00:0c", "02:00-00:00:00:0c", 3, "02:00-00:00:00:0c", "not a MAC address"),
        ("10.0.0.2", "10.0.0.02", 3, "10.0.0.02", "not an IPv4 address"),
        ("CD34", "\"1,23E+07\"", 3, "\"1,23E+07\"", "not a service tag"),
        ("CD34", "CD\u{200b}34", 3, "CD\u{200b}34", "`CD\\u{200b}34`"),
        ("login-1", "login_1", 3, "login_1", "not a host name"),
        ("login-1", "", 3, "", "`HOSTNAME` is empty"),
        ("login,", "\n# a note\n\nlog in,", 6, "log in", "not a name"),
        ("10.1.0.1,", "10.1.0.1,\"rack 7", 2, "\"rack 7", "quote isn't closed"),
        ("10.1.0.1,", "10.1.0.1,rack,7", 2, "7", "only 8 columns"),
        ("NOTES", "admin ip", 1, "admin ip", "there twice"),
        ("CD34", "ab12", 3, "ab12", "the service tag `AB12` is used twice"),
        ("login-1", "nid1", 3, "nid1", "the node number 1 is used twice"),
        ("02:00:00:00:00:0c", "02-00-00-00-00-0B", 3, "02-00-00-00-00-0B", "`02:00:00:00:00:0b` is used twice"),
        ("10.1.0.1", "10.0.0.1", 2, "10.0.0.1", "`10.0.0.1` is used twice"),
        ("10.0.0.2", "10.0.1.2", 3, "10.0.1.2", "is outside `10.0.0.0/24`"),
        ("10.0.0.2", "10.0.0.255", 3, "10.0.0.255", "is not a usable host address"),
    ] {
        let found = first_error(&clean().replace(from, to));
        assert!((found.0, found.1.as_str()) == (line, cell) && found.2.contains(cause), "{to}: {found:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_file_reads_the_same_however_it_was_saved(
        separator in prop::sample::select(vec![",", ";", "\t", "|"]),
        ending in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        title in prop::sample::select(vec!["", "\u{feff}", "sep=;\n", "Rack 7, \"row\n\n", "# HOSTNAME,ADMIN_MAC,ADMIN_IP\n"]),
        between in prop::sample::select(vec!["", "\n", "# \"a note\n", "#gpu,OLD1,old,02:00:00:00:00:0f,10.0.0.9\n", " \n"]),
        order in Just((0..8).collect::<Vec<usize>>()).prop_shuffle(),
        [is_quoted, is_padded, has_empty_row, has_margin] in any::<[bool; 4]>(),
        case in 0..3,
    ) {
        let cell = |text: &str| {
            let text = [text.to_owned(), text.to_lowercase(), text.to_uppercase()][usize::try_from(case).unwrap()].clone();
            let text = if is_padded { format!(" {text}\u{a0}") } else { text };
            if is_quoted { format!("\"{text}\"") } else { text }
        };
        let margin = if has_margin { separator } else { "" };
        let line = |row: [&str; 8]| format!("{margin}{}{margin}\n", order.iter().map(|at| cell(row[*at])).collect::<Vec<_>>().join(separator));
        let between = format!("{between}{}", if has_empty_row { line([""; 8]) } else { String::new() });
        let text = format!("{title}{}{between}", TABLE.map(line).join(&between)).replace('\n', ending);
        prop_assert_eq!(servers(&text), servers(&clean()));
    }

    #[test]
    fn damage_loses_no_row_in_silence(damage in prop::collection::vec((any::<prop::sample::Index>(), "[\",;\t\né ]"), 1..4)) {
        let mut text = clean();
        for (place, piece) in damage {
            text.insert_str(text.floor_char_boundary(place.index(text.len())), &piece);
        }
        let (rows, findings) = read(&Source::new("a.csv", &text));
        prop_assert!(rows.len() == 2 || findings.iter().any(Finding::is_error), "{text}");
    }
}
