//! Turns PTX text into decoded kernels: the module, its entries and functions, and their statements.

mod declarations;
mod functions;
mod fusion;
mod lexer;
mod link;
mod operands;
mod scopes;
mod slots;
mod state;

use std::sync::Arc;

use lexer::Lexer;
use rustc_hash::FxHashMap;
use scopes::{Scopes, Symbol};
use state::{Body, Code, Jump, Parser, Role};

use crate::entry::Entry;
use crate::error::{Error, ErrorKind, Result, fail};
use crate::isa::Level;
use crate::kernel::Operand;
use crate::layout::{Space, Variable};

pub(crate) fn entries(source: &str) -> Result<Vec<Entry>> {
    if u32::try_from(source.len()).is_err() {
        fail!(Syntax, "the text is longer than 4 GiB");
    }
    if !source.is_ascii() {
        let line = source.lines().take_while(|line| line.is_ascii()).count() as u32 + 1;
        return Err(
            Error::new(ErrorKind::Syntax, "PTX must be ASCII, comments included").at_line(source, line)
        );
    }
    let mut parser = Parser {
        source,
        lexer: Lexer::new(source),
        level: Level::default(),
        scopes: Scopes::new(),
        forms: FxHashMap::default(),
        globals: Vec::new(),
        variables: Vec::new(),
        functions: Vec::new(),
        body: Body::default(),
    };
    parser.module().map_err(|error| error.at_line(source, parser.lexer.line))
}

impl Parser<'_> {
    fn module(&mut self) -> Result<Vec<Entry>> {
        self.level = self.header()?;
        let mut entries = Vec::new();
        while !self.lexer.next.is_empty() {
            let _linkage = self.lexer.eat(".visible") || self.lexer.eat(".weak");
            if self.lexer.eat(".entry") {
                entries.push(self.entry()?);
            } else if self.lexer.eat(".func") {
                self.function()?;
            } else if self.lexer.eat(".extern") {
                self.dynamic_array()?;
            } else if !self.directive(false)? {
                return self.lexer.unexpected("an entry, a function or a variable");
            }
        }
        let globals: Arc<[Variable]> = std::mem::take(&mut self.globals).into();
        let source: Arc<str> = self.source.into();
        let complete = |(entry, code)| {
            let kernel = link::link(&code, &self.functions, &self.variables)?;
            Ok(Entry { kernel, level: self.level, globals: globals.clone(), source: source.clone(), ..entry })
        };
        entries.into_iter().map(complete).collect()
    }

    /// The three directives that open a module.
    fn header(&mut self) -> Result<Level> {
        let lexer = &mut self.lexer;
        lexer.expect(".version")?;
        let parts = lexer.take().split_once('.').map(|(major, minor)| (major.parse(), minor.parse()));
        let Some((Ok(major), Ok(minor))) = parts else { fail!(Syntax, "expected a version such as 6.3") };
        lexer.expect(".target")?;
        let target = lexer.take().strip_prefix("sm_").map(|name| name.trim_end_matches(['a', 'f']).parse());
        let Some(Ok(target)) = target else { fail!(Syntax, "expected a target such as sm_75") };
        lexer.expect(".address_size")?;
        lexer.expect("64")?;
        Ok(Level::new(target, major, minor))
    }

    /// Takes a directive that may stand both inside and outside a body, if one comes next.
    fn directive(&mut self, in_body: bool) -> Result<bool> {
        if self.lexer.eat(".file") || self.lexer.eat(".loc") {
            self.lexer.skip_line();
            return Ok(true);
        }
        if self.lexer.eat(".pragma") {
            while self.lexer.next.starts_with('"') || self.lexer.next == "," {
                self.lexer.take();
            }
        } else {
            let space = self.lexer.next.strip_prefix('.').and_then(Space::named);
            let Some(space) = space.filter(|space| *space != Space::Param) else { return Ok(false) };
            self.lexer.take();
            self.variables(space, in_body)?;
        }
        self.lexer.expect(";").map(|()| true)
    }

    fn entry(&mut self) -> Result<(Entry, Code)> {
        let name = self.lexer.identifier()?;
        self.scopes.declare(name, Symbol::Entry)?;
        let mut entry = Entry { name: name.into(), ..Entry::default() };
        self.scopes.open();
        if self.lexer.eat("(") && !self.lexer.eat(")") {
            loop {
                entry.parameter_sizes.push(self.parameter()?);
                if !self.lexer.eat(",") {
                    break;
                }
            }
            self.lexer.expect(")")?;
        }
        while !self.lexer.eat("{") {
            if self.lexer.eat(".reqntid") {
                entry.required_block = Some(self.block_size()?);
            } else if self.lexer.eat(".maxntid") {
                entry.largest_block = Some(self.block_size()?);
            } else if self.lexer.eat(".minnctapersm") || self.lexer.eat(".maxnreg") {
                self.lexer.count()?;
            } else {
                return self.lexer.unexpected("`{`");
            }
        }
        if entry.required_block.is_some() && entry.largest_block.is_some() {
            fail!(Syntax, "`.reqntid` and `.maxntid` cannot be used together");
        }
        self.statements()?;
        Ok((entry, self.finish_body()?))
    }

    fn block_size(&mut self) -> Result<[u32; 3]> {
        let mut size = [self.lexer.count()?, 1, 1];
        for extent in &mut size[1..] {
            if self.lexer.eat(",") {
                *extent = self.lexer.count()?;
            }
        }
        Ok(size)
    }

    /// Takes statements up to the brace that closes the body.
    fn statements(&mut self) -> Result<()> {
        while self.scopes.depth() > 0 {
            if self.lexer.at_name() {
                let word = self.lexer.take();
                if self.lexer.eat(":") {
                    self.body.last_label = self.body.kernel.instructions.len();
                    self.scopes.define_label(word, self.body.last_label as u32)?;
                } else {
                    self.instruction(word, None)?;
                }
            } else if self.lexer.eat("@") {
                let guard = self.predicate()?;
                if matches!(guard, Operand::Immediate(_)) {
                    fail!(Operand, "a guard must be a register");
                }
                let opcode = self.lexer.take();
                self.instruction(opcode, Some(guard))?;
            } else if self.lexer.eat("{") {
                self.scopes.open();
            } else if self.lexer.eat("}") {
                self.scopes.close();
            } else if self.lexer.eat(".reg") {
                self.registers()?;
            } else if self.lexer.eat(".param") {
                self.function_parameter(Role::Local)?;
                self.lexer.expect(";")?;
            } else if !self.directive(true)? {
                return self.lexer.unexpected("a statement");
            }
        }
        Ok(())
    }

    /// Ends the code with `ret`, and settles its labels and registers.
    fn finish_body(&mut self) -> Result<Code> {
        let form = self.form("ret")?;
        self.leave(form, None)?;
        let Body { mut kernel, registers, jumps, declared, .. } = std::mem::take(&mut self.body);
        let mut is_target = vec![false; kernel.instructions.len()];
        for Jump { label, scope, operand, line } in jumps {
            let target = self.scopes.label(label, scope).map_err(|error| error.at_line(self.source, line))?;
            kernel.operands[operand] = Operand::Immediate(target.into());
            is_target[target as usize] = true;
            if kernel.instructions[target as usize].first as usize <= operand {
                kernel.loop_labels.push((operand, label.into()));
            }
        }
        let junk_widths = slots::assign(&mut kernel, registers.len(), &is_target);
        Ok(Code { kernel, junk_widths, declared })
    }
}
