//! WGSL functions for what the language lacks or a driver can't be trusted with.
//!
//! They stand in the `.wgsl` files here, one to a paragraph. A module gets those that it calls, and
//! those that they call. Words in capitals are filled in for each type.

use std::sync::{LazyLock, OnceLock};

use twinlane_ir::internal::Type;

use crate::dialect::Dialect;

struct Function {
    name: String,
    text: String,
    /// The functions that its text names, once a module has used it.
    calls: OnceLock<Vec<&'static Function>>,
}

/// Sorted by name: first for 64-bit integers as pairs, and then for native ones.
static FUNCTIONS: [LazyLock<Vec<Function>>; 2] =
    [LazyLock::new(|| all_functions(false)), LazyLock::new(|| all_functions(true))];

/// Those for `u32`, sorted too. They stand apart since the rest take far longer to fill in than a compile does.
static WORD_FUNCTIONS: LazyLock<Vec<Function>> =
    LazyLock::new(|| sorted(fill_in(include_str!("words.wgsl"), &[])));

fn fill_in(template: &str, words: &[(&str, String)]) -> Vec<Function> {
    let text =
        words.iter().fold(template.replace('\r', ""), |text, (word, filling)| text.replace(word, filling));
    let function = |paragraph: &str| {
        let (name, _) = paragraph.lines().find_map(|line| line.strip_prefix("fn ")?.split_once('('))?;
        Some(Function {
            name: name.to_owned(),
            text: paragraph.trim_end().to_owned(),
            calls: OnceLock::new(),
        })
    };
    text.split("\n\n").filter_map(function).collect()
}

fn sorted(mut functions: Vec<Function>) -> Vec<Function> {
    functions.sort_by(|a, b| a.name.cmp(&b.name));
    functions.dedup_by(|a, b| a.name == b.name);
    functions
}

fn all_functions(has_64_bits: bool) -> Vec<Function> {
    let mut functions = Vec::new();
    let mut add = |template: &str, words: &[(&str, String)]| functions.extend(fill_in(template, words));
    add(include_str!("bits.wgsl"), &[]);
    for float in [Type::F16, Type::F32, Type::F64] {
        let pattern = |bits: u64| format!("{bits:#x}{}", if float == Type::F64 { "lu" } else { "u" });
        let format = float.float_format();
        let words = [
            ("FLOAT", float.to_string()),
            ("BITS", float.unsigned().to_string()),
            ("KEY", float.signed().to_string()),
            ("SIGN", pattern(float.sign_bit())),
            ("FRACTION_WIDTH", format!("{}u", format.fraction_bits)),
            ("HALF", pattern(float.round(0.5))),
            ("ONE", pattern(float.round(1.0))),
            ("INFINITY", pattern(format.infinity())),
            ("WHOLE", pattern(float.round(f64::from(format.fraction_bits).exp2()))),
        ];
        add(include_str!("float.wgsl"), &words);
        for integer in [Type::U32, Type::I32, Type::U64, Type::I64]
            .into_iter()
            .filter(|integer| has_64_bits || integer.width() == 32)
        {
            let (least, greatest) = integer.limits();
            let words = [
                ("FLOAT", float.to_string()),
                ("INTEGER", integer.to_string()),
                ("TOO_LARGE", pattern(float.round((greatest + 1) as f64))),
                ("LEAST", if least == 0 { format!("{integer}(0)") } else { "~GREATEST".into() }),
                (
                    "GREATEST",
                    format!(
                        "{greatest}{}{}",
                        if integer.width() == 64 { "l" } else { "" },
                        &integer.name()[..1]
                    ),
                ),
            ];
            add(include_str!("truncate.wgsl"), &words);
        }
    }
    for integer in [Type::U64, Type::I64] {
        let template = if has_64_bits { include_str!("native.wgsl") } else { include_str!("pairs.wgsl") };
        add(template, &[("INTEGER", integer.to_string())]);
    }
    sorted(functions)
}

fn find(name: &str, dialect: Dialect) -> Option<&'static Function> {
    let functions = match name.split_once('_')? {
        ("u32", _) => &WORD_FUNCTIONS,
        _ => &FUNCTIONS[usize::from(dialect.has_64_bits())],
    };
    Some(&functions[functions.binary_search_by(|function| function.name.as_str().cmp(name)).ok()?])
}

/// The name of the function that does `operation` on `ty`.
pub(crate) fn name_of(ty: Type, operation: &str, dialect: Dialect) -> &'static str {
    let at = |ty: Type| find(&[ty.name(), "_", operation].concat(), dialect);
    let function = at(ty).or_else(|| at(ty.unsigned()));
    &function.unwrap_or_else(|| unreachable!("the library has no `{operation}` for `{ty}`")).name
}

/// The functions and the extensions of the language that one text uses.
pub(crate) struct Library {
    pub dialect: Dialect,
    used: Vec<&'static Function>,
    /// Those that a browser may lack.
    pub extensions: Vec<&'static str>,
}

impl Library {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, used: Vec::new(), extensions: Vec::new() }
    }

    pub fn require(&mut self, extension: &'static str) {
        if self.dialect == Dialect::Standard && !self.extensions.contains(&extension) {
            self.extensions.push(extension);
        }
    }

    /// As [`name_of`], and the module then has that function.
    pub fn function(&mut self, ty: Type, operation: &str) -> &'static str {
        let name = name_of(ty, operation, self.dialect);
        self.include(name);
        name
    }

    /// Adds a function by what [`name_of`] gave, and those that it calls.
    pub fn include(&mut self, name: &'static str) {
        let is_used = self.used.iter().any(|used| std::ptr::eq(used.name.as_str(), name));
        let Some(function) = (!is_used).then(|| find(name, self.dialect)).flatten() else { return };
        self.used.push(function);
        let words = function.text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let calls =
            function.calls.get_or_init(|| words.filter_map(|word| find(word, self.dialect)).collect());
        calls.iter().for_each(|called| self.include(&called.name));
    }

    pub fn print(&self, out: &mut String) {
        self.used.iter().for_each(|function| out.extend(["\n", &function.text, "\n"]));
    }
}
