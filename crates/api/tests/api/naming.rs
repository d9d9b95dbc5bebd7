//! VM names.

use capv_api::VSphereMachineSpec;
use capv_api::naming::{Error, vm_name};
use proptest::prelude::*;

fn name(machine: &str, template: &str, os: &str) -> Result<String, Error> {
    let mut spec = VSphereMachineSpec::default();
    spec.naming.template = Some(template.to_owned());
    spec.clone.os = Some(os.to_owned());
    vm_name(machine, &spec)
}

#[test]
fn templates_render_as_in_go() {
    let short = r#"{{ if le (len .machine.name) 20 }}{{ .machine.name }}{{ else }}{{ trimSuffix "-" (trunc 14 .machine.name) }}-{{ trunc -5 .machine.name }}{{ end }}"#;
    let long = "a".repeat(70);
    for (machine, template, expected) in [
        (long.as_str(), "", long.as_str()),
        (&long, "{{ .machine.name }}", &long[..63]),
        ("prod-md-0", short, "prod-md-0"),
        ("production-md-0-7c9f-x2k4q", short, "production-md-x2k4q"),
        ("abc", "{{ trunc 9 .machine.name }}{{ trunc -9 .machine.name }}{{ trunc 0 .machine.name }}", "abcabc"),
        ("abcc", r#"{{ .machine.name | trimSuffix "c" }}"#, "abc"),
        ("abc", r#"{{ printf "%s-%02d" .machine.name 7 }}"#, "abc-07"),
        ("abc", r#"{{ index .machine "name" }}{{ slice .machine.name 1 }}"#, "abcbc"),
        ("abc", "  {{- with $m := .machine }}{{ $m.name }}{{ end -}}\r\n", "abc"),
    ] {
        assert_eq!(name(machine, template, "Linux").unwrap(), expected, "{template}");
    }
}

#[test]
fn windows_names_are_shortened_by_the_length_of_the_machines() {
    for (machine, template, expected) in [
        ("edge-win-md-0-7c9f-x2k4q", "", "edge-win-x2k4q"),
        ("edgewinmd-0-7c9f-x2k4q", "", "edgewinmd-x2k4q"),
        ("exactly-fifteen", "", "exactly-fifteen"),
        ("short", "a-long-prefix-for-{{ .machine.name }}", "a-long-prefix-for-short"),
        ("edge-win-md-0-7c9f-x2k4q", "{{ trunc -10 .machine.name }}", "7c9f-x2k4-x2k4q"),
        ("edge-win-md-0-7c9f-x2k4q", "{{ trunc -5 .machine.name }}", "x2k4q"),
    ] {
        assert_eq!(name(machine, template, "Windows").unwrap(), expected);
    }
    assert_eq!(name("edge-win.md-0-x2k4q", "", "Windows"), Err(Error::Windows("edge-win.-x2k4q".into())));
}

#[test]
fn a_bad_template_is_refused_with_its_cause() {
    let nested = format!("{{{{ {}1{} }}}}", "(".repeat(2040), ")".repeat(2039));
    for (template, cause) in [
        ("{{ if .machine.uid }}b{{ end }}a", "cannot be rendered"),
        ("{{ .cluster }}", "cannot be rendered"),
        ("{{ upper .machine.name }}", "cannot be rendered"),
        ("{{ .machine.name", "cannot be rendered"),
        ("{{ trunc .machine.name 3 }}", "trunc takes"),
        (r#"{{ trunc 1 "é" }}"#, "character"),
        // The engine panics on this one.
        (r#"{{ "\x1é" }}"#, "cannot be rendered"),
        (&format!("{{{{ {} }}}}", "a".repeat(4000)), "a...a"),
        ("{{ if false }}a{{ end }}", r#"gives """#),
        ("../{{ .machine.name }}", r#"gives "../m""#),
        (&format!("{}é", "a".repeat(62)), "gives"),
        (&"a".repeat(4097), "longer than 4096 bytes"),
        (r#"{{ define "r" }}{{ template "r" }}{{ template "r" }}{{ end }}{{ template "r" }}"#, "cannot be rendered"),
        ("{{ range 900 }}{{ range 900 }}{{ range 900 }}{{ end }}{{ end }}{{ end }}a", "cannot be rendered"),
        (r#"{{ $s := "a" }}{{ range 60 }}{{ $s = print $s $s }}{{ end }}a"#, "cannot be rendered"),
        (r#"{{ printf "%999999999d" 1 }}"#, "spec.naming.template"),
        (&"{{if 1}}".repeat(500), "cannot be rendered"),
        (&nested, "cannot be rendered"),
    ] {
        let message = name("m", template, "Linux").unwrap_err().to_string();
        assert!(message.starts_with("spec.naming.template \"") && message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_template_gives_a_usable_name_or_an_error(
        pieces in prop::collection::vec(prop::sample::select(vec![
            "{{", "{{", "}}", "}}", "{{-", "-}}", " ", " ", "(", ")", "|", "\"", "`", "'", "\\", "/*", "*/", "$", ":=",
            ".", ".machine", ".name", "if", "else", "end", "range", "trunc", "slice", "printf", "-1", "0x", "é", "a", "\n",
        ]), 1..14),
        windows: bool,
    ) {
        match name("edge-win-md-0-7c9f-x2k4q", &pieces.concat(), if windows { "Windows" } else { "Linux" }) {
            Ok(name) => prop_assert!(name.len() < 64 && name.starts_with(|c: char| c.is_ascii_alphanumeric())),
            Err(error) => prop_assert!(error.to_string().starts_with("spec.naming.template")),
        }
    }
}
