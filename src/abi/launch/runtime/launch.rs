//! The shape of a launch.

/// The grid, the block and the dynamic shared memory of one launch.
///
/// Any numbers can be stated: the launch holds them against the GPU's and the kernel's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    pub(super) grid: [i64; 3],
    pub(super) block: [i64; 3],
    pub(super) shared: i64,
    pub(super) cooperative: bool,
    pub(super) cluster: Option<[i64; 3]>,
    pub(super) dependent: bool,
    pub(super) no_elements: bool,
}

impl Launch {
    /// `grid` blocks of `block` threads. Each is an integer, or a tuple of two or three.
    #[inline]
    pub fn new(grid: impl Dimensions, block: impl Dimensions) -> Self {
        let (grid, block) = (grid.dimensions(), block.dimensions());
        Self {
            grid,
            block,
            shared: 0,
            cooperative: false,
            cluster: None,
            dependent: false,
            no_elements: false,
        }
    }

    /// Enough blocks of `block` threads to give each of `elements` a thread.
    /// With no elements, nothing is launched.
    #[inline]
    pub fn for_elements(elements: impl Extent, block: impl Extent) -> Self {
        let (elements, block) = (elements.extent(), block.extent());
        let blocks = if elements > 0 { (elements - 1) / block.max(1) + 1 } else { elements };
        Self { no_elements: elements == 0, ..Self::new(blocks, block) }
    }

    /// Gives each block `bytes` of dynamic shared memory. More than 48 KiB is opted in to.
    #[inline]
    #[must_use]
    pub fn shared(self, bytes: impl Extent) -> Self {
        Self { shared: bytes.extent(), ..self }
    }

    /// Runs all the blocks at once, so that the kernel can synchronise its whole grid.
    #[inline]
    #[must_use]
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    /// Groups the blocks into clusters of this size, which must divide the grid. It needs a GPU of
    /// capability 9.0 or later.
    #[inline]
    #[must_use]
    pub fn cluster(self, blocks: impl Dimensions) -> Self {
        Self { cluster: Some(blocks.dimensions()), ..self }
    }

    /// Programmatic dependent launch: the kernel may start before the stream's previous one ends,
    /// and must call `cudaGridDependencySynchronize()` before it uses that one's results.
    /// Where the GPU or the loaded image is older than 9.0, it is a plain launch.
    #[inline]
    #[must_use]
    pub fn programmatic_dependent(self) -> Self {
        Self { dependent: true, ..self }
    }
}

/// An integer that counts elements, threads, blocks or bytes.
pub trait Extent {
    #[doc(hidden)]
    fn extent(self) -> i64;
}

/// The size of a grid or a block: an integer, or a tuple of two or three.
pub trait Dimensions {
    #[doc(hidden)]
    fn dimensions(self) -> [i64; 3];
}

macro_rules! extents {
    ($($integer:ty),*) => {$(
        impl Extent for $integer {
            #[inline(always)]
            fn extent(self) -> i64 {
                if self as i128 > i64::MAX as i128 { i64::MAX } else { self as i64 }
            }
        }
    )*};
}
extents!(i32, u32, i64, u64, usize);

impl<X: Extent> Dimensions for X {
    #[inline(always)]
    fn dimensions(self) -> [i64; 3] {
        [self.extent(), 1, 1]
    }
}

impl<X: Extent, Y: Extent> Dimensions for (X, Y) {
    #[inline(always)]
    fn dimensions(self) -> [i64; 3] {
        [self.0.extent(), self.1.extent(), 1]
    }
}

impl<X: Extent, Y: Extent, Z: Extent> Dimensions for (X, Y, Z) {
    #[inline(always)]
    fn dimensions(self) -> [i64; 3] {
        [self.0.extent(), self.1.extent(), self.2.extent()]
    }
}
