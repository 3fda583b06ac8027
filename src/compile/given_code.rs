//! Whether the device code of objects that are already built runs on the list's GPUs.

use std::fs;

use super::job::Job;
use crate::arch::Image;
use crate::nvcc::fatbin::{self, Header};
use crate::util::bytes::{find, number};
use crate::util::text::join;

/// An input may be meant for some GPUs alone, so these are warnings.
pub fn warnings(job: &Job<'_>, messages: &mut Vec<String>) {
    for input in &job.host_inputs {
        let bytes = fs::read(job.checkout().join(&input.path)).unwrap_or_default();
        let Some(images) = images_in(&bytes).filter(|images| !images.is_empty()) else { continue };
        let mut gpus = input.pairs.iter().map(|pair| pair.image.capability());
        if let Some(gpu) = gpus.find(|gpu| !images.iter().any(|image| image.loads_on(*gpu))) {
            let (path, images) = (&input.path, join(&images, " "));
            messages.push(format!(
                "warning: the kernels of `{path}` do not run on a {gpu} GPU: it holds {images}\n  \
                 hint: build it for the same architectures: `cubuild flags` prints nvcc's flags for them"
            ));
        }
    }
}

/// Those of all the fatbins among `bytes`. `None` if one holds another kind of entry.
fn images_in(mut bytes: &[u8]) -> Option<Vec<Image>> {
    let mut images = Vec::new();
    while let Some(start) = find(bytes, &fatbin::MAGIC) {
        let size = |header: &[u8], at, width| usize::try_from(number(header, at, width)?).ok();
        let whole = &bytes[start..];
        let mut entries;
        (entries, bytes) =
            whole.get(size(whole, 6, 2)?.max(1)..)?.split_at_checked(size(whole, 8, 8)?)?;
        while !entries.is_empty() {
            let image = Header(entries).image()?;
            if !images.contains(&image) {
                images.push(image);
            }
            entries = entries.get(size(entries, 4, 4)?.max(1)..)?.get(size(entries, 8, 8)?..)?;
        }
    }
    Some(images)
}
