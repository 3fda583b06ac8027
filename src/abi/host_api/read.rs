//! The compiler's answers, as the functions that can be declared and those that cannot.

use std::collections::{BTreeSet, HashMap};

use super::ffi::FfiRules;
use super::probe::{ALIASES, Asked, FIRST_FUNCTION, Probe, SPELLED};
use crate::abi::cxx::Item;
use crate::abi::signature::{
    ANONYMOUS, Enumeration, Function, Kernel, Layout, Parameter, Records, Scalar, Signatures, Type,
    base_name, enumerators, is_toolkit_type,
};
use crate::util::collect::CollectVec;
use crate::util::sort;
use crate::util::text::{join, truncate};

const ANSWER: &str = "13cubuild_probe6answerI";

/// What the compiler says of the innermost type, in the order of `questions.ii`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TypeClass {
    Other,
    Plain,
    Class,
    Enum,
    Wide,
    Member,
}

struct Answer {
    kind: TypeClass,
    ty: Type,
    /// The type as C++ spells it.
    spelled: String,
    is_complex: bool,
}

impl Answer {
    /// With the numbers of its item and slot.
    fn of(kernel: &Kernel) -> Option<([u64; 2], Self)> {
        let numbers = kernel.symbol.split_once(ANSWER)?.1.split('E').take(3);
        let numbers: Option<Vec<u64>> =
            numbers.map(|number| number.strip_prefix("Ly")?.parse().ok()).collect();
        let [item, slot, kind] = numbers?.try_into().ok()?;
        let kind = *[
            TypeClass::Other,
            TypeClass::Plain,
            TypeClass::Class,
            TypeClass::Enum,
            TypeClass::Wide,
            TypeClass::Member,
        ]
        .get(kind as usize)?;
        let Type::Pointer { to, .. } = &kernel.parameters.first()?.ty else { return None };
        let mut ty = (**to).clone();
        if kind == TypeClass::Wide {
            ty.widen();
        }
        let spelled = kernel.name.splitn(4, ", ").nth(3).and_then(|rest| rest.strip_suffix('>'));
        // After the three numbers comes the type, in which `C` is `_Complex`.
        let mangled = kernel.symbol.split_once(ANSWER)?.1.splitn(4, 'E').nth(3)?;
        Some((
            [item, slot],
            Self {
                kind,
                ty,
                spelled: spelled.unwrap_or("?").to_owned(),
                is_complex: mangled.starts_with('C'),
            },
        ))
    }
}

/// Takes the answers out of `host`, which was read from `lowered`. Of the records that would be
/// declared, `unconfirmed` picks those that must not be.
pub fn read(
    probe: &Probe<'_>,
    host: &mut Signatures,
    lowered: &str,
    unconfirmed: &mut dyn FnMut(&Records) -> Vec<String>,
) -> Signatures {
    let answers: Vec<([u64; 2], Answer)> = host.kernels.iter().filter_map(Answer::of).collect_vec();
    let spelled = host.kernels.extract_if(.., |kernel| kernel.symbol.starts_with(SPELLED));
    let spelled: HashMap<_, _> = spelled.map(|kernel| (kernel.symbol, kernel.parameters)).collect();
    host.kernels.retain(|kernel| !kernel.symbol.contains(ANSWER));
    let (of_types, mut slots): (Vec<_>, Vec<_>) =
        answers.into_iter().partition(|([item, _], _)| *item == 0);
    let of_types: Vec<Answer> = of_types.into_iter().map(|(_, answer)| answer).collect_vec();
    sort::by_key(&mut slots, |(key, _)| *key);
    let between = |start: [u64; 2], end: [u64; 2]| {
        let place = |bound| slots.partition_point(|(key, _)| *key < bound);
        slots[place(start)..place(end)].iter().map(|(_, answer)| answer)
    };

    let is_plain = of_types.iter().filter_map(|answer| match &answer.ty {
        Type::Record(name) if answer.kind != TypeClass::Other => {
            Some((name.as_str(), answer.kind == TypeClass::Plain))
        }
        _ => None,
    });
    let rules = FfiRules::new(&host.records, is_plain.collect());
    let declare = || {
        let mut api = Signatures::default();
        for (number, asked) in (FIRST_FUNCTION..).zip(&probe.functions) {
            let answers: Vec<&Answer> = between([number, 0], [number + 1, 0]).collect_vec();
            match function(asked, &answers, spelled.get(&format!("{SPELLED}{number}")), &rules) {
                Ok(function) => api.functions.push(function),
                Err(reason) => api.refused.push((asked.name.clone(), reason)),
            }
        }
        api.records =
            rules.visible_records(&api, &|name| probe.is_own(name) || is_toolkit_type(name));
        api
    };
    let mut api = declare();
    let refused = unconfirmed(&api.records);
    if !refused.is_empty() {
        rules.refuse(refused);
        api = declare();
    }
    api.enums = enums(probe, &of_types, lowered);
    api.prune_records();
    // Each record's alias: the first that the functions name.
    let mut aliases = HashMap::new();
    for (slot, (item, name)) in (0..).zip(&probe.types) {
        let answer = between([ALIASES, slot], [ALIASES, slot + 1]).next();
        if let Some(Type::Record(record)) = answer.map(|answer| &answer.ty) {
            let known: &mut Option<String> = aliases.entry(record).or_default();
            *known = known.take().or_else(|| alias(probe, item, name, record));
        }
    }
    let new_names = api.records.iter().filter_map(|(name, record)| {
        let new_name = match probe.is_own(name) {
            true => aliases.get(name)?.clone()?,
            // The header must not define what the toolkit's or the system's headers do.
            false if record.layout.is_none() => return None,
            false if is_toolkit_type(name) => format!("cuda::{}", name.trim_start_matches('_')),
            false => format!("foreign::{name}"),
        };
        Some((name.clone(), new_name))
    });
    let mut taken: BTreeSet<String> = api.records.keys().cloned().collect();
    let new_names: HashMap<_, _> = new_names.filter(|(_, new)| taken.insert(new.clone())).collect();
    api.rename_records(&|name| {
        if let Some(new) = new_names.get(name) {
            new.clone_into(name);
        }
    });
    api
}

/// What the project calls an instance of a template, or a C struct that it names twice.
fn alias(probe: &Probe<'_>, item: &Item, name: &str, record: &str) -> Option<String> {
    (item.head.alias && item.class.is_none()).then_some(())?;
    if !item.is_class() {
        return record.contains('<').then(|| name.trim_start_matches("::").to_owned());
    }
    let is_pointer = probe.outline.text(item.trailer.start) == "*";
    Some(format!("{}{}", item.scope, item.head.names.get(1).filter(|_| !is_pointer)?))
}

fn enums(probe: &Probe<'_>, answers: &[Answer], lowered: &str) -> Vec<Enumeration> {
    let own = || {
        answers
            .iter()
            .filter(|answer| answer.kind == TypeClass::Enum && probe.is_own(&answer.spelled))
    };
    let names: Vec<&str> = own().map(|answer| answer.spelled.as_str()).collect_vec();
    if names.is_empty() {
        return Vec::new();
    }
    let mut values = enumerators(lowered, &names);
    let enumeration = |answer: &Answer| {
        let (Type::Scalar(integer), name) =
            (&answer.ty, answer.spelled.replace(&format!("{ANONYMOUS}::"), ""))
        else {
            return None;
        };
        let items =
            probe.outline.named(base_name(&name)).iter().map(|index| &probe.outline.items[*index]);
        let is_scoped = items.flat_map(|item| item.signature()).any(|at| {
            probe.outline.text(at) == "enum"
                && matches!(probe.outline.text(at + 1), "class" | "struct")
        });
        let scope = if is_scoped {
            format!("{name}::")
        } else {
            name.strip_suffix(base_name(&name))?.to_owned()
        };
        let values = values
            .remove(&answer.spelled)?
            .into_iter()
            .map(|(each, value)| (format!("{scope}{each}"), value));
        Some(Enumeration { integer: *integer, values: values.collect_vec(), name })
    };
    own().filter_map(enumeration).collect_vec()
}

/// Takes from `spelled`, the function's type, which of its integers are `size_t` and its like.
fn respell(function: &mut Function, spelled: &Type) {
    let Type::Function { parameters, returns } = spelled else { return };
    let bits = |ty: &Type| ty.to_string().replace("usize", "u64").replace("isize", "i64");
    // A result that is returned through a hidden first parameter would shift the rest.
    let own = function
        .parameters
        .iter_mut()
        .map(|parameter| &mut parameter.ty)
        .rev()
        .zip(parameters.iter().rev());
    for (own, spelled) in own.chain([(&mut function.returns, &**returns)]) {
        if bits(own) == bits(spelled) {
            *own = spelled.clone();
        }
    }
}

/// `answers` are for its result and each of its parameters. `spelled` holds a pointer to it, unless
/// the compiler rejected the question.
fn function(
    asked: &Asked,
    answers: &[&Answer],
    spelled: Option<&Vec<Parameter>>,
    rules: &FfiRules,
) -> Result<Function, String> {
    if let Some(convention) = asked.convention {
        return Err(format!("it, or a callback of its, has the calling convention `{convention}`"));
    }
    if asked.is_variadic {
        return Err("it takes `...`, whose types are not known".to_owned());
    }
    if let Some(label) = asked.label.as_ref().filter(|label| !Function::is_symbol(label)) {
        return Err(format!("its `asm` label, `{}`, is no plain symbol", truncate(label)));
    }
    let Some((returns, parameters)) = answers.split_first() else {
        let lines = asked.text.lines().filter(|line| !line.starts_with('#'));
        let text = truncate(&join(lines.flat_map(str::split_ascii_whitespace), " "));
        return Err(match asked.declared.and(spelled) {
            Some(_) => format!(
                "`{text}` has other parameters than its `extern \"C\"` declaration, so it is a C++ function"
            ),
            None => format!(
                "a type in `{text}` cannot be described: pass a vector or a `__float128` behind a `void *`, and give an unnamed struct a name"
            ),
        });
    };
    // Names are only labels, so they are not trusted unless their count is right.
    let named = asked.parameters.len() == parameters.len();
    let name =
        |index: usize| if named { asked.parameters[index].clone() } else { format!("arg{index}") };
    let crosses = |what: String, answer: &Answer| {
        let in_callback = matches!(answer.ty.innermost(), Type::Function { .. });
        let verdict = match (&answer.ty, answer.kind) {
            (_, TypeClass::Member) => Err("it points to a member of a class".to_owned()),
            _ if answer.is_complex => {
                Err("Rust has no such number; pass a struct of its two parts".to_owned())
            }
            (Type::Void, _) if answer.spelled == "void" => Ok(()),
            (Type::Scalar(Scalar::F16 | Scalar::Bf16), TypeClass::Other) => {
                Err("Rust has no such number".to_owned())
            }
            _ if in_callback
                && (asked.text.contains("int128") || answer.spelled.contains("int128")) =>
            {
                Err("the compiler does not say which of a callback's integers have 128 bits"
                    .to_owned())
            }
            (ty, _) => rules.by_value(ty),
        };
        let is_unknown_callback = matches!(&answer.ty, Type::Pointer { to, .. } if matches!(**to, Type::Opaque(Layout { size: 0, .. })));
        let name = match answer.spelled.as_str() {
            "?" if answer.is_complex => "a complex number".to_owned(),
            "?" if in_callback || is_unknown_callback => "a callback".to_owned(),
            "?" => "a type that is an extension of the compiler's".to_owned(),
            spelled => format!("`{spelled}`"),
        };
        verdict
            .map(|()| answer.ty.clone())
            .map_err(|why| format!("{what} is {name}, and {}", why.replacen(&name, "that", 1)))
    };
    let parameter = |(index, answer): (usize, &&Answer)| {
        Ok(Parameter {
            ty: crosses(format!("its parameter `{}`", name(index)), answer)?,
            name: name(index),
        })
    };
    let mut function = Function {
        name: asked.name.clone(),
        symbol: asked.label.clone().unwrap_or_default(),
        returns: crosses("its result".to_owned(), returns)?,
        parameters: parameters.iter().enumerate().map(parameter).collect::<Result<_, String>>()?,
    };
    for pointer in spelled.into_iter().flatten() {
        respell(&mut function, pointer.ty.innermost());
    }
    Ok(function)
}
