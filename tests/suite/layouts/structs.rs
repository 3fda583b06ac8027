//! Writes random C++ structs, and code that reports where their members are.

use std::fmt::Write;

use fastrand::Rng;

const INTEGERS: [&str; 9] = [
    "char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "long long",
    "unsigned long long",
];
const OTHER_NUMBERS: [&str; 5] = ["float", "double", "size_t", "Mode", "Narrow"];
const VECTORS: [&str; 9] =
    ["float2", "float3", "float4", "char3", "uchar4", "short4", "int3", "double2", "ulonglong2"];
const EXOTIC: [&str; 7] = [
    "__int128",
    "unsigned __int128",
    "u128",
    "long double",
    "decltype(u128(1) * 2)",
    "decltype(1ull + 1)",
    "Wide",
];
pub const PRELUDE: &str = "#include <stddef.h>\n#include <vector_types.h>\ntypedef unsigned __int128 u128;\n\
    enum Mode { A, B = 70 };\nenum class Narrow : short { C };\nenum Wide : __int128 { D };\n";

#[derive(Clone)]
pub struct Member {
    /// Unique among all structs.
    pub name: String,
    pub is_bit_field: bool,
    /// A number that shares its bytes with no other member.
    pub is_lone_number: bool,
}

#[derive(Clone, Default)]
pub struct Struct {
    /// As the demangler spells it.
    pub name: String,
    pub definition: String,
    /// With those of its bases and anonymous members.
    pub members: Vec<Member>,
    /// It holds `__int128`, `long double` or `decltype`, at any depth.
    pub is_exotic: bool,
    /// It holds a bit-field, which the host API leaves to the library.
    pub has_bit_fields: bool,
    can_be_base: bool,
    depth: usize,
}

pub fn generate(seed: u64, count: usize) -> Vec<Struct> {
    let mut writer =
        Writer { rng: Rng::with_seed(seed), all: Vec::new(), new: Struct::default(), named: 0 };
    for _ in 0..count {
        writer.add();
    }
    writer.all
}

struct Writer {
    rng: Rng,
    all: Vec<Struct>,
    new: Struct,
    named: usize,
}

impl Writer {
    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick(&mut self, list: &[&'static str]) -> &'static str {
        list[self.rng.usize(..list.len())]
    }

    /// An earlier struct, which the new one then holds.
    fn earlier(&mut self, fits: impl Fn(&Struct) -> bool) -> Option<Struct> {
        let held = self.rng.choice(&self.all).filter(|it| it.depth < 2 && fits(it))?.clone();
        self.new.depth = self.new.depth.max(held.depth + 1);
        self.new.is_exotic |= held.is_exotic;
        self.new.has_bit_fields |= held.has_bit_fields;
        Some(held)
    }

    fn add(&mut self) {
        let (is_union, is_template) = (self.one_in(8), self.one_in(6));
        let tag = format!("S{}", self.all.len());
        let mut bases: Vec<String> = Vec::new();
        while !is_union && bases.len() < 2 && self.one_in(4) {
            // No member may be reached in two ways.
            let is_first = bases.is_empty();
            let fits = |it: &Struct| it.can_be_base && (is_first || it.depth == 0);
            let Some(base) = self.earlier(fits).filter(|it| !bases.contains(&it.name)) else {
                break;
            };
            self.new.members.extend(base.members);
            bases.push(base.name);
            if base.depth > 0 {
                break;
            }
        }
        let mut body = String::new();
        // A constructor lets a derived class use the padding at its end.
        if !is_union && self.one_in(5) {
            body += &format!("__host__ __device__ {tag}() {{}} ");
        }
        let count =
            if !is_union && !is_template && self.one_in(40) { 0 } else { self.rng.usize(1..6) };
        (0..count).for_each(|_| body += &self.member(is_union, true));
        self.new.name.clone_from(&tag);
        if is_template {
            let argument =
                self.pick(&["int", "double", "char", "unsigned long long", "unsigned __int128"]);
            self.new.is_exotic |= argument.contains("128");
            self.new.name = format!("{tag}<{argument}>");
            let [pointer, value] = [false, !is_union].map(|is_lone| self.name(false, is_lone));
            body += &format!("T *{pointer}; T {value}; ");
        }
        let attribute = match self.rng.u32(..14) {
            0 => format!("alignas({})", 64 << self.rng.u32(..2)),
            1 => format!("__attribute__((aligned({})))", 2 << self.rng.u32(..4)),
            2 => "__attribute__((packed))".to_owned(),
            _ => String::new(),
        };
        let template = if is_template { "template <class T> " } else { "" };
        let keyword = if is_union { "union" } else { "struct" };
        let colon = if bases.is_empty() { "" } else { ": " };
        let mut text = format!(
            "{template}{keyword} {attribute} {tag} {colon}{} {{ {body}}};\n",
            bases.join(", ")
        );
        if self.one_in(14) {
            text = format!(
                "#pragma pack(push, {})\n{text}#pragma pack(pop)\n",
                1 << self.rng.u32(..3)
            );
        }
        let new = std::mem::take(&mut self.new);
        self.all.push(Struct { definition: text, can_be_base: !is_union, ..new });
    }

    fn name(&mut self, is_bit_field: bool, is_lone_number: bool) -> String {
        self.named += 1;
        let name = format!("m{}", self.named);
        self.new.members.push(Member { name: name.clone(), is_bit_field, is_lone_number });
        name
    }

    fn member(&mut self, in_union: bool, is_outermost: bool) -> String {
        let (ty, is_number) = match self.rng.u32(..40) {
            0..3 if !in_union => {
                self.new.has_bit_fields = true;
                let types = [
                    ("unsigned char", 8),
                    ("short", 16),
                    ("unsigned", 32),
                    ("unsigned long long", 64),
                ];
                let mut run = String::new();
                for _ in 0..self.rng.usize(1..4) {
                    let (ty, bits) = types[self.rng.usize(..4)];
                    run +=
                        &format!("{ty} {} : {}; ", self.name(true, true), self.rng.u32(4..=bits));
                    if self.one_in(6) {
                        run += &format!("{ty} : {}; ", self.rng.u32(..4));
                    }
                }
                return run;
            }
            3 | 4 if is_outermost => {
                let keyword = self.pick(&["union", "struct"]);
                let members = [(); 2].map(|()| self.member(in_union || keyword == "union", false));
                return format!("{keyword} {{ {} }}; ", members.concat());
            }
            5..10 if is_outermost && !in_union => {
                (self.earlier(|_| true).map_or("bool".into(), |it| it.name), false)
            }
            10..13 => (self.pick(&VECTORS).to_owned(), false),
            13 | 14 => {
                self.new.is_exotic = true;
                let ty = self.pick(&EXOTIC);
                (ty.to_owned(), ty != "Wide")
            }
            15..18 => (self.pick(&["void *", "const float *"]).to_owned(), false),
            18..25 => (self.pick(&OTHER_NUMBERS).to_owned(), true),
            _ => (self.pick(&INTEGERS).to_owned(), true),
        };
        let length =
            if self.one_in(5) { format!("[{}]", self.rng.u32(1..4)) } else { String::new() };
        let aligned = if self.one_in(30) { " __attribute__((aligned(16)))" } else { "" };
        let name = self.name(false, is_number && !in_union && length.is_empty());
        format!("{ty} {name}{length}{aligned}; ")
    }
}

/// The definitions, as a header.
pub fn header(structs: &[Struct]) -> String {
    structs.iter().fold(PRELUDE.to_owned(), |text, each| text + &each.definition)
}

/// Statements that call `REPORT("name", number)` for the struct that `p` points to. The numbers
/// come from addresses, so they are those of the generated code.
pub fn reports(each: &Struct) -> String {
    let name = &each.name;
    let mut text = format!("REPORT(\"{name} size\", (char *)(p + 1) - (char *)p);\n");
    let _ = writeln!(text, "REPORT(\"{name} align\", alignof({name}));");
    for Member { name: member, is_bit_field, .. } in &each.members {
        let _ = match is_bit_field {
            true => writeln!(text, "REPORT_BIT(\"{name} {member} bit\", {member});"),
            false => writeln!(
                text,
                "REPORT(\"{name} {member} offset\", (char *)&p->{member} - (char *)p);\n\
                 REPORT(\"{name} {member} size\", sizeof p->{member});"
            ),
        };
    }
    text
}
