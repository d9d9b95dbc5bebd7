use std::collections::BTreeMap;
use std::time::Duration;

use super::*;
use crate::environment::Pod;
use crate::flags::gates::GATES;
use crate::values::Address;

fn attempt(line: &str) -> Result<Command, clap::Error> {
    parse(["capv-rs"].into_iter().chain(line.split_whitespace()).map(OsString::from))
}

fn manager(line: &str) -> (Flags, Vec<String>) {
    let Command::Manager { flags, unused } = attempt(line).unwrap() else { panic!("{line} is not the manager") };
    let flags = *flags;
    (flags, unused.into_iter().map(|notice| notice.setting).collect())
}

fn settings(line: &str) -> capv_controllers::Settings {
    manager(line).0.settings(&Pod { namespace: "home".into(), name: "pod".into() })
}

#[test]
fn the_defaults_are_capvs() {
    let (flags, unused) = manager("");
    assert_eq!(unused, [""; 0]);
    assert_eq!((flags.webhook_port, flags.v, flags.insecure_diagnostics), (9443, 2, false));
    assert_eq!((&flags.health_addr, &flags.diagnostics_address), (&Address::Any(9440), &Address::Any(8443)));
    let election = flags.election(&Pod { namespace: "home".into(), name: "pod".into() }).unwrap();
    assert_eq!((&*election.namespace, &*election.name), ("home", "capv-controller-manager-runtime"));
    let timing = [election.lease_duration, election.renew_deadline, election.retry_period];
    assert_eq!(timing, [15, 10, 2].map(Duration::from_secs));
}

#[test]
fn an_unverified_vcenter_is_refused_unless_the_flag_is_false() {
    for (line, required) in [("", true), ("--require-verified-tls", true), ("--require-verified-tls=false", false)] {
        assert_eq!(settings(line).require_verified_tls, required, "{line}");
    }
}

#[test]
fn pflags_habits_work() {
    assert!(!manager("--leader_elect=false").0.leader_elect);
    assert!(manager("--leader-elect=0 --leader-elect").0.leader_elect);
    assert!(manager("--insecure-diagnostics --v 3").0.insecure_diagnostics);
    for line in ["-v=4", "-v 4", "-v4", "--v=4", "--v 4", "--v=1 -v=4"] {
        assert_eq!(manager(line).0.v, 4, "{line}");
    }
    assert_eq!(manager("--credentials_file=/a_b").0.credentials_file, "/a_b");
    assert_eq!(manager("--webhook-port -1").0.webhook_port, 0);
    let repeated = "--skip-crd-migration-phases=CleanupManagedFields --skip-crd-migration-phases= \
                    --skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields";
    assert_eq!(manager(repeated).0.skip_crd_migration_phases.concat().len(), 3);
}

#[test]
fn empty_and_zero_mean_none() {
    let settings = settings("--namespace= --watch-filter= --sync-period=0 --feature-gates= --kubeconfig=");
    assert_eq!((settings.namespace, settings.watch_filter, settings.sync_period), (None, None, None));
}

#[test]
fn the_last_word_on_a_gate_counts_and_beats_all_alpha() {
    for (line, on) in [
        ("", false),
        ("--feature-gates=NodeAntiAffinity=true --feature-gates=PriorityQueue=false", true),
        ("--feature-gates=NodeAntiAffinity=true,NodeAntiAffinity=false", false),
        ("--feature-gates=AllAlpha=true", true),
        ("--feature-gates=NodeAntiAffinity=false,AllAlpha=true", false),
    ] {
        assert_eq!(settings(line).anti_affinity, on, "{line}");
    }
}

#[test]
fn what_has_no_effect_is_named_once() {
    let (_, unused) = manager(
        "--pod-name=a --pod_name=b --contention-profiling --feature-gates=MultiNetworks=false,NodeAntiAffinity=true \
         --tls-min-version=VersionTLS10 --tls-curve-preferences=29,25 \
         --tls-cipher-suites=TLS_RSA_WITH_RC4_128_SHA,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305,TLS_AES_128_GCM_SHA256",
    );
    let expected = [
        "--contention-profiling",
        "--pod-name",
        "feature gate MultiNetworks",
        "--tls-min-version",
        "cipher suite TLS_RSA_WITH_RC4_128_SHA",
        "TLS curve 25",
    ];
    assert_eq!(unused, expected);
}

#[test]
fn a_bad_value_names_its_flag() {
    for line in [
        "--sync-period=10",
        "--leader-elect=maybe",
        "--leader-elect-lease-duration=10s",
        "--leader-elect-retry-period=9s",
        "--leader-election-id=a/b",
        "--namespace=a,b",
        "--watch-filter=a=b",
        "--feature-gates=Nope=true",
        "--feature-gates=NodeAntiAffinity",
        "--webhook-port=70000",
        "--health-addr=9440",
        "--kube-api-qps=NaN",
        "--vcenter-task-limit=0",
        "--vcenter-timeout=0",
        "--tls-min-version=1.2",
        "--tls-cipher-suites=TLS_NOPE",
        "--tls-curve-preferences=25",
        "--skip-crd-migration-phases=All",
        "--logging-format=xml",
        "--servicediscovery-concurrency=many",
        "--no-such-flag=1",
    ] {
        let message = attempt(line).unwrap_err().to_string();
        assert!(message.lines().next().unwrap().contains(line.split('=').next().unwrap()), "{line}: {message}");
    }
    // Go would read this as `true`, and ignore the rest.
    assert!(attempt("--leader-elect false").is_err());
}

#[test]
fn the_manual_lists_every_flag_with_its_default_and_every_gate() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/flags.md")).unwrap();
    let documented: BTreeMap<_, _> = manual
        .lines()
        .filter(|line| line.starts_with("| `--"))
        .map(|row| row.split('|').map(str::trim).collect::<Vec<_>>())
        .map(|cells| {
            let default = cells[2].strip_prefix('`').and_then(|cell| cell.strip_suffix('`'));
            (cells[1].trim_matches('`').to_owned(), default.map(str::to_owned))
        })
        .collect();
    let parsed: BTreeMap<_, _> = definition()
        .get_arguments()
        .map(|arg| {
            let default = arg.get_default_values().first().map(|value| value.to_string_lossy().into_owned());
            (format!("--{}", arg.get_long().unwrap()), default)
        })
        .collect();
    assert_eq!(documented, parsed);
    for (gate, _) in GATES {
        assert!(manual.contains(&format!("`{gate}`")), "{gate}");
    }
}
