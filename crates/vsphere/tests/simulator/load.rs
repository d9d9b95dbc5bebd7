//! The calls that a fleet costs.

use capv_vsphere::*;
use futures::{StreamExt, future::join_all, stream};

use crate::bed::*;

const FLEET: u64 = 100;

async fn step(session: &Session, user: &str, action: impl AsyncFn() -> Action) -> Option<MoRef> {
    eventually("there is a slot", async || session.reserve(user).is_ok()).await;
    let task = loop {
        match session.start(user, action().await).await {
            Err(Error::Busy) => tokio::time::sleep(std::time::Duration::from_millis(20)).await,
            task => break task.unwrap(),
        }
    };
    let TaskState::Succeeded { result } = ended(session, user, &task).await else { panic!("a task of {user} failed") };
    result
}

async fn create(bed: &Bed, user: &str) -> MoRef {
    let session = bed.session(user).await;
    assert_eq!(session.find_by_uuid(user, true).await, Ok(vec![]));
    assert_eq!(session.find_by_name("DC0", "", user).await, Ok(None));
    let clone = async || Action::Clone(session.prepare_clone(&request(user)).await.unwrap());
    let vm = step(&session, user, clone).await.unwrap();
    let state = async || session.vm(user, &vm).await.unwrap().unwrap();
    step(&session, user, async || dhcp(&*state().await)).await;
    step(&session, user, async || Action::PowerOn(vm.clone())).await;
    eventually("it has an address", async || !state().await.nics[0].addresses.is_empty()).await;
    session.name_of(state().await.host.as_ref().unwrap()).await.unwrap();
    vm
}

async fn delete(bed: &Bed, user: &str, vm: &MoRef) {
    let session = bed.session(user).await;
    step(&session, user, async || Action::PowerOff(vm.clone())).await;
    assert!(session.read_vm(vm).await.unwrap().is_some());
    step(&session, user, async || Action::Destroy(vm.clone())).await;
    assert_eq!(session.vm(user, vm).await, Ok(None));
    bed.vcenters.release(user);
}

#[track_caller]
fn assert_spent(bed: &Bed, budget: u64) {
    let calls = bed.all_calls();
    let total: u64 = calls.values().sum();
    println!("{total} of {budget}: {calls:?}");
    assert!(total <= budget, "{total} calls are more than {budget}");
    bed.ask("ResetCalls");
}

#[tokio::test]
async fn a_hundred_machines_stay_within_the_call_budget() {
    let mut bed = Bed::new(&["-latency", "10ms", "-clone-time", "1s", "-boot-time", "1s"]);
    let users: Vec<String> = (0..FLEET).map(|n| format!("web-{n}")).collect();
    let vms = join_all(users.iter().map(|user| create(&bed, user))).await;
    assert_spent(&bed, 13 * FLEET);
    assert!(bed.ask("PeakRunningTasks").as_u64() <= Some(20));

    bed.vcenters.close().await;
    bed.vcenters = Vcenters::new(Options::default(), bed.record.clone());
    bed.ask("ResetCalls");
    let look = async |(user, vm): (&String, &MoRef)| {
        assert_eq!(bed.session(user).await.vm(user, vm).await.unwrap().unwrap().name, *user);
    };
    stream::iter(users.iter().zip(&vms)).for_each_concurrent(20, look).await;
    bed.viewing("VirtualMachine", FLEET).await;
    assert_spent(&bed, 30);

    join_all(users.iter().zip(&vms).map(|(user, vm)| delete(&bed, user, vm))).await;
    assert_spent(&bed, 8 * FLEET);
}
