//! Prints programs as `.lane` text that parses back to the same program.

mod definitions;
mod expression;

use std::fmt::{self, Display, Formatter, Write};

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::Shadowed;
use super::lexer::is_plain_name;
use crate::collective::CommGroup;
use crate::expr::{Address, Expr};
use crate::floats::Floats;
use crate::ident::Ident;
use crate::node::{Kind, Node, Unroll};
use crate::op::Op;
use crate::program::{Program, one_thread};
use crate::walk::{Repeats, Visit, is_else_if, walk};
use definitions::Names;
use expression::{Piece, after_commas, bracketed, indices, part_name, run_indices};

/// Deeper blocks are indented no further, which keeps the text's size linear.
pub(super) const MAX_INDENT: usize = 64;

/// Prints a name as `.lane` text has it: between backticks, if it needs them.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if is_plain_name(self.0) { f.write_str(self.0) } else { backticked(f, self.0) }
    }
}

fn backticked(out: &mut impl Write, text: &str) -> fmt::Result {
    write!(out, "`{}`", text.escape_debug().to_string().replace('`', "\\`"))
}

fn quoted(name: &Ident) -> Quoted<'_> {
    Quoted(name.as_str())
}

struct Printer<W> {
    out: W,
    /// Every built-in whose name has been declared so far, in scope or not.
    shadowed: Shadowed,
    repeats: Repeats,
    /// The label of each repeated expression that has been printed.
    labels: FxHashMap<Address, usize>,
    names: Names,
}

impl<W: Write> Printer<W> {
    /// What repeats among `roots` is printed once, with a label.
    fn new<'a>(out: W, roots: impl IntoIterator<Item = &'a Expr>) -> Self {
        Self {
            out,
            shadowed: Shadowed::default(),
            repeats: Repeats::among(roots),
            labels: FxHashMap::default(),
            names: Names::default(),
        }
    }

    fn then_expr(&mut self, before: fmt::Arguments<'_>, expr: &Expr) -> fmt::Result {
        self.out.write_fmt(before)?;
        self.expr(expr)
    }

    /// A statement up to its `;` or its first `{`.
    fn head(&mut self, node: &Node) -> fmt::Result {
        let out = &mut self.out;
        let group = match node {
            Node::Statement(statement) => return self.statement(&statement.kind, &statement.operands),
            Node::Region { generator, source_region, .. } => {
                write!(out, "region {generator:?}")?;
                return source_region.iter().try_for_each(|source| write!(out, " in {source:?}"));
            }
            Node::AllGather { input, output, group } => {
                write!(out, "all_gather({}, {}", quoted(input), quoted(output)).map(|()| group)?
            }
            Node::ReduceScatter { input, output, op, group } => {
                write!(out, "reduce_scatter({}, {}, {}", quoted(input), quoted(output), op.name())
                    .map(|()| group)?
            }
            Node::AllReduce { buffer, op, group } => {
                write!(out, "all_reduce({}, {}", quoted(buffer), op.name()).map(|()| group)?
            }
            Node::Broadcast { buffer, root, group } => {
                write!(out, "broadcast({}, {root}", quoted(buffer)).map(|()| group)?
            }
        };
        if *group == CommGroup::WORLD { out.write_str(")") } else { write!(out, ", group({}))", group.0) }
    }

    fn statement(&mut self, kind: &Kind, operands: &[Expr]) -> fmt::Result {
        let assigned = |op: &Option<Op>, part: &Option<u8>, value| {
            let part = part.iter().flat_map(|&part| [".", part_name(part)]);
            let text = Vec::from_iter(part.chain([" ", op.map_or("", |op| op.info().name), "= "]));
            text.into_iter().map(Piece::Text).chain([Piece::Expr(value, 0)])
        };
        match kind {
            Kind::Declare { name, mutable, ty } => {
                write!(self.out, "{} {}", if *mutable { "var" } else { "let" }, quoted(name))?;
                ty.iter().try_for_each(|&ty| write!(self.out, ": {}", self.names.ty(ty)))?;
                self.then_expr(format_args!(" = "), &operands[0])?;
            }
            Kind::Array { name, shared, element, count, inner } => {
                let keyword = if *shared { "shared" } else { "var" };
                write!(self.out, "{keyword} {}: {}[{count}]", quoted(name), self.names.ty(*element))?;
                inner.iter().try_for_each(|count| write!(self.out, "[{count}]"))?;
            }
            Kind::Table(name, table) => self.table(name.as_str(), table)?,
            Kind::Assign { name, op, part } => {
                write!(self.out, "{}", quoted(name))?;
                self.pieces(assigned(op, part, &operands[0]))?;
            }
            Kind::Store { array, op, part } => {
                write!(self.out, "{}", quoted(array))?;
                self.pieces(bracketed(indices(&operands[0])).chain(assigned(op, part, &operands[1])))?;
            }
            Kind::StoreRun(array, lanes) => {
                write!(self.out, "store{lanes}({}", quoted(array))?;
                self.pieces(
                    run_indices(&operands[0]).chain(after_commas(&operands[1..])).chain([Piece::Text(")")]),
                )?;
            }
            Kind::StoreTile(array) => {
                write!(self.out, "store_tile({}", quoted(array))?;
                self.pieces(after_commas(operands).chain([Piece::Text(")")]))?;
            }
            Kind::If => self.then_expr(format_args!("if "), &operands[0])?,
            Kind::While => self.then_expr(format_args!("while "), &operands[0])?,
            Kind::For(name, unroll) => {
                match unroll {
                    Some(Unroll::Whole) => self.out.write_str("unroll ")?,
                    Some(Unroll::By(factor)) => write!(self.out, "unroll({factor}) ")?,
                    None => {}
                }
                self.then_expr(format_args!("for {} in ", quoted(name)), &operands[0])?;
                self.then_expr(format_args!(".."), &operands[1])?;
                operands[2..].iter().try_for_each(|step| self.then_expr(format_args!(" step "), step))?;
            }
            Kind::Break => self.out.write_str("break")?,
            Kind::Continue => self.out.write_str("continue")?,
            Kind::Return => {
                self.out.write_str("return")?;
                operands.iter().try_for_each(|value| self.then_expr(format_args!(" "), value))?;
            }
            Kind::Barrier => self.out.write_str("barrier()")?,
            Kind::GridBarrier => self.out.write_str("grid_barrier()")?,
            Kind::Discard => self.expr(&operands[0])?,
            Kind::Assert(text) => {
                self.then_expr(format_args!("assert("), &operands[0])?;
                write!(self.out, ", {text:?}")?;
                self.pieces(after_commas(&operands[1..]).chain([Piece::Text(")")]))?;
            }
            Kind::Print(text) => {
                write!(self.out, "print({text:?}")?;
                self.pieces(after_commas(operands).chain([Piece::Text(")")]))?;
            }
        }
        if let Some(name) = kind.declares() {
            self.shadowed.declare(name);
        }
        Ok(())
    }

    fn block(&mut self, nodes: &[Node], mut depth: usize) -> fmt::Result {
        // For each open statement, whether an `else if` has taken over its closing brace.
        let mut handed_over = Vec::new();
        let mut continues_line = false;
        for visit in walk(nodes) {
            if !matches!(visit, Visit::Enter(_)) {
                if handed_over.pop() == Some(true) {
                    continue;
                }
                depth -= 1;
            }
            if !std::mem::take(&mut continues_line) {
                write!(self.out, "{:1$}", "", 4 * depth.min(MAX_INDENT))?;
            }
            match visit {
                Visit::Enter(node) => {
                    self.head(node)?;
                    let opens = node.block(0).is_some();
                    self.out.write_str(if opens { " {\n" } else { ";\n" })?;
                    handed_over.extend(opens.then_some(false));
                    depth += usize::from(opens);
                }
                Visit::Else(_, otherwise) => {
                    continues_line = is_else_if(otherwise);
                    self.out.write_str(if continues_line { "} else " } else { "} else {\n" })?;
                    handed_over.push(continues_line);
                    depth += usize::from(!continues_line);
                }
                Visit::Leave(_) => self.out.write_str("}\n")?,
            }
        }
        Ok(())
    }

    fn body(&mut self, nodes: &[Node]) -> fmt::Result {
        self.out.write_str(" {\n")?;
        self.block(nodes, 1)?;
        self.out.write_str("}\n")
    }

    fn header(&mut self, program: &Program) -> fmt::Result {
        self.shadowed = Shadowed::ALL;
        write!(self.out, "kernel {}(", quoted(&program.name))?;
        let mut separator = "";
        for (position, buffer) in program.buffers.iter().enumerate() {
            let (name, access) = (quoted(&buffer.name), buffer.access.keyword());
            write!(
                self.out,
                "{}{name}: {access} {}[",
                std::mem::replace(&mut separator, ", "),
                buffer.element
            )?;
            buffer.length.iter().try_for_each(|length| self.expr(length))?;
            self.out.write_str("]")?;
            if buffer.binding as usize != position {
                write!(self.out, " @{}", buffer.binding)?;
            }
        }
        for param in &program.params {
            write!(
                self.out,
                "{}{}: {}",
                std::mem::replace(&mut separator, ", "),
                quoted(&param.name),
                param.ty
            )?;
        }
        self.axes(") workgroup(", &program.workgroup_size, &1, |printer, size| {
            write!(printer.out, "{size}")
        })?;
        program.subgroup_size.iter().try_for_each(|size| write!(self.out, " subgroup({size})"))?;
        if program.floats != Floats::Exact {
            write!(self.out, " floats({})", program.floats)?;
        }
        program
            .threads
            .iter()
            .try_for_each(|threads| self.axes(" threads(", threads, &one_thread(), Self::expr))?;

        self.shadowed = Shadowed::default();
        program.argument_names().for_each(|name| self.shadowed.declare(name));
        Ok(())
    }

    fn axes<T: PartialEq>(
        &mut self,
        open: &str,
        sizes: &[T; 3],
        missing: &T,
        print: fn(&mut Self, &T) -> fmt::Result,
    ) -> fmt::Result {
        let last = sizes.iter().rposition(|size| size != missing).unwrap_or(0);
        for (axis, size) in sizes[..=last].iter().enumerate() {
            self.out.write_str(if axis == 0 { open } else { ", " })?;
            print(self, size)?;
        }
        self.out.write_str(")")
    }
}

/// The start of a statement's first line, for an error to show.
pub(crate) fn first_line(node: &Node) -> String {
    /// Fails when full, which stops the printer however large the statement is.
    struct Short(String);

    impl Write for Short {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            text.chars()
                .try_for_each(|c| if self.0.len() < 120 { self.0.write_char(c) } else { Err(fmt::Error) })
        }
    }

    let mut printer = Printer::new(Short(String::new()), []);
    let ending = if printer.head(node).is_ok() { "" } else { " ..." };
    printer.out.0 + ending
}

fn write_kernels(out: impl Write, kernels: &[Program]) -> fmt::Result {
    let mut printer = Printer::new(out, []);
    let mut seen = FxHashSet::default();
    let functions = kernels.iter().flat_map(Program::functions).filter(|it| seen.insert(it.address()));
    printer.definitions(&Vec::from_iter(functions), kernels)?;
    for (position, kernel) in kernels.iter().enumerate() {
        printer.out.write_str(if position == 0 { "" } else { "\n" })?;
        printer.begin_item(kernel.operands());
        printer.header(kernel)?;
        printer.body(kernel.body())?;
    }
    Ok(())
}

/// One `.lane` text with all these kernels, and before them each function that any calls, once.
///
/// If their names differ, a [`Reader`](crate::Reader) gives equal kernels back.
pub fn print_kernels(kernels: &[Program]) -> String {
    let mut text = String::new();
    write_kernels(&mut text, kernels).expect("a string takes any text");
    text
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_kernels(f, std::slice::from_ref(self))
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer::new(f, self.walk().flat_map(Node::operands)).block(std::slice::from_ref(self), 0)
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer::new(f, [self]).expr(self)
    }
}

// A derived `Debug` would recurse, and is harder to read.
macro_rules! debug_as_text {
    ($($ty:ty),*) => {$(
        impl fmt::Debug for $ty {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                Display::fmt(self, f)
            }
        }
    )*};
}

debug_as_text!(Program, Node, Expr);
