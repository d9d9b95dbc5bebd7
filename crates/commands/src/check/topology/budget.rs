//! Bounds the work on ClusterClasses. Each pool multiplies the class, and each patch or default a value, so a small file
//! could otherwise ask for any amount.

use std::cell::Cell;

use serde_json::Value;

/// In values that are looked at. Our own class and a cluster's variables have about 1,500.
const WHOLE: usize = 30_000_000;
/// A value that is kept takes memory too.
const KEPT: usize = 20;

pub const SPENT: &str = "the ClusterClasses expand to too much; check fewer clusters at a time";

pub struct Budget(Cell<usize>);

impl Default for Budget {
    fn default() -> Self {
        Self(Cell::new(WHOLE))
    }
}

impl Budget {
    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }

    /// Says whether there was enough left.
    pub fn spend(&self, amount: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(amount));
        !self.is_spent()
    }

    pub fn read(&self, value: &Value) -> bool {
        !self.is_spent() && self.spend(size(value))
    }

    pub fn keep(&self, value: &Value) -> bool {
        !self.is_spent() && self.spend(size(value) * KEPT)
    }
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / 32,
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.iter().map(|(name, value)| name.len() / 32 + size(value)).sum(),
        _ => 0,
    }
}
