//! Which account may go to which server under what trust, and the logins that follow from that.
//!
//! [`policy::authorize`] is the only place where a [`capv_vsphere::Login`] is made. [`Logins`] gives it what a
//! [`Directory`] finds: for the manager that is [`Accounts`], which reads the caches.

mod account;
mod accounts;
mod directory;
pub mod file;
pub mod inherited;
mod logins;
pub mod policy;
mod servers;
mod source;

pub use account::Account;
pub use accounts::Accounts;
pub use directory::{Directory, LoginSecret, pem_texts};
pub use inherited::InheritedServers;
pub use logins::{LoginError, Logins, user};
pub use servers::Servers;
pub use source::{AccountOf, Source, explain};
