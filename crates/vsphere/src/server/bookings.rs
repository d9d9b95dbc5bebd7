//! The clones that are under way. vCenter's figures do not show them yet, so each choice of a place counts them in.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::MoRef;

/// What one clone will take, and where.
#[derive(Debug, Default)]
pub struct Load {
    pub vm: String,
    /// See [`Siblings::group`](crate::Siblings::group).
    pub group: String,
    pub template: Option<MoRef>,
    pub datastore: MoRef,
    pub bytes: i64,
    pub host: Option<MoRef>,
    pub memory_mib: i64,
}

/// A clone counts against its host and datastore for as long as this is kept.
#[derive(Clone, Debug)]
pub struct Booking(pub(crate) Arc<Load>);

#[derive(Default)]
pub struct Bookings(Mutex<Vec<Weak<Load>>>);

impl Bookings {
    /// `choose` sees every other booking, and none is made meanwhile.
    pub fn make(&self, choose: impl FnOnce(&[Arc<Load>]) -> Option<Load>) -> Option<Booking> {
        let mut all = self.0.lock();
        all.retain(|load| load.strong_count() > 0);
        let load = Arc::new(choose(&all.iter().filter_map(Weak::upgrade).collect::<Vec<_>>())?);
        all.push(Arc::downgrade(&load));
        Some(Booking(load))
    }

    pub fn has_clone_of(&self, template: &MoRef) -> bool {
        self.0.lock().iter().filter_map(Weak::upgrade).any(|load| load.template.as_ref() == Some(template))
    }
}
