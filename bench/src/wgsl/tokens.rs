//! The length of WGSL text, in tokens.

use twinlane::ir::{Floats, Program};
use twinlane::{Dialect, OptLevel, Target, compile};

use crate::error::Result;
use crate::kernels::Kernel;
use crate::launch::options;

/// The operators of several characters. None starts with one that comes before it.
const OPERATORS: [&str; 21] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "->", "+=", "-=", "*=", "/=",
    "%=", "&=", "|=", "^=",
];

/// The tokens of ours at `-O 1` with exact floats and with native ones, and of the baseline.
pub fn of(kernel: &Kernel) -> Result<[usize; 3]> {
    let ours = |floats| -> Result<usize> {
        let program = kernel.lane.parse::<Program>()?.with_floats(floats);
        Ok(count(compile(&program, Target::Wgsl(Dialect::Standard), &options(OptLevel::O1, false))?.text()))
    };
    Ok([ours(Floats::Exact)?, ours(Floats::Native)?, count(kernel.wgsl)])
}

/// Names, numbers, operators and punctuation, outside line comments.
fn count(text: &str) -> usize {
    let mut tokens = 0;
    for line in text.lines() {
        let mut rest = line.split("//").next().unwrap_or(line).trim_start();
        while let Some(first) = rest.chars().next() {
            let is_word = |c: char| c.is_alphanumeric() || c == '_' || (c == '.' && first.is_ascii_digit());
            let length = if is_word(first) {
                rest.find(|c| !is_word(c)).unwrap_or(rest.len())
            } else {
                OPERATORS.iter().find(|&operator| rest.starts_with(operator)).map_or(1, |found| found.len())
            };
            (rest, tokens) = (rest[length..].trim_start(), tokens + 1);
        }
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_and_comments_do_not_count() {
        assert_eq!(count("a[gid.x]>>=0.5f;"), 9);
        assert_eq!(count("// a + b\n  a [ gid . x ]\n>>= 0.5f ; // c"), 9);
    }

    #[test]
    fn with_native_floats_no_kernel_takes_more_than_twice_the_tokens_of_its_baseline() {
        for kernel in crate::kernels::all() {
            let [_, ours, theirs] = of(kernel).unwrap();
            assert!(ours <= 2 * theirs, "{}: {ours} tokens against {theirs}", kernel.name);
        }
    }
}
