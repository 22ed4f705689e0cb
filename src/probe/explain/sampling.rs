//! Why samples cannot be had as they were asked for: with a feature, or at a frequency.

use super::absence::newer_kernel;
use super::commands::{as_root, on_host};
use crate::machine::{Host, Machine};
use crate::pmu::PmuView;
use crate::verdict::{Cause, FeatureSet, Remedy, SampleFeature, Status, Verdict};

/// What an event would need for its samples to carry a feature.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lack {
    /// It writes a trace.
    Samples,
    CoreEvent,
    BranchRecorder,
    BranchesInIbs,
    /// Its driver records nothing of the kind.
    Data,
    NewerIbsDriver,
}

/// `opened` is the verdict from opening the event with the feature, which may have succeeded.
pub(crate) fn not_carried(feature: SampleFeature, lack: Lack, opened: &Verdict, machine: &Machine) -> Verdict {
    let refused = |why: &str| {
        let remedy = event_that_carries(feature, machine).map(|event| Remedy::in_words(format!("sample {event}")));
        Verdict { remedy, ..Verdict::unsupported(Cause::SampleFeature, why) }
    };
    let mut verdict = match lack {
        Lack::Samples => refused("this PMU writes a trace, and no samples"),
        Lack::CoreEvent => refused("only the events of a core's own PMU record branches"),
        Lack::BranchRecorder => refused("the driver found no LBR, BRS or BRBE, which virtual machines seldom have"),
        Lack::BranchesInIbs => {
            refused("on AMD precise samples and those of data come from IBS, which records no branches")
                .with_remedy(Remedy::in_words("sample the branches apart, with no precise level"))
        }
        Lack::Data => refused("this event does not record it, so the field would be empty in every sample"),
        Lack::NewerIbsDriver => newer_kernel("this kernel's IBS driver leaves the field empty", Some((6, 1))),
    };
    if opened.status == Status::Unsupported {
        verdict.evidence = opened.evidence;
        verdict = verdict.with_reason(|own| own.errno = opened.reason.as_ref().and_then(|reason| reason.errno.clone()));
    }
    blame(feature, verdict)
}

/// The name of an event of this machine whose samples have the feature, in backquotes.
fn event_that_carries(feature: SampleFeature, machine: &Machine) -> Option<String> {
    let samples_memory = || {
        if machine.core_pmus().any(|pmu| pmu.alias("mem-loads").is_some()) {
            return Some("`mem-loads`".to_owned());
        }
        let sampler = machine.pmus.iter().find(|pmu| pmu.name == "ibs_op" || pmu.name.starts_with("arm_spe"))?;
        Some(format!("`{}//`", sampler.name))
    };
    match feature {
        SampleFeature::BranchStack => {
            let core = machine.core_pmus().find(|pmu| pmu.text("caps/branches").is_some_and(|depth| depth != "0"))?;
            Some(if core.alias("branch-brs").is_some() { "`cpu/branch-brs/`" } else { "`cycles`" }.to_owned())
        }
        SampleFeature::Address | SampleFeature::PhysicalAddress => {
            samples_memory().or(Some("`minor-faults`".to_owned()))
        }
        SampleFeature::DataSource | SampleFeature::Weight => samples_memory(),
        SampleFeature::CallChain | SampleFeature::UserStack | SampleFeature::Registers => {
            Some("`cpu-clock`".to_owned())
        }
    }
}

/// Rewords `refusal`, which the event got with this one feature.
pub(crate) fn feature_refused(
    feature: SampleFeature,
    refusal: Verdict,
    samples_without: bool,
    view: Option<&PmuView>,
) -> Verdict {
    let errno = refusal.reason.as_ref().and_then(|reason| reason.errno.as_deref());
    let is_forbidden = refusal.status == Status::Denied || errno == Some("EPERM");
    // No paranoid level keeps registers from one who may sample (`perf_event_open`).
    if feature == SampleFeature::Registers && samples_without && is_forbidden {
        let verdict = Verdict::denied(Cause::SecurityModule, "the kernel is locked down for confidentiality");
        let remedy = "boot without lockdown=confidentiality, or ask for `user-stack`, which has the user's registers";
        return blame(feature, verdict.answered(Some(libc::EPERM)).guessed(true).with_remedy(Remedy::in_words(remedy)));
    }
    let has_brs = view.is_some_and(|view| view.alias("branch-brs").is_some());
    let reworded = |why: &str| {
        let verdict = Verdict { remedy: None, ..refusal.clone() };
        verdict.with_reason(|reason| (reason.code, reason.message) = (Cause::SampleFeature, why.to_owned()))
    };
    let verdict = match refusal.cause() {
        Some(Cause::Precise) => reworded("it takes precise sampling, which the driver refuses for this event"),
        Some(Cause::NoSampling | Cause::Rejected) if feature == SampleFeature::BranchStack && has_brs => {
            reworded("this CPU records branches for only one event, and not by frequency")
                .with_remedy(Remedy::in_words("sample `cpu/branch-brs/` with a period"))
        }
        Some(Cause::NoSampling | Cause::Rejected | Cause::NotImplemented) => {
            reworded("the kernel refuses it for this event")
        }
        _ => refusal,
    };
    blame(feature, verdict)
}

/// `refusal` is what the event got with `feature` and the `earlier` ones, each of which opens alone.
pub(crate) fn features_clash(feature: SampleFeature, earlier: FeatureSet, refusal: Verdict) -> Verdict {
    let names: Vec<_> = earlier.iter().map(|feature| format!("`{feature}`")).collect();
    let why = format!("the kernel refuses it together with {}", names.join(" and "));
    let verdict = refusal.with_reason(|reason| (reason.code, reason.message) = (Cause::SampleFeature, why));
    blame(feature, verdict.with_remedy(Remedy::in_words("sample the event twice, with some of the features each time")))
}

fn blame(feature: SampleFeature, verdict: Verdict) -> Verdict {
    verdict.with_reason(|reason| {
        reason.message.insert_str(0, &format!("samples cannot carry `{feature}`: "));
        reason.feature = Some(feature);
    })
}

/// `None` if the kernel allows `frequency`. The limit is read each time, since the kernel lowers it when sampling
/// takes too long.
pub(crate) fn too_frequent(frequency: u64, machine: &Machine, host: &Host) -> Option<Verdict> {
    let setting = |name| machine.system.text(format!("proc/sys/kernel/{name}"))?.parse::<u64>().ok();
    let most = setting("perf_event_max_sample_rate").filter(|&most| machine.is_live() && frequency > most)?;
    let mut remedy = Remedy::in_words(format!("ask for at most {most} samples a second"));
    if i32::try_from(frequency).is_ok() {
        remedy.message += &format!(", or raise the limit{}", on_host(host));
        // With throttling off the limit cannot be written (`perf_event_max_sample_rate_handler`).
        if matches!(setting("perf_cpu_time_max_percent"), Some(0 | 100)) {
            remedy.commands.push(as_root(host, "sysctl -w kernel.perf_cpu_time_max_percent=25"));
        }
        remedy.commands.push(as_root(host, &format!("sysctl -w kernel.perf_event_max_sample_rate={frequency}")));
    }
    let message = format!("{frequency} samples a second is more than perf_event_max_sample_rate={most} allows");
    Some(Verdict::unsupported(Cause::SampleRate, message).with_remedy(remedy))
}
