//! Leader election on a Lease, compatible with client-go's.
//!
//! Every write carries the version that was read. A holder has expired when *this* process has seen no change for the
//! Lease's duration, so clocks need not agree. A leader's term ends before any other candidate can come to that conclusion.

mod record;
#[cfg(test)]
mod tests;

use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use kube::api::{Api, PostParams};
use record::Observed;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::{debug, info, warn};

/// Which Lease to compete for, and how patiently.
#[derive(Clone, Debug)]
pub struct Election {
    pub namespace: String,
    pub name: String,
    /// Unique to this process.
    pub identity: String,
    /// How long other candidates wait for a silent leader.
    pub lease_duration: Duration,
    /// How long a leader goes on acting without a renewal. Less than `lease_duration`.
    pub renew_deadline: Duration,
    /// The time from one attempt to the next.
    pub retry_period: Duration,
}

/// Why a leader must stop.
#[derive(Debug, thiserror::Error)]
pub enum Lost {
    #[error("the Lease is now held by {0}")]
    Taken(String),
    #[error("the Lease was not renewed in time: {0}")]
    NotRenewed(String),
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("held by {0}")]
    Held(String),
    #[error("the API server did not answer")]
    Timeout,
    #[error("{}", .0.message)]
    Refused(Box<kube::core::Status>),
    #[error(transparent)]
    Transport(kube::Error),
}

/// The right to act. It runs out on its own clock, even if the [`Elector`] is never polled again.
#[derive(Clone, Debug)]
pub struct Term(watch::Receiver<Instant>);

impl Term {
    /// Completes when the term is over.
    pub async fn ended(&self) {
        loop {
            let end = *self.0.borrow();
            if end <= Instant::now() {
                return;
            }
            sleep_until(end).await;
        }
    }
}

/// One candidate.
pub struct Elector {
    leases: Api<Lease>,
    election: Election,
    observed: Option<Observed>,
    term_end: watch::Sender<Instant>,
    /// A write whose answer never came may still have made us the holder.
    may_hold: bool,
}

impl Elector {
    /// Makes a client of its own, so that a renewal neither queues behind other calls nor hides in their retries.
    pub fn new(config: kube::Config, election: Election) -> Result<Self, kube::Error> {
        Ok(Self::with_client(crate::connect(config)?, election))
    }

    pub fn with_client(client: kube::Client, election: Election) -> Self {
        let leases = Api::namespaced(client, &election.namespace);
        Self { leases, election, observed: None, term_end: watch::Sender::new(Instant::now()), may_hold: false }
    }

    /// Waits until the Lease is ours. The term lasts only while [`Self::keep`] runs.
    pub async fn acquire(&mut self) -> Term {
        let lease = format!("{}/{}", self.election.namespace, self.election.name);
        let mut reported = String::new();
        while let Err(failure) = self.claim().await {
            let text = failure.to_string();
            match failure {
                _ if text == reported => {}
                Failure::Held(holder) => info!(lease, holder, "standing by: another manager leads"),
                Failure::Refused(status) if status.code == 409 => {
                    debug!(lease, "another candidate wrote the Lease first")
                }
                _ => warn!(lease, error = text, "cannot compete for the Lease; retrying"),
            }
            reported = text;
            sleep(self.election.retry_period.mul_f64(1.0 + fastrand::f64() / 2.0)).await;
        }
        info!(lease, identity = self.election.identity, "became the leader");
        Term(self.term_end.subscribe())
    }

    /// Renews the Lease for as long as that works.
    pub async fn keep(&mut self) -> Lost {
        let term = Term(self.term_end.subscribe());
        let mut cause = Failure::Timeout.to_string();
        let mut next = Instant::now() + self.election.retry_period;
        loop {
            let attempt = async {
                // Counted from the start of the last attempt, so one that got no answer is followed at once.
                sleep_until(next).await;
                next = Instant::now() + self.election.retry_period;
                self.renew().await
            };
            let outcome = tokio::select! {
                biased;
                () = term.ended() => return Lost::NotRenewed(cause),
                outcome = attempt => outcome,
            };
            match outcome {
                Ok(()) => cause = Failure::Timeout.to_string(),
                Err(Failure::Held(holder)) => {
                    self.term_end.send_replace(Instant::now());
                    return Lost::Taken(holder);
                }
                Err(failure) => {
                    cause = failure.to_string();
                    warn!(error = cause, "cannot renew the Lease; retrying");
                }
            }
        }
    }

    /// Frees the Lease if it is ours, so that a standby need not wait. Call it only after all work has stopped.
    pub async fn release(mut self) {
        self.term_end.send_replace(Instant::now());
        if !self.may_hold {
            return;
        }
        let mut outcome = self.vacate().await;
        // An abandoned renewal can land between the read and the write.
        if matches!(&outcome, Err(Failure::Refused(status)) if status.is_conflict()) {
            outcome = self.vacate().await;
        }
        if let Err(failure) = outcome {
            warn!(error = %failure, "cannot release the Lease; it will expire");
        }
    }

    async fn vacate(&mut self) -> Result<(), Failure> {
        let lease = self.call(self.leases.get_opt(&self.election.name)).await?;
        if let Some(lease) = lease.filter(|lease| record::holder(lease) == Some(&self.election.identity)) {
            let vacant = record::vacated(lease, crate::clock::now());
            self.call(self.leases.replace(&self.election.name, &PostParams::default(), &vacant)).await?;
            info!("released the Lease");
        }
        Ok(())
    }

    /// Takes one call while nobody else touches the Lease.
    async fn renew(&mut self) -> Result<(), Failure> {
        match self.write(self.observed.as_ref().map(|seen| seen.lease.clone())).await {
            Err(Failure::Refused(status)) if status.is_conflict() || status.is_not_found() => self.claim().await,
            outcome => outcome,
        }
    }

    async fn claim(&mut self) -> Result<(), Failure> {
        let current = self.call(self.leases.get_opt(&self.election.name)).await?;
        // A deleted Lease leaves the last observation in force: its holder may not have noticed yet.
        if let Some(lease) = &current {
            self.observed = Some(Observed::next(self.observed.as_ref(), lease.clone(), Instant::now()));
        }
        match self.observed.as_ref().and_then(|seen| seen.other_holder(&self.election, Instant::now())) {
            Some(holder) => Err(Failure::Held(holder.to_owned())),
            None => self.write(current).await,
        }
    }

    async fn write(&mut self, current: Option<Lease>) -> Result<(), Failure> {
        let exists = current.is_some();
        let claimed = record::claimed(current, &self.election, crate::clock::now());
        let params = PostParams::default();
        self.may_hold = true;
        // Other candidates may see the write long before its answer reaches us, so the term counts from the sending.
        let sent = Instant::now();
        let lease = if exists {
            self.call(self.leases.replace(&self.election.name, &params, &claimed)).await?
        } else {
            self.call(self.leases.create(&params, &claimed)).await?
        };
        self.observed = Some(Observed::next(None, lease, sent));
        self.term_end.send_replace(sent + self.election.renew_deadline);
        Ok(())
    }

    /// After a renewal that a dead connection swallowed, the term has as much time left for a second one.
    async fn call<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        let Election { renew_deadline, retry_period, .. } = self.election;
        match timeout(renew_deadline.saturating_sub(retry_period) / 2, request).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(kube::Error::Api(status))) => Err(Failure::Refused(status)),
            Ok(Err(error)) => Err(Failure::Transport(error)),
            Err(_) => Err(Failure::Timeout),
        }
    }
}
