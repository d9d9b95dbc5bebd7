//! Bytes on the wire: addresses, TLS, HTTP, XML and SOAP. Nothing here keeps a session.

pub mod endpoint;
pub mod fault;
pub mod http;
pub mod soap;
pub mod trust;
pub mod xml;
