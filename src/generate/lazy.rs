//! The Rust functions that ask whether a lazily linked library can be loaded.

use crate::util::text::unwrapped;

/// The function for the library that the crate calls `typed`, such as `load_cublaslt` for
/// `libcublasLt.so.13`. It is known without a toolkit.
pub fn function_name(typed: &str) -> String {
    let name = unwrapped(typed).to_ascii_lowercase();
    let name = name.strip_prefix("-l").or(name.strip_prefix("lib")).unwrap_or(&name);
    let name = name.split('.').next().unwrap_or(name).replace("nvidia-ml", "nvml");
    format!("load_{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

/// That function, with `attributes`. Where nothing was built, there are no stubs for it to ask.
pub fn function(name: &str, attributes: &str, is_built: bool) -> String {
    let asks = format!(
        r#"unsafe extern "C" {{
        fn cubuild_{name}() -> *const ::core::ffi::c_char;
    }}
    // SAFETY: any thread may call it. It gives null, or a C string that is never freed or changed.
    unsafe {{
        if cubuild_{name}().is_null() {{
            return ::core::result::Result::Ok(());
        }}
        let cubuild_text = ::core::ffi::CStr::from_ptr(cubuild_{name}()).to_str();
        ::core::result::Result::Err(cubuild_text.unwrap_or("the library cannot be loaded"))
    }}"#
    );
    let skipped = r#"::core::result::Result::Err("this program was built without CUDA")"#;
    format!(
        "\n/// Loads the library now, as its first call would, or says why it cannot be loaded.\n\
         {attributes}\npub fn {name}() -> ::core::result::Result<(), &'static str> {{\n    {}\n}}\n",
        if is_built { &asks } else { skipped }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_library_has_one_function() {
        for typed in ["cuBLASLt", "-lcublasLt", "cublasLt.lib", " libcublasLt.so.13\n"] {
            assert_eq!(function_name(typed), "load_cublaslt");
        }
        assert_eq!(function_name("nvidia-ml"), function_name("NVML"));
        assert_eq!(function_name("a\"b"), "load_a_b");
    }
}
