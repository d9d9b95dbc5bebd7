//! A management cluster, vCenters and workload clusters with real latencies and no faults.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use capv_vcenter_model::{self as model, Change, Operation};
use capv_vsphere::{Connector, Endpoint, MoRef, Transport, Trust};
use parking_lot::Mutex;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::controllers::Backlog;
use super::{BOOT_TIME, CLONE_TIME, CLUSTER_SIZE, ONE_WAY, Size, TASK_LIMIT, TASK_TIME};
use crate::api::{Actor, ApiServer, Cascade, Id, Kind, Object, Store, Watches, Workloads};
use crate::fixture::{self, MANAGER_NAMESPACE, PASSWORD, USERNAME};
use crate::manager::Manager;
use crate::schedule::{Rates, Setup};
use crate::vcenter;

/// Each cluster has a namespace of its own.
pub struct Fleet {
    size: Size,
    pub api: ApiServer,
    pub workloads: Workloads,
    pub vcenters: BTreeMap<String, model::Vcenter>,
    pub tally: Arc<Mutex<Tally>>,
    _running: JoinSet<()>,
}

#[derive(Default)]
pub struct Tally {
    /// The provider's.
    pub writes: u64,
    /// The names of the VSphereMachines that exist, and of those among them that report their Node.
    pub machines: BTreeSet<String>,
    pub joined: BTreeSet<String>,
    /// When each clone was requested.
    pub clones: Vec<Instant>,
}

impl Tally {
    fn observe(&mut self, change: &crate::api::Change) {
        self.writes += u64::from(change.by == Actor::Provider);
        let object = &change.after;
        if object.kind != Kind::VSphereMachine {
            return;
        }
        for (set, belongs) in [(&mut self.machines, true), (&mut self.joined, object.is_true("NodeRegistered"))] {
            if belongs && !change.removed {
                set.insert(object.name().to_owned())
            } else {
                set.remove(object.name())
            };
        }
    }
}

struct ByName(BTreeMap<String, Arc<dyn Connector>>);

impl Connector for ByName {
    fn connect(&self, to: &Endpoint, trust: &Trust, timeout: Duration) -> capv_vsphere::Result<Box<dyn Transport>> {
        self.0[&to.name].connect(to, trust, timeout)
    }
}

fn namespace(cluster: usize) -> String {
    format!("team{cluster}")
}

fn server(number: usize) -> String {
    format!("vcenter{number}.example")
}

fn machine(number: usize) -> Id {
    let namespace = namespace(number / CLUSTER_SIZE);
    Id::new(Kind::Machine, &namespace, &format!("{namespace}-m{number}"))
}

fn api_server(name: &str, observer: impl Fn(&Store, &crate::api::Change) + Send + 'static) -> ApiServer {
    Arc::new(Mutex::new(Store::new(name, Watches::new(usize::MAX, 2 * ONE_WAY), observer)))
}

impl Fleet {
    /// It has its clusters, and no machines yet.
    pub fn start(size: Size) -> Self {
        let (tally, backlog) = (Arc::<Mutex<Tally>>::default(), Arc::<Backlog>::default());
        let observed = (tally.clone(), backlog.clone());
        let api = api_server("management", move |_, change| {
            observed.0.lock().observe(change);
            observed.1.add(&change.after);
        });
        let clusters = 0..size.machines.div_ceil(CLUSTER_SIZE);
        let workloads: Workloads =
            clusters.clone().map(|at| (namespace(at), api_server("workload", |_, _| {}))).collect();
        let vcenters: BTreeMap<_, _> =
            (0..size.vcenters).map(|at| (server(at), start_vcenter(at, size, &workloads, &tally))).collect();
        let connectors = vcenters.iter().map(|(name, vcenter)| (name.clone(), vcenter.connector("provider")));
        let connector: Arc<dyn Connector> = Arc::new(ByName(connectors.collect()));
        let manager = Manager {
            name: "provider".to_owned(),
            has_election: true,
            task_limit: TASK_LIMIT,
            latency: ONE_WAY..=ONE_WAY,
            leader: Default::default(),
            api: api.clone(),
            workloads: workloads.clone(),
            vcenter: Box::new(move |_| connector.clone()),
            faults: Arc::new(Mutex::new(Rates::NONE)),
            setbacks: Default::default(),
        };
        let mut running = JoinSet::new();
        running.spawn(manager.run(Duration::ZERO));
        running.spawn(backlog.work_off(api.clone(), workloads.clone()));
        let fleet = Self { size, api, workloads, vcenters, tally, _running: running };
        fleet.api.lock().add(Actor::User, fixture::namespace(MANAGER_NAMESPACE));
        clusters.for_each(|cluster| fleet.add_cluster(cluster));
        fleet
    }

    fn add_cluster(&self, cluster: usize) {
        let (mut store, namespace) = (self.api.lock(), namespace(cluster));
        store.add(Actor::User, fixture::namespace(&namespace));
        for mut object in Setup::CALM.style.cluster(&namespace, &server(cluster % self.size.vcenters)) {
            if object.kind == Kind::Pool {
                object.spec["network"] = json!(format!("10.{}.{}", cluster / 256, cluster % 256));
            }
            store.add(Actor::User, object);
        }
    }

    pub fn add_machines(&self) {
        for id in (0..self.size.machines).map(machine) {
            for mut object in Setup::CALM.style.machine(&id.name, &vcenter::place()) {
                object.metadata.namespace.clone_from(&id.namespace);
                self.api.lock().add(Actor::User, object);
            }
        }
    }

    pub fn delete_machines(&self) {
        for id in (0..self.size.machines).map(machine) {
            self.api.lock().delete(Actor::User, &id, Cascade::Background);
        }
    }

    pub fn vcenter_calls(&self) -> u64 {
        self.vcenters.values().flat_map(|vcenter| vcenter.calls().into_values()).sum::<usize>() as u64
    }
}

fn start_vcenter(number: usize, size: Size, workloads: &Workloads, tally: &Arc<Mutex<Tally>>) -> model::Vcenter {
    let exactly = |time: Duration| time.as_millis() as u64..=time.as_millis() as u64;
    let vcenter = model::Vcenter::new(model::Settings {
        seed: number as u64,
        server: server(number),
        accounts: [(USERNAME.to_owned(), PASSWORD.to_owned())].into(),
        latency: ONE_WAY..=ONE_WAY,
        clone_time: exactly(CLONE_TIME),
        task_time: exactly(TASK_TIME),
        boot_time: exactly(BOOT_TIME),
        ..model::Settings::default()
    });
    let (workloads, tally) = (workloads.clone(), tally.clone());
    vcenter.on_event(move |vcenter, event| match (&event.change, &event.vm) {
        (Change::Requested(Operation::Clone), _) => tally.lock().clones.push(Instant::now()),
        (Change::Booted, Some(vm)) => {
            let namespace = vm.name.split('-').next().unwrap_or_default();
            workloads[namespace].lock().add(Actor::Kubelet, node(&vm.name, &vm.bios_uuid));
            if let Some(period) = size.pod_churn {
                tokio::spawn(churn(vcenter.clone(), vm.moref.clone(), period));
            }
        }
        _ => {}
    });
    vcenter
}

pub fn node(name: &str, uuid: &str) -> Object {
    Object::new(&Id::new(Kind::Node, "", name), json!({"providerID": format!("vsphere://{uuid}")}))
}

async fn churn(vcenter: model::Vcenter, vm: MoRef, period: Duration) {
    sleep(period.mul_f64(fastrand::f64())).await;
    while vcenter.replace_pod(&vm) {
        sleep(period).await;
    }
}
