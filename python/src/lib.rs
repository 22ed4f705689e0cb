//! The native half of the Python package. It asks the library, and gives each answer as the command's JSON has it.
//! `lspmu/` makes Python's objects of those.

mod machine;
mod outcome;
mod questions;
mod region;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::questions::{check, events, find, metrics, resolve, translate};
    #[pymodule_export]
    use crate::region::Region;
}
