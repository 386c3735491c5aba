//! Versions as vendors write them.

use std::fmt;

/// The leading numbers of `v1.33.4-gke.1245000`, `24.04` or `6.8.0-1028-generic`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let numeric = text.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
        let mut numbers = numeric.split('.').map_while(|part| part.parse().ok());
        Some(Self::new(numbers.next()?, numbers.next().unwrap_or_default(), numbers.next().unwrap_or_default()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendor_suffixes_are_ignored() {
        assert_eq!(Version::parse("v1.33.4-gke.1245000"), Some(Version::new(1, 33, 4)));
        assert_eq!(Version::parse("1.30+"), Some(Version::new(1, 30, 0)));
        assert_eq!(Version::parse("latest"), None);
    }
}
