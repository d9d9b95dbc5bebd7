//! What the logins to one host and port share. One login must not be able to stop the others through any of it.

mod bookings;
mod passwords;
mod slots;

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;

pub use bookings::{Booking, Load};
pub use passwords::{LoginThrottle, Passwords};
pub use slots::{Claim, Hold, Purpose, Slot};

use crate::{MoRef, connection::Peers, context::Context};

pub struct Server {
    pub slots: Arc<slots::Slots>,
    pub bookings: bookings::Bookings,
    pub passwords: Passwords,
    pub peers: Arc<Peers>,
    /// By compute cluster. An edit replaces a VM group's whole membership, so only one may run at a time.
    pub group_edit_locks: Mutex<BTreeMap<MoRef, Arc<tokio::sync::Mutex<()>>>>,
}

impl Server {
    pub fn new(name: &str, context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            slots: slots::Slots::new(name, context),
            bookings: bookings::Bookings::default(),
            passwords: Passwords::default(),
            peers: Arc::default(),
            group_edit_locks: Mutex::default(),
        })
    }
}
