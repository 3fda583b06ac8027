use super::*;
use crate::abi::cxx::{Lexer, TranslationUnit};
use crate::abi::host_api::Probe;
use crate::abi::host_view::{Bodies, Headers, HostView};
use crate::abi::signature::Signatures;

const WORDS: &str = r#"extern "C" { } } ( ) ( ) ; ; , < > [ ] = : :: * & ... <<< struct class enum union
    namespace typedef using template operator public const constexpr static auto int void try catch throw
    k A x é 1 ' " TILE"#;
const PHRASES: [&str; 14] = [
    "__attribute__((global)) void k(A x)",
    "__attribute__((host)) __attribute__((device))",
    "extern \"C\" int f(A x[2])",
    "struct A { int x;",
    "\n",
    "\n",
    "\n#if __CUDA_ARCH__ >= 800\n",
    "\n#ifndef TILE\n",
    "\n#else\n",
    "\n#endif\n",
    "\n#define TILE (TILE + __CUDA_ARCH__)\n",
    "\n# 1 \"/usr/include/s.h\" 1 3\n",
    "\n# 1 \"b.h\" 1\n",
    "\n# 3 \"a.cu\" 2\n",
];

/// A project whose every file has this text.
pub struct OneFile<'a>(pub &'a str);

impl Project for OneFile<'_> {
    fn read(&self, _: &str) -> Option<String> {
        Some(self.0.to_owned())
    }

    fn allows(&self, _: FindingKind, _: &str) -> bool {
        false
    }
}

#[test]
fn no_text_makes_the_check_panic() {
    let words: Vec<&str> = Lexer::new(WORDS).map(|token| token.text).chain(PHRASES).collect();
    let signatures = ["4 4\nkernel k<A>\nsymbol a\nglobal x: i32", "8 4"].map(|rest| {
        let text = format!("cubuild-signatures 1\nkernel k\nparam x: `A`\nstruct A\nlayout {rest}");
        text.parse::<Signatures>().unwrap()
    });
    let (mut random, mut found) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..1500 {
        let picked: Vec<&str> =
            (0..random.usize(..40)).map(|_| words[random.usize(..words.len())]).collect();
        let fewer: Vec<&str> = picked
            .iter()
            .copied()
            .filter(|word| word.contains('\n') || random.u8(..6) > 0)
            .collect();
        let source = picked.join(" ");
        let texts = [&source, &fewer.join(" ")].map(|text| format!("# 1 \"a.cu\"\n{text}"));
        let units = texts.each_ref().map(|text| TranslationUnit::parse(text).unwrap());
        let [host, device] =
            [0, 1].map(|side| Pass { name: "", unit: &units[side], signatures: &signatures[side] });
        let read = OneFile(&source);
        let errors =
            "a.cu(1): error: identifier \"x\" is undefined\na.cu(2): error: A is not a template";

        may_disagree(&units[0], &units[1..]);
        let mut findings = examine(Some(host), &[device], &read);
        findings.extend(hidden_names(errors, device, &[host], &read));
        found += findings.len();
        let outcome = Outcome {
            findings,
            launches: launched_elsewhere(&units[0]),
            notes: vec![source.clone()],
        };
        assert_eq!(Outcome::from_text(&outcome.to_text()), Some(outcome));
        for headers in [Headers::Light, Headers::All] {
            let mut view = HostView::new(&units[0], Bodies::Launching, headers, errors);
            Probe::new(&units[0], random.bool()).add_to(&mut view, true);
            assert!(view.finish().matches('\n').count() > source.matches('\n').count());
        }
    }
    assert!(found > 100, "the texts reach too little: {found}");
}
