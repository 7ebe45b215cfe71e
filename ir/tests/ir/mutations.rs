//! Damaged text is refused with a place, or else taken; nothing panics.

use twinlane_ir::internal::LaneFile;
use twinlane_ir::{Program, Reader};

use crate::formatting::assert_harmless;
use crate::round_trip::assert_round_trip;
use crate::support::{Random, cases};

/// Split at spaces.
const INSERTS: &str = "{ } ( ) [ ] ; , - ! < > = .. :: @ \" ` \\ /* // \n \r \t \0 Δ 😀 \u{301} \u{2028} \u{feff} \
    0 -1 1.5 1e999 4294967296 inf true u8 f64 i64 bool else if return; break; continue; barrier(); grid_barrier(); \
    gid.x lid test kernel shared subgroup_add uniform_load fn const type use set -> unroll .w f32x4 load4 store2";

fn mutate(text: &str, random: &mut Random) -> String {
    // Each piece is a word, or one other character.
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut pieces: Vec<&str> = (text.split_inclusive(|c| !is_word(c)))
        .flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.find(|c| !is_word(c)).unwrap_or(0))))
        .filter(|piece| !piece.is_empty())
        .collect();
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let inserts: Vec<&str> = INSERTS.split(' ').collect();
    let parts = if random.below(3) == 0 { &mut lines } else { &mut pieces };
    for _ in 0..=random.below(2) {
        let (at, other) = (random.below(parts.len()), random.below(parts.len()));
        match random.below(9) {
            0 => parts.truncate(at + 1),
            1 | 2 => parts[at] = "",
            3 => parts.swap(at, other),
            4 | 5 => parts[at] = parts[other],
            6 => parts[at] = random.pick(&inserts),
            _ => parts.insert(at, random.pick(&inserts)),
        }
    }
    parts.concat()
}

#[test]
fn mutated_cases() {
    let mut random = Random(1);
    let (mut unparsed, mut refused, mut accepted) = (0, 0, 0);
    for case in cases().iter().filter(|case| case.len() < 8000) {
        for round in 0..100 {
            let text = mutate(case, &mut random);
            if round % 20 == 0 {
                assert_harmless(&text);
                assert!(
                    LaneFile::parse("<text>", &text).is_ok() || Reader::new().parse("<text>", &text).is_err()
                );
            }
            let parsed = Reader::new().parse("<text>", &text);
            parsed.iter().flat_map(|module| module.kernels()).for_each(assert_round_trip);
            let count = if parsed.is_ok() { &mut refused } else { &mut unparsed };
            let Err(error) = parsed.and_then(|module| module.kernels().iter().try_for_each(Program::verify))
            else {
                accepted += 1;
                continue;
            };
            *count += 1;
            let (line, _) = error.line_and_column().unwrap_or_else(|| panic!("{text}\n{error}"));
            assert!(error.to_string().contains(&format!(":{line}:")), "{text}\n{error}");
            assert!(!error.message().contains(char::is_control), "{error}");
        }
    }
    assert!(unparsed.min(refused).min(accepted) > 300, "{unparsed}, {refused}, {accepted}");
}
