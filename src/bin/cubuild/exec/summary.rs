//! What `exec` says at the end: what was built, and what each GPU gets from it.

use std::collections::BTreeMap;
use std::path::Path;

use cubuild::internals::text::join;
use cubuild::internals::wrapper::{Archs, How, Record};
use cubuild::{Capability, Image};

/// No build system compiles again for another list.
pub const CLEAN: &str =
    "build anew, after `make clean`, `cargo clean -p CRATE` or deleting CMake's build folder";

/// With `is_chosen`, someone named the plan's list, so its GPUs count as much as those here.
pub fn lines(records: &[Record], archs: &Archs, is_chosen: bool) -> Vec<String> {
    if records.is_empty() {
        return vec!["no CUDA source was compiled through cubuild's nvcc".to_owned()];
    }
    let mut lines = vec![counts(records)];
    let mut reasons = BTreeMap::new();
    for record in records {
        if let How::Plain(reason) = &record.how {
            reasons.entry(reason).or_insert(&record.source);
        }
    }
    let reason = |(reason, source): (&&String, &&String)| format!("`{}`: {reason}", name(source));
    lines.extend(reasons.iter().take(3).map(reason));

    let known = with_images(records);
    let planned = archs.pairs().into_iter().map(|pair| pair.image).filter(|image| !image.is_ptx());
    let mut gpus: Vec<Capability> = planned.filter(|_| is_chosen).map(Image::capability).collect();
    gpus.extend(&archs.gpus);
    gpus.sort();
    gpus.dedup();
    if !known.is_empty() {
        for line in gpus.iter().flat_map(|gpu| coverage(*gpu, &known, archs)) {
            // A hint that several GPUs share follows the last.
            lines.retain(|earlier| *earlier != line);
            lines.push(line);
        }
    }
    if gpus.is_empty() && !known.is_empty() {
        let mut images: Vec<Image> = known.iter().flat_map(|(_, images)| images).copied().collect();
        images.sort();
        images.dedup();
        lines.push(format!("there is no GPU here; the code is {}", join(images, " ")));
    }
    lines
}

/// What each source that was built holds. Its cubins and PTX files count as one.
fn with_images(records: &[Record]) -> Vec<(&Record, Vec<Image>)> {
    let mut known = BTreeMap::new();
    for (number, record) in records.iter().enumerate().filter(|it| it.1.how != How::Failed) {
        let key = (&record.source, (!record.is_for_one_arch).then_some(number));
        known.entry(key).or_insert((record, Vec::new())).1.extend(record.images());
    }
    known.into_values().filter(|(_, images)| !images.is_empty()).collect()
}

fn name(source: &str) -> String {
    Path::new(source).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn sources(count: usize) -> String {
    format!("{count} CUDA source{}", if count == 1 { "" } else { "s" })
}

fn counts(records: &[Record]) -> String {
    let label = |record: &Record| match record.how {
        How::Compiled => (0, "compiled"),
        How::Cached => (1, "from the cache"),
        How::Plain(_) => (2, "by plain nvcc"),
        How::Failed => (3, "failed"),
    };
    let mut counts = BTreeMap::from([((0, "compiled"), 0), ((1, "from the cache"), 0)]);
    records.iter().for_each(|record| *counts.entry(label(record)).or_default() += 1);
    let counts = counts.iter().map(|((_, label), count)| format!("{count} {label}"));
    format!("{}: {}", sources(records.len()), join(counts, ", "))
}

/// What `gpu` gets from the source that serves it worst, and the fix.
fn coverage(gpu: Capability, known: &[(&Record, Vec<Image>)], archs: &Archs) -> Vec<String> {
    let rank =
        |images: &[Image]| Image::chosen(images.to_vec(), gpu).map_or(2, |it| it.is_ptx().into());
    let worst = known.iter().map(|(_, images)| rank(images)).max().unwrap_or(0);
    let served: Vec<&(&Record, Vec<Image>)> =
        known.iter().filter(|it| rank(&it.1) == worst).collect();
    let who = match archs.gpus.contains(&gpu) {
        true => format!("this machine's {gpu} GPU"),
        false => format!("a GPU of capability {gpu}"),
    };
    if worst == 0 {
        return vec![format!("{who} gets machine code")];
    }
    let what = ["", "only PTX, which its driver must compile,", "NO CODE"][worst];
    let (count, (record, images)) = (sources(served.len()), served[0]);
    let example = format!("such as `{}` ({})", name(&record.source), join(images, " "));
    let mut lines = vec![format!("{who} gets {what} from {count}, {example}")];
    // A project that makes PTX alone means its driver to compile it.
    let wants_ptx = served.iter().all(|(_, images)| images.iter().all(|image| image.is_ptx()));
    let is_planned = archs.pairs().iter().any(|it| !it.image.is_ptx() && it.image.loads_on(gpu));
    if !is_planned {
        lines.push(format!("hint: add {} to `--archs`", gpu.number()));
    }
    let is_short = worst == 2 || !wants_ptx;
    if is_short && !archs.force && served.iter().any(|(record, _)| !record.is_planned) {
        lines.push("hint: add `--force-archs`, to replace the project's own list".to_owned());
    }
    // The folder may also be one that an earlier `exec` configured, whose options it keeps.
    if is_short && !served.iter().all(|(record, _)| record.is_for_one_arch && record.is_planned) {
        lines.push(format!("hint: {CLEAN}"));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(built: &[(How, &str)], gpu: &str) -> String {
        let record = |(how, images): &(How, &str)| {
            let images = Vec::from_iter(images.split(' ').map(|image| image.parse().unwrap()));
            Record::new("src/a.cu", how.clone(), false, &images)
        };
        let flags = vec!["-gencode=arch=compute_90,code=sm_90".to_owned()];
        let archs =
            Archs { flags, native: Vec::new(), gpus: vec![gpu.parse().unwrap()], force: false };
        lines(&Vec::from_iter(built.iter().map(record)), &archs, false).join("\n")
    }

    #[test]
    fn each_gpu_is_told_what_its_worst_source_gives() {
        let good = summary(&[(How::Compiled, "sm_90"), (How::Cached, "sm_80 sm_90a")], "9.0");
        let expected = "2 CUDA sources: 1 compiled, 1 from the cache\n\
                        this machine's 9.0 GPU gets machine code";
        assert_eq!(good, expected);

        let ptx = summary(&[(How::Cached, "sm_90"), (How::Cached, "sm_80 compute_80")], "9.0");
        assert!(ptx.contains("only PTX") && ptx.contains("from 1 CUDA source, such as `a.cu`"));
        assert!(ptx.contains("--force-archs") && !ptx.contains("`--archs`"), "{ptx}");

        let none = summary(&[(How::Compiled, "sm_90"), (How::Failed, "sm_120")], "12.0");
        assert!(none.contains("NO CODE") && none.contains("add 120 to `--archs`"), "{none}");
    }

    #[test]
    fn a_cubin_for_each_gpu_serves_them_all() {
        let cubin = |source: &str, image: &str| {
            let mut record = Record::new(source, How::Cached, false, &[image.parse().unwrap()]);
            record.is_for_one_arch = true;
            record
        };
        let gpus = vec!["8.0".parse().unwrap(), "9.0".parse().unwrap()];
        let archs = Archs { flags: Vec::new(), native: Vec::new(), gpus, force: true };
        let said = |second| lines(&[cubin("a.cu", "sm_80"), second], &archs, false).join("\n");
        assert_eq!(said(cubin("a.cu", "sm_90")).matches("gets machine code").count(), 2);
        let apart = said(cubin("b/a.cu", "sm_90"));
        assert_eq!([apart.matches("NO CODE").count(), apart.matches(CLEAN).count()], [2, 1]);
        assert!(!apart.contains("--force-archs"), "{apart}");
    }
}
