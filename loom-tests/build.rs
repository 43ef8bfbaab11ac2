//! Turns on `--cfg loom` for this package alone, so that plain `cargo test` runs the models.

fn main() {
    println!("cargo::rustc-cfg=loom");
    println!("cargo::rustc-cfg=loom_footprints");
    println!("cargo::rerun-if-changed=build.rs");
}
