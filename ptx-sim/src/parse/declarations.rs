//! Declarations of registers, variables and parameters.

use super::operands::immediate;
use super::scopes::Symbol;
use super::state::{Parameter, Parser, Role};
use crate::error::{Result, fail};
use crate::isa::{Class, Type};
use crate::layout::{Space, Variable};

/// A function's parameters are on the stack, which is local memory.
const LARGEST_PARAMETER: u64 = 512 << 10;

/// What all the variables of one declaration share.
#[derive(Clone, Copy)]
struct Element {
    ty: Type,
    size: u64,
    align: u64,
}

impl Parser<'_> {
    pub(super) fn declared_type(&mut self) -> Result<Type> {
        match self.lexer.next.strip_prefix('.').and_then(Type::named) {
            Some(ty) if ty.class != Class::BrainFloat => {
                self.lexer.take();
                Ok(ty)
            }
            _ => self.lexer.unexpected("a type"),
        }
    }

    /// What follows `.reg`.
    pub(super) fn registers(&mut self) -> Result<()> {
        let ty = self.declared_type()?;
        loop {
            let name = self.lexer.identifier()?;
            let mut count = None;
            if self.lexer.eat("<") {
                count = Some(self.lexer.count()?);
                self.lexer.expect(">")?;
            }
            self.scopes.declare_registers(name, ty, count)?;
            if !self.lexer.eat(",") {
                return self.lexer.expect(";");
            }
        }
    }

    fn alignment(&mut self) -> Result<u64> {
        let align = if self.lexer.eat(".align") { self.lexer.count()? } else { 1 };
        if !align.is_power_of_two() {
            fail!(Syntax, "an alignment must be a power of two");
        }
        Ok(align.into())
    }

    fn element(&mut self) -> Result<Element> {
        let align = self.alignment()?;
        let lanes = [(".v2", 2), (".v4", 4)].iter().find(|(name, _)| self.lexer.eat(name)).map_or(1, |v| v.1);
        let ty = self.declared_type()?;
        if ty == Type::PRED {
            fail!(Syntax, "only a register can be a predicate");
        }
        let size = ty.bytes() * lanes;
        Ok(Element { ty, size, align: align.max(size) })
    }

    /// Declares a kernel parameter, and gives its size.
    pub(super) fn parameter(&mut self) -> Result<usize> {
        self.lexer.expect(".param")?;
        let element = self.element()?;
        if self.lexer.eat(".ptr") {
            let _space = [".global", ".shared", ".local", ".const"].iter().any(|space| self.lexer.eat(space));
            self.alignment()?;
        }
        self.variable(Space::Param, element, true).map(|size| size as usize)
    }

    /// What follows the name of a state space, up to the semicolon.
    pub(super) fn variables(&mut self, space: Space, in_body: bool) -> Result<()> {
        let element = self.element()?;
        loop {
            self.variable(space, element, in_body)?;
            if !self.lexer.eat(",") {
                return Ok(());
            }
        }
    }

    /// What follows `.param` in a function's header or in a body.
    pub(super) fn function_parameter(&mut self, role: Role) -> Result<Parameter> {
        let (element, name) = (self.element()?, self.lexer.identifier()?);
        let (size @ 1..=LARGEST_PARAMETER, false) = self.dimensions(element)? else {
            fail!(Syntax, "`{name}` must have from 1 to {LARGEST_PARAMETER} bytes");
        };
        let parameter = Parameter { id: self.scopes.new_id(), size, align: element.align, role };
        self.scopes.declare(name, Symbol::Parameter(parameter)).map(|()| parameter)
    }

    /// What follows `.extern`: an array of shared memory whose size the launch gives.
    pub(super) fn dynamic_array(&mut self) -> Result<()> {
        self.lexer.expect(".shared")?;
        let (Element { align, .. }, name) = (self.element()?, self.lexer.identifier()?);
        ["[", "]", ";"].into_iter().try_for_each(|token| self.lexer.expect(token))?;
        self.scopes.declare(name, Symbol::Variable(self.variables.len() as u32))?;
        self.variables.push(Variable {
            name: name.into(),
            space: Space::Shared,
            size: 0,
            align,
            initial: Vec::new(),
        });
        Ok(())
    }

    /// Gives the size, and whether a dimension is left open.
    fn dimensions(&mut self, element: Element) -> Result<(u64, bool)> {
        let (mut size, mut open_ended) = (element.size, false);
        while self.lexer.eat("[") {
            open_ended |= self.lexer.next == "]";
            if self.lexer.next != "]" {
                size = size.saturating_mul(self.lexer.integer()?);
            }
            self.lexer.expect("]")?;
        }
        Ok((size, open_ended))
    }

    /// A name, its dimensions and its initialiser. Gives its size.
    fn variable(&mut self, space: Space, element: Element, in_body: bool) -> Result<u64> {
        let name = self.lexer.identifier()?;
        let (mut size, open_ended) = self.dimensions(element)?;
        let mut initial = Vec::new();
        if matches!(space, Space::Global | Space::Const) && self.lexer.eat("=") {
            initial = self.initialiser(element.ty)?;
        }
        if open_ended && size > 0 {
            size = (initial.len() as u64).next_multiple_of(size);
        }
        if size == 0 || size > u32::MAX.into() || size < initial.len() as u64 {
            fail!(Syntax, "`{name}` must have from 1 to 2^32 - 1 bytes, and room for its initialiser");
        }
        let variable = Variable { name: name.into(), space, size, align: element.align, initial };
        if space == Space::Global {
            self.scopes.declare(name, Symbol::Global(self.globals.len() as u32))?;
            self.globals.push(variable);
        } else {
            let index = self.variables.len() as u32;
            self.scopes.declare(name, Symbol::Variable(index))?;
            self.variables.push(variable);
            self.body.declared.extend(in_body.then_some(index));
        }
        Ok(size)
    }

    /// One number, or a flat list of them in braces.
    fn initialiser(&mut self, ty: Type) -> Result<Vec<u8>> {
        let list = self.lexer.eat("{");
        let mut bytes = Vec::new();
        loop {
            let value = immediate(self.lexer.literal()?, ty)?;
            bytes.extend(&value.to_le_bytes()[..ty.bytes() as usize]);
            if !list || self.lexer.eat("}") {
                return Ok(bytes);
            }
            self.lexer.expect(",")?;
        }
    }
}
