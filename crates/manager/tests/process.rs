//! The built binary, where no API server answers.
#![cfg(test)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);

/// A folder with a kubeconfig, whose server accepts connections and says nothing.
struct Site {
    folder: PathBuf,
    silent: TcpListener,
}

impl Site {
    fn new() -> Self {
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(uuid::Uuid::new_v4().to_string());
        std::fs::create_dir_all(&folder).unwrap();
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let cluster =
            json!({ "server": format!("https://{}", silent.local_addr().unwrap()), "insecure-skip-tls-verify": true });
        let kubeconfig = json!({
            "clusters": [{ "name": "a", "cluster": cluster }],
            "users": [{ "name": "a", "user": { "token": "hunter2" } }],
            "contexts": [{ "name": "a", "context": { "cluster": "a", "user": "a" } }],
            "current-context": "a",
        });
        std::fs::write(folder.join("kubeconfig"), format!("{kubeconfig:#}")).unwrap();
        Self { folder, silent }
    }

    fn start(&self, flags: &[&str]) -> Manager {
        let mut child = Command::new(env!("CARGO_BIN_EXE_capv-rs"))
            .current_dir(&self.folder)
            .env_clear()
            .env("POD_NAMESPACE", "home")
            .args(["--kubeconfig=kubeconfig", "--credentials-file=credentials", "--logging-format=json", "-v=10"])
            .args(["--webhook-port=0", "--health-addr=0", "--diagnostics-address=0"])
            .args(flags)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, lines) = channel();
        let log = BufReader::new(child.stderr.take().unwrap());
        std::thread::spawn(move || log.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Manager { child, lines }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.folder).unwrap();
    }
}

struct Manager {
    child: Child,
    lines: Receiver<String>,
}

impl Manager {
    /// The next log line that contains `text`. Every line on the way must be JSON, and free of the token.
    fn logs(&self, text: &str) -> Value {
        loop {
            let line = self.lines.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("the log lacks {text:?}"));
            assert!(!line.contains("hunter2"), "{line}");
            let parsed = serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
            if line.contains(text) {
                return parsed;
            }
        }
    }

    fn exit_code(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Manager {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn get(listening: &Value, path: &str) -> String {
    let mut stream = TcpStream::connect(listening["address"].as_str().unwrap()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n").as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn it_serves_probes_and_metrics_and_ends_cleanly_on_either_signal() {
    for signal in ["TERM", "INT"] {
        let site = Site::new();
        let mut manager =
            site.start(&["--health-addr=127.0.0.1:0", "--diagnostics-address=127.0.0.1:0", "--insecure-diagnostics"]);
        let (diagnostics, probes) = (manager.logs("--diagnostics-address"), manager.logs("--health-addr"));
        assert!(get(&probes, "/healthz").starts_with("HTTP/1.1 200"));
        assert!(get(&probes, "/readyz").starts_with("HTTP/1.1 503"));
        let metrics = get(&diagnostics, "/metrics");
        assert!(metrics.contains("leader_election_master_status{name=\"capv-controller-manager-runtime\"} 0\n"));
        assert!(metrics.ends_with("# EOF\n"), "{metrics}");
        assert!(get(&diagnostics, "/debug/flags/v").starts_with("HTTP/1.1 404"));

        let kill = format!("kill -{signal} {}", manager.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        manager.logs("stopped");
        assert_eq!(manager.exit_code(), Some(0));
    }
}

#[test]
fn what_prevents_a_start_is_named() {
    let site = Site::new();
    std::fs::write(site.folder.join("broken"), "users:\n- user:\n    token: hunter2\n  name: [\n").unwrap();
    let taken = site.silent.local_addr().unwrap();
    let (webhook_port, health_addr) = (format!("--webhook-port={}", taken.port()), format!("--health-addr={taken}"));
    for (flags, expected) in [
        (vec![&*webhook_port, "--webhook-cert-dir=certs"], "cannot read certs/tls.crt"),
        (vec![&*health_addr], "--health-addr: cannot listen"),
        (vec!["--kubeconfig=absent"], "cannot use --kubeconfig absent"),
        (vec!["--kubeconfig=broken"], "cannot use --kubeconfig broken"),
    ] {
        let mut manager = site.start(&flags);
        assert_eq!(manager.logs(expected)["level"], "ERROR");
        assert_eq!(manager.exit_code(), Some(1));
    }
}

#[test]
fn it_knows_its_version() {
    let output = Command::new(env!("CARGO_BIN_EXE_capv-rs")).arg("--version").output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), concat!("capv-rs ", env!("CARGO_PKG_VERSION"), "\n"));
}
