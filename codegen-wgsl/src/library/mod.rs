//! WGSL for what the language lacks or a driver can't be trusted with.
//!
//! The `.wgsl` files here have one item to a paragraph: a function, an alias, a structure or an override. A text gets
//! those that it names, and those that they name. A function takes and gives floats as their bits.

mod template;

use std::sync::OnceLock;

use twinlane_ir::internal::Type;

pub(crate) use self::template::fill_in;
use crate::dialect::Dialect;

/// A file, with the types for each time that it is filled in.
type File = (&'static str, &'static [&'static [Type]]);

const ONCE: &[&[Type]] = &[&[]];
const FLOATS: &[&[Type]] = &[&[Type::F16], &[Type::F32], &[Type::F64]];

/// Those whose names start with a float type.
const FOR_FLOATS: &[File] = &[
    (include_str!("aliases.wgsl"), ONCE),
    (include_str!("bits.wgsl"), ONCE),
    (include_str!("float.wgsl"), FLOATS),
    (include_str!("rounding.wgsl"), FLOATS),
    (include_str!("arithmetic.wgsl"), FLOATS),
    (include_str!("steps.wgsl"), ONCE),
    (include_str!("device.wgsl"), &[&[Type::F32], &[Type::F64]]),
    (include_str!("fast.wgsl"), &[&[Type::F32], &[Type::F64]]),
    (include_str!("fast_f16.wgsl"), ONCE),
    (
        include_str!("resize.wgsl"),
        &[&[Type::F16, Type::F32], &[Type::F16, Type::F64], &[Type::F32, Type::F64]],
    ),
    (
        include_str!("convert.wgsl"),
        &[&[Type::F16, Type::U32], &[Type::F32, Type::U32], &[Type::F64, Type::U32]],
    ),
];
/// These two have a file for 64-bit integers as pairs, and then one for native ones.
const FOR_FLOATS_AND_LONGS: [File; 2] = [
    (include_str!("convert_pairs.wgsl"), &[&[Type::F16], &[Type::F32]]),
    (
        include_str!("convert.wgsl"),
        &[&[Type::F16, Type::U64], &[Type::F32, Type::U64], &[Type::F64, Type::U64]],
    ),
];
const FOR_LONGS: [File; 2] =
    [(include_str!("pairs.wgsl"), &[&[Type::U64], &[Type::I64]]), (include_str!("native.wgsl"), ONCE)];
const FOR_WORDS: File = (include_str!("words.wgsl"), ONCE);

pub(crate) struct Item {
    pub name: String,
    /// Whether its last parameter is a zero that a driver can't see through.
    pub takes_zero: bool,
    keyword: &'static str,
    template: &'static str,
    types: &'static [Type],
    /// Its text and the items that it names, once a module has used it.
    filled: OnceLock<(String, Vec<&'static Item>)>,
}

/// The items of these files, sorted by name. Only the names are filled in, since all the text takes longer than a compile.
fn index(files: &[&[File]]) -> Vec<Item> {
    let mut items = Vec::new();
    for &(file, fillings) in files.iter().copied().flatten() {
        let gap = if file.contains('\r') { "\r\n\r\n" } else { "\n\n" };
        for template in file.split(gap).map(str::trim_end) {
            let head = code(template).next().and_then(|line| line.split_once(' '));
            let Some((keyword, rest)) = head else { continue };
            let (name, takes_zero) = (words(rest).next().unwrap_or(rest), rest.contains("zero: u32)"));
            items.extend(fillings.iter().map(|&types| Item {
                name: fill_in(name, types),
                takes_zero,
                keyword,
                template,
                types,
                filled: OnceLock::new(),
            }));
        }
    }
    items.sort_by(|a, b| a.name.cmp(&b.name));
    items.dedup_by(|a, b| a.name == b.name);
    items
}

fn code(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim_start().starts_with("//"))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

/// The item of this name. A kernel with no floats never makes the index of theirs.
pub(crate) fn find(name: &str, dialect: Dialect) -> Option<&'static Item> {
    static INDICES: [[OnceLock<Vec<Item>>; 2]; 3] = [const { [OnceLock::new(), OnceLock::new()] }; 3];
    let longs = usize::from(dialect.has_64_bits());
    let items = match name.as_bytes() {
        [b'u', b'3', b'2', b'_', ..] => INDICES[0][0].get_or_init(|| index(&[&[FOR_WORDS]])),
        [b'u' | b'i', b'6', b'4', b'_', ..] | [b'b', b'o', b'o', b'l', b'_', ..] => {
            INDICES[1][longs].get_or_init(|| index(&[&[FOR_LONGS[longs]]]))
        }
        [b'f', b'0'..=b'9', _, b'_', ..] | [b'F', b'0'..=b'9', ..] => {
            INDICES[2][longs].get_or_init(|| index(&[FOR_FLOATS, &[FOR_FLOATS_AND_LONGS[longs]]]))
        }
        _ => return None,
    };
    Some(&items[items.binary_search_by(|item| item.name.as_str().cmp(name)).ok()?])
}

/// The items that a text names.
pub(crate) fn named_in(text: &str, dialect: Dialect) -> impl Iterator<Item = &'static Item> {
    code(text).flat_map(words).filter_map(move |word| find(word, dialect))
}

/// The function that does `operation` on `ty`. That of the unsigned type serves where the sign makes no difference,
/// and the `soft_` one, which is all integer arithmetic, where there is no faster.
pub(crate) fn function(ty: Type, operation: &str, dialect: Dialect) -> &'static Item {
    let at = |ty: Type, joint: &str| find(&[ty.name(), joint, operation].concat(), dialect);
    let found = at(ty, "_").or_else(|| if ty.is_float() { at(ty, "_soft_") } else { at(ty.unsigned(), "_") });
    found.unwrap_or_else(|| unreachable!("the library has no `{operation}` for `{ty}`"))
}

/// The items and the extensions of the language that one text uses.
pub(crate) struct Library {
    pub dialect: Dialect,
    /// Whether the code that is being printed keeps floats as their bits.
    pub is_exact: bool,
    used: Vec<&'static Item>,
    /// Those that a browser may lack.
    pub extensions: Vec<&'static str>,
}

impl Library {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, is_exact: true, used: Vec::new(), extensions: Vec::new() }
    }

    pub fn require(&mut self, extension: &'static str) {
        if self.dialect == Dialect::Standard && !self.extensions.contains(&extension) {
            self.extensions.push(extension);
        }
    }

    /// The name of what [`function`] gives, which the text then has.
    pub fn function(&mut self, ty: Type, operation: &str) -> &'static str {
        let item = function(ty, operation, self.dialect);
        self.add(item);
        &item.name
    }

    /// Adds the item of this name, and those that it names.
    pub fn include(&mut self, name: &str) {
        if !self.used.iter().any(|used| used.name == name) {
            find(name, self.dialect).into_iter().for_each(|item| self.add(item));
        }
    }

    fn add(&mut self, item: &'static Item) {
        if self.used.iter().any(|&used| std::ptr::eq(used, item)) {
            return;
        }
        self.used.push(item);
        let (_, named) = item.filled.get_or_init(|| {
            let text = fill_in(item.template, item.types).replace('\r', "");
            let named = named_in(&text, self.dialect).collect();
            (text, named)
        });
        named.iter().for_each(|named| self.add(named));
    }

    /// The names of the overrides in use.
    pub fn overrides(&self) -> impl Iterator<Item = &'static str> {
        self.used.iter().filter(|item| item.keyword == "override").map(|item| item.name.as_str())
    }

    /// Puts the aliases and overrides at `top`, and the rest at the end.
    pub fn print(&self, out: &mut String, top: usize) {
        let mut heading = String::new();
        for item in &self.used {
            let text = item.filled.get().map_or("", |(text, _)| text);
            match item.keyword {
                "alias" | "override" => put!(heading, "\n", text),
                _ => put!(out, "\n", text, "\n"),
            }
        }
        if !heading.is_empty() {
            out.insert_str(top, &(heading + "\n"));
        }
    }
}
