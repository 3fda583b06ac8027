//! What each function of a library returns, which decides what its stub does without the library.
//!
//! A library's headers cannot all be compiled together, and they declare only some of its symbols,
//! so they are searched. What is not found is `Other`, which is never given a value.

use std::collections::HashMap;

/// The numbers are those of `loader.cpp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// Nothing that could tell of a failure.
    Other = 0,
    /// The library's error code.
    Status = 1,
    /// The text of an error code.
    Text = 2,
    /// The same through its second parameter, as the driver's two do.
    TextInParameter = 3,
    /// The library's release, as a number.
    Version = 4,
    /// A message, into a buffer of a given size.
    TextInBuffer = 5,
}

/// The functions that `headers` declare with one of these types. `status` names the first.
pub fn declared<'a>(headers: &'a str, status: &str) -> HashMap<&'a str, Returns> {
    let mut found = HashMap::new();
    // cuBLAS's legacy functions spell it without the `_t`.
    let statuses = [status, status.trim_end_matches("_t")].map(|ty| (ty, Returns::Status));
    let others = [("char", Returns::Text), ("size_t", Returns::Version)];
    for (ty, returns) in statuses.into_iter().chain(others) {
        for (at, _) in headers.match_indices(ty) {
            let mut rest = &headers[at + ty.len()..];
            if headers[..at].ends_with(is_in_word) || rest.starts_with(is_in_word) {
                continue;
            }
            if returns == Returns::Text {
                let Some(after) = rest.trim_start().strip_prefix('*') else { continue };
                rest = after;
            }
            let fits = |name: &&str| match returns {
                Returns::Text => name.contains("Error") || name.contains("Status"),
                Returns::Version => name.ends_with("Version"),
                _ => true,
            };
            found.extend(function_at(rest).filter(fits).map(|name| (name, returns)));
        }
    }
    found
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The name in `CUBLASWINAPI cublasCreate_v2(`.
fn function_at(mut text: &str) -> Option<&str> {
    loop {
        text = text.trim_start();
        let (word, rest) = text.split_at(text.find(|c| !is_in_word(c)).filter(|end| *end > 0)?);
        if word.contains(char::is_lowercase) {
            return rest.trim_start().starts_with('(').then_some(word);
        }
        text = rest;
    }
}

/// What `symbol` returns. A macro may have given it its ending, as in `nvmlInit_v2`.
pub fn of(symbol: &str, declared: &HashMap<&str, Returns>) -> Returns {
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let versioned = symbol.rsplit_once("_v").filter(|(_, version)| is_number(version));
    // `__nvJitLinkCreate_13_0`.
    let of_release = symbol.strip_prefix("__").and_then(|name| name.split_once('_'));
    let stem = versioned.or(of_release.filter(|(_, release)| is_number(release)));
    let found = declared.get(symbol).or_else(|| declared.get(stem?.0));
    found.copied().unwrap_or(Returns::Other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_declaration_gives_a_function_a_value() {
        let headers = "API st_t WINAPI\n  xCreate_v2 (int); st_t xInit(void); st xLink();\n\
            const char* WINAPI xGetStatusName(st_t status); char *xAllocate(size_t n);\n\
            size_t xGetVersion(); size_t xGetSize(); float xDot(st_t *s); st_t *xLast();\n\
            my_st_t xMine(); void xCreate(st_t); /* gives st_t, as xFree() does */";
        let declared = declared(headers, "st_t");
        for (symbols, expected) in [
            ("xCreate_v2 xInit xInit_v3 __xLink_13_0", Returns::Status),
            ("xGetStatusName", Returns::Text),
            ("xGetVersion", Returns::Version),
            ("xAllocate xGetSize xDot xLast xMine xCreate xFree xInit_vector", Returns::Other),
        ] {
            for symbol in symbols.split(' ') {
                assert_eq!(of(symbol, &declared), expected, "{symbol}");
            }
        }
    }
}
