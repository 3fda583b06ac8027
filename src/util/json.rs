//! Enough JSON to edit an array of objects. Every user compiles the default features, so
//! those leave serde_json out.

use std::fmt::Write;

/// Deeper text is refused, so that the stack cannot overflow.
const MAX_DEPTH: usize = 128;

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => literal.extend(['\\', c]),
            '\0'..' ' => _ = write!(literal, "\\u{:04x}", c as u32),
            _ => literal.push(c),
        }
    }
    literal + "\""
}

/// An object in an array.
#[derive(Debug)]
pub struct Element<'a> {
    /// The object as it was written.
    pub text: &'a str,
    strings: Vec<(String, String)>,
}

impl Element<'_> {
    /// The value of `key`, if it is a string.
    pub fn string(&self, key: &str) -> Option<&str> {
        self.strings.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

/// The elements of an array of objects. A comma may end a list, as it does when the pieces that
/// `clang -MJ` writes are joined.
pub fn objects(text: &str) -> Result<Vec<Element<'_>>, String> {
    let (mut reader, mut elements) = (Reader { rest: text }, Vec::new());
    let read = reader.list('[', ']', &mut |reader| {
        let start = reader.skip_space();
        let strings = reader.object(0)?;
        elements.push(Element { text: &start[..start.len() - reader.rest.len()], strings });
        Some(())
    });
    if read.is_some() && reader.skip_space().is_empty() {
        return Ok(elements);
    }
    let line = text[..text.len() - reader.rest.len()].matches('\n').count() + 1;
    Err(format!("it is not a JSON array of objects, at line {line}"))
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn skip_space(&mut self) -> &'a str {
        self.rest = self.rest.trim_ascii_start();
        self.rest
    }

    fn take(&mut self, mark: char) -> Option<()> {
        self.skip_space().strip_prefix(mark).map(|rest| self.rest = rest)
    }

    fn list(
        &mut self,
        open: char,
        close: char,
        item: &mut dyn FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.take(open)?;
        while self.take(close).is_none() {
            item(self)?;
            if self.take(',').is_none() {
                return self.take(close);
            }
        }
        Some(())
    }

    /// Reads an object, and returns the members that are strings.
    fn object(&mut self, depth: usize) -> Option<Vec<(String, String)>> {
        let mut strings = Vec::new();
        self.list('{', '}', &mut |reader| {
            let key = reader.string()?;
            reader.take(':')?;
            match reader.skip_space().starts_with('"') {
                true => reader.string().map(|value| strings.push((key, value))),
                false => reader.skip_value(depth + 1),
            }
        })?;
        Some(strings)
    }

    fn skip_value(&mut self, depth: usize) -> Option<()> {
        match self.skip_space().as_bytes().first().filter(|_| depth < MAX_DEPTH)? {
            b'"' => self.string().map(drop),
            b'{' => self.object(depth).map(drop),
            b'[' => self.list('[', ']', &mut |reader| reader.skip_value(depth + 1)),
            _ => {
                let (word, rest) = self.rest.split_at(self.rest.find([',', ']', '}'])?);
                let word = word.trim_ascii_end();
                let is_value =
                    ["true", "false", "null"].contains(&word) || word.parse::<f64>().is_ok();
                is_value.then(|| self.rest = rest)
            }
        }
    }

    fn string(&mut self) -> Option<String> {
        self.take('"')?;
        let mut text = String::new();
        loop {
            let bytes = self.rest.as_bytes();
            // A plain loop is the quickest search in unoptimised code.
            let mut end = 0;
            while end < bytes.len() && bytes[end] != b'"' && bytes[end] != b'\\' {
                end += 1;
            }
            text += &self.rest[..end];
            self.rest = &self.rest[end..];
            if self.take('"').is_some() {
                return Some(text);
            }
            let mut units = Vec::new();
            while let Some(rest) = self.rest.strip_prefix("\\u") {
                units.push(u16::from_str_radix(rest.get(..4)?, 16).ok()?);
                self.rest = &rest[4..];
            }
            if units.is_empty() {
                let index = "\"\\/bfnrt".find(self.rest.get(1..2)?)?;
                units.push(b"\"\\/\x08\x0c\n\r\t"[index].into());
                self.rest = &self.rest[2..];
            }
            text += &String::from_utf16_lossy(&units);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn it_agrees_with_serde_json(text in r#"["\\/\n\x01 ,\]}aué😀]{0,12}"#) {
            prop_assert_eq!(&serde_json::from_str::<String>(&quote(&text)).unwrap(), &text);
            let object = json!({ "a": [1.5e-9, null, { &text: true }], "b": &text });
            let whole = format!("{:#}", json!([object, {}])).replace('😀', "\\ud83d\\ude00");
            let read = objects(&whole).unwrap();
            prop_assert_eq!((read.len(), read[0].string("b")), (2, Some(&*text)));
            prop_assert_eq!(serde_json::from_str::<serde_json::Value>(read[0].text).unwrap(), object);
            for (end, _) in whole.char_indices() {
                prop_assert!(objects(&whole[..end]).is_err());
            }
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert!(objects(&format!("[{{\"a\": {}", "[".repeat(1 << 20))).is_err());
    }
}
