//! Points computed on the device: a key's precomputed multiples, and the points of test keys.

use super::shape::Shape;
use crate::curve::SCALAR_WORDS;
use crate::device::constants::NORMALIZE_BATCH;
use crate::device::{Buffer, Stream};
use crate::{Device, GroupId, Result};

/// Computes each row of `table` from the one before. The first has been queued on `stream`.
pub(super) fn build(
    stream: &Stream,
    group: GroupId,
    shape: &Shape,
    table: &Buffer,
    scratch: &Buffer,
) -> Result<()> {
    let (table, scratch) = (table.span(), scratch.span());
    let (words, piece) = (group.affine_words(), scratch.len() / group.xyzz_words());
    let doublings = (shape.bits * shape.sets) as u32;
    // SAFETY: `part` checks each range, a piece fits the scratch, and the stream finishes before the borrows end.
    unsafe {
        for row in 1..shape.rows() {
            for first in (0..shape.points).step_by(piece) {
                let count = piece.min(shape.points - first);
                let [from, to] = [row - 1, row]
                    .map(|row| table.part((row * shape.points + first) * words, count * words));
                stream.double_points(group, count, from, count as u32, doublings, scratch)?;
                stream.normalize_points(
                    group,
                    count.div_ceil(NORMALIZE_BATCH as usize),
                    scratch,
                    count as u32,
                    to,
                )?;
            }
        }
    }
    stream.finish()
}

/// The generator times each of the plain `scalars`. Point 256 j + k of `multiples` is the generator times k 256^j.
pub(crate) fn multiply_generator(
    device: &Device,
    group: GroupId,
    multiples: &[u32],
    scalars: &[u32],
) -> Result<Vec<u32>> {
    assert_eq!(multiples.len(), 32 * 256 * group.affine_words());
    let (stream, total) = (device.stream()?, scalars.len() / SCALAR_WORDS);
    let (budget, point_bytes) =
        (device.budget(None)?, 4 * (SCALAR_WORDS + group.xyzz_words() + group.affine_words()));
    let piece = (budget.bytes.saturating_sub(4 * multiples.len()) / point_bytes)
        .min(total.clamp(1, 1 << 19));
    if piece < total.clamp(1, 1 << 10) {
        return Err(budget.exceeded(4 * multiples.len() + (point_bytes << 10)));
    }
    let multiples = stream.resident(multiples)?;
    let [inputs, sums, outputs] = [SCALAR_WORDS, group.xyzz_words(), group.affine_words()]
        .map(|words| device.allocate(piece * words));
    let (inputs, sums, outputs) = (inputs?, sums?, outputs?);
    let mut points = vec![0; total * group.affine_words()];
    for (scalars, points) in
        scalars.chunks(piece * SCALAR_WORDS).zip(points.chunks_mut(piece * group.affine_words()))
    {
        let count = scalars.len() / SCALAR_WORDS;
        let batches = count.div_ceil(NORMALIZE_BATCH as usize);
        // SAFETY: each buffer holds a piece, and the stream finishes before the points are used.
        unsafe {
            stream.upload(scalars, inputs.span())?;
            stream.multiply_generator(
                group,
                count,
                multiples.span(),
                inputs.span(),
                count as u32,
                sums.span(),
            )?;
            stream.normalize_points(group, batches, sums.span(), count as u32, outputs.span())?;
            stream.download(outputs.span(), points)?;
        }
    }
    stream.finish()?;
    Ok(points)
}
