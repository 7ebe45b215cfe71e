//! Parses `use`, `type`, `const` and `fn`.

use super::constant::Declared;
use super::context::{Named, UNKNOWN_TYPE};
use super::cursor::Cursor;
use super::items::{Meaning, Setting, defined_twice};
use super::lexer::Token;
use crate::error::{Error, ErrorKind};
use crate::function::{FnParam, Function, Passing};
use crate::ident::Ident;
use crate::limits::{MAX_CALL_DEPTH, MAX_OPERANDS, MAX_RANK, too_many};
use crate::node::Kind;
use crate::op::Op;
use crate::types::DataType;

/// A function's name, type parameters, parameters and result.
type Signature = (Ident, Vec<Ident>, Vec<FnParam>, Option<DataType>);

impl<'a> Cursor<'a> {
    pub fn used_path(&mut self) -> Result<Ident, Error> {
        self.expect("use")?;
        let path =
            self.string().map_err(|error| error.with_help("write it as in `use \"lib/hash.lane\";`"))?;
        self.expect(";").map(|()| path)
    }

    /// It has no meaning if it names what has none.
    pub fn definition(&mut self, setting: Option<&'a Setting>) -> Result<Option<Meaning>, Error> {
        let meaning = if self.eat("fn") {
            Some(Meaning::Function(self.function()?))
        } else {
            let is_type = self.sees(0, "type");
            self.advance(1);
            self.name()?;
            let meaning = if is_type { self.alias(setting).map(Some) } else { self.constant_item(setting) }?;
            self.expect(";").map(|()| meaning)?
        };
        Ok(meaning.filter(|_| self.context.as_ref().is_some_and(|context| !context.is_unsure)))
    }

    fn alias(&mut self, setting: Option<&'a Setting>) -> Result<Meaning, Error> {
        self.expect("=")?;
        let own = self.data_type()?;
        setting.map_or(Ok(own), |setting| self.read_setting(setting, Self::data_type)).map(Meaning::Type)
    }

    /// What follows `const NAME`.
    fn constant_item(&mut self, setting: Option<&'a Setting>) -> Result<Option<Meaning>, Error> {
        let mut declared = None;
        if self.eat(":") {
            let (start, element) = (self.position(), self.data_type()?);
            if matches!(element, DataType::Generic(_)) && element != UNKNOWN_TYPE {
                let message = "the type of a `const` can't be a type parameter";
                return Err(
                    Error::new(ErrorKind::Type, &self.origin_from(start), message).with_help("use `let`")
                );
            }
            if matches!(element, DataType::Tile(_)) {
                let error =
                    Error::new(ErrorKind::Type, &self.origin_from(start), "a `const` can't be a tile");
                return Err(error.with_help("use `let`"));
            }
            declared = Some(Declared { element, shape: self.dimensions()? });
        }
        self.expect("=")?;
        let Some(setting) = setting else { return self.initialiser(declared.as_ref()) };
        // The value that is replaced counts only where it gives the type.
        if declared.is_some() {
            self.skimming(|cursor| cursor.initialiser(declared.as_ref()))?;
        } else {
            declared = match self.initialiser(None)? {
                Some(Meaning::Constant(value)) => {
                    Some(Declared { element: value.ty.into(), shape: Vec::new() })
                }
                Some(Meaning::Table(table)) => {
                    Some(Declared { element: table.element, shape: table.shape.to_vec() })
                }
                Some(Meaning::Type(_) | Meaning::Function(_)) | None => return Ok(None),
            };
        }
        self.read_setting(setting, |cursor| cursor.initialiser(declared.as_ref()))
    }

    /// Reads the value of a setting, with the names of the definition that it replaces.
    fn read_setting<T>(
        &mut self,
        setting: &'a Setting,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut cursor = setting.cursor();
        (cursor.context, cursor.shadowed) = (self.context.take(), self.shadowed);
        let value = read(&mut cursor);
        self.context = cursor.context.take();
        let value = value?;
        if cursor.peek(0) == Token::End { Ok(value) } else { Err(cursor.expected("the end of the value")) }
    }

    /// A `const` in a block, without its `;`. Only a table is a statement.
    pub fn local_constant(&mut self) -> Result<Option<Kind>, Error> {
        self.advance(1);
        let (name, meaning) = (self.name()?, self.constant_item(None));
        let named = match &meaning {
            Ok(Some(Meaning::Constant(value))) => Named::Constant(*value),
            Ok(Some(Meaning::Table(table))) => Named::Table(table.clone()),
            Ok(Some(Meaning::Type(_) | Meaning::Function(_)) | None) | Err(_) => Named::Unknown,
        };
        self.shadowed.declare(&name);
        self.context.iter_mut().for_each(|context| context.declare(&name, named.clone()));
        meaning.map(|_| {
            if let Named::Table(table) = named { Some(Kind::Table(name, Box::new(table))) } else { None }
        })
    }

    /// What follows `fn`.
    fn function(&mut self) -> Result<Function, Error> {
        let signature = self.signature();
        if let Err(error) = &signature {
            self.skip_header(error.clone())?;
        }
        let body = self.body()?;
        let (name, generics, params, result) = signature?;
        let function = Function::define(name, generics, params, result, body);
        if function.0.summary.depth > MAX_CALL_DEPTH {
            return Err(too_many(&function.0.name.origin, "calls within each other", MAX_CALL_DEPTH));
        }
        Ok(function)
    }

    fn signature(&mut self) -> Result<Signature, Error> {
        let (name, mut generics, mut params) = (self.name()?, Vec::<Ident>::new(), Vec::new());
        let check = |count: usize, what| {
            if count > MAX_OPERANDS { Err(too_many(&name.origin, what, MAX_OPERANDS)) } else { Ok(()) }
        };
        if self.eat("<") {
            self.list(">", |cursor| {
                let generic = cursor.name()?;
                generics
                    .iter()
                    .find(|first| **first == generic)
                    .map_or(Ok(()), |first| Err(defined_twice(&generic, first)))?;
                cursor.context.iter_mut().for_each(|context| context.generics.push(generic.clone()));
                generics.push(generic);
                check(generics.len(), "type parameters")
            })?;
        }
        self.expect("(")?;
        self.list(")", |cursor| {
            params.push(cursor.parameter()?);
            check(params.len(), "parameters")
        })?;
        let has_arrow = self.peek(0) == Token::Operator(Op::Sub)
            && self.sees(1, ">")
            && self.lexeme(0).end == self.lexeme(1).start;
        self.advance(if has_arrow { 2 } else { 0 });
        let result = if has_arrow { Some(self.data_type()?) } else { None };
        self.context.iter_mut().for_each(|context| context.has_result = has_arrow);
        if !self.sees(0, "{") {
            return Err(self.expected(if has_arrow { "`{`" } else { "`->` or `{`" }));
        }
        Ok((name, generics, params, result))
    }

    fn parameter(&mut self) -> Result<FnParam, Error> {
        const WAYS: [(&str, Passing); 3] =
            [("var", Passing::Var), ("read", Passing::Read), ("read_write", Passing::ReadWrite)];
        if self.sees(0, "var") {
            return Err(self
                .expected("a name")
                .with_help("`var` stands before the type, as in `x: var u32`"));
        }
        let name = self.name()?;
        self.declare(&name);
        self.expect(":")?;
        if self.sees(0, "output") && self.sees_name(1) {
            return Err(self
                .expected("a type")
                .with_help("a function takes an array that it writes as `read_write`"));
        }
        let passing =
            WAYS.into_iter().find(|(keyword, _)| self.eat(keyword)).map_or(Passing::Value, |way| way.1);
        let (ty, mut rank) = (self.data_type()?, 0);
        if matches!(passing, Passing::Read | Passing::ReadWrite) {
            while rank == 0 || self.sees(0, "[") && usize::from(rank) < MAX_RANK {
                self.expect("[")?;
                self.expect("]").map_err(|error| {
                    error.with_help("a function takes arrays of any length; `len` tells it")
                })?;
                rank += 1;
            }
        } else if self.sees(0, "[") {
            let help =
                "an array is passed by reference: write `read` or `read_write` before its type, and no `var`";
            return Err(self.expected("`,` or `)`").with_help(help));
        }
        Ok(FnParam { name, passing, ty, rank })
    }
}
