//! The library's public items. Most of this file tests by compiling.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use cubuild::{
    Binding, Build, Built, Capability, Check, Constant, Cudart, Error, Image, Plan, Result, Source,
    Version,
};
use serde_json::{from_value, json, to_value};

/// Compiles if each type has all the traits.
macro_rules! implement {
    ($($type:ty),+: $($bounds:tt)+) => {
        const _: fn() = || {
            fn has<T: $($bounds)+>() {}
            $(has::<$type>();)+
        };
    };
}

implement!(Binding, Build, Built, Capability, Check, Constant, Cudart, Error, Image, Plan, Source, Version:
    Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
implement!(Capability, Image, Version: Copy + Ord + Hash + Display + FromStr<Err = Error>);
implement!(Check, Cudart: Copy + Default + Eq);
implement!(Binding: Copy + Eq + Hash);
implement!(Build: Default);
implement!(Source, Error: Eq);
implement!(Error: std::error::Error);
implement!(Plan: Display);
implement!(Constant: PartialEq);
implement!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, bool, f32, f64, &str, String: Into<Constant>);

/// Compiles if each function has that signature.
macro_rules! signatures {
    ($($($function:path),+ => $signature:ty;)+) => {
        $($(const _: $signature = $function;)+)+
    };
}

signatures! {
    Build::new => fn() -> Build;
    Build::from_manifest => fn() -> std::result::Result<Build, Error>;
    Build::source => fn(&mut Build, Source) -> &mut Build;
    Build::min_arch => fn(&mut Build, u32) -> &mut Build;
    Build::rdc, Build::lto, Build::device_debug, Build::resource_usage => fn(&mut Build, bool) -> &mut Build;
    Build::cudart => fn(&mut Build, Cudart) -> &mut Build;
    Build::check => fn(&mut Build, Check) -> &mut Build;
    Build::launchers => fn(&mut Build, Binding) -> &mut Build;
    Build::fatbin, Build::cubin, Build::ptx, Build::static_lib => fn(&Build, &str) -> Built;
    Build::try_fatbin, Build::try_cubin, Build::try_ptx, Build::try_static_lib => fn(&Build, &str) -> Result<Built>;
    Build::plan => fn(&Build) -> Result<Plan, Error>;
    Built::plan => fn(&Built) -> Option<&Plan>;
    Built::files => fn(&Built) -> &[PathBuf];
    Built::rust_module => fn(&Built) -> &Path;
    Source::optional => fn(Source) -> Source;
    Plan::images => fn(&Plan) -> Vec<Image>;
    Plan::flags => fn(&Plan) -> Vec<String>;
    Plan::image_for => fn(&Plan, Capability) -> Option<Image>;
    Plan::compiled_arch_for => fn(&Plan, Capability) -> Option<Capability>;
    Plan::origin => fn(&Plan) -> &str;
    Plan::notes => fn(&Plan) -> &[String];
    Plan::nvcc => fn(&Plan) -> &Path;
    Plan::cuda_version => fn(&Plan) -> Version;
    Plan::include_dirs, Plan::lib_dirs => fn(&Plan) -> &[PathBuf];
    Plan::host_compiler => fn(&Plan) -> Option<&Path>;
    Capability::from_number => fn(u32) -> Option<Capability>;
    Capability::number, Capability::major, Capability::minor => fn(Capability) -> u32;
    Image::capability => fn(Image) -> Capability;
    Image::is_ptx => fn(Image) -> bool;
    Image::loads_on => fn(Image, Capability) -> bool;
    Version::major, Version::minor => fn(Version) -> u16;
    Error::message => fn(&Error) -> &str;
    Error::hints => fn(&Error) -> &[String];
}

const _: Version = Version::new(13u16, 0u16);

#[expect(dead_code, reason = "compiling it is the test")]
fn generic_arguments<'a>(
    (build, plan): (&'a mut Build, &Plan),
    (path, paths): (impl AsRef<Path> + Copy, impl IntoIterator<Item = impl AsRef<Path>>),
    text: impl AsRef<str> + Copy,
    (value, constant): (impl Into<Option<&'a str>> + Copy, impl Into<Constant>),
) -> (&'a mut Build, Source, Option<Vec<Image>>) {
    build.file(path).files(paths).include(path).export_headers(path).compile_commands(path);
    build.signatures(path).flag(text).host_flag(text).std(text).archs(text).cuda(text);
    build.requires(text).link(text).rust_type(text, text).define("A", value).define("B", None);
    let source = Source::new(path).name(text).requires(text).flag(text).define("A", value);
    (build.constant("C", constant), source.define("B", None), plan.images_of(path))
}

#[test]
fn variants_defaults_and_spellings_stay() {
    let _ = ([Check::Deny, Check::Warn, Check::Off], [Cudart::Shared, Cudart::None]);
    assert_ne!(Binding::Cudarc, Binding::Cust);
    assert_eq!((Check::default(), Cudart::default()), (Check::Default, Cudart::Static));
    assert_eq!("89".parse::<Capability>().unwrap().to_string(), "8.9");
    assert_eq!("12.8".parse::<Version>().unwrap().to_string(), "12.8");
    for image in ["sm_90a", "compute_100f", "sm_80"] {
        assert_eq!(image.parse::<Image>().unwrap().to_string(), image);
    }
}

#[test]
fn serde_has_the_same_wire_form() {
    let (gpu, version) = (Capability::from_number(89).unwrap(), Version::new(12, 8));
    assert_eq!(to_value((gpu, version)).unwrap(), json!(["8.9", "12.8"]));
    assert_eq!(
        from_value::<(Capability, Version)>(json!(["8.9", "12.8"])).unwrap(),
        (gpu, version)
    );

    let wire =
        json!({ "message": "m", "details": [["label", "value"]], "output": "o", "hints": ["h"] });
    let error: Error = from_value(wire.clone()).unwrap();
    assert_eq!((error.message(), error.hints()), ("m", &["h".to_owned()][..]));
    assert_eq!(to_value(&error).unwrap(), wire);
    // Formats without field names, such as bincode, give the fields in order.
    assert_eq!(from_value::<Error>(json!(["m", [["label", "value"]], "o", ["h"]])).unwrap(), error);
}
