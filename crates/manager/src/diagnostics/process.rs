//! The usual `process_*` metrics, read from `/proc` at each scrape. Other systems go without.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

/// `USER_HZ`, which Linux fixes for user space on amd64 and arm64.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Debug)]
pub struct Process {
    started: Option<f64>,
}

impl Process {
    pub fn starting_now() -> Self {
        Self { started: SystemTime::now().duration_since(UNIX_EPOCH).ok().map(|since| since.as_secs_f64()) }
    }
}

impl Collector for Process {
    fn encode(&self, mut encoder: DescriptorEncoder) -> std::fmt::Result {
        let read = |name| fs::read_to_string(format!("/proc/self/{name}")).unwrap_or_default();
        if let Some(seconds) = cpu_seconds(&read("stat")) {
            let help = "User and system CPU time.";
            ConstCounter::new(seconds).encode(encoder.encode_descriptor(
                "process_cpu_seconds",
                help,
                None,
                MetricType::Counter,
            )?)?;
        }
        let status = read("status");
        let bytes = |key| number_after(&status, key).map(|kibibytes| kibibytes * 1024.0);
        let open = fs::read_dir("/proc/self/fd").ok().map(|files| files.count() as f64);
        for (name, help, value) in [
            ("process_resident_memory_bytes", "Resident memory.", bytes("VmRSS:")),
            ("process_virtual_memory_bytes", "Virtual memory.", bytes("VmSize:")),
            ("process_open_fds", "Open file descriptors.", open),
            ("process_max_fds", "The limit on file descriptors.", number_after(&read("limits"), "Max open files")),
            ("process_start_time_seconds", "The start of the process, in Unix time.", self.started),
        ] {
            if let Some(value) = value {
                ConstGauge::new(value).encode(encoder.encode_descriptor(name, help, None, MetricType::Gauge)?)?;
            }
        }
        Ok(())
    }
}

fn cpu_seconds(stat: &str) -> Option<f64> {
    // The command name, in brackets, may itself hold spaces and brackets.
    let mut ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).map(|field| field.parse::<f64>().ok());
    Some((ticks.next()?? + ticks.next()??) / TICKS_PER_SECOND)
}

fn number_after(text: &str, key: &str) -> Option<f64> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn proc_files_are_understood() {
        assert_eq!(cpu_seconds("7 (a) b) S 1 7 7 0 -1 4194304 91 0 3 0 150 25 9 9 20 0 2"), Some(1.75));
        assert_eq!(number_after("VmHWM:\t 900 kB\nVmRSS:\t 800 kB\n", "VmRSS:"), Some(800.0));
        assert_eq!(cpu_seconds(""), None);
    }
}
