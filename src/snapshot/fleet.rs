//! Checks a list of events on any number of snapshots, keeping of each only its label.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;
use tiny_sort::stable::sort;

use super::saved::Snapshot;
use crate::catalog::{Catalog, Named};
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
///     println!("{}: {}", answer.input, answer.is_usable);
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
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FleetAnswer {
    /// The name as it was given.
    pub input: String,
    /// Whether it is known to be usable on every machine, of which there must be one.
    #[serde(rename = "usable")]
    pub is_usable: bool,
    /// Each machine is in one, or in several if the members of a list fail there for different causes.
    pub findings: Vec<FleetFinding>,
}

/// What holds for one name on some machines. It has a verdict, an error, or both.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FleetFinding {
    /// Their labels, in the order in which they came.
    pub machines: Arc<[String]>,
    /// Whether it is usable on them. `None` if their snapshots do not hold the answer.
    pub usable: Option<bool>,
    /// If the name is a list or a glob and is not usable, the members that this is about.
    pub members: Vec<String>,
    /// The verdict, with no attr and no parts. Beside an error, it says that the machine is the cause.
    #[serde(rename = "probe")]
    pub verdict: Option<Verdict>,
    /// Why the name does not resolve there. Its suggestions are the first machine's.
    pub error: Option<NameError>,
    /// Whether it is usable on some core types only.
    pub on_some_cores_only: bool,
}

impl FleetFinding {
    /// Whether it is known to be usable on these machines.
    pub fn is_usable(&self) -> bool {
        self.usable == Some(true)
    }

    /// Whether their snapshots do not hold the answer.
    pub fn is_unknown(&self) -> bool {
        self.usable.is_none()
    }

    fn new(verdict: Option<Verdict>, error: Option<NameError>) -> Self {
        let lacks_a_part = |verdict: &Verdict| verdict.parts.iter().any(|part| !part.is_usable());
        Self {
            machines: Arc::default(),
            usable: verdict
                .as_ref()
                .map_or(Some(false), |verdict| (verdict.status != Status::Unprobed).then(|| verdict.is_usable())),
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
        let answers = names
            .into_iter()
            .map(|name| FleetAnswer { input: name.into(), is_usable: false, findings: Vec::new() })
            .collect();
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
                sort(&mut machines);
                machines.into_iter().map(|&machine| self.labels[machine].clone()).collect()
            });
            self.answers[name].findings[finding].machines = Arc::clone(set);
        }
        for answer in &mut self.answers {
            answer.is_usable = !answer.findings.is_empty() && answer.findings.iter().all(FleetFinding::is_usable);
        }
        self.answers
    }
}

/// One finding, or for a list one for each way in which its members are not usable.
fn findings_on(catalog: &Catalog, name: &str, demand: &Demand) -> Vec<FleetFinding> {
    let prober = Prober::new(catalog);
    let mut members = Vec::new();
    for (input, named) in catalog.resolve_any(name) {
        let mut add = |name: &str, verdict, error| members.push((name.to_owned(), FleetFinding::new(verdict, error)));
        match named {
            Named::Event(event) => {
                event.units().iter().for_each(|unit| add(&unit.input, Some(prober.check(unit, demand)), None))
            }
            Named::Metric(metric) => add(&metric.full_name, Some(prober.check_metric(&metric, demand)), None),
            Named::Refused(error) => add(input, prober.explain(input, &error, demand), Some(error)),
        }
    }
    sum_up(members)
}

/// `members` are the names that one name stands for, each with its finding.
fn sum_up(mut members: Vec<(String, FleetFinding)>) -> Vec<FleetFinding> {
    if members.len() == 1 {
        return vec![members.remove(0).1];
    }
    if members.iter().all(|(_, finding)| finding.is_usable()) {
        let on_some_cores_only = members.iter().any(|(_, finding)| finding.on_some_cores_only);
        let verdict = Verdict::all_of(members.into_iter().filter_map(|(_, finding)| finding.verdict).collect());
        return vec![FleetFinding { on_some_cores_only, ..FleetFinding::new(Some(verdict), None) }];
    }
    let mut failures: Vec<FleetFinding> = Vec::new();
    for (name, finding) in members.into_iter().filter(|(_, finding)| !finding.is_usable()) {
        match failures.iter_mut().find(|known| (&known.verdict, &known.error) == (&finding.verdict, &finding.error)) {
            Some(known) => known.members.push(name),
            None => failures.push(FleetFinding { members: vec![name], ..finding }),
        }
    }
    failures
}
