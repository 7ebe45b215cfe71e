//! One round over the triangles of a batch.

use std::sync::LazyLock;

use twinlane_ir::{Array, Builder, Program, Val};

/// An invocation owns a tile: one word of each row of a block. It goes down the rows in order, so a
/// round carries news along a whole run of nodes, while neighbouring invocations touch neighbouring words.
///
/// The matrix is the complement of the answer: a set bit says "does not dominate". So it starts as the
/// zeros of a new buffer, and only gains bits.
pub(super) static ROUND: LazyLock<Program> = LazyLock::new(|| {
    Program::build("dominator_tiles", [64, 1, 1], |k| {
        let first_tiles = k.read::<u32>("first_tiles");
        let first_rows = k.read::<u32>("first_rows");
        let row_starts = k.read::<u32>("row_starts");
        let offsets = k.read::<u32>("offsets");
        let predecessors = k.read::<u32>("predecessors");
        let excluded = k.read_write::<u32>("excluded");
        let changed = k.read_write::<u32>("changed");
        let tiles = k.param::<u32>("tiles");
        k.threads(tiles);

        k.region("graph::dominator_tiles", || {
            let tile = k.gid_x();
            k.if_then(tile.ge(tiles), || k.return_early());
            let block = run_of(k, first_tiles, tile);
            let word = tile - first_tiles.load(block);
            let is_diagonal = (tile + 1).eq(first_tiles.load(block + 1));
            let first_row = first_rows.load(block);

            k.loop_for(first_row, first_rows.load(block + 1), |row| {
                let at = row_starts.load(row) + word;
                let old = excluded.load(at);
                k.if_then(old.eq(u32::MAX), || k.continue_loop());

                // Nothing dominates a root but itself, and no node dominates one that comes before it.
                let (first, end) = (offsets.load(row), offsets.load(row + 1));
                let own = is_diagonal.select(1 << (row - first_row), 0);
                let later = is_diagonal.select(!(own - 1), 0);
                let found = k.var(first.eq(end).select(u32::MAX, later));
                k.loop_for(first, end, |edge| {
                    let from = predecessors.load(edge);
                    let theirs = row_starts.load(from) + word;
                    let is_stored = theirs.lt(row_starts.load(from + 1));
                    found.set(found.get() | is_stored.select(excluded.load(theirs), u32::MAX));
                });

                let gained = found.get() & !own & !old;
                k.if_then(gained.ne(0), || {
                    excluded.atomic_or(at, gained);
                    changed.store(0, 1);
                });
            });
        });
    })
});

/// Bisects rising `starts`, which end above `item`, for the last that is not above it.
fn run_of<'k>(k: &'k Builder, starts: Array<'k, u32>, item: Val<'k, u32>) -> Val<'k, u32> {
    let (low, high) = (k.var(0u32), k.var(starts.len() - 1));
    k.loop_while(
        || (high.get() - low.get()).gt(1),
        || {
            let middle = low.get() + (high.get() - low.get()) / 2;
            k.if_then_else(starts.load(middle).le(item), || low.set(middle), || high.set(middle));
        },
    );
    low.get()
}
