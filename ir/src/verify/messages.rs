//! Checks the texts of `print` and `assert`, and lists their values.

use super::state::Verifier;
use crate::error::{Error, ErrorKind};
use crate::expr::Expr;
use crate::ident::Ident;
use crate::step::Step;
use crate::verified::Message;

impl<'a> Verifier<'a> {
    /// Lists all the values, and only then shows them, so that nothing can come within a line.
    pub(super) fn message(&mut self, text: &Ident, operands: &'a [Expr]) -> Result<Message, Error> {
        let (mut message, mut shown) = (Message { text: text.bare(), types: Vec::new() }, Vec::new());
        for operand in operands {
            let value = self.expression(operand)?;
            if self.facts[value].ty.is_tile() {
                let error = self.type_error(operand.origin(), "a text can't show a tile".into());
                return Err(
                    error.with_help("store it to a shared array with `store_tile`, and show the elements")
                );
            }
            self.require(value, self.facts[value].ty, "this value")?;
            message.types.push(self.facts[value].ty);
            shown.extend(self.parts(value));
            if shown.len() > Message::MAX_VALUES {
                return Err(self.past_limit("values for one text", Message::MAX_VALUES));
            }
        }
        let fault = match (message.pieces(), operands.len()) {
            (Some(pieces), values) if pieces.len() == values + 1 => {
                shown.iter().for_each(|&value| _ = self.push(Step::Show(value)));
                return Ok(if shown.len() == values { message } else { of_scalars(&message, &pieces) });
            }
            (Some(pieces), 1) => format!("this text has {} `{{}}`, but 1 value follows", pieces.len() - 1),
            (Some(pieces), values) => {
                format!("this text has {} `{{}}`, but {values} values follow", pieces.len() - 1)
            }
            (None, _) => "this text has a brace that is no part of a `{}`".into(),
        };
        let error = Error::new(ErrorKind::Type, self.here(&text.origin), fault);
        Err(error.with_help("write one `{}` for each value, and `{{` or `}}` for a brace"))
    }
}

/// The same message, with `({}, {})` in the place of a vector.
fn of_scalars(message: &Message, pieces: &[String]) -> Message {
    let places = message.types.iter().map(|ty| match ty.lanes() {
        1 => "{}".to_owned(),
        lanes => format!("({})", vec!["{}"; lanes].join(", ")),
    });
    let escaped = pieces.iter().map(|piece| piece.replace('{', "{{").replace('}', "}}"));
    let text: String =
        escaped.zip(places.chain([String::new()])).map(|(piece, place)| piece + &place).collect();
    let types = message.types.iter().flat_map(|ty| std::iter::repeat_n(ty.lane(), ty.lanes())).collect();
    Message { text: text.into(), types }
}
