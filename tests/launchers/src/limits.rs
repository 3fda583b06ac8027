//! A launch past a limit names the limit and both numbers.

use crate::Result;
use crate::device::Gpu;
use crate::kernels::{ErrorKind, Launch, Null, limits};

#[track_caller]
fn refused(result: Result, reason: &str) {
    let error = result.expect_err(reason);
    println!("{error}");
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.to_string().contains(reason), "expected: {reason}");
}

/// Prints each explanation, and panics at the first that is wrong.
pub fn check(gpu: &Gpu) -> Result {
    let (module, stream) = (limits::Module::load(&gpu.context)?, &gpu.stream);
    let (empty, hungry) = (module.empty()?, module.hungry()?);
    let most = empty.limits().max_dynamic_shared;
    let shapes = [
        (Launch::new(1, 2048), "2048 threads per block, and this GPU allows 1024"),
        (Launch::new(1, (64, 32)), "2048 threads per block, and this GPU allows 1024"),
        (Launch::new(1, (1, 1, 65)), "block's z dimension is 65, and this GPU allows 1 to 64"),
        (
            Launch::new((1, 65_536), 1),
            "grid's y dimension is 65536, and this GPU allows 1 to 65535",
        ),
        (Launch::new(0, 1), "grid's x dimension is 0"),
        (Launch::for_elements(0, 0), "block's x dimension is 0"),
        (Launch::for_elements(-1, 32), "grid's x dimension is -1"),
        (Launch::for_elements((1u64 << 40) + 1, 256), "x dimension is 4294967297"),
        (Launch::new(1, (u64::MAX, u64::MAX)), "threads per block"),
        (Launch::new(1, 1).shared(1u64 << 32), "4294967296 bytes"),
        (Launch::new(1 << 20, 1024).cooperative(), "1048576 cooperative blocks, and this GPU runs"),
        (
            Launch::new(1, 1).shared(300 << 10),
            &format!(
                "307200 bytes of dynamic shared memory per block, and this GPU allows it {most}"
            ),
        ),
    ];
    // SAFETY: `hungry` is never launched, and `add_cluster_size` gets its one word.
    unsafe {
        for (launch, reason) in shapes {
            refused(empty.launch(stream, launch), reason);
        }
        let bounded = module.bounded()?.launch(stream, Launch::new(1, 256));
        refused(bounded, "256 threads per block, and its `__launch_bounds__` allow 128");
        let reason = format!("its registers allow {}", hungry.limits().max_threads);
        refused(hungry.launch(stream, Launch::new(1, 1024), Null), &reason);
        if module.compiled_arch() >= 90 {
            module.clustered()?.launch(stream, Launch::new(4, 1))?;
            refused(module.clustered()?.launch(stream, Launch::new(3, 1)), "a multiple of 2");
            let other = module.clustered()?.launch(stream, Launch::new(4, 1).cluster(4));
            refused(other, "the cluster is [4, 1, 1], and its `__cluster_dims__` are [2, 1, 1]");
            for (grid, size, reason) in [
                (6, 4, "grid's x dimension is 6, and the cluster needs a multiple of 4"),
                (6, 0, "cluster's x dimension is 0"),
                (64, 32, "32 blocks per cluster"),
            ] {
                refused(empty.launch(stream, Launch::new(grid, 1).cluster(size)), reason);
            }
            let (add, mut sum) = (module.add_cluster_size()?, gpu.upload(&[0])?);
            for size in [1, 2, 4, 8] {
                let launch = Launch::new(8, 1).cluster(size).programmatic_dependent();
                add.launch(stream, launch, &mut sum)?;
            }
            assert_eq!(gpu.download(&sum)?, [15]);
        } else {
            refused(empty.launch(stream, Launch::new(2, 1).cluster(2)), "an image for 90 or later");
        }
        empty.launch(stream, Launch::new(2, 1).cluster(1).programmatic_dependent())?;
        empty.launch(stream, Launch::new(2, 1024).cooperative())?;
    }
    for bytes in [48 << 10, 100 << 10, most, 1024].into_iter().filter(|bytes| *bytes <= most) {
        let (words, mut sum) = (bytes / 4, gpu.upload(&[0])?);
        let launch = Launch::new(1, 256).shared(bytes);
        // SAFETY: the launch has that many words of shared memory.
        unsafe { module.sum_shared()?.launch(stream, launch, words, &mut sum)? };
        assert_eq!(gpu.download(&sum)?, [words * (words - 1) / 2]);
        println!("{bytes} bytes of shared memory: ran");
    }
    Ok(())
}
