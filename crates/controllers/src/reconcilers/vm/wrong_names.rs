//! Every name in a clone that vCenter does not have, and what each may have meant. `check` says the same.

use capv_api::near_miss;
use capv_vsphere::{CloneRequest, Error, Kind, Session, is_library_item};

/// A clone stops at its `first` mistake, and a user wants to mend them all at once.
pub async fn all(session: &Session, request: &CloneRequest, first: Error) -> Vec<Error> {
    let mut errors = vec![first];
    if matches!(errors[0], Error::Invalid { .. }) {
        let others = session.unknown_names(request).await.into_iter().filter(|other| *other != errors[0]);
        errors.extend(others.collect::<Vec<_>>());
    }
    errors
}

/// The path of the object that a name which was not found most likely means.
pub async fn suggestion(session: &Session, error: &Error) -> Option<String> {
    let Error::Invalid { field, value, .. } = error else { return None };
    let kind = kind_of(field).filter(|_| error.is_not_found() && !is_library_item(value))?;
    let mut paths = session.paths(kind).await.ok()?.to_vec();
    if kind == Kind::Datastore {
        paths.extend_from_slice(&session.paths(Kind::DatastoreCluster).await.ok()?);
    }
    meant(value, &paths).map(str::to_owned)
}

/// One error that says all of this, for a condition.
pub async fn in_one_error(session: &Session, request: &CloneRequest, first: Error) -> Error {
    let mut rest = String::new();
    for (at, error) in all(session, request, first.clone()).await.iter().enumerate() {
        if at > 0 {
            rest += &format!("\nspec.{error}");
        }
        rest.extend(suggestion(session, error).await.map(|meant| format!("; did you mean {meant:?}?")));
    }
    match first {
        Error::Invalid { field, value, problem, kind } => {
            Error::Invalid { field, value, problem: problem + &rest, kind }
        }
        other => other,
    }
}

/// The kind of object that a field names.
fn kind_of(field: &str) -> Option<Kind> {
    Some(match field.rsplit('.').next()?.split('[').next()? {
        "datacenter" => Kind::Datacenter,
        "template" => Kind::VirtualMachine,
        "folder" => Kind::Folder,
        "resourcePool" => Kind::ResourcePool,
        "datastore" => Kind::Datastore,
        "networkName" | "networks" => Kind::Network,
        "computeCluster" => Kind::ComputeCluster,
        _ => return None,
    })
}

/// The path of the object whose name is nearest to the last part of `text`, and among equals the nearest path.
fn meant<'a>(text: &str, paths: &'a [String]) -> Option<&'a str> {
    let last = |path: &'a str| path.rsplit('/').next().unwrap_or(path);
    let name = near_miss(text.trim_end_matches('/').rsplit('/').next()?, paths.iter().map(|path| last(path)))?;
    let named = || paths.iter().map(String::as_str).filter(|path| last(path) == name);
    near_miss(text, named()).or_else(|| named().min())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_of_case_letter_or_folder_is_recognised() {
        let paths = ["/dc1/vm/images/ubuntu-2404", "/dc2/vm/images/ubuntu-2404", "/dc1/vm/flatcar"].map(String::from);
        assert_eq!(meant("Flatcar", &paths), Some("/dc1/vm/flatcar"));
        assert_eq!(meant("/dc2/vm/image/ubunut-2404", &paths), Some("/dc2/vm/images/ubuntu-2404"));
        assert_eq!(meant("windows", &paths), None);
    }
}
