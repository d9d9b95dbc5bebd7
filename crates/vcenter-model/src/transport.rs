//! The network between a client and the model: latency, and requests and replies that are lost or late.

use std::{future::pending, sync::Arc, time::Duration};

use capv_vsphere::{Connector, Endpoint, Transport, TransportError, Trust, Verification};
use futures::{FutureExt, future::BoxFuture};
use http::{Request, Response};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{
    collector::Wait,
    event::Change,
    rest,
    settings::{CallFault, FINGERPRINT},
    soap::{self, Answer},
    state::State,
    vcenter::Vcenter,
};

impl Vcenter {
    /// The way in for one client. `who` names it in the log.
    pub fn connector(&self, who: &str) -> Arc<dyn Connector> {
        Arc::new(Link { vcenter: self.clone(), who: who.into(), server: String::new(), pinned: false })
    }
}

#[derive(Clone)]
struct Link {
    vcenter: Vcenter,
    who: Arc<str>,
    server: String,
    pinned: bool,
}

/// What happens to one call. It is all drawn when the request is sent.
struct Journey {
    fault: Option<CallFault>,
    there: Duration,
    back: Duration,
    /// A fault shows as a broken connection, and not as silence.
    breaks: bool,
}

impl Connector for Link {
    fn connect(&self, endpoint: &Endpoint, trust: &Trust, _: Duration) -> capv_vsphere::Result<Box<dyn Transport>> {
        Ok(Box::new(Self { server: endpoint.name.clone(), pinned: !trust.pins.is_empty(), ..self.clone() }))
    }
}

impl Transport for Link {
    fn send(&self, request: Request<String>) -> BoxFuture<'_, Result<Response<String>, TransportError>> {
        self.exchange(request).boxed()
    }

    /// Every pin matches, and without one a CA vouches.
    fn verification(&self) -> Verification {
        if self.pinned { Verification::Pinned } else { Verification::TrustedCa }
    }

    fn fingerprint(&self) -> Option<String> {
        Some(FINGERPRINT.into())
    }
}

impl Link {
    async fn exchange(&self, request: Request<String>) -> Result<Response<String>, TransportError> {
        let journey = self.vcenter.update_quietly(|state| self.plan(state, &request));
        let Journey { fault, there, back, breaks } = match journey {
            Ok(journey) => journey,
            Err(reason) => {
                sleep(Duration::from_millis(1)).await;
                return Err(TransportError::Failed { reason: reason.into(), sent: false });
            }
        };
        let lost = || TransportError::Failed { reason: "the connection was lost".into(), sent: true };
        // On a task of its own, since a request arrives even if its sender gives up or crashes.
        let delivery =
            (fault != Some(CallFault::LostRequest)).then(|| tokio::spawn(self.clone().deliver(request, there, fault)));
        let response = match delivery {
            Some(_) if fault == Some(CallFault::LateRequest) && breaks => None,
            Some(delivery) => delivery.await.ok().flatten(),
            None => None,
        };
        sleep(back).await;
        match fault {
            Some(CallFault::LostRequest | CallFault::LostReply) if breaks => Err(lost()),
            Some(CallFault::LostRequest | CallFault::LostReply) => pending().await,
            _ => response.ok_or_else(lost),
        }
    }

    /// Fails, with the reason, if no connection can be made.
    fn plan(&self, state: &mut State, request: &Request<String>) -> Result<Journey, &'static str> {
        if self.server != state.settings.server {
            return Err("its name does not resolve");
        }
        if !state.reachable {
            return Err("connection refused");
        }
        let fault = call_fault(state, request);
        if let Some(fault) = fault {
            state.record(&self.who, Change::Disturbed(fault, method_name(request)), None);
        }
        let mut leg = |late| {
            let lateness = if fault == Some(late) { state.duration(|it| &it.lateness) } else { Duration::ZERO };
            state.duration(|it| &it.latency) + lateness
        };
        let (there, back) = (leg(CallFault::LateRequest), leg(CallFault::LateReply));
        Ok(Journey { fault, there, back, breaks: state.random.bool() })
    }

    /// `None` if vCenter has become unreachable.
    async fn deliver(
        self,
        request: Request<String>,
        delay: Duration,
        fault: Option<CallFault>,
    ) -> Option<Response<String>> {
        sleep(delay).await;
        let answer = self.vcenter.update(|state| {
            if fault == Some(CallFault::LapsedSession) {
                state.sessions.remove(soap::session_key(&request));
                state.sessions.remove(rest::session_key(&request));
            }
            state.reachable.then(|| match is_rest(&request) {
                true => state.rest(&self.who, &request),
                false => state.soap(&self.who, &request),
            })
        });
        match answer? {
            Answer::Now(response) => Some(response),
            Answer::After(time, response) => {
                sleep(time).await;
                Some(response)
            }
            Answer::Later(wait) => self.wait_for_updates(&wait).await,
        }
    }

    async fn wait_for_updates(&self, wait: &Wait) -> Option<Response<String>> {
        let deadline = Instant::now() + Duration::from_secs(wait.max_seconds);
        let content = loop {
            let changed = self.vcenter.changed();
            let updates =
                self.vcenter.update_quietly(|state| state.reachable.then(|| state.updates(&self.who, wait)))?;
            if let Some(content) = updates.transpose() {
                break content;
            }
            if timeout_at(deadline, changed).await.is_err() {
                break Ok(String::new());
            }
        };
        Some(soap::response("WaitForUpdatesEx", content))
    }
}

fn is_rest(request: &Request<String>) -> bool {
    request.uri().path().starts_with("/rest/")
}

fn method_name(request: &Request<String>) -> String {
    if is_rest(request) { rest::method_name(request) } else { soap::method_name(request).unwrap_or_default() }
}

fn call_fault(state: &mut State, request: &Request<String>) -> Option<CallFault> {
    if let Some(index) = state.call_faults.iter().position(|(method, _)| *method == method_name(request)) {
        return Some(state.call_faults.remove(index).1);
    }
    let faults = state.settings.faults;
    let rates = [
        (CallFault::LostRequest, faults.lost_request),
        (CallFault::LostReply, faults.lost_reply),
        (CallFault::LateRequest, faults.late_request),
        (CallFault::LateReply, faults.late_reply),
        (CallFault::LapsedSession, faults.lapsed_session),
    ];
    rates.into_iter().find(|(_, rate)| state.chance(*rate)).map(|(fault, _)| fault)
}
