//! What the text of a condition asks about the pass.

use crate::abi::cxx::{Lexer, Token};
use crate::util::collect::CollectVec;

/// In rising order of suspicion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Asks {
    /// Host or device.
    Side,
    /// Which architecture.
    Value,
}

/// What a macro can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tells {
    /// It is the architecture's number, and 0 or undefined on the host.
    Number,
    Only(Asks),
}

/// The macros of nvcc, CCCL and the target header that differ between passes.
pub fn builtin(name: &str) -> Option<Tells> {
    const BY_VALUE: [&str; 7] = [
        "__CUDA_ARCH_FEAT_",
        "__CUDA_ARCH_SPECIFIC_",
        "__CUDA_ARCH_FAMILY_SPECIFIC_",
        "__CUDA_ARCH_HAS_FEATURE_",
        "NV_PROVIDES_SM_",
        "NV_IS_EXACTLY_SM_",
        "NV_HAS_FEATURE_SM_",
    ];
    match name {
        "__CUDA_ARCH__" | "CUB_PTX_ARCH" | "_CCCL_PTX_ARCH" => Some(Tells::Number),
        "NV_IS_HOST"
        | "NV_IS_DEVICE"
        | "_CCCL_DEVICE_COMPILATION"
        | "_CCCL_HOST_COMPILATION"
        | "CUDA_DOUBLE_MATH_FUNCTIONS" => Some(Tells::Only(Asks::Side)),
        "CUBUILD_HAS" => Some(Tells::Only(Asks::Value)),
        _ if BY_VALUE.iter().any(|start| name.starts_with(start)) => Some(Tells::Only(Asks::Value)),
        _ => None,
    }
}

/// What `condition` asks, and through which macro, given what each macro tells.
pub fn asks(condition: &str, mut tells: impl FnMut(&str) -> Option<Tells>) -> Option<(Asks, &str)> {
    let tokens: Vec<Token> = Lexer::new(condition).collect_vec();
    let mut most = None;
    for term in tokens.split(|token| matches!(token.text, "&&" | "||")) {
        for token in term.iter().filter(|token| token.is_word()) {
            let asked = match tells(token.text) {
                Some(Tells::Only(asked)) => asked,
                Some(Tells::Number) if only_tests_for_zero(term, token.text) => Asks::Side,
                Some(Tells::Number) => Asks::Value,
                None => continue,
            };
            if most.is_none_or(|(before, _)| asked > before) {
                most = Some((asked, token.text));
            }
        }
    }
    most
}

/// `defined(A)`, `!A`, `A > 0` and their like.
fn only_tests_for_zero(term: &[Token], name: &str) -> bool {
    term.iter().all(|token| {
        !token.is_word() && !token.is_number() || [name, "defined", "0"].contains(&token.text)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn presence_is_told_from_value() {
        for (condition, expected) in [
            ("defined(__CUDA_ARCH__) && N > 4", Some(Asks::Side)),
            ("!__CUDA_ARCH__ || (__CUDA_ARCH__ > 0)", Some(Asks::Side)),
            ("(__CUDA_ARCH__-0) >= 800", Some(Asks::Value)),
            ("defined __CUDA_ARCH__ && LOWEST <= __CUDA_ARCH__", Some(Asks::Value)),
            ("defined(__CUDA_ARCH_FEAT_SM90_ALL)", Some(Asks::Value)),
            ("defined(__CUDA_ARCH_LIST__) && __CUDACC__", None),
        ] {
            assert_eq!(asks(condition, builtin).map(|found| found.0), expected, "{condition}");
        }
    }
}
