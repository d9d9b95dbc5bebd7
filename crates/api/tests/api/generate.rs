//! Random objects that fit a served schema, and a check that an object fits one.

use capv_api::{Kind, crd};
use fastrand::Rng;
use serde_json::{Map, Value, json};

/// Fields that mean something else when empty than when absent.
const MEANINGFUL_WHEN_EMPTY: [&str; 5] =
    ["allowedNamespaces", "devices", "dhcp4Overrides", "dhcp6Overrides", "failureDomainSelector"];

/// Blank list items and MAC addresses are repaired, which has its own tests. The rest are required but have no
/// minimum length, and the types do not tell a blank one from a missing one.
const NEVER_BLANK: [&str; 6] = ["[]", "macAddr", "key", "operator", "status", "tagCategory"];

pub fn schema(kind: &Kind, api_version: &str) -> Value {
    let mut crd = crd::definition(kind);
    let index = usize::from(api_version.ends_with("v1beta2"));
    crd["spec"]["versions"][index]["schema"]["openAPIV3Schema"].take()
}

/// An object with many zero values, but with no empty list or object that means the same as none.
pub fn object(kind: &Kind, api_version: &str, schema: &Value, seed: u64) -> Value {
    let mut generator = Generator { rng: Rng::with_seed(seed), density: [0.15, 0.5, 0.9][seed as usize % 3] };
    let mut object = generator.value("", schema);
    object["apiVersion"] = json!(api_version);
    object["kind"] = json!(kind.name);
    object["metadata"] = json!({"name": "a", "namespace": "ns", "labels": {"empty": ""}});
    if seed.is_multiple_of(2) {
        object["metadata"]["annotations"] = json!({"note": "kept"});
    }
    object
}

struct Generator {
    rng: Rng,
    /// The share of optional fields that are set.
    density: f64,
}

impl Generator {
    fn value(&mut self, name: &str, schema: &Value) -> Value {
        if let Some(values) = schema["enum"].as_array() {
            return self.rng.choice(values).unwrap().clone();
        }
        match (name, schema["type"].as_str()) {
            (_, None) => self.pick(json!(["2G", "1500Mi", 4096])),
            ("cloneMode", _) => self.pick(json!(["", "fullClone", "linkedClone"])),
            ("numCPUs", _) => self.pick(json!([2, 16])),
            ("guestSoftPowerOffTimeout", _) => self.pick(json!(["45s", "5m0s", "1h0m1s"])),
            (_, Some("boolean")) => json!(self.rng.bool()),
            (_, Some("integer")) => {
                let range = [schema["minimum"].as_i64().unwrap_or(0), 3601, schema["maximum"].as_i64().unwrap_or(61)];
                self.pick(json!(range))
            }
            (_, Some("string")) if schema["format"] == "date-time" => json!("2026-01-02T03:04:05Z"),
            (_, Some("string")) if schema["minLength"].is_null() && !NEVER_BLANK.contains(&name) && self.rng.bool() => {
                json!("")
            }
            (_, Some("string")) => self.word(),
            (_, Some("array")) => {
                let count = self.rng.usize(usize::from(name != "devices")..4);
                let mut items: Vec<_> = (0..count).map(|_| self.value("[]", &schema["items"])).collect();
                if let Some(key) = schema["x-kubernetes-list-map-keys"][0].as_str() {
                    items.iter_mut().for_each(|item| item[key] = self.word());
                }
                items.into()
            }
            _ => self.fields(name, schema).into(),
        }
    }

    fn fields(&mut self, name: &str, schema: &Value) -> Map<String, Value> {
        let mut fields = Map::new();
        let Some(properties) = schema["properties"].as_object() else {
            for _ in 0..self.rng.usize(1..4) {
                let key = self.word().as_str().unwrap().to_owned();
                fields.extend(schema.get("additionalProperties").map(|values| (key, self.value("{}", values))));
            }
            return fields;
        };
        loop {
            for (name, child) in properties {
                if required(schema).any(|required| required == name) || self.rng.f64() < self.density {
                    fields.insert(name.clone(), self.value(name, child));
                }
            }
            if !fields.is_empty() || MEANINGFUL_WHEN_EMPTY.contains(&name) {
                return fields;
            }
        }
    }

    fn pick(&mut self, choices: Value) -> Value {
        self.rng.choice(choices.as_array().unwrap()).unwrap().clone()
    }

    fn word(&mut self) -> Value {
        (0..6).map(|_| self.rng.lowercase()).collect::<String>().into()
    }
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The paths at which `value` breaks `schema`. Patterns are not checked.
pub fn faults(value: &Value, schema: &Value, path: &str) -> Vec<String> {
    let within = |size: i64, min: &str, max: &str| {
        (schema[min].as_i64().unwrap_or(i64::MIN)..=schema[max].as_i64().unwrap_or(i64::MAX)).contains(&size)
    };
    let mut found = Vec::new();
    let (type_, fits) = match value {
        Value::Null => ("null", false),
        Value::Bool(_) => ("boolean", true),
        Value::Number(number) => ("integer", within(number.as_i64().unwrap(), "minimum", "maximum")),
        Value::String(text) => ("string", within(text.chars().count() as i64, "minLength", "maxLength")),
        Value::Array(items) => {
            found.extend(items.iter().flat_map(|item| faults(item, &schema["items"], &format!("{path}[]"))));
            ("array", within(items.len() as i64, "minItems", "maxItems"))
        }
        Value::Object(_) if path == ".metadata" => ("object", true),
        Value::Object(fields) => {
            for (name, field) in fields {
                let child = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
                found.extend(faults(field, child, &format!("{path}.{name}")));
            }
            let missing = required(schema).filter(|name| !fields.contains_key(*name));
            found.extend(missing.map(|name| format!("{path}.{name} is missing")));
            ("object", within(fields.len() as i64, "minProperties", "maxProperties"))
        }
    };
    let typed = schema["type"] == type_ || schema["x-kubernetes-int-or-string"] == true;
    if !(fits && typed && schema["enum"].as_array().is_none_or(|values| values.contains(value))) {
        found.push(format!("{path} is {value}"));
    }
    found
}
