//! Parses constant expressions and tables, and works them out.

use super::context::{Named, UNKNOWN_TYPE};
use super::cursor::Cursor;
use super::items::Meaning;
use super::lexer::Token;
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::limits::{MAX_RANK, MAX_TABLE_BYTES, too_many};
use crate::literal::{Constant, Literal};
use crate::origin::Origin;
use crate::table::Table;
use crate::types::{DataType, Type};
use crate::verify::constant_value;

/// The value of a constant: a scalar or a vector.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub ty: Type,
    lanes: [u64; 4],
}

impl Value {
    /// A NaN loses its sign and payload, as a literal does.
    fn new(ty: Type, mut lanes: impl Iterator<Item = u64>) -> Self {
        let lane = ty.lane();
        let plain = |bits| {
            if lane.is_float() && lane.to_f64(bits).is_nan() { lane.float_format().nan() } else { bits }
        };
        Self { ty, lanes: [(); 4].map(|()| lanes.next().map_or(0, plain)) }
    }

    fn literals(self) -> impl Iterator<Item = Literal> {
        self.lanes.into_iter().take(self.ty.lanes()).map(move |bits| Literal::typed(self.ty.lane(), bits))
    }

    pub fn expr(self, origin: &Origin) -> Expr {
        let parts = self.literals().map(|literal| Expr::leaf(Head::Literal(literal), origin.clone()));
        if self.ty.is_vector() {
            Expr::new(Head::Construct(self.ty.into()), parts, origin.clone())
        } else {
            Expr::Constant(self.ty, self.lanes[0], origin.clone())
        }
    }
}

/// The type of a constant, or with dimensions, of a table.
#[derive(Clone)]
pub(super) struct Declared {
    pub element: DataType,
    pub shape: Vec<u32>,
}

impl Cursor<'_> {
    /// Whether the next literal is all of an expression, as it must be where no constants are known.
    #[inline]
    fn sees_lone_literal(&self) -> bool {
        let after = if self.peek(0) == Token::Literal { 1 } else { 2 };
        self.sees_literal() && (self.context.is_none() || !matches!(self.peek(after), Token::Operator(_)))
    }

    /// A `u32` constant. One that is not known yet is 1.
    #[inline]
    pub fn count(&mut self) -> Result<u32, Error> {
        if self.sees_lone_literal() {
            return self.literal_of(Type::U32).map(|bits| bits as u32);
        }
        Ok(self.constant(Some(DataType::U32))?.map_or(1, |value| value.lanes[0] as u32))
    }

    /// A literal as it is written, or else the value of a scalar constant.
    #[inline]
    pub fn scalar(&mut self) -> Result<Literal, Error> {
        if self.sees_lone_literal() {
            return self.literal();
        }
        let start = self.position();
        match self.constant(None)? {
            Some(value) if value.ty.is_vector() => {
                Err(self.error_from(start, "a vector can't stand here").with_help("list its parts in a row"))
            }
            Some(Value { ty, lanes }) => Ok(Literal::Typed(Constant { ty, bits: lanes[0] })),
            None => Ok(Literal::count(0)),
        }
    }

    /// Reads with `read` what is worked out before the kernel runs, so that its tables are not the body's.
    pub fn in_constant<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let set = |cursor: &mut Self, is_in| {
            cursor.context.as_mut().map(|it| std::mem::replace(&mut it.is_in_constant, is_in))
        };
        let before = set(self, true).unwrap_or(false);
        let result = read(self);
        set(self, before);
        result
    }

    /// A constant expression. It has no value if it names what is not known yet.
    #[inline(never)]
    fn constant(&mut self, place: Option<DataType>) -> Result<Option<Value>, Error> {
        if self.context.is_none() {
            return Err(self.expected("a literal"));
        }
        self.in_constant(|cursor| cursor.expression().and_then(|expr| cursor.work_out(&expr, place)))
    }

    fn is_unsure(&self) -> bool {
        self.census.is_some()
            || self.context.as_ref().is_some_and(|context| context.is_unsure || context.skims)
    }

    pub fn work_out(&mut self, expr: &Expr, place: Option<DataType>) -> Result<Option<Value>, Error> {
        if self.is_unsure() {
            return Ok(None);
        }
        // Most constants are one literal, which takes no verifier.
        if let Head::Literal(literal) = &*expr.head()
            && let Ok(Constant { ty, bits }) = literal.fit(place.map_or(literal.default_type(), Type::from))
            && !ty.is_vector()
            && !DataType::from(ty).is_packed()
        {
            return Ok(Some(Value::new(ty, [bits].into_iter())));
        }
        let mut fault = None;
        let plain = expr.rewrite(|term| match fault {
            Some(_) => term,
            None => {
                self.without_name(&term).map_err(|error| fault = Some(error)).ok().flatten().unwrap_or(term)
            }
        });
        fault.map_or(Ok(()), Err)?;
        let (ty, lanes) =
            constant_value(&plain, place).map_err(|error| mismatch(&plain, place).unwrap_or(error))?;
        Ok(Some(Value::new(ty, lanes.into_iter())))
    }

    /// The value of a term that reads a table. Any other that has a name is no constant.
    fn without_name(&mut self, term: &Expr) -> Result<Option<Expr>, Error> {
        let mut head = term.head().into_owned();
        if let Head::Construct(DataType::Generic(_)) | Head::Reinterpret(DataType::Generic(_)) = head {
            let error =
                Error::new(ErrorKind::Type, term.origin(), "a constant can't depend on a type parameter");
            return Err(error.with_help("use `let`"));
        }
        let Some(name) = head.name_mut().cloned() else { return Ok(None) };
        let refusal = |message: String| Error::new(ErrorKind::Name, &name.origin, message);
        let named =
            self.context.as_mut().map_or(Ok(Some(Named::Variable)), |context| context.value(&name))?;
        let table = match named {
            Some(Named::Table(table)) => table,
            Some(_) => {
                let help = "only literals, `const`s and operations on them can stand here";
                return Err(refusal(format!("`{name}` is not a constant")).with_help(help));
            }
            None => return Err(refusal(format!("unknown constant `{name}`"))),
        };
        let value = match head {
            Head::Len(_) => Value::new(Type::U32, table.shape.iter().map(|&rows| rows.into())),
            Head::Load(_) => element(&name, &table, &term.operands()[0])?,
            _ => {
                return Err(refusal(format!(
                    "a constant can only index the table `{name}`, or take its `len`"
                )));
            }
        };
        Ok(Some(value.expr(term.origin())))
    }

    /// The `[N]`s after the type of an array's elements, if there are any.
    #[inline]
    pub fn dimensions(&mut self) -> Result<Vec<u32>, Error> {
        let (start, mut shape) = (self.position(), Vec::new());
        while self.eat("[") {
            shape.push(self.count()?);
            self.expect("]")?;
            if shape.len() > MAX_RANK {
                return Err(too_many(&self.origin_from(start), "dimensions", MAX_RANK));
            }
        }
        Ok(shape)
    }

    /// What follows the `=` of a `const`.
    pub fn initialiser(&mut self, declared: Option<&Declared>) -> Result<Option<Meaning>, Error> {
        let start = self.position();
        if let Some(table) = self.in_constant(Self::table_by_name)? {
            if declared.is_some_and(|it| it.element != table.element || *it.shape != *table.shape)
                && !self.is_unsure()
            {
                let message = "this table has another type than the one that is declared";
                return Err(Error::new(ErrorKind::Type, &self.origin_from(start), message));
            }
            return Ok(Some(Meaning::Table(table)));
        }
        match declared {
            Some(declared) if !declared.shape.is_empty() => Ok(self.table(declared)?.map(Meaning::Table)),
            _ if self.sees(0, "[") => {
                let error = self.error_from(start, "a table needs a type with its length");
                Err(error.with_help("write it as in `const PRIMES: u32[3] = [2, 3, 5];`"))
            }
            _ => Ok(self.constant(declared.map(|it| it.element))?.map(Meaning::Constant)),
        }
    }

    /// Reads the name of a table, if that is all that stands here.
    fn table_by_name(&mut self) -> Result<Option<Table>, Error> {
        if !self.sees_name(0) || !matches!(self.peek(1), Token::Mark(b';') | Token::End) {
            return Ok(None);
        }
        let (place, name) = (self.place(), self.name()?);
        if let Some(context) = &mut self.context
            && let Some(Named::Table(table)) = context.value(&name)?
        {
            return Ok(Some(table));
        }
        self.return_to(place);
        Ok(None)
    }

    fn table(&mut self, Declared { element, shape }: &Declared) -> Result<Option<Table>, Error> {
        if self.sees_name(0) && self.is_unsure() {
            return self.name().map(|_| None);
        }
        let mut bytes = Vec::new();
        self.rows(*element, shape, &mut bytes)?;
        Ok((!self.is_unsure()).then(|| Table::from_bytes(*element, shape, &bytes)))
    }

    /// A list of rows or of elements. It recurses once for each dimension.
    fn rows(&mut self, element: DataType, shape: &[u32], bytes: &mut Vec<u8>) -> Result<(), Error> {
        let start = self.position();
        let Some((&declared, inner)) = shape.split_first() else {
            self.element(element, bytes)?;
            let is_past_limit = bytes.len() as u64 > MAX_TABLE_BYTES;
            let error = || too_many(&self.origin_from(start), "bytes of tables", MAX_TABLE_BYTES);
            return if is_past_limit { Err(error()) } else { Ok(()) };
        };
        self.expect("[")?;
        let count = self.list("]", |cursor| cursor.rows(element, inner, bytes))?.len();
        if count != declared as usize && !self.is_unsure() {
            let noun = if inner.is_empty() { "element" } else { "row" };
            let plural = if count == 1 { "" } else { "s" };
            let message =
                format!("this list has {count} {noun}{plural}, and the table's type says {declared}");
            return Err(Error::new(ErrorKind::Type, &self.origin_from(start), message));
        }
        Ok(())
    }

    fn element(&mut self, element: DataType, bytes: &mut Vec<u8>) -> Result<(), Error> {
        let start = self.position();
        let literals: Vec<Literal> = if element.lanes() == 1 && self.sees_lone_literal() {
            vec![self.literal()?]
        } else {
            self.constant(Some(element.value_type().into()))?.into_iter().flat_map(Value::literals).collect()
        };
        if element == UNKNOWN_TYPE || self.is_unsure() {
            return Ok(());
        }
        let appended = literals.iter().try_for_each(|literal| literal.append_as(element.lane(), bytes));
        appended.map_err(|message| Error::new(ErrorKind::Type, &self.origin_from(start), message))
    }

    /// Passes a constant, a table or a type, whose declaration is not at hand.
    pub fn skip_value(&mut self) -> Result<(), Error> {
        let rank = (0..MAX_RANK).take_while(|&ahead| self.sees(ahead, "[")).count();
        if self.peek(0) == Token::DoubleMark(b':') && self.sees(2, ";") || self.sees_tile_type(0) {
            return self.data_type().map(drop);
        }
        let declared = Declared { element: UNKNOWN_TYPE, shape: vec![0; rank] };
        self.skimming(|cursor| cursor.initialiser(Some(&declared)).map(drop))
    }

    pub fn skimming<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let set = |cursor: &mut Self, skims| {
            cursor.context.as_mut().map(|it| std::mem::replace(&mut it.skims, skims))
        };
        let before = set(self, true).unwrap_or(false);
        let result = read(self);
        set(self, before);
        result
    }
}

/// The error for an expression that is right in itself, and of another type than its place.
#[cold]
fn mismatch(expr: &Expr, place: Option<DataType>) -> Option<Error> {
    let is_flexible = matches!(*expr.head(), Head::Literal(Literal::Integer { .. } | Literal::Decimal(_)));
    let place = place.filter(|place| !is_flexible && !place.is_packed())?;
    let message =
        format!("this constant must be `{place}`, and it is `{}`", constant_value(expr, None).ok()?.0);
    let help = format!("nothing converts by itself: write `{place}(...)` where that is meant");
    Some(Error::new(ErrorKind::Type, expr.origin(), message).with_help(help))
}

/// An element of a table, which is zero out of bounds.
fn element(name: &Ident, table: &Table, index: &Expr) -> Result<Value, Error> {
    let indices = if *index.head() == Head::Indices { index.operands() } else { std::slice::from_ref(index) };
    if indices.len() != table.shape.len() {
        let message = format!(
            "`{name}` takes an index for each of its dimensions: {}, not {}",
            table.shape.len(),
            indices.len()
        );
        return Err(Error::new(ErrorKind::Type, &name.origin, message));
    }
    let mut position = Some(0);
    for (index, &size) in indices.iter().zip(&*table.shape) {
        let at = constant_value(index, Some(DataType::U32))?.1[0] as usize;
        position = position.filter(|_| at < size as usize).map(|outer| outer * size as usize + at);
    }
    let (lane, size) = (table.element.lane(), table.element.size_bytes());
    let bytes = position.map_or(&[][..], |at| &table.bytes[at * size..][..size]);
    Ok(Value::new(table.element.value_type(), bytes.chunks(lane.size_bytes()).map(|bytes| lane.load(bytes))))
}
