//! What objects say about themselves. Conditions are output: no decision is made by a reason or a message.

pub mod conditions;
pub mod failures;
pub mod reasons;
