//! The REST API, which has a login of its own that is made only when needed.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Method, StatusCode};
use serde_json::Value;

use super::Client;
use crate::{
    Error, Fault, Result,
    connection::Exchange,
    error::shortened,
    wire::http::{Reply, request},
};

const SESSION: &str = "rest/com/vmware/cis/session";
const TOKEN_HEADER: &str = "vmware-api-session-id";
const NOT_FOUND: &str = "not_found";
const UNAUTHENTICATED: &str = "unauthenticated";
const REFUSED: &str = "vCenter's REST API, which serves tags, cluster modules and libraries, refuses an account that its \
                       SOAP API has accepted. Its vAPI Endpoint service may need a restart";

pub struct Call<'a> {
    /// For the observer.
    pub name: &'static str,
    pub method: Method,
    pub path: &'static str,
    /// Further segments, which are escaped.
    pub segments: &'a [&'a str],
    pub query: Option<&'static str>,
    pub body: Option<Value>,
    /// In place of the usual one.
    pub deadline: Option<Duration>,
}

impl<'a> Call<'a> {
    pub fn new(name: &'static str, method: Method, path: &'static str, segments: &'a [&'a str]) -> Self {
        Self { name, method, path, segments, query: None, body: None, deadline: None }
    }

    pub fn post(name: &'static str, path: &'static str, query: &'static str, body: Value) -> Self {
        Self { query: Some(query), body: Some(body), ..Self::new(name, Method::POST, path, &[]) }
    }
}

/// Turns a 404 into `None`.
pub fn found(result: Result<Value>) -> Result<Option<Value>> {
    match result {
        Err(error) if error.is_fault(NOT_FOUND) => Ok(None),
        result => result.map(Some),
    }
}

pub fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(|item| Some(item.as_str()?.to_owned())).collect()
}

/// The text of a list of localizable messages.
pub fn messages(list: &Value) -> String {
    let texts = list.as_array().into_iter().flatten().filter_map(|message| message["default_message"].as_str());
    shortened(&texts.collect::<Vec<_>>().join(" "), 1000)
}

impl Client {
    /// The `value` of the reply.
    pub async fn rest(&self, call: Call<'_>) -> Result<Value> {
        let mut lapsed = None;
        loop {
            let token = self.rest_token(lapsed.as_ref()).await.map_err(Error::unsent)?;
            match self.send_rest(&call, &[(TOKEN_HEADER, &token)]).await {
                Err(error) if error.is_fault(UNAUTHENTICATED) && lapsed.is_none() => lapsed = Some(token),
                result => return result,
            }
        }
    }

    async fn rest_token(&self, lapsed: Option<&String>) -> Result<String> {
        let mut token = self.rest_token.lock().await;
        self.check()?;
        token.take_if(|token| Some(&*token) == lapsed);
        if let Some(token) = &*token {
            return Ok(token.clone());
        }
        // A password that SOAP has rejected is wrong here too. The reverse need not hold, since this service can fail alone.
        self.soap_throttle.check()?;
        let attempt = || async {
            let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", self.username, self.password)));
            let headers = [("authorization", &*basic), ("vmware-use-header-authn", "true")];
            match self.send_rest(&Call::new("RestLogin", Method::POST, SESSION, &[]), &headers).await {
                Ok(Value::String(token)) => Ok(Some(token)),
                Ok(_) => Err(Error::protocol("the REST login gave no token")),
                Err(error) if error.is_fault(UNAUTHENTICATED) => Ok(None),
                // Callers take a 404 to mean that the object they asked for does not exist.
                Err(error) if error.is_fault(NOT_FOUND) => Err(Error::protocol("HTTP 404 Not Found to RestLogin")),
                Err(error) => Err(error),
            }
        };
        match self.rest_throttle.attempt(attempt).await {
            Ok(new) => Ok(token.insert(new).clone()),
            Err(Error::LoginRejected { .. }) => Err(Error::Fault(Fault::new("RestLoginRefused", REFUSED))),
            Err(error) => Err(error),
        }
    }

    pub(super) async fn log_out_of_rest(&self) {
        let Some(token) = self.rest_token.lock().await.take() else { return };
        let call = Call::new("RestLogout", Method::DELETE, SESSION, &[]);
        if let Err(error) = self.send_rest(&call, &[(TOKEN_HEADER, &token)]).await {
            tracing::debug!(server = self.server(), %error, "could not log out of vCenter's REST API");
        }
    }

    async fn send_rest(&self, call: &Call<'_>, credentials: &[(&'static str, &str)]) -> Result<Value> {
        let url =
            self.connection.endpoint.sibling(call.path.split('/').chain(call.segments.iter().copied()), call.query);
        let mut headers = [credentials, &[("accept", "application/json")]].concat();
        match &call.body {
            Some(_) => headers.push(("content-type", "application/json")),
            None if call.method == Method::POST => headers.push(("content-length", "0")),
            None => {}
        }
        let body = call.body.as_ref().map(Value::to_string).unwrap_or_default();
        let request = request(call.method.clone(), &url, &headers, body)?;
        let deadline = call.deadline.unwrap_or(self.timeout());
        let exchange = Exchange { name: call.name, request, deadline, is_vim: false };
        self.connection.exchange(exchange, |reply| decode(call.name, &reply)).await
    }
}

fn decode(name: &str, reply: &Reply) -> Result<Value> {
    let body = serde_json::from_str::<Value>(&reply.body).ok();
    if reply.status.is_success() {
        return match body {
            Some(mut body) => Ok(body.get_mut("value").map(Value::take).unwrap_or_default()),
            None if reply.body.trim().is_empty() => Ok(Value::Null),
            None => Err(Error::protocol(format!("the answer to {name} is not JSON"))),
        };
    }
    let body = body.unwrap_or_default();
    let kind = match reply.status {
        StatusCode::NOT_FOUND => NOT_FOUND,
        StatusCode::UNAUTHORIZED => UNAUTHENTICATED,
        _ => body["type"].as_str().and_then(|kind| kind.rsplit('.').next()).unwrap_or("error"),
    };
    let message = format!("HTTP {} to {name}. {}", reply.status, messages(&body["value"]["messages"]));
    Err(Error::Fault(Fault::new(shortened(kind, 64), message.trim())))
}
