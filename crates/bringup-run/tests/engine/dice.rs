//! Seeded choices.

use std::ops::Range;
use std::time::Duration;

pub(crate) struct Dice(pub(crate) u64);

impl Dice {
    pub(crate) fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        usize::try_from(self.0 >> 33).unwrap() % limit
    }

    pub(crate) fn one_in(&mut self, number: usize) -> bool {
        self.below(number) == 0
    }

    pub(crate) fn millis(&mut self, limit: usize) -> Duration {
        Duration::from_millis(self.below(limit) as u64)
    }
}

/// `BRINGUP_FUZZ=7:50` asks for other seeds, and fifty times as many.
pub(crate) fn seeds(count: u64) -> Range<u64> {
    let setting = std::env::var("BRINGUP_FUZZ").unwrap_or_else(|_| "0:1".to_owned());
    let (seed, factor) = setting.split_once(':').unwrap_or((&setting, "1"));
    let first = seed.parse::<u64>().unwrap() << 32;
    first..first + count * factor.parse::<u64>().unwrap()
}
