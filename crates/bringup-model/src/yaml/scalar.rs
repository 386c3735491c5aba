//! What an unquoted scalar means.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// kubectl and Helm, which both use `sigs.k8s.io/yaml`.
    Kubernetes,
    /// PyYAML, except that a date stays a string.
    Ansible,
}

impl Dialect {
    /// The value of an unquoted scalar, or `None` where it is a string.
    ///
    /// JSON has no infinity and no NaN, so `.inf` and `.nan` stay strings.
    pub fn resolve(self, text: &str) -> Option<Value> {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true.into()),
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false.into()),
            "y" | "Y" | "n" | "N" if self == Self::Kubernetes => Some(text.eq_ignore_ascii_case("y").into()),
            _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => None,
            _ if self == Self::Kubernetes => go_number(text),
            _ => python_number(text),
        }
    }
}

fn split_sign(text: &str) -> (i128, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn integer(sign: i128, digits: &str, radix: u32) -> Option<Value> {
    digits.chars().all(|c| c.is_digit(radix)).then_some(())?;
    serde_json::Number::from_i128(sign * i128::from_str_radix(digits, radix).ok()?).map(Value::Number)
}

fn float(text: &str) -> Option<f64> {
    text.chars().all(|c| c.is_ascii_digit() || "+-.eE".contains(c)).then_some(())?;
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn go_number(text: &str) -> Option<Value> {
    let plain = if text.starts_with("._") { text.to_owned() } else { text.replace('_', "") };
    let (sign, digits) = split_sign(&plain);
    let whole = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => integer(sign, &digits[2..], 16),
        [b'0', b'o' | b'O', ..] => integer(sign, &digits[2..], 8),
        [b'0', b'b' | b'B', ..] => integer(sign, &digits[2..], 2),
        [b'0', ..] => integer(sign, digits, 8),
        _ => integer(sign, digits, 10),
    };
    // Go writes a whole float to JSON without a fraction, so the server takes `1e3` for an integer.
    whole.or_else(|| float(&plain).map(|number| number.to_string().parse::<i64>().map_or(number.into(), Value::from)))
}

fn python_number(text: &str) -> Option<Value> {
    if split_sign(text).1.starts_with('_') || text.starts_with("._") {
        return None;
    }
    let plain = text.replace('_', "");
    let (sign, digits) = split_sign(&plain);
    match digits.as_bytes() {
        _ if digits.contains(':') => sexagesimal(sign, digits),
        [b'0', b'x', ..] => integer(sign, &digits[2..], 16),
        [b'0', b'b', ..] => integer(sign, &digits[2..], 2),
        [b'.', ..] if plain != digits => None,
        _ if digits.contains('.') => {
            let exponent_has_sign = digits.split_once(['e', 'E']).is_none_or(|(_, rest)| rest.starts_with(['+', '-']));
            float(&plain).filter(|_| exponent_has_sign).map(Value::from)
        }
        [b'0', ..] => integer(sign, digits, 8),
        _ => integer(sign, digits, 10),
    }
}

/// `1:30` is 90, and `1:30.5` is 90.5.
fn sexagesimal(sign: i128, digits: &str) -> Option<Value> {
    let (whole, fraction) = digits.split_once('.').map_or((digits, None), |(whole, fraction)| (whole, Some(fraction)));
    let mut places = whole.split(':');
    let first = places.next().filter(|first| fraction.is_some() || !first.starts_with('0'))?;
    let total = places.try_fold(integer(1, first, 10)?.as_i64()?, |total, place| {
        let place = integer(1, place, 10)?.as_i64().filter(|value| place.len() <= 2 && *value < 60)?;
        total.checked_mul(60)?.checked_add(place)
    })?;
    match fraction {
        None => integer(sign, &total.to_string(), 10),
        Some(fraction) if fraction.chars().all(|c| c.is_ascii_digit()) => {
            float(&format!("{}{total}.{fraction}", if sign < 0 { "-" } else { "" })).map(Value::from)
        }
        Some(_) => None,
    }
}
