//! The library has libpfm's soname, symbols and structs.

use std::mem::offset_of;
use std::process::Command;

use crate::support::{Client, library, output_of, require_headers};

#[allow(dead_code)]
#[path = "../../src/c/structs.rs"]
mod structs;

/// C's checks that a struct has our size, and that each member has our offset and size.
macro_rules! same_layout {
    ($ours:ident = $theirs:literal: $($member:ident $(as $c_name:literal)?),*) => {{
        fn size_of_member<T>(_: fn(structs::$ours) -> T) -> usize {
            size_of::<T>()
        }
        let mut checks = format!("CHECK(sizeof({}) == {});\n", $theirs, size_of::<structs::$ours>());
        $(
            let name = [$($c_name,)? stringify!($member)][0];
            let (offset, size) = (offset_of!(structs::$ours, $member), size_of_member(|value| value.$member));
            checks += &format!("CHECK(offsetof({}, {name}) == {offset});\n", $theirs);
            checks += &format!("CHECK(sizeof((({} *)0)->{name}) == {size});\n", $theirs);
        )*
        checks
    }};
}

/// C's checks that each bit-field is the bit that `bit_fields` gives its position.
fn same_flags(theirs: &str, offset: usize, flags: &[(&str, usize)]) -> String {
    let check = |&(name, position): &(&str, usize)| {
        let word = structs::bit_fields((0..8).map(|index| index == position));
        format!("CHECK(!memcmp((char *)&({theirs}){{ .{name} = 1 }} + {offset}, &(unsigned){{ {word} }}, 4));\n")
    };
    flags.iter().map(check).collect()
}

#[test]
fn the_structs_are_those_of_libpfms_headers() {
    require_headers!();
    let checks = [
        same_layout!(PmuInfo = "pfm_pmu_info_t": name, desc, size, pmu, kind as "type", nevents, first_event,
            max_encoding, num_cntrs, num_fixed_cntrs),
        same_layout!(EventInfo = "pfm_event_info_t": name, desc, equiv, size, code, pmu, dtype, idx, nattrs, reserved),
        same_layout!(AttributeInfo = "pfm_event_attr_info_t": name, desc, equiv, size, code, kind as "type", idx, ctrl,
            default_value as "dfl_val64"),
        same_layout!(RegisterArguments = "pfm_pmu_encode_arg_t": codes, fstr, size, count, idx),
        same_layout!(PerfArguments = "pfm_perf_encode_arg_t": attr, fstr, size, idx, cpu, flags, padding as "pad0"),
        same_flags("pfm_pmu_info_t", offset_of!(structs::PmuInfo, flags), &[("is_present", 0), ("is_dfl", 1)]),
        same_flags(
            "pfm_event_info_t",
            offset_of!(structs::EventInfo, flags),
            &[("is_precise", 0), ("support_hw_smpl", 3)],
        ),
        same_flags(
            "pfm_event_attr_info_t",
            offset_of!(structs::AttributeInfo, flags),
            &[("is_dfl", 0), ("is_precise", 1), ("support_hw_smpl", 4)],
        ),
        format!("CHECK(PFM_DTYPE_UINT64 == {});\n", structs::DATA_TYPE_UINT64),
        format!("CHECK(PFM_ATTR_CTRL_PMU == {});\n", structs::CONTROLLED_BY_PMU),
        format!("CHECK(PFM_ATTR_CTRL_PERF_EVENT == {});\n", structs::CONTROLLED_BY_KERNEL),
    ];
    let source = format!(
        "#include <perfmon/pfmlib_perf_event.h>\n#include <stddef.h>\n#include <string.h>\n\
         #define CHECK(...) if (!(__VA_ARGS__)) puts(#__VA_ARGS__)\nint main(void) {{\n{}}}\n",
        checks.concat()
    );
    assert_eq!(output_of(&mut Client::new(&source).command()), "");
}

#[test]
fn it_exports_libpfms_functions_and_nothing_else_under_libpfms_soname() {
    let symbols = output_of(Command::new("nm").args(["-D", "--defined-only", "--format=just-symbols"]).arg(library()));
    let wanted = "find_event get_event_attr_info get_event_encoding get_event_info get_event_next \
        get_os_event_encoding get_perf_event_encoding get_pmu_info get_version initialize pmu_validate strerror \
        terminate";
    let mut symbols: Vec<_> = symbols.lines().collect();
    symbols.sort_unstable();
    assert_eq!(symbols, wanted.split(' ').map(|name| format!("pfm_{name}")).collect::<Vec<_>>());
    let dynamic = output_of(Command::new("readelf").arg("-d").arg(library()).env("LC_ALL", "C"));
    assert!(dynamic.contains("soname: [libpfm.so.4]") && !dynamic.contains("libgcc_s"), "{dynamic}");
}

/// This one needs no headers.
#[test]
fn a_c_program_gets_a_registers_value() {
    let source = r#"#include <stdio.h>
        int pfm_initialize(void);
        int pfm_get_event_encoding(const char *, int, char **, int *, unsigned long long **, int *);
        int main(void) {
            unsigned long long *codes = NULL;
            char *full_name = NULL;
            int count = 0;
            if (pfm_initialize() || pfm_get_event_encoding("l2_rqsts.miss:c=1", 8, &full_name, NULL, &codes, &count))
                return 1;
            printf("%s %d %llx", full_name, count, codes[0]);
        }"#;
    assert_eq!(
        output_of(&mut Client::new(source).forced("skx")),
        "skx::L2_RQSTS:MISS:k=0:u=1:e=0:i=0:c=1:t=0:intx=0:intxcp=0 1 1513f24"
    );
}
