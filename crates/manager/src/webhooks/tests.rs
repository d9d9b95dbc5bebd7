use axum::body::Bytes;
use capv_api::names::{GROUP, V1BETA1, V1BETA2};
use serde_json::{Value, json};
use tower::ServiceExt;

use super::*;

const MUTATE: &str = "/mutate-infrastructure-cluster-x-k8s-io-v1beta2-vspheremachine";
const VALIDATE: &str = "/validate-infrastructure-cluster-x-k8s-io-v1beta2-vspheremachine";

async fn send(path: &str, media: &str, body: impl Into<Body>) -> (u16, Value) {
    let request = Request::post(path).header(header::CONTENT_TYPE, media).body(body.into()).unwrap();
    let response = routes(&mut Registry::default()).oneshot(request).await.unwrap();
    let status = response.status().as_u16();
    (status, serde_json::from_slice(&axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap()).unwrap())
}

async fn response(path: &str, review: Value) -> Value {
    let (status, mut answer) = send(path, "application/json; charset=utf-8", review.to_string()).await;
    assert_eq!(status, 200, "{answer}");
    assert_eq!((&answer["kind"], &answer["response"]["uid"]), (&review["kind"], &review["request"]["uid"]));
    answer["response"].take()
}

fn machine(name: &str, address: &str) -> Value {
    json!({
        "apiVersion": V1BETA2, "kind": "VSphereMachine", "metadata": { "namespace": "home", "name": name },
        "spec": { "template": "t", "network": { "devices": [{ "networkName": "n", "ipAddrs": [address] }] } },
    })
}

fn admission(operation: &str, object: Value) -> Value {
    let request = json!({
        "uid": "1", "operation": operation, "object": object, "oldObject": null, "userInfo": {},
        "kind": { "group": GROUP, "version": "v1beta2", "kind": "VSphereMachine" },
        "resource": { "group": GROUP, "version": "v1beta2", "resource": "vspheremachines" },
    });
    json!({ "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request })
}

fn conversion(objects: Vec<Value>) -> Value {
    let request = json!({ "uid": "a \"quoted\" one", "desiredAPIVersion": V1BETA1, "objects": objects });
    json!({ "apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": request })
}

#[tokio::test]
async fn a_default_becomes_the_smallest_patch() {
    let mut object = machine("m", "192.0.2.1/24");
    let patch = response(MUTATE, admission("CREATE", object.clone())).await["patch"].take();
    let patch: Value = serde_json::from_slice(&serde_json::from_value::<Vec<u8>>(patch).unwrap()).unwrap();
    assert_eq!(patch, json!([{ "op": "add", "path": "/spec/datacenter", "value": "*" }]));

    object["spec"]["datacenter"] = "DC0".into();
    assert_eq!(
        response(MUTATE, admission("CREATE", object)).await,
        json!({ "uid": "1", "allowed": true, "status": {} })
    );
}

#[tokio::test]
async fn a_violation_is_a_status_with_causes_and_a_delete_is_never_refused() {
    let refused = response(VALIDATE, admission("CREATE", machine("m", "192.0.2.1"))).await;
    assert_eq!((&refused["allowed"], &refused["status"]["code"]), (&json!(false), &json!(422)));
    assert_eq!(refused["status"]["details"]["causes"][0]["field"], "spec.network.devices[0].ipAddrs[0]");
    assert_eq!(response(VALIDATE, admission("DELETE", Value::Null)).await["allowed"], true);
}

#[tokio::test]
async fn a_list_larger_than_any_admission_review_is_converted_in_order() {
    let padded = |index: usize| {
        let mut object = machine(&index.to_string(), "192.0.2.1/24");
        object["metadata"]["annotations"] = json!({ "padding": "x".repeat(admission::LARGEST_REVIEW / 30) });
        object
    };
    for count in [0, 1, 32] {
        let answer = response("/convert", conversion((0..count).map(padded).collect())).await;
        assert_eq!(answer["result"]["status"], "Success");
        let objects = answer["convertedObjects"].as_array().unwrap();
        let facts: Vec<_> = objects.iter().map(|o| json!([o["apiVersion"], o["metadata"]["name"]])).collect();
        assert_eq!(facts, (0..count).map(|index| json!([V1BETA1, index.to_string()])).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn a_failed_conversion_names_the_object() {
    let mut odd = machine("odd", "192.0.2.1/24");
    odd["apiVersion"] = "infrastructure.cluster.x-k8s.io/v1alpha3".into();
    let deep = json!({"spec": (0..200).fold(Value::Null, |inner, _| json!([inner]))});
    for (object, expected) in [(odd, "VSphereMachine home/odd"), (deep, "object 1: recursion"), (json!(7), "object")] {
        let answer = response("/convert", conversion(vec![machine("fine", "192.0.2.1/24"), object])).await;
        assert_eq!(answer["result"]["status"], "Failure");
        assert!(answer["result"]["message"].as_str().unwrap().contains(expected), "{answer}");
    }
}

fn with_devices(device: Value, count: usize) -> Value {
    let mut object = machine("m", "192.0.2.1/24");
    object["spec"]["network"]["devices"] = vec![device; count].into();
    object
}

#[tokio::test]
async fn as_many_empty_devices_as_can_be_stored_are_converted() {
    let mut review = conversion(vec![machine("first", "192.0.2.1/24"), with_devices(json!({}), 700_000)]);
    let request = |review: &Value| {
        Request::post("/convert").header(header::CONTENT_TYPE, "application/json").body(review.to_string()).unwrap()
    };
    for (from, to, device) in [(V1BETA2, V1BETA1, r#"{"networkName":""},"#), (V1BETA1, V1BETA2, "{},")] {
        (review["request"]["objects"][1]["apiVersion"], review["request"]["desiredAPIVersion"]) =
            (from.into(), to.into());
        let answer = routes(&mut Registry::default()).oneshot(request(&review)).await.unwrap().into_body();
        // Decoding the answer would take half a gigabyte.
        let answer = String::from_utf8(axum::body::to_bytes(answer, usize::MAX).await.unwrap().into()).unwrap();
        let devices = format!("[{}]", device.repeat(700_000).trim_end_matches(','));
        assert!(answer.contains(&devices) && answer.ends_with(r#""result":{"status":"Success"}}}"#), "to {to}");
    }
}

#[tokio::test]
async fn an_object_that_could_not_be_stored_is_not_decoded() {
    let mut long = machine("m", "192.0.2.1/24");
    long["spec"]["tagIDs"] = json!(vec!["x".repeat(1 << 20); 7]);
    for (object, limit) in [(with_devices(json!([0]), 250_000), "250000 maps and lists"), (long, "7 MiB")] {
        let result = response("/convert", conversion(vec![object])).await["result"].take();
        assert!(result["status"] == "Failure" && result["message"].as_str().unwrap().contains(limit), "{result}");
    }
}

#[tokio::test]
async fn an_oversized_object_is_admitted_only_if_its_spec_stays_as_stored() {
    let stored = with_devices(json!({}), 20_000);
    let mut labelled = stored.clone();
    labelled["metadata"]["labels"] = json!({ "a": "b" });
    for path in [MUTATE, VALIDATE] {
        for (operation, object, old, allowed) in [
            ("CREATE", &stored, &Value::Null, false),
            ("UPDATE", &with_devices(json!({}), 20_001), &stored, false),
            ("UPDATE", &labelled, &stored, true),
            ("DELETE", &Value::Null, &stored, true),
        ] {
            let mut review = admission(operation, object.clone());
            review["request"]["oldObject"] = old.clone();
            let answer = response(path, review).await;
            let names_limit = answer["status"]["message"].as_str().is_some_and(|it| it.ends_with("limit is 20000"));
            assert_eq!((&answer["allowed"], names_limit), (&json!(allowed), !allowed), "{operation} {answer}");
        }
    }
}

#[tokio::test]
async fn a_refusal_stays_short_however_many_and_long_the_bad_values() {
    let object = with_devices(json!({ "networkName": "n", "ipAddrs": ["x".repeat(2000)] }), 500);
    let status = response(VALIDATE, admission("CREATE", object)).await["status"].take();
    assert_eq!(status["details"]["causes"][100]["message"], "has more errors than the 100 listed");
    assert!(status.to_string().len() < 128 << 10);
}

#[tokio::test(start_paused = true)]
async fn a_third_large_review_waits_until_an_answer_is_taken_and_a_small_one_does_not() {
    let routes = routes(&mut Registry::default());
    let post = |objects| {
        let request = Request::post("/convert").header(header::CONTENT_TYPE, "application/json");
        routes.clone().oneshot(request.body(Body::from(conversion(objects).to_string())).unwrap())
    };
    let large = || vec![machine("m", &"x".repeat(300 << 10))];
    let (first, _second) = (post(large()).await.unwrap(), post(large()).await.unwrap());
    let mut third = std::pin::pin!(post(large()));
    assert!(tokio::time::timeout(std::time::Duration::from_secs(5), &mut third).await.is_err());
    assert_eq!(post(vec![]).await.unwrap().status(), 200);
    axum::body::to_bytes(first.into_body(), usize::MAX).await.unwrap();
    assert_eq!(third.await.unwrap().status(), 200);
}

#[tokio::test]
async fn what_is_no_review_is_rejected_with_its_cause() {
    let review = admission("CREATE", machine("m", "192.0.2.1/24")).to_string();
    let deep = review.replace("\"t\"", &("[".repeat(10_000) + &"]".repeat(10_000)));
    for (path, body, code, cause) in [
        (VALIDATE, String::new(), 400, "EOF"),
        (VALIDATE, review[..80].to_owned(), 400, "EOF"),
        (VALIDATE, deep, 400, "recursion limit"),
        (VALIDATE, review.replace("k8s.io/v1\"", "k8s.io/v1beta1\""), 400, "admission.k8s.io/v1"),
        (VALIDATE, review.replace("CREATE", "UPDATE"), 400, "request.oldObject"),
        (MUTATE, review.replace("VSphereMachine", "VSphereVM"), 400, "request.object"),
        (MUTATE, admission("CREATE", Value::Null).to_string(), 400, "request.object"),
        ("/convert", review.clone(), 400, "desiredAPIVersion"),
        ("/convert", conversion(vec![json!(0); 500_001]).to_string(), 400, "more than 500000 objects"),
        ("/convert", json!({ "request": "x".repeat(8 << 20) }).to_string(), 413, "a string in the review"),
        (VALIDATE, " ".repeat(admission::LARGEST_REVIEW + 1), 413, "7 MiB"),
    ] {
        let (status, answer) = send(path, "application/json", body).await;
        assert!(status == code && answer["message"].as_str().unwrap().contains(cause), "{cause}: {status} {answer}");
    }
    assert_eq!(send(VALIDATE, "application/yaml", review).await.0, 415);
}

#[tokio::test(start_paused = true)]
async fn a_body_that_never_ends_is_cut_off() {
    let endless = futures::stream::repeat(Bytes::from(vec![b' '; 1 << 20])).map(Ok::<_, std::io::Error>);
    assert_eq!(send(VALIDATE, "application/json", Body::from_stream(endless)).await.0, 413);
    let stalled = futures::stream::pending::<std::io::Result<Bytes>>();
    assert_eq!(send("/convert", "application/json", Body::from_stream(stalled)).await.0, 408);
}
