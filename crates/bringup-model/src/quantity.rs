//! Kubernetes quantities, such as `100m` and `1.5Gi`, with exact arithmetic.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

use serde_json::Value;

const NANOS: i128 = 1_000_000_000;
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// Finer parts than a billionth round up, as they do in Kubernetes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity {
    nanos: i128,
}

impl Quantity {
    pub const ZERO: Self = Self { nanos: 0 };

    pub fn whole(number: i64) -> Self {
        Self { nanos: i128::from(number) * NANOS }
    }

    /// A quantity may be written as a string or as a number.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Self::parse(text.trim()),
            Value::Number(number) => Self::parse(&number.to_string()),
            _ => None,
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let position = |suffixes: &[&str]| (0..).zip(suffixes).find(|(_, other)| **other == suffix).map(|(at, _)| at);
        let (factor, exponent): (u128, i64) = match (position(&BINARY), position(&DECIMAL)) {
            (Some(at), _) => (1 << (10 * (at + 1)), 0),
            (_, Some(at)) => (1, 3 * at - 9),
            _ => (1, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()),
        };
        let shift = exponent + 9 - i64::try_from(fraction.len()).ok()?;
        let scale = 10_u128.saturating_pow(u32::try_from(shift.unsigned_abs()).ok()?);
        let scaled = digits.saturating_mul(factor);
        let nanos = if shift < 0 { scaled.div_ceil(scale) } else { scaled.saturating_mul(scale) };
        let nanos = i128::try_from(nanos).unwrap_or(i128::MAX);
        Some(Self { nanos: if text.starts_with('-') { -nanos } else { nanos } })
    }

    /// How many whole times `part` fits in this, if `part` is positive.
    pub fn times_holding(self, part: Self) -> Option<u64> {
        (part.nanos > 0).then(|| u64::try_from((self.nanos / part.nanos).max(0)).unwrap_or(u64::MAX))
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_add(other.nanos) }
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_sub(other.nanos) }
    }
}

impl Mul<u64> for Quantity {
    type Output = Self;

    fn mul(self, times: u64) -> Self {
        Self { nanos: self.nanos.saturating_mul(times.into()) }
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}

/// The shortest spelling with a whole number.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimal = (0..).zip(DECIMAL).map(|(at, suffix)| (1000_i128.pow(at), suffix));
        let binary = (1..).zip(BINARY).map(|(at, suffix)| (NANOS << (10 * at), suffix));
        let exact = decimal.chain(binary).filter(|(unit, _)| self.nanos % unit == 0);
        let shortest = exact.map(|(unit, suffix)| format!("{}{suffix}", self.nanos / unit)).min_by_key(String::len);
        f.write_str(&shortest.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (one, other) in [("0.5", "500m"), ("1.5Gi", "1536Mi"), ("1e3", "1k"), ("+.1", "100m"), ("0.1n", "1n")] {
            assert_eq!(Quantity::parse(one).unwrap(), Quantity::parse(other).unwrap());
        }
        assert_eq!(Quantity::parse("1.5Gi").unwrap().to_string(), "1536Mi");
    }

    #[test]
    fn other_units_are_refused() {
        for text in ["", "1GB", "1K", "Mi", "1 Gi", "1.2.3", "1e", "--1"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn printing_loses_nothing(text in "-?[0-9]{1,9}(\\.[0-9]{1,4})?(n|u|m|k|M|G|Ki|Mi|Ti|e-?[0-9])?") {
            let quantity = Quantity::parse(&text).unwrap();
            prop_assert_eq!(Quantity::parse(&quantity.to_string()), Some(quantity));
        }
    }
}
