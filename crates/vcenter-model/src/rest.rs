//! The REST API: its sessions, cluster modules, tags and the content library.

use std::{collections::BTreeSet, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use capv_vsphere::MoRef;
use http::{Request, Response, StatusCode};
use serde_json::{Value, json};

use crate::{
    event::Change,
    inventory::{CLUSTER_ID, TAG},
    soap::Answer,
    state::State,
};

fn header<'a>(request: &'a Request<String>, name: &str) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The key of the session that a request names, or empty.
pub(crate) fn session_key(request: &Request<String>) -> &str {
    header(request, "vmware-api-session-id")
}

/// Such as `POST /rest/vcenter/cluster/modules`.
pub(crate) fn method_name(request: &Request<String>) -> String {
    format!("{} {}", request.method(), request.uri().path())
}

impl State {
    pub fn rest(&mut self, who: &str, request: &Request<String>) -> Answer {
        let mut time = Duration::ZERO;
        *self.calls.entry(method_name(request)).or_default() += 1;
        let (status, body) = match self.rest_call(who, request, &mut time) {
            Ok(Value::Null) => (StatusCode::OK, String::new()),
            Ok(value) => (StatusCode::OK, json!({"value": value}).to_string()),
            Err(status) => (status, json!({"type": "com.vmware.vapi.std.errors.error"}).to_string()),
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        if time.is_zero() { Answer::Now(response) } else { Answer::After(time, response) }
    }

    /// `time` is set to how long the answer takes.
    fn rest_call(&mut self, who: &str, request: &Request<String>, time: &mut Duration) -> Result<Value, StatusCode> {
        let (method, session) = (request.method().as_str(), session_key(request));
        let path: Vec<&str> = request.uri().path().split('/').skip(2).collect();
        if let ("POST", ["com", "vmware", "cis", "session"]) = (method, &path[..]) {
            return self.rest_login(who, request).map(Value::from).ok_or(StatusCode::UNAUTHORIZED);
        }
        self.session(session).map_err(|_| StatusCode::UNAUTHORIZED)?;
        let body: Value = serde_json::from_str(request.body()).unwrap_or_default();
        match (method, &path[..]) {
            ("DELETE", ["com", "vmware", "cis", "session"]) => {
                self.sessions.remove(session);
                Ok(Value::Null)
            }
            ("GET", ["vcenter", "cluster", "modules"]) => {
                let summary = |id| json!({"module": id, "cluster": CLUSTER_ID});
                Ok(json!({"summaries": self.modules.keys().map(summary).collect::<Vec<_>>()}))
            }
            ("POST", ["vcenter", "cluster", "modules"]) if body["spec"]["cluster"] == CLUSTER_ID => {
                let id = self.uuid();
                self.modules.insert(id.clone(), BTreeSet::new());
                self.record(who, Change::ModuleCreated(id.clone()), None);
                Ok(id.into())
            }
            ("DELETE", ["vcenter", "cluster", "modules", id]) => {
                self.remove_module(who, id).then_some(Value::Null).ok_or(StatusCode::NOT_FOUND)
            }
            ("GET", ["vcenter", "cluster", "modules", "vm", id, "members"]) => {
                let members = self.modules.get(*id).ok_or(StatusCode::NOT_FOUND)?;
                Ok(json!({"vms": members.iter().map(|vm| &vm.id).collect::<Vec<_>>()}))
            }
            ("POST", ["vcenter", "cluster", "modules", "vm", id, "members"]) => {
                self.edit_module(who, id, request.uri().query() == Some("action=add"), &body["vms"])
            }
            ("POST", ["com", "vmware", "cis", "tagging", ..]) => Ok(json!(["urn:tag"])),
            ("GET", ["com", "vmware", "cis", "tagging", "tag", _]) => Ok(json!({"name": TAG})),
            ("POST", ["com", "vmware", "content", "library", ..]) => Ok(json!(["only"])),
            ("GET", ["com", "vmware", "content", "library", "item", _]) => Ok(self.library_item()),
            ("POST", ["com", "vmware", "vcenter", "ovf", ..]) if body["deployment_spec"].is_null() => Ok(json!({})),
            ("POST", ["com", "vmware", "vcenter", "ovf", ..]) => {
                let result;
                (result, *time) = self.deploy(who, &body);
                Ok(result)
            }
            _ => {
                self.unsupported(who, &method_name(request));
                Err(StatusCode::NOT_IMPLEMENTED)
            }
        }
    }

    fn rest_login(&mut self, who: &str, request: &Request<String>) -> Option<String> {
        let basic = BASE64_STANDARD.decode(header(request, "authorization").strip_prefix("Basic ")?).ok()?;
        let (username, password) = str::from_utf8(&basic).ok()?.split_once(':')?;
        self.log_in(who, username, password)
    }

    pub fn remove_module(&mut self, who: &str, id: &str) -> bool {
        let existed = self.modules.remove(id).is_some();
        if existed {
            self.record(who, Change::ModuleDeleted(id.into()), None);
        }
        existed
    }

    /// Adding a member again, or removing a VM that is none, is reported as a failure.
    fn edit_module(&mut self, who: &str, id: &str, add: bool, vms: &Value) -> Result<Value, StatusCode> {
        let mut success = true;
        for vm in vms.as_array().into_iter().flatten().filter_map(Value::as_str).map(MoRef::vm) {
            let exists = self.is_visible(&vm);
            let members = self.modules.get_mut(id).ok_or(StatusCode::NOT_FOUND)?;
            if add && exists && members.insert(vm.clone()) {
                self.record(who, Change::ModuleJoined(id.into(), vm), None);
            } else if !add && members.remove(&vm) {
                self.record(who, Change::ModuleLeft(id.into(), vm), None);
            } else {
                success = false;
            }
        }
        Ok(json!({"success": success}))
    }
}
