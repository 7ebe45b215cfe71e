//! Finds the way that machine code takes, from the lines of its PTX that the simulator ran.
//!
//! ptxas moves a few instructions between blocks, so no single one tells. The way is the one through the
//! listing that has the most instructions of lines that ran, less those of lines that did not.

use std::collections::BTreeSet;

use twinlane_tools::Listing;

use crate::machine::flow::{Flow, opcode, target};

/// For each instruction, the score and the instructions of the best way from it to an exit or a return.
type Ways = Vec<Option<Option<Way>>>;

#[derive(Clone, Default)]
struct Way {
    score: i32,
    positions: Vec<usize>,
}

/// The same PTX, with a `.loc` for each instruction that names its own line.
pub fn with_own_lines(ptx: &str) -> String {
    let mut marked = String::new();
    for (number, line) in (1..).zip(ptx.lines()) {
        let word = line.split_whitespace().next().unwrap_or_default();
        // The operands of a call have lines of their own.
        if word.starts_with(|it: char| it == '@' || it.is_ascii_lowercase())
            && (word.contains(['.', '@']) || matches!(word, "bra" | "ret;"))
        {
            marked += &format!(".loc 1 {number} 0\n");
        }
        marked.extend([line, "\n"]);
    }
    marked + ".file 1 \"own.ptx\"\n"
}

pub struct Paths<'a> {
    listing: &'a Listing,
    flow: Flow,
}

impl<'a> Paths<'a> {
    pub fn new(listing: &'a Listing) -> Self {
        Self { listing, flow: Flow::new(listing) }
    }

    /// The positions of the instructions that a kernel runs, with those of its calls, and a loop's only once.
    pub fn taken(&self, kernel: &str, lines: &BTreeSet<u32>) -> Option<Vec<usize>> {
        let start = self.listing.labels().iter().find(|(name, _)| name == kernel)?.1;
        Some(self.best(start, lines, &mut vec![None; self.flow.after.len()])?.positions)
    }

    fn best(&self, at: usize, lines: &BTreeSet<u32>, ways: &mut Ways) -> Option<Way> {
        if let Some(known) = &ways[at] {
            return known.clone();
        }
        // A way that comes back here has no end.
        ways[at] = Some(None);
        let text = &self.listing.instructions()[at];
        let is_guarded = text.starts_with('@');
        let leaves = (opcode(text) == "EXIT" || opcode(text).starts_with("RET")).then(Way::default);
        let onward = self.flow.after[at].iter().filter_map(|&next| self.best(next, lines, ways));
        let mut way = onward.chain(leaves).max_by_key(|way| (way.score, usize::MAX - way.positions.len()))?;
        way.positions.push(at);
        way.score += match self.listing.source_lines()[at] {
            Some(line) if !is_guarded => 2 * i32::from(lines.contains(&line)) - 1,
            _ => 0,
        };
        if let Some(callee) = target(self.listing, text).filter(|_| opcode(text).starts_with("CALL")) {
            // These are ptxas's own, for the rare operands of a division or a root, and have the line of that.
            if text.contains("$__cuda_") {
                way.score -= if is_guarded { 0 } else { 1000 };
            } else {
                let called = self.best(callee, lines, ways)?;
                if !is_guarded || called.score > 0 {
                    way.score += called.score;
                    way.positions.extend(called.positions);
                }
            }
        }
        ways[at] = Some(Some(way.clone()));
        Some(way)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Labels, and instructions after their lines, between semicolons.
    fn taken(code: &str, ran: &[u32]) -> Vec<usize> {
        let line = |item: &str| match item.split_once(' ') {
            Some((line, text)) => format!("//## File \"a\", line {line}\n/**/ {text};\n"),
            None => format!("{item}\n"),
        };
        let listing = Listing::parse(&code.split("; ").map(line).collect::<String>());
        let mut taken = Paths::new(&listing).taken("k", &ran.iter().copied().collect()).unwrap();
        taken.sort_unstable();
        taken
    }

    #[test]
    fn the_arm_that_ran_is_taken_although_it_is_longer_and_has_a_stray_instruction() {
        let code = "k:; 1 @P0 BRA `(b); 2 FADD; 3 FADD; 5 MOV; 4 BRA `(end); b:; 5 FMUL; end:; 6 EXIT";
        assert_eq!(taken(code, &[1, 2, 3, 4, 6]), [0, 1, 2, 3, 4, 6]);
        assert_eq!(taken(code, &[1, 5, 6]), [0, 5, 6]);
    }

    #[test]
    fn a_call_counts_but_not_the_slow_path_of_a_division() {
        let code = "k:; 1 CALL `(f); 2 @P0 BRA `(on); 2 CALL `($__cuda_div); on:; 3 EXIT; f:; 7 FADD; 8 RET; \
                    $__cuda_div:; 2 FFMA; 2 RET";
        assert_eq!(taken(code, &[1, 2, 3, 7, 8]), [0, 1, 3, 4, 5]);
    }

    #[test]
    fn a_loop_counts_once() {
        assert_eq!(taken("k:; 1 MOV; a:; 2 FADD; 3 @P0 BRA `(a); 4 EXIT", &[1, 2, 3, 4]), [0, 1, 2, 3]);
    }
}
