//! The syntax of C declarations, as nvcc's device pass prints them.

use super::types::Space;
use crate::abi::cxx::{Lexer, in_word};

const MAX_DEPTH: usize = 64;

/// One declared name. Nothing here is looked up yet.
#[derive(Clone, Debug, Default)]
pub struct Declaration<'a> {
    pub base: Base<'a>,
    pub constant: bool,
    /// What is made of the base, innermost first.
    pub derived: Vec<Derived>,
    pub name: &'a str,
    /// Where it begins in the file.
    pub offset: usize,
    pub bits: Option<u64>,
    /// Its attributes as they are written, for the compiler to interpret.
    pub attributes: String,
    /// `__constant__` or `__device__`, for a variable.
    pub space: Option<Space>,
}

#[derive(Clone, Debug)]
pub enum Base<'a> {
    /// Keywords such as `unsigned long`, or one typedef.
    Words(Vec<&'a str>),
    Record(&'a str),
    Enum(&'a str),
    /// An anonymous member.
    Inline(Body<'a>),
}

impl Default for Base<'_> {
    fn default() -> Self {
        Self::Words(Vec::new())
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Derived {
    Pointer {
        constant: bool,
    },
    Array(u64),
    /// Where its parameters begin in the file.
    Function(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Body<'a> {
    pub is_union: bool,
    pub members: Vec<Declaration<'a>>,
    pub attributes: String,
    /// Where it begins in the file.
    pub offset: usize,
}

#[derive(Clone)]
pub struct Parser<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    /// The current token, which is empty at the end.
    token: &'a str,
    end: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn at(text: &'a str, offset: usize) -> Self {
        let lexer = Lexer::within(text, offset..text.len(), 0, 0);
        let mut parser = Self { text, lexer, token: "", end: offset, depth: 0 };
        parser.advance();
        parser
    }

    /// Returns the current token and moves to the next.
    pub fn advance(&mut self) -> &'a str {
        let next = self.lexer.next();
        self.end = next.map_or(self.end, |token| token.end());
        std::mem::replace(&mut self.token, next.map_or("", |token| token.text))
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    fn at_word(&self) -> bool {
        self.token.bytes().next().is_some_and(in_word)
    }

    fn number(&mut self) -> Option<u64> {
        let digits = self.advance().trim_end_matches(['U', 'L', 'u', 'l']);
        digits.parse().ok()
    }

    /// Skips past the `)` that closes a `(` just read, and returns where it ends.
    fn skip_parentheses(&mut self) -> Option<usize> {
        let (mut open, mut end) = (1, 0);
        while open > 0 {
            end = self.end;
            match self.advance() {
                "" => return None,
                "(" => open += 1,
                ")" => open -= 1,
                _ => {}
            }
        }
        Some(end)
    }

    pub fn attributes(&mut self, attributes: &mut String) -> Option<()> {
        while matches!(self.token, "__attribute__" | "__declspec" | "__align__") {
            let start = self.end - self.advance().len();
            self.eat("(");
            let text = &self.text[start..self.skip_parentheses()?];
            // On Windows the lowered C has CUDA's macro.
            match text.strip_prefix("__align__") {
                Some(value) => attributes.extend(["__declspec(align", value, ") "]),
                None => attributes.extend([text, " "]),
            }
        }
        Some(())
    }

    pub fn declaration(&mut self) -> Option<Declaration<'a>> {
        let mut declaration = Declaration { offset: self.end, ..Declaration::default() };
        self.specifiers(&mut declaration)?;
        declaration.derived = self.declarator(&mut declaration)?;
        if self.eat(":") {
            declaration.bits = Some(self.number()?);
        }
        self.attributes(&mut declaration.attributes)?;
        Some(declaration)
    }

    fn specifiers(&mut self, declaration: &mut Declaration<'a>) -> Option<()> {
        loop {
            self.attributes(&mut declaration.attributes)?;
            match (self.token, &mut declaration.base) {
                ("const", _) => declaration.constant = true,
                ("__constant__", _) => declaration.space = Some(Space::Constant),
                ("__device__", _) => _ = declaration.space.get_or_insert(Space::Global),
                (
                    "volatile" | "typedef" | "static" | "extern" | "register" | "__extension__"
                    | "__restrict__" | "__managed__" | "__var_used__" | "__no_sc__"
                    | "__grid_constant__",
                    _,
                ) => {}
                ("struct" | "union" | "enum", base) => {
                    let (keyword, mut first) = (self.advance(), String::new());
                    self.attributes(&mut first)?;
                    *base = match keyword {
                        "enum" => Base::Enum(self.advance()),
                        _ if self.token == "{" => Base::Inline(self.body(keyword, first)?),
                        _ => Base::Record(self.advance()),
                    };
                    continue;
                }
                (
                    "void" | "char" | "short" | "int" | "long" | "signed" | "unsigned" | "float"
                    | "double" | "__int128" | "__int64" | "_Complex",
                    Base::Words(words),
                ) => words.push(self.token),
                (name, Base::Words(words)) if words.is_empty() => {
                    words.push(self.at_word().then_some(name)?);
                }
                _ => return Some(()),
            }
            self.advance();
        }
    }

    fn declarator(&mut self, declaration: &mut Declaration<'a>) -> Option<Vec<Derived>> {
        let mut derived = Vec::new();
        while self.eat("*") {
            let mut constant = false;
            while matches!(self.token, "const" | "volatile" | "__restrict__" | "__restrict") {
                constant |= self.advance() == "const";
            }
            derived.push(Derived::Pointer { constant });
        }
        self.attributes(&mut declaration.attributes)?;
        let mut inner = Vec::new();
        // A parameter that the body copies is wrapped in `__val_param(name)`.
        let wrapped = self.eat("__val_param");
        if self.eat("(") {
            self.depth += 1;
            inner = (self.depth < MAX_DEPTH).then(|| self.declarator(declaration))??;
            self.depth -= 1;
            self.eat(")").then_some(())?;
        } else if !wrapped && self.at_word() {
            declaration.name = self.advance();
        }
        let outermost = derived.len();
        while derived.len() < MAX_DEPTH {
            let after = self.end;
            let suffix = if self.eat("(") {
                self.skip_parentheses().map(|_| Derived::Function(after))?
            } else if self.eat("[") {
                let length = if self.token == "]" { 0 } else { self.number()? };
                self.eat("]").then_some(Derived::Array(length))?
            } else {
                derived.extend(inner);
                return Some(derived);
            };
            derived.insert(outermost, suffix);
        }
        None
    }

    /// The members between braces, and the attributes after them. `attributes` came before.
    pub fn body(&mut self, keyword: &str, attributes: String) -> Option<Body<'a>> {
        let (is_union, members) = (keyword == "union", Vec::new());
        let mut body = Body { is_union, members, attributes, offset: self.end };
        self.depth += 1;
        (self.depth < MAX_DEPTH && self.eat("{")).then_some(())?;
        while !self.eat("}") {
            body.members.push(self.declaration()?);
            self.eat(";").then_some(())?;
        }
        self.depth -= 1;
        self.attributes(&mut body.attributes)?;
        Some(body)
    }

    /// A function's parameters, from after its `(`.
    pub fn parameters(&mut self) -> Option<Vec<Declaration<'a>>> {
        let mut ahead = self.clone();
        ahead.eat("void");
        if ahead.eat(")") {
            return Some(Vec::new());
        }
        let mut parameters = vec![self.declaration()?];
        while self.eat(",") {
            parameters.push(self.declaration()?);
        }
        self.eat(")").then_some(parameters)
    }

    /// An enum's names and values, and its attributes.
    pub fn enumerators(&mut self) -> Option<(Vec<(&'a str, i128)>, String)> {
        let (mut values, mut next) = (Vec::new(), 0);
        self.eat("{").then_some(())?;
        while !self.eat("}") {
            let name = self.at_word().then(|| self.advance())?;
            if self.eat("=") {
                // The lowest integer is printed as `(-2147483647-1)`.
                next = 0;
                self.eat("(");
                while !matches!(self.token, "," | "}" | ")") {
                    let sign = if self.eat("-") { -1 } else { 1 };
                    next += sign * i128::from(self.number()?);
                }
                self.eat(")");
            }
            values.push((name, next));
            next += 1;
            self.eat(",");
        }
        let mut attributes = String::new();
        self.attributes(&mut attributes)?;
        Some((values, attributes))
    }
}
