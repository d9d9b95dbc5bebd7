//! What a name that vCenter does not have may have meant. No I/O.

use capv_api::near_miss;
use capv_vsphere::Kind;

/// The kind of object that a field names.
pub fn kind_of(field: &str) -> Option<Kind> {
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
pub fn meant<'a>(text: &str, paths: &'a [String]) -> Option<&'a str> {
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
