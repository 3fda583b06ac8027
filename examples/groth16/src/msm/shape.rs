//! How an MSM cuts its scalars and points, and what each way costs in time and memory.

use crate::device::constants::{MIN_SEGMENT, NARROW_BLOCKS, POINT_THREADS, SCAN_TILE, WIDE_BLOCKS};
use crate::{CurveId, Device, GroupId, Options};

/// An entry holds a table index and a sign in 32 bits, and offsets into the entries must not overflow.
const MAX_ENTRIES: usize = 1 << 31;
const WINDOW_BITS: std::ops::RangeInclusive<usize> = 3..=24;
/// Smaller chunks would save too little memory to be worth their launches.
const MIN_CHUNK: usize = 1 << 6;
const MAX_CHUNKS: usize = 1 << 10;
const MAX_ROUNDS: usize = 4;

/// MSMs that share their scalars, before any memory is taken.
pub(crate) struct Workload {
    pub groups: Vec<GroupId>,
    pub points: usize,
    /// Whether the points pair with only some of the scalars.
    pub picked: bool,
}

/// Scalars are cut into `windows` signed digits of `bits` bits. Digit w goes to the buckets of set w % `sets`, with the
/// point from row w / `sets` of the table, whose row j holds the points times 2^(`bits` * `sets` * j). So one set means
/// a full table, and as many sets as windows means none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub bits: usize,
    pub windows: usize,
    pub sets: usize,
    pub points: usize,
    /// Points summed at a time: all of them, unless `streamed`.
    pub chunk: usize,
    pub streamed: bool,
    /// The most entries that a chunk's scalars can make.
    pub entries: usize,
    /// Rounds of batched affine additions, each of which halves the bucket lists.
    pub rounds: usize,
}

impl Shape {
    pub fn rows(&self) -> usize {
        self.windows.div_ceil(self.sets)
    }

    pub fn chunks(&self) -> usize {
        self.points.div_ceil(self.chunk)
    }

    pub fn chunk_range(&self, chunk: usize) -> std::ops::Range<usize> {
        chunk * self.chunk..self.points.min((chunk + 1) * self.chunk)
    }

    pub fn buckets(&self) -> usize {
        self.sets << (self.bits - 1)
    }

    /// Tiles of the scan over the buckets' sizes, which also yields their total.
    pub fn tiles(&self) -> usize {
        (self.buckets() + 1).div_ceil(SCAN_TILE as usize)
    }

    /// The most points that the bucket lists hold after `round` rounds, padding included.
    pub fn list_length(&self, round: usize) -> usize {
        let padding = self.buckets().min(self.entries) * ((1 << self.rounds) - 1);
        (self.entries + padding) >> round
    }

    /// Whether the sort goes through bins, because scattered writes to the lists would miss the cache. Only large
    /// lists get rounds, unless a test forces them.
    pub fn binned(&self, device: &Device) -> bool {
        self.rounds > 0 || 4 * self.list_length(0) > device.cache_bytes() / 8
    }

    /// The binned digits, and the bins' offsets with their total.
    pub fn bin_words(&self, device: &Device) -> [usize; 2] {
        if self.binned(device) { [2 * self.list_length(0), 2 * SCAN_TILE as usize] } else { [0, 0] }
    }

    /// The threads that the device runs at once. Work comes in whole waves, so that no multiprocessor idles at the end.
    pub fn wave(group: GroupId, device: &Device) -> usize {
        let blocks = if group.curve == CurveId::Bn254 { NARROW_BLOCKS } else { WIDE_BLOCKS };
        device.multiprocessors() * (blocks * POINT_THREADS) as usize / group.degree
    }

    /// The threads that share a round's pairs. Each pays for one inversion.
    pub fn pair_threads(&self, round: usize, group: GroupId, device: &Device) -> usize {
        let wave = Self::wave(group, device);
        wave * (self.list_length(round) / (128 * wave)).clamp(1, 8)
    }

    /// The threads that share what the rounds leave.
    pub fn segments(&self, group: GroupId, device: &Device) -> usize {
        let (wave, points) = (Self::wave(group, device), self.list_length(self.rounds));
        (wave * (points / (64 * wave)).clamp(1, 6)).min(points.div_ceil(MIN_SEGMENT as usize))
    }

    /// How many of `segments` are long: the earlier half of the waves, if there are several.
    pub fn long_segments(segments: usize, group: GroupId, device: &Device) -> usize {
        let wave = Self::wave(group, device);
        if segments < 3 * wave { 0 } else { segments / wave / 2 * wave }
    }

    /// The outputs of the odd rounds, those of the even ones, and a round's running products.
    pub fn round_words(&self, group: GroupId) -> [usize; 3] {
        let words = |round| {
            usize::from(round <= self.rounds) * self.list_length(round) * group.affine_words()
        };
        [words(1), words(2), words(1) / 2]
    }

    pub fn table_words(&self, group: GroupId) -> usize {
        self.rows() * self.chunk * group.affine_words()
    }

    pub fn sum_words(&self, group: GroupId, device: &Device) -> usize {
        (self.buckets() + self.segments(group, device)) * group.xyzz_words()
    }

    /// What one chunk leaves for the host: `bits` sums for each set.
    pub fn result_words(&self, group: GroupId) -> usize {
        self.sets * self.bits * group.xyzz_words()
    }

    pub fn bytes(&self, workload: &Workload, device: &Device) -> usize {
        let sort = self.list_length(0)
            + self.tiles() * (2 * SCAN_TILE as usize + 1)
            + self.bin_words(device).iter().sum::<usize>();
        let each = |&group| {
            self.round_words(group).iter().sum::<usize>()
                + self.table_words(group)
                + self.sum_words(group, device)
                + self.segments(group, device)
                + self.result_words(group)
                + group.affine_words()
        };
        4 * (sort
            + usize::from(workload.picked) * self.points
            + workload.groups.iter().map(each).sum::<usize>())
    }

    /// The best way to use this shape's table and buffers if at most `wide` scalars are neither zero nor one. Few wide
    /// scalars leave most buckets empty, so narrower digits, several to a row, cost less.
    pub fn narrowed(&self, curve: CurveId, wide: usize) -> Self {
        if wide >= self.chunk {
            return *self;
        }
        let stride = self.bits * self.sets;
        let widths = (*WINDOW_BITS.start()..=self.bits)
            .filter(|bits| self.rows() == 1 || stride.is_multiple_of(*bits));
        let shapes = widths.flat_map(|bits| {
            let windows = curve.scalar_bits().div_ceil(bits);
            let sets = if self.rows() == 1 { windows } else { stride / bits };
            let entries = wide * windows + (self.chunk - wide);
            (0..=self.rounds).map(move |rounds| Self {
                bits,
                windows,
                sets,
                entries,
                rounds,
                ..*self
            })
        });
        let fits = |shape: &Self| {
            shape.list_length(0) <= self.list_length(0)
                && shape.buckets() <= self.buckets()
                && shape.bits * shape.sets <= stride
        };
        shapes
            .filter(fits)
            .min_by(|a, b| a.run_cost(curve).total_cmp(&b.run_cost(curve)))
            .unwrap_or(*self)
    }

    /// The time of one run, in mixed additions. The constants were fitted on an H100.
    fn run_cost(&self, curve: CurveId) -> f64 {
        // A pair saves products but moves more bytes, so it gains less where products are cheap.
        let pair = match curve {
            CurveId::Bn254 => 0.9,
            CurveId::Bls12_381 => 0.72,
        };
        const ROUND: f64 = 150_000.0;
        const BUCKET: f64 = 2.6;
        // The chain of small launches that joins and reduces, whose depth hardly depends on the shape.
        const LATENCY: f64 = 1_200_000.0;
        const HOST_SUM: f64 = 3_000.0;
        let reduction =
            BUCKET * self.buckets() as f64 + LATENCY + (self.bits * self.sets) as f64 * HOST_SUM;
        // On average, padding adds half of what it can.
        let mut points = (self.entries + self.list_length(0)) as f64 / 2.0;
        let mut pairs = 0.0;
        for _ in 0..self.rounds {
            points /= 2.0;
            pairs += points * pair + ROUND;
        }
        self.chunks() as f64 * (pairs + points + reduction)
    }

    /// The time of one run of `runs` for all of `workload`, with its share of making the tables and taking `bytes`.
    pub fn cost(&self, workload: &Workload, bytes: usize, runs: usize) -> f64 {
        const DOUBLING: f64 = 0.9;
        const NORMALIZATION: f64 = 3.0;
        // The driver maps memory, and clears it after use.
        const BYTE: f64 = 0.01;
        const UPLOAD: f64 = 50.0;
        let [bits, sets, points] = [self.bits, self.sets, self.points].map(|count| count as f64);
        let table = (self.rows() - 1) as f64 * points * (bits * sets * DOUBLING + NORMALIZATION);
        let degrees: usize = workload.groups.iter().map(|group| group.degree).sum();
        // A G2 addition takes as long as three in G1.
        let weight = (2 * degrees - workload.groups.len()) as f64;
        let uploads = if self.streamed { UPLOAD * points * degrees as f64 } else { 0.0 };
        let once = weight * table + BYTE * bytes as f64;
        weight * self.run_cost(workload.groups[0].curve) + uploads + once / runs.max(1) as f64
    }

    /// Every shape worth considering.
    pub fn candidates(workload: &Workload, options: &Options) -> Vec<Self> {
        let (points, whole) = (workload.points, workload.points.max(1));
        let mut shapes = Vec::new();
        for bits in WINDOW_BITS {
            let windows = workload.groups[0].curve.scalar_bits().div_ceil(bits);
            if options.resident {
                let mut sets: Vec<_> = (1..=windows).map(|rows| windows.div_ceil(rows)).collect();
                sets.dedup();
                shapes.extend(sets.iter().map(|&sets| Self {
                    bits,
                    windows,
                    sets,
                    points,
                    chunk: whole,
                    streamed: false,
                    entries: whole * windows,
                    rounds: 0,
                }));
            }
            let chunks = (0..=MAX_CHUNKS.ilog2()).map(|halvings| whole.div_ceil(1 << halvings));
            for chunk in chunks.filter(|&chunk| chunk == whole || chunk >= MIN_CHUNK) {
                shapes.push(Self {
                    bits,
                    windows,
                    sets: windows,
                    points,
                    chunk,
                    streamed: true,
                    entries: chunk * windows,
                    rounds: 0,
                });
            }
        }
        // In G1 a round is bound by memory and gains nothing, unless a G2 sum beside it keeps the multiplier busy.
        let most_rounds =
            if workload.groups.iter().any(|group| group.degree == 2) { MAX_ROUNDS } else { 0 };
        let (fewest, most) =
            options.forced_rounds.map_or((0, most_rounds), |rounds| (rounds, rounds));
        let rounds = |shape: Self| (fewest..=most).map(move |rounds| Self { rounds, ..shape });
        shapes
            .into_iter()
            .flat_map(rounds)
            .filter(|shape| shape.list_length(0) < MAX_ENTRIES)
            .collect()
    }
}
