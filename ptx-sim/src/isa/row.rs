//! How a row of the table is written, and which opcodes it stands for.

use super::{Level, Op};

/// A family of opcodes.
pub(super) struct Row {
    /// The name, then groups of modifiers. An opcode has one of each group, or at most one if it ends in `?`.
    pub pattern: &'static str,
    /// The choices for each type that the opcode names.
    pub types: &'static [&'static str],
    /// A letter for each result, `=`, and a letter for each source:
    ///
    /// | Letter | Operand |
    /// |---|---|
    /// | `t`, `s` | of the first type, of the last type |
    /// | `T`, `S` | the same, but the register may be wider; an `S` made an integer may be a special register |
    /// | `w` | twice as wide as `t` |
    /// | `u`, `p` | a `.u32`, a predicate |
    /// | `n` | a predicate that may be negated |
    /// | `q` | an optional predicate after a `\|` |
    /// | `c` | the carry flag, which is not written in the text |
    /// | `m` | as `t`, or a special register, or a variable's address |
    /// | `v` | as `T`, or a vector of them when the opcode says so |
    /// | `a`, `l` | an address, a label |
    /// | `k`, `i` | a barrier's number, an 8-bit immediate |
    /// | `A`, `B`, `C` | the registers of an `mma`'s left factor, right factor and sums, in braces |
    /// | `M`, `b` | a `.b32` for each matrix, in braces; a lone `.b32` |
    /// | `h` | an address in shared memory |
    /// | `z` | the size of a copy; then, optionally, the size of its source or a predicate that ignores it |
    pub signature: &'static str,
    pub op: Op,
    pub needs: Level,
}

impl Row {
    /// This row, from `sm_{target}` and a version of PTX.
    pub const fn since(self, target: u32, major: u32, minor: u32) -> Row {
        Row { needs: Level::new(target, major, minor), ..self }
    }

    pub fn matches(&self, name: &str, modifiers: &[&str], types: &[&str]) -> bool {
        let offers = |choices: &str, word: &str| choices.trim_end_matches('?').split('|').any(|c| c == word);
        let Some(groups) = self.pattern.strip_prefix(name) else { return false };
        if groups.starts_with(|next| next != ' ')
            || types.len() != self.types.len()
            || !self.types.iter().zip(types).all(|(choices, ty)| offers(choices, ty))
        {
            return false;
        }
        let mut unused: Vec<&str> = groups.split_whitespace().collect();
        modifiers.iter().all(|modifier| {
            unused
                .iter()
                .position(|group| offers(group, modifier))
                .map(|found| unused.remove(found))
                .is_some()
        }) && unused.iter().all(|group| group.ends_with('?'))
    }
}
