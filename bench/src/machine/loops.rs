//! Finds the loop in which machine code spends its time.

use twinlane_tools::Listing;

use super::flow::{Flow, opcode};
use crate::kernels::Marker;

/// A loop of machine code.
pub struct Loop {
    /// The positions of its instructions, ascending. Some may lie out of line.
    pub body: Vec<usize>,
    /// How many iterations of the source's loop one trip does.
    pub unrolling: usize,
}

impl Loop {
    pub fn instructions_per_iteration(&self) -> f64 {
        self.body.len() as f64 / self.unrolling as f64
    }
}

/// Of the innermost loops that hold the marker, the one with the fewest instructions for each iteration.
/// The others are remainders of unrolling, or fallbacks.
pub fn steady_loop(listing: &Listing, marker: Marker) -> Result<Loop, String> {
    let count = |body: &[usize], wanted: &str| {
        body.iter().filter(|&&at| opcode(&listing.instructions()[at]).starts_with(wanted)).count()
    };
    let mut bodies = Flow::new(listing).loops();
    bodies.retain(|body| count(body, marker.opcode) > 0);
    let holds =
        |outer: &[usize], inner: &[usize]| inner != outer && inner.iter().all(|at| outer.contains(at));
    let mut loops = Vec::new();
    for body in bodies.iter().filter(|outer| !bodies.iter().any(|inner| holds(outer, inner))) {
        let (found, Marker { opcode, each }) = (count(body, marker.opcode), marker);
        if found % each != 0 {
            return Err(format!("a loop has {found} of {opcode}, but an iteration should have {each}"));
        }
        loops.push(Loop { body: body.clone(), unrolling: found / each });
    }
    let cost = Loop::instructions_per_iteration;
    match loops.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b))) {
        None => Err(format!("no loop holds {}", marker.opcode)),
        Some(found) if count(&found.body, "CALL") > 0 => Err("the loop calls code outside it".into()),
        Some(found) => Ok(found),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The body and the unrolling, for labels and instructions between semicolons.
    fn find(code: &str, each: usize) -> Result<(Vec<usize>, usize), String> {
        let line =
            |item: &str| if item.ends_with(':') { format!("{item}\n") } else { format!("/**/ {item};\n") };
        let listing = Listing::parse(&code.split("; ").map(line).collect::<String>());
        steady_loop(&listing, Marker { opcode: "FFMA", each }).map(|found| (found.body, found.unrolling))
    }

    #[test]
    fn the_unrolled_body_is_taken_and_not_its_remainder() {
        let code = "MOV; a:; FFMA; IADD; @P0 BRA `(a); b:; FFMA; @P1 FFMA; IADD; BRA P0, `(b); FFMA; EXIT";
        assert_eq!(find(code, 1), Ok((vec![4, 5, 6, 7], 2)));
    }

    #[test]
    fn code_out_of_line_counts_and_makes_no_loop_of_its_own() {
        let code =
            "MOV; top:; @P0 BRA `(far); back:; FFMA; @P1 BRA `(top); STG; EXIT; far:; IADD; BRA `(back)";
        assert_eq!(find(code, 1), Ok((vec![1, 2, 3, 6, 7], 1)));
    }

    #[test]
    fn a_loop_may_be_entered_in_its_middle() {
        let code = "BRA `(test); top:; FFMA; test:; ISETP; @P0 BRA `(top); EXIT";
        assert_eq!(find(code, 1), Ok((vec![1, 2, 3], 1)));
    }

    #[test]
    fn an_outer_loop_is_not_taken_even_if_it_is_denser() {
        let code =
            "MOV; outer:; FFMA; FFMA; FFMA; inner:; FFMA; IADD; @P0 BRA `(inner); @P1 BRA `(outer); EXIT";
        assert_eq!(find(code, 1), Ok((vec![4, 5, 6], 1)));
    }

    #[test]
    fn what_cannot_be_counted_is_refused() {
        assert_eq!(find("FFMA; a:; BSSY B0, `(a); FFMA; EXIT", 1).unwrap_err(), "no loop holds FFMA");
        assert!(find("MOV; a:; FFMA; @P0 BRA `(a); EXIT", 2).unwrap_err().contains("has 1 of FFMA"));
        assert!(
            find("MOV; a:; FFMA; CALL `(f); @P0 BRA `(a); EXIT; f:; RET", 1).unwrap_err().contains("calls")
        );
    }
}
