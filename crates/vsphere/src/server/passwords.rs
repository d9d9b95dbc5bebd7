//! Pausing between attempts with a rejected password, so that many machines cannot lock the account.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    Endpoint, Error, Result,
    digest::{Digest, digest},
};

/// Attempts fall at 0, 2 and 7 minutes, and every 5 after that.
const FIRST_PAUSE: Duration = Duration::from_secs(120);
const LATER_PAUSE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Passwords(Mutex<BTreeMap<Digest, Arc<LoginThrottle>>>);

impl Passwords {
    /// Logins share a throttle if they send the same credential to the same URL and API, whatever their trust. Another
    /// path, scheme or API may be another service, whose rejection or silence says nothing about the password.
    pub fn throttle(&self, endpoint: &Endpoint, api: &str, username: &str, password: &str) -> Arc<LoginThrottle> {
        self.prune();
        let key = digest(endpoint.route().into_iter().chain([api, username, password]));
        let new = || LoginThrottle {
            server: endpoint.name.clone(),
            lock: Default::default(),
            blocked_until: Mutex::default(),
        };
        self.0.lock().entry(key).or_insert_with(|| Arc::new(new())).clone()
    }

    /// Forgets what is neither in use nor recently rejected, and says whether anything is left.
    pub fn prune(&self) -> bool {
        let mut throttles = self.0.lock();
        let recent =
            |throttle: &LoginThrottle| throttle.blocked_until.lock().is_some_and(|until| until.elapsed() < LATER_PAUSE);
        throttles.retain(|_, throttle| Arc::strong_count(throttle) > 1 || recent(throttle));
        !throttles.is_empty()
    }
}

/// Lets the logins with one password try it one at a time, and not at all for a while after a rejection.
pub struct LoginThrottle {
    server: String,
    lock: tokio::sync::Mutex<()>,
    blocked_until: Mutex<Option<Instant>>,
}

impl LoginThrottle {
    pub fn check(&self) -> Result<()> {
        match self.blocked_until.lock().map(|until| until.saturating_duration_since(Instant::now())) {
            Some(retry_in) if !retry_in.is_zero() => {
                Err(Error::LoginRejected { server: self.server.clone(), retry_in })
            }
            _ => Ok(()),
        }
    }

    /// Runs `login` unless the password was rejected a short while ago. It gives `None` for a rejection.
    pub async fn attempt<T, F: Future<Output = Result<Option<T>>>>(&self, login: impl FnOnce() -> F) -> Result<T> {
        let _attempting = self.lock.lock().await;
        self.check()?;
        let outcome = login().await?;
        let mut blocked_until = self.blocked_until.lock();
        let retry_in = if blocked_until.is_some() { LATER_PAUSE } else { FIRST_PAUSE };
        *blocked_until = outcome.is_none().then(|| Instant::now() + retry_in);
        outcome.ok_or_else(|| Error::LoginRejected { server: self.server.clone(), retry_in })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_password_is_tried_at_most_three_times_in_five_minutes() {
        let (passwords, endpoint) = (Passwords::default(), Endpoint::parse("vc").unwrap());
        let mut pauses = Vec::new();
        for _ in 0..3 {
            let throttle = passwords.throttle(&endpoint, "SOAP", "me", "secret");
            let Err(Error::LoginRejected { retry_in, .. }) = throttle.attempt(|| async { Ok(None::<()>) }).await else {
                panic!("the login was not rejected");
            };
            pauses.push(retry_in);
            assert!(throttle.attempt(|| async { Ok(Some(())) }).await.is_err(), "tried during the pause");
            *throttle.blocked_until.lock() = Some(Instant::now());
        }
        assert_eq!(pauses, [120, 300, 300].map(Duration::from_secs));
        assert_eq!(
            passwords.throttle(&endpoint, "SOAP", "me", "secret").attempt(|| async { Ok(Some(1)) }).await,
            Ok(1)
        );
        assert!(!passwords.prune(), "a password that works is still remembered");
    }
}
