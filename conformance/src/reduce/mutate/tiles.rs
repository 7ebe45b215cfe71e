//! Edits of tiles' sides.

use twinlane::ir::DataType;
use twinlane::ir::internal::{Head, Kind};

use crate::reduce::outline::Part;
use crate::reduce::search::Search;

/// Halves all sides of one length together, so that shapes still fit, and then the workgroup, which must stay a
/// power of two.
pub(super) fn halve(search: &mut Search<'_>) {
    let is_store = |part: &Part| matches!(part, Part::Statement(Kind::StoreTile(_)));
    if !search.best.outline.entries.iter().any(|entry| is_store(&entry.part)) {
        return;
    }
    for side in (1..=8).rev().map(|power| 1 << power) {
        let halved = |own: u32| if own == side { own / 2 } else { own };
        let (mut entries, mut is_changed) = (search.best.outline.entries.clone(), false);
        for entry in &mut entries {
            if let Part::Term(Head::LoadTile(_, sides)) = &mut entry.part {
                is_changed |= sides.contains(&(side as u16));
                *sides = sides.map(|own| halved(own.into()) as u16);
            }
            entry.part.substitute(|ty| {
                let DataType::Tile(tile) = ty else { return ty };
                is_changed |= [tile.rows(), tile.columns()].contains(&side);
                DataType::tile(tile.element(), halved(tile.rows()), halved(tile.columns())).unwrap_or(ty)
            });
        }
        if is_changed {
            search.attempt(|subject| subject.outline.entries = entries);
        }
    }
    for axis in 0..3 {
        while search.best.outline.workgroup_size[axis] > 1
            && search.attempt(|subject| subject.outline.workgroup_size[axis] /= 2)
        {}
    }
}
