//! The key `verify`.

use std::ops::Range;

use bringup_model::{Quantity, Verification};

use crate::field::Field;

const KEYS: &[&str] =
    &["image", "namespace", "resources", "env", "minBandwidth", "tolerance", "size", "topologyLabel", "pod"];

pub(super) fn read(field: Field<'_>) -> Verification {
    let record = field.record(KEYS);
    let named = |field: Field<'_>| field.key.to_owned();
    let size = |field: Field<'_>| amount(field, 1024, "a size of at least `1Ki`, such as `4Gi`");
    Verification {
        image: record.text("image"),
        namespace: record.get("namespace").and_then(Field::name),
        resources: record.entries("resources").filter_map(|it| Some((named(it), amount(it, 0, "a count")?))).collect(),
        env: record.entries("env").filter_map(|it| Some((named(it), it.text()?))).collect(),
        min_bandwidth: record.get("minBandwidth").and_then(|it| number(it, 0.0..f64::MAX, "a number of GB/s")),
        tolerance: record
            .get("tolerance")
            .and_then(|it| number(it, 1.0..100.0, "a percentage from 1 to 99, without `%`")),
        size: record.get("size").and_then(size),
        topology_label: record.text("topologyLabel"),
        pod: record.get("pod").and_then(|it| Some(it.spanned(it.free_map()?))),
    }
}

fn number(field: Field<'_>, range: Range<f64>, form: &str) -> Option<f64> {
    field.text()?.parse().ok().filter(|number| range.contains(number)).or_else(|| field.expected(form))
}

fn amount(field: Field<'_>, least: u64, form: &str) -> Option<u64> {
    let whole = Quantity::parse(&field.text()?).filter(|it| *it >= Quantity::ZERO);
    whole.and_then(|it| it.times_holding(Quantity::whole(1))).filter(|it| *it >= least).or_else(|| field.expected(form))
}
