//! Turns what `--resource-usage` makes ptxas and nvlink print into one table.

use std::collections::HashMap;
use std::fmt::Write;

use crate::abi::signature::demangle;
use crate::util::collect::CollectVec;
use crate::util::sort;

/// nvlink names no image when it links only one.
const ONLY_IMAGE: &str = "linked";

#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    kernel: String,
    image: String,
    registers: u64,
    shared: u64,
    stack: u64,
    spill_stores: u64,
    spill_loads: u64,
    from_linker: bool,
}

/// Replaces the tools' reports among `messages` by the table.
pub fn tabulate(messages: &mut Vec<String>) {
    let mut rows: Vec<Row> = Vec::new();
    for message in messages.iter_mut() {
        let mut is_about_last_row = false;
        let lines = message.lines().filter(|line| !read(line, &mut rows, &mut is_about_last_row));
        *message = lines.collect_vec().join("\n");
    }
    messages.retain(|message| !message.is_empty());
    let mut rows = with_linkers_figures(rows);
    sort::all(&mut rows);
    rows.dedup();
    let mut table =
        String::from("image     registers  shared B  stack B  spilled B  reloaded B  kernel");
    for Row { kernel, image, registers, shared, stack, spill_stores, spill_loads, .. } in &rows {
        let kernel = demangle(kernel);
        let _ = write!(
            table,
            "\n{image:<9} {registers:>9} {shared:>9} {stack:>8} {spill_stores:>10} {spill_loads:>11}  {kernel}"
        );
    }
    messages.push(if rows.is_empty() {
        "note: no kernel was assembled, so there are no resources to report".into()
    } else {
        table
    });
}

/// One row for each kernel and image. The linker counts the functions that a kernel calls, and ptxas the spills.
fn with_linkers_figures(rows: Vec<Row>) -> Vec<Row> {
    let (linked, mut assembled): (Vec<Row>, Vec<Row>) =
        rows.into_iter().partition(|row| row.from_linker);
    let mut linked: HashMap<_, _> =
        linked.into_iter().map(|row| ((row.kernel.clone(), row.image.clone()), row)).collect();
    // A template's instance comes from each source that uses it.
    sort::all(&mut assembled);
    assembled.dedup();
    for row in &mut assembled {
        let mut take = |image: &str| linked.remove(&(row.kernel.clone(), image.to_owned()));
        if let Some(whole) = take(&row.image).or_else(|| take(ONLY_IMAGE)) {
            (row.registers, row.shared, row.stack) = (whole.registers, whole.shared, whole.stack);
        }
    }
    assembled.into_iter().chain(linked.into_values()).collect_vec()
}

/// Returns whether the line is part of a report.
fn read(line: &str, rows: &mut Vec<Row>, is_about_last_row: &mut bool) -> bool {
    let from_linker = line.starts_with("nvlink info");
    if !(from_linker || line.starts_with("ptxas info") || line.contains("bytes stack frame")) {
        return false;
    }
    let quoted: Vec<&str> = line.split('\'').skip(1).step_by(2).collect_vec();
    if line.contains("Compiling entry function")
        || (from_linker && line.contains("Function properties"))
    {
        let target = line.split_once("(target: ").and_then(|(_, rest)| rest.split(')').next());
        let (kernel, image) = (
            quoted.first().unwrap_or(&""),
            quoted.get(1).copied().or(target).unwrap_or(ONLY_IMAGE),
        );
        let (kernel, image) = ((*kernel).to_owned(), image.to_owned());
        rows.push(Row { kernel, image, from_linker, ..Row::default() });
        *is_about_last_row = true;
    } else if let Some((_, function)) = line.split_once("Function properties for ") {
        // Device functions that were not inlined get a report too.
        *is_about_last_row = rows.last().is_some_and(|row| row.kernel == function.trim());
    } else if let Some(row) =
        rows.last_mut().filter(|_| *is_about_last_row || line.contains(" registers"))
    {
        let before = |label: &str| line.split_once(label)?.0.rsplit(' ').next()?.parse().ok();
        row.registers = before(" registers").unwrap_or(row.registers);
        row.shared = before(" bytes smem").unwrap_or(row.shared);
        row.stack = before(" bytes stack frame").or(before(" stack,")).unwrap_or(row.stack);
        row.spill_stores = before(" bytes spill stores").unwrap_or(row.spill_stores);
        row.spill_loads = before(" bytes spill loads").unwrap_or(row.spill_loads);
    }
    true
}
