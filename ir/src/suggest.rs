//! Finds the name that a misspelt one was meant to be.

/// Longer names are not compared, since that takes quadratic time.
const LONGEST: usize = 64;

/// The candidate nearest to `written`, if any is near: a third of its characters may be wrong, and case
/// does not count. Of equals it gives the first in the alphabet.
pub fn nearest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let folded =
        |text: &str| -> Vec<char> { text.chars().flat_map(char::to_lowercase).take(LONGEST).collect() };
    let wrong = folded(written);
    let rank = |candidate: &'a str| {
        let right = folded(candidate);
        let (length, allowed) = (wrong.len().max(right.len()), (wrong.len() / 3).max(1));
        if candidate == written || length == LONGEST || wrong.len().abs_diff(right.len()) > allowed {
            return None;
        }
        // Most of it must be right, or every letter would be near every other.
        let edits = distance(&wrong, &right);
        (edits <= allowed && edits * 2 < length).then_some((edits, candidate))
    };
    candidates.into_iter().filter_map(rank).min().map(|(_, candidate)| candidate)
}

/// The fewest insertions, deletions, changes and swaps of neighbours that make `a` into `b`.
fn distance(a: &[char], b: &[char]) -> usize {
    let mut rows: Vec<Vec<usize>> = vec![(0..=b.len()).collect()];
    for i in 0..a.len() {
        let mut row = vec![i + 1];
        for j in 0..b.len() {
            let mut least = (rows[i][j] + usize::from(a[i] != b[j])).min(rows[i][j + 1].min(row[j]) + 1);
            if i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j] {
                least = least.min(rows[i - 1][j - 1] + 1);
            }
            row.push(least);
        }
        rows.push(row);
    }
    rows[a.len()][b.len()]
}
