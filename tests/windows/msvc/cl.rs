//! Stands in for `cl.exe`, or under the name `lib.exe` for that. It runs under Wine, and hands the
//! work to Linux's clang and llvm-lib.
//!
//! It keeps the habits of the real one that a build must cope with: the banner, the echo of each
//! source's name, CRLF, `@file` in the ANSI code page or UTF-16, `CL` and `INCLUDE`, and `#line`
//! markers that spell one folder in several ways.

use std::ffi::{CStr, CString, c_char};
use std::io::Write;
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, absolute};
use std::{env, fs, process, ptr};

#[link(name = "kernel32", kind = "raw-dylib")]
unsafe extern "C" {
    fn wine_get_unix_file_name(path: *const u16) -> *const c_char;
    fn MultiByteToWideChar(page: u32, _: u32, from: *const u8, _: i32, to: *mut u16, _: i32) -> i32;
}

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "C" {
    fn __wine_unix_spawnvp(args: *const *const c_char, waits: i32) -> i32;
}

/// clang knows these, and cl.exe does not.
const GNU_WORDS: [&str; 4] = ["__attribute__", "__alignof__", "__int128", "__typeof__"];

/// The path on Linux. Only its last part need not exist.
fn unix(path: impl AsRef<Path>) -> String {
    let wide: Vec<u16> = path.as_ref().as_os_str().encode_wide().chain([0]).collect();
    // SAFETY: `wide` ends in a NUL, and so does the answer.
    let found = unsafe { wine_get_unix_file_name(wide.as_ptr()).as_ref().map(|it| CStr::from_ptr(it)) };
    // Microsoft's opens neither a verbatim path nor a long one.
    let full = absolute(path).unwrap().display().to_string();
    let found = found.filter(|_| !full.contains('?') && full.chars().count() < 260);
    found.map_or("/nowhere".into(), |it| it.to_string_lossy().trim_end_matches('/').to_owned())
}

fn decode(bytes: &[u8]) -> String {
    let mut wide = vec![0; bytes.len()];
    match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => return String::from_utf8_lossy(rest).into_owned(),
        [0xff, 0xfe, rest @ ..] => wide = rest.chunks(2).map(|it| u16::from_le_bytes([it[0], it[1]])).collect(),
        _ => {
            let (size, to) = (bytes.len() as i32, wide.as_mut_ptr());
            // SAFETY: both buffers have `size` items.
            wide.truncate(unsafe { MultiByteToWideChar(0, 0, bytes.as_ptr(), size, to, size) } as usize);
        }
    }
    String::from_utf16_lossy(&wide)
}

/// The C runtime's rules: backslashes escape only before a quote.
fn split(text: &str) -> Vec<String> {
    let (mut words, mut is_quoted, mut slashes) = (vec![String::new()], false, 0);
    for c in text.chars() {
        let word = words.last_mut().unwrap();
        match c {
            '"' => {
                word.truncate(word.len() - slashes + slashes / 2);
                if slashes % 2 == 1 { word.push('"') } else { is_quoted ^= true }
            }
            _ if c.is_ascii_whitespace() && !is_quoted => words.push(String::new()),
            _ => word.push(c),
        }
        slashes = if c == '\\' { slashes + 1 } else { 0 };
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Returns the exit code and both streams.
fn run(words: &[String]) -> (i32, String, String) {
    let log = |name: &str| format!(r"C:\windows\temp\cl-{}.{name}", process::id());
    let script = r#"cd "$1" && out=$2 err=$3 && shift 3 && exec "$@" >"$out" 2>"$err""#;
    let start = ["/bin/sh", "-c", script, "sh", &unix("."), &unix(log("out")), &unix(log("err"))];
    let all = start.into_iter().chain(words.iter().map(String::as_str));
    let all: Vec<CString> = all.map(|word| CString::new(word).unwrap()).collect();
    let pointers: Vec<_> = all.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
    // SAFETY: the list and each word end in a NUL, and outlive the call.
    let code = unsafe { __wine_unix_spawnvp(pointers.as_ptr(), 1) };
    let take = |name| {
        let text = String::from_utf8_lossy(&fs::read(log(name)).unwrap_or_default()).into_owned();
        fs::remove_file(log(name)).ok();
        text
    };
    (code, take("out"), take("err"))
}

fn finish(code: i32, stdout: &str, stderr: &str) -> ! {
    std::io::stderr().write_all(stderr.replace('\n', "\r\n").as_bytes()).unwrap();
    std::io::stdout().write_all(stdout.replace('\n', "\r\n").as_bytes()).unwrap();
    process::exit(code)
}

fn lib(args: Vec<String>) -> ! {
    let word = |arg: String| match arg.split_once(':') {
        Some((option, path)) if option[1..].eq_ignore_ascii_case("out") => Some(format!("/out:{}", unix(path))),
        _ if arg.starts_with(['/', '-']) => None,
        Some(_) => Some(unix(arg)),
        None => Some(arg.replace('\\', "/")),
    };
    let words = ["llvm-lib".to_owned()].into_iter().chain(args.into_iter().filter_map(word));
    let (code, _, said) = run(&Vec::from_iter(words));
    finish(code, &said, "")
}

fn main() {
    let expand = |arg: String| match arg.strip_prefix('@') {
        Some(file) => split(&decode(&fs::read(file).unwrap())),
        None => vec![arg],
    };
    let mut args: Vec<String> = env::args().skip(1).flat_map(expand).collect();
    if env::current_exe().unwrap().ends_with("lib.exe") {
        lib(args);
    }
    let has = |args: &[String], name: &str| args.iter().any(|arg| arg.starts_with(['/', '-']) && arg[1..] == *name);
    let banner = "Microsoft (R) C/C++ Optimizing Compiler Version 19.44.35207 for x64\n";
    if args.is_empty() {
        finish(0, "usage: cl [ option... ] filename... [ /link linkoption... ]\n", banner);
    }
    args.splice(..0, split(&env::var("CL").unwrap_or_default()));
    let (to_file, mut output) = (has(&args, "P"), None);
    let preprocesses = to_file || has(&args, "E");
    let mut echo = if has(&args, "nologo") { String::new() } else { banner.to_owned() };
    let own = "clang --driver-mode=cl --target=x86_64-pc-windows-msvc -fms-compatibility-version=19.44 \
               -fno-delayed-template-parsing -Xclang -nobuiltininc /X /Brepro \
               -Wno-everything -Werror=unknown-argument";
    let mut words: Vec<String> = own.split_whitespace().map(str::to_owned).collect();
    if preprocesses {
        words.extend(["/E", "/clang:-fuse-line-directives", "-U__clang__", "-U__llvm__", "-U__SIZEOF_INT128__"].map(String::from));
        words.push(format!("-D_MSVC_TRADITIONAL={}", u8::from(!has(&args, "Zc:preprocessor"))));
    } else {
        words.extend(GNU_WORDS.map(|word| format!("-D{word}=@")));
        // clang would drop this unused variable, and with it the device code.
        let name = "__dummy_static_init__sti____cudaRegisterAll";
        words.push(format!("-D{name}=__attribute((used)) {name}"));
    }
    // Each path on Linux, with the way that markers spell it.
    let mut spellings: Vec<(String, String)> = Vec::new();
    let folders = env::var("INCLUDE").unwrap_or_default();
    args.extend(folders.split_terminator(';').map(|folder| format!("/I{folder}")));
    let (mut args, mut sources) = (args.into_iter(), Vec::new());
    while let Some(arg) = args.next() {
        let Some(flag) = arg.strip_prefix(['/', '-']) else {
            echo += &format!("{}\n", Path::new(&arg).file_name().unwrap().display());
            // The further `/.` keeps its folder apart from an include folder of the same name.
            let path = unix(&arg);
            let (folder, name) = path.rsplit_once('/').unwrap();
            let beside = absolute(&arg).unwrap().parent().unwrap().display().to_string();
            spellings.insert(0, (format!("{folder}/./"), beside.to_ascii_lowercase() + "\\"));
            spellings.insert(0, (format!("{folder}/./{name}"), arg));
            sources.push(format!("{folder}/./{name}"));
            continue;
        };
        let option = ["I", "external:I", "FI", "Fo", "Fi", "D", "U"].into_iter().find(|it| flag.starts_with(it));
        let attached = option.map(|option| flag[option.len()..].to_owned());
        let value = attached.map(|it| if it.is_empty() { args.next().unwrap() } else { it });
        match option.zip(value) {
            Some(("I" | "external:I", folder)) => {
                let is_full = Path::new(&folder).is_absolute();
                let full = if is_full { folder.clone() } else { absolute(&folder).unwrap().display().to_string() };
                spellings.push((unix(&folder) + "/", full + "\\"));
                words.push(format!("/I{}", unix(folder)));
            }
            Some(("FI", name)) if !Path::new(&name).exists() => words.push(format!("/FI{name}")),
            Some(("Fi", path)) => output = Some(path),
            Some((option @ ("FI" | "Fo"), path)) => words.push(format!("/{option}{}", unix(path))),
            Some((option, value)) => words.push(format!("/{option}{value}")),
            None if flag == "P" => {}
            None => words.push(format!("/{flag}")),
        }
    }
    spellings.push((unix(r"C:\") + "/", r"C:\".to_owned()));
    words.extend(["--".to_owned()].into_iter().chain(sources));
    let (code, text, said) = run(&words);
    let respell = |text: &str, slash: &str| {
        let swap = |text: String, (from, to): &(String, String)| text.replace(from, &to.replace('\\', slash));
        if text.contains("/dosdevices/") { spellings.iter().fold(text.to_owned(), swap) } else { text.to_owned() }
    };
    let said = respell(&said, "\\");
    if !preprocesses {
        finish(if code == 0 { 0 } else { 2 }, &(echo + &said), "");
    }
    let line = |line: &str| match line.strip_prefix("#line ") {
        Some(_) if line.contains("\"<") => String::new(),
        Some(_) => respell(&unescaped(line), r"\\") + "\n",
        None => respell(line, r"\\") + "\n",
    };
    let mut text: String = text.lines().map(line).collect();
    if let Some(path) = output.filter(|_| to_file) {
        fs::write(path, std::mem::take(&mut text).replace('\n', "\r\n")).unwrap();
    }
    finish(if code == 0 { 0 } else { 2 }, &text, &(echo + &said))
}

/// clang writes the bytes outside ASCII in octal.
fn unescaped(line: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), line.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [b'\\', a @ b'2'..=b'3', b, c, ..] => ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), 4),
            [byte, ..] => (byte, 1),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
