//! Checks a list of events on any number of snapshots, keeping of each only its label.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::saved::Snapshot;
use crate::catalog::Catalog;
use crate::error::Error;
use crate::name::NameError;
use crate::probe::{Demand, Prober};
use crate::verdict::{Status, Verdict};

/// Finds on which machines each of some events and groups works, and why not on the others.
///
/// It takes snapshots one at a time, so that they need not all be in memory. It answers all that follows from their
/// verdicts and settings, such as `cycles:u`. The rest is [unprobed](Status::Unprobed), as is any group that is not
/// known to fail.
///
/// ```
/// use lspmu::{Catalog, Demand, FleetCheck, Snapshot};
///
/// let mut check = FleetCheck::new(["cycles:u", "page-faults"], Demand::new());
/// check.add("here", Snapshot::take(&Catalog::live()?)?)?;
/// for answer in check.finish() {
///     println!("{}: {}", answer.input, answer.is_usable());
/// }
/// # Ok::<(), lspmu::Error>(())
/// ```
#[derive(Debug)]
pub struct FleetCheck {
    demand: Demand,
    /// For each name, the different findings so far. Their machines are filled in at the end.
    answers: Vec<FleetAnswer>,
    labels: Vec<String>,
    /// The positions in `labels` of the machines that have just these findings.
    alike: HashMap<Vec<FindingId>, Vec<usize>>,
}

/// The position of a name, and of a finding among that name's.
type FindingId = (usize, usize);

/// How one name fares on all the machines of a [`FleetCheck`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FleetAnswer {
    /// The name as it was given.
    pub input: String,
    /// Each machine is in one, or in several if the members of a list fail there for different causes.
    pub findings: Vec<FleetFinding>,
}

/// What holds for one name on some machines. It has a verdict, an error, or both.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FleetFinding {
    /// Their labels, in the order in which they came.
    pub machines: Arc<[String]>,
    /// If the name is a list or a glob and is not usable, the members that this is about.
    pub members: Vec<String>,
    /// The verdict, with no attr and no parts. Beside an error, it says that the machine is the cause.
    pub verdict: Option<Verdict>,
    /// Why the name does not resolve there. Its suggestions are the first machine's.
    pub error: Option<NameError>,
    /// Whether it is usable on some kinds of core only.
    pub on_some_cores_only: bool,
}

impl FleetAnswer {
    /// Whether it is known to be usable on every machine, of which there must be one.
    pub fn is_usable(&self) -> bool {
        !self.findings.is_empty() && self.findings.iter().all(FleetFinding::is_usable)
    }
}

impl FleetFinding {
    /// Whether it is known to be usable on these machines.
    pub fn is_usable(&self) -> bool {
        self.verdict.as_ref().is_some_and(Verdict::is_usable)
    }

    /// Whether their snapshots do not hold the answer.
    pub fn is_unknown(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.status == Status::Unprobed)
    }

    fn new(verdict: Option<Verdict>, error: Option<NameError>) -> Self {
        let lacks_a_part = |verdict: &Verdict| verdict.parts.iter().any(|part| !part.is_usable());
        Self {
            machines: Arc::default(),
            members: Vec::new(),
            on_some_cores_only: verdict.as_ref().is_some_and(|verdict| verdict.is_usable() && lacks_a_part(verdict)),
            verdict: verdict.map(|verdict| Verdict { opened: None, parts: Vec::new(), ..verdict }),
            error,
        }
    }

    fn reads_like(&self, other: &Self) -> bool {
        self.verdict == other.verdict
            && self.error.as_ref().map(|error| &error.message) == other.error.as_ref().map(|error| &error.message)
            && self.members == other.members
            && self.on_some_cores_only == other.on_some_cores_only
    }
}

impl FleetCheck {
    /// No machines yet. Each name is an event, a group, a list or a metric, which must meet `demand`.
    pub fn new(names: impl IntoIterator<Item: Into<String>>, demand: Demand) -> Self {
        let answers = names.into_iter().map(|name| FleetAnswer { input: name.into(), findings: Vec::new() }).collect();
        Self { demand, answers, labels: Vec::new(), alike: HashMap::new() }
    }

    /// Checks every name on one more machine.
    pub fn add(&mut self, label: impl Into<String>, snapshot: Snapshot) -> Result<(), Error> {
        let catalog = snapshot.into_catalog()?;
        let mut ids = Vec::new();
        for (name, answer) in self.answers.iter_mut().enumerate() {
            for finding in findings_on(&catalog, &answer.input, &self.demand) {
                let known = answer.findings.iter().position(|known| known.reads_like(&finding));
                ids.push((name, known.unwrap_or(answer.findings.len())));
                if known.is_none() {
                    answer.findings.push(finding);
                }
            }
        }
        self.alike.entry(ids).or_default().push(self.labels.len());
        self.labels.push(label.into());
        Ok(())
    }

    /// An answer for each name, in their order.
    pub fn finish(mut self) -> Vec<FleetAnswer> {
        let kinds: Vec<_> = self.alike.into_iter().collect();
        let mut kinds_by_finding = BTreeMap::<FindingId, Vec<usize>>::new();
        for (kind, (ids, _)) in kinds.iter().enumerate() {
            ids.iter().for_each(|id| kinds_by_finding.entry(*id).or_default().push(kind));
        }
        // Most findings are about the same few sets of machines, so each set is kept once.
        let mut sets = HashMap::<Vec<usize>, Arc<[String]>>::new();
        for ((name, finding), own_kinds) in kinds_by_finding {
            let set = sets.entry(own_kinds).or_insert_with_key(|own_kinds| {
                let mut machines: Vec<_> = own_kinds.iter().flat_map(|&kind| &kinds[kind].1).collect();
                machines.sort_unstable();
                machines.into_iter().map(|&machine| self.labels[machine].clone()).collect()
            });
            self.answers[name].findings[finding].machines = Arc::clone(set);
        }
        self.answers
    }
}

/// One finding, or for a list one for each way in which its members are not usable.
fn findings_on(catalog: &Catalog, name: &str, demand: &Demand) -> Vec<FleetFinding> {
    let prober = Prober::new(catalog);
    let event = match catalog.resolve(name) {
        Ok(event) => event,
        Err(error) => {
            let Ok(metrics) = catalog.resolve_metrics(name) else {
                return vec![FleetFinding::new(prober.explain(name, &error, demand), Some(error))];
            };
            return sum_up(
                metrics.iter().map(|metric| (metric.full_name.clone(), prober.check_metric(metric, demand))),
            );
        }
    };
    sum_up(event.units().into_iter().map(|unit| (unit.input.clone(), prober.settle(unit, demand))))
}

/// `members` are the names that one name stands for, each with its verdict.
fn sum_up(members: impl Iterator<Item = (String, Verdict)>) -> Vec<FleetFinding> {
    let (names, mut findings): (Vec<_>, Vec<_>) =
        members.map(|(name, verdict)| (name, FleetFinding::new(Some(verdict), None))).unzip();
    if findings.len() == 1 {
        return findings;
    }
    if findings.iter().all(FleetFinding::is_usable) {
        return vec![least_of(findings)];
    }
    let mut failures: Vec<FleetFinding> = Vec::new();
    for (name, finding) in names.into_iter().zip(findings.drain(..)).filter(|(_, finding)| !finding.is_usable()) {
        match failures.iter_mut().find(|known| known.verdict == finding.verdict) {
            Some(known) => known.members.push(name),
            None => failures.push(FleetFinding { members: vec![name], ..finding }),
        }
    }
    failures
}

/// What all of a list's usable members can do.
fn least_of(findings: Vec<FleetFinding>) -> FleetFinding {
    let verdicts = || findings.iter().filter_map(|finding| finding.verdict.as_ref());
    let in_all = |flag: fn(&Verdict) -> Option<bool>| Some(verdicts().all(|verdict| flag(verdict) == Some(true)));
    let verdict = Verdict {
        task: in_all(|verdict| verdict.task),
        cpu_wide: in_all(|verdict| verdict.cpu_wide),
        kernel: in_all(|verdict| verdict.kernel),
        max_precise: None,
        ..verdicts().max_by_key(|verdict| verdict.status).cloned().unwrap_or_default()
    };
    let on_some_cores_only = findings.iter().any(|finding| finding.on_some_cores_only);
    FleetFinding { on_some_cores_only, ..FleetFinding::new(Some(verdict), None) }
}
