//! The parts of a count's JSON that serde cannot derive.

use lspmu::internal::whole_if_it_is;
use std::ffi::OsString;
use std::time::Duration;

use lspmu::CpuList;
use lspmu::report::{CoreId, MetricValue, Ratio, Summary};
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

pub fn as_text<S: Serializer>(words: &[OsString], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(words.iter().map(|word| word.to_string_lossy()))
}

pub fn in_seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_secs_f64())
}

pub fn spread_of<S: Serializer>(summary: &Option<&Summary>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Spread {
        std_dev: Option<f64>,
        #[serde(serialize_with = "whole_if_it_is")]
        min: Option<f64>,
        #[serde(serialize_with = "whole_if_it_is")]
        max: Option<f64>,
    }
    summary.map(|&Summary { std_dev, min, max, .. }| Spread { std_dev, min, max }).serialize(serializer)
}
