fn main() {
    // The helpers that we share with the integration tests expect what Cargo gives those.
    println!("cargo::rustc-env=CARGO_TARGET_TMPDIR={}", std::env::var("OUT_DIR").unwrap());
    println!("cargo::rerun-if-changed=build.rs");
}
