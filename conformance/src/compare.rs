//! Whether elements agree, and how to show those that don't.

use std::fmt::Write;

use similar::TextDiff;
use twinlane::ir::DataType;
use twinlane::ir::internal::Constant;
use twinlane::ir::internal::test_block::Tolerance;

/// How many differing indices a mismatch lists, and how many elements its diff covers.
const LISTED: usize = 8;
const DIFFED: usize = 10;
const CONTEXT: usize = 2;
const PARTS: [&str; 4] = [".x", ".y", ".z", ".w"];

/// Two equally long stretches of a buffer. Vectors are compared part by part.
pub(crate) struct Comparison<'a> {
    pub element: DataType,
    pub tolerance: Tolerance,
    /// The index in the buffer at which both start.
    pub start: usize,
    pub expected: &'a [u8],
    pub actual: &'a [u8],
}

impl Comparison<'_> {
    /// Describes how they differ, if they do at an index that `counts`.
    pub fn mismatch(&self, counts: impl Fn(usize) -> bool) -> Option<String> {
        if self.expected == self.actual {
            return None;
        }
        let (mut expected, mut actual) = (self.stored(self.expected), self.stored(self.actual));
        let lanes = self.element.lanes();
        let is_sorted = self.tolerance == Tolerance::Unordered;
        if is_sorted {
            self.sort(&mut expected);
            self.sort(&mut actual);
        }
        let differs = |&at: &usize| counts(self.start + at / lanes) && !self.agree(expected[at], actual[at]);
        let listed: Vec<usize> = (0..expected.len()).filter(differs).take(LISTED).collect();
        let first = *listed.first()?;
        let total = (first..expected.len()).filter(differs).count();

        let (index, part) =
            (|at| self.start + at / lanes, |at| if lanes == 1 { "" } else { PARTS[at % lanes] });
        let indices: Vec<String> = listed.iter().map(|&at| format!("{}{}", index(at), part(at))).collect();
        let mut text = format!(
            "{total} of {} {} differ{}, at {}{}\n",
            expected.len(),
            if lanes == 1 { "elements" } else { "parts" },
            if is_sorted { " once both sides are sorted" } else { "" },
            indices.join(", "),
            if total > LISTED { ", ..." } else { "" },
        );
        let window = first.saturating_sub(CONTEXT)..expected.len().min(first + DIFFED);
        let line = |at: usize, bits: u64| format!("[{}]{} {}\n", index(at), part(at), self.show(bits));
        // An element that is close enough shows as unchanged.
        let old: String =
            window.clone().map(|at| line(at, if differs(&at) { expected[at] } else { actual[at] })).collect();
        let new: String = window.map(|at| line(at, actual[at])).collect();
        text.push_str("--- expected\n+++ actual\n");
        for hunk in TextDiff::from_lines(&old, &new).unified_diff().context_radius(CONTEXT).iter_hunks() {
            for change in hunk.iter_changes() {
                let _ = write!(text, "{}{change}", change.tag());
            }
        }
        Some(text.trim_end().to_owned())
    }

    /// A vector stays whole.
    fn sort(&self, parts: &mut [u64]) {
        match self.element.lanes() {
            1 => parts.sort_unstable(),
            2 => parts.as_chunks_mut::<2>().0.sort_unstable(),
            _ => parts.as_chunks_mut::<4>().0.sort_unstable(),
        }
    }

    /// The bits of each number as stored, with one pattern for every NaN.
    fn stored(&self, bytes: &[u8]) -> Vec<u64> {
        let bits = |stored: &[u8]| {
            let bits = stored.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            if self.float(bits).is_some_and(f64::is_nan) { self.sign_bit() - 1 } else { bits }
        };
        bytes.chunks_exact(self.element.lane().size_bytes()).map(bits).collect()
    }

    fn sign_bit(&self) -> u64 {
        1 << (8 * self.element.lane().size_bytes() - 1)
    }

    fn load(&self, bits: u64) -> Constant {
        let bits = self.element.lane().load(&bits.to_le_bytes()[..self.element.lane().size_bytes()]);
        Constant { ty: self.element.lane().value_type(), bits }
    }

    fn float(&self, bits: u64) -> Option<f64> {
        let Constant { ty, bits } = self.load(bits);
        ty.is_float().then(|| ty.to_f64(bits))
    }

    /// No tolerance reaches from a finite number to an infinity or a NaN.
    fn agree(&self, expected: u64, actual: u64) -> bool {
        let finite = |bits| self.float(bits).filter(|number| number.is_finite());
        let rank = |bits: u64| {
            let magnitude = i128::from(bits & !self.sign_bit());
            if bits & self.sign_bit() == 0 { magnitude } else { -magnitude }
        };
        match (self.tolerance, finite(expected).zip(finite(actual))) {
            (Tolerance::Ulp(ulps), Some(_)) => rank(expected).abs_diff(rank(actual)) <= ulps.into(),
            (Tolerance::Absolute(distance), Some((a, b))) => (a - b).abs() <= distance,
            _ => expected == actual,
        }
    }

    fn show(&self, bits: u64) -> String {
        match self.float(bits) {
            Some(number) if number.is_finite() => format!("{} ({bits:#x})", self.load(bits)),
            None if self.element == DataType::Bool && bits > 1 => format!("{bits:#x}"),
            _ => self.load(bits).to_string(),
        }
    }
}
