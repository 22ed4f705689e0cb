//! libpfm's C interface, over lspmu's tables.
