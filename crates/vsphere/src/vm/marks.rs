//! What says whose a VM is: the owner record, a newcomer's request and the owner's refusals, all in `extraConfig`.

use serde_json::{Value, json};

/// The `extraConfig` key of the [`OwnerRecord`].
pub const OWNER_KEY: &str = "capv-rs.owner";
/// The `extraConfig` key that holds the UID of an object that asks to take the VM over.
pub const REQUEST_KEY: &str = "capv-rs.request";
/// The `extraConfig` key that holds the UIDs whose requests were refused, joined by commas.
pub const REFUSED_KEY: &str = "capv-rs.refused";

/// Names the object that is in charge of a VM.
///
/// It is stored as a JSON object with the string members `namespace`, `cluster`, `name`, `uid` and `instanceUuid`.
/// Only `cluster` may be empty or missing. Other members are ignored, so that a later version can add some.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnerRecord {
    pub namespace: String,
    pub cluster: String,
    pub name: String,
    pub uid: String,
    /// That of the VM for which the record was written. A copy made in vSphere has the record, and another UUID.
    pub instance_uuid: String,
}

impl OwnerRecord {
    /// The stored form. That of the default record is empty, which removes the key.
    pub fn encode(&self) -> String {
        if *self == Self::default() {
            return String::new();
        }
        let Self { namespace, cluster, name, uid, instance_uuid } = self;
        json!({"cluster": cluster, "instanceUuid": instance_uuid, "name": name, "namespace": namespace, "uid": uid})
            .to_string()
    }

    /// `None` if the text is not a whole record.
    pub fn decode(text: &str) -> Option<Self> {
        let record: Value = serde_json::from_str(text).ok()?;
        let member = |name: &str| record[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        Some(Self {
            namespace: member("namespace")?,
            cluster: member("cluster").unwrap_or_default(),
            name: member("name")?,
            uid: member("uid")?,
            instance_uuid: member("instanceUuid")?,
        })
    }

    /// What stands for a value that cannot be decoded: the VM has an owner, and no object is that owner.
    pub(crate) fn unreadable(instance_uuid: &str) -> Self {
        Self { instance_uuid: instance_uuid.into(), ..Self::default() }
    }
}

/// Changes to a VM's marks. `None` leaves a key alone, and an empty value removes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    pub owner: Option<OwnerRecord>,
    pub request: Option<String>,
    pub refused: Option<Vec<String>>,
    /// Removes the list of the VM's own disks.
    pub forget_disks: bool,
}

impl Marks {
    /// The keys to write, with their values.
    pub(crate) fn pairs(&self) -> Vec<(String, String)> {
        let values = [
            (OWNER_KEY, self.owner.as_ref().map(OwnerRecord::encode)),
            (REQUEST_KEY, self.request.clone()),
            (REFUSED_KEY, self.refused.as_ref().map(|uids| uids.join(","))),
            (super::DISKS_KEY, self.forget_disks.then(String::new)),
        ];
        values.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
    }
}
