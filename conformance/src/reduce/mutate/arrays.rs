//! Edits of shared and private arrays and tables.

use twinlane::ir::Table;
use twinlane::ir::internal::{Head, Kind};

use crate::reduce::outline::{Outline, Part};
use crate::reduce::search::Search;

/// Drops dimensions, shortens the others, and zeroes a table's elements.
pub(super) fn shrink(search: &mut Search<'_>) {
    search.each_position(|search, at| {
        let sizes = dimensions(&search.best.outline, at);
        let mut axes = (0..sizes.len()).filter(|_| sizes.len() > 1);
        if axes.any(|axis| search.attempt(|subject| drop_axis(&mut subject.outline, at, axis))) {
            return true;
        }
        for (axis, size) in sizes.into_iter().enumerate() {
            search.lessen(size as usize - 1, |subject, less| {
                let mut sizes = dimensions(&subject.outline, at);
                sizes[axis] -= less as u32;
                reshape(&mut subject.outline, at, &sizes);
            });
        }
        if let Part::Statement(Kind::Table(_, table)) = &search.best.outline.entries[at].part {
            let size = table.element().size_bytes();
            search.halving(table.bytes().len() / size, |subject, run| {
                if let Part::Statement(Kind::Table(_, table)) = &mut subject.outline.entries[at].part {
                    let mut bytes = table.bytes().to_vec();
                    bytes[run.start * size..run.end * size].fill(0);
                    **table = Table::from_bytes(table.element(), table.shape(), &bytes);
                }
            });
        }
        false
    });
}

/// None, unless `at` declares an array.
fn dimensions(outline: &Outline, at: usize) -> Vec<u32> {
    match &outline.entries[at].part {
        Part::Statement(Kind::Array { count, inner, .. }) => [&[*count], &**inner].concat(),
        Part::Statement(Kind::Table(_, table)) => table.shape().to_vec(),
        _ => Vec::new(),
    }
}

/// A table keeps its first elements.
fn reshape(outline: &mut Outline, at: usize, sizes: &[u32]) {
    match &mut outline.entries[at].part {
        Part::Statement(Kind::Array { count, inner, .. }) => (*count, *inner) = (sizes[0], sizes[1..].into()),
        Part::Statement(Kind::Table(_, table)) => {
            let bytes = sizes.iter().product::<u32>() as usize * table.element().size_bytes();
            **table = Table::from_bytes(table.element(), sizes, &table.bytes()[..bytes]);
        }
        _ => {}
    }
}

/// Also drops that index from each access.
fn drop_axis(outline: &mut Outline, array: usize, axis: usize) {
    let mut sizes = dimensions(outline, array);
    sizes.remove(axis);
    reshape(outline, array, &sizes);
    let name = Vec::from_iter(outline.entries[array].part.declares().cloned());
    for at in (array + 1..outline.subtree(outline.root_of(array)).end).rev() {
        if matches!(outline.entries[at].part, Part::Term(Head::Indices))
            && outline.entries[at - 1].part.uses() == name
        {
            let Some(&index) = outline.children(at).get(axis) else { continue };
            outline.replace(index, &[]);
            if let [only] = outline.children(at)[..] {
                outline.replace(at, &outline.tree(only));
            }
        }
    }
}
