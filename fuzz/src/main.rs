//! Runs the target that `FUZZ_TARGET` names under libFuzzer.
#![no_main]

use std::sync::LazyLock;

use capv_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|(name, _)| *name == wanted).expect("FUZZ_TARGET must name a target").1
});

/// The template engine panics on some malformed escapes, and `naming` turns that into an error. Such a panic still
/// fails the run if it reaches libFuzzer.
fn tolerate_panics_of_the_template_engine() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|location| location.file().contains("gtmpl")) {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: tolerate_panics_of_the_template_engine(), |bytes: &[u8]| {
    TARGET(&String::from_utf8_lossy(bytes));
});
