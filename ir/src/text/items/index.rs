//! Finds where each item of a file starts, by its tokens alone, so that items may be parsed in any order.

use crate::error::Error;
use crate::ident::Ident;
use crate::limits::too_many;
use crate::op::Op;
use crate::text::cursor::Cursor;
use crate::text::lexer::Token;

/// The definitions, kernels, `use`s and rows of tests in a file and those that it uses.
pub const MAX_ITEMS: usize = 100_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Use,
    Type,
    Const,
    Function,
    Kernel,
    /// A row of tests.
    Tests,
    /// What stands before the first item.
    Stray,
}

const KEYWORDS: [(&str, Sort); 6] = [
    ("kernel", Sort::Kernel),
    ("fn", Sort::Function),
    ("const", Sort::Const),
    ("type", Sort::Type),
    ("use", Sort::Use),
    ("test", Sort::Tests),
];

impl Sort {
    pub fn is_definition(self) -> bool {
        matches!(self, Self::Type | Self::Const | Self::Function)
    }
}

/// It reaches to the next item, so it takes in whatever stray text follows it.
pub struct Item {
    pub sort: Sort,
    /// The name after its keyword, if one is there.
    pub name: Option<Ident>,
    pub start: usize,
    pub end: usize,
}

impl Cursor<'_> {
    /// `room` is how many items there may be.
    pub(in crate::text) fn items(&mut self, room: usize) -> Result<Vec<Item>, Error> {
        let (mut items, mut depth) = (Vec::<Item>::new(), 0usize);
        while self.peek(0) != Token::End {
            let (start, last) = (self.position(), items.last().map(|item| item.sort));
            let sort = if self.peek(0) == Token::Word { self.item_at(depth) } else { None };
            if let Some(sort) = sort.or(last.is_none().then_some(Sort::Stray)) {
                depth = 0;
                if sort != Sort::Tests || last != Some(sort) {
                    if items.len() >= room {
                        return Err(too_many(&self.origin_from(start), "items", MAX_ITEMS));
                    }
                    self.advance(1);
                    let name = if self.sees_name(0) { self.name().ok() } else { None };
                    items.last_mut().into_iter().for_each(|before| before.end = start);
                    items.push(Item { sort, name, start, end: usize::MAX });
                    continue;
                }
            }
            match self.peek(0) {
                Token::Mark(b'{') => depth += 1,
                Token::Mark(b'}') => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.advance(1);
        }
        Ok(items)
    }

    /// The item that the next word starts. Some starts are so plain that they count after a fault too.
    fn item_at(&self, depth: usize) -> Option<Sort> {
        let is_after_end = matches!(self.previous.token, Token::End | Token::Mark(b';' | b'}' | b'{'));
        let is_likely = if depth == 0 { is_after_end || self.starts_line(0) } else { is_after_end };
        if !is_likely {
            return self.sees_test().then_some(Sort::Tests);
        }
        let (_, sort) = KEYWORDS.into_iter().find(|(keyword, _)| self.sees(0, keyword))?;
        let is_plain = match sort {
            Sort::Kernel | Sort::Function => {
                self.sees_name(1) && matches!(self.peek(2), Token::Mark(b'(') | Token::Operator(Op::Lt))
            }
            Sort::Const | Sort::Type => depth == 0 && self.sees_name(1),
            Sort::Use => depth == 0 && self.peek(1) == Token::String,
            Sort::Tests | Sort::Stray => self.sees_test(),
        };
        (is_plain || depth == 0 && is_after_end).then_some(sort)
    }

    /// Checks that nothing stands between here and the next item.
    pub(in crate::text) fn end_of_item(&mut self) -> Result<(), Error> {
        if self.peek(0) == Token::End || self.position() >= self.item_end {
            return Ok(());
        }
        let (error, word) = (self.expected("`kernel`, `fn`, `const`, `type`, `use` or `test`"), self.word());
        Err(match word {
            "let" | "var" | "shared" => {
                error.with_help("outside a kernel or a function, only `const` names a value")
            }
            _ => error.with_suggestion(word, KEYWORDS.map(|(keyword, _)| keyword)),
        })
    }

    /// Reads an item for its faults alone.
    pub(in crate::text) fn skim(&mut self, sort: Sort) -> Result<(), Error> {
        self.gathering(|cursor| match sort {
            Sort::Use => cursor.used_path().map(drop),
            Sort::Type | Sort::Const | Sort::Function => cursor.definition(None).map(drop),
            Sort::Kernel => cursor.kernel().map(drop),
            Sort::Tests => cursor.tests().map(drop),
            Sort::Stray => Ok(()),
        })?;
        self.end_of_item()
    }
}
