//! Whether applying a manifest over the live object of its name would be refused.

use capv_api::admission::{self, VALIDATED_KINDS};
use capv_api::names::GROUP;
use capv_runtime::Result;

use super::finding::{Code, Finding};
use super::rules::refused;
use super::sources::Sources;
use super::subject::Subject;

pub async fn check(sources: &Sources<'_>, subject: &Subject) -> Result<Vec<Finding>> {
    let kind = subject.kind.as_str();
    if !subject.is_ours || subject.origin.is_some() || !VALIDATED_KINDS.contains(&kind) {
        return Ok(Vec::new());
    }
    let live = match sources.live_value(GROUP, kind, &subject.key).await {
        Ok(Some(live)) => live,
        Ok(None) => return Ok(Vec::new()),
        Err(error) if error.is_denied() => {
            return Ok(vec![subject.finding(
                Code::NotChecked,
                "",
                format!("not compared with the live object: {error}"),
            )]);
        }
        Err(error) => return Err(error),
    };
    let mut applied = subject.value.clone();
    // An apply keeps what a controller has added, such as the providerID. A template's spec has no such fields.
    if ["VSphereMachine", "VSphereVM"].contains(&kind) {
        applied["spec"] = live["spec"].clone();
        json_patch::merge(&mut applied["spec"], &subject.value["spec"]);
    }
    Ok(refused(subject, Code::Immutable, admission::validate(kind, &applied, Some(&live), false)))
}
