//! How fields and config words are serialised.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::bits::{Field, FieldValue};

impl Serialize for Field {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut field = serializer.serialize_struct("Field", 2)?;
        field.serialize_field("name", self.name())?;
        field.serialize_field("bits", &self.to_string())?;
        field.end()
    }
}

impl Serialize for FieldValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut field = serializer.serialize_struct("FieldValue", 3)?;
        field.serialize_field("name", self.field.name())?;
        field.serialize_field("bits", &self.field.to_string())?;
        field.serialize_field("value", &format!("{:#x}", self.value))?;
        field.end()
    }
}

/// jq and JavaScript lose the low bits of a large number, so 64-bit words travel as hex strings.
pub(crate) fn hex<S: Serializer>(value: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{value:#x}"))
}
