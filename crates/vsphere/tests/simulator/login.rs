//! Trust, sharing logins, rejected passwords and outages.

use std::time::Duration;

use capv_vsphere::*;
use futures::future::join_all;
use serde_json::json;

use crate::bed::*;

fn wrong_pin() -> String {
    ["00"; 32].join(":")
}

#[tokio::test]
async fn a_pin_decides_then_a_ca_then_the_flag() {
    let bed = Bed::new(&[]);
    let (pin, ca) = (bed.fact("thumbprint"), bed.fact("ca"));
    let sha1 = format!(" {}\n", bed.fact("thumbprintSha1").to_lowercase().replace(':', ""));
    let windows_ca = format!("\u{feff}{}", ca.replace('\n', "\r\n"));
    let other_ca = Bed::new(&[]).fact("ca");
    let unverified = Ok(Verification::Unverified { fingerprint: pin.clone() });
    let refused = |reason: &str| {
        Err(Error::Untrusted { server: bed.fact("server"), fingerprint: pin.clone(), reason: reason.into() })
    };
    let mismatch = refused(&format!("does not match the configured thumbprint {}", wrong_pin()));
    for (pins, ca_bundles, require_verified, expected) in [
        (vec![pin.clone()], vec![], true, Ok(Verification::Pinned)),
        (vec![sha1], vec![], true, Ok(Verification::Pinned)),
        (vec![wrong_pin(), pin.clone()], vec![], true, Ok(Verification::Pinned)),
        (vec![wrong_pin()], vec![], false, mismatch.clone()),
        (vec![wrong_pin()], vec![ca.clone()], false, mismatch),
        (vec![], vec![ca], false, Ok(Verification::TrustedCa)),
        (vec![String::new()], vec!["junk".into(), other_ca.clone(), windows_ca], true, Ok(Verification::TrustedCa)),
        (vec![], vec![other_ca.clone()], true, refused("is not signed by a trusted CA")),
        (
            vec![],
            vec!["junk".into()],
            true,
            refused("is not signed by a trusted CA (a CA bundle holds no PEM certificate)"),
        ),
        (vec![], vec![], true, refused("is not signed by a trusted CA")),
        (vec![], vec![other_ca], false, unverified.clone()),
        (vec![], vec![], false, unverified),
    ] {
        let login = Login { trust: Trust { pins, ca_bundles, require_verified }, ..bed.login() };
        let logins = bed.calls("Login");
        let outcome = bed.vcenters.session(USER, &login).await.map(|session| session.verification());
        assert_eq!(outcome, expected, "{:?}", login.trust);
        assert!(outcome.is_ok() || bed.calls("Login") == logins, "the password went to an untrusted server");
    }
}

#[tokio::test]
async fn a_ca_does_not_vouch_for_another_host_name() {
    let bed = Bed::new(&[]);
    let trust = Trust { pins: vec![], ca_bundles: vec![bed.fact("ca")], require_verified: true };
    let login = Login { server: bed.fact("server").replace("127.0.0.1", "localhost"), trust, ..bed.login() };
    let error = bed.vcenters.session(USER, &login).await.unwrap_err();
    assert!(error.to_string().ends_with("which is for another host name"), "{error}");
}

#[tokio::test]
async fn a_renewed_certificate_is_reported_to_all_and_mended_by_a_new_pin() {
    let bed = Bed::new(&[]);
    let (session, _, vm) = (bed.session(USER).await, bed.session("cluster").await, bed.foreign("a"));
    seen(&session, &vm).await;
    bed.ask("RenewCertificate");
    let renewed = text(&bed.ask("Thumbprint"));
    bed.woken("cluster").await;
    let refused = |error: Error| matches!(error, Error::Untrusted { fingerprint, .. } if fingerprint == renewed);
    assert!(refused(bed.vcenters.session("cluster", &bed.login()).await.unwrap_err()));
    assert!(refused(session.vm(USER, &vm).await.unwrap_err()));
    let mut login = bed.login();
    login.trust.pins.push(renewed);
    assert_eq!(seen(&bed.vcenters.session(USER, &login).await.unwrap(), &vm).await.name, "a");
}

#[tokio::test]
async fn users_share_one_login_which_ends_with_the_last() {
    let bed = Bed::new(&["-version", "7.0.3"]);
    let users: Vec<String> = (0..20).map(|n| format!("user-{n}")).collect();
    let sessions = join_all(users.iter().map(|user| bed.session(user))).await;
    let from_a_file = Login { password: bed.fact("password") + "\r\n", ..bed.login() };
    bed.vcenters.session("user-0", &from_a_file).await.unwrap();
    let calls = [("RetrieveServiceContent".to_owned(), true), ("Login".to_owned(), true)];
    assert_eq!((bed.ask("TotalCalls"), &bed.record.calls.lock()[..]), (json!(2), &calls[..]));
    assert_eq!(sessions[0].about(), About { version: "7.0.3".into(), api_type: "VirtualCenter".into() });

    users.iter().for_each(|user| bed.vcenters.release(user));
    eventually("it logs out", async || bed.ask("Sessions") == 0).await;
    assert_eq!(sessions[0].find_by_uuid("x", true).await, Err(Error::Closed));
}

#[tokio::test]
async fn a_new_password_ends_the_old_login_and_close_ends_all() {
    let bed = Bed::new(&[]);
    bed.session(USER).await.module_members("none").await.unwrap();
    let login = Login { password: "<new> & \"odd\" é".into(), ..bed.login() };
    bed.control("SetPassword", json!([login.username, login.password]));
    let session = bed.vcenters.session(USER, &login).await.unwrap();
    eventually("the old login ends", async || bed.ask("Sessions") == 1 && bed.ask("RESTSessions") == 0).await;
    session.module_members("none").await.unwrap();
    bed.vcenters.close().await;
    assert_eq!((bed.ask("Sessions"), bed.ask("RESTSessions")), (json!(0), json!(0)));
    assert_eq!(bed.vcenters.session(USER, &login).await.unwrap_err(), Error::Closed);
}

#[tokio::test]
async fn a_wrong_password_is_tried_once_for_all_users_and_trusts() {
    let bed = Bed::new(&[]);
    let attempt = async |n: u8| {
        let mut login = Login { password: "expired".into(), ..bed.login() };
        login.trust.pins.push(format!("{:040x}", n % 5));
        let result = bed.vcenters.session(&n.to_string(), &login).await;
        bed.vcenters.release(&n.to_string());
        assert!(matches!(result, Err(Error::LoginRejected { retry_in, .. }) if !retry_in.is_zero()), "{result:?}");
    };
    join_all((0..100).map(attempt)).await;
    attempt(0).await;
    assert_eq!(bed.calls("Login"), 1);
    bed.session(USER).await;
}

#[tokio::test]
async fn an_expired_session_is_renewed_once_for_every_api() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("a"));
    let state = session.read_vm(&vm).await.unwrap().unwrap();
    session.module_members("none").await.unwrap();

    bed.ask("ExpireSessions");
    for read in join_all((0..10).map(|_| session.read_vm(&vm))).await {
        assert_eq!(read, Ok(Some(state.clone())));
    }
    assert_eq!(session.module_members("none").await, Ok(None));
    assert_eq!((bed.calls("Login"), bed.calls("POST /rest/com/vmware/cis/session")), (2, 2));

    bed.ask("ExpireSessions");
    assert_eq!(session.disks_without_policy(&state, "gold").await.unwrap().len(), 1);
    bed.ask("ExpireSessions");
    run(&session, Action::PowerOn(vm)).await;
    assert_eq!(bed.control("Tasks", json!([["PowerOnVM_Task"]])).as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn an_outage_fails_fast_and_wakes_everybody_at_both_ends() {
    for fault in ["drop", "hang"] {
        let bed = Bed::with(&[], Options { call_timeout: Duration::from_secs(4), task_limit: 1 });
        let (session, _) = (bed.session(USER).await, bed.session("idle").await);
        bed.inject(json!({"kind": fault}));
        assert!(session.find_by_uuid("x", true).await.unwrap_err().may_have_started());
        bed.woken("idle").await;
        let error = session.find_by_uuid("x", true).await.unwrap_err();
        assert!(matches!(error, Error::Unreachable { sent: false, .. }), "{error:?}");
        assert_eq!(bed.vcenters.session("idle", &bed.login()).await.unwrap_err(), error);
        assert_eq!(bed.calls("FindAllByUuid"), 1);

        bed.ask("ClearFaults");
        bed.woken("idle").await;
        assert_eq!(session.find_by_uuid("x", true).await, Ok(vec![]));
    }
}

#[tokio::test]
async fn the_fingerprint_is_sha_256_however_the_certificate_was_accepted() {
    let bed = Bed::new(&[]);
    let by_sha1 = Trust { pins: vec![bed.fact("thumbprintSha1")], ..Trust::default() };
    let by_ca = Trust { ca_bundles: vec![bed.fact("ca")], require_verified: true, ..Trust::default() };
    for trust in [by_sha1, by_ca] {
        let session = bed.vcenters.session(USER, &Login { trust, ..bed.login() }).await.unwrap();
        assert_eq!(session.fingerprint(), Some(bed.fact("thumbprint")));
    }
}
