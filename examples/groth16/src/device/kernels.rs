//! Each kernel as a method of [`Stream`]: a typed launch on a GPU, or a call into the host library on the emulator.
//!
//! A method takes the kernel's own arguments, after the group or curve and the number of work items. All are unsafe:
//! each span must be live, hold what the kernel reads, have room for what it writes, and not race with other streams.

use std::sync::Arc;

use cudarc::driver::CudaContext;

use self::generated::{BLOCK_THREADS, Launch, POINT_THREADS, Ptr};
use self::host::Windows;
use super::{Span, Stream};
use crate::{CurveId, Error, ErrorKind, GroupId, Result};

pub(crate) mod generated {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

pub(crate) mod host {
    include!(concat!(env!("OUT_DIR"), "/host.rs"));
}

macro_rules! modules {
    ($($name:ident),*) => {
        pub(super) struct Modules {
            $($name: generated::$name::Module),*
        }

        impl Modules {
            pub fn load(context: &Arc<CudaContext>) -> Result<Self> {
                Ok(Self { $($name: generated::$name::Module::load(context)?),* })
            }
        }
    };
}
modules!(sort, bn254_fr, bn254_g1, bn254_g2, bls12_381_fr, bls12_381_g1, bls12_381_g2);

impl From<generated::Error> for Error {
    fn from(error: generated::Error) -> Self {
        Error::new(ErrorKind::Gpu, error)
    }
}

/// An argument in the two forms that the generated code takes.
trait Argument {
    type OnGpu;
    type OnHost;
    fn on_gpu(self) -> Self::OnGpu;
    fn on_host(self) -> Self::OnHost;
}

impl Argument for Span {
    type OnGpu = Ptr<u32>;
    type OnHost = *mut u32;

    fn on_gpu(self) -> Ptr<u32> {
        Ptr::from_raw(self.address)
    }

    fn on_host(self) -> *mut u32 {
        self.address as _
    }
}

macro_rules! by_value {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            type OnGpu = Self;
            type OnHost = Self;

            fn on_gpu(self) -> Self {
                self
            }

            fn on_host(self) -> Self {
                self
            }
        }
    )*};
}
by_value!(u32, Windows);

/// The body of each method: `$launch` on a GPU, with its modules and queue in scope, and `$call` on the emulator.
macro_rules! dispatch {
    ($stream:ident, $blocks:ident, |$modules:ident, $queue:ident| $launch:expr, $call:expr) => {
        // SAFETY: the method's contract; the compiler has checked the arguments' types against the kernel's.
        unsafe {
            match (&$stream.device.0.gpu, &$stream.queue) {
                _ if $blocks == 0 => {}
                (Some(super::Gpu { modules: $modules, .. }), Some($queue)) => $launch?,
                _ => $call,
            }
            Ok(())
        }
    };
}

macro_rules! launch {
    ($module:expr, $name:ident, $queue:ident, $blocks:ident, $threads:ident, $($argument:ident),*) => {
        $module.$name()?.launch($queue, Launch::new($blocks, $threads), $($argument.on_gpu()),*)
    };
}

/// Kernels that know no curve. A block takes `$per_block` items.
macro_rules! sort_kernels {
    ($($name:ident / $host:ident [$per_block:expr] ($($argument:ident: $type:ty),*);)*) => {
        fn load_sort_kernels(modules: &Modules) -> Result<()> {
            $(modules.sort.$name()?;)*
            Ok(())
        }
        $(pub unsafe fn $name(&self, items: usize, $($argument: $type),*) -> Result<()> {
            let blocks = (items as u32).div_ceil($per_block);
            dispatch!(
                self,
                blocks,
                |modules, queue| launch!(modules.sort, $name, queue, blocks, BLOCK_THREADS, $($argument),*),
                host::$host(blocks, $($argument.on_host()),*)
            )
        })*
    };
}

/// Kernels over a curve's scalars.
macro_rules! scalar_kernels {
    ($($name:ident / $host:ident [$per_block:expr] ($($argument:ident: $type:ty),*);)*) => {
        fn load_scalar_kernels(modules: &Modules, curve: CurveId) -> Result<()> {
            $(match curve {
                CurveId::Bn254 => _ = modules.bn254_fr.$name()?,
                CurveId::Bls12_381 => _ = modules.bls12_381_fr.$name()?,
            })*
            Ok(())
        }
        $(pub unsafe fn $name(&self, curve: CurveId, items: usize, $($argument: $type),*) -> Result<()> {
            let blocks = (items as u32).div_ceil($per_block);
            dispatch!(
                self,
                blocks,
                |modules, queue| match curve {
                    CurveId::Bn254 => launch!(modules.bn254_fr, $name, queue, blocks, BLOCK_THREADS, $($argument),*),
                    CurveId::Bls12_381 => launch!(modules.bls12_381_fr, $name, queue, blocks, BLOCK_THREADS, $($argument),*),
                },
                host::$host(curve as u32, blocks, $($argument.on_host()),*)
            )
        })*
    };
}

/// Kernels over a group's points. An item takes two threads in G2.
macro_rules! point_kernels {
    ($($name:ident / $host:ident ($($argument:ident: $type:ty),*);)*) => {
        fn load_point_kernels(modules: &Modules, curve: CurveId) -> Result<()> {
            $(match curve {
                CurveId::Bn254 => _ = (modules.bn254_g1.$name()?, modules.bn254_g2.$name()?),
                CurveId::Bls12_381 => _ = (modules.bls12_381_g1.$name()?, modules.bls12_381_g2.$name()?),
            })*
            Ok(())
        }
        $(pub unsafe fn $name(&self, group: GroupId, items: usize, $($argument: $type),*) -> Result<()> {
            let blocks = ((items * group.degree) as u32).div_ceil(POINT_THREADS);
            dispatch!(
                self,
                blocks,
                |modules, queue| match (group.curve, group.degree) {
                    (CurveId::Bn254, 1) => launch!(modules.bn254_g1, $name, queue, blocks, POINT_THREADS, $($argument),*),
                    (CurveId::Bn254, _) => launch!(modules.bn254_g2, $name, queue, blocks, POINT_THREADS, $($argument),*),
                    (CurveId::Bls12_381, 1) => launch!(modules.bls12_381_g1, $name, queue, blocks, POINT_THREADS, $($argument),*),
                    (CurveId::Bls12_381, _) => launch!(modules.bls12_381_g2, $name, queue, blocks, POINT_THREADS, $($argument),*),
                },
                host::$host(group.index(), blocks, $($argument.on_host()),*)
            )
        })*
    };
}

#[allow(clippy::too_many_arguments, reason = "they are the kernels' own")]
impl Stream {
    /// Loads a curve's kernels now. The driver would load each at its first launch, and wait for the GPU to do so.
    pub fn load_kernels(&self, curve: CurveId) -> Result<()> {
        let Some(super::Gpu { modules, .. }) = self.device.bound()? else { return Ok(()) };
        Self::load_sort_kernels(modules)?;
        Self::load_scalar_kernels(modules, curve)?;
        Self::load_point_kernels(modules, curve)
    }

    sort_kernels! {
        count_digits / host_count_digits [BLOCK_THREADS] (windows: Windows, scalars: Span, picks: Span, count: u32, sizes: Span);
        sum_tiles / host_sum_tiles [1] (rounds: u32, sizes: Span, totals: Span);
        scan_tiles / host_scan_tiles [1] (rounds: u32, sizes: Span, totals: Span, offsets: Span);
        place_digits / host_place_digits [BLOCK_THREADS]
            (windows: Windows, scalars: Span, picks: Span, count: u32, cursors: Span, entries: Span);
        count_bins / host_count_bins [length]
            (length: u32, windows: Windows, scalars: Span, picks: Span, count: u32, shift: u32, sizes: Span);
        fill_bins / host_fill_bins [length]
            (length: u32, windows: Windows, scalars: Span, picks: Span, count: u32, shift: u32, cursors: Span, digits: Span);
        count_binned / host_count_binned [length] (length: u32, digits: Span, total: Span, shift: u32, sizes: Span);
        place_binned / host_place_binned [length]
            (length: u32, digits: Span, total: Span, shift: u32, cursors: Span, entries: Span);
    }

    scalar_kernels! {
        make_twiddles / host_make_twiddles [BLOCK_THREADS] (log_size: u32, seeds: Span, twiddles: Span);
        split_pass / host_split_pass [1] (values: Span, twiddles: Span, log_size: u32, low: u32, stages: u32, unshifted: u32);
        merge_pass / host_merge_pass [1] (values: Span, twiddles: Span, log_size: u32, low: u32, stages: u32, unshifted: u32);
        multiply_rows / host_multiply_rows [BLOCK_THREADS]
            (rows: u32, ranges: Span, terms: Span, coefficients: Span, witness: Span, out: Span);
        spread_rows / host_spread_rows [BLOCK_THREADS] (log_size: u32, rows: Span, polynomials: Span);
        combine_evaluations / host_combine_evaluations [BLOCK_THREADS]
            (log_size: u32, polynomials: Span, scales: Span, reorder: u32, out: Span);
    }

    point_kernels! {
        add_pairs / host_add_pairs (threads: u32, table: Span, entries: Span, total: Span, rounds_left: u32, products: Span, out: Span);
        clear_empty_buckets / host_clear_empty_buckets (offsets: Span, bucket_count: u32, sums: Span);
        accumulate_buckets / host_accumulate_buckets
            (segments: u32, long_segments: u32, table: Span, entries: Span, offsets: Span, bucket_count: u32, sums: Span, joins: Span);
        join_segments / host_join_segments
            (segments: u32, long_segments: u32, stride: u32, offsets: Span, bucket_count: u32, joins: Span, sums: Span);
        reduce_buckets / host_reduce_buckets (bits: u32, done: u32, steps: u32, sums: Span);
        gather_sums / host_gather_sums (sets: u32, bits: u32, sums: Span, out: Span);
        check_points / host_check_points (points: Span, count: u32, b: Span, fault: Span);
        double_points / host_double_points (points: Span, count: u32, doublings: u32, out: Span);
        multiply_generator / host_multiply_generator (multiples: Span, scalars: Span, count: u32, out: Span);
        normalize_points / host_normalize_points (points: Span, count: u32, out: Span);
    }
}
