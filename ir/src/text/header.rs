//! Parses `kernel NAME(ARGUMENTS) workgroup(...) threads(...)`.

use super::cursor::{Cursor, Shadowed};
use crate::argument::{BufferAccess, BufferDecl, ParamDecl};
use crate::error::Error;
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
        self.list(")", |cursor| cursor.argument(&mut buffers, &mut params))?;
        self.expect("workgroup")?;
        let workgroup_size = self.axes(1, Self::count)?;
        let threads =
            if self.eat("threads") { Some(self.axes(one_thread(), Self::expression)?) } else { None };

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
        let length = if self.sees(0, "]") { None } else { Some(self.expression()?) };
        self.expect("]")?;
        let binding = if self.eat("@") { self.count()? } else { buffers.len() as u32 };
        buffers.push(BufferDecl { name, binding, access, element, length });
        Ok(())
    }
}
