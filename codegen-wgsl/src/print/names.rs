//! Gives every user's name a distinct WGSL name, as near to it as can be.
//!
//! Our own names stay clear of these: temporaries start with `_`, the library's functions with a
//! type and `_`, and the rest are listed below.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::sync::LazyLock;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use twinlane_ir::internal::Type;
use twinlane_lower::{push_ascii_name, push_decimal};

macro_rules! taken {
    ($($word:literal)*) => { const TAKEN: &[&str] = &[$($word),*]; };
}

// WGSL's keywords and reserved words, what we use of its predeclared names, and our own.
taken! {
    "F16" "F16x2" "F16x4" "F32" "F32x2" "F32x4" "F64" "acos" "asin" "atan" "atan2" "cosh" "pow" "sinh" "tan" "tanh"
    "Args" "NULL" "Self" "abs" "abstract" "active" "alias" "alignas" "alignof" "all" "any" "args" "array"
    "as" "asm" "asm_fragment" "async" "atomic" "atomicAdd" "atomicAnd" "atomicCompareExchangeWeak"
    "atomicExchange" "atomicLoad" "atomicMax" "atomicMin" "atomicOr" "atomicStore" "atomicSub" "atomicXor"
    "attribute" "auto" "await" "become" "binding_array" "bitcast" "bool" "break" "case" "cast" "catch"
    "ceil" "class" "co_await" "co_return" "co_yield" "coherent" "column_major" "common" "compile"
    "compile_fragment" "concept" "const" "const_assert" "const_cast" "consteval" "constexpr" "constinit"
    "continue" "continuing" "cos" "countLeadingZeros" "countOneBits" "countTrailingZeros" "crate" "debugger"
    "decltype" "default" "delete" "demote" "demote_to_helper" "diagnostic" "discard" "do" "dot4I8Packed"
    "dot4U8Packed" "dynamic_cast" "else" "enable" "enum" "exp" "exp2" "explicit" "export" "extends" "extern"
    "external" "extractBits" "f16" "f32" "f64" "fallthrough" "false" "filter" "final" "finally" "floor"
    "fma" "fn" "for" "friend" "from" "function" "fxgroup" "get" "gid" "goto" "groupshared" "highp" "i32"
    "i64" "if" "impl" "implements" "import" "inline" "insertBits" "instanceof" "interface" "inverseSqrt"
    "layout" "let" "lid" "log" "log2" "loop" "lowp" "macro" "macro_rules" "match" "max" "mediump" "meta"
    "min" "mod" "module" "move" "mut" "mutable" "namespace" "new" "nil" "noexcept" "noinline"
    "nointerpolation" "non_coherent" "noncoherent" "noperspective" "null" "nullptr" "num_subgroups"
    "num_workgroups" "of" "operator" "override" "package" "packoffset" "partition" "pass" "patch"
    "pixelfragment" "precise" "precision" "premerge" "priv" "private" "protected" "ptr" "pub" "public"
    "read" "read_write" "readonly" "ref" "regardless" "register" "reinterpret_cast" "require" "requires"
    "resource" "restrict" "return" "reverseBits" "round" "select" "self" "set" "shared" "sin" "sizeof"
    "smooth" "snorm" "sqrt" "static" "static_assert" "static_cast" "std" "storage" "storageBarrier" "struct"
    "subgroupAdd" "subgroupAll" "subgroupAnd" "subgroupAny" "subgroupBallot" "subgroupExclusiveAdd"
    "subgroupInclusiveAdd" "subgroupMax" "subgroupMin" "subgroupOr" "subgroupShuffle" "subgroupShuffleDown"
    "subgroupShuffleUp" "subgroupShuffleXor" "subgroupXor" "subgroup_id" "subgroup_lane" "subgroup_size"
    "subroutine" "super" "switch" "target" "template" "this" "thread_local" "throw" "trait" "true" "trunc"
    "try" "type" "typedef" "typeid" "typename" "typeof" "u32" "u64" "uniform" "union" "unless" "unorm"
    "unsafe" "unsized" "use" "using" "var" "varying" "vec2" "vec2f" "vec2h" "vec2i" "vec2u" "vec3u" "vec4"
    "vec4f" "vec4h" "vec4i" "vec4u" "virtual" "volatile" "wgsl" "where" "while" "wid" "with" "workgroup"
    "workgroupBarrier" "workgroupUniformLoad" "writeonly" "yield"
}

fn fingerprint(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

/// A name that only shares a fingerprint gets a `_` that it did not need.
fn is_taken(print: u64) -> bool {
    static PRINTS: LazyLock<FxHashSet<u64>> =
        LazyLock::new(|| TAKEN.iter().copied().map(fingerprint).collect());
    PRINTS.contains(&print)
}

fn starts_with_type(name: &str) -> bool {
    let is_head = |ty: &Type| name.split('_').next() == Some(ty.name());
    matches!(name.as_bytes(), [b'b', b'o', ..] | [b'f' | b'i' | b'u', b'0'..=b'9', ..])
        && Type::SCALARS.iter().any(is_head)
}

/// A place in a [`Namer`]'s text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Name {
    start: u32,
    end: NonZeroU32,
}

/// Names need be distinct only within one of these.
#[derive(Clone, Copy)]
pub(super) struct Scope(u64);

impl Scope {
    pub const MODULE: Self = Self(0);

    /// The fields of the `Args` of the kernel at this position.
    pub fn fields(kernel: usize) -> Self {
        Self(kernel as u64 + 1)
    }
}

pub(super) struct Namer {
    /// All names, end to end.
    text: String,
    /// The fingerprint of each name in use, with the last suffix that was tried after it. If two names
    /// share one, the second gets a suffix that it did not need.
    used: FxHashMap<u64, u32>,
    /// The fingerprints of the current function's names, if the next may have them again.
    locals: Option<Vec<u64>>,
}

impl std::ops::Index<Name> for Namer {
    type Output = str;

    #[inline]
    fn index(&self, name: Name) -> &str {
        &self.text[name.start as usize..name.end.get() as usize]
    }
}

impl Namer {
    pub fn with_capacity(names: usize) -> Self {
        let used = FxHashMap::with_capacity_and_hasher(names, Default::default());
        Self { text: String::with_capacity(12 * names), used, locals: None }
    }

    /// Frees the names of the last function, if that was asked for.
    #[inline]
    pub fn start_function(&mut self, frees_names: bool) {
        for local in std::mem::replace(&mut self.locals, frees_names.then(Vec::new)).into_iter().flatten() {
            self.used.remove(&local);
        }
    }

    /// One of our own words, which no claim gives.
    pub fn own(&mut self, word: &str) -> Name {
        let start = self.text.len();
        self.text.push_str(word);
        self.name_from(start)
    }

    /// `whole.field`
    pub fn member(&mut self, whole: Name, field: Name) -> Name {
        self.own(&[&self[whole], &self[field]].join("."))
    }

    /// Claims a name for the current function.
    pub fn claim_local(&mut self, wanted: &str) -> Name {
        let name = self.claim(wanted);
        self.keep_local(name)
    }

    #[inline]
    fn keep_local(&mut self, name: Name) -> Name {
        if let Some(locals) = &mut self.locals {
            locals.push(fingerprint(&self.text[name.start as usize..]));
        }
        name
    }

    pub fn claim(&mut self, wanted: &str) -> Name {
        self.claim_in(Scope::MODULE, "", wanted)
    }

    /// Claims for the current function the name that `name` has in another scope, or one near it.
    pub fn claim_again(&mut self, name: Name) -> Name {
        let start = self.text.len();
        self.text.extend_from_within(name.start as usize..name.end.get() as usize);
        let name = self.claim_from(Scope::MODULE, start);
        self.keep_local(name)
    }

    /// `prefix` is empty, or a word of ours and `_`.
    pub fn claim_in(&mut self, scope: Scope, prefix: &str, wanted: &str) -> Name {
        let start = self.text.len();
        if !prefix.is_empty() {
            self.text.push_str(prefix);
        }
        push_ascii_name(&mut self.text, wanted);
        self.claim_from(scope, start)
    }

    /// Makes a name of the end of the text.
    fn claim_from(&mut self, scope: Scope, start: usize) -> Name {
        let mut print = fingerprint(&self.text[start..]);
        if starts_with_type(&self.text[start..]) {
            self.text.insert_str(start, "v_");
            print = fingerprint(&self.text[start..]);
        } else if is_taken(print) {
            self.text.push('_');
            print = fingerprint(&self.text[start..]);
        }
        match self.used.entry(print ^ scope.0) {
            Entry::Vacant(entry) => _ = entry.insert(0),
            Entry::Occupied(entry) => {
                let (key, mut suffix) = (*entry.key(), *entry.get());
                let stem = start + self.text[start..].trim_end_matches('_').len();
                loop {
                    suffix += 1;
                    self.text.truncate(stem);
                    self.text.push('_');
                    push_decimal(&mut self.text, suffix);
                    if let Entry::Vacant(free) = self.used.entry(fingerprint(&self.text[start..]) ^ scope.0) {
                        free.insert(0);
                        break;
                    }
                }
                self.used.insert(key, suffix);
            }
        }
        self.name_from(start)
    }

    #[inline]
    fn name_from(&self, start: usize) -> Name {
        // No name is empty.
        Name { start: start as u32, end: NonZeroU32::new(self.text.len() as u32).unwrap_or(NonZeroU32::MIN) }
    }
}

#[cfg(test)]
mod tests {
    use super::{Namer, TAKEN, Type};

    #[test]
    fn no_taken_word_is_handed_out() {
        let mut namer = Namer::with_capacity(0);
        for word in TAKEN {
            let name = namer.claim(word);
            assert!(!TAKEN.contains(&&namer[name]), "{word}");
        }
    }

    #[test]
    fn no_name_of_the_library_is_handed_out() {
        let mut namer = Namer::with_capacity(0);
        for ty in Type::SCALARS {
            let name = namer.claim(&format!("{ty}_min"));
            assert_eq!(&namer[name], format!("v_{ty}_min"));
        }
    }
}
