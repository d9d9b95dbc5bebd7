//! These run on tokio's paused clock, so the times in them are exact and cost nothing.

use parking_lot::Mutex;
use tokio::time::sleep;

use super::*;

const SECOND: Duration = Duration::from_secs(1);

/// Behaves as the key's name says, in the lane of its namespace, and logs when each pass starts.
struct Scripted {
    signals: Signals,
    started: Arc<Mutex<Vec<(String, Instant)>>>,
}

impl Work for Scripted {
    fn lane(&self, key: &Key) -> String {
        key.namespace.clone()
    }

    fn pass<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Next>> {
        Box::pin(async move {
            self.started.lock().push((key.name.clone(), Instant::now()));
            self.signals.depend_on("input");
            match key.name.trim_end_matches(char::is_numeric) {
                "panics" => panic!("scripted"),
                "fails" => return Ok(Next::Backoff),
                "vanishes" => return Ok(Next::Forget),
                "slow" => sleep(SECOND * 10).await,
                _ => {}
            }
            Ok(Next::OnChange)
        })
    }
}

struct Bench {
    context: Context,
    waker: Waker,
    started: Arc<Mutex<Vec<(String, Instant)>>>,
    begun: Instant,
    queue: tokio::task::JoinHandle<()>,
}

impl Bench {
    fn start(resync: Option<Duration>, keys: &[(&str, &str)]) -> Self {
        let (signals, started) = (Signals::default(), Arc::new(Mutex::new(Vec::new())));
        let queue = Queue::new("test", 2, Scripted { signals: signals.clone(), started: started.clone() });
        let stop = CancellationToken::new();
        let context = Context { signals, metrics: Metrics::default(), health: Health::default(), resync, stop };
        let waker = queue.waker();
        keys.iter().for_each(|(lane, name)| waker.wake(Key::new(lane, name)));
        Self { queue: tokio::spawn(queue.run(context.clone())), context, waker, started, begun: Instant::now() }
    }

    /// The whole seconds at which passes began for keys that start with `name`.
    fn passes(&self, name: &str) -> Vec<u64> {
        let started = self.started.lock();
        started.iter().filter(|(key, _)| key.starts_with(name)).map(|(_, at)| (*at - self.begun).as_secs()).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_full_lane_holds_up_no_other() {
    let bench = Bench::start(None, &[("a", "slow1"), ("a", "slow2"), ("a", "slow3"), ("b", "quick")]);
    sleep(SECOND * 60).await;
    assert_eq!((bench.passes("slow"), bench.passes("quick")), (vec![0, 0, 10], vec![0]));
}

#[tokio::test(start_paused = true)]
async fn changes_during_a_pass_give_one_more_afterwards() {
    let bench = Bench::start(None, &[("a", "slow"), ("a", "vanishes")]);
    for _ in 0..3 {
        sleep(SECOND).await;
        bench.context.signals.notify("input");
    }
    sleep(SECOND * 60).await;
    assert_eq!((bench.passes("slow"), bench.passes("vanishes")), (vec![0, 10], vec![0]));
}

#[tokio::test(start_paused = true)]
async fn changes_while_an_object_waits_for_its_turn_give_no_further_pass() {
    let bench = Bench::start(None, &[("a", "slow1"), ("a", "slow2")]);
    for _ in 0..3 {
        sleep(SECOND).await;
        bench.waker.wake(Key::new("a", "quick"));
    }
    sleep(SECOND * 60).await;
    assert_eq!(bench.passes("quick"), [10]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_is_retried_and_stops_nothing_else() {
    let bench = Bench::start(None, &[("a", "panics1"), ("a", "panics2")]);
    sleep(SECOND * 5).await;
    bench.waker.wake(Key::new("a", "quick"));
    sleep(SECOND).await;
    assert_eq!(bench.passes("quick"), [5]);
    assert!(bench.passes("panics1").len() > 2);
    assert_eq!(bench.context.metrics.queue("test").panics.get(), bench.passes("panics").len() as u64);
}

#[tokio::test(start_paused = true)]
async fn failures_back_off_to_half_a_minute() {
    let bench = Bench::start(None, &[("a", "fails")]);
    sleep(SECOND * 300).await;
    let passes = bench.passes("fails");
    let late: Vec<u64> = passes.windows(2).skip(8).map(|pair| pair[1] - pair[0]).collect();
    assert!(late.len() > 5 && late.iter().all(|gap| (23..=31).contains(gap)), "{passes:?}");
}

#[tokio::test(start_paused = true)]
async fn changes_do_not_cut_the_pause_after_a_failure_short() {
    let bench = Bench::start(None, &[("a", "fails")]);
    sleep(SECOND * 100).await;
    let before = bench.passes("fails").len();
    for _ in 0..95 {
        bench.context.signals.notify("input");
        sleep(SECOND / 10).await;
    }
    assert!((9..=10).contains(&(bench.passes("fails").len() - before)), "{:?}", bench.passes("fails"));
}

#[tokio::test(start_paused = true)]
async fn the_resync_visits_what_is_not_forgotten() {
    let bench = Bench::start(Some(SECOND * 30), &[("a", "quick"), ("a", "vanishes")]);
    sleep(SECOND * 70).await;
    assert_eq!((bench.passes("quick"), bench.passes("vanishes")), (vec![0, 30, 60], vec![0]));
}

#[tokio::test(start_paused = true)]
async fn stopping_lets_running_passes_end_and_starts_none() {
    let mut bench = Bench::start(None, &[("a", "slow1"), ("a", "slow2"), ("a", "slow3")]);
    sleep(SECOND).await;
    bench.context.stop.cancel();
    (&mut bench.queue).await.unwrap();
    assert_eq!((bench.begun.elapsed().as_secs(), bench.passes("slow")), (10, vec![0, 0]));
}
