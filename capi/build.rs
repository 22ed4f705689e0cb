//! Gives the shared library libpfm's soname.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libpfm.so.4");
    // The strings that clients were given stay valid after `dlclose`, and are not made again.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
