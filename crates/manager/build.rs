//! Links optimised Linux builds so that less of the executable is resident.

use std::env::var;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=rare-code.ld");
    let is = |name: &str, value: &str| var(name).is_ok_and(|found| found == value);
    // GNU ld and lld take these arguments. Whoever has chosen a linker may have chosen mold or gold, which do not.
    let chosen = |name: &str| var(name).is_ok_and(|flags| flags.contains("mold") || flags.contains("gold"));
    if !is("PROFILE", "release")
        || !is("CARGO_CFG_TARGET_OS", "linux")
        || chosen("CARGO_ENCODED_RUSTFLAGS")
        || chosen("RUSTC_LINKER")
    {
        return;
    }
    if let Ok(folder) = var("CARGO_MANIFEST_DIR") {
        println!("cargo::rustc-link-arg-bins=-T{folder}/rare-code.ld");
    }
    // The loader reads the whole table of relocations, and understands the packed form since glibc 2.36.
    if var("HOST") == var("TARGET") && glibc().is_some_and(|version| version >= (2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc() -> Option<(u32, u32)> {
    let answer = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = answer.trim().strip_prefix("glibc ")?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
