//! Numbers that are asked of a compiler, and its answers.
//!
//! A reader asks as it goes, and gets `None` for what is not known yet. The questions are then
//! put all at once, and the reader runs again.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use crate::util::bytes::find_byte;
use crate::util::collect::CollectVec;
use crate::util::text::truncate;

/// Each variable of answers begins with this and its number, in 16 bytes.
const TAG: &str = "@cubuild";
/// Its alignment is below 16 only where a flag packs every struct.
const WIDEST: &str = "struct Aligned { alignas(16) char c; }; struct Widest { Aligned a; };";
const MAX_REJECTIONS: usize = 3;

/// The compiler of one side, with the build's flags.
pub trait Compiler {
    /// Compiles C++ that includes nothing, and in which `__device__` marks a variable. Returns
    /// the PTX or the object file, or else the compiler's errors.
    fn compile(&self, code: &str) -> Result<Vec<u8>, String>;

    /// The value of each constant expression at the end of the source, where it has one.
    /// `cubuild_innermost<T>` is `T` without its pointers, references and arrays.
    fn evaluate(&self, expressions: &[String]) -> Vec<Option<u64>>;
}

/// What has been answered so far.
#[derive(Default)]
pub struct Answers {
    of_source: HashMap<String, Option<u64>>,
    of_replica: HashMap<String, u64>,
    /// The definitions that the compiler has rejected.
    pub rejected: HashSet<usize>,
    rejections: usize,
    /// Why the compiler answers nothing about the replica.
    pub failure: Option<String>,
}

/// What one run of a reader wants to know.
pub struct Questions<'a> {
    pub answers: &'a Answers,
    open: OpenQuestions,
}

#[derive(Default)]
pub struct OpenQuestions {
    of_source: BTreeSet<String>,
    /// The replica's definitions.
    code: String,
    /// Expressions about the replica, each with its definition.
    numbers: BTreeMap<String, usize>,
    /// Values whose lowest set bit is wanted, each with its definition.
    samples: BTreeMap<String, usize>,
}

impl<'a> Questions<'a> {
    pub fn new(answers: &'a Answers) -> Self {
        Self { answers, open: OpenQuestions::default() }
    }

    /// The value of an expression about the source's own types.
    pub fn of_source(&mut self, expression: String) -> Option<u64> {
        let answer = self.answers.of_source.get(&expression);
        // Lambdas and unnamed types have no name to ask by.
        if answer.is_none() && !expression.contains(['{', '\'']) {
            self.open.of_source.insert(expression);
        }
        *answer?
    }

    /// Adds the definition numbered `id` to the replica.
    pub fn define(&mut self, id: usize, code: &str) {
        let _ = writeln!(self.open.code, "{}{code}", marker(id));
    }

    /// The value of an expression about the definition `id`.
    pub fn number(&mut self, id: usize, expression: String) -> Option<u64> {
        let answer = self.answers.of_replica.get(&expression).copied();
        self.open.numbers.extend(answer.is_none().then_some((expression, id)));
        answer
    }

    /// The lowest bit that is set in the struct `t{id}` with this initialiser.
    pub fn first_bit(&mut self, id: usize, initialiser: String) -> Option<u64> {
        let answer = self.answers.of_replica.get(&initialiser).copied();
        self.open.samples.extend(answer.is_none().then_some((initialiser, id)));
        answer
    }

    pub fn finish(self) -> OpenQuestions {
        self.open
    }
}

impl Answers {
    /// Asks `compiler`. Returns false if there was nothing left to ask.
    pub fn ask(&mut self, open: OpenQuestions, compiler: &dyn Compiler) -> bool {
        // The replica depends on these, so they come first.
        if !open.of_source.is_empty() {
            let expressions = open.of_source.into_iter().collect_vec();
            let values = compiler.evaluate(&expressions).into_iter().chain(std::iter::repeat(None));
            self.of_source.extend(expressions.into_iter().zip(values));
            return true;
        }
        if open.numbers.is_empty() || self.failure.is_some() {
            return false;
        }
        match compiler.compile(&program(&open)) {
            Ok(output) => match values(&open, &output) {
                Some(values) => {
                    let asked = open.numbers.into_keys().chain(open.samples.into_keys());
                    self.of_replica.extend(asked.zip(values));
                }
                None => self.failure = Some("the compiler's output is not understood".to_owned()),
            },
            Err(errors) => self.reject(&errors),
        }
        true
    }

    /// One odd type costs only itself and those that hold it.
    fn reject(&mut self, errors: &str) {
        let known = self.rejected.len();
        let id = |rest: &str| rest.split_once('>')?.0.parse::<usize>().ok();
        self.rejected.extend(errors.split("<cubuild-").skip(1).filter_map(id));
        self.rejections += 1;
        if self.rejected.len() == known || self.rejections > MAX_REJECTIONS {
            self.failure = Some(first_error(errors));
        }
    }
}

/// The line of a compiler's output that says most.
pub fn first_error(output: &str) -> String {
    let line = output.lines().find(|line| line.contains("rror"));
    truncate(line.unwrap_or(output))
}

fn marker(id: usize) -> String {
    format!("\n#line 1 \"<cubuild-{id}>\"\n")
}

/// Variable 0 holds the numbers, and then where the sample is in each further variable.
fn program(open: &OpenQuestions) -> String {
    let (mut numbers, mut samples) = (String::new(), String::new());
    for (expression, id) in &open.numbers {
        let _ = write!(numbers, "{}{expression},", marker(*id));
    }
    let variable = |index: usize, member: &str, value: &str| {
        let definition = format!("struct V{index} {{ char tag[16]; {member}; }};");
        format!("{definition} __device__ V{index} v{index} = {{ \"{TAG}{index:07}\", {value} }};\n")
    };
    for (index, (initialiser, id)) in (1..).zip(&open.samples) {
        let _ = write!(numbers, "{}__builtin_offsetof(V{index}, sample),", marker(*id));
        samples += &(marker(*id) + &variable(index, &format!("t{id} sample"), initialiser));
    }
    // One more, since PTX leaves out the zeros at the end.
    let member =
        format!("unsigned long long numbers[{}]", open.numbers.len() + open.samples.len() + 1);
    let numbers = variable(0, &member, &format!("{{ {numbers} 1 }}"));
    let code = format!("{WIDEST}{}{samples}", open.code);
    format!("namespace cubuild {{{code}#line 1 \"<cubuild>\"\n{numbers}}}\n")
}

/// The numbers, and then each sample's first bit.
fn values(open: &OpenQuestions, output: &[u8]) -> Option<Vec<u64>> {
    let from_ptx = ptx_data(output);
    let (bytes, mut variables) = (from_ptx.as_deref().unwrap_or(output), HashMap::new());
    let mut from = 0;
    while let Some(at) = find_byte(bytes, b'@', from) {
        let digits = bytes[at..].strip_prefix(TAG.as_bytes()).and_then(|rest| rest.get(..7));
        let index = digits.and_then(|digits| str::from_utf8(digits).ok()?.parse::<usize>().ok());
        variables.extend(index.map(|index| (index, &bytes[at..])));
        from = at + 1;
    }
    let count = open.numbers.len() + open.samples.len();
    let numbers = variables.get(&0)?.get(16..16 + count * 8)?.as_chunks().0.iter();
    let mut numbers: Vec<u64> = numbers.map(|bytes| u64::from_le_bytes(*bytes)).collect_vec();
    for (index, number) in (1..).zip(&mut numbers[open.numbers.len()..]) {
        let sample = variables.get(&index)?.get(usize::try_from(*number).ok()?..)?;
        let at = sample.iter().position(|byte| *byte != 0)?;
        *number = at as u64 * 8 + u64::from(sample[at].trailing_zeros());
    }
    Some(numbers)
}

/// The bytes of each `.b8 name[2] = {1, 2}`.
fn ptx_data(output: &[u8]) -> Option<Vec<u8>> {
    let mut data = Vec::new();
    for line in str::from_utf8(output).ok()?.lines().filter(|line| line.contains(".b8 ")) {
        for byte in line.split_once('{')?.1.split_once('}')?.0.split(',') {
            data.push(byte.trim().parse().ok()?);
        }
    }
    (!data.is_empty()).then_some(data)
}
