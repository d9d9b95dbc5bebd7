//! Kubernetes quantities, and their exact conversion to vSphere's units.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// An amount such as `2G` or `512Mi`. It is written back as it was read, and compared by value.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "a quantity, as a whole number or a string")]
pub enum Quantity {
    Int(i64),
    String(String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    #[error("{0:?} is not a quantity such as 2G or 512Mi")]
    Malformed(String),
    #[error("{0:?} is too large")]
    TooLarge(String),
}

const NANOS: i128 = 1_000_000_000;

impl Quantity {
    /// Hertz as whole MHz, rounded up. Zero is `None`, because it means unset.
    pub fn mhz(&self) -> Result<Option<i64>, QuantityError> {
        self.in_units_of(1_000_000)
    }

    /// Bytes as whole MiB, rounded up. Zero is `None`, because it means unset.
    pub fn mib(&self) -> Result<Option<i64>, QuantityError> {
        self.in_units_of(1 << 20)
    }

    pub fn is_zero(&self) -> bool {
        self.nanos() == Ok(0)
    }

    fn in_units_of(&self, unit: i128) -> Result<Option<i64>, QuantityError> {
        let nanos = self.nanos()?;
        let rounded_up = -(-nanos).div_euclid(unit * NANOS);
        let units = i64::try_from(rounded_up).map_err(|_| QuantityError::TooLarge(self.to_string()))?;
        Ok((nanos != 0).then_some(units))
    }

    /// The value in billionths, the finest step that Kubernetes keeps, rounded away from zero as it does.
    fn nanos(&self) -> Result<i128, QuantityError> {
        let text = match self {
            Self::Int(value) => return Ok(i128::from(*value) * NANOS),
            Self::String(text) => text.as_str(),
        };
        let malformed = || QuantityError::Malformed(text.to_owned());
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = unsigned.strip_suffix(suffix).ok_or_else(malformed)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return Err(malformed());
        }
        let (power_of_two, power_of_ten) = scale(suffix).ok_or_else(malformed)?;

        // Long multiplication, lowest digit first, because the number may have any length.
        let mut digits = Vec::new();
        let mut carry = 0_u128;
        let mut input = whole.bytes().chain(fraction.bytes()).rev().peekable();
        while input.peek().is_some() || carry > 0 {
            carry += input.next().map_or(0, |digit| u128::from(digit - b'0') << power_of_two);
            digits.push((carry % 10) as u8);
            carry /= 10;
        }

        let too_large = || QuantityError::TooLarge(text.to_owned());
        let (mut nanos, mut remainder) = (0_i128, false);
        for (place, digit) in (i64::from(power_of_ten) + 9 - fraction.len() as i64..).zip(digits) {
            match u32::try_from(place) {
                _ if digit == 0 => {}
                // Places up to 36 sum to less than 10^37, which leaves an i128 room to spare.
                Ok(place @ ..=36) => nanos += i128::from(digit) * 10_i128.pow(place),
                _ if place < 0 => remainder = true,
                _ => return Err(too_large()),
            }
        }
        nanos += i128::from(remainder);
        Ok(if text.starts_with('-') { -nanos } else { nanos })
    }
}

/// The powers of two and of ten that a suffix stands for.
fn scale(suffix: &str) -> Option<(u32, i32)> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    let binary = BINARY.into_iter().zip((10..).step_by(10).map(|power| (power, 0)));
    let decimal = DECIMAL.into_iter().zip((-9..).step_by(3).map(|power| (0, power)));
    match binary.chain(decimal).find(|(name, _)| *name == suffix) {
        Some((_, powers)) => Some(powers),
        None => Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        // An error holds the text, so amounts that have no value are compared by their spelling.
        self.nanos() == other.nanos()
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(formatter),
            Self::String(text) => text.fmt(formatter),
        }
    }
}

impl From<&str> for Quantity {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Quantity {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl From<i64> for Quantity {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "x-kubernetes-int-or-string": true,
            "pattern": r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$",
        })
    }
}
