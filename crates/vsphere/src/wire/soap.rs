//! SOAP envelopes, for vim25 and PBM.

use http::{Method, Request};

use super::{
    endpoint::Endpoint,
    http::Reply,
    xml::{self, Node, el, leaf},
};
use crate::{Error, Fault, MoRef, Result};

/// Asked for until the server has told us its own version. Every supported vCenter knows it.
pub const FIRST_VERSION: &str = "6.5";

const OPENING: &str = concat!(
    r#"<?xml version="1.0" encoding="UTF-8"?><soapenv:Envelope"#,
    r#" xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/""#,
    r#" xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">"#,
);

#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    Vim,
    Pbm,
}

/// The start of a call of `name` on the object `this`.
pub fn method(name: &'static str, this: &MoRef) -> Node {
    el(name).refer("_this", this)
}

pub fn service_instance() -> MoRef {
    MoRef::new("ServiceInstance", "ServiceInstance")
}

pub fn service_content() -> Node {
    method("RetrieveServiceContent", &service_instance())
}

pub fn request(
    endpoint: &Endpoint,
    service: Service,
    version: &str,
    cookie: Option<&str>,
    call: &Node,
) -> Result<Request<String>> {
    let mut body = OPENING.to_owned();
    let (url, namespace, version) = match service {
        Service::Vim => (endpoint.url.clone(), "urn:vim25", version),
        // PBM numbers its versions apart from vim25. VMware's own clients name none.
        Service::Pbm => (endpoint.sibling(["pbm"], None), "urn:pbm", ""),
    };
    if let (Service::Pbm, Some(cookie)) = (service, cookie) {
        el("soapenv:Header").with(leaf("vcSessionCookie", cookie.trim_matches('"'))).write(None, &mut body)?;
    }
    body.push_str("<soapenv:Body>");
    call.write(Some(namespace), &mut body)?;
    body.push_str("</soapenv:Body></soapenv:Envelope>");
    let action = format!("{namespace}/{version}");
    let cookie = cookie.map(|cookie| format!("vmware_soap_session={cookie}"));
    let mut headers = vec![("content-type", "text/xml; charset=utf-8"), ("soapaction", &action)];
    headers.extend(cookie.as_deref().map(|cookie| ("cookie", cookie)));
    super::http::request(Method::POST, &url, &headers, body)
}

/// The `<method>Response` element, or the fault in its place.
pub fn response(method: &str, reply: &Reply) -> Result<Node> {
    let content = xml::parse(&reply.body).map(|mut envelope| envelope.take("Body").and_then(Node::into_first));
    match content {
        Ok(Some(fault)) if fault.name() == "Fault" => Err(Error::Fault(Fault::from_soap(&fault))),
        Ok(Some(response)) if response.name().strip_suffix("Response") == Some(method) => {
            lapsed(&response).map_or(Ok(response), |fault| Err(Error::Fault(fault)))
        }
        _ if !reply.status.is_success() => Err(Error::protocol(format!("HTTP {} to {method}", reply.status))),
        Ok(_) => Err(Error::protocol(format!("it is not an answer to {method}"))),
        Err(error) => Err(error),
    }
}

/// Reading properties without a session succeeds, with a fault in the place of each property.
fn lapsed(response: &Node) -> Option<Fault> {
    let missing = response.at("returnval")?.each("objects").flat_map(|object| object.each("missingSet"));
    let mut faults = missing.filter_map(|missing| missing.at("fault")).map(Fault::from_localized);
    faults.find(|fault| fault.name == "NotAuthenticated")
}
