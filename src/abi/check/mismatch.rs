//! What two passes disagree on, by the compiler's output alone.

use std::collections::{BTreeSet, HashMap};

use super::finding::FindingKind;
use super::layout::{Clash, Layouts, describe, is_per_side_type, is_reshaped};
use crate::abi::signature::{
    Kernel, Parameter, Scalar, Signatures, Type, argument_offsets, base_name,
};
use crate::util::collect::CollectVec;
use crate::util::text::{join, truncate};

/// One pass's name in a sentence, and what the compiler made of it.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub name: &'a str,
    pub signatures: &'a Signatures,
}

pub struct Mismatch {
    pub kind: FindingKind,
    pub message: String,
    /// The kernel or the variable, as C++ names it.
    pub subject: String,
    /// The parameter that leads to the clash.
    pub parameter: Option<String>,
    pub clash: Option<Clash>,
}

impl Mismatch {
    pub fn new(kind: FindingKind, subject: &str, message: String) -> Self {
        Self { kind, message, subject: subject.to_owned(), parameter: None, clash: None }
    }

    pub fn is_further(&self) -> bool {
        self.clash.as_ref().is_some_and(|clash| clash.is_further)
    }
}

/// Kernels and variables that both sides have, and disagree on.
pub fn between(sides: [Side; 2]) -> Vec<Mismatch> {
    let [ours, theirs] = sides.map(|side| side.signatures);
    let mut found = Vec::new();
    let same_records = ours.records == theirs.records;
    for (kernel, partner) in partners(ours, theirs) {
        let partner =
            partner.filter(|partner| !same_records || partner.parameters != kernel.parameters);
        found.extend(partner.into_iter().flat_map(|partner| kernels(sides, [kernel, partner])));
    }
    let by_name: HashMap<_, _> = theirs.symbols.iter().map(|each| (&each.name, each)).collect();
    for symbol in &ours.symbols {
        let Some(partner) = by_name.get(&symbol.name) else {
            continue;
        };
        let sizes = [symbol.ty.layout(&ours.records), partner.ty.layout(&theirs.records)];
        let resized = matches!(sizes, [Some(a), Some(b)] if a.size != b.size);
        let clashes = Layouts::compare([&ours.records, &theirs.records], [&symbol.ty, &partner.ty]);
        let what = format!("the device variable `{}`", truncate(&symbol.name));
        // `uint64_t[4]` against `uint32_t[8]` is allowed, and `float` against `int` is not.
        let clashes = clashes.into_iter().filter(|clash| {
            resized
                || clash.record.is_some()
                || is_reshaped([&symbol.ty, &partner.ty])
                || is_float(&symbol.ty) != is_float(&partner.ty)
        });
        found.extend(
            clashes.map(|clash| mismatch(sides, FindingKind::Symbol, &symbol.name, &what, clash)),
        );
    }
    found
}

fn is_float(ty: &Type) -> bool {
    matches!(ty.innermost(), Type::Scalar(Scalar::F32 | Scalar::F64))
}

/// The kernels of the first side that the second lacks.
pub fn missing(sides: [Side; 2]) -> Vec<Mismatch> {
    let [ours, theirs] = sides.map(|side| side.signatures);
    let spare = unmatched(theirs, ours);
    let report = |kernel: &Kernel| {
        let sibling = spare.iter().find(|each| base_name(&each.name) == base_name(&kernel.name));
        let instead = sibling.map_or("no such kernel".to_owned(), |each| {
            format!("`{}` instead", truncate(&each.name))
        });
        let message = format!(
            "{} launches `{}`, but {} has {instead}",
            sides[0].name,
            truncate(&kernel.name),
            sides[1].name
        );
        Mismatch::new(FindingKind::MissingKernel, &kernel.name, message)
    };
    unmatched(ours, theirs).into_iter().map(report).collect_vec()
}

/// Our kernels that have no partner among theirs.
pub fn unmatched<'a>(ours: &'a Signatures, theirs: &Signatures) -> Vec<&'a Kernel> {
    let alone = partners(ours, theirs).into_iter().filter(|(_, partner)| partner.is_none());
    alone.map(|(kernel, _)| kernel).collect_vec()
}

/// The kernels that take the same bytes on both sides, under different symbols. The host looks
/// for one symbol in every image.
pub fn renamed(sides: [Side; 2]) -> Vec<Mismatch> {
    let report = |(kernel, partner): (&Kernel, Option<&Kernel>)| {
        let partner = partner.filter(|partner| partner.symbol != kernel.symbol)?;
        let message = format!(
            "the kernel `{}` is `{}` in {} and `{}` in {}, so one image lacks what the host launches",
            truncate(&kernel.name),
            truncate(&kernel.symbol),
            sides[0].name,
            truncate(&partner.symbol),
            sides[1].name,
        );
        Some(Mismatch::new(FindingKind::MissingKernel, &kernel.name, message))
    };
    partners(sides[0].signatures, sides[1].signatures).into_iter().filter_map(report).collect_vec()
}

/// Each of our kernels with theirs: by symbol, or else by name, as other parameters change the symbol.
fn partners<'a, 'b>(
    ours: &'a Signatures,
    theirs: &'b Signatures,
) -> Vec<(&'a Kernel, Option<&'b Kernel>)> {
    let our_symbols: BTreeSet<&str> =
        ours.kernels.iter().map(|kernel| kernel.symbol.as_str()).collect();
    let by_symbol: HashMap<&str, _> =
        theirs.kernels.iter().map(|kernel| (kernel.symbol.as_str(), kernel)).collect();
    let mut spare: Vec<_> = theirs
        .kernels
        .iter()
        .filter(|each| !our_symbols.contains(each.symbol.as_str()))
        .collect_vec();
    let partner = |kernel: &'a Kernel| {
        let same = by_symbol.get(kernel.symbol.as_str()).copied();
        let by_name = || {
            // Overloads share a name, and their parameters' names tell them apart.
            let names = |of: &Kernel| join(of.parameters.iter().map(|each| &each.name), " ");
            let namesakes = (0..spare.len()).filter(|index| spare[*index].name == kernel.name);
            let best = namesakes.min_by_key(|index| names(spare[*index]) != names(kernel))?;
            Some(spare.remove(best))
        };
        (kernel, same.or_else(by_name))
    };
    ours.kernels.iter().map(partner).collect_vec()
}

fn kernels(sides: [Side; 2], kernels: [&Kernel; 2]) -> Vec<Mismatch> {
    let records = sides.map(|side| &side.signatures.records);
    let name = &kernels[0].name;
    if kernels[0].parameters.len() != kernels[1].parameters.len() {
        let list =
            |kernel: &Kernel| join(kernel.parameters.iter().map(|each| describe(&each.ty)), ", ");
        let clash = Clash::new(kernels.map(|kernel| format!("`({})`", truncate(&list(kernel)))));
        let what = format!("the parameter list of `{}`", truncate(name));
        return vec![mismatch(sides, FindingKind::Parameters, name, &what, clash)];
    }
    let pairs = || kernels[0].parameters.iter().zip(&kernels[1].parameters);
    let mut clashes = Vec::new();
    for (ours, theirs) in pairs() {
        clashes.extend(
            Layouts::compare(records, [&ours.ty, &theirs.ty])
                .into_iter()
                .map(|clash| (ours, clash)),
        );
    }
    if clashes.is_empty() {
        let offsets = [0, 1].map(|side| {
            argument_offsets(pairs().map_while(|(ours, theirs)| {
                let types = [&ours.ty, &theirs.ty];
                let side = if is_per_side_type(records, types) { 1 } else { side };
                types[side].layout(records[side])
            }))
        });
        clashes.extend(pairs().enumerate().find_map(|(index, (ours, _))| {
            // Two parameters of one type can change places.
            let named = kernels[1].parameters.iter().position(|each| each.name == ours.name);
            let places = [offsets[0].get(index)?, offsets[1].get(named.unwrap_or(index))?];
            let saw = places.map(|offset| format!("at offset {offset}"));
            (places[0] != places[1]).then(|| (ours, Clash { moved: true, ..Clash::new(saw) }))
        }));
    }
    let report = |(parameter, clash): (&Parameter, Clash)| {
        let what = format!("parameter `{}` of the kernel `{}`", parameter.name, truncate(name));
        let parameter = Some(parameter.name.clone());
        Mismatch { parameter, ..mismatch(sides, FindingKind::Parameters, name, &what, clash) }
    };
    clashes.into_iter().map(report).collect_vec()
}

/// `what` is the parameter or the variable, in words.
fn mismatch(
    sides: [Side; 2],
    kind: FindingKind,
    subject: &str,
    what: &str,
    clash: Clash,
) -> Mismatch {
    let saw =
        format!("{} in {} and {} in {}", clash.saw[0], sides[0].name, clash.saw[1], sides[1].name);
    let (kind, message) = match (&clash.record, &clash.field) {
        (Some([record, _]), Some(field)) => (
            FindingKind::Layout,
            format!("`{}::{field}` is {saw}; {what} reaches it", truncate(record)),
        ),
        (Some([record, _]), None) => {
            (FindingKind::Layout, format!("`{}` is {saw}; {what} reaches it", truncate(record)))
        }
        (None, _) => (kind, format!("{what} is {saw}")),
    };
    Mismatch { clash: Some(clash), ..Mismatch::new(kind, subject, message) }
}
