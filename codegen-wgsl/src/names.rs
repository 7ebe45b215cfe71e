//! Gives every user's name a distinct WGSL name, as near to it as can be.
//!
//! Our own names stay clear of these: temporaries start with `_`, the library's functions with a
//! type and `_`, and the rest are listed below.

use rustc_hash::FxHashMap;
use twinlane_ir::internal::Scalar;
use twinlane_lower::ascii_name;

/// WGSL's keywords and reserved words, what we use of its predeclared names, and our own. Sorted.
#[rustfmt::skip]
const TAKEN: &[&str] = &[
    "Args", "NULL", "Self", "abs", "abstract", "active", "alias", "alignas", "alignof", "all", "any", "args",
    "array", "as", "asm", "asm_fragment", "async", "atomic", "atomicAdd", "atomicAnd",
    "atomicCompareExchangeWeak", "atomicExchange", "atomicLoad", "atomicMax", "atomicMin", "atomicOr",
    "atomicStore", "atomicSub", "atomicXor", "attribute", "auto", "await", "become", "binding_array",
    "bitcast", "bool", "break", "case", "cast", "catch", "ceil", "class", "co_await", "co_return", "co_yield",
    "coherent", "column_major", "common", "compile", "compile_fragment", "concept", "const", "const_assert",
    "const_cast", "consteval", "constexpr", "constinit", "continue", "continuing", "cos", "countLeadingZeros",
    "countOneBits", "countTrailingZeros", "crate", "debugger", "decltype", "default", "delete", "demote",
    "demote_to_helper", "diagnostic", "discard", "do", "dynamic_cast", "else", "enable", "enum", "exp",
    "exp2", "explicit", "export", "extends", "extern", "external", "extractBits", "f16", "f32", "f64",
    "fallthrough", "false", "filter", "final", "finally", "floor", "fma", "fn", "for", "friend", "from",
    "function", "fxgroup", "get", "gid", "goto", "groupshared", "highp", "i32", "i64", "if", "impl",
    "implements", "import", "inline", "instanceof", "interface", "inverseSqrt", "layout", "let", "lid", "log",
    "log2", "loop", "lowp", "macro", "macro_rules", "match", "max", "mediump", "meta", "min", "mod", "module",
    "move", "mut", "mutable", "namespace", "new", "nil", "noexcept", "noinline", "nointerpolation",
    "non_coherent", "noncoherent", "noperspective", "null", "nullptr", "num_workgroups", "of", "operator",
    "override", "package", "packoffset", "partition", "pass", "patch", "pixelfragment", "precise",
    "precision", "premerge", "priv", "private", "protected", "pub", "public", "read", "read_write",
    "readonly", "ref", "regardless", "register", "reinterpret_cast", "require", "requires", "resource",
    "restrict", "return", "reverseBits", "round", "select", "self", "set", "shared", "sin", "sizeof",
    "smooth", "snorm", "sqrt", "static", "static_assert", "static_cast", "std", "storage", "storageBarrier",
    "struct", "subgroupAdd", "subgroupAll", "subgroupAnd", "subgroupAny", "subgroupBallot",
    "subgroupExclusiveAdd", "subgroupMax", "subgroupMin", "subgroupOr", "subgroupShuffle", "subgroupXor",
    "subgroup_lane", "subgroup_size", "subroutine", "super", "switch", "target", "template", "this",
    "thread_local", "throw", "trait", "true", "trunc", "try", "type", "typedef", "typeid", "typename",
    "typeof", "u32", "u64", "uniform", "union", "unless", "unorm", "unsafe", "unsized", "use", "using", "var",
    "varying", "vec2", "vec2h", "vec2u", "vec3u", "vec4u", "virtual", "volatile", "wgsl", "where", "while",
    "wid", "with", "workgroup", "workgroupBarrier", "workgroupUniformLoad", "writeonly", "yield",
];

#[derive(Default)]
pub(crate) struct Namer {
    /// Each name that is in use, with the last suffix that was tried after it.
    used: FxHashMap<String, u32>,
}

impl Namer {
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name = ascii_name(wanted);
        if Scalar::ALL.iter().any(|ty| {
            name.strip_prefix(ty.name()).is_some_and(|rest| matches!(rest.bytes().next(), None | Some(b'_')))
        }) {
            name.insert_str(0, "v_");
        } else if TAKEN.binary_search(&name.as_str()).is_ok() {
            name.push('_');
        }
        if let Some(&last) = self.used.get(&name) {
            let numbered = |suffix| format!("{}_{suffix}", name.trim_end_matches('_'));
            let suffix =
                (last + 1..).find(|&suffix| !self.used.contains_key(&numbered(suffix))).unwrap_or(last);
            let free = numbered(suffix);
            self.used.insert(std::mem::replace(&mut name, free), suffix);
        }
        self.used.insert(name.clone(), 0);
        name
    }
}

#[cfg(test)]
mod tests {
    use super::{Namer, TAKEN};

    #[test]
    fn no_taken_word_is_handed_out() {
        let mut namer = Namer::default();
        assert!(TAKEN.iter().all(|word| !TAKEN.contains(&namer.claim(word).as_str())));
    }
}
