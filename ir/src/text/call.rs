//! Parses what a call names: a user's function, a type, or a built-in function.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::call_statement::CALL_STATEMENTS;
use super::context::{Context, UNKNOWN_TYPE};
use super::cursor::Cursor;
use super::items::{Meaning, Sort, Space};
use super::lexer::Token;
use super::tile::is_tile_function;
use crate::error::{Error, ErrorKind};
use crate::expr::Head;
use crate::limits::MAX_OPERANDS;
use crate::op::{AtomicOp, Op};
use crate::tile::TileOp;
use crate::types::DataType;

/// The built-in functions whose first argument names an array, but for atomics.
const OF_ARRAYS: [&str; 4] = ["len", "uniform_load", "load2", "load4"];

static OPERATIONS: LazyLock<FxHashMap<&str, Head>> = LazyLock::new(|| {
    let conversions = DataType::ALL.iter().map(|&to| (to.name(), Head::convert(to)));
    Op::ALL.iter().map(|&op| (op.info().name, Head::Apply(op))).chain(conversions).collect()
});

/// Whether a call of this name means something in a file that does not define it.
pub(super) fn is_builtin(name: &str) -> bool {
    let atomics = AtomicOp::ALL.map(AtomicOp::name);
    OPERATIONS.contains_key(name)
        || is_tile_function(name)
        || [&OF_ARRAYS[..], &CALL_STATEMENTS, &atomics, &["bitcast"]]
            .iter()
            .any(|names| names.contains(&name))
}

/// Every built-in word that a `(` may follow.
fn callable_names<'a>() -> impl Iterator<Item = &'a str> {
    let operations = Op::ALL.iter().map(|op| op.info().name).chain(AtomicOp::ALL.map(AtomicOp::name));
    let words = CALL_STATEMENTS.into_iter().chain(OF_ARRAYS).chain(TileOp::ALL.map(TileOp::name)).chain([
        "load_tile",
        "if",
        "while",
    ]);
    operations.chain(DataType::names()).chain(words).map(|name| -> &'a str { name })
}

impl Cursor<'_> {
    /// Whether the name that is next starts a call.
    #[inline(always)]
    pub fn sees_call(&mut self) -> bool {
        match self.peek(1) {
            Token::Mark(b'(') => true,
            Token::Operator(Op::Lt) => {
                self.sees_bitcast()
                    || self.sees_tile_call()
                    || self.context.is_some() && self.sees_type_arguments()
            }
            _ => false,
        }
    }

    /// Read as comparisons, `f<T>(` would chain. `f<T, U>(` could be two arguments, so there all must be types.
    #[inline(never)]
    fn sees_type_arguments(&mut self) -> bool {
        if self.sees_name(2) && self.sees(3, ">") && self.sees(4, "(") || self.sees_tile_type(2) {
            return true;
        }
        if !self.sees(3, ",") && self.peek(2) != Token::DoubleMark(b':') {
            return false;
        }
        let place = self.place();
        let has = |cursor: &mut Self, sort| {
            let (is_builtin, name) =
                (sort == Sort::Type && DataType::from_name(cursor.word()).is_some(), cursor.name());
            let (Ok(name), Some(context)) = (name, &cursor.context) else { return false };
            let is_generic = sort == Sort::Type && context.generic(&name).is_some();
            is_builtin || is_generic || context.has(sort, name.as_str()) || context.is_partial()
        };
        let mut is_call = has(self, Sort::Function) && self.eat("<");
        for _ in 0..MAX_OPERANDS {
            if !is_call || self.sees(0, ">") {
                break;
            }
            self.eat("::");
            if self.sees_tile_type(0) {
                self.return_to(place);
                return true;
            }
            is_call = has(self, Sort::Type) && (self.eat(",") || self.sees(0, ">"));
        }
        is_call &= self.sees(0, ">") && self.sees(1, "(");
        self.return_to(place);
        is_call
    }

    /// Whether the file defines the word that is next as something to call.
    #[inline]
    pub fn sees_own_callee(&self) -> bool {
        self.context.as_ref().is_some_and(|context| context.own(Space::Functions, self.word()).is_some())
    }

    /// Whether a file that this one uses does, where that shadows a built-in statement.
    pub fn sees_used_callee(&self) -> bool {
        self.sees(0, "store_tile")
            && self.context.as_ref().is_some_and(|it| it.has(Sort::Function, self.word()))
    }

    /// Whether the word that is next can be called at all.
    pub fn sees_known_callee(&self) -> bool {
        let is_defined = |context: &Context<'_>| {
            context.is_partial()
                || [Sort::Function, Sort::Type].into_iter().any(|sort| context.has(sort, self.word()))
        };
        is_builtin(self.word()) || self.context.as_deref().is_some_and(is_defined)
    }

    /// Reads a call as far as its first operand, unless it is of a built-in function. Only a file's own
    /// definition shadows one of those, unless it is of tiles, and a name between backticks is never one.
    #[inline(never)]
    pub fn defined_callee(&mut self) -> Result<Option<Head>, Error> {
        let (place, word, is_quoted) = (self.place(), self.word(), self.peek(0) == Token::Name);
        let name = self.name()?;
        let Some(context) = &mut self.context else { return Err(self.expected("an operator")) };
        let (text, types) = (name.as_str(), Space::ConstantsAndTypes);
        let own_type = context.own(types, text).filter(|&id| context.sort_of(id) == Sort::Type);
        let mut id = context.own(Space::Functions, text).or(own_type);
        let generic = context.generic(&name);
        if id.is_none() && generic.is_none() {
            let is_used = || [Sort::Function, Sort::Type].into_iter().any(|sort| context.has(sort, text));
            if !is_quoted && is_builtin(word) && !(is_tile_function(word) && is_used()) {
                self.return_to(place);
                return Ok(None);
            }
            id = context.imported(Space::Functions, &name)?;
            if id.is_none() {
                id = context.imported(types, &name)?.filter(|&id| context.sort_of(id) == Sort::Type);
            }
            if id.is_none() && !context.is_partial() {
                let error = Error::new(ErrorKind::Name, &name.origin, format!("unknown function `{name}`"));
                let defined = context.names(Sort::Function).chain(context.names(Sort::Type));
                let error = error.with_suggestion(text, callable_names().chain(defined));
                return Err(context.with_home(error, Space::Functions, text));
            }
            context.is_unsure |= id.is_none();
        }
        let meaning = generic.map(Meaning::Type).or_else(|| context.meaning(id?, &name.origin).cloned());
        let has_types = !matches!(meaning, Some(Meaning::Type(_))) && self.eat("<");
        let types = if has_types { self.list(">", Self::data_type)? } else { Vec::new() };
        self.expect("(")?;
        Ok(Some(match meaning {
            Some(Meaning::Function(function)) => Head::Call(function, types.into()),
            Some(Meaning::Type(ty)) => Head::convert(ty),
            Some(Meaning::Constant(_) | Meaning::Table(_)) | None => Head::Construct(UNKNOWN_TYPE),
        }))
    }

    /// Reads a call of a built-in function as far as its first operand, and tells whether that is an index
    /// between brackets. Of `len`, only the `)` is left.
    #[inline(never)]
    pub fn builtin_callee(&mut self) -> Result<(Head, bool), Error> {
        let name = self.word();
        if name == "len" {
            self.advance(1);
            self.expect("(")?;
            return Ok((Head::Len(self.array_name()?), false));
        }
        if name == "bitcast" && self.sees(1, "<") {
            self.advance(2);
            let to = self.data_type()?;
            self.expect(">")?;
            self.expect("(")?;
            return Ok((Head::bitcast(to), false));
        }
        if let Some(head) = OPERATIONS.get(name) {
            self.advance(1);
            return self.expect("(").map(|()| (head.clone(), false));
        }
        if let Some(head) = self.tile_callee()? {
            return Ok((head, false));
        }
        let atomic = AtomicOp::ALL.into_iter().find(|op| op.name() == name);
        if atomic.is_none() && !OF_ARRAYS.contains(&name) {
            return Err(self.no_function(name));
        }
        self.advance(1);
        self.expect("(")?;
        let array = self.array_name()?;
        if let Some(lanes) = name.strip_prefix("load") {
            let in_brackets = self.eat("[");
            if !in_brackets {
                self.expect(",")
                    .map_err(|error| error.with_help(format!("write it as in `{name}({array}, 0)`")))?;
            }
            return Ok((Head::LoadRun(array, if lanes == "2" { 2 } else { 4 }), in_brackets));
        }
        self.expect("[")
            .map_err(|error| error.with_help(format!("`{name}` takes an element, as in `{array}[0]`")))?;
        Ok(match atomic {
            Some(op) => (Head::Atomic(op, array), true),
            None => (Head::UniformLoad(array), true),
        })
    }

    #[cold]
    fn no_function(&self, name: &str) -> Error {
        let origin = self.origin_from(self.position());
        if CALL_STATEMENTS.contains(&name) {
            return Error::new(
                ErrorKind::Name,
                &origin,
                format!("`{name}` is a statement, and gives no value"),
            );
        }
        let error = Error::new(ErrorKind::Name, &origin, format!("unknown function `{name}`"));
        match name {
            "bitcast" => error.with_help("it takes a type, as in `bitcast<u32>(x)`"),
            _ => error.with_suggestion(name, callable_names()),
        }
    }
}
