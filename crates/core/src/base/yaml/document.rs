//! Parses a file as people save it, and says where it is wrong.

use std::panic::resume_unwind;
use std::thread;

use serde::de::IgnoredAny;
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy, Options, Spanned};

use super::hints;
use super::tree::{self, YamlTree};
use crate::base::node::{Invalid, Node, Position, Source};
use crate::base::text::printable;

/// What aliases may add to a document. A thousand rules that each merge in a large match fit, and
/// a file that is built to blow up stops at a few tens of megabytes.
const ALIASED_NODES: usize = 100_000;
const ALIASED_BYTES: usize = 4 << 20;
/// The parser recurses, and in a debug build the usual 2 MiB of stack lasts for under 64 levels.
const PARSER_STACK: usize = tree::MAX_DEPTH * (256 << 10);

pub struct Document {
    origin: String,
    value: Value,
    source: Source,
}

/// What is wrong with a document, and where.
#[derive(Debug, thiserror::Error)]
#[error("{}:{}:{}: {}", printable(.origin), .position.line, .position.column, printable(.message))]
pub struct Error {
    origin: String,
    position: Position,
    message: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// A repeated key or a second document is an error.
    Strict,
    /// As kubectl reads: the last of a repeated key counts, and the first document.
    Kubectl,
}

impl Document {
    /// `origin` is what errors call it, such as the file's name.
    pub fn parse(origin: &str, bytes: &[u8], dialect: Dialect) -> Result<Self, Error> {
        let (value, source) =
            parse(bytes, dialect).map_err(|invalid| Error::new(origin, invalid))?;
        Ok(Self {
            origin: origin.into(),
            value,
            source,
        })
    }

    pub fn root(&self) -> Node<'_> {
        Node::with_source(&self.value, &self.source)
    }

    /// Runs `reader` over the document, and names the document in its complaint.
    pub fn read<T>(&self, reader: impl FnOnce(Node<'_>) -> Result<T, Invalid>) -> Result<T, Error> {
        reader(self.root()).map_err(|invalid| Error::new(&self.origin, invalid))
    }

    /// Each complaint as one line, in the form that an error has.
    pub fn describe(&self, complaints: Vec<Invalid>) -> Vec<String> {
        complaints
            .into_iter()
            .map(|invalid| Error::new(&self.origin, invalid).to_string())
            .collect()
    }
}

impl Error {
    pub(super) fn new(origin: &str, invalid: Invalid) -> Self {
        Self {
            origin: origin.into(),
            position: invalid.position,
            message: invalid.message,
        }
    }
}

fn parse(bytes: &[u8], dialect: Dialect) -> Result<(Value, Source), Invalid> {
    let text = escape_json(decode(bytes)?);
    let documents = parse_on_large_stack(&text, dialect)?;
    if let Some(second) = documents.get(1)
        && dialect == Dialect::Strict
    {
        return Err(Invalid {
            position: tree::position(second.referenced),
            message: "a second document starts here; keep one in each file".into(),
        });
    }
    match documents.into_iter().next() {
        Some(first) => Ok(tree::split(first, &text)),
        None => Ok(Default::default()),
    }
}

/// The documents in `text` that are not empty.
fn parse_on_large_stack(text: &str, dialect: Dialect) -> Result<Vec<Spanned<YamlTree>>, Invalid> {
    let parse = || {
        serde_saphyr::from_multiple_with_options(text, options(text.len(), dialect))
            .map_err(|error| hints::explain(&error, text))
    };
    thread::scope(|scope| {
        let parser = thread::Builder::new()
            .stack_size(PARSER_STACK)
            .spawn_scoped(scope, parse)
            .map_err(|cause| Invalid {
                position: Position::default(),
                message: format!("cannot start the parser: {cause}"),
            })?;
        parser.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

fn options(length: usize, dialect: Dialect) -> Options {
    let duplicate_keys = match dialect {
        Dialect::Strict => DuplicateKeyPolicy::Error,
        Dialect::Kubectl => DuplicateKeyPolicy::LastWins,
    };
    // Without aliases, a document has fewer nodes than bytes.
    let max_nodes = length + ALIASED_NODES;
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: tree::MAX_DEPTH,
            max_nodes: max_nodes,
            max_events: 2 * max_nodes,
            max_total_scalar_bytes: 2 * length + ALIASED_BYTES,
            enforce_alias_anchor_ratio: false,
        },
        duplicate_keys: duplicate_keys,
        // `no`, `007`, `1_000` and `.inf` are text. Default rule names depend on that.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        underscored_numbers_as_strings: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        reject_unsupported_tags: true,
        emit_comments: false,
        // The lines around a mistake in a kubeconfig may hold a credential.
        with_snippet: false,
    }
}

/// Reads UTF-8, or the UTF-16 that PowerShell's `>` writes.
pub fn decode(bytes: &[u8]) -> Result<String, Invalid> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => Ok(text.into()),
            Err(error) => {
                let good = &rest[..error.valid_up_to()];
                Err(not_text(1 + memchr::memchr_iter(b'\n', good).count()))
            }
        },
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Invalid> {
    let (pairs, _) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    String::from_utf16(&units).map_err(|_| not_text(1))
}

/// JSON is YAML, except that its strings may hold a few characters bare that YAML wants escaped.
fn escape_json(text: String) -> String {
    let needs_escape = |c| {
        matches!(
            c,
            '\u{7f}'..='\u{9f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    if !text.contains(needs_escape) || serde_json::from_str::<IgnoredAny>(&text).is_err() {
        return text;
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if needs_escape(c) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn not_text(line: usize) -> Invalid {
    Invalid {
        position: Position { line, column: 1 },
        message: "this is not UTF-8 text; save the file as UTF-8".into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn value(bytes: impl AsRef<[u8]>) -> Result<Value, String> {
        match Document::parse("f", bytes.as_ref(), Dialect::Strict) {
            Ok(document) => Ok(document.value),
            Err(error) => Err(error.to_string()),
        }
    }

    #[track_caller]
    fn assert_refused(bytes: impl AsRef<[u8]>, expected: &str) {
        let error = value(bytes).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }

    #[test]
    fn files_as_people_save_them_read_alike() {
        let utf16: Vec<u8> = "\u{feff}a: [b/c]\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for bytes in [
            &b"\xef\xbb\xbfa: [b/c]\r\n"[..],
            b"{\n\t\"a\":\t[\"b\\/c\"]\n}",
            b"{\"a\":[\"b/c\"]}",
            b"---\na: [b/c]\n---\n",
            b"a: [\nb/c\n]",
            b"a:\t[b/c]\t# comment",
            &utf16,
        ] {
            assert_eq!(value(bytes), Ok(json!({"a": ["b/c"]})));
        }
    }

    #[test]
    fn any_json_string_reads_back() {
        let text = "\u{7f}\u{85}\u{9f}\u{2028}\u{feff}\u{ffff} \0\n\t😀";
        assert_eq!(value(json!([text]).to_string()), Ok(json!([text])));
        assert_eq!(value(r#"["\ud83d\ude00"]"#), Ok(json!(["😀"])));
    }

    #[test]
    fn a_map_overrides_what_it_merges() {
        let merged = value("a: &x {b: 1, c: 2}\nd: {c: 3, <<: *x}").unwrap();
        assert_eq!(merged["d"], json!({"b": 1, "c": 3}));
    }

    #[test]
    fn a_number_keeps_its_spelling_as_text() {
        let text = "é: &x 1.10\nb: [1e3, *x, 0x10, 99999999999999999999999]";
        let document = Document::parse("f", text.as_bytes(), Dialect::Strict).unwrap();
        let list = document.root().get("b").unwrap();
        assert_eq!(
            list.each(Node::text).unwrap(),
            ["1e3", "1.10", "0x10", "99999999999999999999999"]
        );
        assert_eq!(list.items()[2].number().unwrap(), 16);
    }

    #[test]
    fn expansion_through_aliases_is_refused() {
        let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1000));
        assert_refused(wide, "aliases expand");
        let mut deep = "a0: &a0 [x, x]\n".to_owned();
        for level in 1..40 {
            deep += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
        }
        assert_refused(deep, "aliases expand");
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert_refused("[".repeat(500_000), "nest");
        assert_refused("- ".repeat(500_000), "nest");
    }

    #[test]
    fn a_hint_names_the_real_cause() {
        assert_refused("```yaml\na: 1", "fence");
        assert_refused("a:\n\tb: 1", "tabs");
        assert_refused("a: @b", "quotes around a value that starts with @");
        assert_refused("a: *", "quotes around a value that starts with *");
        assert_refused("a: [*-b]", "quotes around a value that starts with *");
        assert_refused("a: b: c", "holds `: `");
        assert_refused("a:\u{a0}b\nc: d", "no-break");
        assert_refused("a: !b c", "starts with !");
        assert_refused("a: {{ b }}", "template");
    }

    #[test]
    fn nothing_is_silently_dropped() {
        assert_refused("a: 1\na: 2", "f:2:1: `a` is given twice");
        assert_refused("a: 1\n---\nb: 2", "f:3:1: a second document");
        assert_refused(b"a: 1\nb: \xe9", "f:2:1: this is not UTF-8");
    }

    #[test]
    fn a_kubeconfig_is_read_as_kubectl_reads_it() {
        let document = Document::parse("f", b"a: 1\na: 2\n---\nb: 3", Dialect::Kubectl).unwrap();
        assert_eq!(document.value, json!({"a": 2}));
    }
}
