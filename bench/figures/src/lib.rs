//! Medians, means and Markdown tables. A figure that was not measured is `None`.

/// Of an even count, the greater of the middle two.
pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// `None` unless both are known and positive.
pub fn ratio(above: Option<f64>, below: Option<f64>) -> Option<f64> {
    above.zip(below).filter(|&(above, below)| above > 0.0 && below > 0.0).map(|(above, below)| above / below)
}

/// `None` if any is, since a mean over the rest would flatter.
pub fn geometric_mean(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    let logarithms: Vec<f64> = values.map(|value| value.map(f64::ln)).collect::<Option<_>>()?;
    Some((logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

/// Starts a table whose rows are each a `subject`.
pub fn print_header(subject: &str, titles: &[&str]) {
    println!("| {subject} | {} |\n|---|{}", titles.join(" | "), "--:|".repeat(titles.len()));
}

/// Each cell is a figure and its number of decimals.
pub fn print_row(name: &str, cells: &[(Option<f64>, usize)]) {
    let cells: Vec<String> = cells.iter().map(|&(figure, decimals)| show(figure, decimals)).collect();
    println!("| {name} | {} |", cells.join(" | "));
}

/// A figure as a cell.
pub fn show(figure: Option<f64>, decimals: usize) -> String {
    figure.map_or("-".into(), |figure| format!("{figure:.decimals$}"))
}

/// Ends a table of `columns` figures with the geometric means of `rows`, which start at column `first`.
pub fn print_means<const N: usize>(
    rows: &[[Option<f64>; N]],
    first: usize,
    columns: usize,
) -> [Option<f64>; N] {
    let means = std::array::from_fn(|column| geometric_mean(rows.iter().map(|row| row[column])));
    let mut cells = vec![String::new(); columns];
    cells.splice(first..first + N, means.map(|mean| show(mean, 3)));
    println!("| geometric mean of {} | {} |\n", rows.len(), cells.join(" | "));
    means
}

/// Prints a list item that says who meets a target and who misses it. With no one, it prints nothing.
pub fn print_target<'a>(target: &str, verdicts: impl IntoIterator<Item = (&'a str, Option<bool>)>) {
    let verdicts: Vec<_> = verdicts.into_iter().collect();
    let clause = |(verdict, words): (Option<bool>, &str)| {
        let names: Vec<&str> = verdicts.iter().filter(|each| each.1 == verdict).map(|each| each.0).collect();
        (!names.is_empty()).then(|| format!("{words} {}", names.join(", ")))
    };
    let outcomes = [(Some(true), "met by"), (Some(false), "**missed** by"), (None, "not measured for")];
    let clauses: Vec<String> = outcomes.into_iter().filter_map(clause).collect();
    if !clauses.is_empty() {
        println!("- Target: {target}. It is {}.", clauses.join("; "));
    }
}
