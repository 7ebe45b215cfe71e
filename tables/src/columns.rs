//! A header's names, as users pick them and as messages list them.

use crate::Shown;

/// The columns that have this very name, or else those that have it in any case.
pub fn columns_named(names: &[String], wanted: &str) -> Vec<usize> {
    let matching = |fold: fn(&str) -> String| {
        let wanted = fold(wanted);
        Vec::from_iter((0..names.len()).filter(|&at| fold(&names[at]) == wanted))
    };
    let exact = matching(str::to_owned);
    if exact.is_empty() { matching(str::to_lowercase) } else { exact }
}

/// The first few names, for a message.
pub fn listed(names: &[impl AsRef<[u8]>]) -> String {
    const MOST: usize = 12;
    let shown =
        Vec::from_iter(names.iter().take(MOST).map(|name| Shown(name.as_ref()).to_string())).join(", ");
    if names.len() > MOST { format!("{shown} and {} more", names.len() - MOST) } else { shown }
}
