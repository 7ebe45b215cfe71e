//! Tells apart the tokens that are spelt alike and spaced differently.

use super::pieces::Piece;
use crate::limits::MAX_OPERANDS;
use crate::op::Op;
use crate::text::lexer::Token;
use crate::text::tile::MOST_TOKENS_AHEAD;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A name, a literal, a label, or a bracket that closes a value.
    Operand,
    /// A `-` or a `!` before its operand.
    Prefix,
    /// The `-` of `->`.
    Arrow,
    /// A `<` or a `>` around types, or around a tile's sides.
    Angle,
    /// A brace around statements, or the `;` that ends one.
    Statements,
    Other,
}

/// What a pair of brackets holds, or the whole text.
#[derive(Default)]
struct Level<'a> {
    /// The position of its opening bracket.
    opening: usize,
    holds_statements: bool,
    /// The first token of its statement at hand, or else the one before its opening bracket.
    head: &'a str,
    /// How many of its next `{`s open an arm of an `if` that gives a value.
    arms: usize,
    is_tall: bool,
}

pub(super) fn assign(pieces: &mut [Piece<'_>]) {
    let (mut outer, mut level) = (Vec::new(), Level { holds_statements: true, ..Level::default() });
    // The last token and its role, and whether an `if` here would be a statement.
    let (mut before, mut before_role, mut is_statement_due) = ("", Role::Statements, true);
    for at in 0..pieces.len() {
        level.is_tall |= pieces[at].breaks > 0 || pieces[at].has_break();
        let Piece { text, token: Some(token), role: known, .. } = pieces[at] else { continue };
        let mut later = pieces[at + 1..].iter().filter(|piece| piece.token.is_some());
        let (next, is_first) = (later.next(), before_role == Role::Statements);
        if is_first {
            level.head = text;
        }
        let role = match token {
            _ if known == Role::Angle => known,
            Token::Mark(mark @ (b'(' | b'[' | b'{')) => {
                let holds_statements = mark == b'{' && level.arms == 0;
                level.arms -= usize::from(mark == b'{' && !holds_statements);
                let inner = Level { opening: at, holds_statements, head: before, ..Level::default() };
                outer.push(std::mem::replace(&mut level, inner));
                if holds_statements { Role::Statements } else { Role::Other }
            }
            Token::Mark(b')' | b']' | b'}') => {
                let inner = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                pieces[inner.opening].is_tall = inner.is_tall;
                level.is_tall |= inner.is_tall;
                if inner.holds_statements { Role::Statements } else { Role::Operand }
            }
            Token::Mark(b';') if level.holds_statements => Role::Statements,
            Token::Reserved => {
                let opens_arm = match text {
                    "if" => !is_statement_due,
                    _ => text == "else" && !is_statement_due && next.is_some_and(|next| next.text == "{"),
                };
                level.arms += usize::from(opens_arm);
                Role::Other
            }
            Token::Word if is_first && next.is_some_and(Piece::is_name) => Role::Other,
            Token::Word if is_keyword(text, level.head, before, before_role) => Role::Other,
            Token::Word | Token::Name | Token::Literal | Token::Label | Token::String => Role::Operand,
            Token::Operator(Op::Sub) if next.is_some_and(|next| next.text == ">") => Role::Arrow,
            Token::Operator(Op::Sub | Op::Not) if before_role != Role::Operand => Role::Prefix,
            Token::Operator(Op::Lt) => match end_of_sides(pieces, before, at)
                .or_else(|| end_of_types(pieces, at, level.head == "fn" && outer.is_empty()))
            {
                Some(end) => {
                    pieces[end].role = Role::Angle;
                    Role::Angle
                }
                None => Role::Other,
            },
            _ => Role::Other,
        };
        is_statement_due = role == Role::Statements || is_statement_due && text == "else";
        (pieces[at].role, before, before_role) = (role, text, role);
    }
}

/// The keywords by position that an operand follows.
fn is_keyword(word: &str, head: &str, before: &str, before_role: Role) -> bool {
    match (word, head) {
        ("step", "for" | "unroll") | ("within", "expect") => before_role == Role::Operand,
        ("seed", "random") => before == ",",
        _ => false,
    }
}

/// The position of the `>` that closes the `<` at `opening`, if they hold types. In `f(a < b, c > (d))` only
/// the names could tell, so there the writer's spacing does.
fn end_of_types(pieces: &[Piece<'_>], opening: usize, is_declaration: bool) -> Option<usize> {
    let (mut later, mut is_plain, mut before) = (tokens_after(pieces, opening), true, "");
    for _ in 0..=3 * MAX_OPERANDS {
        let (mut at, mut piece) = later.next()?;
        let sides = end_of_sides(pieces, std::mem::replace(&mut before, piece.text), at);
        if let Some(end) = sides {
            (at, piece) = later.find(|&(at, _)| at == end)?;
        }
        if piece.text == if sides.is_some() { ">>" } else { ">" } {
            let is_call = later.next()?.1.text == "(";
            return (is_call && (is_plain || is_declaration || pieces[opening].touches)).then_some(at);
        }
        is_plain &= piece.text != ",";
        (sides.is_some() || piece.is_name() || matches!(piece.text, "," | "::")).then_some(())?;
    }
    None
}

/// The same for the `<` of `tile` or `load_tile`, which is `word`. Its end may be a `>>` or a `>=`.
fn end_of_sides(pieces: &[Piece<'_>], word: &str, opening: usize) -> Option<usize> {
    let wanted = ["load_tile", "tile"].iter().position(|&it| it == word && pieces[opening].text == "<")? + 1;
    let (mut later, mut depth, mut commas) = (tokens_after(pieces, opening), 0, 0);
    let (end, closing) = later.by_ref().take(MOST_TOKENS_AHEAD).find(|(_, piece)| {
        depth += i32::from(piece.text == "(") - i32::from(piece.text == ")");
        commas += usize::from(depth == 0 && piece.text == ",");
        depth < 0 || depth == 0 && (piece.text.starts_with('>') || matches!(piece.text, ";" | "{"))
    })?;
    // No comparison has one of these for its right side.
    let is_type = matches!(later.next()?.1.text, "=" | "," | ")" | "{" | ";" | ">" | "[");
    (closing.text.starts_with('>') && commas == wanted && (is_type || pieces[opening].touches)).then_some(end)
}

fn tokens_after<'p, 'a>(pieces: &'p [Piece<'a>], at: usize) -> impl Iterator<Item = (usize, &'p Piece<'a>)> {
    (at + 1..).zip(&pieces[at + 1..]).filter(|(_, piece)| piece.token.is_some())
}
