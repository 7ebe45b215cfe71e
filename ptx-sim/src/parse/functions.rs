//! `.func`, `call`, and the `.param` variables that carry values between them.
//!
//! Such a variable is private to a thread and is reached only at constant offsets, so it is kept in registers,
//! one for each eight bytes. A call copies those through [`Operand::Passed`].

use super::scopes::Symbol;
use super::state::{Function, Parameter, Parser, Role};
use crate::error::{Result, fail};
use crate::isa::{Form, Op, Type};
use crate::kernel::Operand;

/// A value that is passed or returned: its size in bytes, and its words.
type Passed = (u64, Vec<Operand>);

fn sizes(values: &[Passed]) -> Vec<u64> {
    values.iter().map(|(size, _)| *size).collect()
}

fn words(values: Vec<Passed>) -> Vec<Operand> {
    values.into_iter().flat_map(|(_, words)| words).collect()
}

impl<'s> Parser<'s> {
    /// What follows `.func`: a prototype or a definition.
    pub(super) fn function(&mut self) -> Result<()> {
        self.scopes.open();
        let results = self.list(|parser| parser.formal(Role::Result))?;
        let name = self.lexer.identifier()?;
        let parameters = self.list(|parser| parser.formal(Role::Input))?;
        self.lexer.eat(".noreturn");
        if results.len() > 1 {
            fail!(Syntax, "`{name}` has more than one result");
        }
        let index = self.declare_function(name, [sizes(&results), sizes(&parameters)])?;
        if self.lexer.eat(";") {
            self.scopes.close();
            self.body = Default::default();
            return Ok(());
        }
        self.lexer.expect("{")?;
        self.body.results = Some(words(results));
        self.receive(&words(parameters), None)?;
        self.statements()?;
        let code = self.finish_body()?;
        if self.functions[index].code.replace(code).is_some() {
            fail!(Syntax, "`{name}` is defined twice");
        }
        Ok(())
    }

    fn declare_function(&mut self, name: &'s str, sizes: [Vec<u64>; 2]) -> Result<usize> {
        if let Some((_, Symbol::Function(index))) = self.scopes.find(name) {
            if self.functions[index].sizes != sizes {
                fail!(Syntax, "`{name}` differs from its prototype");
            }
            return Ok(index);
        }
        self.scopes.declare_outermost(name, Symbol::Function(self.functions.len()))?;
        self.functions.push(Function { name, sizes, code: None });
        Ok(self.functions.len() - 1)
    }

    /// A list in brackets, or nothing.
    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<Passed>) -> Result<Vec<Passed>> {
        let mut items = Vec::new();
        if self.lexer.eat("(") && !self.lexer.eat(")") {
            items.push(item(self)?);
            while self.lexer.eat(",") {
                items.push(item(self)?);
            }
            self.lexer.expect(")")?;
        }
        Ok(items)
    }

    fn formal(&mut self, role: Role) -> Result<Passed> {
        if !self.lexer.eat(".reg") {
            self.lexer.expect(".param")?;
            return self.function_parameter(role).map(|parameter| self.words_of(parameter));
        }
        let (ty, name) = (self.declared_type()?, self.lexer.identifier()?);
        let id = self.scopes.declare_registers(name, ty, None)?;
        self.passed_register(ty, (id, 0))
    }

    fn passed_register(&mut self, ty: Type, register: (u32, u32)) -> Result<Passed> {
        if ty.bits < 32 {
            fail!(Operand, "a {ty} register cannot be passed or returned");
        }
        Ok((ty.bytes(), vec![Operand::Register { slot: self.number(register), bits: ty.bits }]))
    }

    fn word_of(&mut self, parameter: Parameter, offset: u64) -> Operand {
        Operand::Register { slot: self.number((parameter.id, (offset / 8) as u32)), bits: 64 }
    }

    fn words_of(&mut self, parameter: Parameter) -> Passed {
        (parameter.size, (0..parameter.size).step_by(8).map(|at| self.word_of(parameter, at)).collect())
    }

    /// An operand of a call. A constant has the size 0, which stands for any.
    fn actual(&mut self, may_be_constant: bool) -> Result<Passed> {
        if may_be_constant && !self.lexer.at_name() {
            return Ok((0, vec![Operand::Immediate(self.lexer.literal()?.bits())]));
        }
        let name = self.lexer.take();
        match self.scopes.symbol(name)? {
            Symbol::Register { ty, id, index } => self.passed_register(ty, (id, index)),
            Symbol::Parameter(parameter) if parameter.role == Role::Local => Ok(self.words_of(parameter)),
            _ => {
                fail!(Operand, "`{name}` is neither a register nor a `.param` variable of the caller's body")
            }
        }
    }

    /// What follows `call`, to the semicolon.
    pub(super) fn call(&mut self, form: Form, guard: Option<Operand>) -> Result<()> {
        let line = self.lexer.line;
        let results = self.list(|parser| parser.actual(false))?;
        if !results.is_empty() {
            self.lexer.expect(",")?;
        }
        let name = self.lexer.take();
        let Symbol::Function(index) = self.scopes.symbol(name)? else {
            fail!(Operand, "`{name}` is not a function, and indirect calls are not supported");
        };
        let arguments =
            if self.lexer.eat(",") { self.list(|parser| parser.actual(true))? } else { Vec::new() };
        self.lexer.expect(";")?;
        let given = [sizes(&results), sizes(&arguments)];
        for ((verb, given), wanted) in
            ["returns", "takes"].iter().zip(given).zip(&self.functions[index].sizes)
        {
            let fits = |(given, wanted): (&u64, &u64)| given == wanted || (*given == 0 && *wanted <= 8);
            if given.len() != wanted.len() || !given.iter().zip(wanted).all(fits) {
                fail!(Operand, "`{name}` {verb} values of {wanted:?} bytes, not {given:?}");
            }
        }
        self.pass(&words(arguments), guard)?;
        self.body.add(form, line, &[], &[Operand::Immediate(index as u64)], guard);
        self.receive(&words(results), guard)
    }

    /// `ret`, which ends the thread if it is not in a function.
    pub(super) fn leave(&mut self, form: Form, guard: Option<Operand>) -> Result<()> {
        let op = match self.body.results.clone() {
            Some(results) => self.pass(&results, guard).map(|()| Op::Return)?,
            None => Op::Exit,
        };
        self.body.add(Form { op, ..form }, self.lexer.line, &[], &[], guard);
        Ok(())
    }

    fn pass(&mut self, words: &[Operand], guard: Option<Operand>) -> Result<()> {
        let form = self.form("mov.b64")?;
        for (position, &word) in (0..).zip(words) {
            self.body.add(form, self.lexer.line, &[Operand::Passed(position)], &[word], guard);
        }
        Ok(())
    }

    fn receive(&mut self, words: &[Operand], guard: Option<Operand>) -> Result<()> {
        let form = self.form("mov.b64")?;
        for (position, &word) in (0..).zip(words) {
            self.body.add(form, self.lexer.line, &[word], &[Operand::Passed(position)], guard);
        }
        Ok(())
    }

    /// An `ld.param` into `registers`, or an `st.param` from them, at `offset` in a function's parameter.
    pub(super) fn access_parameter(
        &mut self,
        form: Form,
        (parameter, offset): (Parameter, u64),
        registers: &[Operand],
        guard: Option<Operand>,
    ) -> Result<()> {
        let (is_load, size) = (matches!(form.op, Op::Load), form.mode.ty.bytes());
        let length = size * registers.len() as u64;
        if parameter.role == if is_load { Role::Result } else { Role::Input } {
            fail!(Operand, "a function cannot write its parameters, nor read its result");
        }
        if offset > parameter.size || length > parameter.size - offset {
            fail!(WildAddress, "{length} bytes at offset {} lie outside the parameter", offset as i64);
        }
        if offset % length != 0 || parameter.align < length {
            fail!(Misaligned, "offset {offset} of the parameter is not aligned to {length} bytes");
        }
        for (offset, &register) in (offset..).step_by(size as usize).zip(registers) {
            let (word, shift) = (self.word_of(parameter, offset), Operand::Immediate(offset % 8 * 8));
            let (form, line) = (form.within_word(), self.lexer.line);
            match is_load {
                true => self.body.add(form, line, &[register], &[word, shift], guard),
                false => self.body.add(form, line, &[word], &[word, shift, register], guard),
            }
        }
        Ok(())
    }
}
