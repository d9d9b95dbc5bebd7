//! How many calls an API server gets from us at once, and how fast.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::Instant;

/// Every call in flight holds a connection, and its buffers.
const MOST_IN_FLIGHT: usize = 8;
const LONGEST_INTERVAL: Duration = Duration::from_secs(30);
/// A wait this long for a turn shows that calls are backed up, and they count as that for a while.
const NOTICEABLE: Duration = Duration::from_millis(20);
const BACKED_UP_FOR: Duration = Duration::from_secs(3);

pub(crate) struct Limits {
    in_flight: Semaphore,
    /// Held by the one who is next in [`Self::room`].
    door: Semaphore,
    interval: Duration,
    burst: Duration,
    /// When the calls made so far would have been paid for at the steady rate.
    paid_until: Mutex<Instant>,
    /// When the latest noticeable wait ended.
    held_up: Mutex<Option<Instant>>,
}

impl Limits {
    /// `rate` is calls a second and the burst above it; a rate that is not positive means no limit.
    pub fn new(rate: (f64, u32)) -> Self {
        let interval = Duration::try_from_secs_f64(rate.0.recip()).unwrap_or_default().min(LONGEST_INTERVAL);
        Self {
            in_flight: Semaphore::new(MOST_IN_FLIGHT),
            door: Semaphore::new(1),
            interval,
            burst: interval.saturating_mul(rate.1),
            paid_until: Mutex::new(Instant::now()),
            held_up: Mutex::new(None),
        }
    }

    /// Waits until a call may be sent. It counts as in flight while the result is held.
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        let asked = Instant::now();
        let permit = self.in_flight.acquire().await.ok();
        self.pace().await;
        self.note_wait(asked);
        permit
    }

    /// Waits until a call would get its turn, one caller at a time.
    ///
    /// Work that waits here before it begins keeps the line of calls short. So a repair does not stand behind a hundred
    /// passes, and those hold no memory and no outdated view while they wait.
    pub async fn room(&self) {
        let asked = Instant::now();
        let _next = self.door.acquire().await;
        drop(self.in_flight.acquire().await);
        self.note_wait(asked);
    }

    /// Whether calls have lately had to wait for their turn.
    pub fn are_backed_up(&self) -> bool {
        self.held_up.lock().is_some_and(|at| at.elapsed() < BACKED_UP_FOR)
    }

    fn note_wait(&self, since: Instant) {
        if since.elapsed() >= NOTICEABLE {
            *self.held_up.lock() = Some(Instant::now());
        }
    }

    async fn pace(&self) {
        let now = Instant::now();
        let debt = {
            let mut paid_until = self.paid_until.lock();
            *paid_until = now.max(*paid_until) + self.interval;
            *paid_until - now
        };
        if debt > self.burst {
            tokio::time::sleep(debt - self.burst).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn calls_are_backed_up_for_a_while_after_one_had_to_wait() {
        let limits = Limits::new((10.0, 2));
        for _ in 0..2 {
            limits.turn().await;
        }
        assert!(!limits.are_backed_up());
        limits.turn().await;
        assert!(limits.are_backed_up());
        sleep(BACKED_UP_FOR).await;
        assert!(!limits.are_backed_up());
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_overtakes_work_that_waits_for_room_and_that_work_loses_no_time() {
        const CALL: Duration = Duration::from_millis(100);
        let (limits, start) = (Arc::new(Limits::new((0.0, 0))), Instant::now());
        let work = |limits: Arc<Limits>| async move {
            limits.room().await;
            let _turn = limits.turn().await;
            sleep(CALL).await;
        };
        let flood: tokio::task::JoinSet<()> = (0..25 * MOST_IN_FLIGHT).map(|_| work(limits.clone())).collect();
        sleep(CALL / 2).await;
        limits.turn().await;
        assert_eq!(start.elapsed(), CALL);
        flood.join_all().await;
        assert_eq!(start.elapsed(), CALL * 25);
    }
}
