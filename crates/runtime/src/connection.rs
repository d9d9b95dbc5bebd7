//! Makes the clients of API servers.

/// A client that does not retry. Callers set their own deadlines, and retry with a fresh view of the object.
pub fn connect(mut config: kube::Config) -> Result<kube::Client, kube::Error> {
    config.default_retry = false;
    config.try_into()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_server_that_accepts_and_stays_silent_is_given_up() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut config = kube::Config::new(format!("https://{}", silent.local_addr().unwrap()).parse().unwrap());
        (config.connect_timeout, config.accept_invalid_certs) = (Some(Duration::from_secs(5)), true);
        config.root_cert = Some(Vec::new());
        let call = connect(config).unwrap();
        let answer = tokio::time::timeout(Duration::from_secs(6), call.apiserver_version()).await;
        assert!(answer.expect("the call outlasted its connect timeout").is_err());
    }
}
