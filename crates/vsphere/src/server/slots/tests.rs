//! Who gets a slot, and when. A user's tenant is the first letter of its name.

use tokio::time::sleep;

use super::*;
use crate::{Observer, Options};

#[derive(Default)]
struct Woken(Mutex<Vec<String>>);

impl Observer for Woken {
    fn changed(&self, user: &str) {
        self.0.lock().push(user.to_owned());
    }

    fn call(&self, _: &str, _: &str, _: Option<&Error>, _: Duration) {}

    fn tasks(&self, _: &str, _: usize, _: usize) {}
}

struct Fixture {
    slots: Arc<Slots>,
    woken: Arc<Woken>,
}

impl Fixture {
    fn new(task_limit: usize) -> Self {
        let woken = Arc::new(Woken::default());
        Self {
            slots: Slots::new("vc", &Context::new(Options { task_limit, ..Options::default() }, woken.clone())),
            woken,
        }
    }

    fn take(&self, user: &str) -> Result<Slot> {
        self.slots.take(Claim { tenant: &user[..1].into(), user, purpose: Purpose::Other })
    }

    fn queue(&self, purpose: Purpose, users: &[&str]) {
        for user in users {
            assert_eq!(self.slots.reserve(Claim { tenant: &user[..1].into(), user, purpose }), Err(Error::Busy));
        }
    }

    fn woken(&self) -> Vec<String> {
        std::mem::take(&mut self.woken.0.lock())
    }

    /// The order in which the queue is served, when every task ends at once.
    fn drain(&self) -> Vec<String> {
        let mut order = Vec::new();
        while let [user] = &self.woken()[..] {
            drop(self.take(user).unwrap());
            order.push(user.clone());
        }
        order
    }
}

#[tokio::test(start_paused = true)]
async fn a_user_whose_reservation_lapsed_is_still_woken() {
    let it = Fixture::new(1);
    it.slots.reserve(Claim { tenant: &"a".into(), user: "a-slow", purpose: Purpose::Other }).unwrap();
    sleep(RESERVATION * 2).await;
    let running = it.take("a-quick").unwrap();
    assert!(matches!(it.take("a-slow"), Err(Error::Busy)));
    it.slots.decline("a-slow");
    drop(running);
    assert_eq!(it.woken(), ["a-slow"]);
}

#[tokio::test(start_paused = true)]
async fn a_kept_slot_passes_on_once_its_user_declines_leaves_or_idles() {
    for how in ["declines", "leaves", "idles"] {
        let it = Fixture::new(1);
        let first = it.take("a-begun").unwrap();
        it.queue(Purpose::Other, &["a-next"]);
        first.keep_for_next_task();
        drop(first);
        let second = it.take("a-begun").unwrap();
        second.keep_for_next_task();
        assert!(it.woken().is_empty());

        if how == "leaves" {
            it.slots.leave("a-begun");
        }
        drop(second);
        match how {
            "declines" => it.slots.decline("a-begun"),
            "idles" => sleep(RESERVATION * 3 / 2).await,
            _ => {}
        }
        assert_eq!(it.woken(), ["a-next"], "{how}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_never_ends_gives_up_its_slot_once() {
    let it = Fixture::new(1);
    let stuck = it.take("a-stuck").unwrap();
    stuck.keep_for_next_task();
    it.queue(Purpose::Other, &["a1", "a2"]);
    sleep(LONGEST_TASK - Duration::from_secs(1)).await;
    assert!(it.woken().is_empty());
    sleep(Duration::from_secs(2)).await;
    assert_eq!(it.woken(), ["a1"]);

    let _running = it.take("a1").unwrap();
    drop(stuck);
    assert!(it.woken().is_empty() && it.take("a-stuck").is_err(), "its late end freed a second slot");
}

#[tokio::test(start_paused = true)]
async fn deletions_go_first_and_otherwise_the_order_of_arrival_holds() {
    let it = Fixture::new(1);
    let running = it.take("a0").unwrap();
    it.queue(Purpose::Other, &["a1", "a2", "a3"]);
    it.queue(Purpose::Deletion, &["a4", "a3"]);
    drop(running);
    assert_eq!(it.drain(), ["a3", "a4", "a1", "a2"]);
}

#[tokio::test(start_paused = true)]
async fn tenants_alternate_whatever_their_backlog() {
    let it = Fixture::new(1);
    let running = it.take("a0").unwrap();
    it.queue(Purpose::Deletion, &["a1", "a2", "a3", "a4"]);
    it.queue(Purpose::Other, &["b1", "b2", "c1"]);
    drop(running);
    assert_eq!(it.drain(), ["a1", "b1", "c1", "a2", "b2", "a3", "a4"]);
}

#[tokio::test(start_paused = true)]
async fn a_tenant_with_slow_tasks_does_not_collect_all_the_slots() {
    let it = Fixture::new(2);
    let (_slow, quick) = (it.take("a0").unwrap(), it.take("b0").unwrap());
    it.queue(Purpose::Other, &["a1", "b1", "b2"]);
    drop(quick);
    assert_eq!(it.drain(), ["b1", "b2", "a1"]);
}

#[tokio::test(start_paused = true)]
async fn stuck_clones_delay_a_deletion_or_another_tenant_by_a_minute_at_most() {
    let it = Fixture::new(2);
    let _stuck = [it.take("a-stuck").unwrap(), it.take("a-stuck-too").unwrap()];
    it.queue(Purpose::Other, &["a-clone", "b1", "b2"]);
    it.queue(Purpose::Deletion, &["a1", "a2"]);
    sleep(SLOW_TASK - Duration::from_secs(1)).await;
    assert!(it.woken().is_empty());
    sleep(Duration::from_secs(2)).await;
    assert_eq!(it.woken(), ["b1", "a1"]);

    it.slots.leave("a1");
    assert_eq!(it.woken(), ["a2"]);
    drop(it.take("b1").unwrap());
    assert_eq!(it.woken(), ["b2"]);
    assert!(matches!(it.take("a-clone"), Err(Error::Busy)), "the tenant with the stuck clones got one more");
}

#[tokio::test(start_paused = true)]
async fn many_tenants_get_only_a_few_slots_beyond_the_limit() {
    let it = Fixture::new(4);
    let _slow = ["a1", "a2", "a3", "a4"].map(|user| it.take(user).unwrap());
    it.queue(Purpose::Other, &["b1", "c1", "d1"]);
    sleep(SLOW_TASK + Duration::from_secs(1)).await;
    assert_eq!(it.woken(), ["b1", "c1"]);
}

#[tokio::test(start_paused = true)]
async fn a_reservation_does_not_lapse_while_it_is_held() {
    let it = Fixture::new(1);
    it.slots.reserve(Claim { tenant: &"a".into(), user: "a-slow", purpose: Purpose::Other }).unwrap();
    let hold = it.slots.hold("a-slow");
    it.queue(Purpose::Other, &["a-next"]);
    sleep(RESERVATION * 4).await;
    drop(hold);
    sleep(RESERVATION / 2).await;
    assert!(it.woken().is_empty());
    sleep(RESERVATION).await;
    assert_eq!(it.woken(), ["a-next"]);
}
