//! Runs the C programs in `tests/c` on the library. They are one test program, to link once.
//!
//! `LSPMU_TESTS_LIBPFM` may name another build of the library to test, such as an installed one.

mod agreement;
#[path = "../../../tests/all/dump.rs"]
mod dump;
mod install;
mod layout;
mod machines;
mod names;
mod safety;
mod support;
