//! What real vCenters are reported to do, and the simulator does only when asked.

use capv_vsphere::*;
use serde_json::json;

use crate::bed::*;

#[tokio::test]
async fn an_empty_answer_from_a_lapsed_session_proves_nothing() {
    let bed = Bed::new(&[]);
    let session = bed.session(USER).await;
    bed.control("SetQuirks", json!([{"emptyWithoutSession": true}]));
    bed.ask("ExpireSessions");
    assert_eq!(session.lookup(Kind::Datacenter, "", "DC0", "datacenter").await.unwrap().id, bed.id_of("/DC0"));
}

#[tokio::test]
async fn a_key_is_mirrored_however_the_stream_reports_it() {
    for streamed in ["", "parent", "nothing"] {
        let bed = Bed::new(&[]);
        let session = bed.session(USER).await;
        bed.control("SetQuirks", json!([{"streamedKeys": streamed}]));
        let vm = clone(&session, &request("web-0")).await;
        bed.viewing("VirtualMachine", 1).await;
        for value in ["first", "second", ""] {
            bed.control("SetExtraConfig", json!([vm.id, {"capv-rs.request": value}]));
            eventually(&format!("{value:?} is mirrored, as {streamed:?}"), async || {
                let mirrored = seen(&session, &vm).await;
                assert_eq!(mirrored.stamp.as_deref(), Some("stamp-of-web-0"), "{streamed:?}");
                mirrored.request.as_deref().unwrap_or_default() == value
            })
            .await;
        }
    }
}

#[tokio::test]
async fn the_interfaces_that_share_a_cards_mac_address_are_merged() {
    let bed = Bed::new(&[]);
    let (session, vm) = (bed.session(USER).await, bed.foreign("bonded"));
    bed.control("ReportInterfaces", json!([vm.id, [[], ["192.0.2.10"], ["192.0.2.11", "192.0.2.10"]]]));
    assert_eq!(seen(&session, &vm).await.nics[0].addresses, ["192.0.2.10", "192.0.2.11"]);
}

#[tokio::test]
async fn a_refused_rest_login_neither_stops_soap_nor_blames_the_password() {
    let bed = Bed::new(&[]);
    let session = bed.session(USER).await;
    bed.inject(json!({"kind": "refuse", "method": "POST /rest/com/vmware/cis/session", "type": "InvalidLogin"}));
    let error = assert_error(session.module_members("none").await, "RestLoginRefused: vCenter's REST API");
    assert!(!error.is_connection());
    bed.ask("ExpireSessions");
    clone(&session, &request("web-0")).await;
}
