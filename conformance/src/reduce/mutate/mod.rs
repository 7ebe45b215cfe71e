//! The edits that make a subject smaller. None needs to keep its meaning, or even to keep it valid.

mod launch;
mod statements;
mod terms;
mod tidy;
mod values;

use super::search::Search;

/// Those that take most off for a trial come first.
const MUTATORS: [fn(&mut Search<'_>); 9] = [
    statements::drop_runs,
    statements::drop_arguments,
    statements::unwrap_blocks,
    launch::shrink_grid,
    launch::shorten_inputs,
    terms::replace,
    statements::simplify,
    statements::inline,
    launch::simplify_elements,
];

/// Runs every mutator until none has an effect or a limit is reached, and tidies what is left.
pub(super) fn shrink(search: &mut Search<'_>, grid: Option<[u32; 3]>) {
    // From here on, no edit changes a type or the grid in passing.
    tidy::add_suffixes(search);
    search.attempt(|subject| subject.grid = grid);
    let mut before = String::new();
    while before != search.text {
        before.clone_from(&search.text);
        MUTATORS.iter().for_each(|mutator| mutator(search));
    }
    search.attempt(|subject| subject.grid = None);
    tidy::tidy(search);
}
