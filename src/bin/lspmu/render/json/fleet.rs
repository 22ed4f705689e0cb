//! The results of `check` on several snapshots.

use lspmu::{FleetAnswer, FleetFinding};
use serde_json::{Value, json};

/// With a file unread, no name is known to be usable on all.
pub fn result(answer: &FleetAnswer, all_were_read: bool) -> Value {
    let findings: Vec<_> = answer.findings.iter().map(finding).collect();
    json!({"input": answer.input, "usable": all_were_read && answer.is_usable(), "findings": findings})
}

fn finding(finding: &FleetFinding) -> Value {
    json!({
        "machines": *finding.machines,
        "usable": (!finding.is_unknown()).then(|| finding.is_usable()),
        "members": finding.members,
        "probe": finding.verdict,
        "error": finding.error,
        "on_some_cores_only": finding.on_some_cores_only,
    })
}
