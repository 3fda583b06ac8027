//! `<cubuild/target.h>`: the plan's facts for C and C++.

use std::fmt::Write;

use super::constant::Constant;
use super::coverage::spans;
use super::names::Name;
use crate::arch::{Feature, Gencode, Suffix, Target, Version};
use crate::util::text::join;

/// The name by which sources include the header.
pub const TARGET_HEADER: &str = "cubuild/target.h";

const TEMPLATE: &str = include_str!("target.h.in");

/// What every source's header says alike.
#[derive(Clone, Debug)]
pub struct TargetHeader<'a> {
    pub cuda: Version,
    /// The release whose PTX the front end writes.
    pub ptx: Version,
    /// All that the toolkit builds, so that the feature test is right under any flags.
    pub targets: &'a [Target],
    /// The sources that are optional or need features.
    pub special: Vec<(&'a Name, &'a [Gencode])>,
    pub constants: &'a [(String, Constant)],
}

impl TargetHeader<'_> {
    /// The header of a source that is built with `pairs`.
    pub fn text(&self, pairs: &[Gencode]) -> String {
        let archs = || pairs.iter().map(|pair| pair.arch.capability.number());
        let (major, minor) = (u32::from(self.cuda.major()), u32::from(self.cuda.minor()));
        let mut macros = format!(
            "/* This source's images, and the lowest and highest architecture that it is compiled for. */\n\
             #define CUBUILD_IMAGES \"{}\"\n#define CUBUILD_MIN_ARCH {}\n#define CUBUILD_MAX_ARCH {}\n\
             #define CUBUILD_COMPILED_ARCH_FOR(gpu) {}\n\n\
             /* The toolkit, counted as CUDART_VERSION is. */\n#define CUBUILD_CUDA_VERSION {}\n\
             #define CUBUILD_CUDA_MAJOR {major}\n#define CUBUILD_CUDA_MINOR {minor}\n",
            images(pairs),
            archs().min().unwrap_or(0),
            archs().max().unwrap_or(0),
            arch_for(pairs),
            major * 1000 + minor * 10,
        );
        let mut items = String::new();
        for (name, pairs) in &self.special {
            let (word, capitals) = (&name.word, name.capitals());
            let _ = write!(
                macros,
                "\n#define CUBUILD_BUILT_{capitals} {}\n#define CUBUILD_ARCH_FOR_{capitals}(gpu) {}\n",
                u8::from(!pairs.is_empty()),
                arch_for(pairs)
            );
            let _ = write!(
                items,
                "\nnamespace {word} {{\nCUBUILD_FACT bool built = CUBUILD_BUILT_{capitals};\n\
                 CUBUILD_FACT const char *images = \"{}\";\n\
                 CUBUILD_FACT CUBUILD_HOST_DEVICE int compiled_arch_for(int cubuild_gpu) {{\n    \
                 return static_cast<void>(cubuild_gpu), CUBUILD_ARCH_FOR_{capitals}(cubuild_gpu);\n}}\n}}\n",
                images(pairs)
            );
        }
        for (name, constant) in self.constants {
            let (ty, value) = constant.in_c();
            let _ = write!(macros, "\n#define CUBUILD_CONST_{name} {value}\n");
            let _ = write!(items, "\nCUBUILD_FACT {ty} {name} = CUBUILD_CONST_{name};\n");
        }
        // One pass, so that a constant's text is never taken for a slot.
        let slot = |part: &str| match part {
            "MACROS" => macros.clone(),
            "FEATURES" => self.features(),
            "ITEMS" => items.clone(),
            text => text.to_owned(),
        };
        TEMPLATE.split('@').map(slot).collect()
    }

    /// One bit for each feature, and each target's bits.
    fn features(&self) -> String {
        let mut text = String::new();
        for (bit, feature) in Feature::all().enumerate() {
            let aliases = Feature::ALIASES.iter().filter(|(_, name)| *name == feature.name());
            for name in [feature.name()].into_iter().chain(aliases.map(|(alias, _)| *alias)) {
                let _ = writeln!(text, "#define CUBUILD_FEATURE_{name}() {bit}");
            }
        }
        text += "#if !defined(__CUDA_ARCH__)\n#define CUBUILD_PASS_FEATURES 0\n";
        // An `a` pass also sets the family's macro, so the most specific form is tested first.
        for target in self.targets.iter().rev() {
            let number = target.capability.number();
            let suffix = match target.suffix {
                Suffix::Plain => String::new(),
                Suffix::Family => " && defined(__CUDA_ARCH_FAMILY_SPECIFIC__)".to_owned(),
                Suffix::Specific => {
                    format!(
                        " && (defined(__CUDA_ARCH_SPECIFIC__) || defined(__CUDA_ARCH_FEAT_SM{number}_ALL))"
                    )
                }
            };
            let has =
                Feature::all().enumerate().filter(|(_, feature)| feature.is_on(*target, self.ptx));
            let bits: u64 = has.map(|(bit, _)| 1 << bit).sum();
            let _ = writeln!(
                text,
                "#elif __CUDA_ARCH__ == {number}0{suffix}\n#define CUBUILD_PASS_FEATURES {bits:#x}"
            );
        }
        text + "#else\n#error \"this header was generated for a toolkit that lacks this architecture\"\n#endif\n"
    }
}

fn images(pairs: &[Gencode]) -> String {
    join(pairs.iter().map(|pair| pair.image), " ")
}

/// An expression that C, C++11 and `#if` can all evaluate.
fn arch_for(pairs: &[Gencode]) -> String {
    let case = |span: super::coverage::Span| {
        format!(
            "(gpu) >= {} && (gpu) <= {} ? {} : \\\n    ",
            span.first,
            span.last,
            span.pair.arch.capability.number()
        )
    };
    format!("( \\\n    {}0)", spans(pairs).into_iter().map(case).collect::<String>())
}
