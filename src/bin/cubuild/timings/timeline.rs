//! A build as one HTML page with no script: its steps by source over time, and its memory.

use std::collections::BTreeMap;
use std::fmt::Write;

use cubuild::internals::running::timings::Timing;

use crate::units::{size, time};

/// How each tool's label begins, and its colour. The last row takes all others.
const TOOLS: [(&str, &str); 5] = [
    ("preprocessing", "#e69f00"),
    ("cicc", "#0072b2"),
    ("ptxas", "#009e73"),
    ("the host compiler", "#cc79a7"),
    ("other", "#999"),
];

const STYLE: &str = "body{font:14px system-ui,sans-serif;margin:2em;color:#222;background:#fff}h1{font-size:20px}h2{font-size:16px}\
.row{display:flex;border-top:1px solid #eee}.name{width:24em;flex:none;overflow:hidden;text-overflow:ellipsis;white-space:nowrap;font-size:12px}\
.track{position:relative;flex:1}.track div{position:absolute;height:14px;min-width:1px;overflow:hidden;white-space:nowrap;color:#fff;font-size:11px;text-indent:3px}\
.track span{position:absolute;border-left:1px solid #999;padding-left:3px;font-size:11px;white-space:nowrap}svg{display:block;width:100%;height:70px}\
i{display:inline-block;width:.8em;height:.8em;margin:0 .3em 0 1em}td,th{padding:2px 1em 2px 0;text-align:left}";

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}

/// `steps` are slowest first, and their times start at 0.
pub fn page(title: &str, steps: &[&Timing]) -> String {
    let end = steps.iter().map(|step| step.cost.started + step.cost.time).max().unwrap_or(0).max(1);
    let mut page = format!(
        "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8><title>cubuild timings</title><style>{STYLE}</style>\n\
         <h1>cubuild timings</h1><p>{title}.<p>"
    );
    for (tool, colour) in TOOLS {
        let _ = write!(page, "<i style=background:{colour}></i>{tool}");
    }
    let tick =
        |fifth: u64| format!("<span style=left:{}%>{}</span>", fifth * 20, time(end * fifth / 5));
    page += &format!("</p>\n{}", row("", 18, &(0..5).map(tick).collect::<String>()));
    page += &sources(steps, end);
    page += &memory(steps, end);
    page += "<h2>Steps</h2><table><tr><th>Time<th>Peak memory<th>Source<th>Step\n";
    for Timing { source, step, cost, .. } in steps {
        let cells = [time(cost.time), size(cost.peak), escape(source), escape(step)];
        let _ = writeln!(page, "<tr><td>{}", cells.join("<td>"));
    }
    page + "</table></html>\n"
}

fn row(name: &str, height: usize, track: &str) -> String {
    let name = escape(name);
    format!(
        "<div class=row><div class=name title=\"{name}\">{name}</div><div class=track style=height:{height}px>{track}</div></div>\n"
    )
}

/// A row for each source, in the order of their starts. Steps that overlap stand below each other.
fn sources(steps: &[&Timing], end: u64) -> String {
    let mut by_source: BTreeMap<&str, Vec<&Timing>> = BTreeMap::new();
    steps.iter().for_each(|step| by_source.entry(&step.source).or_default().push(step));
    let mut all: Vec<Vec<&Timing>> = by_source.into_values().collect();
    all.iter_mut().for_each(|steps| steps.sort_by_key(|step| step.cost.started));
    all.sort_by_key(|steps| steps[0].cost.started);
    let percent = |time: u64| 100.0 * time as f64 / end as f64;
    let of_source = |steps: &Vec<&Timing>| {
        let (mut ends, mut track) = (Vec::new(), String::new());
        for Timing { step, cost, .. } in steps {
            let lane = ends.iter().position(|end| *end <= cost.started).unwrap_or(ends.len());
            ends.resize(ends.len().max(lane + 1), 0);
            ends[lane] = cost.started + cost.time;
            let (_, colour) =
                TOOLS.iter().find(|(tool, _)| step.starts_with(tool)).unwrap_or(&TOOLS[4]);
            let (left, width, top) = (percent(cost.started), percent(cost.time), lane * 16 + 1);
            let label = format!("{}: {}, {}", escape(step), time(cost.time), size(cost.peak));
            let shown = if width > 8.0 { label.as_str() } else { "" };
            let _ = write!(
                track,
                "<div title=\"{label}\" style=left:{left:.2}%;width:{width:.2}%;top:{top}px;background:{colour}>{shown}</div>"
            );
        }
        let source = &steps[0].source;
        row(source.rsplit(['/', '\\']).next().unwrap_or(source), ends.len() * 16, &track)
    };
    all.iter().map(of_source).collect()
}

/// The sum of the running steps' peaks, which no moment exceeds.
fn memory(steps: &[&Timing], end: u64) -> String {
    let mut changes: BTreeMap<u64, i64> = BTreeMap::new();
    for Timing { cost, .. } in steps {
        *changes.entry(cost.started).or_default() += (cost.peak >> 20) as i64;
        *changes.entry(cost.started + cost.time).or_default() -= (cost.peak >> 20) as i64;
    }
    let (mut path, mut held, mut most) = ("M0 0".to_owned(), 0, 1);
    for (time, change) in changes {
        held += change;
        most = most.max(held);
        let _ = write!(path, "H{time}V{}", -held);
    }
    let chart = format!(
        "<svg viewBox=\"0 -{most} {end} {most}\" preserveAspectRatio=none><path fill=\"#bcd\" d=\"{path}\"/></svg>"
    );
    row(&format!("Summed peaks of memory, up to {}", size((most as u64) << 20)), 70, &chart)
}
