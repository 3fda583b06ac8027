//! The arguments of `cuLaunchKernelEx`, which cust and older cudarc do not declare.

use std::ffi::c_void;
use std::ptr;

use super::binding::{launch_kernel_ex, sys};
use super::launch::Launch;

const COOPERATIVE: u32 = 2;
const CLUSTER_DIMENSION: u32 = 4;
const PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;

/// `CUlaunchAttribute`.
#[repr(C, align(8))]
#[derive(Clone, Copy)]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared: u32,
    stream: sys::CUstream,
    attributes: *mut Attribute,
    count: u32,
}

/// # Safety
///
/// As for `cuLaunchKernel`, and the numbers of `launch` fit in `u32`.
pub unsafe fn launch(
    function: sys::CUfunction,
    stream: sys::CUstream,
    launch: &Launch,
    arguments: *mut *mut c_void,
) -> sys::CUresult {
    let narrow = |sizes: [i64; 3]| sizes.map(|size| size as u32);
    let wanted = [
        (COOPERATIVE, Some([1, 0, 0]).filter(|_| launch.cooperative)),
        (CLUSTER_DIMENSION, launch.cluster.map(narrow)),
        (PROGRAMMATIC_STREAM_SERIALIZATION, Some([1, 0, 0]).filter(|_| launch.dependent)),
    ];
    let (mut attributes, mut count) = ([Attribute { id: 0, padding: 0, value: [0; 16] }; 3], 0);
    for (id, value) in wanted {
        if let Some(value) = value {
            attributes[count].id = id;
            attributes[count].value[..3].copy_from_slice(&value);
            count += 1;
        }
    }
    let config = Config {
        grid: narrow(launch.grid),
        block: narrow(launch.block),
        shared: launch.shared as u32,
        stream,
        attributes: attributes.as_mut_ptr(),
        count: count as u32,
    };
    // SAFETY: the structs have the driver's layout, and the caller vouches for the rest.
    unsafe { launch_kernel_ex(ptr::addr_of!(config).cast(), function, arguments) }
}
