//! The edits that make a subject smaller. None needs to keep its meaning, or even to keep it valid.

mod arrays;
mod functions;
mod launch;
mod statements;
mod terms;
mod tidy;
mod tiles;
mod values;

use super::search::Search;

/// Those that take most off for a trial come first.
const MUTATORS: [fn(&mut Search<'_>); 12] = [
    statements::drop_runs,
    statements::drop_arguments,
    statements::unwrap_blocks,
    functions::simplify_headers,
    tiles::halve,
    launch::shrink_grid,
    launch::shorten_inputs,
    terms::replace,
    statements::simplify,
    statements::inline,
    arrays::shrink,
    launch::simplify_elements,
];

/// Runs every mutator until none has an effect or a limit is reached, and tidies what is left.
pub(super) fn shrink(search: &mut Search<'_>, grid: Option<[u32; 3]>) {
    // From here on, no edit changes a type or the grid in passing.
    tidy::add_suffixes(search);
    search.attempt(|subject| subject.grid = grid);
    functions::pad(search);
    let mut before = String::new();
    while before != search.text {
        before.clone_from(&search.text);
        for mutator in MUTATORS {
            mutator(search);
            search.best.outline.drop_unused_functions();
        }
        // This makes the text longer at first, so it waits until the functions are small.
        if before == search.text {
            functions::dissolve(search);
        }
    }
    search.attempt(|subject| subject.grid = None);
    tidy::tidy(search);
}
