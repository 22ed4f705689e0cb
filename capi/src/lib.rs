//! libpfm's C interface, over lspmu's tables. `docs/libpfm.md` is its manual.
//!
//! | In `src/` | Its job |
//! |---|---|
//! | `c/` | The exported functions, their structs, and the process-wide state. It has the only `unsafe` |
//! | `encode/` | From a name to an attr, or to register values |
//! | `pmus/` | Which PMUs there are, their numbers, and the events of each |
//! | `modifiers`, `error`, `strings` | Plain values that the others share |

#[cfg(not(panic = "unwind"))]
compile_error!("libpfm.so runs in other people's processes, so it must be built with `panic = \"unwind\"`");

#[allow(unsafe_code)]
mod c;
mod encode;
mod error;
mod modifiers;
mod pmus;
mod strings;
