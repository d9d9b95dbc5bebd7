//! Holding off a rejected password, so that many machines cannot lock the account.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{Error, Result};

/// Attempts fall at 0, 2 and 7 minutes, and every 5 after that.
const FIRST_HOLD: Duration = Duration::from_secs(120);
const LATER_HOLD: Duration = Duration::from_secs(300);

/// By a digest of user name and password.
#[derive(Default)]
pub struct Passwords(Mutex<HashMap<[u8; 32], Arc<Gate>>>);

impl Passwords {
    pub fn gate(&self, server: &str, credential: [u8; 32]) -> Arc<Gate> {
        self.prune();
        let new = || Arc::new(Gate { server: server.into(), turn: Default::default(), held_until: Mutex::default() });
        self.0.lock().entry(credential).or_insert_with(new).clone()
    }

    /// Forgets what is neither in use nor recently rejected, and says whether anything is left.
    pub fn prune(&self) -> bool {
        let mut gates = self.0.lock();
        let recent = |gate: &Gate| gate.held_until.lock().is_some_and(|until| until.elapsed() < LATER_HOLD);
        gates.retain(|_, gate| Arc::strong_count(gate) > 1 || recent(gate));
        !gates.is_empty()
    }
}

/// Every use of one password passes here, one at a time.
pub struct Gate {
    server: String,
    turn: tokio::sync::Mutex<()>,
    held_until: Mutex<Option<Instant>>,
}

impl Gate {
    pub fn check(&self) -> Result<()> {
        match self.held_until.lock().map(|until| until.saturating_duration_since(Instant::now())) {
            Some(retry_in) if !retry_in.is_zero() => {
                Err(Error::LoginRejected { server: self.server.clone(), retry_in })
            }
            _ => Ok(()),
        }
    }

    /// Runs `login` unless the password is held off. It gives `None` for a rejection.
    pub async fn attempt<T>(&self, login: impl Future<Output = Result<Option<T>>>) -> Result<T> {
        let _turn = self.turn.lock().await;
        self.check()?;
        let outcome = login.await?;
        let mut held_until = self.held_until.lock();
        let retry_in = if held_until.is_some() { LATER_HOLD } else { FIRST_HOLD };
        *held_until = outcome.is_none().then(|| Instant::now() + retry_in);
        outcome.ok_or_else(|| Error::LoginRejected { server: self.server.clone(), retry_in })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_password_is_tried_at_most_three_times_in_five_minutes() {
        let passwords = Passwords::default();
        let mut holds = Vec::new();
        for _ in 0..3 {
            let gate = passwords.gate("vc", [0; 32]);
            let Err(Error::LoginRejected { retry_in, .. }) = gate.attempt(async { Ok(None::<()>) }).await else {
                panic!("the login was not rejected");
            };
            holds.push(retry_in);
            assert!(gate.attempt(async { Ok(Some(())) }).await.is_err(), "tried while held off");
            *gate.held_until.lock() = Some(Instant::now());
        }
        assert_eq!(holds, [120, 300, 300].map(Duration::from_secs));
        assert_eq!(passwords.gate("vc", [0; 32]).attempt(async { Ok(Some(1)) }).await, Ok(1));
        assert!(!passwords.prune(), "a password that works is still remembered");
    }
}
