//! Asks the management cluster who a bearer token is and whether they may use a path.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use k8s_openapi::api::authentication::v1::TokenReview;
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use kube::api::{Api, PostParams};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::call::{Failure, call};

const REMEMBER_ALLOWED: Duration = Duration::from_secs(60);
const REMEMBER_REFUSED: Duration = Duration::from_secs(5);
const MOST_REMEMBERED: usize = 128;
/// Unauthenticated clients can cause reviews, so only a few may reach the API server at once.
const MOST_REVIEWS: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Verdict {
    Allowed,
    Unknown,
    Forbidden { user: String },
}

pub struct Guard {
    client: kube::Client,
    cache: Mutex<Cache>,
    reviews: Semaphore,
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let (verb, path) = (request.method().as_str().to_ascii_lowercase(), request.uri().path().to_owned());
    let credentials = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let verdict = match credentials.and_then(bearer) {
        Some(token) => guard.verdict(token, &verb, &path).await,
        None => Ok(Verdict::Unknown),
    };
    match verdict {
        Ok(Verdict::Allowed) => next.run(request).await,
        Ok(Verdict::Unknown) => {
            let text = "a bearer token of the management cluster is required\n";
            (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], text).into_response()
        }
        Ok(Verdict::Forbidden { user }) => {
            (StatusCode::FORBIDDEN, format!("{user} may not {verb} the nonResourceURL {path}\n")).into_response()
        }
        Err(error) => {
            tracing::warn!(%error, "cannot review a request to the diagnostics address");
            (StatusCode::SERVICE_UNAVAILABLE, "the token cannot be reviewed; see the manager's log\n").into_response()
        }
    }
}

fn bearer(credentials: &str) -> Option<&str> {
    let (scheme, token) = credentials.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl Guard {
    pub fn new(client: kube::Client) -> Self {
        Self { client, cache: Mutex::default(), reviews: Semaphore::new(MOST_REVIEWS) }
    }

    async fn verdict(&self, token: &str, verb: &str, path: &str) -> Result<Verdict, Failure> {
        let key = digest(&SHA256, format!("{verb} {path} {token}").as_bytes()).as_ref().to_vec();
        if let Some(verdict) = self.cache.lock().get(&key, Instant::now()) {
            return Ok(verdict);
        }
        let _permit = self.reviews.acquire().await;
        let verdict = self.review(token, verb, path).await?;
        self.cache.lock().insert(key, verdict.clone(), Instant::now());
        Ok(verdict)
    }

    async fn review(&self, token: &str, verb: &str, path: &str) -> Result<Verdict, Failure> {
        let who = self.ask::<TokenReview>(json!({ "token": token })).await?.status.unwrap_or_default();
        let Some(user) = who.user.filter(|_| who.authenticated == Some(true)) else { return Ok(Verdict::Unknown) };
        let question = json!({
            "user": user.username, "uid": user.uid, "groups": user.groups, "extra": user.extra,
            "nonResourceAttributes": { "verb": verb, "path": path },
        });
        let allowed = self.ask::<SubjectAccessReview>(question).await?.status.is_some_and(|status| status.allowed);
        Ok(if allowed { Verdict::Allowed } else { Verdict::Forbidden { user: user.username.unwrap_or_default() } })
    }

    async fn ask<K>(&self, spec: serde_json::Value) -> Result<K, Failure>
    where
        K: kube::Resource<DynamicType = ()> + Clone + std::fmt::Debug + serde::Serialize + serde::de::DeserializeOwned,
    {
        let review = serde_json::from_value(json!({ "spec": spec }))
            .map_err(|_| Failure::other(format!("cannot form a {}", K::kind(&()))))?;
        call(Api::<K>::all(self.client.clone()).create(&PostParams::default(), &review)).await
    }
}

/// Recent verdicts, under a digest so that no token is kept.
#[derive(Default)]
struct Cache(HashMap<Vec<u8>, (Verdict, Instant)>);

impl Cache {
    fn get(&self, key: &[u8], now: Instant) -> Option<Verdict> {
        self.0.get(key).filter(|(_, until)| now < *until).map(|(verdict, _)| verdict.clone())
    }

    fn insert(&mut self, key: Vec<u8>, verdict: Verdict, now: Instant) {
        // Refusals expire soonest, so many of them evict each other and not the clients that are allowed.
        if self.0.len() >= MOST_REMEMBERED
            && let Some(soonest) = self.0.iter().min_by_key(|(_, (_, until))| *until).map(|(key, _)| key.clone())
        {
            self.0.remove(&soonest);
        }
        let until = now + if verdict == Verdict::Allowed { REMEMBER_ALLOWED } else { REMEMBER_REFUSED };
        self.0.insert(key, (verdict, until));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_expire_and_refusals_cannot_fill_the_cache() {
        let (mut cache, now) = (Cache::default(), Instant::now());
        cache.insert(b"scraper".to_vec(), Verdict::Allowed, now);
        for client in 0..1000_u32 {
            cache.insert(client.to_be_bytes().to_vec(), Verdict::Unknown, now);
        }
        assert_eq!(cache.0.len(), MOST_REMEMBERED);
        assert_eq!(cache.get(&999_u32.to_be_bytes(), now), Some(Verdict::Unknown));
        assert_eq!(cache.get(&999_u32.to_be_bytes(), now + REMEMBER_REFUSED), None);
        assert_eq!(cache.get(b"scraper", now + REMEMBER_REFUSED), Some(Verdict::Allowed));
        assert_eq!(cache.get(b"scraper", now + REMEMBER_ALLOWED), None);
    }

    #[test]
    fn only_a_bearer_token_counts() {
        assert_eq!(["Bearer a", "bearer  a ", "Basic a", "Bearer "].map(bearer), [Some("a"), Some("a"), None, None]);
    }
}
