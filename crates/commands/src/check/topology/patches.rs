//! Applies the inline patches of a ClusterClass to one of our templates, as Cluster API would. No I/O.

use capv_api::go_template;
use serde_json::{Value, json};

use super::budget::{Budget, SPENT};
use super::variables::Variables;
use crate::check::subject::{below, items, text};

/// What starting the template engine takes of the budget.
const RENDERING: usize = 500;

/// What a template is used for, which a patch selects by.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    Cluster,
    ControlPlane,
    /// With the name of its MachineDeployment class.
    Worker(&'a str),
}

/// Returns each field that was copied from a variable, with the Cluster's field; or why the result cannot be known.
pub fn apply(
    class: &Value,
    role: Role<'_>,
    variables: &Variables,
    template: &mut Value,
    budget: &Budget,
) -> Result<Vec<(String, String)>, String> {
    let (data, mut copied) = (Value::Object(variables.values.clone()), Vec::<(String, String)>::new());
    for patch in items(&class["spec"]["patches"]) {
        let failed =
            |why: String| format!("the class's patch {:?} cannot be worked out here: {why}", text(&patch["name"]));
        let selected = items(&patch["definitions"]).iter().filter(|it| selects(&it["selector"], role, template));
        let operations: Vec<_> = selected.flat_map(|definition| items(&definition["jsonPatches"])).collect();
        let condition = patch["enabledIf"].as_str().filter(|_| !operations.is_empty());
        if condition.map(|it| rendered(it, &data, budget)).transpose().map_err(failed)?.is_some_and(|it| it != true) {
            continue;
        }
        for operation in operations {
            let (path, source) = (text(&operation["path"]), &operation["valueFrom"]);
            let variable = source["variable"].as_str();
            let value = match (variable, source["template"].as_str()) {
                (Some(name), _) => {
                    data.pointer(&pointer(name)).cloned().ok_or(format!("the variable {name} has no value"))
                }
                (_, Some(text)) => rendered(text, &data, budget),
                _ => Ok(operation["value"].clone()),
            };
            let step = json!({"op": operation["op"], "path": path, "value": value.map_err(failed)?});
            if !(budget.keep(&step["value"]) && budget.spend(copied.len())) {
                return Err(SPENT.to_owned());
            }
            let step = serde_json::from_value(step).map_err(|error| failed(error.to_string()))?;
            json_patch::patch(template, &[step]).map_err(|error| failed(error.to_string()))?;

            let field = field(path);
            copied.retain(|(earlier, _)| below(earlier, &field).is_none());
            copied.extend(variable.and_then(|variable| {
                let (name, rest) = variable.split_at(variable.find(['.', '[']).unwrap_or(variable.len()));
                Some((field, format!("{}{rest}", variables.fields.get(name)?)))
            }));
        }
    }
    Ok(copied)
}

fn selects(selector: &Value, role: Role<'_>, template: &Value) -> bool {
    let resources = &selector["matchResources"];
    let fits = |pattern: &str, class: &str| match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => class.ends_with(end),
        (_, Some(start)) => class.starts_with(start),
        _ => pattern == class,
    };
    selector["kind"] == template["kind"]
        && match role {
            Role::Cluster => resources["infrastructureCluster"] == true,
            Role::ControlPlane => resources["controlPlane"] == true,
            Role::Worker(class) => {
                items(&resources["machineDeploymentClass"]["names"]).iter().any(|it| fits(text(it), class))
            }
        }
}

fn rendered(template: &str, data: &Value, budget: &Budget) -> Result<Value, String> {
    if !(budget.read(data) && budget.spend(RENDERING)) {
        return Err(SPENT.to_owned());
    }
    let text = go_template::render(template, data)?;
    if text.contains("<no value>") {
        return Err("it uses a variable that has no value".to_owned());
    }
    // The parser's message would quote the text, which may hold a password.
    serde_saphyr::from_str::<Option<Value>>(&text)
        .map(Option::unwrap_or_default)
        .map_err(|_| "it does not give YAML".to_owned())
}

/// `a.b[1]` as `/a/b/1`.
fn pointer(variable: &str) -> String {
    format!("/{}", variable.replace(['.', '['], "/").replace(']', ""))
}

/// `/a/b/1` as `a.b[1]`.
fn field(pointer: &str) -> String {
    let step = |name: &str| if name.parse::<usize>().is_ok() { format!("[{name}]") } else { format!(".{name}") };
    pointer.split('/').skip(1).map(step).collect::<String>().trim_start_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(patch: Value, operation: Value) -> Result<(Value, Vec<(String, String)>), String> {
        let selector = json!({"kind": "T", "matchResources": {"machineDeploymentClass": {"names": ["gpu-*"]}}});
        let mut whole = json!({"name": "p", "definitions": [{"selector": selector, "jsonPatches": [operation]}]});
        json_patch::merge(&mut whole, &patch);
        let values = json!({"site": {"networks": ["a", "b"], "cpus": 4}}).as_object().unwrap().clone();
        let variables = Variables { values, fields: [("site".to_owned(), "v[0].value".to_owned())].into() };
        let mut template = json!({"kind": "T", "spec": {}});
        let copied = apply(
            &json!({"spec": {"patches": [whole]}}),
            Role::Worker("gpu-large"),
            &variables,
            &mut template,
            &Budget::default(),
        )?;
        Ok((template["spec"].take(), copied))
    }

    #[test]
    fn a_class_that_multiplies_a_value_is_cut_short() {
        let copy = json!({"op": "add", "path": "/spec/-", "valueFrom": {"variable": "large"}});
        let selector = json!({"kind": "T", "matchResources": {"controlPlane": true}});
        let class =
            json!({"spec": {"patches": [{"definitions": [{"selector": selector, "jsonPatches": vec![copy; 40]}]}]}});
        let mut variables = Variables::default();
        variables.values.insert("large".to_owned(), json!(vec![0; 100_000]));
        let mut template = json!({"kind": "T", "spec": []});
        assert_eq!(
            apply(&class, Role::ControlPlane, &variables, &mut template, &Budget::default()),
            Err(SPENT.to_owned())
        );
    }

    #[test]
    fn a_value_comes_from_a_variable_or_a_template_or_is_said_to_be_unknown() {
        let add = |source: Value| json!({"op": "add", "path": "/spec/x", "valueFrom": source});
        let copied = vec![("spec.x".to_owned(), "v[0].value.networks[1]".to_owned())];
        assert_eq!(patched(json!({}), add(json!({"variable": "site.networks[1]"}))), Ok((json!({"x": "b"}), copied)));
        let template = add(json!({"template": "n: {{ .site.cpus }}\nm: {{ .size | default 2 }}"}));
        assert_eq!(patched(json!({}), template.clone()), Ok((json!({"x": {"n": 4, "m": 2}}), vec![])));
        assert_eq!(patched(json!({"enabledIf": "{{ if .off }}true{{ end }}"}), template), Ok((json!({}), vec![])));
        for source in [
            json!({"variable": "absent"}),
            json!({"template": "{{ .absent }}"}),
            json!({"template": "{{ sha1sum .site }}"}),
        ] {
            assert!(
                patched(json!({}), add(source.clone())).unwrap_err().contains("\"p\" cannot be worked out"),
                "{source}"
            );
        }
    }
}
