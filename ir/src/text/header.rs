//! Parses `kernel NAME(ARGUMENTS) workgroup(...) subgroup(...) floats(...) threads(...)`.

use super::cursor::{Cursor, Shadowed};
use super::lexer::Token;
use crate::argument::{BufferAccess, BufferDecl, ParamDecl};
use crate::error::Error;
use crate::expr::{Expr, Head};
use crate::floats::Floats;
use crate::ident::Ident;
use crate::limits::{check_arguments, check_binding};
use crate::program::{Program, one_thread};
use crate::signature::LaunchExpr;
use crate::types::{DataType, Type};

impl Cursor<'_> {
    pub fn kernel(&mut self) -> Result<Program, Error> {
        self.expect("kernel")?;
        let outside = self.shadowed;
        let header = self.header(outside);
        if let Err(error) = &header {
            self.skip_header(error.clone())?;
            self.shadowed = outside;
        }
        let body = self.body()?;
        Ok(Program { body, ..header? })
    }

    /// Reads up to the `{`, and gives a program with no statements.
    fn header(&mut self, outside: Shadowed) -> Result<Program, Error> {
        let name = self.name()?;
        // A launch expression has no built-in values, and may name an argument that comes later.
        self.shadowed = Shadowed::ALL;
        let (mut buffers, mut params) = (Vec::new(), Vec::new());
        self.expect("(")?;
        if self.context.is_some() && self.census.is_none() {
            self.declare_arguments();
        }
        self.list(")", |cursor| {
            cursor.argument(&mut buffers, &mut params)?;
            cursor.tally(|_| check_arguments(&name, buffers.len() + params.len()))
        })?;
        self.expect("workgroup")?;
        let workgroup_size = self.axes(1, Self::count)?;
        let axis = |cursor: &mut Self| cursor.launch_expression(&name);
        let (mut threads, mut subgroup_size, mut floats) = (None, None, None);
        while !self.sees(0, "{") {
            if threads.is_none() && self.eat("threads") {
                threads = Some(self.axes(one_thread(), axis)?);
            } else if subgroup_size.is_none() && self.eat("subgroup") {
                self.expect("(")?;
                subgroup_size = Some(self.count()?);
                self.close_call()?;
            } else if floats.is_none() && self.eat("floats") {
                self.expect("(")?;
                let named = Floats::ALL.into_iter().find(|floats| self.eat(floats.name()));
                floats = Some(named.ok_or_else(|| self.expected("`native` or `exact`"))?);
                self.close_call()?;
            } else {
                return Err(self.expected("`{`"));
            }
        }

        self.shadowed = outside;
        let arguments =
            buffers.iter().map(|buffer| &buffer.name).chain(params.iter().map(|param| &param.name));
        arguments.for_each(|name| self.shadowed.declare(name));
        Ok(Program {
            name,
            params,
            threads,
            subgroup_size,
            floats: floats.unwrap_or_default(),
            ..Program::wrapped(buffers, workgroup_size, Vec::new())
        })
    }

    /// Looks ahead for the arguments' names, since each shadows a constant in all of the header.
    #[inline(never)]
    fn declare_arguments(&mut self) {
        let (place, mut depth) = (self.place(), 1usize);
        while depth > 0 && !self.is_past_block() {
            depth = depth + usize::from(self.sees(0, "(")) - usize::from(self.sees(0, ")"));
            let is_declared = self.sees_name(0) && self.peek(1) == Token::Mark(b':');
            match is_declared.then(|| self.name()) {
                Some(Ok(name)) => self.declare(&name),
                Some(Err(_)) | None => self.advance(1),
            }
        }
        self.return_to(place);
    }

    fn argument(&mut self, buffers: &mut Vec<BufferDecl>, params: &mut Vec<ParamDecl>) -> Result<(), Error> {
        let name = self.name()?;
        self.expect(":")?;
        let access = BufferAccess::ALL.into_iter().find(|access| self.eat(access.keyword()));
        let element = self.data_type()?;
        let Some(access) = access else {
            if self.sees(0, "[") {
                let help = format!(
                    "a buffer says how it is used: `read`, `read_write` or `output` before `{element}`"
                );
                return Err(self.expected("`,` or `)`").with_help(help));
            }
            params.push(ParamDecl { name, ty: element });
            return Ok(());
        };
        self.expect("[")?;
        let mut length = if self.sees(0, "]") { None } else { Some(self.launch_expression(&name)?) };
        if let Some(length) = length.as_mut().filter(|length| access.is_input() && length.size() > 1) {
            *length = self.in_constant(|cursor| cursor.folded(length));
        }
        self.expect("]")?;
        if self.sees(0, "[") {
            let help = "a buffer has one dimension; index it as in `m[row * columns + column]`";
            return Err(self.expected("`,` or `)`").with_help(help));
        }
        let binding = if self.eat("@") { self.count()? } else { buffers.len() as u32 };
        self.tally(|_| check_binding(&name, binding))?;
        buffers.push(BufferDecl { name, binding, access, element, length });
        Ok(())
    }

    fn launch_expression(&mut self, owner: &Ident) -> Result<Expr, Error> {
        let place = self.origin_from(self.position());
        self.census.iter_mut().for_each(|census| census.begin_launch_expression(place.clone(), owner));
        self.in_constant(|cursor| {
            let expr = cursor.expression()?;
            Ok(if expr.is_large() || cursor.suits_host(&expr) { expr } else { cursor.for_host(&expr) })
        })
    }

    /// Whether a small expression has only the operations of a launch expression.
    fn suits_host(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Term(term) => match &term.head {
                Head::Apply(op) => {
                    LaunchExpr::OPS.contains(op) && term.operands().iter().all(|it| self.suits_host(it))
                }
                // It may be of a table.
                Head::Len(_) => self.context.is_none(),
                _ => false,
            },
            _ => true,
        }
    }

    /// Works out the parts of a small expression that the host has no operation for, where they are constant.
    /// The rest is the host's, for which overflow is an error.
    #[cold]
    fn for_host(&mut self, expr: &Expr) -> Expr {
        match &*expr.head() {
            Head::Apply(op) if LaunchExpr::OPS.contains(op) => {
                expr.map_operands(|operand| self.for_host(operand))
            }
            Head::Literal(_) | Head::Name(_) => expr.clone(),
            _ => self.folded(expr),
        }
    }

    /// The value of a `u32` constant. Anything else stays as it is, for the verifier to judge.
    fn folded(&mut self, expr: &Expr) -> Expr {
        let value =
            self.work_out(expr, Some(DataType::U32)).ok().flatten().filter(|value| value.ty == Type::U32);
        value.map_or_else(|| expr.clone(), |value| value.expr(expr.origin()))
    }
}
