//! What the user has said should become of a VM when its objects are deleted.

use capv_api::names::annotation::{ON_DELETE, ON_DELETE_DESTROY, ON_DELETE_RETAIN};
use capv_api::{VSphereMachine, VSphereVM};
use capv_runtime::Object;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeletePolicy {
    Unset,
    Destroy,
    Retain,
    /// It may be a misspelt `retain`, so nothing is destroyed. Holds the message.
    Unknown(String),
}

/// Either object can say it. `retain` wins.
pub fn delete_policy(machine: Option<&VSphereMachine>, vm: Option<&VSphereVM>) -> DeletePolicy {
    let values = [machine.and_then(|it| it.annotation(ON_DELETE)), vm.and_then(|it| it.annotation(ON_DELETE))];
    parse(&values.into_iter().flatten().collect::<Vec<_>>())
}

/// What some values of the annotation say together.
pub fn parse(values: &[&str]) -> DeletePolicy {
    let values = || values.iter().map(|value| value.trim());
    if values().any(|value| value.eq_ignore_ascii_case(ON_DELETE_RETAIN)) {
        return DeletePolicy::Retain;
    }
    match values().find(|value| !value.eq_ignore_ascii_case(ON_DELETE_DESTROY)) {
        Some(value) => DeletePolicy::Unknown(format!(
            "The annotation {ON_DELETE} is {value:?}; it must be {ON_DELETE_RETAIN} or {ON_DELETE_DESTROY}"
        )),
        None if values().next().is_some() => DeletePolicy::Destroy,
        None => DeletePolicy::Unset,
    }
}

/// Ends a message about a deletion that cannot go on.
pub fn way_out() -> String {
    format!(
        "To delete the objects and leave the VM, annotate the VSphereMachine or VSphereVM with {ON_DELETE}={ON_DELETE_RETAIN}"
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::object;

    #[test]
    fn only_a_clear_word_destroys() {
        let decide = |on_machine: Option<&str>, on_vm: Option<&str>| {
            let meta = |value| json!({"metadata": {"annotations": {ON_DELETE: value}}});
            delete_policy(Some(&object("a", meta(on_machine))), Some(&object("a", meta(on_vm))))
        };
        assert_eq!(decide(None, None), DeletePolicy::Unset);
        assert_eq!(decide(None, Some("Destroy")), DeletePolicy::Destroy);
        assert_eq!(decide(Some(" RETAIN\n"), Some("destroy")), DeletePolicy::Retain);
        assert!(
            matches!(decide(Some("destroy"), Some("retian")), DeletePolicy::Unknown(why) if why.contains("\"retian\""))
        );
    }
}
