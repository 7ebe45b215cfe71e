//! A list of numbers as text: split by commas, semicolons, spaces or lines, perhaps within brackets.

use twinlane::ir::DataType;

use super::number;

/// What is wrong with a list, and where. Both count from 1.
pub struct Fault {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

/// The little-endian elements that `text` lists. A `#` and a space start a comment.
pub fn parse(text: &str, element: DataType) -> Result<Vec<u8>, Fault> {
    let text = text.trim_start_matches('\u{feff}');
    read(text, element).map_err(|(part, message)| {
        let before = text[..part.as_ptr().addr() - text.as_ptr().addr()].replace("\r\n", "\n");
        let column = before.chars().rev().take_while(|c| !LINE_ENDS.contains(c)).count() + 1;
        Fault { line: before.matches(LINE_ENDS).count() + 1, column, message }
    })
}

const LINE_ENDS: [char; 2] = ['\n', '\r'];
const BRACKETS: [(char, char); 3] = [('[', ']'), ('{', '}'), ('(', ')')];

fn is_separator(character: char) -> bool {
    character.is_ascii_whitespace() || ",;[]{}()".contains(character)
}

/// The lines without comments, and without a spreadsheet's empty rows. Its `#N/A` is no comment.
fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    let data = text.split(LINE_ENDS).map(|line| line.split_once("# ").map_or(line, |(data, _)| data));
    data.filter(|line| !matches!(line.trim_matches([',', ';', ' ', '\t']), "" | "#"))
}

/// A fault comes with the part of `text` to blame.
fn read(text: &str, element: DataType) -> Result<Vec<u8>, (&str, String)> {
    check_commas(text, element)?;
    check_parentheses(text)?;
    let mut bytes = Vec::new();
    let mut open: Vec<(&str, char)> = Vec::new();
    for line in lines(text) {
        let mut follows_value = false;
        for piece in line.split_inclusive(is_separator) {
            let (word, mark) = piece.split_at(piece.strip_suffix(is_separator).unwrap_or(piece).len());
            if !word.is_empty() {
                append(word, element, &mut bytes).map_err(|message| (word, message))?;
                follows_value = true;
            }
            match mark {
                "," | ";" if !follows_value => {
                    return Err((mark, format!("a value is missing before `{mark}`")));
                }
                "," | ";" => follows_value = false,
                "]" | "}" | ")" => match open.pop() {
                    Some((_, close)) if mark.starts_with(close) => follows_value = true,
                    _ => return Err((mark, format!("this `{mark}` closes nothing"))),
                },
                _ => open.extend(
                    BRACKETS.iter().filter(|pair| mark.starts_with(pair.0)).map(|pair| (mark, pair.1)),
                ),
            }
        }
    }
    check_last_cells(text)?;
    check_tabbed_cells(text)?;
    open.pop().map_or(Ok(bytes), |(mark, _)| Err((mark, format!("this `{mark}` is never closed"))))
}

/// Appends one value, or names the habit of spreadsheets that keeps it from being one.
fn append(word: &str, element: DataType, bytes: &mut Vec<u8>) -> Result<(), String> {
    if element.scalar().is_integer() && word.ends_with(".000") && has_groups(word, '.') {
        return Err(format!("the point in `{word}` may mark thousands; write it without"));
    }
    number::append(word, element, bytes).map_err(|message| match word.strip_prefix('"') {
        Some("\"") => "a value is missing between these quotes".to_owned(),
        Some(rest) if !rest.contains('"') => {
            "a quoted cell must hold one number, with no grouping, and a point before its fraction".to_owned()
        }
        _ if bytes.is_empty() && word.trim_start_matches('"').starts_with(char::is_alphabetic) => {
            message + "; put `# ` before a title or a header"
        }
        _ => message,
    })
}

/// Refuses a table in which only some rows end in a separator, since their last cells are empty.
fn check_last_cells(text: &str) -> Result<(), (&str, String)> {
    let separators = |line: &str| line.matches([',', ';']).count();
    let is_cut = |line: &&str| line.ends_with([',', ';']);
    let Some(cut) = lines(text).find(is_cut) else { return Ok(()) };
    let is_table = lines(text).all(|line| separators(line) == separators(cut) && !line.contains([' ', '[']));
    if is_table && !lines(text).all(|line| is_cut(&line)) {
        return Err((&cut[cut.len()..], "a value is missing at the end of this row".to_owned()));
    }
    Ok(())
}

/// Refuses a table whose rows have as many tabs but not as many values. Other tabs only line things up.
fn check_tabbed_cells(text: &str) -> Result<(), (&str, String)> {
    let [tabs, values] =
        [|line: &str| line.matches('\t').count(), |line: &str| line.split_whitespace().count()];
    let Some(fullest) = lines(text).max_by_key(|line| values(line)) else { return Ok(()) };
    let is_table = tabs(fullest) > 0
        && lines(text).all(|line| tabs(line) == tabs(fullest) && !line.contains([',', ';', '[']));
    let short = lines(text).find(|line| is_table && values(line) < values(fullest));
    match short.and_then(|line| line.split('\t').find(|cell| cell.trim().is_empty())) {
        Some(cell) => Err((cell, "a value is missing in this cell".to_owned())),
        None => Ok(()),
    }
}

/// Refuses one number in parentheses among others, since accounts write a negative number so.
fn check_parentheses(text: &str) -> Result<(), (&str, String)> {
    let mut words = lines(text)
        .flat_map(|line| line.split(|c| !"()".contains(c) && is_separator(c)))
        .filter(|word| !word.is_empty());
    let is_list = words.clone().nth(1).is_some();
    match words.find(|word| word.starts_with('(') && word.ends_with(')')).filter(|_| is_list) {
        Some(word) => Err((
            word,
            format!("parentheses make `{word}` unclear; write it bare, with `-` if it is negative"),
        )),
        None => Ok(()),
    }
}

/// Refuses text in which every comma may well be part of a number, as in `1,5; 2,25` or `1,000`.
fn check_commas(text: &str, element: DataType) -> Result<(), (&str, String)> {
    let words = lines(text).flat_map(|line| line.split(|c| c != ',' && is_separator(c)));
    let words = words.filter(|word| !word.is_empty());
    let mut joined = words.clone().filter(|word| word.contains(','));
    let Some(first) = joined.clone().next() else { return Ok(()) };

    let is_ragged = || words.clone().any(|word| word.matches(',').count() != first.matches(',').count());
    let is_padded = || joined.clone().any(|word| word.contains(",0"));
    if joined.clone().all(is_grouped) && (is_ragged() || is_padded()) {
        let help = "write numbers without grouping, or put a space after a comma that separates them";
        return Err((first, format!("`{first}` may be one number or several; {help}")));
    }
    let is_list = words.clone().nth(1).is_some();
    if element.scalar().is_float() && is_list && joined.all(has_decimal_comma) {
        let help = "write fractions with a point, or put a space after a comma that separates numbers";
        return Err((first, format!("`{first}` may be one number or two; {help}")));
    }
    Ok(())
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `whole` is digits in groups of three, such as `-12,345`.
fn has_groups(whole: &str, separator: char) -> bool {
    let mut groups = whole.trim_start_matches(['-', '+']).split(separator);
    groups.next().is_some_and(|lead| is_digits(lead) && lead.len() <= 3 && !lead.starts_with('0'))
        && groups.all(|group| is_digits(group) && group.len() == 3)
}

fn is_grouped(word: &str) -> bool {
    let (whole, fraction) = word.split_once('.').unwrap_or((word, "0"));
    has_groups(whole, ',') && is_digits(fraction)
}

fn has_decimal_comma(word: &str) -> bool {
    word.split_once(',').is_some_and(|(whole, rest)| {
        let fraction = rest.split_once(['e', 'E']).map_or(rest, |(fraction, _)| fraction);
        (is_digits(whole.trim_start_matches(['-', '+'])) || has_groups(whole, '.')) && is_digits(fraction)
    })
}
