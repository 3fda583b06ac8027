//! The host compiler's flags, as far as they name files or choose the output.

use crate::util::collect::CollectVec;

/// What a flag means to a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostRole {
    Plain,
    /// A folder to search for headers.
    Folder,
    /// A header that is read before the source.
    Forced,
    /// Defines a macro, or undefines it.
    Macro,
    Standard,
    Language,
    /// Chooses what the compiler writes, or where.
    Output,
    /// Writes a dependency file beside the output.
    Depfile,
    /// Writes or reads files that no key can cover.
    Untracked,
    /// Writes files beside the object, which is in the scratch folder.
    SideFiles,
    /// May name a file that the compiler reads.
    Input,
}

/// One flag with its value.
#[derive(Clone, Copy, Debug)]
pub struct HostArg<'a> {
    pub role: HostRole,
    pub option: &'a str,
    pub value: &'a str,
    pub words: &'a [String],
}

/// Options whose value is attached or is the next word. The first that fits counts.
const WITH_VALUE: [(HostRole, &str); 8] = [
    (HostRole::Input, "-include-pch -specs --specs --config"),
    (HostRole::Folder, "-I /I -isystem -iquote -idirafter --include-directory /external:I"),
    (HostRole::Forced, "-include -imacros --include /FI"),
    (HostRole::Macro, "-D -U"),
    (HostRole::Language, "-x"),
    (HostRole::Depfile, "-MT -MQ"),
    (HostRole::Untracked, "-MF -B"),
    (HostRole::Plain, "-Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm --param -isysroot"),
];

/// Options that stand alone.
const WITHOUT_VALUE: [(HostRole, &str); 3] = [
    (HostRole::Output, "-E -S -M -MM -dM -fsyntax-only --version --help -###"),
    (HostRole::Depfile, "-MD -MMD -MP"),
    (
        HostRole::Untracked,
        "-fprofile-use -fauto-profile -fprofile-instr-use -fbranch-probabilities -fmodules",
    ),
];

/// How the options of that role start.
const SIDE_FILES: &str =
    "--coverage -ftest-coverage -save-temps --save-temps -ftime-trace -fstack-usage -fdump-";

/// cl.exe's options, which start with `/` or `-`. A `:` at the end means an attached value, and a
/// `*` one that may be the next word.
const OF_MSVC: [(HostRole, &str); 7] = [
    (HostRole::Folder, "I* external:I*"),
    (HostRole::Forced, "FI*"),
    (HostRole::Macro, "D* U*"),
    (HostRole::Standard, "std::"),
    (HostRole::Output, "E EP P Zs Fo: Fi:"),
    // Precompiled headers, modules, and folders in variables.
    (HostRole::Untracked, "Yu: Yc: reference: headerUnit: ifc: external:env: sourceDependencies:"),
    (HostRole::SideFiles, "FA: Fa: FR: Fr: doc:"),
];

fn classify_msvc(word: &str) -> (HostRole, &str, Option<&str>) {
    let name = word.strip_prefix(['/', '-']).unwrap_or_default();
    for (role, options) in OF_MSVC {
        for option in options.split(' ') {
            let start = option.strip_suffix([':', '*']);
            if let Some(value) =
                start.map_or((name == option).then_some(""), |it| name.strip_prefix(it))
            {
                let is_apart = value.is_empty() && option.ends_with('*');
                return (role, &word[..word.len() - value.len()], (!is_apart).then_some(value));
            }
        }
    }
    // It is meant for gcc, and nvcc is told instead.
    let standard =
        word.strip_prefix("-std=").map(|value| (HostRole::Standard, "-std", Some(value)));
    standard.unwrap_or((HostRole::Plain, word, Some("")))
}

/// Words that are no flags, such as a source, are `Plain`.
pub fn parse(mut words: &[String]) -> Vec<HostArg<'_>> {
    let mut args = Vec::new();
    while let Some(word) = words.first() {
        let (role, option, attached) = classify(word);
        let next = words.get(1).filter(|_| attached.is_none());
        let (own, rest) = words.split_at(1 + usize::from(next.is_some()));
        let value = attached.or(next.map(String::as_str)).unwrap_or_default();
        // The assembler has files of flags too.
        let assemblers =
            word.strip_prefix("-Wa").and_then(|list| list.split(",@").nth(1)?.split(',').next());
        let file = assemblers.or(value.strip_prefix('@').filter(|_| option == "-Xassembler"));
        let (role, value) = file.map_or((role, value), |file| (HostRole::Input, file));
        args.push(HostArg { role, option, value, words: own });
        words = rest;
    }
    args
}

/// The value is `None` where it is the next word.
fn classify(word: &str) -> (HostRole, &str, Option<&str>) {
    // nvcc's own spellings of these stand among the host compiler's.
    if cfg!(windows) && !["-o", "-include", "-isystem"].contains(&word) {
        return classify_msvc(word);
    }
    for (role, options) in WITHOUT_VALUE {
        if options.split(' ').any(|option| option == word) {
            return (role, word, Some(""));
        }
    }
    // Elsewhere, `/Include/a.c` is a path.
    let is_flag = word.starts_with('-') || word.contains('\\');
    for (role, options) in WITH_VALUE.iter().filter(|_| is_flag) {
        if let Some(option) = options.split(' ').find(|option| word.starts_with(option)) {
            let value = Some(&word[option.len()..]).filter(|value| !value.is_empty());
            return (*role, option, value.map(|value| value.strip_prefix('=').unwrap_or(value)));
        }
    }
    match word.split_once('=') {
        _ if word == "-o" || word == "--output" => (HostRole::Output, word, None),
        _ if word.starts_with("--output=") || word.starts_with("-o") && word.contains('.') => {
            (HostRole::Output, word, Some(""))
        }
        _ if SIDE_FILES.split(' ').any(|start| word.starts_with(start)) => {
            (HostRole::SideFiles, word, Some(""))
        }
        _ if word.starts_with("-Wp,-M") => (HostRole::Untracked, word, Some("")),
        _ if word.starts_with('@') => (HostRole::Input, "@", Some(&word[1..])),
        Some(("-std", value)) => (HostRole::Standard, "-std", Some(value)),
        // Profiles, plugins and sanitizers' lists.
        Some((option, value)) if option.starts_with("-f") => (HostRole::Input, option, Some(value)),
        _ => (HostRole::Plain, word, Some("")),
    }
}

/// The values of the flags that have `role`, and then of those that go straight to the preprocessor.
pub fn values(words: &[String], role: HostRole) -> Vec<String> {
    let (mut args, mut forwarded) = (parse(words), Vec::new());
    for arg in &args {
        match arg.option.strip_prefix("-Wp,") {
            Some(list) => list.split(',').for_each(|word| forwarded.push(word.to_owned())),
            None if arg.option == "-Xpreprocessor" => forwarded.push(arg.value.to_owned()),
            None => {}
        }
    }
    args.append(&mut parse(&forwarded));
    args.iter().filter(|arg| arg.role == role).map(|arg| arg.value.to_owned()).collect_vec()
}

/// `words` without the flags that `unwanted` picks.
pub fn without(words: &[String], unwanted: &dyn Fn(&HostArg<'_>) -> bool) -> Vec<String> {
    let kept = parse(words).into_iter().filter(|arg| !unwanted(arg));
    kept.flat_map(|arg| arg.words).cloned().collect_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cl_exe_has_its_own_options() {
        for (word, role, value) in [
            ("-MD", HostRole::Plain, Some("")),
            ("/EHsc", HostRole::Plain, Some("")),
            ("-E", HostRole::Output, Some("")),
            ("-FI", HostRole::Forced, None),
            (r"/external:IC:\a", HostRole::Folder, Some(r"C:\a")),
            ("/std:c++20", HostRole::Standard, Some("c++20")),
            ("/Yuall.h", HostRole::Untracked, Some("all.h")),
        ] {
            assert_eq!((classify_msvc(word).0, classify_msvc(word).2), (role, value), "{word}");
        }
    }

    #[test]
    #[cfg(unix)]
    fn values_are_found_attached_or_apart_and_never_read_as_flags() {
        let line = "-Ia -isystem b -include-pch p -include c -Wa,-g,@r -Xlinker -E -D -S -fplugin=x.so -MMD";
        let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
        assert_eq!(values(&words, HostRole::Folder), ["a", "b"]);
        assert_eq!(values(&words, HostRole::Forced), ["c"]);
        assert_eq!(values(&words, HostRole::Input), ["p", "r", "x.so"]);
        assert!(values(&words, HostRole::Output).is_empty());
        assert_eq!(without(&words, &|arg| arg.role != HostRole::Depfile), ["-MMD"]);

        let line = "-Wp,-Ia,-include,h -Ib -Xpreprocessor -I -Xpreprocessor c";
        let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
        assert_eq!(values(&words, HostRole::Folder), ["b", "a", "c"]);
        assert_eq!(values(&words, HostRole::Forced), ["h"]);
    }
}
