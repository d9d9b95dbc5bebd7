//! The manager's credentials file, followed as it changes.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use capv_runtime::signals::Signals;
use parking_lot::Mutex;
use serde::Deserialize;

use super::account::Account;

const LARGEST: u64 = 64 * 1024;
/// The file is polled, because the kubelet updates a mounted Secret by swapping a symlink, which file watches miss.
const READ_EVERY: Duration = Duration::from_secs(1);
const TOPIC: &str = "credentials file";

pub struct CredentialsFile {
    path: PathBuf,
    signals: Signals,
    current: Mutex<Result<Account, String>>,
}

impl CredentialsFile {
    pub fn new(path: PathBuf, signals: Signals) -> Self {
        Self { current: Mutex::new(load(&path)), path, signals }
    }

    /// The account in the file, or what is wrong with the file. The running pass is woken when that changes.
    pub fn account(&self) -> Result<Account, String> {
        self.signals.depend_on(TOPIC);
        self.current.lock().clone()
    }

    /// For a command, which has the manager's Secret and not its mount.
    pub fn replace(&self, account: Result<Account, String>) {
        *self.current.lock() = account;
    }

    /// Reads the file again and again, for ever.
    pub async fn follow(&self) {
        if let Err(problem) = self.account() {
            tracing::info!("clusters without spec.identityRef cannot log in: {problem}");
        }
        loop {
            tokio::time::sleep(READ_EVERY).await;
            let loaded = load(&self.path);
            if std::mem::replace(&mut *self.current.lock(), loaded.clone()) != loaded {
                match loaded {
                    Ok(_) => tracing::info!("the credentials file {} has changed", self.path.display()),
                    Err(problem) => tracing::warn!("{problem}"),
                }
                self.signals.notify(TOPIC);
            }
        }
    }
}

pub fn load(path: &Path) -> Result<Account, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes));
    read.map_err(|error| format!("cannot be read: {error}"))
        .and_then(|_| parse(&bytes))
        .map_err(|problem| format!("the credentials file {} {problem}", path.display()))
}

/// A problem never quotes the text, which holds a password.
pub fn parse(bytes: &[u8]) -> Result<Account, String> {
    #[derive(Deserialize)]
    struct Keys {
        #[serde(alias = "Username", alias = "USERNAME", alias = "userName")]
        username: Option<String>,
        #[serde(alias = "Password", alias = "PASSWORD")]
        password: Option<String>,
        #[serde(alias = "Servers", alias = "SERVERS")]
        servers: Option<TextOrList>,
        #[serde(rename = "allowTakeOver")]
        allow_take_over: Option<String>,
    }

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum TextOrList {
        Text(String),
        List(Vec<String>),
    }

    if bytes.len() as u64 > LARGEST {
        return Err(format!("is larger than {} KiB", LARGEST / 1024));
    }
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or("is not UTF-8 text")?;
    let keys: Keys = serde_saphyr::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        let line = error.location().map(|at| format!(" (line {})", at.line())).unwrap_or_default();
        format!("is not a YAML map with the keys username, password and servers{line}; put a password in single quotes")
    })?;
    let servers = keys.servers.map(|servers| match servers {
        TextOrList::Text(text) => text,
        TextOrList::List(list) => list.join(","),
    });
    let values = [
        ("username", keys.username),
        ("password", keys.password),
        ("servers", servers),
        ("allowTakeOver", keys.allow_take_over),
    ];
    Account::from_keys(|key| values.iter().find(|(name, _)| *name == key)?.1.as_deref().map(str::as_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_files_as_people_save_them() {
        for (text, password) in [
            ("username: u\npassword: p\n", "p"),
            ("\u{feff}username: u\r\npassword: p\r\n", "p"),
            ("---\n# login\nUsername: u\nPassword: 'it''s #1 $x \\n'", "it's #1 $x \\n"),
            ("username: u\npassword: |\n  p\n", "p"),
            ("username: u\npassword: 007\n", "007"),
            ("username: u\npassword: yes\n", "yes"),
            (r#"{"username": "u", "password": " p "}"#, " p "),
        ] {
            let account = parse(text.as_bytes()).unwrap();
            assert_eq!((&*account.username, &*account.password), ("u", password), "{text:?}");
        }
    }

    #[test]
    fn servers_are_text_or_a_list() {
        for servers in
            ["a, 192.0.2.1:8443", "|\n  a\n  192.0.2.1:8443", "[a, '192.0.2.1:8443']", "\n- a\n- 192.0.2.1:8443"]
        {
            let account = parse(format!("username: u\npassword: p\nservers: {servers}\n").as_bytes()).unwrap();
            assert_eq!(account.servers.to_string(), "192.0.2.1:8443,a", "{servers:?}");
        }
        for empty in ["", "servers:", "servers: |2-\n  \n"] {
            assert!(parse(format!("username: u\npassword: p\n{empty}").as_bytes()).unwrap().servers.is_empty());
        }
    }

    #[test]
    fn a_problem_names_its_cause_and_never_the_password() {
        let utf16: Vec<u8> = "username: u\npassword: hunter2".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (bytes, cause) in [
            (b"username: u\n".to_vec(), "has no value for the key password"),
            (b"password: hunter2\n".to_vec(), "has no value for the key username"),
            (b"username: u\npassword: [hunter2\n".to_vec(), "line 2"),
            (b"hunter2".to_vec(), "not a YAML map"),
            (utf16, "not UTF-8"),
            (vec![b'#'; 70_000], "larger than 64 KiB"),
        ] {
            let problem = parse(&bytes).unwrap_err();
            assert!(problem.contains(cause) && !problem.contains("hunter2"), "{problem}");
        }
        assert!(load(Path::new("no/such.yaml")).unwrap_err().contains("no/such.yaml cannot be read"));
    }
}
