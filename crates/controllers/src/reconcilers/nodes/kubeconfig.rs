//! Turns a workload cluster's kubeconfig into a client configuration, without letting it run commands or read files here.

use std::time::Duration;

use kube::config::{Config, Kubeconfig};

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

/// A problem never quotes the text, which holds a key.
pub fn load(text: &[u8]) -> Result<Config, String> {
    let text = str::from_utf8(text).map_err(|_| "is not UTF-8 text")?;
    let kubeconfig = Kubeconfig::from_yaml(text.trim_start_matches('\u{feff}')).map_err(|_| "is not a kubeconfig")?;
    if let Some(field) = reaches_out(&kubeconfig) {
        return Err(format!("is refused: it has {field}, and may neither run a command nor name a local file"));
    }
    let config = capv_runtime::kubeconfig::config(kubeconfig, None);
    let mut config = config.map_err(|_| "has no current context with a usable server and credentials")?;
    config.connect_timeout = Some(CONNECT_DEADLINE);
    Ok(config)
}

fn reaches_out(kubeconfig: &Kubeconfig) -> Option<&'static str> {
    let users = kubeconfig.auth_infos.iter().filter_map(|user| user.auth_info.as_ref()).flat_map(|user| {
        [
            ("exec", user.exec.is_some()),
            ("auth-provider", user.auth_provider.is_some()),
            ("tokenFile", user.token_file.is_some()),
            ("client-certificate", user.client_certificate.is_some()),
            ("client-key", user.client_key.is_some()),
        ]
    });
    let clusters = kubeconfig.clusters.iter().filter_map(|cluster| cluster.cluster.as_ref());
    let clusters = clusters.map(|cluster| ("certificate-authority", cluster.certificate_authority.is_some()));
    users.chain(clusters).find(|(_, present)| *present).map(|(field, _)| field)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kubeconfig(cluster: &str, user: &str) -> String {
        format!(
            "current-context: c\ncontexts: [{{name: c, context: {{cluster: c, user: u}}}}]\n\
             clusters: [{{name: c, cluster: {{server: 'https://127.0.0.1:1', {cluster}}}}}]\n\
             users: [{{name: u, user: {{{user}}}}}]\n"
        )
    }

    #[test]
    fn inline_credentials_are_accepted_however_the_file_was_saved() {
        let text = format!("\u{feff}{}", kubeconfig("", "token: t").replace('\n', "\r\n"));
        assert_eq!(load(text.as_bytes()).unwrap().cluster_url.port_u16(), Some(1));
    }

    #[test]
    fn commands_and_local_files_are_refused() {
        for (cluster, user, field) in [
            ("", "exec: {command: x}", "exec"),
            ("", "auth-provider: {name: gcp}", "auth-provider"),
            ("", "tokenFile: x", "tokenFile"),
            ("", "client-certificate: x", "client-certificate"),
            ("", "client-key: x", "client-key"),
            ("certificate-authority: x", "token: t", "certificate-authority"),
        ] {
            let problem = load(kubeconfig(cluster, user).as_bytes()).unwrap_err();
            assert!(problem.contains(&format!("it has {field},")), "{problem}");
        }
        assert_eq!(load(b"users: hunter2").unwrap_err(), "is not a kubeconfig");
    }
}
