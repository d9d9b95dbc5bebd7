//! Answers shared between users: one fetch at a time per key, remembered for a while.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{Error, Result};

/// Long enough for a burst of machines to share a miss, short enough that a correction shows at the next retry.
const MISS: Duration = Duration::from_secs(1);

/// How long names and other inventory facts are believed.
pub(crate) const INVENTORY: Duration = Duration::from_secs(300);

type Cell<V> = Arc<tokio::sync::Mutex<Option<(Instant, Result<V>)>>>;

pub(crate) struct Cache<K, V> {
    lifetime: Duration,
    cells: Mutex<BTreeMap<K, Cell<V>>>,
}

impl<K: Ord, V: Clone> Cache<K, V> {
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, cells: Mutex::default() }
    }

    /// `fetch` is called only if there is no usable answer.
    pub async fn get<F: Future<Output = Result<V>>>(&self, key: K, fetch: impl FnOnce() -> F) -> Result<V> {
        let asked = Instant::now();
        let cell = self.cell(key);
        let mut cell = cell.lock().await;
        if let Some((at, answer)) = &*cell {
            let lifetime = match answer {
                Ok(_) => self.lifetime,
                Err(Error::Invalid { .. }) => MISS,
                // Shared only with those who were already waiting, who would otherwise time out one after another.
                Err(_) => Duration::ZERO,
            };
            if asked < *at + lifetime {
                return answer.clone();
            }
        }
        let answer = fetch().await;
        *cell = Some((Instant::now(), answer.clone()));
        answer
    }

    /// Like [`get`](Self::get), but takes only an answer whose fetch began after this call.
    pub async fn get_since_now<F: Future<Output = Result<V>>>(&self, key: K, fetch: impl FnOnce() -> F) -> Result<V> {
        let asked = Instant::now();
        let cell = self.cell(key);
        let mut cell = cell.lock().await;
        if let Some((_, answer)) = cell.as_ref().filter(|(began, _)| *began > asked) {
            return answer.clone();
        }
        let (began, answer) = (Instant::now(), fetch().await);
        *cell = Some((began, answer.clone()));
        answer
    }

    pub fn forget(&self, key: &K) {
        self.cells.lock().remove(key);
    }

    pub fn clear(&self) {
        self.cells.lock().clear();
    }

    fn cell(&self, key: K) -> Cell<V> {
        let mut cells = self.cells.lock();
        if !cells.contains_key(&key) {
            let fresh = |cell: &Cell<V>| {
                cell.try_lock().is_ok_and(|cell| cell.as_ref().is_some_and(|(at, _)| at.elapsed() < self.lifetime))
            };
            cells.retain(|_, cell| Arc::strong_count(cell) > 1 || fresh(cell));
        }
        cells.entry(key).or_default().clone()
    }
}
