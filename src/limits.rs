//! The most that lspmu accepts from outside. Input past a limit is refused before it is processed.

/// Bytes in one event name, with all its group members.
pub const NAME_BYTES: usize = 64 << 10;
/// Colon- or dot-separated parts in one libpfm-style name, and terms in one perf-style name.
pub const NAME_PARTS: usize = 64;
/// Events that one name may stand for, through lists, groups and tracepoint globs.
pub const NAME_EVENTS: usize = 16_384;
/// Bytes in one search pattern.
pub const PATTERN_BYTES: usize = 4 << 10;
/// Bytes in one compiled search pattern.
pub const COMPILED_PATTERN_BYTES: usize = 4 << 20;
/// Bytes in one file of sysfs or tracefs.
pub const SYSFS_FILE_BYTES: u64 = 256 << 10;
/// The highest CPU number.
pub const CPU_NUMBER: u32 = 65_535;
/// Bytes in one file to import, and in one model's imported table.
pub const TABLE_BYTES: u64 = 32 << 20;
/// Bytes in one snapshot.
pub const SNAPSHOT_BYTES: u64 = 32 << 20;
