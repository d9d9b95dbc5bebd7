//! A Kubernetes client whose calls go to an API server model.

use std::io;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use http::{Method, Request, Response};
use http_body::Frame;
use http_body_util::StreamBody;
use kube::client::Body;

use super::{Broken, Faults, Process, bystander};
use crate::api::rest::{self, Answer, Call};
use crate::api::{ApiServer, Kind, Refusal};
use crate::chance::per_mille;
use crate::trace::{self, note};
use crate::violation::Invariant;

pub fn client(process: &Arc<Process>, api: &ApiServer) -> kube::Client {
    let (process, api) = (process.clone(), api.clone());
    let send = move |request: Request<Body>| {
        let (process, api) = (process.clone(), api.clone());
        async move {
            let (head, body) = request.into_parts();
            let call = Call::new(&head, body.collect_bytes().await.map_err(io::Error::other)?);
            let (name, is_write, faults) =
                (format!("{} {}", call.method, call.path), call.is_write(), process.faults.clone());
            let answer = process.call(&name, is_write, async move { serve(&api, &call, &faults) }).await;
            let (code, lines) = match answer.map_err(|Broken| io::Error::from(io::ErrorKind::ConnectionReset))? {
                Ok(Answer::Json(body)) => (200, stream::iter([Ok(body.into())]).boxed()),
                Ok(Answer::Watch(lines)) => (200, lines),
                Err(refusal) => (refusal.code(), stream::iter([Ok(refusal.status().to_string().into())]).boxed()),
            };
            Response::builder().status(code).body(StreamBody::new(lines.map_ok(Frame::data))).map_err(io::Error::other)
        }
    };
    kube::Client::new(tower::service_fn(send), "default")
}

fn serve(api: &ApiServer, call: &Call, faults: &Faults) -> Result<Answer, Refusal> {
    if let Some(kind @ (Kind::Secret | Kind::ConfigMap)) = call.unselected_kind() {
        trace::violate(Invariant::OnlyLabelledSecretsListed, &[], format!("the provider asks for every {kind}"));
    }
    let rates = *faults.lock();
    if let Some(id) = call.object().filter(|_| call.is_write() && per_mille(rates.conflict)) {
        bystander::write_to(api, id);
    }
    let mut store = api.lock();
    let answer = if per_mille(rates.unavailable) { Err(Refusal::Unavailable) } else { rest::serve(&mut store, call) };
    match &answer {
        Err(Refusal::BadRequest(why)) => trace::violate(Invariant::CallsAreWellFormed, &[], why.clone()),
        Err(Refusal::NotFound(_)) if call.method == Method::GET => {}
        Err(refusal) => note!(store.name, "refuses {} {}: {}", call.method, call.path, refusal.message()),
        Ok(_) => {}
    }
    answer
}
