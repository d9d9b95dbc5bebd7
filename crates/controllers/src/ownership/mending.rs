//! Runs the ownership table: a queue for each row.

use std::sync::Arc;

use capv_runtime::queue::{Next, Queue, Work};
use capv_runtime::{Key, Object, Result};
use futures::future::BoxFuture;

use super::{Row, Ruling};
use crate::Hub;

/// Half of the calls that may be in flight, so that a storm of repairs leaves room for everything else.
pub(super) const WORKERS: usize = 4;

pub fn queues(hub: &Arc<Hub>) -> Vec<Queue> {
    vec![
        queue(hub, super::VSPHERE_CLUSTER),
        queue(hub, super::VSPHERE_MACHINE),
        queue(hub, super::VSPHERE_VM),
        queue(hub, super::IP_ADDRESS_CLAIM),
        queue(hub, super::IDENTITY),
        queue(hub, super::ZONE),
        queue(hub, super::FAILURE_DOMAIN),
        super::secret::queue(hub),
    ]
}

fn queue<K: Object>(hub: &Arc<Hub>, row: Row<K>) -> Queue {
    let cache = (row.cache)(&hub.world);
    let queue = Queue::new(row.name, WORKERS, Mending { hub: hub.clone(), row });
    let waker = queue.waker();
    cache.listen(move |object| waker.wake(object.key()));
    queue
}

struct Mending<K: 'static> {
    hub: Arc<Hub>,
    row: Row<K>,
}

impl<K: Object> Work for Mending<K> {
    /// A new object does not queue behind repairs.
    fn lane(&self, key: &Key) -> String {
        let object = (self.row.cache)(&self.hub.world).peek(key);
        let ruling = object.and_then(|object| (self.row.rule)(&self.hub, &object));
        if ruling.is_some_and(|ruling| ruling.established) { "established".to_owned() } else { String::new() }
    }

    fn pass<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Next>> {
        Box::pin(async {
            let cache = (self.row.cache)(&self.hub.world);
            let Some(object) = cache.get(key) else { return Ok(Next::Forget) };
            let rule = |object: &K| (self.row.rule)(&self.hub, object);
            if let Some(Ruling { established, .. }) = rule(&object) {
                let wanted = |object: &K| rule(object).map(Ruling::allowed).unwrap_or_default();
                self.hub.mender.mend(cache, &object, established, wanted).await?;
            }
            Ok(Next::OnChange)
        })
    }
}
