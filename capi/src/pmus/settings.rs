//! What the environment asks for.

/// The default is what a setuid process gets: it takes nothing from its user.
#[derive(Default)]
pub struct Settings {
    /// Whether to read the tables that the user imported.
    pub uses_imports: bool,
    /// The only PMU to take as present, in lower case.
    pub forced_pmu: Option<String>,
    /// Whether to encode the events of absent PMUs.
    pub encodes_inactive: bool,
    disabled_pmus: String,
}

impl Settings {
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        let forced = variable("LIBPFM_FORCE_PMU");
        Self {
            uses_imports: true,
            forced_pmu: forced.split(',').next().filter(|name| !name.is_empty()).map(str::to_ascii_lowercase),
            encodes_inactive: variable("LIBPFM_ENCODE_INACTIVE").starts_with(|first| matches!(first, '1'..='9')),
            disabled_pmus: variable("LIBPFM_DISABLED_PMUS"),
        }
    }

    /// A word of the list disables every PMU that has it anywhere in its name.
    pub fn disables(&self, pmu: &str) -> bool {
        !self.disabled_pmus.is_empty()
            && self.disabled_pmus.split(',').any(|word| !word.is_empty() && pmu.contains(word))
    }
}
