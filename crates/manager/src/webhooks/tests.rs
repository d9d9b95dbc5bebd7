use axum::body::Bytes;
use base64::prelude::{BASE64_STANDARD, Engine};
use capv_api::names::{V1BETA1, V1BETA2};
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
    let request = json!({ "uid": "1", "operation": operation, "object": object, "oldObject": null });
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
    let patch: Value = serde_json::from_slice(&BASE64_STANDARD.decode(patch.as_str().unwrap()).unwrap()).unwrap();
    assert_eq!(patch, json!([{ "op": "add", "path": "/spec/datacenter", "value": "*" }]));

    object["spec"]["datacenter"] = "DC0".into();
    assert_eq!(response(MUTATE, admission("CREATE", object)).await, json!({ "uid": "1", "allowed": true }));
}

#[tokio::test]
async fn a_violation_is_a_status_with_causes_and_a_delete_is_never_judged() {
    let refused = response(VALIDATE, admission("CREATE", machine("m", "192.0.2.1"))).await;
    assert_eq!((&refused["allowed"], &refused["status"]["code"]), (&json!(false), &json!(422)));
    assert_eq!(refused["status"]["details"]["causes"][0]["field"], "spec.network.devices[0].ipAddrs[0]");
    assert_eq!(response(VALIDATE, admission("DELETE", Value::Null)).await["allowed"], true);
}

#[tokio::test]
async fn a_list_larger_than_any_admission_review_is_converted_in_order() {
    let padded = |index: usize| {
        let mut object = machine(&index.to_string(), "192.0.2.1/24");
        object["metadata"]["annotations"] = json!({ "padding": "x".repeat(LARGEST_ADMISSION / 30) });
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
        assert_eq!((&answer["result"]["status"], &answer["convertedObjects"]), (&json!("Failure"), &Value::Null));
        assert!(answer["result"]["message"].as_str().unwrap().contains(expected), "{answer}");
    }
}

#[tokio::test]
async fn what_is_no_review_is_rejected_with_its_cause() {
    let review = admission("CREATE", machine("m", "192.0.2.1/24")).to_string();
    let deep = review.replace("\"t\"", &("[".repeat(100_000) + &"]".repeat(100_000)));
    for (path, body, code, cause) in [
        (VALIDATE, String::new(), 400, "EOF"),
        (VALIDATE, review[..80].to_owned(), 400, "EOF"),
        (VALIDATE, deep, 400, "recursion limit"),
        (VALIDATE, review.replace("k8s.io/v1\"", "k8s.io/v1beta1\""), 400, "admission.k8s.io/v1"),
        (VALIDATE, review.replace("CREATE", "UPDATE"), 400, "request.oldObject"),
        (MUTATE, review.replace("VSphereMachine", "VSphereVM"), 400, "request.object"),
        (MUTATE, admission("CREATE", json!([])).to_string(), 400, "request.object"),
        ("/convert", review.clone(), 400, "desiredAPIVersion"),
        (VALIDATE, " ".repeat(LARGEST_ADMISSION + 1), 413, "7 MiB"),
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
