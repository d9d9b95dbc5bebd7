use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use http::{Request, Response};
use kube::client::Body;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_slow_renewal_still_succeeds_after_a_silent_one() {
    let writes = Arc::new(AtomicUsize::new(0));
    let server = tower::service_fn(move |request: Request<Body>| {
        let write = writes.fetch_add(usize::from(request.method() == "PUT"), Ordering::Relaxed);
        async move {
            // The first write takes the Lease.
            match write {
                1 => std::future::pending().await,
                2 => sleep(Duration::from_millis(3500)).await,
                _ => {}
            }
            let lease = match request.method().as_str() {
                "GET" => br#"{"metadata": {"name": "l"}}"#.to_vec(),
                _ => request.into_body().collect_bytes().await.unwrap().to_vec(),
            };
            Ok::<_, Infallible>(Response::new(Body::from(lease)))
        }
    });
    let [lease_duration, renew_deadline, retry_period] = [15, 10, 2].map(Duration::from_secs);
    let [namespace, name, identity] = ["ns", "l", "me"].map(String::from);
    let election = Election { namespace, name, identity, lease_duration, renew_deadline, retry_period };
    let mut elector = Elector::with_client(kube::Client::new(server, "ns"), election);
    elector.acquire().await;
    let lost = timeout(Duration::from_secs(60), elector.keep()).await;
    assert!(lost.is_err(), "{lost:?}");
}
