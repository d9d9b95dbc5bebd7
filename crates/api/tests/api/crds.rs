//! The generated CRDs: that they are current, and that they serve CAPV's schemas.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use capv_api::names::label;
use capv_api::{KINDS, crd};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};

/// All that we serve beyond CAPV, below VSphereMachineTemplate in both versions. `QUANTITY` stands for that pattern.
const ADDITIONS: &str = r#".status type="object" minProperties=1
.status.capacity type="object"
.status.capacity{} QUANTITY
.status.nodeInfo type="object" minProperties=1
.status.nodeInfo.architecture type="string" enum=["amd64","arm64","ppc64le","s390x"]
.status.nodeInfo.operatingSystem type="string" minLength=1 maxLength=64"#;

#[test]
fn the_files_are_what_the_types_generate() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../crds");
    let mut stray: BTreeSet<_> = fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    for (name, content) in crd::files().unwrap() {
        let path = directory.join(&name);
        let found = fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
        assert!(found == content, "crds/{name} is out of date: run `{}`", crd::REGENERATE);
        assert!(!content.contains("${"), "clusterctl would substitute a variable in crds/{name}");
        stray.remove(&path);
    }
    stray.retain(|path| path.extension().is_some_and(|extension| extension == "yaml"));
    assert!(stray.is_empty(), "not generated from the types, so delete: {stray:?}");
}

#[test]
fn the_class_variables_have_the_fields_of_the_types() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../config/templates/topology");
    for (name, content) in crd::class_files().unwrap() {
        let found = fs::read_to_string(directory.join(&name)).unwrap_or_default().replace("\r\n", "\n");
        assert!(found == content, "{name} is out of date: run `{}`", crd::REGENERATE);
    }
}

#[test]
fn every_served_schema_is_capvs_but_for_the_machine_template_status() {
    let capv = include_str!("../samples/schemas.txt");
    let quantity = capv.lines().find_map(|line| line.split_once("limits.cpu ")).unwrap().1;
    let mut expected: BTreeSet<_> = capv.lines().map(words).collect();
    for version in ["v1beta1", "v1beta2"] {
        let added = |line: &str| format!("VSphereMachineTemplate/{version}{}", line.replace("QUANTITY", quantity));
        expected.extend(ADDITIONS.lines().map(|line| words(&added(line))));
    }
    let mut served = BTreeSet::new();
    each_field(&mut |path, schema, required| {
        served.insert(words(&line(path, schema, required)));
    });
    let missing: Vec<_> = expected.difference(&served).collect();
    let extra: Vec<_> = served.difference(&expected).collect();
    assert!(missing.is_empty() && extra.is_empty(), "missing: {missing:#?}\nextra: {extra:#?}");
}

#[test]
fn every_field_is_explained() {
    each_field(&mut |path, schema, _| {
        // Kubernetes allows no description on an object's own metadata.
        let exempt = path.ends_with([']', '}']) || path.split_once('.').is_some_and(|(_, field)| field == "metadata");
        assert!(exempt || schema["description"].as_str().is_some_and(|text| text.ends_with('.')), "{path}");
    });
}

#[test]
fn each_kind_has_its_scope_labels_versions_and_subresource() {
    let expected = [
        ("vsphereclusters", "Namespaced", true),
        ("vsphereclusteridentities", "Cluster", true),
        ("vsphereclustertemplates", "Namespaced", false),
        ("vspheredeploymentzones", "Cluster", true),
        ("vspherefailuredomains", "Cluster", false),
        ("vspheremachines", "Namespaced", true),
        ("vspheremachinetemplates", "Namespaced", true),
        ("vspherevms", "Namespaced", true),
    ];
    for (kind, (plural, scope, status)) in KINDS.iter().zip(expected) {
        let CustomResourceDefinition { metadata, spec, .. } = serde_json::from_value(crd::definition(kind)).unwrap();
        assert_eq!(metadata.name.unwrap(), format!("{plural}.infrastructure.cluster.x-k8s.io"));
        assert_eq!(spec.scope, scope, "{plural}");
        let mut labels = json!({
            "cluster.x-k8s.io/provider": "infrastructure-vsphere",
            "cluster.x-k8s.io/v1beta1": "v1beta1",
            "cluster.x-k8s.io/v1beta2": "v1beta2",
        });
        if scope == "Cluster" {
            labels[label::MOVE_HIERARCHY] = json!("");
        }
        assert_eq!(json!(metadata.labels), labels, "{plural}");
        let versions = spec.versions.iter();
        let versions = versions.map(|v| (v.name.as_str(), v.served, v.storage, v.deprecated, v.subresources.is_some()));
        let expected = [("v1beta1", true, false, Some(true), status), ("v1beta2", true, true, None, status)];
        assert_eq!(versions.collect::<Vec<_>>(), expected, "{plural}");
    }
}

#[test]
fn every_column_shows_a_field_of_its_version() {
    let mut fields = BTreeSet::new();
    each_field(&mut |path, _, _| fields.extend([path.to_owned()]));
    for kind in &KINDS {
        for version in crd::definition(kind)["spec"]["versions"].as_array().unwrap() {
            let columns = version["additionalPrinterColumns"].as_array().unwrap();
            assert!(columns.len() > 2 && columns.last().unwrap()["name"] == "Age", "{}", kind.name);
            for path in columns.iter().map(|column| column["jsonPath"].as_str().unwrap()) {
                let field = match (path.split_once('['), path.rsplit_once(']')) {
                    (Some((list, _)), Some((_, rest))) => format!("{list}[]{rest}"),
                    _ => path.to_owned(),
                };
                let field = format!("{}/{}{field}", kind.name, version["name"].as_str().unwrap());
                assert!(path.starts_with(".metadata") || fields.contains(&field), "{field}");
            }
        }
    }
}

type Visit<'a> = &'a mut dyn FnMut(&str, &Value, bool);

fn each_field(visit: Visit) {
    fn walk(path: &str, schema: &Value, required: bool, visit: Visit) {
        visit(path, schema, required);
        for (name, child) in schema["properties"].as_object().into_iter().flatten() {
            let required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            walk(&format!("{path}.{name}"), child, required, visit);
        }
        for (keyword, mark) in [("items", "[]"), ("additionalProperties", "{}")] {
            if let Some(child) = schema.get(keyword) {
                walk(&format!("{path}{mark}"), child, false, visit);
            }
        }
    }
    for kind in &KINDS {
        for version in crd::definition(kind)["spec"]["versions"].as_array().unwrap() {
            let path = format!("{}/{}", kind.name, version["name"].as_str().unwrap());
            walk(&path, &version["schema"]["openAPIV3Schema"], false, visit);
        }
    }
}

/// A field as `schemas.txt` writes it. Keywords that the file does not record are left out by name, so that a new
/// one shows up as a difference.
fn line(path: &str, schema: &Value, required: bool) -> String {
    let unrecorded = "additionalProperties anyOf description format int-or-string items map-type properties required";
    let mut line = format!("{path}{}", if required { " required" } else { "" });
    for (keyword, mut value) in schema.as_object().unwrap().clone() {
        let keyword = keyword.trim_start_matches("x-kubernetes-");
        if let Value::Array(values) = &mut value {
            values.sort_by_key(Value::to_string);
        }
        if !unrecorded.split(' ').any(|name| name == keyword) {
            line += &format!(" {keyword}={value}");
        }
    }
    line
}

fn words(line: &str) -> BTreeSet<String> {
    line.split(' ').map(str::to_owned).collect()
}
