//! Has a compiler lay out the lowered structs.
//!
//! Their definitions are copied into a small program, the replica, which takes milliseconds to
//! compile for either side. Lowering loses two things, and those are asked of the source itself:
//! it prints `__int128` as `long long`, and drops the alignment of some bases and members.

use std::collections::HashMap;
use std::rc::Rc;

use super::builtin;
use super::declaration::{Base, Body, Declaration, Derived};
use super::demangle::{ANONYMOUS, demangle, is_temporary};
use super::lowered::{END_PADDING, Lowered, PADDING};
use super::questions::Questions;
use super::types::{Layout, Scalar, Side};
use crate::abi::cxx::Mentions;
use crate::util::collect::CollectVec;
use crate::util::text::join;

/// Deeper than any real nesting, and too shallow to exhaust the stack.
const MAX_DEPTH: usize = 64;

/// Why a layout is not known.
pub type Unknown = &'static str;
pub const NO_ANSWER: Unknown = "the compiler gave no answer";
pub const NOT_UNDERSTOOD: Unknown = "the compiler's account of it is not understood";
const REJECTED: Unknown = "the compiler cannot be asked about one of its members";

/// What the compiler said of a record.
pub struct Measured {
    pub layout: Layout,
    /// Where each member begins, in bits. `None` for one that only fills a gap.
    pub starts: Vec<Option<u64>>,
}

pub struct Replica<'a> {
    lowered: &'a Lowered<'a>,
    pub questions: Questions<'a>,
    side: Side,
    mentions: &'a dyn Fn() -> Mentions,
    /// The records whose layout the PTX contradicts.
    contradicted: &'a dyn Fn(&str) -> bool,
    /// The size of `long`: 4 on Windows.
    pub long: u64,
    /// By where each definition is, which is also its number in the replica. `Ok(None)` is for one
    /// that is in the replica, and has no answers yet.
    defined: HashMap<usize, Result<Option<Rc<Measured>>, Unknown>>,
    depth: usize,
}

impl<'a> Replica<'a> {
    pub fn new(
        lowered: &'a Lowered<'a>,
        questions: Questions<'a>,
        side: Side,
        mentions: &'a dyn Fn() -> Mentions,
        contradicted: &'a dyn Fn(&str) -> bool,
    ) -> Self {
        let is_windows = lowered.typedefs.get("size_t").map_or(cfg!(windows), is_long_long);
        let (long, defined) = (if is_windows { 4 } else { 8 }, HashMap::new());
        Self { lowered, questions, side, mentions, contradicted, long, defined, depth: 0 }
    }

    /// `name` is the record's in C++.
    pub fn measure(&mut self, name: &str, body: &Body<'a>) -> Result<Rc<Measured>, Unknown> {
        self.once(body.offset, |this| this.record(name, body))?.ok_or(NO_ANSWER)
    }

    /// The size and alignment of a type, as the replica spells it.
    pub fn layout_of(&mut self, id: usize, ty: &str) -> Option<Layout> {
        let [size, align] =
            ["sizeof", "alignof"].map(|of| self.questions.number(id, format!("{of}({ty})")));
        Some(Layout { size: size?, align: align.filter(|align| align.is_power_of_two())? })
    }

    /// The integer behind an enum that does not state one.
    pub fn enum_integer(&mut self, tag: &str) -> Option<Scalar> {
        let (id, [lowest, highest]) = self.enumeration(tag).ok()?;
        let size = self.questions.number(id, format!("sizeof(t{id})"))?;
        Scalar::integer(size, lowest < 0 || highest >> (size.clamp(1, 16) * 8 - 1) == 0)
    }

    /// Whether a declaration that reads `long long` is really of 128 bits. `owner` is the class
    /// of a member, and empty for a typedef or a variable.
    pub fn is_int128(&mut self, owner: &str, declaration: &Declaration<'a>) -> Option<bool> {
        let demangled = demangle(declaration.name);
        let is_suspect = owner.contains("128") || demangled.contains("128");
        // Windows has none.
        if self.long == 4 || !is_suspect && !(self.mentions)().int128 {
            return Some(false);
        }
        let (mut owner, mut name) = (owner, demangled.as_str());
        // A flattened base's member is `__b_4Base_name`.
        while let Some(inner) = base_member(name) {
            (owner, name) = inner;
        }

        // The members of an anonymous union are named through the class around it.
        let ty = match owner.split("::{member#").next() {
            None | Some("") => format!("__typeof__(::{name})"),
            Some(owner) => format!("decltype(::{owner}::{name})"),
        };
        Some(self.of_source("sizeof", &format!("cubuild_innermost<{ty}>"))? == 16)
    }

    fn of_source(&mut self, operator: &str, ty: &str) -> Option<u64> {
        self.questions.of_source(format!("{operator}({ty})").replace(&format!("{ANONYMOUS}::"), ""))
    }

    fn once(
        &mut self,
        id: usize,
        define: impl FnOnce(&mut Self) -> Result<Option<Measured>, Unknown>,
    ) -> Result<Option<Rc<Measured>>, Unknown> {
        if !self.defined.contains_key(&id) {
            self.defined.insert(id, Err(REJECTED));
            if self.depth < MAX_DEPTH && !self.questions.answers.rejected.contains(&id) {
                self.depth += 1;
                let measured = define(self).map(|measured| measured.map(Rc::new));
                self.depth -= 1;
                self.defined.insert(id, measured);
            }
        }
        self.defined[&id].clone()
    }

    fn record(&mut self, name: &str, body: &Body<'a>) -> Result<Option<Measured>, Unknown> {
        let (id, pack) = (body.offset, self.lowered.pack_at(body.offset));
        let has_bit_fields = body.members.iter().any(|member| member.bits.is_some());
        self.distrust(name, body, has_bit_fields).map_or(Ok(()), Err)?;
        // All are tried before any failure counts, so that one run of the front end answers them all.
        // A bit-field is printed without its typedef, and so without that one's alignment.
        let is_lost = has_bit_fields && (self.mentions)().aligned_typedef;
        let stated = (is_lost || self.may_have_lost_alignment(name, body)).then(|| {
            let [size, align] =
                ["sizeof", "alignof"].map(|of| self.of_source(of, &format!("::{name}")));
            Some(Layout { size: size?, align: align? })
        });
        let stated_offset = |member: &Declaration<'a>| {
            let is_asked =
                stated.is_some() && !member.name.starts_with("__") && self.holds_record(member);
            is_asked.then(|| {
                self.of_source("__builtin_offsetof", &format!("::{name}, {}", member.name))
            })?
        };
        let stated_offsets: Vec<Option<u64>> = body.members.iter().map(stated_offset).collect_vec();
        let mut members = Vec::new();
        // In the lowered C an empty struct takes no room, and a further member makes up for that.
        // On Windows no struct can hold one that ends in an array without a length.
        let is_windows = self.long == 4;
        let is_filled = is_windows && body.members.len() > 1;
        let is_kept = |member: &Declaration| {
            !(member.name.contains("__dummy_empty")
                || is_filled && member.name.starts_with(END_PADDING))
        };
        for (index, member) in body.members.iter().enumerate().filter(|(_, each)| is_kept(each)) {
            members.push(match (member.name, member.bits) {
                // Its length is right for the device alone. Where it begins is kept as a cross-check.
                (name, _) if name.starts_with(END_PADDING) && index > 0 => {
                    Ok(format!("char m{index}[0]"))
                }
                ("", Some(_)) => self.declare(name, member, ""),
                // cicc can crash when it initialises a bit-field that follows a struct.
                _ if has_bit_fields
                    && member.attributes.is_empty()
                    && self.holds_record(member) =>
                {
                    let ty = format!("u{index}");
                    let bytes =
                        format!("struct alignas(alignof({ty})) {{ char bytes[sizeof({ty})]; }}");
                    self.declare(name, member, &ty)
                        .map(|code| format!("typedef {code}; {bytes} m{index}"))
                }
                _ => self.declare(name, member, &format!("m{index}")),
            });
        }
        let members = members.into_iter().map(|member| Ok(member? + "; "));
        let members = members.collect::<Result<String, Unknown>>()?;
        let stated = stated
            .map(|layout| layout.ok_or("the compiler cannot be asked for its alignment"))
            .transpose()?;
        let aligned = stated.map(|Layout { align, .. }| match is_windows {
            true => format!("__declspec(align({align}))"),
            false => format!("__attribute__((aligned({align})))"),
        });
        let keyword = if body.is_union { "union" } else { "struct" };
        let head = format!("{keyword} {}{}", body.attributes, aligned.unwrap_or_default());
        self.questions.define(
            id,
            &format!("#pragma pack({pack})\n{head} t{id} {{ {members}}};\n#pragma pack()"),
        );

        let (mut starts, mut zeros, mut is_answered) = (Vec::new(), String::new(), true);
        let mut padded_size = None;
        for (index, member) in body.members.iter().enumerate() {
            if !is_kept(member) || member.name.is_empty() && member.bits.is_some() {
                starts.push(None);
                continue;
            }
            let start = match member.bits {
                Some(_) if body.is_union => Some(0),
                Some(_) => {
                    self.questions.first_bit(id, format!("{{{zeros}(decltype(t{id}::m{index}))1}}"))
                }
                None => {
                    let offset =
                        self.questions.number(id, format!("__builtin_offsetof(t{id}, m{index})"));
                    offset.and_then(|offset| offset.checked_mul(8))
                }
            };
            if member.name.starts_with(END_PADDING) {
                let length =
                    if let [Derived::Array(length)] = member.derived[..] { length } else { 1 };
                padded_size = start.map(|start| length.saturating_add(start / 8));
            }
            zeros += "{}, ";
            is_answered &= start.is_some();
            starts.push(start.filter(|_| !member.name.contains(PADDING)));
        }
        let Some(layout) = self.layout_of(id, &format!("t{id}")).filter(|_| is_answered) else {
            return Ok(None);
        };
        // A flag can give the host another size, and then gaps that were filled for the device are wrong.
        let has_gaps = body.members.iter().any(|member| {
            is_flattened(member)
                || member.name.contains(PADDING) && !member.name.starts_with(END_PADDING)
        });
        let mut offsets = starts.iter().zip(stated_offsets);
        let is_moved = offsets.any(|(start, stated)| {
            start.zip(stated).is_some_and(|(start, stated)| start / 8 != stated)
        });
        let is_resized = padded_size.is_some_and(|size| size != layout.size);
        if is_resized && (self.side == Side::Device || has_gaps)
            || stated.is_some_and(|it| it != layout)
            || is_moved
        {
            return Err("the compiler gives two layouts for it");
        }
        if (self.contradicted)(name) {
            return Err("the PTX contradicts the compiler's account of it");
        }
        Ok(Some(Measured { layout, starts }))
    }

    /// Why the compiler of this side may lay out the original in another way than its copy.
    fn distrust(&mut self, name: &str, body: &Body<'a>, has_bit_fields: bool) -> Option<Unknown> {
        let (lowered, members, is_host) = (self.lowered, &body.members, self.side == Side::Host);
        let is_aligned = |member: &Declaration| member.attributes.contains("align");
        let is_packed = |body: &Body| {
            body.attributes.contains("packed") || !lowered.pack_at(body.offset).is_empty()
        };
        let is_from_packed = |(tag, base): (&str, Option<Body>)| {
            base.is_some_and(|base| is_packed(&base))
                && members
                    .iter()
                    .any(|it| is_flattened(it) && it.name.contains(&format!("_{tag}_")))
        };
        Some(
            if members.iter().any(is_flattened)
                && (is_packed(body) || self.flattened_bases().any(is_from_packed))
            {
                "it or its base is packed, and it reuses the padding at that base's end"
            } else if !is_host {
                // struct Base { Base(); int a : 5; }; struct S : Base { char b; };
                members.iter().find(|member| is_flattened(member) && member.bits.is_some())?;
                "its base has a bit-field, after which CUDA 12's device code misplaces the members"
            } else if has_bit_fields && (self.mentions)().ms_struct {
                "it has bit-fields, and CUDA's front end passes over `ms_struct`"
            } else if body.attributes.contains("packed")
                && members.iter().any(|it| it.name.starts_with("__b_"))
            {
                "it is packed and has a base, which CUDA's front end packs and gcc does not"
            } else if name.contains('<')
                && members.iter().any(|it| self.typedefs(it).skip(1).any(is_aligned))
            {
                "the host compiler drops a typedef's alignment from a template argument, and CUDA's front end does not"
            } else if body.attributes.contains("packed")
                && members.iter().any(is_aligned)
                && (self.mentions)().pragma_pack
            {
                // Under `packed` the pragma is not printed, and gcc still lets it cap a member's `aligned`.
                "it is packed in two ways"
            } else {
                // `aligned(4)` is printed as the struct's whole alignment, which `-fpack-struct` may lower.
                body.attributes.contains("align").then_some(())?;
                self.questions
                    .number(body.offset, "alignof(Widest)".to_owned())
                    .filter(|it| *it < 16)?;
                "it has an alignment of its own, and a flag packs every struct"
            },
        )
    }

    /// The members of a base whose tail is reused are printed as the derived class's own, and an
    /// empty base is not printed at all. Either way, the base's alignment and packing are lost.
    fn may_have_lost_alignment(&self, name: &str, body: &Body<'a>) -> bool {
        let lowered = self.lowered;
        let is_adjusted =
            |body: &Body| !body.attributes.is_empty() || !lowered.pack_at(body.offset).is_empty();
        let has_adjusted_base =
            || self.flattened_bases().any(|(_, base)| base.is_none_or(|base| is_adjusted(&base)));
        // `packed` does not move a member that has a constructor, and the lowered C has none.
        let holds_record = |member: &Declaration<'a>| self.holds_record(member);
        let is_made_up = name.contains('{') || name.starts_with("_Complex") || is_temporary(name);
        lowered.has_aligned_empty_class && !is_made_up
            || body.attributes.contains("packed") && body.members.iter().any(holds_record)
            || body.members.iter().any(is_flattened) && (is_adjusted(body) || has_adjusted_base())
    }

    /// Each base whose tail is reused, by its mangled name: `B` has a twin `__SO__1B` without it.
    fn flattened_bases(&self) -> impl Iterator<Item = (&'a str, Option<Body<'a>>)> {
        let lowered = self.lowered;
        lowered.tags.keys().filter_map(|tag| tag.strip_prefix("__SO__")).map(|base| {
            let plain = lowered.record(base.trim_start_matches(|c: char| c.is_ascii_digit()));
            (base, plain.or_else(|| lowered.record(&format!("_Z{base}"))))
        })
    }

    /// `member`, and the typedefs behind it up to the first pointer.
    fn typedefs<'m>(
        &'m self,
        member: &'m Declaration<'a>,
    ) -> impl Iterator<Item = &'m Declaration<'a>> {
        let next = |each: &&Declaration<'a>| match &each.base {
            Base::Words(words) if is_direct(each) => self.lowered.typedefs.get(words.first()?),
            _ => None,
        };
        std::iter::successors(Some(member), next).take(MAX_DEPTH)
    }

    /// Whether `member` is a struct or a union, or an array of them.
    fn holds_record(&self, member: &Declaration<'a>) -> bool {
        self.typedefs(member).any(|each| {
            is_direct(each)
                && matches!(each.base, Base::Record(tag) if self.lowered.tags.contains_key(tag))
        })
    }

    /// Adds `typedef` to the replica.
    fn typedef(&mut self, typedef: &Declaration<'a>) -> Result<Option<Measured>, Unknown> {
        let id = typedef.offset;
        let code = self.declare("", typedef, &format!("t{id}"))?;
        self.questions.define(id, &format!("typedef {code};"));
        if self.side == Side::Device && typedef.attributes.contains("align") {
            let plain = Declaration { attributes: String::new(), ..typedef.clone() };
            let code = self.declare("", &plain, &format!("plain{id}"))?;
            self.questions.define(id, &format!("typedef {code};"));
            if self.questions.number(id, format!("alignof(t{id}) < alignof(plain{id})")) == Some(1)
            {
                return Err(
                    "a typedef lowers a member's alignment, which device code ignores and `offsetof` does not; use `packed`",
                );
            }
        }
        Ok(None)
    }

    /// `declaration` as the replica has it. Every pointer is a `void *` there.
    fn declare(
        &mut self,
        owner: &str,
        declaration: &Declaration<'a>,
        name: &str,
    ) -> Result<String, Unknown> {
        let mut lengths = String::new();
        let mut derived = declaration.derived.iter().rev();
        let base = loop {
            match derived.next() {
                Some(Derived::Array(length)) => lengths += &format!("[{length}]"),
                Some(_) => break "void *".to_owned(),
                None => break self.base(owner, declaration)?,
            }
        };
        let bits = declaration.bits.map_or(String::new(), |width| format!(" : {width}"));
        // Microsoft's attributes come first, and GNU's last.
        Ok(match &declaration.attributes {
            first if first.starts_with("__declspec") => {
                format!("{first}{base} {name}{lengths}{bits}")
            }
            last => format!("{base} {name}{lengths}{bits} {last}"),
        })
    }

    fn base(&mut self, owner: &str, declaration: &Declaration<'a>) -> Result<String, Unknown> {
        let id = match &declaration.base {
            Base::Record("__half" | "__nv_bfloat16") => return Ok("short".to_owned()),
            Base::Record(tag) => match self.lowered.record(tag) {
                Some(body) => self
                    .once(body.offset, |this| this.record(&demangle(tag), &body))
                    .map(|_| body.offset)?,
                None => {
                    let layout = builtin::record(tag, self.long).and_then(|record| record.layout);
                    let Layout { size, align } = layout.ok_or(NOT_UNDERSTOOD)?;
                    return Ok(format!("struct alignas({align}) {{ char bytes[{size}]; }}"));
                }
            },
            Base::Inline(body) => {
                let name = format!("{owner}::{{member#}}");
                self.once(body.offset, |this| this.record(&name, body)).map(|_| body.offset)?
            }
            Base::Enum(tag) => self.enumeration(tag)?.0,
            Base::Words(words) => {
                match (&words[..], words.first().and_then(|name| self.lowered.typedefs.get(name))) {
                    ([_], Some(typedef)) => {
                        self.once(typedef.offset, |this| this.typedef(typedef))?;
                        typedef.offset
                    }
                    // `sizeof` and `offsetof` count 16 bytes for it, and the code that is generated 8.
                    (["long", "double"], _) if self.side == Side::Device => {
                        return Err(
                            "it holds a `long double`, which device code lays out as a `double` and the host does not",
                        );
                    }
                    _ if is_long_long(declaration) => {
                        let is_wide = self.is_int128(owner, declaration);
                        let is_wide = is_wide.ok_or(
                            "the compiler does not say which of its integers have 128 bits",
                        )?;
                        return Ok(if is_wide { "__int128" } else { "long long" }.to_owned());
                    }
                    _ => return Ok(join(words, " ")),
                }
            }
        };
        Ok(format!("t{id}"))
    }

    /// Its number, and its lowest and highest values.
    fn enumeration(&mut self, tag: &str) -> Result<(usize, [i128; 2]), Unknown> {
        // The runtime's own enums are named and not defined. They are `int`s unless a flag says otherwise.
        let of_runtime = || tag.starts_with("cuda").then(Default::default);
        let (values, attributes) =
            self.lowered.enumerators(tag).or_else(of_runtime).ok_or(NOT_UNDERSTOOD)?;
        let id = self.lowered.tags.get(tag).copied().unwrap_or(self.lowered.text.len());
        let numbers = || values.iter().map(|(_, value)| *value);
        let (lowest, highest) = (numbers().fold(0, i128::min), numbers().fold(0, i128::max));
        self.once(id, |this| {
            // `enum class E { A }` is an `int`, and is printed as `enum E { E::A }`.
            let scope = format!("{}::", demangle(tag));
            let is_scoped =
                values.first().is_some_and(|(name, _)| demangle(name).starts_with(&scope));
            let (base, above) = (if is_scoped { ": int" } else { "" }, lowest + 1);
            let values = format!("low{id} = {above}ll - 1, high{id} = {highest}ull");
            this.questions.define(id, &format!("enum {attributes}t{id} {base} {{ {values} }};"));
            let size = this.questions.number(id, format!("sizeof(t{id})"));
            match this.lowered.tags.contains_key(tag) || size.is_none_or(|size| size == 4) {
                true => Ok(None),
                false => Err("a flag changes the size of the CUDA runtime's enums"),
            }
        })?;
        Ok((id, [lowest, highest]))
    }
}

/// Whether it is its base type or an array of that.
fn is_direct(declaration: &Declaration) -> bool {
    declaration.derived.iter().all(|it| matches!(it, Derived::Array(_)))
}

pub fn is_long_long(declaration: &Declaration) -> bool {
    let Base::Words(words) = &declaration.base else { return false };
    words.contains(&"__int64") || words.iter().filter(|word| **word == "long").count() == 2
}

/// `Base` and `name` of `__b_4Base_name`.
pub fn base_member(member: &str) -> Option<(&str, &str)> {
    let base = member.strip_prefix("__b_")?;
    let rest = base.trim_start_matches(|c: char| c.is_ascii_digit());
    let (class, name) = rest.split_at_checked(base[..base.len() - rest.len()].parse().ok()?)?;
    Some((class, name.strip_prefix('_')?))
}

/// Whether it belongs to a base class, a virtual base or a `[[no_unique_address]]` member. A base
/// that is whole is `struct B __b_1B`.
fn is_flattened(member: &Declaration) -> bool {
    let is_whole = |rest: &str| {
        let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        matches!(member.base, Base::Record(tag) if tag == rest || tag.ends_with(&member.name[4..]))
    };
    ["__b_", "__v_", "__n_"]
        .iter()
        .any(|start| member.name.strip_prefix(start).is_some_and(|rest| !is_whole(rest)))
}
