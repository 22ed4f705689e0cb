//! Links the shared library so that it can take libpfm's place.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libpfm.so.4");
    // The strings that clients were given stay valid after `dlclose`, and are not made again.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // libpfm needs only the C library, so the unwinder is linked in, and not loaded from libgcc_s.
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|env| env == "gnu") {
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
