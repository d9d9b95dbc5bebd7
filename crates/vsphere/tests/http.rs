//! Servers that are not a working vCenter, played by a listener with canned replies.

#![allow(clippy::unwrap_used)]

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, mpsc},
    time::Duration,
};

use capv_vsphere::{Error, Login, Observer, Options, Trust, Vcenters};

struct Unobserved;

impl Observer for Unobserved {
    fn changed(&self, _: &str) {}
    fn call(&self, _: &str, _: &str, _: Option<&capv_vsphere::Error>, _: Duration) {}
    fn tasks(&self, _: &str, _: usize, _: usize) {}
}

/// Gives each connection the next reply. Returns its URL and the heads of the requests, in lower case.
fn serve(replies: Vec<(&'static str, String)>) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (heads, received) = mpsc::channel();
    std::thread::spawn(move || {
        for (stream, (status, body)) in listener.incoming().zip(replies) {
            let mut stream = BufReader::new(stream.unwrap());
            let mut head = String::new();
            while stream.read_line(&mut head).unwrap() > 2 {}
            let head = head.to_lowercase();
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            stream.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
            let _ = heads.send(head);
            let _ = write!(stream.get_mut(), "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}");
        }
    });
    (url, received)
}

fn envelope(content: &str) -> String {
    format!("<Envelope><Body>{content}</Body></Envelope>")
}

fn login(server: &str) -> Login {
    Login { server: server.into(), username: "u".into(), password: "p".into(), trust: Trust::default() }
}

fn vcenters() -> Vcenters {
    Vcenters::new(Options::default(), Arc::new(Unobserved))
}

#[tokio::test]
async fn what_is_not_a_vcenter_gets_a_reason() {
    for (status, body, reason) in [
        ("307 Temporary Redirect\r\nLocation: /other", String::new(), "must lead straight to vCenter's API"),
        ("503 Service Unavailable", String::new(), "it answered HTTP 503 Service Unavailable"),
        ("404 Not Found", "nothing here".into(), "HTTP 404 Not Found to RetrieveServiceContent"),
        ("200 OK", "<html/>".into(), "it is not an answer to RetrieveServiceContent"),
        ("200 OK", " ".repeat(33 << 20), "it is larger than 32 MiB"),
    ] {
        let (url, _) = serve(vec![(status, body)]);
        let error = vcenters().session("a", &login(&url)).await.unwrap_err();
        assert!(error.to_string().ends_with(reason) && !error.may_have_started(), "{error:?}");
    }
}

#[tokio::test]
async fn a_closed_port_and_plain_http_are_named() {
    // Bound, so that it stays ours, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let server = socket.local_addr().unwrap().to_string();
    let refused = Error::Unreachable { server: server.clone(), reason: "connection refused".into(), sent: false };
    assert_eq!(vcenters().session("a", &login(&server)).await.unwrap_err(), refused);

    let mut pinned = login(&format!("http://{server}"));
    pinned.trust.pins.push("0".repeat(40));
    let error = vcenters().session("a", &pinned).await.unwrap_err();
    assert!(error.to_string().ends_with("is plain HTTP, which cannot be verified"), "{error}");
}

#[tokio::test]
async fn calls_use_the_servers_version_and_its_quoted_cookie() {
    let objects = ["rootFolder", "propertyCollector", "viewManager", "sessionManager", "searchIndex"];
    let objects = objects.map(|name| format!("<{name} type=\"T\">id</{name}>")).concat();
    let about = "<about><version>7.0.3</version><apiType>HostAgent</apiType><apiVersion>7.0.3.0</apiVersion></about>";
    let content = format!("<returnval>{objects}{about}</returnval>");
    let (url, heads) = serve(vec![
        ("200 OK", envelope(&format!("<RetrieveServiceContentResponse>{content}</RetrieveServiceContentResponse>"))),
        ("200 OK\r\nSet-Cookie: vmware_soap_session=\"52ab\"; Path=/; HttpOnly", envelope("<LoginResponse/>")),
        ("200 OK", envelope("<FindAllByUuidResponse/>")),
    ]);
    let vcenters = vcenters();
    let session = vcenters.session("a", &login(&url)).await.unwrap();
    assert_eq!(session.find_by_uuid("u", true).await, Ok(vec![]));
    let head = heads.try_iter().last().unwrap();
    assert!(head.contains("soapaction: urn:vim25/7.0.3.0\r\n"), "{head}");
    assert!(head.contains("cookie: vmware_soap_session=\"52ab\"\r\n"), "{head}");

    let error = session.prepare_clone(&Default::default()).await.unwrap_err();
    assert!(error.to_string().ends_with("only a vCenter can clone"), "{error}");
}
