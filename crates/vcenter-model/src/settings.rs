//! What a run may choose: the address, the accounts, how long things take and what goes wrong.

use std::{collections::BTreeMap, ops::RangeInclusive};

use capv_vsphere::{Login, Trust};

pub const SERVER: &str = "vcenter.test";
pub const USERNAME: &str = "capv@vsphere.local";
pub const PASSWORD: &str = "model-password-7f3a";
/// The SHA-256 thumbprint of the certificate that the server is taken to present.
pub const FINGERPRINT: &str =
    "5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A:5A";

/// A login that the default [`Settings`] accept.
pub fn login() -> Login {
    Login { server: SERVER.into(), username: USERNAME.into(), password: PASSWORD.into(), trust: Trust::default() }
}

/// A range of milliseconds, from which each duration is drawn.
pub type Millis = RangeInclusive<u64>;

#[derive(Clone, Debug)]
pub struct Settings {
    pub seed: u64,
    /// The host, with the port unless it is 443. No other name resolves.
    pub server: String,
    /// Passwords, by user name.
    pub accounts: BTreeMap<String, String>,
    /// Of a request, and again of its reply.
    pub latency: Millis,
    /// Added to a request or reply that is late.
    pub lateness: Millis,
    pub clone_time: Millis,
    /// Of every task but a clone.
    pub task_time: Millis,
    /// From power-on until the guest reports its addresses.
    pub boot_time: Millis,
    pub shutdown_time: Millis,
    pub has_drs: bool,
    /// Without VMware Tools a guest runs, and vCenter knows nothing of it.
    pub has_guest_tools: bool,
    pub faults: Faults,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 0,
            server: SERVER.into(),
            accounts: [(USERNAME.into(), PASSWORD.into())].into(),
            latency: 1..=20,
            lateness: 5_000..=90_000,
            clone_time: 2_000..=40_000,
            task_time: 100..=3_000,
            boot_time: 5_000..=30_000,
            shutdown_time: 2_000..=20_000,
            has_drs: true,
            has_guest_tools: true,
            faults: Faults::default(),
        }
    }
}

/// How often each fault strikes, per thousand chances. By default none does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    pub lost_request: u32,
    pub lost_reply: u32,
    pub late_request: u32,
    pub late_reply: u32,
    /// Per call.
    pub lapsed_session: u32,
    pub failed_task: u32,
    /// Half of the forgotten tasks take effect.
    pub forgotten_task: u32,
    /// The new VM is listed from the start of its clone, with a name and no configuration.
    pub early_clone: u32,
    /// The guest accepts a shutdown request and keeps running.
    pub ignored_shutdown: u32,
}

/// When a request or reply is lost, the caller sees either a broken connection or silence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallFault {
    LostRequest,
    LostReply,
    /// It arrives even if the caller has given up. The caller may see a broken connection long before.
    LateRequest,
    LateReply,
    /// The caller's session ends just before the request arrives.
    LapsedSession,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskFault {
    /// It ends with an error and changes nothing.
    Fails,
    /// It vanishes in place of ending, as when vCenter restarts.
    Forgotten { takes_effect: bool },
}
