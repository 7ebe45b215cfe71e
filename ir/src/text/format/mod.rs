//! Lays out `.lane` text in one style. Only the space between tokens and comments changes.
//!
//! It works on tokens, so it needs no used file and keeps every spelling. Lines break where the writer
//! broke them, except that a block which takes several lines gets one statement on each.

mod layout;
mod pieces;
mod roles;

use super::items::{Files, Meanings, ROOT};
use super::unmarked;
use crate::error::{Error, Faults};
use crate::origin::Source;

/// The text as `twinlane fmt` lays it out. It keeps comments, a byte-order mark, and CRLF if the first line has it.
///
/// ```
/// let text = "fn twice(x:u32)->u32{return x*2;// no overflow\n}";
/// let tidy = "fn twice(x: u32) -> u32 {\n    return x * 2; // no overflow\n}\n";
/// assert_eq!(twinlane_ir::format_lane("k.lane", text)?, tidy);
/// # Ok::<(), twinlane_ir::Error>(())
/// ```
///
/// # Errors
/// If the text, which errors call `name`, breaks the grammar. Its names need not be defined.
pub fn format_lane(name: &str, text: &str) -> Result<String, Error> {
    let plain = unmarked(text);
    check_syntax(name, plain)?;
    let has_crlf = plain.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    let mut pieces = pieces::of(plain);
    roles::assign(&mut pieces);
    let mark = &text[..text.len() - plain.len()];
    Ok(mark.to_owned() + &layout::text_of(&pieces, if has_crlf { "\r\n" } else { "\n" }))
}

fn check_syntax(name: &str, text: &str) -> Result<(), Error> {
    let files = Files::alone(Source::new(name, text), text)?;
    let (meanings, mut faults) = (Meanings::skimmed(&files, None), Faults::default());
    for item in &files[ROOT].items {
        let mut cursor = meanings.cursor(&files, ROOT, item);
        cursor.drops_tests = true;
        faults.keep(cursor.skim(item.sort));
        if faults.is_full() {
            break;
        }
    }
    faults.take()
}
