//! Seeded chance.

use bringup_model::Json;
use serde_json::Value;

use crate::objects::With;

/// `BRINGUP_FUZZ=SEED:TIMES` gives another seed, and that many times the usual rounds.
pub(crate) fn dice_and_rounds(usual: usize) -> (Dice, usize) {
    let asked = std::env::var("BRINGUP_FUZZ").unwrap_or_else(|_| "1:1".to_owned());
    let (seed, times) = asked.split_once(':').unwrap();
    (Dice(seed.parse().unwrap()), usual * times.parse::<usize>().unwrap())
}

/// SplitMix64, so that every run tries the same cases.
pub(crate) struct Dice(pub(crate) u64);

impl Dice {
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        usize::try_from((mixed ^ (mixed >> 31)) >> 33).unwrap() % bound
    }

    pub(crate) fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub(crate) fn pick(&mut self, choices: &Value) -> Value {
        choices[self.below(choices.items("").len())].clone()
    }

    /// Sets each field of the table, one time in `odds`, to one of its values.
    pub(crate) fn vary(&mut self, mut value: Value, odds: usize, table: &Value) -> Value {
        for (path, choices) in table.entries("") {
            if self.one_in(odds) {
                value = value.with(path, self.pick(choices));
            }
        }
        value
    }
}
