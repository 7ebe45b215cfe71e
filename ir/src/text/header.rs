//! Parses `kernel NAME(ARGUMENTS) workgroup(...) threads(...)`.

use super::cursor::{Cursor, Shadowed};
use crate::argument::{BufferAccess, BufferDecl, ParamDecl};
use crate::error::Error;
use crate::expr::Expr;
use crate::ident::Ident;
use crate::limits::{check_arguments, check_binding};
use crate::program::{Program, one_thread};

impl Cursor<'_> {
    pub fn kernel(&mut self) -> Result<Program, Error> {
        self.expect("kernel")?;
        let header = self.header();
        if let Err(error) = &header {
            self.skip_header(error.clone())?;
            self.shadowed = Shadowed::default();
        }
        let body = self.body()?;
        Ok(Program { body, ..header? })
    }

    /// Reads up to the `{`, and gives a program with no statements.
    fn header(&mut self) -> Result<Program, Error> {
        let name = self.name()?;
        // A launch expression has no built-in values, and may name an argument that comes later.
        self.shadowed = Shadowed::ALL;
        let (mut buffers, mut params) = (Vec::new(), Vec::new());
        self.expect("(")?;
        self.list(")", |cursor| {
            cursor.argument(&mut buffers, &mut params)?;
            cursor.tally(|_| check_arguments(&name, buffers.len() + params.len()))
        })?;
        self.expect("workgroup")?;
        let workgroup_size = self.axes(1, Self::count)?;
        let axis = |cursor: &mut Self| cursor.launch_expression(&name);
        let threads = if self.eat("threads") { Some(self.axes(one_thread(), axis)?) } else { None };

        self.shadowed = Shadowed::default();
        let arguments =
            buffers.iter().map(|buffer| &buffer.name).chain(params.iter().map(|param| &param.name));
        arguments.for_each(|name| self.shadowed.declare(name));
        if !self.sees(0, "{") {
            return Err(self.expected("`{`"));
        }
        Ok(Program { name, params, threads, ..Program::wrapped(buffers, workgroup_size, Vec::new()) })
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
        let length = if self.sees(0, "]") { None } else { Some(self.launch_expression(&name)?) };
        self.expect("]")?;
        let binding = if self.eat("@") { self.count()? } else { buffers.len() as u32 };
        self.tally(|_| check_binding(&name, binding))?;
        buffers.push(BufferDecl { name, binding, access, element, length });
        Ok(())
    }

    fn launch_expression(&mut self, owner: &Ident) -> Result<Expr, Error> {
        let place = self.origin_from(self.position());
        self.census.iter_mut().for_each(|census| census.begin_launch_expression(place.clone(), owner));
        self.expression()
    }
}
