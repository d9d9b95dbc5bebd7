//! The `capv-rs` binary.

fn main() -> std::process::ExitCode {
    capv_rs::run(std::env::args_os())
}
