//! The `loadgen` program.

fn main() -> std::process::ExitCode {
    headwater_loadgen::main()
}
