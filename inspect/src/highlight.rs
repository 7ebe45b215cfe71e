//! Colours code. The languages here differ little, so one scanner serves them all.

use crate::html::Html;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Lane,
    Lowered,
    /// PTX and machine code: the first word of an instruction says what it does.
    Assembly,
    Wgsl,
    /// Cranelift's IR and machine code, with comments after `;`.
    Cpu,
}

const TYPES: &str = "bool u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64 array atomic vec2u vec3u \
    f32x2 f32x4 u32x2 u32x4 i32x2 i32x4 f16x2 f16x4 boolx2 boolx4 vec2 vec4";

impl Language {
    fn is_assembly(self) -> bool {
        matches!(self, Self::Assembly | Self::Cpu)
    }

    fn keywords(self) -> &'static str {
        match self {
            Self::Lane => {
                "kernel read read_write output workgroup threads let var shared if else for in step while break \
                 continue return region test expect true false use const type fn unroll subgroup set"
            }
            Self::Lowered => {
                "plan kernel launch if else for in step loop break unless continue return phi feed load store \
                 barrier param clear true false routine call pass receive parameter"
            }
            Self::Assembly | Self::Cpu => "",
            Self::Wgsl => {
                "enable struct const fn let var if else for while loop break continue return true false"
            }
        }
    }
}

/// Takes a text's lines in order.
pub(crate) struct Highlighter {
    language: Language,
    is_in_comment: bool,
}

impl Highlighter {
    pub fn new(language: Language) -> Self {
        Self { language, is_in_comment: false }
    }

    pub fn line(&mut self, line: &str) -> Html {
        let (mut rest, mut has_opcode) = (line, !self.language.is_assembly());
        let tokens = std::iter::from_fn(|| {
            let (length, class) = self.token(rest, rest.chars().next()?, &mut has_opcode);
            let text = Html::text(&rest[..length]);
            rest = &rest[length..];
            Some(if class.is_empty() { text } else { text.classed("span", class) })
        });
        tokens.collect()
    }

    /// Its length, and its class in the style sheet.
    fn token(&mut self, rest: &str, first: char, has_opcode: &mut bool) -> (usize, &'static str) {
        if self.is_in_comment || rest.starts_with("/*") {
            let skipped = if self.is_in_comment { 0 } else { 2 };
            let end = rest[skipped..].find("*/").map(|at| skipped + at + 2);
            self.is_in_comment = end.is_none();
            return (end.unwrap_or(rest.len()), "comment");
        }
        let is_assembly = self.language.is_assembly();
        let has_sigils = is_assembly || self.language == Language::Lowered;
        let word_end = |has_dots: bool| {
            let is_part = |c: char| c.is_alphanumeric() || c == '_' || c == '$' || (c == '.' && has_dots);
            let end =
                rest.char_indices().skip(1).find(|&(at, c)| !is_part(c) || rest[at..].starts_with(".."));
            end.map_or(rest.len(), |(at, _)| at)
        };
        let is_listed = |list: &str, length: usize| list.split(' ').any(|word| word == &rest[..length]);
        match first {
            '/' if rest.starts_with("//") => (rest.len(), "comment"),
            ';' if self.language == Language::Cpu => (rest.len(), "comment"),
            // Cranelift's values stand before the opcode.
            'v' if self.language == Language::Cpu && rest[1..].starts_with(|c: char| c.is_ascii_digit()) => {
                (word_end(false), "value")
            }
            '"' => (quoted_length(rest, first), "string"),
            '`' if !is_assembly => (quoted_length(rest, first), ""),
            '0'..='9' => (word_end(true), "number"),
            '%' if has_sigils && word_end(true) > 1 => (word_end(true), "value"),
            '@' if is_assembly => (rest.find(' ').unwrap_or(rest.len()), "value"),
            '@' if self.language == Language::Wgsl => (word_end(false), "type"),
            '.' if is_assembly => {
                *has_opcode = true;
                (word_end(true), "type")
            }
            '$' => (word_end(false), "string"),
            _ if first.is_alphabetic() || first == '_' => {
                let length = word_end(is_assembly);
                let class = match () {
                    () if !std::mem::replace(has_opcode, true)
                        || is_listed(self.language.keywords(), length) =>
                    {
                        "keyword"
                    }
                    () if is_assembly => "",
                    () if is_listed(TYPES, length) => "type",
                    () if rest[length..].starts_with('(') => "call",
                    () => "",
                };
                (length, class)
            }
            _ => (first.len_utf8(), ""),
        }
    }
}

/// Up to the closing quote, or else the end of the line.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    let closes = |&(_, c): &(usize, char)| {
        let was_escaped = is_escaped;
        is_escaped = c == '\\' && !was_escaped;
        c == quote && !was_escaped
    };
    text.char_indices().skip(1).find(closes).map_or(text.len(), |(at, _)| at + 1)
}
