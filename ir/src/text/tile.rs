//! Parses what stands between the `<` and `>` of `tile` and `load_tile`. Neither word is reserved.

use std::mem::take;

use super::context::Context;
use super::cursor::Cursor;
use super::items::Sort;
use super::lexer::Token;
use super::pending::Pending;
use crate::error::{Error, ErrorKind};
use crate::expr::Head;
use crate::ident::Ident;
use crate::op::Op;
use crate::tile::{TileOp, TileType, check_sides};
use crate::types::DataType;

/// How many tokens on a `>(` still tells a call from comparisons.
pub(super) const MOST_TOKENS_AHEAD: usize = 256;

/// Whether it is a built-in function of tiles. Any definition shadows one, that of a used file too.
pub(super) fn is_tile_function(name: &str) -> bool {
    matches!(name, "tile" | "load_tile" | "store_tile") || TileOp::ALL.iter().any(|op| op.name() == name)
}

impl Cursor<'_> {
    pub fn sees_tile_type(&self, ahead: usize) -> bool {
        self.sees(ahead, "tile") && self.peek(ahead + 1) == Token::Operator(Op::Lt)
    }

    /// Whether `tile<T, ..>(` or `load_tile<..>(` is next, and not a comparison of a value of that name.
    #[inline]
    pub fn sees_tile_call(&mut self) -> bool {
        matches!(self.word(), "tile" | "load_tile") && self.sees(1, "<") && self.sees_sides()
    }

    #[inline(never)]
    fn sees_sides(&mut self) -> bool {
        let may_be_value = !self.context.as_ref().is_some_and(|context| context.lacks_value("tile"));
        let (place, needs_type) = (self.place(), self.sees(0, "tile") && may_be_value);
        self.advance(2);
        let word = self.word().trim_matches('`');
        let is_defined = |it: &Context<'_>| {
            it.generic(&word.into()).is_some() || it.has(Sort::Type, word) || it.is_partial()
        };
        let is_type = DataType::from_name(word).is_some() || self.context.as_deref().is_some_and(is_defined);
        let (mut depth, mut is_call) = (0, false);
        for _ in 0..if is_type || !needs_type || self.sees(0, "::") { MOST_TOKENS_AHEAD } else { 0 } {
            depth += i32::from(self.sees(0, "(")) - i32::from(self.sees(0, ")"));
            is_call = depth == 0 && self.sees(0, ">") && self.sees(1, "(");
            let is_past = depth == 0 && matches!(self.word(), ">" | "&&" | "||" | ";" | "{" | "}");
            if is_past || depth < 0 {
                break;
            }
            self.advance(1);
        }
        self.return_to(place);
        is_call
    }

    /// `tile<T, R, C>`
    pub fn tile_type(&mut self) -> Result<DataType, Error> {
        let start = self.position();
        let (element, sides) = self.between_angles("tile<f32, 16, 16>", |cursor| {
            let element = cursor.data_type()?;
            cursor.expect(",")?;
            Ok((element, cursor.sides()?))
        })?;
        TileType::new(element, sides).map(DataType::Tile).map_err(|message| self.type_error(start, message))
    }

    /// Reads a call of `tile`, `load_tile` or another function of tiles, as far as its first operand.
    pub fn tile_callee(&mut self) -> Result<Option<Head>, Error> {
        let (start, word) = (self.position(), self.word());
        let head = match TileOp::ALL.into_iter().find(|op| op.name() == word) {
            Some(op) => {
                self.advance(1);
                Head::Tile(op)
            }
            None if word == "tile" => Head::Construct(self.tile_type()?),
            None if word == "load_tile" => {
                let sides =
                    self.between_angles("load_tile<16, 16>(a, row, column, rows, columns)", |cursor| {
                        let is_typed = DataType::from_name(cursor.word()).is_some();
                        let help = "`load_tile` takes only the sides; the elements are the array's";
                        cursor.sides().map_err(|error| if is_typed { error.with_help(help) } else { error })
                    })?;
                check_sides(sides).map_err(|message| self.type_error(start, message))?;
                self.expect("(")?;
                let array = self.tile_array(word)?;
                return Ok(Some(Head::LoadTile(array, sides.map(|side| side as u16))));
            }
            None => return Ok(None),
        };
        self.expect("(").map(|()| Some(head))
    }

    /// The first argument of `load_tile` or `store_tile`, and the comma after it.
    pub fn tile_array(&mut self, function: &str) -> Result<Ident, Error> {
        let array = self.array_name()?;
        let help = format!(
            "`{function}` takes the whole array, then a row, a column, and the rows and columns that there are"
        );
        self.expect(",").map_err(|error| error.with_help(help)).map(|()| array)
    }

    fn sides(&mut self) -> Result<[u32; 2], Error> {
        let rows = self.count()?;
        self.expect(",")?;
        Ok([rows, self.count()?])
    }

    /// Passes a word, and reads what follows it between `<` and `>`. The expression around that waits.
    fn between_angles<T>(
        &mut self,
        example: &str,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.stacks.is_between_angles {
            return Err(self.type_error(self.position(), "a tile can't stand within a tile's type".into()));
        }
        self.advance(1);
        let outer = take(&mut self.stacks);
        self.stacks.is_between_angles = true;
        let inner = self.expect("<").and_then(|()| read(self)).and_then(|it| self.close_angle().map(|()| it));
        self.stacks = outer;
        inner.map_err(|error| match error.kind() {
            ErrorKind::Syntax => error.with_help(format!("write it as in `{example}`")),
            _ => error,
        })
    }

    /// Passes a `>`, which may be the start of a longer token, as in `>=` or `>>`.
    fn close_angle(&mut self) -> Result<(), Error> {
        let (at, word) = (self.position(), self.word());
        if word.len() > 1 && word.starts_with('>') {
            self.go_to(at + 1);
            return Ok(());
        }
        self.expect(">")
    }

    /// Whether the operator that is next ends a tile's sides. Between brackets, none does.
    #[cold]
    pub fn sees_closing_angle(&self) -> bool {
        let is_operator = |it: &Pending| matches!(it, Pending::Prefix { .. } | Pending::Infix { .. });
        self.word().starts_with('>') && self.stacks.pending.iter().rev().all(is_operator)
    }

    fn type_error(&self, start: usize, message: String) -> Error {
        Error::new(ErrorKind::Type, &self.origin_from(start), message)
    }
}
