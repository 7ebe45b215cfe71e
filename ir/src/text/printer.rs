//! Prints programs as `.lane` text that parses back to the same program.

use std::fmt::{self, Display, Formatter, Write};

use rustc_hash::FxHashMap;

use super::cursor::Shadowed;
use super::lexer::is_plain_name;
use crate::collective::CommGroup;
use crate::expr::{Address, Expr, Head};
use crate::ident::Ident;
use crate::node::{Kind, Node};
use crate::op::{COMPARISON, Op, Syntax};
use crate::program::{Program, one_thread};
use crate::walk::{Repeats, Visit, is_else_if, walk};

/// Deeper blocks are indented no further, which keeps the text's size linear.
const MAX_INDENT: usize = 64;
const PREFIX: u8 = 10;
const LEAF: u8 = 11;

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
}

enum Piece<'a> {
    Text(&'static str),
    /// An expression, in parentheses if it binds less tightly than this.
    Expr(&'a Expr, u8),
}

fn precedence(head: &Head) -> u8 {
    match head {
        Head::Apply(op) => match op.info().syntax {
            Syntax::Infix(precedence) => precedence,
            Syntax::Prefix => PREFIX,
            Syntax::Call => LEAF,
        },
        Head::Literal(_) => PREFIX,
        Head::Name(_) | Head::Builtin(_) | Head::Len(_) | Head::Construct(_) => LEAF,
        Head::Load(_) | Head::UniformLoad(_) | Head::Atomic(..) => LEAF,
        _ => todo!(),
    }
}

impl<W: Write> Printer<W> {
    /// What repeats among `roots` is printed once, with a label.
    fn new<'a>(out: W, roots: impl IntoIterator<Item = &'a Expr>) -> Self {
        Self {
            out,
            shadowed: Shadowed::default(),
            repeats: Repeats::among(roots),
            labels: FxHashMap::default(),
        }
    }

    fn expr(&mut self, root: &Expr) -> fmt::Result {
        let mut pending = vec![Piece::Expr(root, 0)];
        while let Some(piece) = pending.pop() {
            match piece {
                Piece::Text(text) => self.out.write_str(text)?,
                Piece::Expr(expr, least) => {
                    let (first, repeat) = (pending.len(), self.repeats.find(expr));
                    if let Some(address) = repeat {
                        let next = self.labels.len() + 1;
                        let label = *self.labels.entry(address).or_insert(next);
                        write!(self.out, "#{label}")?;
                        if label != next {
                            continue;
                        }
                    }
                    let needs_parentheses = repeat.is_some() || precedence(&expr.head()) < least;
                    self.out.write_str(if needs_parentheses { "(" } else { "" })?;
                    self.open(expr, &mut pending)?;
                    pending.extend(needs_parentheses.then_some(Piece::Text(")")));
                    pending[first..].reverse();
                }
            }
        }
        Ok(())
    }

    /// Prints what comes before the first operand, and lists the rest in order.
    fn open<'a>(&mut self, expr: &'a Expr, rest: &mut Vec<Piece<'a>>) -> fmt::Result {
        let (out, operands) = (&mut self.out, expr.operands());
        let after_first = match &*expr.head() {
            Head::Literal(literal) => return write!(out, "{literal}"),
            Head::Name(name) if Shadowed::ALL.hides(name.as_str()) => return backticked(out, name.as_str()),
            Head::Name(name) => return write!(out, "{}", quoted(name)),
            Head::Builtin(builtin) if self.shadowed.hides(builtin.parts().0) => {
                return write!(out, "::{builtin}");
            }
            Head::Builtin(builtin) => return write!(out, "{builtin}"),
            Head::Len(array) => return write!(out, "len({})", quoted(array)),
            Head::Load(array) => {
                rest.extend([Piece::Expr(&operands[0], 0), Piece::Text("]")]);
                return write!(out, "{}[", quoted(array));
            }
            Head::UniformLoad(array) => write!(out, "uniform_load({}[", quoted(array)).map(|()| "]")?,
            Head::Atomic(op, array) => write!(out, "{}({}[", op.name(), quoted(array)).map(|()| "]")?,
            Head::Construct(to) => write!(out, "{to}(").map(|()| "")?,
            Head::Apply(Op::Bitcast(to)) => write!(out, "bitcast<{to}>(").map(|()| "")?,
            Head::Apply(op) => match op.info().syntax {
                Syntax::Call => write!(out, "{}(", op.info().name).map(|()| "")?,
                Syntax::Prefix => {
                    // A `-` that touched a literal would become part of it.
                    rest.push(Piece::Expr(&operands[0], if *op == Op::Neg { LEAF } else { PREFIX }));
                    return out.write_str(op.info().name);
                }
                Syntax::Infix(level) => {
                    rest.push(Piece::Expr(&operands[0], level + u8::from(level == COMPARISON)));
                    rest.extend([" ", op.info().name, " "].map(Piece::Text));
                    rest.push(Piece::Expr(&operands[1], level + 1));
                    return Ok(());
                }
            },
            _ => todo!(),
        };
        rest.extend([Piece::Expr(&operands[0], 0), Piece::Text(after_first)]);
        rest.extend(operands[1..].iter().flat_map(|operand| [Piece::Text(", "), Piece::Expr(operand, 0)]));
        rest.push(Piece::Text(")"));
        Ok(())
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
        let symbol = |op: &Option<Op>| op.map_or("", |op| op.info().name);
        match kind {
            Kind::Declare { name, mutable, ty } => {
                write!(self.out, "{} {}", if *mutable { "var" } else { "let" }, quoted(name))?;
                ty.iter().try_for_each(|ty| write!(self.out, ": {ty}"))?;
                self.then_expr(format_args!(" = "), &operands[0])?;
            }
            Kind::Array { name, shared, element, count, .. } => {
                write!(
                    self.out,
                    "{} {}: {element}[{count}]",
                    if *shared { "shared" } else { "var" },
                    quoted(name)
                )?;
            }
            Kind::Assign { name, op, .. } => {
                self.then_expr(format_args!("{} {}= ", quoted(name), symbol(op)), &operands[0])?;
            }
            Kind::Store { array, op, .. } => {
                self.then_expr(format_args!("{}[", quoted(array)), &operands[0])?;
                self.then_expr(format_args!("] {}= ", symbol(op)), &operands[1])?;
            }
            Kind::If => self.then_expr(format_args!("if "), &operands[0])?,
            Kind::While => self.then_expr(format_args!("while "), &operands[0])?,
            Kind::For(name, _) => {
                self.then_expr(format_args!("for {} in ", quoted(name)), &operands[0])?;
                self.then_expr(format_args!(".."), &operands[1])?;
                operands[2..].iter().try_for_each(|step| self.then_expr(format_args!(" step "), step))?;
            }
            Kind::Break => self.out.write_str("break")?,
            Kind::Continue => self.out.write_str("continue")?,
            Kind::Return => self.out.write_str("return")?,
            Kind::Barrier => self.out.write_str("barrier()")?,
            Kind::GridBarrier => self.out.write_str("grid_barrier()")?,
            Kind::Discard => self.expr(&operands[0])?,
            Kind::Assert(text) => {
                self.then_expr(format_args!("assert("), &operands[0])?;
                write!(self.out, ", {text:?})")?;
            }
            Kind::Print(text) => {
                write!(self.out, "print({text:?}")?;
                operands.iter().try_for_each(|value| self.then_expr(format_args!(", "), value))?;
                self.out.write_str(")")?;
            }
            &Kind::Table(_, _) | &Kind::StoreRun(_, _) => todo!(),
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

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::new(f, self.operands());
        printer.header(self)?;
        printer.out.write_str(" {\n")?;
        printer.block(&self.body.0, 1)?;
        printer.out.write_str("}\n")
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
