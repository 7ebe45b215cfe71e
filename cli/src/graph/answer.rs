//! Answers as text and as JSON, in the file's names.

use std::borrow::Cow;

type Name<'a> = Cow<'a, str>;

/// A name has a line to itself, so it is quoted only if it would break the line or act on a terminal.
pub fn lines<'a>(names: impl Iterator<Item = Name<'a>>) -> String {
    let mut text = String::new();
    names.for_each(|name| text.extend([&*quoted_if(&name, char::is_control), "\n"]));
    text
}

/// Two names on each line, with a space between them.
pub fn columns<'a>(pairs: impl Iterator<Item = [Name<'a>; 2]>) -> String {
    let is_special = |letter: char| letter.is_control() || letter.is_whitespace() || letter == '"';
    let line = |[left, right]: [Name<'_>; 2]| {
        format!("{} {}\n", quoted_if(&left, is_special), quoted_if(&right, is_special))
    };
    pairs.map(line).collect()
}

pub fn json_list<'a>(names: impl Iterator<Item = Name<'a>>) -> String {
    format!("[{}]\n", joined(names.map(|name| json_string(&name))))
}

pub fn json_object<'a>(pairs: impl Iterator<Item = [Name<'a>; 2]>) -> String {
    let member = |[key, value]: [Name<'_>; 2]| format!("{}: {}", json_string(&key), json_string(&value));
    format!("{{{}}}\n", joined(pairs.map(member)))
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.reduce(|all, part| all + ", " + &part).unwrap_or_default()
}

fn quoted_if(name: &str, is_special: impl Fn(char) -> bool) -> Name<'_> {
    if name.is_empty() || name.contains(is_special) { json_string(name).into() } else { name.into() }
}

fn json_string(name: &str) -> String {
    let mut text = String::new();
    for letter in serde_json::Value::from(name).to_string().chars() {
        // JSON leaves DEL and the second set of controls as they are.
        match letter.is_control() {
            true => text += &format!("\\u{:04x}", u32::from(letter)),
            false => text.push(letter),
        }
    }
    text
}
