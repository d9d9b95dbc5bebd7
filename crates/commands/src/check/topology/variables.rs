//! A Cluster's values for the variables of its ClusterClass: checked, and with their defaults. No I/O.

use std::collections::BTreeMap;

use capv_api::{suggestion, value_errors};
use serde_json::{Map, Value};

use super::budget::Budget;
use crate::check::finding::{Code, Finding};
use crate::check::rules::schema_finding;
use crate::check::subject::{Subject, items, text};

#[derive(Clone, Default)]
pub struct Variables {
    pub values: Map<String, Value>,
    /// The Cluster's field that each value is at. A default has none.
    pub fields: BTreeMap<String, String>,
}

/// The class's definitions, by name.
pub struct Definitions<'a> {
    by_name: BTreeMap<&'a str, &'a Value>,
    budget: &'a Budget,
}

impl<'a> Definitions<'a> {
    pub fn of(class: &'a Value, budget: &'a Budget) -> Self {
        Self { by_name: items(&class["spec"]["variables"]).iter().map(|it| (text(&it["name"]), it)).collect(), budget }
    }

    /// Those of the whole cluster.
    pub fn read(&self, cluster: &Subject, findings: &mut Vec<Finding>) -> Variables {
        const PATH: &str = "spec.topology.variables";
        let given = &cluster.value["spec"]["topology"]["variables"];
        let mut variables = self.overridden(Variables::default(), cluster, PATH, given, findings);
        for (name, definition) in self.by_name.iter().filter(|(name, _)| !variables.fields.contains_key(**name)) {
            if let Some(default) = schema(definition).get("default") {
                variables
                    .values
                    .insert((*name).to_owned(), with_defaults(self.budget, schema(definition), default.clone()));
            } else if definition["required"] == true {
                findings.push(cluster.finding(
                    Code::InvalidValue,
                    PATH,
                    format!("lacks {name:?}, which the class requires"),
                ));
            }
        }
        variables
    }

    /// `list` is at the Cluster's field `path`.
    pub fn overridden(
        &self,
        mut variables: Variables,
        cluster: &Subject,
        path: &str,
        list: &Value,
        findings: &mut Vec<Finding>,
    ) -> Variables {
        for (index, entry) in items(list).iter().enumerate() {
            let name = text(&entry["name"]);
            let Some(definition) = self.by_name.get(name) else {
                let message = format!(
                    "{name:?} is not a variable of the class{}",
                    suggestion(name, self.by_name.keys().copied())
                );
                findings.push(cluster.finding(Code::UnknownField, &format!("{path}[{index}].name"), message));
                continue;
            };
            let (field, value) = (
                format!("{path}[{index}].value"),
                with_defaults(self.budget, schema(definition), entry["value"].clone()),
            );
            findings
                .extend(value_errors(schema(definition), &value, &field).iter().map(|it| schema_finding(cluster, it)));
            variables.values.insert(name.to_owned(), value);
            variables.fields.insert(name.to_owned(), field);
        }
        variables
    }
}

fn schema(definition: &Value) -> &Value {
    &definition["schema"]["openAPIV3Schema"]
}

fn with_defaults(budget: &Budget, schema: &Value, value: Value) -> Value {
    match value {
        Value::Array(list) => list.into_iter().map(|item| with_defaults(budget, &schema["items"], item)).collect(),
        Value::Object(mut fields) => {
            for (name, schema) in schema["properties"].as_object().into_iter().flatten().take_while(|_| budget.spend(1))
            {
                let default = || schema.get("default").filter(|default| budget.keep(default)).cloned();
                let given = fields.remove(name).filter(|given| !given.is_null()).or_else(default);
                fields.extend(given.map(|given| (name.clone(), with_defaults(budget, schema, given))));
            }
            fields.into()
        }
        other => other,
    }
}
