use std::collections::BTreeMap;

use bringup_model::{Source, Spanned};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::selection::Selection;
use crate::{Group, Networks};

/// For each row, the numbers of its group, its tag, its host name, its MAC address and its IP address.
fn fleet(rows: &[[usize; 5]]) -> Fleet {
    let line = |[group, tag, host, mac, ip]: &[usize; 5]| {
        let (name, [a, b], [c, d]) = (["nid", "n"][host % 2], [mac / 256, mac % 256], [ip / 250, ip % 250 + 1]);
        format!(
            "g{group},T{tag},{name}{},02:00:00:00:{a:02x}:{b:02x},10.0.{c}.{d},02:00:00:01:{a:02x}:{b:02x}\n",
            host + 1
        )
    };
    let header = "FUNCTIONAL_GROUP_NAME,SERVICE_TAG,HOSTNAME,ADMIN_MAC,ADMIN_IP,BMC_MAC";
    let source = Source::new("a.csv", format!("{header}\n{}", rows.iter().map(line).collect::<String>()));
    let group = |number| Group {
        name: format!("g{number}"),
        declared: source.whole(),
        kernel: Spanned { value: format!("/g{number}"), span: source.whole() },
        initrd: None,
        params: None,
        priority: 0,
        cloud_init: Some(Source::new("a.yaml", "#cloud-config")),
    };
    let (fleet, findings) = Fleet::read(&source, (0..3).map(group).collect(), &Networks::default());
    assert!(findings.is_empty(), "{findings:?}");
    fleet
}

fn plan(fleet: &Fleet, observed: &Records) -> Plan {
    Plan::new(fleet, &Intent { owner: "a".to_owned(), adopts: false, prunes: true, has_metadata: true }, observed)
}

/// What the services hold once the plan is carried out.
fn stored(plan: &Plan) -> Records {
    let mut records = plan.wanted.clone();
    records.boot_configurations.iter_mut().for_each(|it| it.uid = it.name.clone());
    records.boot_nodes.iter_mut().for_each(|it| it.uid = it.name.clone());
    records.instances.iter_mut().for_each(|it| it.uid = it.name.clone());
    records.templates.iter_mut().for_each(|it| it.uid = it.name.clone());
    records
}

fn rows() -> impl Strategy<Value = Vec<[usize; 5]>> {
    let numbers = || Just((0..7).collect::<Vec<usize>>()).prop_shuffle();
    let columns = (prop::collection::vec(0..3_usize, 1..6), [numbers(), numbers(), numbers(), numbers()]);
    columns.prop_map(|(groups, [a, b, c, d])| {
        (0..groups.len()).map(|at| [groups[at], a[at], b[at], c[at], d[at]]).collect()
    })
}

#[test]
fn xnames_follow_omnia_as_far_as_smd_takes_them() {
    let rows: Vec<_> = (0..802).map(|at| [0, 1000 + at, at, at, at]).collect();
    let xnames = plan(&fleet(&rows), &Records::default()).xnames;
    assert_eq!(
        [0, 123, 799, 801].map(|at| &xnames[at]),
        ["x1000c0s0b0n0", "x1000c1s2b3n0", "x1000c7s9b9n0", "x1001c0s0b1n0"]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_file_can_follow_any_other(files in prop::collection::vec(rows(), 1..4)) {
        let (mut records, mut known) = (Records::default(), BTreeMap::new());
        for fleet in files.iter().map(|rows| fleet(rows)) {
            let step = plan(&fleet, &records);
            prop_assert!(step.preview.findings.is_empty(), "{:?}", step.preview.findings);
            records = stored(&step);
            let selection = Selection::of(&records);
            for (server, xname) in fleet.servers().zip(&step.xnames) {
                prop_assert!(known.get(&server.tag).is_none_or(|before| before == xname));
                prop_assert_eq!(&selection.winner(xname).unwrap().1.name, &server.group);
            }
            known = fleet.servers().map(|it| it.tag.clone()).zip(step.xnames).collect();
            let nids: BTreeSet<_> = records.components.values().filter_map(|it| it.nid).collect();
            prop_assert_eq!([nids.len(), records.interfaces.len() / 2, records.components.len() / 2], [fleet.rows.len(); 3]);
            prop_assert!(plan(&fleet, &records).phases.is_empty());
        }
        prop_assert_eq!(format!("{:?}", plan(&Fleet::default(), &records).wanted), format!("{:?}", Records::default()));
    }
}
