//! The lessons are compiled in, so a new or changed one has to rebuild this crate.

fn main() {
    println!("cargo:rerun-if-changed=../../lessons");
}
