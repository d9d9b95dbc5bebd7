//! Checks a manifest against its schema, as the API server would with strict field validation.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use regex::Regex;
use serde_json::Value;

use super::suggestion;
use crate::Kind;
use crate::admission::errors::{Cause, FieldError, MOST_ERRORS, capped};

impl Kind {
    /// What the schema of `version` refuses in `object`, up to a hundred errors. Metadata and status are not checked.
    pub fn schema_errors(&self, version: &str, object: &Value) -> Vec<FieldError> {
        let schema = if version == "v1beta1" { self.v1beta1() } else { self.v1beta2() };
        let mut errors = Vec::new();
        visit(schema, object, "", &mut errors);
        capped(errors)
    }
}

/// What a schema of a user's, such as that of a ClusterClass's variable, refuses in the `value` at `path`.
pub fn value_errors(schema: &Value, value: &Value, path: &str) -> Vec<FieldError> {
    let mut errors = Vec::new();
    visit(schema, value, path, &mut errors);
    capped(errors)
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn visit(schema: &Value, value: &Value, path: &str, errors: &mut Vec<FieldError>) {
    if errors.len() > MOST_ERRORS {
        return;
    }
    let mut refuse = |field: &str, cause, message: String| errors.push(FieldError::new(field, cause, &message));
    let either = (schema["x-kubernetes-int-or-string"] == true).then_some("string or integer");
    let (actual, Some(wanted)) = (type_of(value), schema["type"].as_str().or(either)) else { return };
    if !wanted.contains(actual) && (wanted, actual) != ("number", "integer") {
        let hint =
            if wanted == "string" && !value.is_array() && !value.is_object() { "; put it in quotes" } else { "" };
        return refuse(path, Cause::Invalid, format!("must be of type {wanted}, not {actual}{hint}"));
    }
    broken_limits(schema, value).into_iter().for_each(|message| refuse(path, Cause::Invalid, message));

    let join = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if value[name].is_null() {
            refuse(&join(name), Cause::Required, "is required".to_owned());
        }
    }
    // The API server drops a null as if the field were absent.
    for (name, member) in value.as_object().into_iter().flatten().filter(|(_, member)| !member.is_null()) {
        match schema["properties"].get(name).or(schema.get("additionalProperties")) {
            _ if errors.len() > MOST_ERRORS => return,
            _ if path.is_empty() && (name == "metadata" || name == "status") => {}
            Some(schema) => visit(schema, member, &join(name), errors),
            None if schema["x-kubernetes-preserve-unknown-fields"] == true => {}
            None => {
                let known = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
                let message = format!("is not a known field{}", suggestion(name, known));
                errors.push(FieldError::new(join(name), Cause::Forbidden, &message));
            }
        }
    }
    for (at, item) in value.as_array().into_iter().flatten().enumerate() {
        visit(&schema["items"], item, &format!("{path}[{at}]"), errors);
    }
}

fn broken_limits(schema: &Value, value: &Value) -> Vec<String> {
    let (size, least, most, unit) = match value {
        Value::Number(number) => (number.as_f64().unwrap_or_default(), "minimum", "maximum", ""),
        Value::String(text) => (text.chars().count() as f64, "minLength", "maxLength", " characters"),
        Value::Array(items) => (items.len() as f64, "minItems", "maxItems", " items"),
        Value::Object(fields) => (fields.len() as f64, "minProperties", "maxProperties", " fields"),
        Value::Null | Value::Bool(_) => return Vec::new(),
    };
    let verb = if unit.is_empty() { "be" } else { "have" };
    let most = schema[most].as_f64().or((schema["format"] == "int32").then_some(f64::from(i32::MAX)));
    let mut broken = Vec::new();
    broken.extend(
        schema[least]
            .as_f64()
            .filter(|least| size < *least)
            .map(|it| format!("must {verb} at least {it}{unit}, not {size}")),
    );
    broken.extend(most.filter(|most| size > *most).map(|it| format!("must {verb} at most {it}{unit}, not {size}")));
    if let Some(allowed) = schema["enum"].as_array().filter(|allowed| !allowed.contains(value)) {
        let allowed: Vec<&str> = allowed.iter().filter_map(Value::as_str).collect();
        broken.push(format!("{value} is not one of {}", allowed.join(", ")));
    }
    if let Some((pattern, text)) = schema["pattern"].as_str().zip(value.as_str())
        && breaks_pattern(pattern, text)
    {
        broken.push(format!("{value} does not match {pattern}"));
    }
    if let Some((key, items)) = schema["x-kubernetes-list-map-keys"][0].as_str().zip(value.as_array()) {
        let mut seen = std::collections::HashSet::new();
        let twice = items.iter().map(|item| &item[key]).find(|value| !seen.insert(*value));
        broken.extend(twice.map(|value| format!("has two entries with the {key} {value}")));
    }
    broken
}

/// Compiling a pattern takes far longer than matching it, so each of the schemas' few patterns is compiled once.
fn breaks_pattern(pattern: &str, text: &str) -> bool {
    static COMPILED: Mutex<BTreeMap<String, Option<Regex>>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let regex = compiled.entry(pattern.to_owned()).or_insert_with(|| Regex::new(pattern).ok());
    regex.as_ref().is_some_and(|regex| !regex.is_match(text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn errors(version: &str, spec: Value) -> Vec<String> {
        let object = json!({"apiVersion": "x", "kind": "x", "metadata": {"name": "a"}, "spec": spec});
        Kind::named("VSphereMachine")
            .unwrap()
            .schema_errors(version, &object)
            .iter()
            .map(FieldError::to_string)
            .collect()
    }

    #[test]
    fn each_kind_of_mistake_names_its_field() {
        let disk = json!({"name": "d", "sizeGiB": 1});
        let spec = json!({
            "cloneMode": "full", "customVMXKeys": {"a": true}, "dataDisks": [disk, disk], "folder": null, "memoryMib": 1,
            "network": {"devices": [{"networkName": ""}]}, "numCPUs": 1, "resources": {"limits": {"cpu": 2, "memory": "2 GB"}},
        });
        let found = errors("v1beta2", spec);
        let expected = [
            "spec.template: is required",
            "spec.cloneMode: \"full\" is not one of fullClone, linkedClone",
            "spec.customVMXKeys.a: must be of type string, not boolean; put it in quotes",
            "spec.dataDisks: has two entries with the name \"d\"",
            "spec.memoryMib: is not a known field; did you mean \"memoryMiB\"?",
            "spec.network.devices[0].networkName: must have at least 1 characters, not 0",
            "spec.numCPUs: must be at least 2, not 1",
            "spec.resources.limits.memory: \"2 GB\" does not match ",
        ];
        assert!(
            found.len() == expected.len() && found.iter().zip(expected).all(|(it, start)| it.starts_with(start)),
            "{found:#?}"
        );
    }

    #[test]
    fn errors_are_few_and_short_however_large_the_object() {
        let unknown: crate::json::Object = (0..1000).map(|index| (format!("x{index}"), json!(1))).collect();
        for device in [json!(vec![json!({}); 1000]), json!([unknown])] {
            let found = errors("v1beta2", json!({"template": "t", "network": {"devices": device}}));
            assert_eq!((found.len(), found[100].as_str()), (101, "spec: has more errors than the 100 listed"));
        }
        let spec = json!({"template": "t", "network": {"devices": []}, "cloneMode": "x".repeat(100_000)});
        let [found] = &errors("v1beta2", spec)[..] else { panic!("not one error") };
        assert!(found.len() < 600 && found.ends_with("xx\" is not one of fullClone, linkedClone"), "{found}");
    }

    #[test]
    fn the_older_version_is_held_to_its_own_schema() {
        let spec = json!({"template": "t", "network": {"devices": []}, "numCPUs": 1, "failureDomain": "z"});
        assert_eq!((errors("v1beta1", spec.clone()).len(), errors("v1beta2", spec).len()), (0, 2));
    }
}
