//! Medians, means and Markdown tables. A figure that was not measured is `None`.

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

pub fn print_header(subject: &str, titles: &[&str]) {
    println!("| {subject} | {} |\n|---|{}", titles.join(" | "), "--:|".repeat(titles.len()));
}

/// Each cell is a figure and its number of decimals.
pub fn print_row(name: &str, cells: &[(Option<f64>, usize)]) {
    let cells: Vec<String> = cells.iter().map(|&(figure, decimals)| show(figure, decimals)).collect();
    println!("| {name} | {} |", cells.join(" | "));
}

pub fn show(figure: Option<f64>, decimals: usize) -> String {
    figure.map_or("-".into(), |figure| format!("{figure:.decimals$}"))
}
