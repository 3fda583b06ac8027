//! nvcc's command line, parsed once: each argument with its role and its values.

use super::options::{self, ATTACHED, Role, Spec, Takes, Tool};
use super::options_file::OptionsFiles;
use crate::error::{Error, Result};
use crate::util::collect::CollectVec;
use crate::util::text::{shell_word, truncate};
use crate::util::words;

/// One option with its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arg {
    pub role: Role,
    /// As it was typed, which is how nvcc gets it. Empty for what nvcc reads from a variable.
    pub words: Vec<String>,
    /// The items of its value. For a forwarder, the words that the tool gets, with the text of
    /// each file of flags in that file's place.
    pub values: Vec<String>,
    /// The files of flags that the tool will open itself.
    pub options_files: Vec<String>,
}

impl Arg {
    /// An option that cubuild adds.
    pub fn own(role: Role, option: &str, value: Option<&str>) -> Self {
        let word = value.map_or(option.to_owned(), |value| format!("{option}={value}"));
        Self::new(role, vec![word], value.into_iter().map(str::to_owned).collect_vec())
    }

    /// A flag that cubuild adds for the host compiler.
    pub fn for_host(flag: &str) -> Self {
        Self::new(Role::Forward(Tool::Host), for_host(flag).into(), vec![flag.to_owned()])
    }

    fn new(role: Role, words: Vec<String>, values: Vec<String>) -> Self {
        Self { role, words, values, options_files: Vec::new() }
    }

    /// The option as it was spelled, or the whole word if its value is attached.
    pub fn option(&self) -> &str {
        self.words.first().and_then(|word| word.split('=').next()).unwrap_or_default()
    }

    /// Its only value.
    pub fn value(&self) -> &str {
        self.values.first().map_or("", String::as_str)
    }

    /// For a message.
    pub fn text(&self) -> String {
        truncate(&self.words.join(" "))
    }
}

/// A host compiler's flag as nvcc must be given it: it splits at commas, then asks a shell.
/// nvcc.exe knows no escapes, and passes quotes on.
pub fn for_host(flag: &str) -> [String; 2] {
    if cfg!(windows) {
        return ["-Xcompiler".to_owned(), words::windows_word(flag)];
    }
    let escaped = shell_word(flag).replace('\\', r"\\").replace(',', r"\,").replace('"', "\\\"");
    ["-Xcompiler".to_owned(), escaped]
}

/// Parses flags as people type them, where one text can hold several.
pub fn parse(texts: &[String], files: &mut OptionsFiles<'_>) -> Result<Vec<Arg>> {
    files.begin();
    parse_words(&separate(texts), files)
}

/// The option that `word` starts with, and the value that it holds.
fn recognize(word: &str) -> Option<(&'static Spec, Option<&str>)> {
    let (option, value) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
    options::find(option).map(|spec| (spec, value)).or_else(|| {
        let (option, value) = word.split_at_checked(2)?;
        // `-tile-only` and `-Ofc` are options of their own in later releases.
        let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
        let fits = ATTACHED.contains(&option.strip_prefix('-')?)
            && (is_number || !matches!(option, "-t" | "-O"));
        Some((options::find(option).filter(|_| fits)?, Some(value)))
    })
}

/// Parses words as a shell has parted them.
pub fn parse_words(words: &[String], files: &mut OptionsFiles<'_>) -> Result<Vec<Arg>> {
    let (mut args, mut words) = (Vec::<Arg>::new(), words.iter());
    while let Some(word) = words.next() {
        let mut arg = Arg::new(Role::Unknown, vec![word.clone()], Vec::new());
        if let Some((Spec(_, _, takes, role), attached)) = recognize(word) {
            arg.role = *role;
            let value = match (takes, attached) {
                (Takes::Nothing, None) => None,
                (Takes::Nothing, Some(_)) => {
                    return Err(Error::new(format!("the flag `{}` takes no value", arg.option())));
                }
                (_, Some(value)) => Some(value),
                (_, None) => {
                    let lacking = || Error::new(format!("the flag `{word}` lacks its value"));
                    let value = words.next().ok_or_else(lacking)?;
                    arg.words.push(value.clone());
                    Some(value.as_str())
                }
            };
            arg.values = match value {
                Some(list) if *takes == Takes::List && *role != Role::Gencode => items(list, *role),
                value => value.into_iter().map(str::to_owned).collect_vec(),
            };
        } else if let Some(path) = word.strip_prefix('@') {
            (arg.role, arg.values) = (Role::OptionsFile, vec![path.to_owned()]);
        } else if word.starts_with('-') {
            arg.values.extend(word.split_once('=').map(|(_, value)| value.to_owned()));
        } else if let Some(last) = args.last_mut().filter(|last| last.role == Role::Unknown) {
            last.words.push(word.clone());
            last.values.push(word.clone());
            continue;
        } else {
            (arg.role, arg.values) = (Role::LinkInput, vec![word.clone()]);
        }
        match arg.role {
            Role::OptionsFile => {
                for path in &arg.values {
                    let words = files.nvidia_words(path)?;
                    args.extend(parse_words(&words, files)?);
                }
            }
            Role::Forward(tool) => args.push(forward(arg, tool, files)?),
            _ => args.push(arg),
        }
    }
    Ok(args)
}

/// nvcc parts a list at each comma outside double quotes. In paths, a backslash is no escape.
fn items(list: &str, role: Role) -> Vec<String> {
    let is_text = matches!(role, Role::Define | Role::Undefine | Role::Forward(_));
    let is_kept = cfg!(windows) && matches!(role, Role::Forward(_));
    let (mut items, mut item, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut chars = list.chars().peekable();
    while let Some(c) = chars.next() {
        is_quoted ^= c == '"';
        match c {
            '\\' if is_kept => item.extend([Some(c), chars.next_if_eq(&'"')].into_iter().flatten()),
            '\\' if is_text => item.extend(chars.next()),
            '"' if !is_text => {}
            ',' if !is_quoted => items.push(std::mem::take(&mut item)),
            _ => item.push(c),
        }
    }
    items.push(item);
    items.retain(|item| !item.is_empty());
    items
}

/// Finds the words that `tool` gets. nvcc joins the items, and a shell splits them again.
fn forward(mut arg: Arg, tool: Tool, files: &mut OptionsFiles<'_>) -> Result<Arg> {
    let split = if cfg!(windows) { words::split_windows } else { words::split };
    let words = split(&arg.values.join(" "));
    let words =
        words.ok_or_else(|| Error::new(format!("a quote is not closed in `{}`", arg.text())))?;
    let before = files.paths.len();
    if tool == Tool::Host {
        arg.values = files.host_words(&words)?;
        if files.paths.len() > before {
            arg.words = arg.values.iter().flat_map(|flag| for_host(flag)).collect_vec();
        }
    } else {
        arg.values = tool_words(&words, files)?;
        arg.options_files = files.paths[before..].to_vec();
    }
    Ok(arg)
}

/// The values of one option among another tool's `words`, where that tool spells it as nvcc does.
pub(super) fn values_among(words: &[String], role: Role) -> Vec<String> {
    let (mut values, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        if let Some((_, attached)) = recognize(word).filter(|(spec, _)| spec.3 == role) {
            let list = attached.or_else(|| words.next().map(String::as_str));
            values.extend(items(list.unwrap_or_default(), role));
        }
    }
    values
}

/// NVIDIA's other tools spell `--options-file` as nvcc does.
fn tool_words(words: &[String], files: &mut OptionsFiles<'_>) -> Result<Vec<String>> {
    let (mut expanded, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        let Some((Spec(.., Role::OptionsFile), attached)) = recognize(word) else {
            expanded.push(word.clone());
            continue;
        };
        let list = attached.or_else(|| words.next().map(String::as_str)).unwrap_or_default();
        for path in items(list, Role::OptionsFile) {
            let words = files.nvidia_words(&path)?;
            expanded.extend(tool_words(&words, files)?);
        }
    }
    Ok(expanded)
}

/// People write `flag("-Xptxas -v")` as they would on a command line.
fn separate(texts: &[String]) -> Vec<String> {
    let forwards = |word: &str| matches!(options::find(word), Some(Spec(.., Role::Forward(_))));
    let mut separated: Vec<String> = Vec::new();
    for text in texts {
        let is_value = separated.last().is_some_and(|last| forwards(last));
        let text = if is_value { text } else { text.trim() };
        let mut parts = text.split_whitespace();
        let first = parts.next().unwrap_or_default();
        let next_is_flag = parts
            .next()
            .and_then(|next| next.strip_prefix('-'))
            .is_some_and(|name| name.starts_with(|c: char| c == '-' || c.is_alphabetic()));
        // `-DA=x y` and `-Imy folder` are one flag each, and `-Xcompiler=-O2 -g` is too.
        let is_folder =
            ["-I", "-L"].iter().any(|start| first.len() > 2 && first.starts_with(start));
        let is_one_flag = (first.contains('=') || is_folder)
            && (!next_is_flag || forwards(first.split('=').next().unwrap_or_default()));
        let splits = text.starts_with('-') && text != first && !is_one_flag && !is_value;
        match words::split_typed(text, cfg!(windows)).filter(|_| splits) {
            Some(parts) => separated.extend(parts),
            None if text.is_empty() && !is_value => {}
            None => separated.push(text.to_owned()),
        }
    }
    separated
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nvcc::options::OPTIONS;

    fn parsed(texts: &[&str]) -> Result<Vec<Arg>> {
        let read = |path: &str| match path {
            "outer" => {
                Ok("\u{feff}-DA=\\\\\\\"x\\\\\\\" -DB='y'\r\n-I\"a b\" -optf inner".to_owned())
            }
            "inner" => Ok("-O3".to_owned()),
            "host" => Ok("-I 'c,d' -g".to_owned()),
            "loop" => Ok("-optf loop".to_owned()),
            _ => Err(Error::new("no such file")),
        };
        let texts: Vec<String> = texts.iter().map(|text| (*text).to_owned()).collect();
        parse(&texts, &mut OptionsFiles::new(&read))
    }

    fn values(texts: &[&str]) -> Vec<String> {
        parsed(texts).unwrap().iter().map(|arg| arg.values.join("|")).collect()
    }

    #[test]
    fn every_spelling_of_an_option_gives_its_role_and_value() {
        for Spec(long, short, takes, role) in OPTIONS.iter().filter(|it| it.3 != Role::OptionsFile)
        {
            let mut spellings = Vec::new();
            for option in [format!("--{long}"), format!("-{short}")] {
                match takes {
                    Takes::Nothing => spellings.push(option),
                    _ => spellings.extend([format!("{option} 1"), format!("{option}=1")]),
                }
            }
            spellings.extend(ATTACHED.contains(short).then(|| format!("-{short}1")));
            for spelling in spellings {
                let [arg] = &parsed(&[&spelling]).unwrap()[..] else { panic!("{spelling}") };
                let value = if *takes == Takes::Nothing { "" } else { "1" };
                assert_eq!((arg.role, arg.value()), (*role, value), "{spelling}");
            }
        }
    }

    #[test]
    fn lists_are_parted_as_nvcc_parts_them() {
        let lists = [r#"-Ia,"b,c""#, r"-DA=1\,2,B", r#"-Xcompiler=-a -b,"-c,d""#, r"-Ia\,b"];
        assert_eq!(values(&lists), ["a|b,c", "A=1,2|B", "-a|-b|-c,d", r"a\|b"]);
    }

    #[test]
    fn several_flags_in_one_text_are_parted() {
        let texts = ["-std=c++17 -O3", "-DA=1 --use_fast_math", "-DB=x - 1", "-Xcompiler", "-x c"];
        assert_eq!(values(&texts), ["c++17", "3", "A=1", "", "B=x - 1", "-x|c"]);
    }

    #[test]
    fn an_unknown_option_keeps_the_words_after_it() {
        let args = parsed(&["--new 1 -tile-next -Ofaster -g"]).unwrap();
        let roles: Vec<Role> = args.iter().map(|arg| arg.role).collect();
        assert_eq!(roles, [Role::Unknown, Role::Unknown, Role::Unknown, Role::Plain]);
        assert_eq!(args[0].words, ["--new", "1"]);
    }

    #[test]
    #[cfg(unix)]
    fn files_of_flags_are_read() {
        assert_eq!(values(&["--options-file=outer"]), ["A=\"x\"", "B='y'", "a b", "3"]);
        assert_eq!(values(&["@inner", "-Xcompiler @host"]), ["3", "-I|c,d|-g"]);
        let ptxas = &parsed(&["-Xptxas=-v,-optf,inner"]).unwrap()[0];
        assert_eq!(
            (ptxas.values.join(" "), ptxas.options_files.join(" ")),
            ("-v -O3".into(), "inner".into())
        );
        assert!(parsed(&["-optf loop"]).unwrap_err().hints()[0].contains("names itself"));
    }
}
