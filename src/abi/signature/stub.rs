//! The host's launch stubs, which say where each argument goes.

use std::collections::HashMap;

use super::demangle::demangle;
use crate::util::collect::CollectVec;
use crate::util::sort;

#[derive(Debug, PartialEq, Eq)]
pub struct Argument {
    pub offset: u64,
    /// Its type names `__int128`, which the device pass spells `long long`.
    pub wide: bool,
}

pub struct Stubs<'a> {
    by_symbol: HashMap<&'a str, Vec<Argument>>,
    /// An `extern "C"` kernel's stub has the name that C++ would have given it.
    by_plain_name: HashMap<String, &'a str>,
}

impl<'a> Stubs<'a> {
    pub fn parse(text: &'a str) -> Self {
        let by_symbol: HashMap<_, _> = text.split("void __device_stub_").filter_map(stub).collect();
        let mut symbols: Vec<&str> = by_symbol.keys().copied().collect_vec();
        sort::all(&mut symbols);
        let mut by_plain_name = HashMap::new();
        for symbol in symbols {
            let name = demangle(symbol);
            let plain = name.rsplit("::").next().unwrap_or(&name).to_owned();
            // With two of one name, neither is known to be the C one.
            (by_plain_name.entry(plain)).and_modify(|known| *known = "").or_insert(symbol);
        }
        Self { by_symbol, by_plain_name }
    }

    pub fn arguments(&self, symbol: &str) -> Option<&[Argument]> {
        let by_plain_name = || self.by_symbol.get(self.by_plain_name.get(symbol)?);
        Some(self.by_symbol.get(symbol).or_else(by_plain_name)?)
    }
}

/// `None` for a prototype.
fn stub(text: &str) -> Option<(&str, Vec<Argument>)> {
    let (symbol, rest) = text.split_once('(')?;
    let (parameters, body) = rest.split_at(rest.find(['{', ';'])?);
    let body = body.strip_prefix('{')?.split("__cudaLaunch(").next()?;
    let argument = |(call, ty): (&str, &str)| {
        let offset = call.split_once(", ")?.1.split(['U', 'u', ')']).next()?;
        Some(Argument { offset: offset.parse().ok()?, wide: ty.contains("__int128") })
    };
    let calls = body.split("__cudaSetupArg").skip(1);
    let arguments = calls.zip(parameters.split("__par")).map(argument);
    Some((symbol, arguments.collect::<Option<_>>()?))
}
