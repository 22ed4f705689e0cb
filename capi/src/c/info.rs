//! The functions that list PMUs, events and their attributes.

use std::ffi::{CStr, c_char, c_int, c_uint};

use super::memory::{check_size, event_name};
use super::state::with_pmus;
use super::structs::{self, AttributeInfo, EventInfo, PmuInfo, bit_fields};
use crate::encode;
use crate::error::{Error, SUCCESS};
use crate::modifiers::Interface;
use crate::pmus::{Event, event_index};

/// What stands for "no event" in place of an index.
const NO_EVENT: c_int = -1;

fn or_null(text: Option<&CStr>) -> *const c_char {
    text.map_or(std::ptr::null(), CStr::as_ptr)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pfm_get_pmu_info(number: c_uint, output: *mut PmuInfo) -> c_int {
    with_pmus(|pmus| {
        // SAFETY: the client's pointer is null or valid.
        unsafe { check_size(output)? };
        let pmu = pmus.summary(number)?;
        let (traits, [name, description]) = (pmu.traits, pmu.texts);
        let info = PmuInfo {
            name,
            desc: description,
            size: size_of::<PmuInfo>(),
            pmu: number,
            kind: pmu.listed_type as c_uint,
            nevents: pmu.event_count as c_int,
            first_event: if pmu.event_count == 0 { NO_EVENT } else { event_index(number, 0) },
            max_encoding: traits.most_codes,
            num_cntrs: traits.counters,
            num_fixed_cntrs: traits.fixed_counters,
            flags: bit_fields([pmu.is_present, pmu.is_default]),
        };
        // SAFETY: its size was checked.
        unsafe { output.write(info) };
        Ok(SUCCESS)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn pfm_get_event_next(index: c_int) -> c_int {
    // Clients loop until this is -1, so it is that for every error too.
    with_pmus(|pmus| Ok(pmus.event_at(index)?.next().map_or(NO_EVENT, Event::index))).max(NO_EVENT)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pfm_find_event(name: *const c_char) -> c_int {
    // SAFETY: the client's pointer is null or valid.
    with_pmus(|pmus| Ok(encode::find(pmus, unsafe { event_name(name)? })?.index()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pfm_get_event_info(index: c_int, os: c_uint, output: *mut EventInfo) -> c_int {
    with_pmus(|pmus| {
        // SAFETY: the client's pointer is null or valid.
        unsafe { check_size(output)? };
        let interface = Interface::numbered(os).ok_or(Error::Invalid)?;
        let event = pmus.event_at(index)?;
        let details = event.details();
        let info = EventInfo {
            name: details.name.as_ptr(),
            desc: details.description.as_ptr(),
            equiv: or_null(details.same_as),
            size: size_of::<EventInfo>(),
            code: details.code,
            pmu: event.pmu.number,
            dtype: structs::DATA_TYPE_UINT64,
            idx: index,
            nattrs: details.attribute_count(event.pmu, interface) as c_int,
            reserved: 0,
            flags: bit_fields(details.sampling.bits()),
        };
        // SAFETY: its size was checked.
        unsafe { output.write(info) };
        Ok(SUCCESS)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pfm_get_event_attr_info(
    index: c_int,
    attribute_index: c_int,
    os: c_uint,
    output: *mut AttributeInfo,
) -> c_int {
    with_pmus(|pmus| {
        // SAFETY: the client's pointer is null or valid.
        unsafe { check_size(output)? };
        let interface = Interface::numbered(os).ok_or(Error::Invalid)?;
        let position = usize::try_from(attribute_index).map_err(|_| Error::Invalid)?;
        let event = pmus.event_at(index)?;
        let attribute = event.details().attribute(event.pmu, interface, position).ok_or(Error::Invalid)?;
        let info = AttributeInfo {
            name: attribute.name.as_ptr(),
            desc: attribute.description.as_ptr(),
            equiv: or_null(attribute.same_as),
            size: size_of::<AttributeInfo>(),
            code: attribute.code,
            kind: attribute.kind as c_uint,
            idx: attribute_index,
            ctrl: if attribute.is_of_kernel { structs::CONTROLLED_BY_KERNEL } else { structs::CONTROLLED_BY_PMU },
            flags: bit_fields([attribute.is_default].into_iter().chain(attribute.sampling.bits())),
            default_value: 0,
        };
        // SAFETY: its size was checked.
        unsafe { output.write(info) };
        Ok(SUCCESS)
    })
}

/// Checks that every name which the PMU lists is found again, and writes those that are not to `report`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pfm_pmu_validate(number: c_uint, report: *mut libc::FILE) -> c_int {
    with_pmus(|pmus| {
        let pmu = pmus.numbered(number).ok().filter(|_| !report.is_null()).ok_or(Error::Invalid)?;
        let mut outcome = Ok(SUCCESS);
        for event in std::iter::successors(pmus.nth_event(pmu, 0), |event| event.next()) {
            let masks = event.details().unit_masks.iter().map(|mask| format!(":{}", mask.name.to_string_lossy()));
            for mask in [String::new()].into_iter().chain(masks) {
                let name = format!("{}{mask}", event.name());
                if let Err(error) = encode::check_listed(event, &name) {
                    let line = format!("{}::{name} is listed, but is not found\n", pmu.name);
                    // SAFETY: the client's stream is valid, and `line` has that many bytes.
                    unsafe { libc::fwrite(line.as_ptr().cast(), 1, line.len(), report) };
                    outcome = Err(error);
                }
            }
        }
        outcome
    })
}
