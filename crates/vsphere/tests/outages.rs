//! One login's trouble stays its own. Each login gets a transport that fails as its address or trust dictates.

#![allow(clippy::unwrap_used)]

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use capv_vsphere::*;
use futures::{FutureExt, future::BoxFuture};
use http::{Request, Response};
use tokio::time::sleep;

struct Unobserved;

impl Observer for Unobserved {
    fn changed(&self, _: &str) {}
    fn call(&self, _: &str, _: &str, _: Option<&capv_vsphere::Error>, _: Duration) {}
    fn tasks(&self, _: &str, _: usize, _: usize) {}
}

/// A host with vCenter at `/sdk`, and other things at other paths. No pin matches its certificate.
#[derive(Clone, Default)]
struct Host {
    down: Arc<AtomicBool>,
    pinned: bool,
}

impl Connector for Host {
    fn connect(&self, _: &Endpoint, trust: &Trust, _: Duration) -> Result<Box<dyn Transport>> {
        Ok(Box::new(Self { pinned: !trust.pins.is_empty(), ..self.clone() }))
    }
}

impl Transport for Host {
    fn send(&self, request: Request<String>) -> BoxFuture<'_, Result<Response<String>, TransportError>> {
        self.answer(request).boxed()
    }

    fn verification(&self) -> Verification {
        Verification::TrustedCa
    }
}

impl Host {
    async fn answer(&self, request: Request<String>) -> Result<Response<String>, TransportError> {
        if self.pinned {
            return Err(TransportError::Untrusted { fingerprint: "AB".into(), reason: "does not match".into() });
        }
        if self.down.load(Ordering::SeqCst) || request.uri().scheme_str() == Some("http") {
            return Err(TransportError::Failed { reason: "connection refused".into(), sent: false });
        }
        let (status, body) = match request.uri().path() {
            "/sdk" => (200, soap_reply(request.body())),
            "/ui/app" => (302, String::new()),
            "/broken" => (503, String::new()),
            "/other-vcenter" if request.body().contains("<Login ") => (500, envelope(INVALID_LOGIN)),
            "/other-vcenter" => (200, soap_reply(request.body())),
            _ => std::future::pending().await,
        };
        Ok(Response::builder().status(status).header("set-cookie", "vmware_soap_session=1").body(body).unwrap())
    }
}

const INVALID_LOGIN: &str = "<Fault><detail><InvalidLoginFault/></detail></Fault>";

fn envelope(content: &str) -> String {
    format!("<Envelope><Body>{content}</Body></Envelope>")
}

fn soap_reply(request: &str) -> String {
    let method = request.split_once("<soapenv:Body><").unwrap().1.split(' ').next().unwrap();
    let objects = ["rootFolder", "propertyCollector", "viewManager", "sessionManager", "searchIndex"];
    let objects = objects.map(|name| format!("<{name} type=\"T\">id</{name}>")).concat();
    envelope(&format!("<{method}Response><returnval>{objects}</returnval></{method}Response>"))
}

fn login(server: &str) -> Login {
    Login { server: server.into(), username: "u".into(), password: "p".into(), trust: Trust::default() }
}

fn vcenters(host: &Host) -> Vcenters {
    Vcenters::with_connector(Options::default(), Arc::new(Unobserved), Arc::new(host.clone()))
}

async fn search(vcenters: &Vcenters, user: &str, login: &Login) -> Result<Vec<MoRef>> {
    vcenters.session(user, login).await?.find_by_uuid("u", true).await
}

#[tokio::test(start_paused = true)]
async fn a_login_that_cannot_work_does_not_stop_another_on_the_same_host() {
    let mut pinned = login("vc:8443");
    pinned.trust.pins.push("0".repeat(40));
    let paths = ["ui/app", "broken", "silent", "other-vcenter"].map(|path| login(&format!("https://vc:8443/{path}")));
    for bad in paths.into_iter().chain([login("http://vc:8443"), pinned]) {
        let vcenters = vcenters(&Host::default());
        search(&vcenters, "good", &login("vc:8443")).await.unwrap();
        for round in 0..3 {
            let error = search(&vcenters, "bad", &bad).await.unwrap_err();
            assert!(error.is_connection(), "{bad:?}: {error}");
            sleep(Duration::from_secs(40)).await;
            assert_eq!(search(&vcenters, "good", &login("vc:8443")).await, Ok(vec![]), "beside {bad:?}");
            let newcomer = Login { username: format!("u{round}"), ..login("vc:8443") };
            assert_eq!(search(&vcenters, "new", &newcomer).await, Ok(vec![]), "after {bad:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_ends_although_a_login_with_a_wrong_path_met_it_first() {
    let host = Host::default();
    let (vcenters, good, bad) = (vcenters(&host), login("vc"), login("https://vc/ui/app"));
    search(&vcenters, "good", &good).await.unwrap();
    host.down.store(true, Ordering::SeqCst);
    search(&vcenters, "bad", &bad).await.unwrap_err();
    search(&vcenters, "good", &good).await.unwrap_err();
    sleep(Duration::from_secs(60)).await;

    host.down.store(false, Ordering::SeqCst);
    sleep(Duration::from_secs(20)).await;
    assert_eq!(search(&vcenters, "good", &good).await, Ok(vec![]));
    let error = search(&vcenters, "bad", &bad).await.unwrap_err();
    assert!(error.to_string().ends_with("give the host alone, without a path"), "{error}");
}
