//! A simulator process, a client, and a record of what the client reports.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use capv_vsphere::*;
use parking_lot::Mutex;
use serde_json::{Value, json};

pub const USER: &str = "web-0";
pub const CLUSTER: &str = "/DC0/host/DC0_C0";

static SIMULATOR: LazyLock<&str> = LazyLock::new(|| {
    let binary = concat!(env!("CARGO_TARGET_TMPDIR"), "/simulator");
    let build = Command::new("go")
        .args(["-C", concat!(env!("CARGO_MANIFEST_DIR"), "/../../e2e"), "build", "-o", binary, "./cmd/simulator"])
        .output()
        .expect("these tests need Go on the PATH to build the vCenter simulator; get it from https://go.dev/dl");
    assert!(build.status.success(), "the simulator does not build:\n{}", String::from_utf8_lossy(&build.stderr));
    binary
});

#[derive(Default)]
pub struct Record {
    pub woken: Mutex<Vec<String>>,
    pub running: Mutex<usize>,
    pub calls: Mutex<Vec<(String, bool)>>,
}

impl Observer for Record {
    fn changed(&self, user: &str) {
        self.woken.lock().push(user.into());
    }

    fn call(&self, _server: &str, method: &str, failure: Option<&capv_vsphere::Error>, _took: Duration) {
        self.calls.lock().push((method.into(), failure.is_none()));
    }

    fn tasks(&self, _server: &str, running: usize, _waiting: usize) {
        *self.running.lock() = running;
    }
}

pub struct Bed {
    pub vcenters: Vcenters,
    pub record: Arc<Record>,
    greeting: Value,
    process: Child,
}

impl Bed {
    pub fn new(flags: &[&str]) -> Self {
        Self::with(flags, Options::default())
    }

    pub fn with(flags: &[&str], options: Options) -> Self {
        let mut process =
            Command::new(*SIMULATOR).args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let record = Arc::new(Record::default());
        let greeting = serde_json::from_str(&line).expect("the simulator did not start");
        Self { vcenters: Vcenters::new(options, record.clone()), record, greeting, process }
    }

    pub fn fact(&self, name: &str) -> String {
        text(&self.greeting[name])
    }

    /// A name in the simulator's inventory, such as `snapshotTemplate`.
    pub fn inventory(&self, what: &str) -> String {
        text(&self.greeting["inventory"][what])
    }

    pub fn login(&self) -> Login {
        let trust = Trust { pins: vec![self.fact("thumbprint")], ..Trust::default() };
        Login { server: self.fact("server"), username: self.fact("username"), password: self.fact("password"), trust }
    }

    pub async fn session(&self, user: &str) -> Session {
        self.vcenters.session(user, &self.login()).await.unwrap()
    }

    /// Calls a method of the simulator. It blocks, so that `drop` can use it.
    pub fn control(&self, method: &str, arguments: Value) -> Value {
        let (mut stream, body) =
            (TcpStream::connect(&self.fact("control")["http://".len()..]).unwrap(), arguments.to_string());
        write!(stream, "POST /{method} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.0 200"), "{method}: {reply}");
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    pub fn ask(&self, method: &str) -> Value {
        self.control(method, json!([]))
    }

    pub fn inject(&self, fault: Value) {
        self.control("Inject", json!([fault]));
    }

    pub fn all_calls(&self) -> BTreeMap<String, u64> {
        serde_json::from_value(self.ask("Calls")).unwrap()
    }

    pub fn calls(&self, method: &str) -> u64 {
        self.all_calls().get(method).copied().unwrap_or(0)
    }

    pub fn last_request(&self, method: &str) -> String {
        text(&self.control("Requests", json!([method])).as_array().unwrap().last().unwrap()["body"])
    }

    pub fn id_of(&self, path: &str) -> String {
        self.ask("IDs")[path].as_str().unwrap_or_else(|| panic!("there is no {path}")).into()
    }

    /// A VM that somebody else made.
    pub fn foreign(&self, name: &str) -> MoRef {
        MoRef::vm(text(&self.control("CloneForeign", json!([{"name": name}]))["id"]))
    }

    /// The simulator's own view of a VM.
    pub fn actual(&self, vm: &MoRef) -> Value {
        self.control("VM", json!([vm.id]))
    }

    /// Waits until `user` has been woken, and forgets that it was.
    pub async fn woken(&self, user: &str) {
        eventually(&format!("{user} is woken"), async || self.record.woken.lock().iter().any(|woken| woken == user))
            .await;
        self.record.woken.lock().retain(|woken| woken != user);
    }

    /// Ends the stream's open wait by `loss`, a method of the simulator.
    pub async fn lose_stream(&self, loss: &str) {
        let rebuilds = self.calls("CreateFilter");
        eventually("the stream is being rebuilt", async || {
            let rebuilding = self.calls("CreateFilter") > rebuilds;
            // Between two waits there is nothing to cut, and a cut during the rebuild would be a second loss.
            if !rebuilding && self.ask("Streams")["waiting"] == 1 && self.record.calls.lock().iter().all(|(_, ok)| *ok)
            {
                self.ask(loss);
            }
            rebuilding
        })
        .await;
    }

    pub async fn viewing(&self, kind: &str, count: u64) {
        let members = || self.ask("ViewMembers")[kind].as_u64().unwrap_or(0);
        eventually(&format!("the view holds {count} of {kind}"), async || members() == count).await;
    }
}

impl Drop for Bed {
    fn drop(&mut self) {
        let violations = (!std::thread::panicking()).then(|| self.ask("Violations"));
        drop(self.process.stdin.take());
        let _ = self.process.wait();
        assert_eq!(violations.unwrap_or(json!([])), json!([]), "requests broke VMware's schema");
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).into()
}

pub async fn eventually(what: &str, condition: impl AsyncFn() -> bool) {
    let began = Instant::now();
    while !condition().await {
        assert!(began.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub fn request(name: &str) -> CloneRequest {
    CloneRequest {
        name: name.into(),
        stamp: format!("stamp-of-{name}"),
        template: "ubuntu".into(),
        datacenter: "DC0".into(),
        resource_pool: "DC0_C0/Resources".into(),
        datastore: "LocalDS_0".into(),
        nics: vec![NicRequest { network_name: "VM Network".into(), mac: String::new() }],
        ..CloneRequest::default()
    }
}

pub async fn ended(session: &Session, user: &str, task: &MoRef) -> TaskState {
    let state = async || session.task(user, task).await.map(|task| task.unwrap().state);
    eventually("the task ends", async || state().await.is_ok_and(|state| state != TaskState::Running)).await;
    let state = state().await.unwrap();
    session.unwatch(user, task);
    state
}

/// Runs a task that must succeed.
pub async fn run(session: &Session, action: Action) -> Option<MoRef> {
    match ended(session, USER, &session.start(USER, action).await.unwrap()).await {
        TaskState::Succeeded { result } => result,
        other => panic!("{other:?}"),
    }
}

pub async fn clone(session: &Session, request: &CloneRequest) -> MoRef {
    run(session, Action::Clone(session.prepare_clone(request).await.unwrap())).await.unwrap()
}

pub async fn seen(session: &Session, vm: &MoRef) -> Arc<Vm> {
    session.vm(USER, vm).await.unwrap().unwrap()
}

/// Metadata that has the simulator's guest take a DHCP address on each NIC.
pub fn dhcp(vm: &Vm) -> Action {
    let device = |nic: &Nic| metadata::Device { mac: nic.mac.clone(), dhcp4: true, ..Default::default() };
    let guest = metadata::Guest { hostname: vm.name.clone(), devices: vm.nics.iter().map(device).collect() };
    Action::SetMetadata { vm: vm.moref.clone(), text: metadata::render(&guest), record_disks: Some(vm.disk_record()) }
}

#[track_caller]
pub fn assert_error<T: std::fmt::Debug>(result: Result<T>, beginning: &str) -> Error {
    let error = result.unwrap_err();
    assert!(error.to_string().starts_with(beginning), "{error}\ndoes not begin with\n{beginning}");
    error
}
