//! Wakes a pass when anything that it read changes.
//!
//! A pass runs inside [`Reader::pass`]. Every store lookup, hit or miss, calls [`Signals::depend_on`] with a topic
//! for what was asked, and every change calls [`Signals::notify`] with the topics it touches. Sources other than
//! stores use the same two calls. Topics are kept as hashes: a collision costs one needless pass.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

tokio::task_local! {
    static CURRENT: Arc<Interest>;
}

/// Who depends on what.
#[derive(Clone, Default)]
pub struct Signals(Arc<Table>);

#[derive(Default)]
struct Table {
    hasher: RandomState,
    next_reader: AtomicU64,
    /// Keyed by topic, then reader.
    interests: Mutex<BTreeMap<(u64, u64), Arc<Interest>>>,
}

struct Interest {
    reader: u64,
    topics: Mutex<Vec<u64>>,
    wake: Box<dyn Fn() + Send + Sync>,
}

impl Signals {
    /// Makes the running pass, if there is one, depend on `topic`. Call it before reading, so that no change slips by.
    pub fn depend_on(&self, topic: impl Hash) {
        let _outside_a_pass = CURRENT.try_with(|interest| {
            let topic = self.0.hasher.hash_one(topic);
            if self.0.interests.lock().insert((topic, interest.reader), interest.clone()).is_none() {
                interest.topics.lock().push(topic);
            }
        });
    }

    /// Wakes everyone whose latest pass depends on `topic`.
    pub fn notify(&self, topic: impl Hash) {
        let topic = self.0.hasher.hash_one(topic);
        for (_, interest) in self.0.interests.lock().range((topic, 0)..=(topic, u64::MAX)) {
            (interest.wake)();
        }
    }

    /// Whether anyone's latest pass depends on `topic`.
    pub fn is_wanted(&self, topic: impl Hash) -> bool {
        let topic = self.0.hasher.hash_one(topic);
        self.0.interests.lock().range((topic, 0)..=(topic, u64::MAX)).next().is_some()
    }

    /// A new reader. `wake` must not block or read a store.
    pub fn reader(&self, wake: impl Fn() + Send + Sync + 'static) -> Reader {
        let reader = self.0.next_reader.fetch_add(1, Ordering::Relaxed);
        let interest = Arc::new(Interest { reader, topics: Mutex::default(), wake: Box::new(wake) });
        Reader { signals: self.clone(), interest }
    }
}

/// The dependencies of one object's latest pass. Dropping it ends them.
pub struct Reader {
    signals: Signals,
    interest: Arc<Interest>,
}

impl Reader {
    /// Runs `work`, and replaces the previous pass's dependencies by what it reads.
    pub async fn pass<T>(&self, work: impl Future<Output = T>) -> T {
        self.clear();
        CURRENT.scope(self.interest.clone(), work).await
    }

    fn clear(&self) {
        let topics = std::mem::take(&mut *self.interest.topics.lock());
        let mut interests = self.signals.0.interests.lock();
        for topic in topics {
            interests.remove(&(topic, self.interest.reader));
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.clear();
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// A reader, and a function that takes the number of wakes since it was last called.
    pub(crate) fn counting(signals: &Signals) -> (Reader, impl Fn() -> u64 + use<>) {
        let wakes = Arc::new(AtomicU64::new(0));
        let counter = wakes.clone();
        let reader = signals.reader(move || {
            counter.fetch_add(1, Ordering::Relaxed);
        });
        (reader, move || wakes.swap(0, Ordering::Relaxed))
    }

    #[tokio::test]
    async fn only_the_latest_pass_counts() {
        let signals = Signals::default();
        let (reader, wakes) = counting(&signals);
        reader.pass(async { signals.depend_on("a") }).await;
        signals.notify("b");
        assert_eq!(wakes(), 0);
        signals.notify("a");
        assert_eq!(wakes(), 1);

        reader.pass(async { signals.depend_on("b") }).await;
        signals.notify("a");
        assert_eq!(wakes(), 0);
        signals.notify("b");
        assert_eq!(wakes(), 1);

        drop(reader);
        assert!(signals.0.interests.lock().is_empty());
    }
}
