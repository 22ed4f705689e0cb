//! A measurement's JSON, which serde cannot derive.

use lspmu::CpuList;
use lspmu::report::{CoreId, MetricValue, Ratio};
use serde::{Serialize, Serializer};

use super::counts::{Block, Line, Measurement, Place};

impl Serialize for Measurement {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown<'a> {
            #[serde(flatten)]
            place: Where<'a>,
            counts: Vec<Line<'a>>,
            ratios: &'a [Ratio],
            metrics: Vec<&'a MetricValue>,
        }
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Where<'a> {
            Whole {
                elapsed: f64,
            },
            InCpus {
                elapsed: f64,
                cpus: Vec<Shown<'a>>,
            },
            InCores {
                elapsed: f64,
                cores: Vec<Shown<'a>>,
            },
            InSockets {
                elapsed: f64,
                sockets: Vec<Shown<'a>>,
            },
            Cpu {
                cpu: u32,
            },
            Core {
                #[serde(flatten)]
                core: CoreId,
                cpus: Option<&'a CpuList>,
            },
            Socket {
                socket: u32,
                cpus: Option<&'a CpuList>,
            },
        }
        fn shown<'a>(all: &'a Measurement, block: &'a Block) -> Shown<'a> {
            let (elapsed, parts) = (block.seconds(), || all.parts.iter().map(|part| shown(all, part)).collect());
            let place = match (block.place, all.parts.first().map(|part| part.place)) {
                (Place::Cpu(cpu), _) => Where::Cpu { cpu },
                (Place::Socket(socket), _) => Where::Socket { socket, cpus: block.readings.cpus() },
                (Place::Core(core), _) => Where::Core { core, cpus: block.readings.cpus() },
                (Place::Whole, Some(Place::Core(_))) => Where::InCores { elapsed, cores: parts() },
                (Place::Whole, None) => Where::Whole { elapsed },
                (Place::Whole, Some(Place::Socket(_))) => Where::InSockets { elapsed, sockets: parts() },
                (Place::Whole, Some(_)) => Where::InCpus { elapsed, cpus: parts() },
            };
            Shown { place, counts: all.lines_of(block), ratios: &block.ratios, metrics: all.metrics_of(block) }
        }
        shown(self, &self.whole).serialize(serializer)
    }
}
