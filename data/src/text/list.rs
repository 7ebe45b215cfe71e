//! A list as it is typed or printed: numbers between commas, semicolons and blanks, perhaps in brackets.

use twinlane_tables::{Error, Line, Place, Shown};

use super::notation::{self};
use super::rows::Rows;
use crate::{Mark, Request};

pub fn divides(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || b",;[]{}()".contains(byte)
}

pub fn read(rows: &Rows<'_>, request: &Request<'_>) -> Result<Vec<u8>, Error> {
    let first_place = Place { line: rows.first.0, column: 1 };
    request.refuse_columns().map_err(|message| Error::syntax(first_place, message))?;
    let mut list = List { rows, request, bytes: Vec::new(), open: Vec::new(), lone: None };
    rows.for_each_line(|reader| if reader.line().is_blank() { Ok(()) } else { list.take(&reader.line()) })?;
    list.finish()
}

struct List<'a> {
    rows: &'a Rows<'a>,
    request: &'a Request<'a>,
    bytes: Vec<u8>,
    /// The brackets that are open, each with its line and its offset there.
    open: Vec<(u8, u64, usize)>,
    /// The first number that is alone in parentheses, which is how accounts write a negative one.
    lone: Option<Error>,
}

impl List<'_> {
    fn take(&mut self, line: &Line<'_>) -> Result<(), Error> {
        let mark = self.request.choices.decimal;
        let divides = |byte: &u8| divides(byte) && !(*byte == b',' && mark == Some(Mark::Comma));
        let (mut follows_value, mut before, mut offset) = (false, None, 0);
        for piece in line.data.split_inclusive(divides) {
            let after = piece.last().copied().filter(divides);
            let (word, end) = piece.split_at(piece.len() - usize::from(after.is_some()));
            if !word.is_empty() {
                let appended = match word {
                    b"\"\"" => Err("a value is missing between these quotes".to_owned()),
                    _ => notation::append(word, mark, self.request, &mut self.bytes),
                };
                appended.map_err(|message| self.rows.bad_value(line.place(word), message))?;
                follows_value = true;
                if (before, after) == (Some(b'('), Some(b')')) && self.lone.is_none() {
                    let whole = &line.data[offset - 1..offset + piece.len()];
                    let help = "write it bare, with `-` if it is negative";
                    let message = format!("parentheses make {} unclear; {help}", Shown(whole));
                    self.lone = Some(Error::syntax(line.place(whole), message));
                }
            }
            (before, offset) = (after, offset + piece.len());
            let fault = |message: String| Err(Error::syntax(line.place(end), message));
            match after {
                Some(b',' | b';') if !follows_value => {
                    return fault(format!("a value is missing before {}", Shown(end)));
                }
                Some(b',' | b';') => follows_value = false,
                Some(bracket @ (b'[' | b'{' | b'(')) => self.open.push((bracket, line.number, offset - 1)),
                Some(bracket @ (b']' | b'}' | b')')) => match (self.open.pop(), bracket) {
                    (Some((b'[', ..)), b']') | (Some((b'{', ..)), b'}') | (Some((b'(', ..)), b')') => {
                        follows_value = true
                    }
                    _ => return fault(format!("this {} closes nothing", Shown(end))),
                },
                _ => {}
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<u8>, Error> {
        if let Some((bracket, number, offset)) = self.open.pop() {
            // A place costs a count of its line, so it is worked out for this bracket alone.
            self.rows.for_each_line(|reader| match reader.line() {
                line if line.number == number => {
                    let message = format!("this {} is never closed", Shown(&[bracket]));
                    Err(Error::syntax(line.place(&line.data[offset..]), message))
                }
                _ => Ok(()),
            })?;
        }
        let has_several = self.bytes.len() > self.request.lane().size_bytes();
        self.lone.filter(|_| has_several).map_or(Ok(self.bytes), Err)
    }
}
