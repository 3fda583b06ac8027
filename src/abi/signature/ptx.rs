//! The entries and variables that a PTX module declares.

use super::types::{Layout, Space};

#[derive(Debug, Default)]
pub struct Module<'a> {
    pub entries: Vec<Entry<'a>>,
    pub variables: Vec<Variable<'a>>,
}

#[derive(Debug, Default)]
pub struct Entry<'a> {
    pub symbol: &'a str,
    pub parameters: Vec<Layout>,
    pub max_threads: Option<u32>,
    pub cluster: Option<[u32; 3]>,
}

#[derive(Debug)]
pub struct Variable<'a> {
    pub symbol: &'a str,
    pub layout: Layout,
    pub space: Space,
}

/// The error is the line that cannot be read.
pub fn parse(ptx: &str) -> Result<Module<'_>, &str> {
    let (mut module, mut end) = (Module::default(), 0);
    for line in ptx.split_inclusive('\n') {
        end += line.len();
        // Instructions are nearly all of the file.
        let line = line.trim_ascii_start();
        if !matches!(line.as_bytes(), [b'.', b'v' | b'w' | b'c' | b'e' | b'g', ..]) {
            continue;
        }
        let linkage =
            [".visible", ".weak", ".common"].iter().find_map(|word| line.strip_prefix(word));
        let declaration = linkage.unwrap_or(line).trim_ascii_start();
        let (directive, rest) = declaration.split_once(char::is_whitespace).unwrap_or_default();
        let space = match directive {
            ".entry" => {
                module.entries.extend(entry(&ptx[end - rest.len()..]).ok_or(line.trim_end())?);
                continue;
            }
            ".const" => Space::Constant,
            ".global" => Space::Global,
            _ => continue,
        };
        // Texture references and the like have no layout.
        if let Some((symbol, layout)) = storage(rest) {
            module.variables.push(Variable { symbol, layout, space });
        }
    }
    Ok(module)
}

/// Reads from after `.entry`, however it is spread over lines. The inner `None` is for a
/// declaration without a body.
fn entry(text: &str) -> Option<Option<Entry<'_>>> {
    let text = text.trim_start();
    let (symbol, mut rest) =
        text.split_at(text.find(|c: char| c.is_whitespace() || "({;".contains(c))?);
    let mut head = String::new();
    let has_body = loop {
        let (before, mark) = rest.split_at(rest.find(['{', ';', '/'])?);
        head.extend([before, " "]);
        rest = match mark.as_bytes() {
            [b'/', b'/', ..] => mark.split_once('\n')?.1,
            [b'/', b'*', ..] => mark.split_once("*/")?.1,
            [b';', ..] if before.contains(".pragma") => &mark[1..],
            _ => break mark.starts_with('{'),
        };
    };
    let (parameters, directives) = match head.trim_start().strip_prefix('(') {
        Some(list) => list.split_once(')')?,
        None => ("", head.as_str()),
    };
    let parameter = |text: &str| Some(storage(text.trim_start().strip_prefix(".param")?)?.1);
    let parameters = parameters.split(',').filter(|text| !text.trim().is_empty());
    let sizes = |name| directives.split('.').find_map(|text| dimensions(text.strip_prefix(name)?));
    let threads = sizes("maxntid").map(|sizes| sizes.into_iter().fold(1, u32::saturating_mul));
    Some(
        Some(Entry {
            symbol,
            parameters: parameters.map(parameter).collect::<Option<_>>()?,
            max_threads: threads,
            cluster: sizes("reqnctapercluster"),
        })
        .filter(|_| has_body),
    )
}

fn dimensions(text: &str) -> Option<[u32; 3]> {
    let mut sizes = [1; 3];
    for (size, word) in sizes.iter_mut().zip(text.split(',')) {
        *size = word.trim().parse().ok()?;
    }
    Some(sizes)
}

/// Reads `.align 8 .b8 name[16]` or `.u64 .ptr .align 1 name`.
fn storage(text: &str) -> Option<(&str, Layout)> {
    let (mut align, mut element) = (None, None);
    let mut words = text.split_ascii_whitespace();
    let name = loop {
        match words.next()? {
            ".align" => {
                let stated: u64 = words.next()?.parse().ok()?;
                // After the type, it describes what a pointer points to.
                if element.is_none() {
                    align = Some(stated);
                }
            }
            word if word.starts_with('.') => {
                let bits = word[1..].strip_prefix(['b', 'u', 's', 'f']);
                element = element.or(bits.and_then(|bits| bits.parse::<u64>().ok()));
            }
            word => break word.trim_end_matches([',', ';']),
        }
    };
    let element = element? / 8;
    let (name, length) = match name.split_once('[') {
        Some((name, length)) => (name, length.strip_suffix(']')?.parse().ok()?),
        None => (name, 1),
    };
    let layout = Layout { size: element.checked_mul(length)?, align: align.unwrap_or(element) };
    layout.align.is_power_of_two().then_some((name, layout))
}
