//! Bytes on the wire: addresses, TLS, HTTP, XML and SOAP. Nothing here keeps a session.

pub mod endpoint;
mod fault;
pub mod http;
pub mod https;
pub mod soap;
pub mod trust;
pub mod xml;
