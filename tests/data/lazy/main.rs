use std::ffi::{CStr, c_char, c_void};

mod norm {
    include!(concat!(env!("OUT_DIR"), "/norm.rs"));
}

extern "C" {
    fn cublasCreate_v2(handle: *mut *mut c_void) -> i32;
    fn cuGetErrorString(error: i32, text: *mut *const c_char) -> i32;
}

fn main() {
    if let Err(why) = norm::load_cuda().and_then(|()| norm::load_cublas()) {
        println!("no CUDA: {why}");
    }
    println!("cuBLAS: {:?}", norm::load_cublas());
    let mut text = c"".as_ptr();
    // SAFETY: each pointer is to a variable of the type that the function writes.
    unsafe {
        println!("sum: {}", norm::sum_of_squares(100));
        println!("cublasCreate: {}", cublasCreate_v2(&mut std::ptr::null_mut()));
        cuGetErrorString(100, &mut text);
        println!("100 is {:?}", CStr::from_ptr(text));
    }
}
