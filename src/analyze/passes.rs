//! What the compilers say of a device pass, or of a view of the host's.

use super::tools::Tools;
use crate::abi::cxx::{Mentions, Preprocessed, TranslationUnit};
use crate::abi::host_view::{Bodies, Headers, HostView, take_values};
use crate::abi::signature::{self, Compiler, PassFiles, Side, Signatures, first_error};
use crate::arch::Target;
use crate::error::{Error, Result};
use crate::nvcc::intermediates;
use crate::util::collect::CollectVec;

/// The views that the front end is offered, each with whether it holds the optional questions.
/// A view learns from the errors in those before it, and one that learnt nothing is skipped.
pub const ATTEMPTS: [(Headers, bool); 4] =
    [(Headers::Light, true), (Headers::All, true), (Headers::All, true), (Headers::All, false)];

/// What the front end made of a view.
pub struct Answer {
    /// The attempt that it accepted.
    pub attempt: (Headers, bool),
    pub signatures: Signatures,
    pub lowered: String,
}

/// The kernels and variables of a device pass, cached as a step. Launchers are made from these.
pub fn of_launchers(tools: &Tools<'_>, arch: Target) -> Result<Signatures> {
    let source = tools.source;
    if !source.has(&intermediates::ptx(arch)) {
        return Err(Error::new("launchers are checked against PTX, and nvcc wrote none")
            .hint("use `rdc` in place of `lto`, or leave out `launchers`"));
    }
    let names = [
        intermediates::ptx,
        intermediates::lowered,
        intermediates::stub,
        intermediates::device_pass,
    ];
    // A PTX source has only the first.
    let inputs = names.iter().map(|name| name(arch)).filter(|name| source.has(name));
    let read = || Ok(of_device_pass(tools, arch, Side::Device)?.to_string());
    let label = format!("signatures for compute_{arch}");
    source.derive(&label, "", &inputs.into_iter().collect_vec(), read)?.parse()
}

/// A device pass, as the compiler of `side` lays out its types.
pub fn of_device_pass(tools: &Tools<'_>, arch: Target, side: Side) -> Result<Signatures> {
    let read = |name: String| tools.source.has(&name).then(|| tools.text(&name)).transpose();
    // Link-time optimisation leaves no PTX.
    let ptx = if side == Side::Device { read(intermediates::ptx(arch))? } else { None };
    let text = || read(intermediates::device_pass(arch)).ok().flatten().unwrap_or_default();
    let files = PassFiles {
        lowered: &read(intermediates::lowered(arch))?.unwrap_or_default(),
        stub: &read(intermediates::stub(arch))?.unwrap_or_default(),
        ptx: ptx.as_deref(),
        mentions: &|| Preprocessed::parse(&text()).map_or(Mentions::ALL, |text| text.mentions()),
    };
    signature::read(&files, side, &SideCompiler { tools, side, text: &text })
}

/// Gives the device front end a view of `host` for each of `attempts`, until it accepts one.
/// `add` puts in the questions. The error is the last attempt's first.
pub fn of_host_view(
    tools: &Tools<'_>,
    host: &TranslationUnit<'_>,
    bodies: Bodies,
    attempts: &[(Headers, bool)],
    add: &dyn Fn(&mut HostView<'_>, bool),
) -> Result<Answer, String> {
    let (attempt, [lowered, stub]) = lower_view(tools, host, bodies, attempts, add)?;
    let mentions = &|| host.preprocessed.mentions();
    let files = PassFiles { lowered: &lowered, stub: &stub, ptx: None, mentions };
    let text = || host.preprocessed.text.to_owned();
    let compiler = SideCompiler { tools, side: Side::Host, text: &text };
    let read = signature::read(&files, Side::Host, &compiler);
    let mut signatures = read.map_err(|error| error.message().to_owned())?;
    if take_values(&mut signatures.kernels).is_empty() {
        return Err("its output is not understood".to_owned());
    }
    Ok(Answer { attempt, signatures, lowered })
}

fn lower_view(
    tools: &Tools<'_>,
    unit: &TranslationUnit<'_>,
    bodies: Bodies,
    attempts: &[(Headers, bool)],
    add: &dyn Fn(&mut HostView<'_>, bool),
) -> Result<((Headers, bool), [String; 2]), String> {
    let (mut errors, mut why, mut tried) = (String::new(), String::new(), String::new());
    for &(headers, is_full) in attempts {
        let mut view = HostView::new(unit, bodies, headers, &errors);
        add(&mut view, is_full);
        let text = view.finish();
        if text != tried {
            match tools.lower(&text) {
                Ok(files) => return Ok(((headers, is_full), files)),
                Err(output) => {
                    (why, errors, tried) = (first_error(&output), errors + &output, text)
                }
            }
        }
    }
    Err(why)
}

struct SideCompiler<'a> {
    tools: &'a Tools<'a>,
    side: Side,
    /// The pass after preprocessing, which is seldom needed.
    text: &'a dyn Fn() -> String,
}

impl Compiler for SideCompiler<'_> {
    fn compile(&self, code: &str) -> Result<Vec<u8>, String> {
        self.tools.compile(self.side, code)
    }

    fn evaluate(&self, expressions: &[String]) -> Vec<Option<u64>> {
        let text = (self.text)();
        // A light view may lack the toolkit's C++ libraries.
        let needs_all =
            |each: &String| ["cub::", "cuda::", "thrust::"].iter().any(|it| each.contains(it));
        let attempts = &ATTEMPTS[usize::from(expressions.iter().any(needs_all))..];
        let values = || {
            let unit = TranslationUnit::parse(&text)?;
            let add = |view: &mut HostView<'_>, _| view.evaluate(expressions);
            let (_, [lowered, _]) =
                lower_view(self.tools, &unit, Bodies::Shaping, attempts, &add).ok()?;
            Some(take_values(&mut signature::kernel_names(&lowered)))
        };
        let values = values().unwrap_or_default();
        (0..).zip(expressions).map(|(index, _)| values.get(&index).copied()).collect_vec()
    }
}
