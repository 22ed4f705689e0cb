//! The top-down tree in the text of `lspmu count`.

use std::io;

use lspmu::report::MetricValue;

use super::metric_values::{self, LEAST_SHARE_OF_TIME};
use crate::render::counts::{Block, Next, Subject};
use crate::render::style::{self};
use crate::render::styled::Text;
use crate::render::terminal::Out;

/// For a share of 100%.
const BAR_WIDTH: usize = 20;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// The nodes that are shown, each core type's together. Those under a node that does not matter are folded away.
pub fn shown<'a>(block: &'a Block, subject: &Subject) -> Vec<&'a MetricValue> {
    let mut nodes: Vec<&MetricValue> = Vec::new();
    for node in block.metrics.iter().filter(|metric| subject.has_tree && metric.level.is_some()) {
        let is_open_parent = |above: &&MetricValue| {
            let matters = above.bottleneck || above.over_threshold == Some(true);
            let is_much_used = block.share_of_time(above).is_none_or(|share| share >= LEAST_SHARE_OF_TIME);
            Some(&above.name) == node.parent.as_ref() && tree_of(above) == tree_of(node) && matters && is_much_used
        };
        let is_asked_for_alone = || !block.metrics.iter().any(|above| Some(&above.name) == node.parent.as_ref());
        let is_unused = block.share_of_time(node) == Some(0.0);
        if subject.is_verbose || !is_unused && (nodes.iter().any(is_open_parent) || is_asked_for_alone()) {
            nodes.push(node);
        }
    }
    nodes.sort_by_cached_key(|node| block.metrics.iter().position(|first| tree_of(first) == tree_of(node)));
    nodes
}

fn tree_of(node: &MetricValue) -> (Option<&str>, Option<&str>) {
    (node.pmu.as_deref(), node.cgroup.as_deref())
}

/// `is_user_only_said` is whether the heading has said that all is for user mode.
pub fn write(out: &mut Out, block: &Block, subject: &Subject, is_user_only_said: bool) -> io::Result<()> {
    for tree in shown(block, subject).chunk_by(|a, b| tree_of(a) == tree_of(b)) {
        let mut places = Vec::from_iter(tree[0].pmu.as_ref().map(|pmu| format!("on {pmu}")));
        places.extend(metric_values::scope_remarks(tree[0], block, subject));
        if !places.is_empty() {
            out.line(&Text::styled(places.join(", "), style::FAINT))?;
        }
        // Deep trees have long names, and leave less room.
        let width = if tree.iter().any(|node| node.level > Some(2)) { BAR_WIDTH / 2 } else { BAR_WIDTH };
        let row = |node: &&MetricValue| {
            let indent = "  ".repeat(usize::from(node.level.unwrap_or(1).saturating_sub(1)));
            let mark = if node.bottleneck { Text::styled("* ", style::BAD) } else { Text::from("  ") };
            let name = mark.and(indent + &node.full_name, if node.bottleneck { style::STRONG } else { style::PLAIN });
            let remarks = metric_values::cautions(node, is_user_only_said).join(", ").into();
            match node.value {
                Some(share) => vec![name, format!("{share:.1}%").into(), bar(share, width, node.bottleneck), remarks],
                None => vec![name, Text::styled("no value", style::WARY), Text::new(), remarks],
            }
        };
        out.table(&tree.iter().map(row).collect::<Vec<_>>(), &[1])?;
        out.blank()?;
    }
    Ok(())
}

fn bar(percent: f64, width: usize, is_bottleneck: bool) -> Text {
    let eighths = (percent.clamp(0.0, 100.0) / 100.0 * (8 * width) as f64).round() as usize;
    Text::styled("█".repeat(eighths / 8) + EIGHTHS[eighths % 8], if is_bottleneck { style::BAD } else { style::CODE })
}

pub fn write_next(out: &mut Out, next: Option<&Next>, block: &Block) -> io::Result<()> {
    let has_top = block.metrics.iter().filter(|node| node.level == Some(1)).any(|node| node.value.is_some());
    let message = match next {
        Some(next) => &format!("{} This samples `{}`:", next.message, next.events.join("`, `")),
        None if block.metrics.iter().any(|node| node.bottleneck) => {
            "Nothing can be sampled here; `lspmu doctor` says why."
        }
        None if has_top => "No share that was measured stands out.",
        None => return Ok(()),
    };
    out.blank()?;
    out.hanging(&Text::styled("Next: ", style::STRONG), &Text::from(message))?;
    // A command that is wrapped cannot be pasted.
    next.map_or(Ok(()), |next| out.line(&Text::from("      ").and(&next.command, style::CODE)))
}
