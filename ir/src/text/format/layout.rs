//! Puts pieces on lines, with their indents and the spaces between them.

use super::pieces::Piece;
use super::roles::Role;
use crate::text::lexer::Token;
use crate::text::printer::MAX_INDENT;

#[derive(Default)]
struct Line<'a> {
    indent: usize,
    code: String,
    /// A `//` comment after the code.
    remark: Option<&'a str>,
}

/// A bracket that is open, or the whole text.
#[derive(Clone, Copy, Default)]
struct Level {
    /// The indent of its closing bracket, and of what it holds.
    outside: usize,
    inside: usize,
    holds_statements: bool,
    /// Whether it is a pair of braces that stand on different lines.
    is_tall: bool,
    /// The line on which its statement at hand began.
    statement: Option<usize>,
}

#[derive(Default)]
struct Layout<'a> {
    lines: Vec<Line<'a>>,
    outer: Vec<Level>,
    level: Level,
    /// Whether the next token must start a line.
    is_break_due: bool,
    /// Whether the last token closed tall braces.
    is_after_tall: bool,
}

pub(super) fn text_of(pieces: &[Piece<'_>], line_ending: &str) -> String {
    let level = Level { holds_statements: true, is_tall: true, ..Level::default() };
    let mut layout = Layout { level, ..Layout::default() };
    for (at, piece) in pieces.iter().enumerate() {
        layout.add(at.checked_sub(1).map(|before| &pieces[before]), piece);
    }
    let mut text = String::new();
    // The remarks of neighbouring lines start in one column.
    let is_aligned = |line: &Line<'_>| {
        line.remark.is_some() && line.code.len() <= WIDEST_ALIGNED && !line.code.contains(['\n', '\r'])
    };
    for lines in layout.lines.chunk_by(|a, b| is_aligned(a) && is_aligned(b) && a.indent == b.indent) {
        let width = |line: &Line<'_>| line.code.chars().count();
        let widest = lines.iter().map(width).max().unwrap_or(0);
        for line in lines {
            text.extend(std::iter::repeat_n("    ", line.indent.min(MAX_INDENT)).chain([&*line.code]));
            if let Some(remark) = line.remark {
                text.extend(std::iter::repeat_n(" ", 1 + widest - width(line)).chain([remark]));
            }
            text.push_str(line_ending);
        }
    }
    text
}

/// A longer line does not push its neighbours' remarks out.
const WIDEST_ALIGNED: usize = 100;

fn closes(piece: &Piece<'_>) -> bool {
    matches!(piece.token, Some(Token::Mark(b')' | b']' | b'}')))
}

fn opens(piece: &Piece<'_>) -> bool {
    matches!(piece.token, Some(Token::Mark(b'(' | b'[' | b'{')))
}

impl<'a> Layout<'a> {
    fn add(&mut self, before: Option<&Piece<'_>>, piece: &Piece<'a>) {
        match before {
            Some(before) if !self.starts_line(before, piece) => {
                let line = self.lines.last_mut().expect("the piece before is on a line");
                if piece.is_line_comment() {
                    line.remark = Some(piece.text);
                } else {
                    line.code.extend([if has_space(before, piece) { " " } else { "" }, piece.text]);
                }
            }
            _ => {
                if piece.breaks > 1 && before.is_some_and(|before| !opens(before)) && !closes(piece) {
                    self.lines.push(Line::default());
                }
                self.lines.push(Line {
                    indent: self.indent(piece),
                    code: piece.text.to_owned(),
                    remark: None,
                });
                self.is_break_due = false;
            }
        }
        if piece.token.is_some() {
            self.follow(piece);
        }
    }

    fn starts_line(&self, before: &Piece<'_>, piece: &Piece<'_>) -> bool {
        let is_broken = piece.breaks > 0;
        match piece.text {
            _ if before.is_line_comment() || piece.token.is_none() => is_broken,
            "}" => self.level.is_tall,
            _ if before.token.is_none() => is_broken || self.is_break_due,
            ";" | "," => false,
            // After a head of several lines, it may have a line of its own.
            "{" => is_broken && self.level.statement.is_some_and(|first| first + 1 < self.lines.len()),
            "else" => is_broken && !self.is_after_tall,
            _ => is_broken || self.is_break_due,
        }
    }

    fn indent(&self, piece: &Piece<'_>) -> usize {
        let goes_on = self.level.statement.is_some() && piece.text != "{";
        if closes(piece) { self.level.outside } else { self.level.inside + usize::from(goes_on) }
    }

    /// Keeps track of brackets and statements.
    fn follow(&mut self, piece: &Piece<'_>) {
        let (line, is_of_statements) = (self.lines.len() - 1, piece.role == Role::Statements);
        self.is_after_tall = closes(piece) && self.level.is_tall;
        if self.level.holds_statements {
            self.level.statement.get_or_insert(line);
        }
        if opens(piece) {
            let outside = if is_of_statements { self.level.inside } else { self.lines[line].indent };
            let (holds_statements, is_tall) = (is_of_statements, piece.is_tall && piece.text == "{");
            let inner = Level { outside, inside: outside + 1, holds_statements, is_tall, statement: None };
            self.outer.push(std::mem::replace(&mut self.level, inner));
        } else if closes(piece) {
            self.level = self.outer.pop().unwrap_or_default();
        }
        if is_of_statements {
            self.level.statement = None;
        }
        self.is_break_due = (is_of_statements || opens(piece)) && self.level.is_tall;
    }
}

fn has_space(before: &Piece<'_>, piece: &Piece<'_>) -> bool {
    match (before.text, piece.text) {
        (_, ")" | "]" | "," | ";" | ":") | ("(" | "[", _) | ("{", "}") => false,
        _ if before.token.is_none() || piece.token.is_none() => true,
        // A `-` that touches a literal is part of it, and so is a `.` after a number.
        ("-", _) if before.role == Role::Prefix && piece.token == Some(Token::Literal) => !piece.touches,
        (_, ".") => before.token == Some(Token::Literal),
        ("." | ".." | "::" | "@", _) | (_, "..") => false,
        (">" | ">=", next)
            if before.role == Role::Angle && (before.text == ">=" || !matches!(next, "(" | "[")) =>
        {
            true
        }
        _ if matches!(before.role, Role::Prefix | Role::Arrow | Role::Angle) || piece.role == Role::Angle => {
            false
        }
        (_, "(" | "[") => before.role != Role::Operand,
        _ => true,
    }
}
