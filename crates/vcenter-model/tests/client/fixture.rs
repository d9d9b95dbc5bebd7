//! A model, a client of it, and steps that wait only for the client's wake-ups.

use std::{sync::Arc, time::Duration};

use capv_vcenter_model::{Change, Settings, Vcenter, inventory, login};
use capv_vsphere::*;
use tokio::{sync::Notify, time::timeout};

pub const USER: &str = "web-0";
pub const MANAGER: &str = "manager";

#[derive(Default)]
pub struct Woken(Notify);

impl Observer for Woken {
    fn changed(&self, _: &str) {
        self.0.notify_waiters();
    }

    fn call(&self, _: &str, _: &str, _: Option<&capv_vsphere::Error>, _: Duration) {}

    fn tasks(&self, _: &str, _: usize, _: usize) {}
}

pub struct Fixture {
    pub model: Vcenter,
    pub session: Session,
    pub vcenters: Vcenters,
    woken: Arc<Woken>,
}

impl Fixture {
    pub async fn new(settings: Settings) -> Self {
        let (model, woken) = (Vcenter::new(settings), Arc::new(Woken::default()));
        model.on_event(|_, event| assert!(!matches!(event.change, Change::Unsupported(_)), "{event}"));
        let vcenters = Vcenters::with_connector(Options::default(), woken.clone(), model.connector(MANAGER));
        Self { session: vcenters.session(USER, &login()).await.unwrap(), model, vcenters, woken }
    }

    /// Looks again at each wake-up, and at no other time, until `ready` gives something.
    pub async fn until<T>(&self, ready: impl AsyncFn() -> Option<T>) -> T {
        loop {
            let woken = self.woken.0.notified();
            if let Some(result) = ready().await {
                return result;
            }
            assert!(timeout(Duration::from_secs(3600), woken).await.is_ok(), "no wake-up came: {:#?}", self.trace());
        }
    }

    pub async fn until_vm(&self, vm: &MoRef, ready: impl Fn(&Vm) -> bool) -> Arc<Vm> {
        self.until(async || self.session.vm(USER, vm).await.ok()?.filter(|vm| ready(vm))).await
    }

    /// `None` if vCenter has forgotten the task.
    pub async fn end_of(&self, task: &MoRef) -> Option<TaskState> {
        let state = async || Some(self.session.task(USER, task).await.ok()?.map(|task| task.state));
        self.until(async || state().await.filter(|state| *state != Some(TaskState::Running))).await
    }

    pub async fn run(&self, action: Action) -> Option<TaskState> {
        self.end_of(&self.session.start(USER, action).await.unwrap()).await
    }

    pub async fn succeed(&self, action: Action) -> Option<MoRef> {
        match self.run(action).await {
            Some(TaskState::Succeeded { result }) => result,
            other => panic!("{other:?}"),
        }
    }

    pub async fn cloning(&self, name: &str) -> Action {
        Action::Clone(self.session.prepare_clone(&request(name)).await.unwrap())
    }

    pub fn trace(&self) -> Vec<String> {
        self.model.log().iter().map(|event| format!("{}: {event}", event.who)).collect()
    }
}

pub fn request(name: &str) -> CloneRequest {
    CloneRequest {
        name: name.into(),
        instance_uuid: format!("uid-of-{name}"),
        stamp: format!("stamp-of-{name}"),
        template: inventory::TEMPLATE.into(),
        datacenter: inventory::DATACENTER.into(),
        folder: inventory::FOLDER.into(),
        resource_pool: inventory::RESOURCE_POOL.into(),
        datastore: inventory::DATASTORE.into(),
        nics: vec![NicRequest { network_name: inventory::NETWORK.into(), mac: String::new() }; 2],
        ..CloneRequest::default()
    }
}

#[track_caller]
pub fn assert_failed(state: Option<TaskState>, name: &str) {
    assert!(matches!(&state, Some(TaskState::Failed(fault)) if fault.name == name), "{state:?} is no {name}");
}
