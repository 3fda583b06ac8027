//! The text form of [`Signatures`], for the cache and for the signatures file.
//!
//! ```text
//! kernel scale<float>
//!   param points: *mut `Point`
//! struct Point
//!   layout 8 4
//!   field 0 x: [f32; 2]
//! ```

use std::fmt::{self, Display};
use std::str::FromStr;

use super::types::{
    Enumeration, Field, Function, Kernel, Layout, Parameter, Record, Records, Scalar, Signatures,
    Space, Symbol, Type,
};
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::text::{join, truncate};

pub(super) const FORMAT: &str = "cubuild-signatures";
const VERSION: &str = "1";
const MAX_DEPTH: usize = 64;

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Scalar(scalar) => f.write_str(scalar.name()),
            Self::Pointer { to, constant: true } => write!(f, "*const {to}"),
            Self::Pointer { to, .. } => write!(f, "*mut {to}"),
            Self::Array { of, length } => write!(f, "[{of}; {length}]"),
            Self::Record(name) => write!(f, "`{name}`"),
            Self::Opaque(layout) => write!(f, "opaque {} {}", layout.size, layout.align),
            Self::Function { parameters, returns } => {
                write!(f, "fn({}) -> {returns}", join(parameters, ", "))
            }
        }
    }
}

impl Display for Signatures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_header(f)?;
        write_items(self, f)
    }
}

impl FromStr for Signatures {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        from_lines(&lines(text)?)
    }
}

pub(super) fn write_header(f: &mut fmt::Formatter<'_>) -> fmt::Result {
    writeln!(f, "{FORMAT} {VERSION}")
}

/// A line that is neither blank nor a comment.
pub(super) struct Line<'a> {
    number: usize,
    pub keyword: &'a str,
    pub rest: &'a str,
}

impl Line<'_> {
    pub fn unreadable(&self) -> Error {
        let text = truncate(format!("{} {}", self.keyword, self.rest).trim_end());
        Error::new(format!("line {} cannot be read: `{text}`", self.number))
    }
}

/// The lines after the header.
pub(super) fn lines(text: &str) -> Result<Vec<Line<'_>>> {
    let numbered = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    let mut lines = numbered.filter_map(|(number, line)| {
        let line = line.trim();
        let (keyword, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let rest = rest.trim_start();
        (!line.is_empty() && !line.starts_with('#')).then_some(Line { number, keyword, rest })
    });
    match lines.next().map(|line| (line.keyword, line.rest)) {
        Some((FORMAT, VERSION)) => Ok(lines.collect_vec()),
        Some((FORMAT, version)) => Err(Error::new(format!(
            "its format is version {}, and this cubuild reads version {VERSION}",
            truncate(version)
        ))),
        _ => Err(Error::new(format!("it does not begin with `{FORMAT} {VERSION}`"))),
    }
}

pub(super) fn write_items(all: &Signatures, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let parameters = |f: &mut fmt::Formatter<'_>, parameters: &[Parameter]| {
        let mut each = parameters.iter();
        each.try_for_each(|each| writeln!(f, "  param {}: {}", each.name, each.ty))
    };
    let property = |f: &mut fmt::Formatter<'_>, keyword: &str, value: &str| match value {
        "" => Ok(()),
        _ => writeln!(f, "  {keyword} {value}"),
    };
    for kernel in &all.kernels {
        writeln!(f, "kernel {}", kernel.name)?;
        property(f, "symbol", &kernel.symbol)?;
        property(f, "archs", &kernel.archs.join(" "))?;
        property(f, "max-threads", &join(kernel.max_threads, ""))?;
        property(f, "cluster", &join(kernel.cluster.iter().flatten(), " "))?;
        parameters(f, &kernel.parameters)?;
    }
    for symbol in &all.symbols {
        let space = match symbol.space {
            Space::Constant => "constant",
            Space::Global => "global",
        };
        writeln!(f, "{space} {}: {}", symbol.name, symbol.ty)?;
        property(f, "symbol", &symbol.symbol)?;
        property(f, "archs", &symbol.archs.join(" "))?;
        if symbol.read_only {
            writeln!(f, "  read-only")?;
        }
    }
    for function in &all.functions {
        writeln!(f, "function {}: {}", function.name, function.returns)?;
        property(f, "symbol", &function.symbol)?;
        parameters(f, &function.parameters)?;
    }
    for (name, reason) in &all.refused {
        writeln!(f, "refused {name}: {reason}")?;
    }
    for enumeration in &all.enums {
        writeln!(f, "enum {}: {}", enumeration.name, enumeration.integer.name())?;
        for (name, value) in &enumeration.values {
            writeln!(f, "  value {name}: {value}")?;
        }
    }
    for (name, record) in &all.records {
        let keyword = if record.is_union { "union" } else { "struct" };
        writeln!(f, "{keyword} {name}")?;
        if let Some(Layout { size, align }) = record.layout {
            writeln!(f, "  layout {size} {align}")?;
        }
        for field in &record.fields {
            let bits = field.bits.map(|(first, width)| format!(" {first} {width}"));
            let place = format!("{}{}", field.offset, bits.unwrap_or_default());
            writeln!(f, "  field {place} {}: {}", field.name, field.ty)?;
        }
    }
    Ok(())
}

pub(super) fn from_lines(lines: &[Line<'_>]) -> Result<Signatures> {
    let mut signatures = Signatures::default();
    let mut owner = None;
    for line in lines {
        if open(&mut signatures, line).is_some() {
            owner = Some(line);
        } else if owner.and_then(|owner| describe(&mut signatures, owner, line)).is_none() {
            return Err(line.unreadable());
        }
    }
    signatures.prune_records();
    check_layouts(&signatures)?;
    Ok(signatures)
}

/// Reads a line that begins an item.
fn open(all: &mut Signatures, line: &Line<'_>) -> Option<()> {
    let name = Some(line.rest).filter(|name| is_name(name));
    match line.keyword {
        "kernel" => all.kernels.push(Kernel { name: name?.to_owned(), ..Kernel::default() }),
        "constant" | "global" => {
            let Parameter { name, ty } = typed(line.rest)?;
            all.symbols.push(Symbol {
                name,
                symbol: String::new(),
                ty,
                space: match line.keyword {
                    "constant" => Space::Constant,
                    _ => Space::Global,
                },
                read_only: false,
                archs: Vec::new(),
            });
        }
        "function" => {
            let Parameter { name, ty } = typed(line.rest)?;
            let (symbol, parameters) = Default::default();
            all.functions.push(Function { name, symbol, parameters, returns: ty });
        }
        "refused" => {
            let (name, reason) = line.rest.split_once(": ")?;
            all.refused.push((name.to_owned(), reason.to_owned()));
        }
        "enum" => {
            let Parameter { name, ty: Type::Scalar(integer) } = typed(line.rest)? else {
                return None;
            };
            all.enums.push(Enumeration { name, integer, values: Vec::new() });
        }
        "struct" | "union" => {
            let record = Record { is_union: line.keyword == "union", ..Record::default() };
            all.records.insert(name?.to_owned(), record);
        }
        _ => return None,
    }
    Some(())
}

/// Reads a line about the item that `owner` began.
fn describe(all: &mut Signatures, owner: &Line<'_>, line: &Line<'_>) -> Option<()> {
    let words = || line.rest.split_whitespace().map(str::to_owned).collect_vec();
    let kernel = all.kernels.last_mut();
    let symbol = all.symbols.last_mut();
    let record = all.records.get_mut(owner.rest);
    match (owner.keyword, line.keyword) {
        ("kernel", "symbol") => kernel?.symbol = line.rest.to_owned(),
        ("kernel", "archs") => kernel?.archs = words(),
        ("kernel", "max-threads") => kernel?.max_threads = Some(line.rest.parse().ok()?),
        ("kernel", "cluster") => kernel?.cluster = Some(numbers(line.rest)?),
        ("kernel", "param") => kernel?.parameters.push(typed(line.rest)?),
        ("function", "symbol") if Function::is_symbol(line.rest) => {
            all.functions.last_mut()?.symbol = line.rest.to_owned();
        }
        ("function", "param") => all.functions.last_mut()?.parameters.push(typed(line.rest)?),
        ("enum", "value") => {
            let (name, value) = line.rest.split_once(": ")?;
            all.enums.last_mut()?.values.push((name.to_owned(), value.parse().ok()?));
        }
        ("constant" | "global", "symbol") => symbol?.symbol = line.rest.to_owned(),
        ("constant" | "global", "archs") => symbol?.archs = words(),
        ("constant" | "global", "read-only") => symbol?.read_only = true,
        ("struct" | "union", "layout") => record?.layout = Some(layout(line.rest)?),
        ("struct" | "union", "field") => record?.fields.push(field(line.rest)?),
        _ => return None,
    }
    Some(())
}

/// Refuses what no compiler would have written, so that generators can rely on it.
fn check_layouts(all: &Signatures) -> Result<()> {
    let sized = |ty: &Type| ty.layout(&all.records).is_some();
    let kernels = all.kernels.iter();
    let kernels = kernels.filter(|kernel| !kernel.parameters.iter().all(|p| sized(&p.ty)));
    let symbols = all.symbols.iter().filter(|symbol| !sized(&symbol.ty));
    let records = all.records.iter();
    let records = records.filter(|(_, record)| !holds_its_fields(record, &all.records));
    let mut names = (kernels.map(|kernel| &kernel.name))
        .chain(symbols.map(|symbol| &symbol.name))
        .chain(records.map(|(name, _)| name));
    names.next().map_or(Ok(()), |name| {
        Err(Error::new(format!("the sizes in `{}` do not add up", truncate(name))))
    })
}

fn holds_its_fields(record: &Record, records: &Records) -> bool {
    let mut end = 0;
    record.fields.iter().all(|field| {
        let (Some(whole), Some(own)) = (record.layout, field.ty.layout(records)) else {
            return false;
        };
        let overlaps = field.offset < end && !record.is_union;
        end = field.offset.saturating_add(if field.bits.is_some() { 0 } else { own.size });
        !overlaps && end <= whole.size
    })
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_control() || c == '`')
}

fn numbers<T: FromStr, const N: usize>(text: &str) -> Option<[T; N]> {
    let numbers = text.split_whitespace().map(|word| word.parse().ok());
    numbers.collect::<Option<Vec<T>>>()?.try_into().ok()
}

fn layout(text: &str) -> Option<Layout> {
    let [size, align]: [u64; 2] = numbers(text)?;
    align.is_power_of_two().then_some(Layout { size, align })
}

fn typed(text: &str) -> Option<Parameter> {
    let (name, ty) = text.split_once(": ").filter(|(name, _)| is_name(name))?;
    Some(Parameter { name: name.to_owned(), ty: parse_type(ty, 0)? })
}

fn field(text: &str) -> Option<Field> {
    let Parameter { name, ty } = typed(text)?;
    let (place, name) = name.rsplit_once(' ')?;
    let (offset, bits) = match numbers(place) {
        Some([offset, first, width]) => (offset, Some((first, width))),
        None => (place.trim().parse().ok()?, None),
    };
    Some(Field { name: name.to_owned(), ty, offset, bits })
}

/// Where the first of a function type's parameters ends.
fn parameter_end(text: &str) -> Option<usize> {
    let (mut depth, mut quoted) = (0_usize, false);
    text.bytes().position(|byte| {
        match byte {
            b'`' => quoted = !quoted,
            _ if quoted => {}
            b',' | b')' if depth == 0 => return true,
            b'(' => depth += 1,
            b')' => depth -= 1,
            _ => {}
        }
        false
    })
}

fn parse_type(text: &str, depth: usize) -> Option<Type> {
    let text = text.trim();
    let inner = |text| (depth < MAX_DEPTH).then(|| parse_type(text, depth + 1).map(Box::new))?;
    if let Some(name) = text.strip_prefix('`') {
        let name = name.strip_suffix('`').filter(|name| is_name(name))?;
        return Some(Type::Record(name.to_owned()));
    }
    if let Some(array) = text.strip_prefix('[') {
        let (of, length) = array.strip_suffix(']')?.rsplit_once(';')?;
        let (of, length) = (inner(of)?, length.trim().parse().ok()?);
        return Some(Type::Array { of, length });
    }
    if let Some(mut rest) = text.strip_prefix("fn(") {
        let mut parameters = Vec::new();
        while !rest.starts_with(')') {
            let (parameter, after) = rest.split_at(parameter_end(rest)?);
            parameters.push(*inner(parameter)?);
            rest = after.strip_prefix(',').unwrap_or(after);
        }
        return Some(Type::Function { parameters, returns: inner(rest.strip_prefix(") -> ")?)? });
    }
    match text.split_once(' ') {
        Some((kind @ ("*const" | "*mut"), to)) => {
            Some(Type::Pointer { to: inner(to)?, constant: kind == "*const" })
        }
        Some(("opaque", rest)) => layout(rest).map(Type::Opaque),
        _ if text == "void" => Some(Type::Void),
        _ => Scalar::named(text).map(Type::Scalar),
    }
}
