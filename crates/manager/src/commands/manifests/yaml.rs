//! Parses the documents of a file, within limits that keep the cost in step with its size.

use anyhow::{Result, bail};
use capv_api::abbreviated;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{DuplicateKeyPolicy, Error, Spanned};

use super::node::Node;

const MOST_DOCUMENTS: usize = 100_000;
const MOST_LEVELS: usize = 64;
/// Names and values in one file. An export of the largest size has about a million.
const MOST_NODES: usize = 1_500_000;
/// Aliases may expand a file to this many nodes more than it has bytes.
const SPARE_NODES: usize = 100_000;
/// Aliases may expand a file's text by this many bytes.
const SPARE_TEXT: usize = 16 << 20;

pub fn documents(file: &str, text: &str) -> Result<Vec<Node>> {
    let nodes = MOST_NODES.min(text.len() + SPARE_NODES);
    let options = serde_saphyr::options! {
        // A snippet would quote the lines around an error, which may be a Secret's.
        with_snippet: false,
        // As kubectl reads it. Some charts render a label twice.
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! {
            max_documents: MOST_DOCUMENTS,
            max_depth: MOST_LEVELS,
            max_nodes: nodes,
            max_total_scalar_bytes: text.len() + SPARE_TEXT,
            // The limits above make these needless, and one anchor may well serve a hundred machines.
            max_events: usize::MAX,
            max_aliases: usize::MAX,
            max_merge_keys: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
    };
    match serde_saphyr::from_multiple_with_options::<Spanned<Node>>(text, options) {
        Ok(documents) => Ok(documents.into_iter().map(Node::located).collect()),
        Err(error) => {
            let line = error.location().map_or(1, |location| location.line());
            if let Some(limit) = exceeded_limit(&error, nodes) {
                bail!("{file}:{line}: {limit}");
            }
            bail!("{file} is not valid YAML: {}{}", abbreviated(&error.to_string(), 400), invisible_cause(text, line))
        }
    }
}

/// Text that was pasted from a web page can have no-break spaces, which the parser notices on that line or the next.
fn invisible_cause(text: &str, line: u64) -> String {
    let mut nearby = (1..=line).zip(text.lines()).skip(line.saturating_sub(2) as usize);
    let found = nearby.find(|(_, text)| text.contains('\u{a0}'));
    found.map(|(line, _)| format!("; line {line} has a no-break space (U+00A0)")).unwrap_or_default()
}

fn exceeded_limit(error: &Error, nodes: usize) -> Option<String> {
    let expansion = || "the file's aliases expand it to too large a size".to_owned();
    Some(match error {
        Error::AliasError { error, .. } => return exceeded_limit(error, nodes),
        Error::AliasReplayLimitExceeded { .. } => expansion(),
        Error::Budget { breach, .. } => match breach {
            BudgetBreach::Documents { .. } => format!("the file has more than {MOST_DOCUMENTS} documents; split it"),
            BudgetBreach::Depth { .. } => format!("maps and lists are nested more than {MOST_LEVELS} deep"),
            BudgetBreach::Nodes { .. } if nodes == MOST_NODES => {
                format!("the file has more than {MOST_NODES} names and values; split it")
            }
            BudgetBreach::Nodes { .. }
            | BudgetBreach::ScalarBytes { .. }
            | BudgetBreach::RecordedAnchorEvents { .. }
            | BudgetBreach::RecordedAnchorBytes { .. } => expansion(),
            _ => return None,
        },
        _ => return None,
    })
}
