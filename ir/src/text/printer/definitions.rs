//! Prints what stands before a kernel: its functions, and the tables that several statements share.

use std::fmt::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Printer, Quoted, quoted};
use crate::expr::{Address, Expr};
use crate::function::{Function, Passing};
use crate::literal::Constant;
use crate::node::{Kind, Node};
use crate::program::Program;
use crate::raw;
use crate::table::Table;
use crate::text::call::is_builtin;
use crate::text::cursor::Shadowed;
use crate::types::DataType;
use crate::walk::{ExprWalk, Repeats};

/// Gives out names that differ from each other and from the built-in ones.
#[derive(Default)]
struct Namer {
    taken: FxHashSet<String>,
    /// The last suffix that was tried for each name.
    suffixes: FxHashMap<String, usize>,
}

impl Namer {
    fn fresh(&mut self, wanted: &str, is_refused: impl Fn(&str) -> bool) -> String {
        let mut name = wanted.to_owned();
        while is_builtin(&name) || is_refused(&name) || !self.taken.insert(name.clone()) {
            let suffix = self.suffixes.entry(wanted.to_owned()).or_insert(1);
            *suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        name
    }
}

/// The names under which definitions are printed.
#[derive(Default)]
pub(super) struct Names {
    functions: FxHashMap<Address, String>,
    tables: FxHashMap<Address, String>,
    /// Those of the function at hand.
    generics: Vec<String>,
}

impl Names {
    pub fn function<'a>(&'a self, function: &'a Function) -> Quoted<'a> {
        Quoted(self.functions.get(&function.address()).map_or(function.name(), String::as_str))
    }

    pub fn ty(&self, ty: DataType) -> String {
        let name =
            Quoted(ty.generic().and_then(|at| self.generics.get(at)).map_or(ty.name(), String::as_str));
        match ty {
            DataType::Tile(tile) => format!("tile<{name}, {}, {}>", tile.rows(), tile.columns()),
            _ => name.to_string(),
        }
    }

    /// Whether `f < name, ..` or `tile < name, ..` might be read as the start of a call.
    pub fn may_be_type_argument(&self, name: &str) -> bool {
        DataType::from_name(name).is_some() || self.generics.iter().any(|it| it == name)
    }
}

fn address(table: &Table) -> Address {
    table.bytes.as_ptr().cast()
}

fn operands(body: &[Node]) -> impl Iterator<Item = &Expr> {
    body.iter().flat_map(Node::walk).flat_map(Node::operands)
}

impl<W: Write> Printer<W> {
    /// Prints the functions, each followed by an empty line.
    pub(super) fn definitions(&mut self, functions: &[&Function], kernels: &[Program]) -> fmt::Result {
        let bodies = || {
            functions
                .iter()
                .map(|function| function.body())
                .chain(kernels.iter().map(Program::body))
                .flatten()
                .flat_map(Node::walk)
        };
        self.shared_tables(bodies, functions, kernels)?;
        let mut namer = Namer::default();
        for function in functions {
            self.names.functions.insert(function.address(), namer.fresh(function.name(), |_| false));
        }
        functions.iter().try_for_each(|function| {
            self.function(function, &namer).and_then(|()| self.out.write_str("\n"))
        })?;
        self.names.generics.clear();
        Ok(())
    }

    fn shared_tables<'a, I: Iterator<Item = &'a Node>>(
        &mut self,
        statements: impl Fn() -> I,
        functions: &[&Function],
        kernels: &[Program],
    ) -> fmt::Result {
        let mut seen = FxHashSet::default();
        let tables = statements().filter_map(|node| match raw::kind(node) {
            Some(Kind::Table(name, table)) if !seen.insert(address(table)) => Some((name, table)),
            _ => None,
        });
        let repeated = Vec::from_iter(tables);
        if repeated.is_empty() {
            return Ok(());
        }
        // No name in any body may come to mean a shared table, or hide one.
        let (mut namer, mut walk) = (Namer::default(), ExprWalk::default());
        let params = functions.iter().flat_map(|function| function.params()).map(|param| param.name());
        namer.taken.extend(
            params
                .chain(kernels.iter().flat_map(Program::argument_names).map(|name| name.as_str()))
                .map(str::to_owned),
        );
        for node in statements() {
            namer.taken.extend(node.clone().names_mut().into_iter().map(|name| name.as_str().to_owned()));
            for root in node.operands() {
                let names = walk.start(root).filter_map(|met| raw::head(met.expr).name_mut().cloned());
                namer.taken.extend(names.map(|name| name.as_str().to_owned()));
            }
        }
        for (name, table) in repeated {
            if !self.names.tables.contains_key(&address(table)) {
                let shared = namer.fresh(name.as_str(), |name| Shadowed::ALL.hides(name));
                self.table(&shared, table)?;
                self.out.write_str(";\n\n")?;
                self.names.tables.insert(address(table), shared);
            }
        }
        Ok(())
    }

    fn function(&mut self, function: &Function, functions: &Namer) -> fmt::Result {
        let is_refused =
            |name: &str| functions.taken.contains(name) || matches!(name, "read" | "read_write" | "output");
        let mut namer = Namer::default();
        self.names.generics =
            function.generics().iter().map(|name| namer.fresh(name.as_str(), is_refused)).collect();
        self.begin_item(operands(function.body()));
        write!(self.out, "fn {}", self.names.function(function))?;
        if !self.names.generics.is_empty() {
            let generics = Vec::from_iter(self.names.generics.iter().map(|name| Quoted(name).to_string()));
            write!(self.out, "<{}>", generics.join(", "))?;
        }
        self.out.write_str("(")?;
        for (position, param) in function.params().iter().enumerate() {
            let way = match param.passing {
                Passing::Value => "",
                Passing::Var => "var ",
                Passing::Read => "read ",
                Passing::ReadWrite => "read_write ",
            };
            let (separator, brackets) =
                (if position == 0 { "" } else { ", " }, "[]".repeat(param.rank.into()));
            write!(
                self.out,
                "{separator}{}: {way}{}{brackets}",
                quoted(&param.name),
                self.names.ty(param.ty)
            )?;
            self.shadowed.declare(&param.name);
        }
        self.out.write_str(")")?;
        function.result().iter().try_for_each(|&ty| write!(self.out, " -> {}", self.names.ty(ty)))?;
        self.body(function.body())
    }

    /// Labels and shadowing start anew in each kernel and function.
    pub(super) fn begin_item<'a>(&mut self, roots: impl IntoIterator<Item = &'a Expr>) {
        (self.shadowed, self.repeats, self.labels) =
            (Shadowed::default(), Repeats::among(roots), FxHashMap::default());
    }

    /// `const name: T[N] = [..]`
    pub(super) fn table(&mut self, name: &str, table: &Table) -> fmt::Result {
        if let Some(shared) = self.names.tables.get(&address(table)) {
            return write!(self.out, "const {} = {}", Quoted(name), Quoted(shared));
        }
        write!(self.out, "const {}: {}", Quoted(name), self.names.ty(table.element))?;
        table.shape.iter().try_for_each(|size| write!(self.out, "[{size}]"))?;
        let (ty, lanes) = (table.element.lane().value_type(), table.element.lanes());
        // How many lanes each kind of group holds, from a vector outwards. The outermost list holds all.
        let (mut groups, mut size) =
            (Vec::from_iter((lanes > 1).then_some((lanes, format!("{}(", table.element), ")"))), lanes);
        for &count in table.shape.iter().skip(1).rev() {
            size = size.saturating_mul(count as usize).max(1);
            groups.push((size, "[".to_owned(), "]"));
        }
        self.out.write_str(" = [")?;
        for (at, bits) in table.lanes().enumerate() {
            self.out.write_str(if at == 0 { "" } else { ", " })?;
            groups
                .iter()
                .rev()
                .filter(|group| at % group.0 == 0)
                .try_for_each(|group| self.out.write_str(&group.1))?;
            write!(self.out, "{}", Constant { ty, bits })?;
            groups
                .iter()
                .filter(|group| (at + 1) % group.0 == 0)
                .try_for_each(|group| self.out.write_str(group.2))?;
        }
        self.out.write_str("]")
    }
}

/// Prints it as a library: with the functions that it calls before it.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut functions = crate::function::called_by(self.body());
        functions.push(self);
        let mut printer = Printer::new(String::new(), []);
        printer.definitions(&functions, &[])?;
        f.write_str(printer.out.strip_suffix('\n').unwrap_or(&printer.out))
    }
}
