//! C++ names as identifiers that C, C++ and Rust all take, so that both files use the same.

use std::collections::{BTreeMap, BTreeSet};

use crate::abi::identifiers::{CXX_KEYWORDS, RUST_PRIMITIVES, Scope, is_listed};
use crate::abi::shape::{Content, Member};
use crate::abi::signature::{ANONYMOUS, Parameter, Signatures};
use crate::util::collect::CollectVec;
use crate::util::sort;

/// What C reserves beyond C++.
const C_KEYWORDS: &str = "restrict typeof";
/// The types and macros that the header itself uses or gets.
const IN_HEADER: &str = "bool int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t \
    __int128_t __uint128_t size_t ptrdiff_t NULL offsetof linux unix";

pub struct Names {
    /// Records and enums, by their C++ names.
    pub types: BTreeMap<String, String>,
    /// For each enum, its values.
    pub values: Vec<Vec<String>>,
    /// In Rust. In C a function has its own.
    pub functions: Vec<String>,
}

impl Names {
    pub fn new(api: &Signatures) -> Self {
        let mut scope = Scope::new(&[RUST_PRIMITIVES, C_KEYWORDS, "core"]);
        let functions =
            api.functions.iter().map(|function| scope.claim(&function.name)).collect_vec();
        let mut types: Vec<&str> = api
            .records
            .keys()
            .chain(api.enums.iter().map(|each| &each.name))
            .map(String::as_str)
            .collect_vec();
        // A name that is an identifier as it stands is not given away to one that is not.
        sort::by_key(&mut types, |name| flat(name) != **name);
        let types = types
            .into_iter()
            .map(|name| (name.to_owned(), claim(&mut scope, &flat(name))))
            .collect();
        let mut values = |values: &[(String, i128)]| {
            values.iter().map(|(name, _)| claim(&mut scope, &flat(name))).collect_vec()
        };
        Self {
            types,
            values: api.enums.iter().map(|each| values(&each.values)).collect_vec(),
            functions,
        }
    }

    pub fn of(&self, name: &str) -> &str {
        self.types.get(name).map_or("_", String::as_str)
    }
}

/// Each name that one of the Rust module's own `types` or `values` hides, with a free one for it.
pub fn aliases(api: &Signatures, [types, values]: [Vec<&str>; 2]) -> Vec<(String, String)> {
    let names = Names::new(api);
    let own_values = || names.values.iter().flatten().chain(&names.functions);
    let own = names.types.values().chain(own_values()).map(String::as_str);
    let mut taken: BTreeSet<String> =
        own.chain(types.iter().chain(&values).copied()).map(str::to_owned).collect();
    let hidden = (names.types.values().filter(|name| types.contains(&name.as_str())))
        .chain(own_values().filter(|name| values.contains(&name.as_str())));
    let alias = |name: &String| {
        let mut alias = format!("{name}_");
        while !taken.insert(alias.clone()) {
            alias.push('_');
        }
        (name.clone(), alias)
    };
    hidden.map(alias).collect_vec()
}

pub fn of_members(members: &[Member]) -> Vec<String> {
    let mut scope = Scope::new(&[C_KEYWORDS]);
    let name = |member: &Member| match member.content {
        Content::Field(field) => claim(&mut scope, &field.name),
        _ => scope.claim(&format!("_padding_{}", member.offset)),
    };
    members.iter().map(name).collect_vec()
}

pub fn of_parameters(parameters: &[Parameter]) -> Vec<String> {
    let mut scope = Scope::new(&[C_KEYWORDS]);
    parameters.iter().map(|parameter| claim(&mut scope, &parameter.name)).collect_vec()
}

fn claim(scope: &mut Scope, name: &str) -> String {
    match is_listed(&[CXX_KEYWORDS, IN_HEADER], name) {
        true => scope.claim(&format!("{name}_")),
        false => scope.claim(name),
    }
}

/// `ns::Limbs<float*, 8>` is `ns_Limbs_float_ptr_8`.
pub fn flat(name: &str) -> String {
    let name = name.replace(ANONYMOUS, "").replace('*', " ptr").replace('-', " neg");
    let words =
        name.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    crate::util::text::join(words, "_")
}
