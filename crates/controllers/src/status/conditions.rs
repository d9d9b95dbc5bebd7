//! Keeps both condition lists of a status, and derives `Ready` and `Paused`. [`reasons`](super::reasons) has the names.

use capv_api::{Condition, HasConditions, LegacyCondition, Time};
use capv_runtime::Object;
use jiff::Timestamp;
use kube::core::object::HasStatus;

/// Shorter than either list's limit, with room for `Ready` to quote several.
pub const LONGEST_MESSAGE: usize = 3000;

/// The type of a condition, by its name in the current list and in the legacy (v1beta1) one.
#[derive(Debug, PartialEq)]
pub struct ConditionType {
    pub name: &'static str,
    pub legacy: Option<&'static str>,
}

/// One status and reason that a condition can have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reason {
    pub condition_type: &'static ConditionType,
    pub status: &'static str,
    pub name: &'static str,
    /// The reason and severity in the legacy list, unless the status is True.
    pub legacy: Option<(&'static str, Severity)>,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Info,
}

/// What a kind's `Ready` is made of.
pub struct Summary {
    /// In the order of the message. One marked `true` counts as Unknown while it is absent.
    pub inputs: &'static [(&'static ConditionType, bool)],
    /// In the order that breaks ties.
    pub legacy_inputs: &'static [&'static ConditionType],
    /// What an input may show without counting against `Ready`.
    pub harmless: &'static [Reason],
}

impl Summary {
    pub const EMPTY: Self = Self { inputs: &[], legacy_inputs: &[], harmless: &[] };

    /// Whether the condition keeps the object from being Ready.
    pub fn counts(&self, condition: &Condition) -> bool {
        let is_shown = |it: &Reason| it.condition_type.name == condition.type_ && it.name == condition.reason;
        condition.status != "True" && !self.harmless.iter().any(is_shown)
    }
}

impl ConditionType {
    pub const fn true_because(&'static self, name: &'static str) -> Reason {
        Reason { condition_type: self, status: "True", name, legacy: None }
    }

    pub const fn false_because(&'static self, name: &'static str, legacy: &'static str, severity: Severity) -> Reason {
        Reason { condition_type: self, status: "False", name, legacy: Some((legacy, severity)) }
    }

    /// A failure that the legacy list does not report.
    pub const fn false_without_legacy(&'static self, name: &'static str) -> Reason {
        Reason { condition_type: self, status: "False", name, legacy: None }
    }

    pub const fn unknown_because(&'static self, name: &'static str) -> Reason {
        Reason { condition_type: self, status: "Unknown", name, legacy: None }
    }
}

pub const PAUSED: ConditionType = ConditionType { name: "Paused", legacy: None };

/// The transition time of a condition that has just changed, until [`finish`] gives it the real one.
const JUST_CHANGED: Time = Time(Timestamp::UNIX_EPOCH);

/// The API server keeps whole seconds.
pub fn whole_seconds(time: Timestamp) -> Time {
    Time(Timestamp::from_second(time.as_second()).unwrap_or_default())
}

fn cut(message: &str, longest: usize) -> String {
    message[..message.floor_char_boundary(longest)].to_owned()
}

pub trait Conditions: HasConditions {
    fn get(&self, condition_type: &ConditionType) -> Option<&Condition> {
        self.conditions().iter().find(|condition| condition.type_ == condition_type.name)
    }

    fn get_legacy(&self, name: &str) -> Option<&LegacyCondition> {
        self.legacy_conditions().iter().find(|condition| condition.type_ == name)
    }

    fn is_true(&self, condition_type: &ConditionType) -> bool {
        self.get(condition_type).is_some_and(|condition| condition.status == "True")
    }

    fn set(&mut self, reason: Reason, message: impl AsRef<str>) {
        let message = cut(message.as_ref(), LONGEST_MESSAGE);
        if let Some(name) = reason.condition_type.legacy.filter(|_| reason.status == "True" || reason.legacy.is_some())
        {
            let condition = LegacyCondition {
                status: reason.status.to_owned(),
                severity: reason.legacy.map(|(_, severity)| format!("{severity:?}")),
                reason: reason.legacy.map(|(reason, _)| reason.to_owned()),
                message: Some(message.clone()).filter(|message| reason.legacy.is_some() && !message.is_empty()),
                ..LegacyCondition::default()
            };
            self.put_legacy(name, condition);
        }
        self.put(reason.condition_type.name, reason.status, reason.name, message);
    }

    fn put(&mut self, name: &str, status: &str, reason: &str, message: String) {
        let list = self.conditions_mut();
        let before = list.iter().position(|condition| condition.type_ == name).map(|at| list.remove(at));
        list.push(Condition {
            type_: name.to_owned(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            message,
            observed_generation: None,
            last_transition_time: before
                .filter(|old| old.status == status)
                .map_or(JUST_CHANGED, |old| old.last_transition_time),
        });
    }

    fn put_legacy(&mut self, name: &str, condition: LegacyCondition) {
        let list = self.legacy_conditions_mut();
        let before = list.iter().position(|condition| condition.type_ == name).map(|at| list.remove(at));
        let since = before.filter(|old| old.status == condition.status).and_then(|old| old.last_transition_time);
        list.push(LegacyCondition { type_: name.to_owned(), last_transition_time: since, ..condition });
    }

    fn remove(&mut self, condition_type: &ConditionType) {
        self.conditions_mut().retain(|condition| condition.type_ != condition_type.name);
        self.remove_legacy(condition_type);
    }

    fn remove_legacy(&mut self, condition_type: &ConditionType) {
        self.legacy_conditions_mut().retain(|condition| Some(condition.type_.as_str()) != condition_type.legacy);
    }
}

impl<S: HasConditions> Conditions for S {}

/// Whether the object's stored status has this condition True.
pub fn is_true<K: HasStatus<Status: HasConditions>>(object: &K, condition_type: &ConditionType) -> bool {
    object.status().is_some_and(|status| status.is_true(condition_type))
}

/// The worst of some legacy conditions, the first among equals.
pub fn worst<'a>(conditions: impl Iterator<Item = &'a LegacyCondition>) -> Option<&'a LegacyCondition> {
    conditions.min_by_key(|condition| match (condition.status.as_str(), condition.severity.as_deref()) {
        ("False", Some("Error")) => 0,
        ("False", Some("Warning")) => 1,
        ("False", _) => 2,
        ("True", _) => 4,
        _ => 3,
    })
}

/// Ends a pass over `object`: adds `Paused` and `Ready` to its new status, and puts times and order right.
pub fn finish<K>(object: &K, status: &mut K::Status, summary: &Summary, paused: Option<&str>, now: Timestamp)
where
    K: Object + HasStatus<Status: HasConditions>,
{
    match paused {
        Some(why) => status.put(PAUSED.name, "True", "Paused", why.to_owned()),
        None => {
            status.put(PAUSED.name, "False", "NotPaused", String::new());
            summarize(status, summary);
        }
    }

    // A value that changed and changed back between two writes has made no transition that anyone saw.
    let stored = object.status();
    for condition in status.conditions_mut() {
        let before = stored.and_then(|stored| stored.conditions().iter().find(|old| old.type_ == condition.type_));
        if let Some(before) = before.filter(|before| before.status == condition.status) {
            condition.last_transition_time = before.last_transition_time.clone();
        } else if condition.last_transition_time == JUST_CHANGED {
            condition.last_transition_time = whole_seconds(now);
        }
        condition.observed_generation = condition.observed_generation.or(object.meta().generation);
    }
    for condition in status.legacy_conditions_mut() {
        let before = stored.and_then(|stored| stored.get_legacy(&condition.type_));
        if let Some(before) = before.filter(|before| before.status == condition.status) {
            condition.last_transition_time.clone_from(&before.last_transition_time);
        }
        condition.last_transition_time.get_or_insert(whole_seconds(now));
    }
    let rank = |name: &str| (name != "Available", name != "Ready", name == PAUSED.name, name.to_owned());
    status.conditions_mut().sort_by_cached_key(|condition| rank(&condition.type_));
    status.legacy_conditions_mut().sort_by_cached_key(|condition| rank(&condition.type_));
}

fn summarize(status: &mut impl HasConditions, summary: &Summary) {
    let (mut failing, mut lines) = (false, Vec::new());
    for (condition_type, mandatory) in summary.inputs {
        match status.get(condition_type) {
            Some(condition) if summary.counts(condition) => {
                failing |= condition.status == "False";
                let why = if condition.message.is_empty() { &condition.reason } else { &condition.message };
                lines.push(format!("* {}: {}", condition_type.name, why.replace('\n', "\n  ")));
            }
            None if *mandatory => lines.push(format!("* {}: Condition not yet reported", condition_type.name)),
            _ => {}
        }
    }
    let (ready, reason) = match (failing, lines.is_empty()) {
        (true, _) => ("False", "NotReady"),
        (false, false) => ("Unknown", "ReadyUnknown"),
        (false, true) => ("True", "Ready"),
    };
    if !summary.inputs.is_empty() {
        status.put("Ready", ready, reason, cut(&lines.join("\n"), LONGEST_MESSAGE * 4));
    }

    let inputs = summary.legacy_inputs.iter().filter_map(|condition_type| status.get_legacy(condition_type.legacy?));
    if let Some(worst) = worst(inputs).cloned() {
        status.put_legacy("Ready", worst);
    }
}

#[cfg(test)]
mod tests {
    use capv_api::{VSphereVM, VSphereVMStatus};
    use serde_json::json;

    use super::*;
    use crate::status::reasons::{claims, provisioned, vcenter};
    use crate::testing::vm;

    const SUMMARY: Summary = Summary {
        inputs: &[(&vcenter::TYPE, false), (&provisioned::TYPE, true), (&claims::TYPE, false)],
        legacy_inputs: &[&vcenter::TYPE, &claims::TYPE, &provisioned::TYPE],
        ..Summary::EMPTY
    };

    fn finished(object: &VSphereVM, paused: Option<&str>, reasons: &[(Reason, &str)]) -> VSphereVMStatus {
        let mut status = object.status.clone().unwrap_or_default();
        reasons.iter().for_each(|(reason, message)| status.set(*reason, message));
        finish(object, &mut status, &SUMMARY, paused, Timestamp::MAX);
        status
    }

    #[test]
    fn ready_quotes_what_is_wrong_and_the_legacy_one_the_worst() {
        let reasons = [(provisioned::CLONING, ""), (claims::FULFILLED, ""), (vcenter::UNREACHABLE, "no route")];
        let status = finished(&vm("a", json!({"metadata": {"generation": 4}})), None, &reasons);
        let order: Vec<_> = status.conditions.iter().map(|condition| condition.type_.as_str()).collect();
        assert_eq!(
            order,
            ["Ready", "IPAddressClaimsFulfilled", "VCenterAvailable", "VirtualMachineProvisioned", "Paused"]
        );
        let ready = &status.conditions[0];
        assert_eq!((&*ready.status, &*ready.reason, ready.observed_generation), ("False", "NotReady", Some(4)));
        assert_eq!(ready.message, "* VCenterAvailable: no route\n* VirtualMachineProvisioned: WaitingForClone");
        let legacy = json!(status.legacy_conditions()[0]);
        let fields = ["type", "severity", "reason", "message"].map(|field| legacy[field].as_str().unwrap());
        assert_eq!(fields, ["Ready", "Error", "VCenterUnreachable", "no route"]);
    }

    #[test]
    fn ready_is_unknown_without_its_mandatory_input_and_absent_while_paused() {
        let object = vm("a", json!({}));
        assert_eq!(finished(&object, None, &[(vcenter::AVAILABLE, "")]).conditions[0].reason, "ReadyUnknown");
        assert_eq!(finished(&object, None, &[(provisioned::PROVISIONED, "")]).conditions[0].status, "True");
        let paused = finished(&object, Some("why"), &[]);
        assert_eq!(
            paused.conditions.iter().map(|it| (&*it.type_, &*it.status)).collect::<Vec<_>>(),
            [("Paused", "True")]
        );
    }

    #[test]
    fn saying_the_same_again_changes_nothing_even_by_way_of_the_opposite() {
        let mut object = vm("a", json!({}));
        let mut stored = finished(&object, None, &[(provisioned::PROVISIONED, "")]);
        let long_ago = Time(Timestamp::from_second(1).unwrap());
        stored.conditions.iter_mut().for_each(|condition| condition.last_transition_time = long_ago.clone());
        stored.legacy_conditions_mut().iter_mut().for_each(|it| it.last_transition_time = Some(long_ago.clone()));
        object.status = Some(stored.clone());
        assert_eq!(finished(&object, None, &[(provisioned::CLONING, ""), (provisioned::PROVISIONED, "")]), stored);
        let changed = finished(&object, None, &[(provisioned::CLONING, "")]);
        assert_eq!(changed.conditions[0].last_transition_time, whole_seconds(Timestamp::MAX));
    }

    #[test]
    fn a_message_of_any_length_fits_the_schema() {
        let status = finished(&vm("a", json!({})), None, &[(provisioned::FAILED, &"é".repeat(50_000))]);
        assert!(status.conditions.iter().all(|condition| condition.message.len() <= 32_768));
        assert!(status.legacy_conditions().iter().all(|it| it.message.as_ref().unwrap().len() <= 10_240));
    }
}
