//! The declarations of the project's own files, in outline: what each is called, where it lies and
//! on which side it runs. Types and layouts always come from the compiler, never from here.

use std::collections::HashMap;
use std::ops::Range;

use super::head::Head;
use super::tokens::{Token, closing};
use crate::util::collect::CollectVec;

/// Deeper scopes are passed over whole, so that no input can exhaust the stack.
const MAX_DEPTH: usize = 64;

pub struct Outline<'a> {
    pub tokens: Vec<Token<'a>>,
    /// In source order, a class before its members.
    pub items: Vec<Item<'a>>,
    by_name: HashMap<&'a str, Vec<usize>>,
}

pub struct Item<'a> {
    pub head: Head<'a>,
    /// All of it, but for a class only what comes before its members.
    pub tokens: Range<usize>,
    /// A function's tokens from `{` to `}`, without any handlers, or the same of a class.
    pub body: Option<Range<usize>>,
    /// What follows the `}` of a class or an enumeration.
    pub trailer: Range<usize>,
    /// The class that it is a member of.
    pub class: Option<usize>,
    /// The items inside a class, at any depth.
    pub members: Range<usize>,
    /// The namespaces around it, as `a::b::`.
    pub scope: String,
    /// Whether code outside every class can name it without template arguments.
    pub nameable: bool,
}

impl Item<'_> {
    pub fn is_function(&self) -> bool {
        self.head.parameters.is_some()
    }

    pub fn is_class(&self) -> bool {
        self.body.is_some() && !self.is_function()
    }

    /// A function whose body only the host runs.
    pub fn is_host_function(&self) -> bool {
        self.is_function() && !self.head.device && !self.head.kernel
    }

    /// A function whose body the host can run.
    pub fn runs_on_host(&self) -> bool {
        self.is_host_function() || self.is_function() && self.head.host
    }

    /// Its tokens without a function's body.
    pub fn signature(&self) -> Range<usize> {
        self.tokens.start..self.head.end.min(self.tokens.end)
    }

    /// Whether a function's body can shape a type or a constant.
    pub fn runs_at_compile_time(&self) -> bool {
        self.head.constexpr || self.head.deduced
    }
}

#[derive(Clone, Default)]
struct Scope {
    namespaces: String,
    class: Option<usize>,
    extern_c: Option<bool>,
    /// Within a template, or a private part of an outer class.
    hidden: bool,
    private: bool,
    /// Within an unnamed namespace.
    internal: bool,
    depth: usize,
}

impl<'a> Outline<'a> {
    pub fn new(tokens: Vec<Token<'a>>) -> Self {
        let mut outline = Self { tokens, items: Vec::new(), by_name: HashMap::new() };
        let mut at = 0;
        while at < outline.tokens.len() {
            at = outline.read_scope(at, Scope::default()) + 1;
        }
        for (index, item) in outline.items.iter().enumerate() {
            for name in &item.head.names {
                outline.by_name.entry(name).or_default().push(index);
            }
        }
        outline.spread_sides();
        outline
    }

    /// The items that declare `name`.
    pub fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The name of the class that `item` belongs to.
    pub fn owner(&self, item: &Item<'a>) -> Option<&'a str> {
        item.class.map(|class| self.items[class].head.name()).or(item.head.qualifier)
    }

    /// The tokens that decide what `item` is as a type, a constant or a signature.
    pub fn shape(&self, item: &Item) -> Vec<usize> {
        if item.is_function() && !item.runs_at_compile_time() {
            return item.signature().collect_vec();
        }
        let mut shape: Vec<usize> = item.tokens.clone().collect_vec();
        for member in &self.items[item.members.clone()] {
            let takes_room = match member.is_function() {
                true => member.head.is_virtual,
                false => {
                    !member.head.is_static
                        && !member.head.alias
                        && (!member.head.enumeration || !member.trailer.is_empty())
                }
            };
            if takes_room && !member.head.names.is_empty() {
                shape.extend(member.signature().chain(member.trailer.clone()));
            }
        }
        shape.extend(item.trailer.clone());
        shape
    }

    /// How code at the end of the file names the type that `item` declares.
    pub fn type_name(&self, item: &Item) -> Option<String> {
        let tagged = (item.head.class || item.head.enumeration)
            && self.tokens[item.signature()].iter().any(|token| token.text == item.head.name());
        let last = item.head.names.last().filter(|_| item.head.alias).copied();
        let name = if tagged { item.head.name() } else { last? };
        let outer = match item.class {
            Some(class) => self.type_name(&self.items[class])? + "::",
            None => format!("::{}", item.scope),
        };
        let is_import =
            self.text(item.tokens.start) == "using" && self.text(item.tokens.start + 2) != "=";
        (item.nameable && !is_import && item.head.qualifier.is_none()).then(|| outer + name)
    }

    /// The tokens of `item` that the host runs or reads: all but the bodies of device lambdas.
    pub fn host_stretches(&self, item: &Item) -> Vec<Range<usize>> {
        let mut stretches = Vec::new();
        let (mut start, mut at) = (item.tokens.start, item.tokens.start);
        let mut marked = false;
        while at < item.tokens.end {
            match self.tokens[at].text {
                "device" | "__device__" if at > item.tokens.start + 2 => {
                    let before = |back: usize| self.tokens[at - back].text;
                    marked |= before(3) == "__attribute__" || before(2) == "__declspec";
                }
                ";" => marked = false,
                "{" if marked && at != item.head.end => {
                    stretches.push(start..at);
                    at = closing(&self.tokens, at);
                    (start, marked) = (at + 1, false);
                }
                "{" => marked = false,
                _ => {}
            }
            at += 1;
        }
        stretches.push(start.min(item.tokens.end)..item.tokens.end);
        stretches
    }

    pub fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    /// Reads items up to the scope's `}`, and returns its index.
    fn read_scope(&mut self, mut at: usize, mut scope: Scope) -> usize {
        loop {
            at = match self.text(at) {
                "" | "}" => return at,
                ";" => at + 1,
                access @ ("public" | "private" | "protected") if self.text(at + 1) == ":" => {
                    scope.private = access != "public";
                    at + 2
                }
                _ => self.read_item(at, &scope),
            };
        }
    }

    /// Reads one item, and returns the index after it.
    fn read_item(&mut self, start: usize, scope: &Scope) -> usize {
        let mut head = Head::read(&self.tokens, start);
        let open = head.end;
        let is_block =
            head.extern_c.is_some() && head.names.is_empty() && !head.class && !head.enumeration;
        head.extern_c = head.extern_c.or(scope.extern_c).filter(|_| scope.class.is_none());
        head.local |= scope.internal && head.extern_c.is_none();
        let nameable = !scope.hidden && !scope.private && !head.template;
        let index = self.items.len();
        let mut item = Item {
            head,
            tokens: start..open,
            body: None,
            trailer: 0..0,
            class: scope.class,
            members: index + 1..index + 1,
            scope: scope.namespaces.clone(),
            nameable,
        };
        if self.text(open) != "{" {
            self.items.push(item);
            return open;
        }
        let mut inner = Scope { depth: scope.depth + 1, ..scope.clone() };
        if item.is_function() || item.head.enumeration || scope.depth >= MAX_DEPTH {
            let close = closing(&self.tokens, open);
            item.tokens.end = close + 1;
            if item.is_function() {
                item.body = Some(open..close + 1);
                // The handlers of a function-try-block.
                while self.text(item.tokens.end) == "catch" {
                    let handler = closing(&self.tokens, item.tokens.end + 1) + 1;
                    item.tokens.end = closing(&self.tokens, handler) + 1;
                }
                let end = item.tokens.end;
                self.items.push(item);
                return end;
            }
            let enumerators = (open + 1..close)
                .filter(|at| matches!(self.text(at - 1), "{" | ",") && self.tokens[*at].is_name());
            item.head.names.extend(enumerators.map(|at| self.text(at)));
            self.items.push(item);
            return self.read_declarators(index, close + 1);
        }
        if item.head.namespace || is_block {
            for token in self.tokens[start..open].iter().take_while(|token| token.text != "(") {
                if token.is_name() {
                    inner.namespaces += &format!("{}::", token.text);
                }
            }
            inner.internal |= item.head.namespace && inner.namespaces == scope.namespaces;
            inner.extern_c = item.head.extern_c;
            return self.read_scope(open + 1, inner) + 1;
        }
        inner.hidden = !nameable;
        inner.private = self.tokens[start..open].iter().any(|token| token.text == "class");
        inner.class = Some(index);
        self.items.push(item);
        let close = self.read_scope(open + 1, inner).min(self.tokens.len() - 1);
        self.items[index].body = Some(open..close + 1);
        self.items[index].members.end = self.items.len();
        self.read_declarators(index, close + 1)
    }

    /// Gives a class or an enumeration the names that follow its `}`.
    fn read_declarators(&mut self, index: usize, start: usize) -> usize {
        let after = Head::read(&self.tokens, start);
        let item = &mut self.items[index];
        item.head.names.extend(after.names);
        item.head.device |= after.device;
        item.trailer = start.min(after.end)..after.end;
        after.end
    }

    /// A definition need not repeat what its declaration said about its side, or `static`.
    fn spread_sides(&mut self) {
        for indices in self.by_name.values() {
            let mut declared = HashMap::new();
            for &index in indices {
                let item = &self.items[index];
                if !item.is_function() {
                    continue;
                }
                let key = (item.class.map(|class| self.items[class].head.name()))
                    .or(item.head.qualifier)
                    .unwrap_or_default();
                let parameters = item.head.parameters.clone().unwrap_or_default();
                let commas = self.tokens[parameters].iter().filter(|token| token.text == ",");
                let key = (key, commas.count());
                let defined = item.body.is_some();
                let head = &mut self.items[index].head;
                if !defined {
                    declared.insert(key, (head.host, head.device, head.local));
                } else if let Some((host, device, local)) = declared.get(&key) {
                    if !head.host && !head.device && !head.kernel {
                        (head.host, head.device) = (*host, *device);
                    }
                    head.local |= local;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::tokens::Lexer;
    use super::*;

    const SAMPLE: &str = r#"
        extern "C" { int declared(int); }
        namespace a::b { namespace {
            typedef struct { int x, y; private: __attribute__((device)) int sum(); } Point;
            enum class Mode : char { Fast = 1 << 2, Slow };
        } }
        int Point::sum() { return x + y; }
        int declared(int n) { run([=] __attribute__((device)) (int i) { inside; }); return n; }
        extern "C" __attribute__((global)) void kernel(Point p) {}
    "#;

    #[test]
    fn items_know_their_names_scopes_and_sides() {
        let outline = Outline::new(Lexer::new(SAMPLE).collect());
        let last = |name| &outline.items[*outline.named(name).last().unwrap()];
        assert!(last("Point").is_class());
        assert_eq!((last("Point").scope.as_str(), last("Point").members.len()), ("a::b::", 2));
        assert_eq!(outline.owner(last("y")), Some("Point"));
        assert_eq!(last("Slow").head.names, ["Mode", "Fast", "Slow"]);
        assert!(last("sum").head.device && last("sum").body.is_some());
        assert!(last("declared").is_host_function());
        assert!(last("kernel").head.kernel);
    }

    #[test]
    fn a_device_lambda_is_not_host_code() {
        let outline = Outline::new(Lexer::new(SAMPLE).collect());
        let item = &outline.items[outline.named("declared")[1]];
        let stretches = outline.host_stretches(item).into_iter();
        let words: Vec<_> = stretches.flatten().map(|at| outline.tokens[at].text).collect();
        assert!(words.contains(&"return") && !words.contains(&"inside"), "{words:?}");
    }

    #[test]
    fn no_sequence_of_tokens_panics_or_hangs() {
        let words: Vec<_> = Lexer::new(SAMPLE).map(|token| token.text).collect();
        let more = ["operator", "template", "<", ">", "*", "->", "~", "[", "alignas"];
        let more = [&more[..], &["requires", "catch", "&&"]].concat();
        let words = [&words[..], &more, &more].concat();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..3000 {
            let length = random.usize(..24);
            let text: Vec<_> = (0..length).map(|_| words[random.usize(..words.len())]).collect();
            let text = text.join(" ");
            let outline = Outline::new(Lexer::new(&text).collect());
            for item in &outline.items {
                let mut ranges = outline.host_stretches(item);
                ranges.extend([item.signature(), item.head.parameters.clone().unwrap_or_default()]);
                assert!(ranges.into_iter().all(|r| outline.tokens.get(r).is_some()), "{text}");
            }
        }
        let deep = "namespace a { struct b { ".repeat(50_000);
        assert!(Outline::new(Lexer::new(&deep).collect()).items.len() < 100);
    }
}
