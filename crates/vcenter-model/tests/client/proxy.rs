//! Behind a proxy that cuts a connection which has been quiet for half a minute.

use std::{sync::Arc, time::Duration};

use capv_vcenter_model::{Settings, login};
use capv_vsphere::*;
use futures::{FutureExt, future::BoxFuture};
use http::{Request, Response};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use crate::fixture::*;

struct Proxy<T: ?Sized> {
    inner: Arc<T>,
    cuts: Arc<Mutex<u32>>,
}

impl Connector for Proxy<dyn Connector> {
    fn connect(&self, endpoint: &Endpoint, trust: &Trust, timeout: Duration) -> Result<Box<dyn Transport>> {
        let inner: Arc<dyn Transport> = self.inner.connect(endpoint, trust, timeout)?.into();
        Ok(Box::new(Proxy { inner, cuts: self.cuts.clone() }))
    }
}

impl Transport for Proxy<dyn Transport> {
    fn send(&self, request: Request<String>) -> BoxFuture<'_, Result<Response<String>, TransportError>> {
        let cut = |_| {
            *self.cuts.lock() += 1;
            Ok(Response::builder().status(504).body(String::new()).unwrap())
        };
        timeout(Duration::from_secs(30), self.inner.send(request)).map(move |reply| reply.unwrap_or_else(cut)).boxed()
    }

    fn verification(&self) -> Verification {
        self.inner.verification()
    }
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_changes_is_shortened_until_it_is_not_cut() {
    let it = Fixture::new(Settings::default()).await;
    let vm = it.succeed(it.cloning("a").await).await.unwrap();
    let proxy = Arc::new(Proxy { inner: it.model.connector("proxied"), cuts: Arc::default() });
    let vcenters = Vcenters::with_connector(Options::default(), Arc::new(Woken::default()), proxy.clone());
    let session = vcenters.session(USER, &login()).await.unwrap();
    session.vm(USER, &vm).await.unwrap().unwrap();
    sleep(Duration::from_secs(3600)).await;
    assert_eq!(*proxy.cuts.lock(), 2);
}
