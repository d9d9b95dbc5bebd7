//! Turning a reference, a name or a path into exactly one object.

pub(crate) mod glob;
mod kind;
mod narrow;
mod spelling;
mod walk;

use std::sync::Arc;

pub use kind::Kind;
pub use spelling::may_be_one_network;

use crate::{
    Error, MoRef, Result,
    cache::{Cache, INVENTORY},
    client::Client,
    wire::xml::check_text,
};
use glob::Glob;

const MAX_TEXT: usize = 2048;
const MAX_CANDIDATES: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub moref: MoRef,
    pub name: String,
    /// Empty for the inventory root. An object that was not reached by walking has its reference here.
    pub path: String,
}

impl Found {
    fn child(&self, moref: MoRef, name: &str) -> Self {
        Self { moref, name: name.into(), path: format!("{}/{name}", self.path) }
    }
}

struct Datacenter {
    found: Found,
    folders: Vec<Found>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Query {
    kind: Kind,
    datacenter: String,
    text: String,
    field: String,
    near: Near,
}

/// Where a VM is to run. Of several pools, datastores or networks, those that are available there count.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Near {
    #[default]
    Anywhere,
    ComputeCluster(String),
    Pool(MoRef),
}

impl Near {
    /// An empty name means anywhere.
    pub fn compute_cluster(name: &str) -> Self {
        if name.is_empty() { Self::Anywhere } else { Self::ComputeCluster(name.into()) }
    }
}

pub(crate) struct Inventory {
    client: Arc<Client>,
    datacenters: Cache<String, Arc<Datacenter>>,
    lookups: Cache<Query, Found>,
}

/// A name as vCenter stores it.
pub(crate) fn escape_name(name: &str) -> String {
    name.replace('%', "%25").replace('/', "%2f").replace('\\', "%5c")
}

impl Inventory {
    pub fn new(client: Arc<Client>) -> Self {
        Self { client, datacenters: Cache::new(INVENTORY), lookups: Cache::new(INVENTORY) }
    }

    pub fn clear(&self) {
        self.datacenters.clear();
        self.lookups.clear();
    }

    /// The path of every object of `kind`.
    pub async fn paths(&self, kind: Kind) -> Result<Vec<String>> {
        let found = self.search(kind, vec![self.root().await?], &Glob::new("*")).await?;
        Ok(found.into_iter().map(|found| found.path).filter(|path| !path.is_empty()).collect())
    }

    /// The one object that `text` means. The other arguments are those of `Session::lookup`.
    pub async fn locate(&self, kind: Kind, datacenter: &str, text: &str, field: &str, near: Near) -> Result<Found> {
        if kind == Kind::Datacenter {
            return Ok(self.datacenter(text, field).await?.found.clone());
        }
        let narrows = matches!(kind, Kind::ResourcePool | Kind::Datastore | Kind::Network);
        let query = Query {
            kind,
            datacenter: datacenter.into(),
            text: text.into(),
            field: field.into(),
            near: if narrows { near } else { Near::Anywhere },
        };
        let resolve = || async {
            match self.resolve(&query).await {
                // Something was removed while we walked, or since the datacenter was looked up.
                Err(error) if error.is_missing_object() => {
                    self.datacenters.clear();
                    self.resolve(&query).await
                }
                result => result,
            }
        };
        self.lookups.get(query.clone(), resolve).await
    }

    async fn root(&self) -> Result<Found> {
        Ok(Found { moref: self.client.soap_session().await?.root.clone(), name: String::new(), path: String::new() })
    }

    async fn datacenter(&self, text: &str, field: &str) -> Result<Arc<Datacenter>> {
        let kind = Kind::Datacenter;
        let resolve = || async {
            let pattern = pattern(kind, text, "")?;
            let candidates = match self.by_reference(kind, pattern).await? {
                Some(found) => vec![Found { path: format!("/{}", found.name), ..found }],
                None => self.walk(kind, self.root().await?, pattern).await?,
            };
            let found = only(kind, candidates, text, "", "in vCenter")?;
            let folders = self.children(std::slice::from_ref(&found), &["Folder"], |_, _| true).await?;
            Ok(Arc::new(Datacenter { found, folders }))
        };
        self.datacenters.get(text.into(), resolve).await.map_err(|error| match error {
            // The cached answer is shared between callers, whose fields have different names.
            Error::Invalid { value, problem, kind, .. } => Error::Invalid { field: field.into(), value, problem, kind },
            error => error,
        })
    }

    async fn resolve(&self, query: &Query) -> Result<Found> {
        match self.resolve_kind(query).await {
            Err(missing) if missing.is_not_found() && query.kind == Kind::Datastore && !query.text.is_empty() => {
                let cluster = self.resolve_kind(&Query { kind: Kind::DatastoreCluster, ..query.clone() }).await;
                cluster.map_err(|error| if error.is_not_found() { missing } else { error })
            }
            result => result,
        }
    }

    async fn resolve_kind(&self, query: &Query) -> Result<Found> {
        let Query { kind, ref text, ref field, .. } = *query;
        let pattern = pattern(kind, text, field)?;
        if let Some(found) = self.by_reference(kind, pattern).await? {
            return Ok(found);
        }
        let (mut candidates, place) = if pattern.starts_with('/') {
            (self.walk(kind, self.root().await?, pattern).await?, "in vCenter".to_owned())
        } else {
            let datacenter = self.datacenter(&query.datacenter, "datacenter").await?;
            let start = match kind.tree() {
                None => &datacenter.found,
                Some(tree) => datacenter.folders.iter().find(|folder| folder.name == tree).ok_or_else(|| {
                    Error::invalid("datacenter", &query.datacenter, format!("has no {tree} folder that we may see"))
                })?,
            };
            (self.in_datacenter(query, pattern, &datacenter.found, start).await?, format!("under {}", start.path))
        };
        if candidates.is_empty() && kind == Kind::Network {
            candidates = self.by_segment(&query.datacenter, pattern).await?;
        }
        if candidates.len() > 1 {
            candidates = self.narrow(query, candidates).await?;
        }
        only(kind, candidates, text, field, &place)
    }

    async fn in_datacenter(
        &self,
        query: &Query,
        pattern: &str,
        datacenter: &Found,
        start: &Found,
    ) -> Result<Vec<Found>> {
        let kind = query.kind;
        if kind == Kind::VirtualMachine && is_uuid(pattern) {
            let mut found = Vec::new();
            for vm in self.client.find_all_by_uuid(Some(&datacenter.moref), pattern, true).await? {
                found.extend(self.by_reference(kind, &vm.to_string()).await?);
            }
            if !found.is_empty() {
                return Ok(found);
            }
        }
        if let (Kind::ResourcePool, "", Near::ComputeCluster(name)) = (kind, query.text.as_str(), &query.near) {
            return self.follow(kind, vec![self.compute_cluster(query, name).await?], &[]).await;
        }
        let found = self.walk(kind, start.clone(), pattern).await?;
        // vCenter's own client does not show the folder `vm`.
        if found.is_empty() && kind == Kind::Folder && pattern.contains('/') {
            return self.walk(kind, start.clone(), &format!("vm/{pattern}")).await;
        }
        Ok(found)
    }

    /// Each way is tried only if the one before finds nothing, so that whatever govmomi resolves keeps its meaning.
    async fn walk(&self, kind: Kind, start: Found, pattern: &str) -> Result<Vec<Found>> {
        let mut found = self.walk_as_stored(kind, start.clone(), pattern).await?;
        let elements = elements(pattern);
        if found.is_empty() && elements.len() > 1 {
            found = self.follow_to_tail(kind, start.clone(), &elements).await?;
        }
        // vCenter's own client shows names without their escapes. A slash may be part of one, as in 10.0.0.0/24.
        let each_escaped = pattern.split('/').map(escape_name).collect::<Vec<_>>().join("/");
        let mut spellings = vec![pattern.to_owned(), each_escaped, escape_name(pattern)];
        spellings.dedup();
        for stored in &spellings[1..] {
            if found.is_empty() {
                found = self.walk_as_stored(kind, start.clone(), stored).await?;
            }
        }
        Ok(found)
    }

    async fn walk_as_stored(&self, kind: Kind, start: Found, pattern: &str) -> Result<Vec<Found>> {
        if !pattern.contains('/') && pattern != "." {
            return self.search(kind, vec![start], &Glob::new(pattern)).await;
        }
        self.follow(kind, vec![start], &elements(pattern)).await
    }

    async fn by_reference(&self, kind: Kind, text: &str) -> Result<Option<Found>> {
        let Some(moref) = kind.reference(text).filter(|_| !text.contains('/')) else { return Ok(None) };
        match self.client.properties(&moref, &["name"]).await {
            Ok(object) => Ok(Some(Found { name: object.text("name").into(), path: moref.to_string(), moref })),
            Err(error) if error.is_missing_object() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// The text to resolve, once it is known to be usable.
pub(crate) fn pattern<'a>(kind: Kind, text: &'a str, field: &str) -> Result<&'a str> {
    check_text(field, text)?;
    if text.len() > MAX_TEXT {
        return Err(Error::invalid(field, text, format!("is longer than {MAX_TEXT} bytes")));
    }
    if text.trim_start_matches("./").split('/').next() == Some("..") {
        return Err(Error::invalid(field, text, "starts with \"..\"; write the path from the inventory root instead"));
    }
    match text {
        "" => kind.default_text().ok_or_else(|| Error::invalid(field, "", "is empty")),
        text => Ok(text),
    }
}

/// The names along a path, with `.` and `..` resolved.
pub(crate) fn elements(path: &str) -> Vec<&str> {
    let mut elements = Vec::new();
    for element in path.split('/') {
        match element {
            "" | "." => {}
            ".." => drop(elements.pop()),
            name => elements.push(name),
        }
    }
    elements
}

fn only(kind: Kind, mut candidates: Vec<Found>, text: &str, field: &str, place: &str) -> Result<Found> {
    candidates.sort_by(|a, b| a.moref.cmp(&b.moref));
    candidates.dedup_by(|a, b| a.moref == b.moref);
    if candidates.len() < 2 {
        return candidates.pop().ok_or_else(|| Error::not_found(field, text, &format!("as a {} {place}", kind.noun())));
    }
    // Port groups can share a path, and then only the reference tells them apart.
    let mut names: Vec<String> =
        candidates.iter().map(|found| format!("{} ({})", found.path, found.moref.id)).collect();
    names.sort();
    if names.len() > MAX_CANDIDATES {
        names.truncate(MAX_CANDIDATES);
        names.push("and more".into());
    }
    let problem = if text.is_empty() { "must be set, since there are several" } else { "is ambiguous; it matches" };
    Err(Error::invalid(field, text, format!("{problem}: {}", names.join(", "))))
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}
