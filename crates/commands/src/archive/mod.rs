//! What `backup` and `restore` share: objects of any kind, the form in which they are saved, and their order.

pub(crate) mod api;
mod item;
pub(crate) mod order;
pub(crate) mod portable;
#[cfg(test)]
pub(crate) mod testing;

pub use item::Id;
pub(crate) use item::{Item, Items, Owner, kind};
