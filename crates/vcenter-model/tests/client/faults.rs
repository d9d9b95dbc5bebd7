//! Each fault, as the client and the inventory show it.

use std::time::Duration;

use capv_vcenter_model::{CallFault, Faults, Operation, Settings, TaskFault, inventory::*, login};
use capv_vsphere::{Action, Error, Login, Options, Power};
use tokio::time::sleep;

use crate::fixture::*;

#[tokio::test(start_paused = true)]
async fn a_disturbed_clone_request_makes_a_vm_unless_it_is_lost() {
    // The seed decides between silence and a broken connection.
    for seed in 0..4 {
        for (fault, answered, made) in [
            (CallFault::LostRequest, false, 0),
            (CallFault::LostReply, false, 1),
            (CallFault::LateRequest, false, 1),
            (CallFault::LateReply, false, 1),
            (CallFault::LapsedSession, true, 1),
        ] {
            let it = Fixture::new(Settings { seed, lateness: 60_000..=60_000, ..Settings::default() }).await;
            it.model.disturb_call("CloneVM_Task", fault);
            let started = it.session.start(USER, it.cloning("a").await).await;
            assert_eq!(started.map(drop).map_err(|error| error.may_have_started()), answered.then_some(()).ok_or(true));
            let arrived = it.model.calls().contains_key("CloneVM_Task");
            assert_eq!(arrived, !matches!(fault, CallFault::LostRequest | CallFault::LateRequest), "{fault:?}");
            sleep(Duration::from_secs(120)).await;
            assert_eq!(it.model.vms().len(), made, "{fault:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_can_fail_or_be_forgotten() {
    let it = Fixture::new(Settings::default()).await;
    it.model.disturb_task(Operation::Clone, TaskFault::Fails);
    assert_failed(it.run(it.cloning("a").await).await, "SystemError");
    for takes_effect in [false, true] {
        it.model.disturb_task(Operation::Clone, TaskFault::Forgotten { takes_effect });
        assert_eq!(it.run(it.cloning("a").await).await, None);
        assert_eq!(it.model.vms().len(), usize::from(takes_effect));
    }
}

#[tokio::test(start_paused = true)]
async fn a_vm_that_is_listed_early_has_no_configuration_until_its_clone_ends() {
    let it =
        Fixture::new(Settings { faults: Faults { early_clone: 1000, ..Faults::default() }, ..Settings::default() });
    let it = it.await;
    it.session.start(USER, it.cloning("a").await).await.unwrap();
    let vm = it.session.find_by_name(DATACENTER, FOLDER, "a").await.unwrap().unwrap();
    let early = it.until_vm(&vm, |_| true).await;
    assert_eq!((early.accessible, &early.stamp), (false, &None));
    assert_eq!(it.until_vm(&vm, |vm| vm.accessible).await.stamp.as_deref(), Some("stamp-of-a"));
}

#[tokio::test(start_paused = true)]
async fn a_change_is_not_missed_across_a_lapsed_session_or_an_outage() {
    let it = Fixture::new(Settings::default()).await;
    let vm = it.model.create_vm("a").unwrap();
    it.until_vm(&vm, |_| true).await;
    sleep(Duration::from_secs(60)).await;
    it.model.lapse_sessions();
    it.model.power_on(&vm);
    it.until_vm(&vm, |vm| vm.power == Power::On).await;
    assert_eq!(it.model.calls()["Login"], 2);

    it.model.set_reachable(false);
    it.until(async || it.session.vm(USER, &vm).await.err().filter(Error::is_connection)).await;
    it.model.power_off(&vm);
    it.model.set_reachable(true);
    it.until_vm(&vm, |vm| vm.power == Power::Off).await;
}

#[tokio::test(start_paused = true)]
async fn only_the_right_server_and_password_log_in() {
    let it = Fixture::new(Settings::default()).await;
    let wrong = it.vcenters.session("b", &Login { password: "guess".into(), ..login() }).await;
    assert!(matches!(wrong, Err(Error::LoginRejected { .. })), "{wrong:?}");
    let elsewhere = it.vcenters.session("b", &Login { server: "other.test".into(), ..login() }).await;
    assert!(matches!(elsewhere, Err(Error::Unreachable { sent: false, .. })), "{elsewhere:?}");
}

#[tokio::test(start_paused = true)]
async fn one_namespace_with_stuck_clones_does_not_stop_another_with_the_same_account() {
    let it = Fixture::new(Settings { clone_time: 86_400_000..=86_400_000, ..Settings::default() }).await;
    for n in 0..Options::default().task_limit {
        it.session.start(&format!("vm/a/{n}"), it.cloning(&format!("a{n}")).await).await.unwrap();
    }
    assert_eq!(it.session.reserve("vm/b/new"), Err(Error::Busy));
    it.until(async || it.session.reserve("vm/b/new").ok()).await;
    assert_eq!(it.session.reserve("vm/a/new"), Err(Error::Busy));
    let old = it.model.create_vm("old").unwrap();
    it.until(async || it.session.reserve_for_deletion("vm/a/old").ok()).await;
    it.session.start("vm/a/old", Action::Destroy(old)).await.unwrap();
    assert!(it.model.log().last().unwrap().at < Duration::from_secs(90));
}
