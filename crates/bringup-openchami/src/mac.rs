use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Mac([u8; 6]);

impl Mac {
    /// Six pairs of hexadecimal digits, joined all by colons or all by hyphens.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut pairs = text.split(if text.contains(':') { ':' } else { '-' });
        let mut bytes = [0; 6];
        for byte in &mut bytes {
            let pair = pairs.next().filter(|it| it.len() == 2 && it.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
            *byte = u8::from_str_radix(pair, 16).ok()?;
        }
        pairs.next().is_none().then_some(Self(bytes))
    }

    /// What tools print where they found no address.
    pub(crate) fn is_placeholder(self) -> bool {
        self.0 == [0; 6] || self.0 == [0xff; 6]
    }

    /// As SMD names an interface.
    pub(crate) fn id(self) -> String {
        self.to_string().replace(':', "")
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, rest @ ..] = self.0;
        write!(f, "{first:02x}")?;
        rest.iter().try_for_each(|byte| write!(f, ":{byte:02x}"))
    }
}
