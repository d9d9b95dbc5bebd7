//! What CAPV's Deployment may pass that means nothing here: accepted, checked for its type, and named in the log.

use clap::{Arg, ArgMatches};

use super::{Flags, gates};
use crate::notice::{Notice, PROFILER, SUPERVISOR};
use crate::values;

const NODE_WATCH: &str = "a workload cluster gets one Node watch and little else";
const LOG: &str = "the log is one unbuffered stream on standard error";

#[derive(Clone, Copy)]
enum Value {
    Boolean,
    Duration,
    Integer,
    Rate,
    Text,
}

const FLAGS: &[(&str, Value, &str)] = &[
    ("clustercache-client-burst", Value::Integer, NODE_WATCH),
    ("clustercache-client-qps", Value::Rate, NODE_WATCH),
    ("contention-profiling", Value::Boolean, PROFILER),
    ("log-flush-frequency", Value::Duration, LOG),
    ("log-json-info-buffer-size", Value::Text, LOG),
    ("log-json-split-stream", Value::Boolean, LOG),
    ("log-text-info-buffer-size", Value::Text, LOG),
    ("log-text-split-stream", Value::Boolean, LOG),
    ("network-provider", Value::Text, SUPERVISOR),
    ("pod-name", Value::Text, "the name comes from POD_NAME or the host name"),
    ("profiler-address", Value::Text, PROFILER),
    ("providerserviceaccount-concurrency", Value::Integer, SUPERVISOR),
    ("servicediscovery-concurrency", Value::Integer, SUPERVISOR),
    ("virtualmachinegroup-concurrency", Value::Integer, SUPERVISOR),
    ("vm-operator-api-version", Value::Text, SUPERVISOR),
    ("vmodule", Value::Text, "it names Go source files; use --v"),
    ("vspheremachinetemplate-concurrency", Value::Integer, SUPERVISOR),
];

pub fn arguments() -> impl Iterator<Item = Arg> {
    FLAGS.iter().map(|&(name, value, why)| {
        let arg = Arg::new(name).long(name).help(why).help_heading("Accepted for CAPV's sake, without effect");
        match value {
            Value::Boolean => arg
                .value_name("BOOL")
                .value_parser(values::boolean)
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true"),
            Value::Duration => arg.value_name("DURATION").value_parser(values::duration),
            Value::Integer => arg.value_name("N").value_parser(values::integer),
            Value::Rate => arg.value_name("RATE").value_parser(values::rate),
            Value::Text => arg.value_name("TEXT"),
        }
    })
}

/// One notice for each flag, gate and TLS choice that was given and has no effect.
pub fn notices(matches: &ArgMatches, flags: &Flags) -> Vec<Notice> {
    let given = FLAGS.iter().filter(|(name, ..)| matches.contains_id(name));
    let gates = gates::GATES.iter().filter(|(gate, _)| gates::chosen(&flags.feature_gates, gate).is_some());
    given
        .map(|&(name, _, why)| Notice { setting: format!("--{name}"), why })
        .chain(gates.filter_map(|&(gate, why)| Some(Notice { setting: format!("feature gate {gate}"), why: why? })))
        .chain(flags.tls().notices())
        .collect()
}
