//! Itanium-mangled names as people write them, without a function's parameters.

/// Stands for an unnamed namespace, whose mangled name depends on the source's folder.
pub const ANONYMOUS: &str = "{anonymous}";

const MAX_DEPTH: usize = 96;
/// Substitutions can double a name's length at every step.
const MAX_LENGTH: usize = 1 << 16;

/// A name that is not mangled, or that cannot be read, is returned as it is.
pub fn demangle(symbol: &str) -> String {
    let symbol = without_module_id(symbol).unwrap_or(symbol);
    let read = |rest| {
        let mut reader = Reader { rest, substitutions: Vec::new(), depth: 0 };
        reader.name()
    };
    let name = symbol.strip_prefix("_Z").and_then(read);
    name.unwrap_or_else(|| symbol.to_owned())
}

/// A C++ name without its scopes and template arguments.
pub fn base_name(name: &str) -> &str {
    let (mut depth, mut start, mut end) = (0_usize, 0, None);
    for (at, byte) in name.bytes().enumerate() {
        match byte {
            b'<' => (depth, end) = (depth + 1, end.or(Some(at))),
            b'>' => depth = depth.saturating_sub(1),
            b':' if depth == 0 => (start, end) = (at + 1, None),
            _ => {}
        }
    }
    &name[start..end.unwrap_or(name.len())]
}

/// Whether the compiler made `name` up.
pub fn is_temporary(name: &str) -> bool {
    let number = name.strip_prefix("__T");
    number.is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
}

/// With `-rdc`, a `static` name is `__nv_static_LENGTH_ID_NAME`, and the ID depends on the folder.
fn without_module_id(symbol: &str) -> Option<&str> {
    let (length, rest) = symbol.strip_prefix("__nv_static_")?.split_once('_')?;
    rest.get(length.parse().ok()?..)?.strip_prefix('_')
}

struct Reader<'a> {
    rest: &'a str,
    substitutions: Vec<String>,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix);
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = (self.depth < MAX_DEPTH).then(|| read(self))?;
        self.depth -= 1;
        result
    }

    fn remember(&mut self, text: String) -> Option<String> {
        self.substitutions.push(text.clone());
        (text.len() < MAX_LENGTH).then_some(text)
    }

    /// Items up to the `E` that closes them.
    fn list(&mut self, item: fn(&mut Self) -> Option<String>) -> Option<String> {
        let mut list = String::new();
        while !self.eat("E") {
            let item = self.nested(item).filter(|_| list.len() < MAX_LENGTH)?;
            if !list.is_empty() && !item.is_empty() {
                list += ", ";
            }
            list += &item;
        }
        Some(list)
    }

    fn name(&mut self) -> Option<String> {
        if self.eat("N") {
            return self.qualified_name();
        }
        if self.eat("Z") {
            let function = self.nested(Self::name)?;
            self.list(Self::ty)?;
            let local = self.nested(Self::name)?;
            let discriminator = match self.rest.as_bytes() {
                [b'_', digit @ b'0'..=b'9', ..] => format!("#{}", digit - b'0' + 2),
                _ => return Some(format!("{function}::{local}")),
            };
            self.rest = &self.rest[2..];
            return Some(format!("{function}::{local}{discriminator}"));
        }
        let scope = if self.eat("St") { "std" } else { "" };
        let name = within(scope, &self.unqualified_name()?);
        if self.peek() == Some(b'I') {
            let template = self.remember(name)?;
            return self.instance(&template);
        }
        Some(name)
    }

    fn qualified_name(&mut self) -> Option<String> {
        self.take_while(|c| "rVKRO".contains(c));
        let mut name = String::new();
        loop {
            name = match self.peek()? {
                b'S' => {
                    name = self.substitution()?;
                    continue;
                }
                b'I' => self.instance(&name)?,
                b'T' => self.template_parameter()?,
                _ => within(&name, &self.unqualified_name()?),
            };
            if self.eat("E") {
                return Some(name);
            }
            name = self.remember(name)?;
            self.eat("M");
        }
    }

    fn unqualified_name(&mut self) -> Option<String> {
        self.eat("L");
        let unnamed = if self.eat("Ut") {
            "unnamed"
        } else if self.eat("Ul") {
            self.list(Self::ty).map(|_| "lambda")?
        } else if self.eat("cl") {
            return Some("operator()".to_owned());
        } else {
            let name = self.source_name()?;
            while self.eat("B") {
                self.source_name()?;
            }
            return Some(stable(name).to_owned());
        };
        let ordinal = match self.take_while(|c| c.is_ascii_digit()) {
            "" => 1,
            digits => digits.parse::<u64>().ok()?.checked_add(2)?,
        };
        self.eat("_").then(|| format!("{{{unnamed}#{ordinal}}}"))
    }

    fn source_name(&mut self) -> Option<&'a str> {
        let length = self.take_while(|c| c.is_ascii_digit()).parse().ok()?;
        let (name, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(name)
    }

    fn substitution(&mut self) -> Option<String> {
        const STANDARD: [(&str, &str); 4] = [
            ("St", "std"),
            ("Sa", "std::allocator"),
            ("Sb", "std::basic_string"),
            ("Ss", "std::string"),
        ];
        if let Some((_, name)) = STANDARD.iter().find(|(code, _)| self.eat(code)) {
            return Some((*name).to_owned());
        }
        self.eat("S");
        let index = match self.take_while(|c| c.is_ascii_alphanumeric()) {
            "" => 0,
            digits => usize::from_str_radix(digits, 36).ok()?.checked_add(1)?,
        };
        self.eat("_").then(|| self.substitutions.get(index).cloned())?
    }

    fn template_parameter(&mut self) -> Option<String> {
        self.eat("T");
        let index = self.take_while(|c| c.is_ascii_digit());
        self.eat("_").then(|| format!("T{index}"))
    }

    fn instance(&mut self, template: &str) -> Option<String> {
        self.eat("I");
        Some(format!("{template}<{}>", self.list(Self::argument)?))
    }

    fn argument(&mut self) -> Option<String> {
        if self.eat("J") || self.eat("I") || self.eat("X") {
            self.list(Self::argument)
        } else if self.eat("adL_Z") || self.eat("L_Z") {
            let name = self.name()?;
            self.list(Self::ty).map(|_| name)
        } else if self.eat("tl") {
            self.list(Self::argument).map(|list| format!("{{{list}}}"))
        } else if self.eat("L") {
            let ty = self.ty()?;
            let sign = if self.eat("n") { "-" } else { "" };
            let value = match (ty.as_str(), self.take_while(|c| c != 'E')) {
                ("bool", "0") => "false",
                ("bool", _) => "true",
                (_, value) => value,
            };
            self.eat("E").then(|| format!("{sign}{value}"))
        } else {
            self.ty()
        }
    }

    fn ty(&mut self) -> Option<String> {
        if let Some((_, name)) = BUILT_IN.iter().find(|(code, _)| self.eat(code)) {
            return Some((*name).to_owned());
        }
        let ty = self.nested(Self::compound_type)?;
        match ty {
            Compound::Known(ty) => Some(ty),
            Compound::New(ty) => self.remember(ty),
        }
    }

    fn compound_type(&mut self) -> Option<Compound> {
        let suffixes = [("P", "*"), ("R", "&"), ("O", "&&"), ("Dp", "...")];
        if let Some((_, suffix)) = suffixes.iter().find(|(code, _)| self.eat(code)) {
            return Some(Compound::New(self.ty()? + suffix));
        }
        Some(Compound::New(match self.peek()? {
            b'r' | b'V' | b'K' => {
                let constant = self.take_while(|c| "rVK".contains(c)).contains('K');
                self.ty()? + if constant { " const" } else { " volatile" }
            }
            b'A' => {
                let length = &self.take_while(|c| c.is_ascii_alphanumeric())[1..];
                self.eat("_");
                format!("{}[{length}]", self.ty()?)
            }
            b'F' => {
                self.eat("F");
                format!("fn({})", self.list(Self::ty)?)
            }
            b'M' => {
                self.eat("M");
                format!("{}::*{}", self.ty()?, self.ty()?)
            }
            b'T' => self.template_parameter()?,
            b'S' if !self.rest.starts_with("St") => {
                let known = self.substitution()?;
                if self.peek() != Some(b'I') {
                    return Some(Compound::Known(known));
                }
                self.instance(&known)?
            }
            _ => self.name()?,
        }))
    }
}

/// Only a type that was spelled out can be referred to again.
enum Compound {
    Known(String),
    New(String),
}

const BUILT_IN: [(&str, &str); 24] = [
    ("v", "void"),
    ("w", "wchar_t"),
    ("b", "bool"),
    ("c", "char"),
    ("a", "signed char"),
    ("h", "unsigned char"),
    ("s", "short"),
    ("t", "unsigned short"),
    ("i", "int"),
    ("j", "unsigned int"),
    ("l", "long"),
    ("m", "unsigned long"),
    ("x", "long long"),
    ("y", "unsigned long long"),
    ("n", "__int128"),
    ("o", "unsigned __int128"),
    ("f", "float"),
    ("d", "double"),
    ("e", "long double"),
    ("g", "__float128"),
    ("Di", "char32_t"),
    ("Ds", "char16_t"),
    ("Du", "char8_t"),
    ("Dn", "nullptr_t"),
];

fn within(scope: &str, name: &str) -> String {
    if scope.is_empty() || name.is_empty() {
        format!("{scope}{name}")
    } else {
        format!("{scope}::{name}")
    }
}

/// Leaves out the namespaces that change with the folder, the toolkit or the architectures.
fn stable(name: &str) -> &str {
    let numbered = |prefix| {
        let rest = name.strip_prefix(prefix);
        rest.is_some_and(|rest: &str| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let versioned = ["CUB_", "THRUST_", "_V_"].into_iter().any(numbered) && name.contains("_SM");
    if name.starts_with("_GLOBAL__N") {
        ANONYMOUS
    } else if name.starts_with("_INTERNAL_") || versioned || (numbered("__") && name.len() == 3) {
        ""
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn names_read_as_in_the_source() {
        let cases = [
            ("saxpy", "saxpy"),
            ("_Z4overf", "over"),
            ("__nv_static_25__c675a67b_4_a_cu_24825658__Z1sPi", "s"),
            (
                "_ZN2ns2in4fillImLi12EEEvPT_NS_5LimbsIXT0_EEEPKS5_",
                "ns::in::fill<unsigned long, 12>",
            ),
            ("_Z2tpIL4Mode7ELb1EJi4PairEEvDpT1_", "tp<7, true, int, Pair>"),
            ("_Z2FpIS_IN2bn2FrEEE", "Fp<Fp<bn::Fr>>"),
            ("_ZN2TF2InIPKN2bn2FrEEE", "TF::In<bn::Fr const*>"),
            ("_Z3negILin3ELc97EXadL_Z2dfvEEEvv", "neg<-3, 97, df>"),
            ("_Z3lamIZ1hvEUlvE_EvT_", "lam<h::{lambda#1}>"),
            ("_Z1kIN1a1BENS0_1CES1_S2_Evv", "k<a::B, a::C, a::B, a::C>"),
            ("_ZN4cuda3std3__45arrayIiLm3EEE", "cuda::std::array<int, 3>"),
            ("_ZSt4pairIbmE", "std::pair<bool, unsigned long>"),
            ("_ZN38_GLOBAL__N__7a5a9bae_6_all_cu_a9e006ec6hiddenEPi", "{anonymous}::hidden"),
            ("_ZN3cub17CUB_200802_SM_80011EmptyKernelIvEEvv", "cub::EmptyKernel<void>"),
            ("_ZN8WithAnonUt0_E", "WithAnon::{unnamed#2}"),
        ];
        for (symbol, name) in cases {
            assert_eq!(demangle(symbol), name);
        }
    }

    #[test]
    fn a_base_name_has_no_scope_and_no_arguments() {
        assert_eq!(super::base_name("a::Box<b::C<1>>::Inner<d::E>"), "Inner");
        assert_eq!(super::base_name("{anonymous}::k"), "k");
    }

    #[test]
    fn what_cannot_be_read_stays_as_it_is() {
        let deep = format!("_Z1kI{}iE", "P".repeat(100_000));
        for symbol in ["_Z", "_Z9ab", "_Z1kIS9_E", "_Z1é", "_ZN1a", &deep] {
            assert_eq!(demangle(symbol), symbol);
        }
    }
}
