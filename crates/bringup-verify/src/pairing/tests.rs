//! The pairing against a model in which the truth is known.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Debug, Default)]
struct World {
    racks: Vec<usize>,
    /// With their share of the usual bandwidth. At 0, the test fails.
    bad: BTreeMap<usize, f64>,
    bad_uplink: Option<usize>,
    bad_switch: Option<usize>,
}

impl World {
    fn bandwidth(&self, [a, b]: Pair) -> Option<f64> {
        let (racks, share) = ([self.racks[a], self.racks[b]], |node| self.bad.get(&node).copied().unwrap_or(1.0));
        let is_hit = |rack: Option<usize>| racks.iter().any(|it| Some(*it) == rack);
        let way = if is_hit(self.bad_switch) || racks[0] != racks[1] && is_hit(self.bad_uplink) { 0.3 } else { 1.0 };
        let noise = f64::from(u8::try_from((a * 31 + b * 17) % 10).unwrap()) / 100.0;
        Some(400.0 * share(a).min(share(b)).min(way) * (1.0 - noise)).filter(|it| *it > 0.0)
    }

    /// Also gives the round of each wave.
    fn verify(&self) -> (Pairing, Vec<Round>) {
        let (mut pairing, mut rounds) = (Pairing::new(&self.racks, 0.8, 0.0), Vec::new());
        while let Some((round, pairs)) = pairing.next() {
            assert_eq!(
                pairs.iter().flatten().collect::<BTreeSet<_>>().len(),
                2 * pairs.len(),
                "a node runs twice at once"
            );
            pairs.into_iter().for_each(|pair| pairing.record(round, pair, self.bandwidth(pair)));
            rounds.push(round);
        }
        (pairing, rounds)
    }
}

fn with(judgement: &Judgement, standing: Standing) -> Vec<usize> {
    judgement.nodes.iter().filter(|it| it.1 == standing).map(|it| it.0).collect()
}

fn flat(nodes: usize, bad: &[(usize, f64)]) -> World {
    World { racks: vec![0; nodes], bad: bad.iter().copied().collect(), ..World::default() }
}

fn faults(most: usize) -> impl Strategy<Value = Vec<(Index, f64)>> {
    prop::collection::vec((any::<Index>(), prop_oneof![Just(0.0), 0.05..0.65]), 0..=most)
}

fn place(faults: &[(Index, f64)], nodes: usize, most: usize) -> BTreeMap<usize, f64> {
    faults.iter().take(most).map(|(index, share)| (index.index(nodes), *share)).collect()
}

fn sizes() -> impl Strategy<Value = usize> {
    prop_oneof![6 => 1..12_usize, 3 => 12..100_usize, 1 => 900..=1000_usize]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_few_bad_nodes_are_named_in_two_rounds(nodes in sizes(), faults in faults(40)) {
        let most = if nodes == 3 { 1 } else { (nodes / 2).saturating_sub(1).min(nodes.div_ceil(4)) };
        let world = World { bad: place(&faults, nodes, most), ..flat(nodes, &[]) };
        let (pairing, rounds) = world.verify();
        let judgement = pairing.judge();
        prop_assert_eq!(with(&judgement, Standing::Bad), world.bad.keys().copied().collect::<Vec<_>>());
        prop_assert!(with(&judgement, Standing::Unclear).is_empty() && judgement.paths.is_empty());
        prop_assert!(rounds.is_sorted() && !rounds.contains(&Round::Across) && rounds.len() <= 5, "{rounds:?}");
        prop_assert!((0..nodes).all(|node| pairing.tries(node, Round::Second) <= 1));
    }

    #[test]
    fn no_good_node_is_blamed_whatever_is_wrong(
        nodes in sizes(), rack in 1..20_usize, faults in faults(60), uplink in 0..8_usize, switch in 0..8_usize,
    ) {
        let racks = (0..nodes).map(|node| node / rack).collect();
        let world = World { racks, bad: place(&faults, nodes, 60), bad_uplink: Some(uplink), bad_switch: Some(switch) };
        let (pairing, _) = world.verify();
        let judgement = pairing.judge();
        let is_faulty = |node: &usize| world.bad.contains_key(node) || world.racks[*node] == switch;
        // Where most are slow, the fastest of the slow pass for good, and prove nothing.
        if pairing.median() > Some(350.0) {
            prop_assert!(with(&judgement, Standing::Bad).iter().all(is_faulty), "{judgement:?}");
        }
        for (node, standing) in judgement.nodes {
            prop_assert!(world.bad.get(&node) != Some(&0.0) || !matches!(standing, Standing::Good { .. }), "{node} is dead");
        }
    }

    #[test]
    fn a_bad_switch_is_told_from_a_bad_node(
        racks in 4..60_usize, size in 6..18_usize, at: Index, is_uplink: bool, faults in faults(1),
    ) {
        let (nodes, rack) = (racks * size, at.index(racks));
        let mut world = World { racks: (0..nodes).map(|node| node / size).collect(), ..World::default() };
        world.bad = place(&faults, nodes, 1);
        world.bad.retain(|node, _| node / size != rack);
        *(if is_uplink { &mut world.bad_uplink } else { &mut world.bad_switch }) = Some(rack);
        let judgement = world.verify().0.judge();
        prop_assert_eq!(with(&judgement, Standing::Bad), world.bad.keys().copied().collect::<Vec<_>>());
        let fault = if is_uplink { DomainFault::Uplink } else { DomainFault::Switch };
        prop_assert_eq!(judgement.domains, [(rack * size, fault)]);
    }
}

#[test]
fn it_says_so_when_it_cannot_tell() {
    assert_eq!(with(&flat(2, &[(0, 0.0)]).verify().0.judge(), Standing::Unclear), [0, 1]);
    assert_eq!(with(&flat(4, &[(0, 0.0), (3, 0.0)]).verify().0.judge(), Standing::Unclear), [0, 1, 2, 3]);
    assert_eq!(with(&flat(1, &[]).verify().0.judge(), Standing::Alone), [0]);
    let two_racks = World { racks: vec![0, 0, 0, 1, 1, 1], bad_uplink: Some(1), ..World::default() };
    assert_eq!(two_racks.verify().0.judge().domains, [(0, DomainFault::Unclear), (3, DomainFault::Unclear)]);
    let most: Vec<_> = (0..7).map(|node| (node, 0.5)).collect();
    assert!(flat(10, &most).verify().0.judge().far_ahead.is_some());
}

#[test]
fn a_pair_that_fails_once_blames_neither_node() {
    let mut pairing = Pairing::new(&[(); 6], 0.8, 0.0);
    while let Some((round, pairs)) = pairing.next() {
        pairs.into_iter().for_each(|pair| pairing.record(round, pair, (pair != [0, 1]).then_some(400.0)));
    }
    let judgement = pairing.judge();
    assert_eq!((with(&judgement, Standing::Good { is_cut_off: false }).len(), judgement.paths), (6, vec![[0, 1]]));
}
