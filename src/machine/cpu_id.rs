//! Finds the CPU's id, in the form that the kernel's tables are keyed by.

use std::io::BufRead;

use serde::{Deserialize, Serialize};

/// The id of one core type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CpuId {
    /// The core PMU that it belongs to, where each has its own id, as on Arm.
    pub pmu: Option<String>,
    /// The id as perf writes it, such as `GenuineIntel-6-8F-8` or a MIDR, or a table's name.
    pub id: String,
}

/// What `/proc/cpuinfo` says.
#[derive(Debug, Default, PartialEq)]
pub(super) struct CpuInfo {
    /// By CPU number. Only Arm has an entry for each CPU; elsewhere the first stands for all.
    pub ids: Vec<(u32, String)>,
    pub name: Option<String>,
    /// Whether an x86 CPU says that it runs under a hypervisor. Other CPUs do not say.
    pub hypervisor_flag: Option<bool>,
    /// The extensions of a RISC-V CPU, as in `rv64imafdc_sscofpmf`.
    pub riscv_isa: Option<String>,
}

impl CpuInfo {
    pub fn parse(reader: impl BufRead) -> Self {
        let mut info = Self::default();
        let mut block = Block::default();
        for line in reader.lines().map_while(Result::ok).chain([String::new()]) {
            if !line.trim().is_empty() {
                block.0.push(line);
                continue;
            }
            let block = std::mem::take(&mut block);
            if info.name.is_none() {
                info.name = ["model name", "cpu", "uarch"].iter().find_map(|key| block.get(key)).map(str::to_owned);
            }
            if let Some(flags) = block.get("flags") {
                info.hypervisor_flag = Some(flags.split(' ').any(|flag| flag == "hypervisor"));
            }
            if let Some(isa) = block.get("isa") {
                info.riscv_isa = Some(isa.to_owned());
            }
            if let Some(midr) = block.midr() {
                info.ids.push((block.number("processor").unwrap_or(0) as u32, midr));
            } else if let Some(id) =
                block.x86().or_else(|| block.powerpc()).or_else(|| block.s390()).or_else(|| block.riscv())
            {
                // The kernel makes each block as it is read, which is slow on a large machine.
                info.ids.push((0, id));
                break;
            }
        }
        info
    }
}

/// The lines of `/proc/cpuinfo` up to a blank one.
#[derive(Default)]
struct Block(Vec<String>);

impl Block {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find_map(|line| Some(line.strip_prefix(key)?.trim_start().strip_prefix(':')?.trim()))
    }

    fn number(&self, key: &str) -> Option<u64> {
        crate::bits::parse_number(self.get(key)?).ok()
    }

    fn x86(&self) -> Option<String> {
        let id = format!("{}-{}-{:X}", self.get("vendor_id")?, self.number("cpu family")?, self.number("model")?);
        Some(match self.number("stepping") {
            Some(stepping) => format!("{id}-{stepping:X}"),
            None => id,
        })
    }

    fn midr(&self) -> Option<String> {
        // cpuinfo says "8" for the architecture, where the register holds 0xf.
        let midr = self.number("CPU implementer")? << 24
            | self.number("CPU variant")? << 20
            | 0xf << 16
            | self.number("CPU part")? << 4
            | self.number("CPU revision")?;
        Some(format!("{midr:#018x}"))
    }

    fn powerpc(&self) -> Option<String> {
        let (_, pvr) = self.get("revision")?.split_once("(pvr ")?;
        Some(format!("0x{}", pvr.trim_end_matches(')').replace(' ', "")))
    }

    fn s390(&self) -> Option<String> {
        let (_, machine) = self.0.iter().find_map(|line| line.split_once("machine = "))?;
        Some(format!("IBM,{}", machine.trim()))
    }

    fn riscv(&self) -> Option<String> {
        Some(format!("{}-{}-{}", self.get("mvendorid")?, self.get("marchid")?, self.get("mimpid")?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(text: &str) -> Vec<(u32, String)> {
        CpuInfo::parse(text.as_bytes()).ids
    }

    #[test]
    fn each_architecture_gets_the_id_that_perf_writes() {
        for (text, id) in [
            (
                "vendor_id\t: AuthenticAMD\ncpu family\t: 26\nmodel\t\t: 17\nmodel name\t: X\nstepping\t: 10\n",
                "AuthenticAMD-26-11-A",
            ),
            ("processor : 0\ncpu : POWER9\nrevision : 2.3 (pvr 004e 1203)", "0x004e1203"),
            (
                "vendor_id : IBM/S390\nprocessor 3: version = FF,  identification = 000001,  machine = 3931\n",
                "IBM,3931",
            ),
            ("processor : 0\nmvendorid : 0x602\nmarchid : 0x3\nmimpid : 0x0\n", "0x602-0x3-0x0"),
        ] {
            assert_eq!(ids(text), [(0, id.to_owned())]);
        }
    }

    #[test]
    fn arm_has_an_id_for_each_cpu() {
        let cpu = |number, part| {
            format!(
                "processor : {number}\nCPU implementer : 0x41\nCPU variant : 0x2\nCPU part : {part}\nCPU revision : 1\n\n"
            )
        };
        let expected = [(0, "0x00000000412fd051".to_owned()), (4, "0x00000000412fd0b1".to_owned())];
        assert_eq!(ids(&(cpu(0, "0xd05") + &cpu(4, "0xd0b"))), expected);
    }

    #[test]
    fn a_cpu_that_gives_no_id_has_none() {
        assert_eq!(ids("processor : 0\nisa : rv64imafdc\n"), []);
    }
}
