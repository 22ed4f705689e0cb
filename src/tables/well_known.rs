//! What the well-known PMUs are, from `data/pmus.tsv`.

use crate::family::family_of;
use crate::vendor::Vendor;

const PMUS: &str = include_str!("../../data/pmus.tsv");

pub(crate) struct WellKnownPmu {
    /// Its name in sysfs, less any instance number.
    pub name: &'static str,
    vendors: &'static str,
    /// A phrase such as "Intel's Processor Trace".
    pub description: &'static str,
    /// What a machine must have to have it. `None` for a core PMU.
    pub needs: Option<&'static str>,
}

impl WellKnownPmu {
    /// The PMU that a lower-case name stands for, in sysfs or in another tool.
    pub fn find(typed: &str) -> Option<Self> {
        let fits = |name: &str| match name.strip_suffix('*') {
            Some(start) => typed.starts_with(start),
            None => name == typed || name == family_of(typed.trim_end_matches('*')).trim_end_matches('_'),
        };
        PMUS.lines().filter(|row| !row.starts_with('#')).find_map(|row| {
            let mut columns = row.split('\t');
            let names = columns.next().filter(|names| names.split(' ').any(fits))?;
            let (vendors, description, needs) = (columns.next()?, columns.next()?, columns.next()?);
            Some(Self {
                name: names.split(' ').next()?,
                vendors,
                description,
                needs: (needs != "core").then_some(needs),
            })
        })
    }

    /// False for the PMUs of the kernel and of separate devices.
    pub fn is_of_the_cpu(&self) -> bool {
        self.vendors != "*" || self.needs.is_none()
    }

    pub fn may_be_on(&self, vendor: Vendor) -> bool {
        self.vendors == "*" || self.vendors.split(' ').any(|own| own == vendor.key())
    }
}
