fn main() {
    println!("cargo::rerun-if-changed=c");
    cc::Build::new().files(["c/floor.c", "c/enet.c"]).warnings_into_errors(true).compile("peers");
    println!("cargo::rustc-link-lib=enet");
}
