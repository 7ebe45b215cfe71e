//! The walk of a program, written down: the reducer searches it by position, and tries edits that leave
//! a statement with other operands than it had. A compiler pass would use a `Rewriter`.

use std::ops::Range;
use std::sync::Arc;

use twinlane::ir::internal::raw::{self, ExprWalk, Met, Visit};
use twinlane::ir::internal::{Builtin, Head, Kind, Type};
use twinlane::ir::{BufferAccess, BufferDecl, DataType, Error, Expr, Ident, Node, Program};

/// One node of the tree, without its children.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum Part {
    /// Its child, if it has one, is its length.
    Buffer {
        name: Ident,
        binding: u32,
        access: BufferAccess,
        element: DataType,
    },
    Param {
        name: Ident,
        ty: DataType,
    },
    /// Its children are the three axes.
    Threads,
    /// Its children are statements.
    Block,
    /// Its child is a block.
    Region {
        generator: Ident,
        source_region: Option<Ident>,
    },
    Collective(Node),
    /// Its children are its operands, and then its blocks.
    Statement(Kind),
    /// Its children are its operands.
    Term(Head),
    /// A large expression that was listed before. It has no children.
    Repeat(Expr),
}

impl Part {
    fn of(node: &Node) -> Self {
        match (raw::kind(node), node) {
            (Some(kind), _) => Self::Statement(kind.clone()),
            (_, Node::Region { generator, source_region, .. }) => {
                Self::Region { generator: generator.clone(), source_region: source_region.clone() }
            }
            (_, collective) => Self::Collective(collective.clone()),
        }
    }

    /// The name that this declares.
    pub fn declares(&self) -> Option<&Ident> {
        match self {
            Self::Buffer { name, .. } | Self::Param { name, .. } => Some(name),
            Self::Statement(kind) => kind.declares(),
            _ => None,
        }
    }

    /// The names that this declares or uses. Labels and the texts of assertions are not names.
    pub fn names_mut(&mut self) -> Vec<&mut Ident> {
        match self {
            Self::Buffer { name, .. } | Self::Param { name, .. } => vec![name],
            Self::Collective(node) => raw::names_mut(node),
            Self::Statement(kind) => Vec::from_iter(kind.name_mut()),
            Self::Term(head) => Vec::from_iter(head.name_mut()),
            Self::Threads | Self::Block | Self::Region { .. } | Self::Repeat(_) => Vec::new(),
        }
    }

    /// The names that this uses.
    pub fn uses(&self) -> Vec<Ident> {
        if self.declares().is_some() {
            return Vec::new();
        }
        self.clone().names_mut().into_iter().map(|name| name.clone()).collect()
    }
}

/// A part, and how many others it is within.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Entry {
    pub depth: usize,
    pub part: Part,
}

/// A program in the order of its text: each part, and then its children, one level deeper.
///
/// The roots are the arguments, `threads`, and last the body. A statement or a small expression that the
/// program shares is listed each time it appears. Edits must leave each part with the children that it takes.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Outline {
    pub name: Ident,
    pub workgroup_size: [u32; 3],
    pub entries: Vec<Entry>,
}

/// The finished children of a part, by their sort.
#[derive(Default)]
struct Children {
    exprs: Vec<Expr>,
    nodes: Vec<Node>,
    blocks: Vec<Vec<Node>>,
}

impl Outline {
    /// Lists a program.
    pub fn of<'a>(program: &'a Program) -> Self {
        let (mut entries, mut exprs) = (Vec::new(), ExprWalk::default());
        let mut list = |depth: usize, part: Part, operands: &'a [Expr]| {
            entries.push(Entry { depth, part });
            for operand in operands {
                entries.extend(exprs.start(operand).map(|Met { expr, depth: below, is_repeat }| Entry {
                    depth: depth + 1 + below,
                    part: if is_repeat { Part::Repeat(expr.clone()) } else { Part::Term(raw::head(expr)) },
                }));
            }
        };
        for buffer in &program.buffers {
            let (name, binding, access, element) =
                (buffer.name().into(), buffer.binding(), buffer.access(), buffer.element());
            list(
                0,
                Part::Buffer { name, binding, access, element },
                buffer.length().map_or(&[], std::slice::from_ref),
            );
        }
        for param in program.params() {
            list(0, Part::Param { name: param.name().into(), ty: param.data_type() }, &[]);
        }
        program.threads().into_iter().for_each(|axes| list(0, Part::Threads, axes));
        list(0, Part::Block, &[]);
        let mut depth = 1;
        for visit in raw::walk(program.body()) {
            match visit {
                Visit::Enter(node) => {
                    list(depth, Part::of(node), node.operands());
                    if node.blocks().next().is_some() {
                        list(depth + 1, Part::Block, &[]);
                        depth += 2;
                    }
                }
                Visit::Else(..) => list(depth - 1, Part::Block, &[]),
                Visit::Leave(node) => {
                    if node.blocks().nth(1).is_some_and(<[Node]>::is_empty) {
                        list(depth - 1, Part::Block, &[]);
                    }
                    depth -= 2;
                }
            }
        }
        Self { name: program.name().into(), workgroup_size: program.workgroup_size, entries }
    }

    /// Builds the program that this lists.
    pub fn program(&self) -> Program {
        let mut program = Program::wrapped(Vec::new(), self.workgroup_size, Vec::new()).with_name(&self.name);
        // What has been finished at each depth, for the parent that is open above it.
        let mut levels: Vec<Children> = Vec::new();
        for at in self.children_first() {
            let Entry { depth, part } = self.entries[at].clone();
            levels.resize_with(depth + 2, Children::default);
            let Children { exprs, nodes, mut blocks } = std::mem::take(&mut levels[depth + 1]);
            let siblings = &mut levels[depth];
            match part {
                Part::Buffer { name, binding, access, element } => {
                    let buffer = BufferDecl::storage(name, binding, access, element);
                    program.buffers.push(exprs.into_iter().fold(buffer, BufferDecl::with_length));
                }
                Part::Param { name, ty } => program = program.with_param(name, ty),
                Part::Threads => {
                    program = exprs.try_into().into_iter().fold(program, Program::with_threads_3d)
                }
                Part::Block if depth == 0 => program = program.with_body(nodes),
                Part::Block => siblings.blocks.push(nodes),
                Part::Region { generator, source_region } => {
                    let body = Arc::new(blocks.pop().unwrap_or_default());
                    siblings.nodes.push(Node::Region { generator, source_region, body });
                }
                Part::Collective(node) => siblings.nodes.push(node),
                Part::Statement(kind) => siblings.nodes.push(raw::statement(kind, exprs, blocks)),
                Part::Term(Head::Builtin(Builtin::GlobalId(axis))) => {
                    siblings.exprs.push(Expr::InvocationId { axis });
                }
                Part::Term(head) => siblings.exprs.push(raw::term(head, exprs)),
                Part::Repeat(expr) => siblings.exprs.push(expr),
            }
        }
        program
    }

    /// Every position, each after those of its children.
    fn children_first(&self) -> Vec<usize> {
        let (mut order, mut open) = (Vec::with_capacity(self.entries.len()), Vec::new());
        for (at, entry) in self.entries.iter().enumerate() {
            order.extend(open.drain(entry.depth..).rev());
            open.push(at);
        }
        order.extend(open.into_iter().rev());
        order
    }

    /// The position of the body, which all of the header comes before.
    pub fn body(&self) -> usize {
        self.entries.iter().position(|entry| matches!(entry.part, Part::Block)).unwrap_or_default()
    }

    /// The positions of the part at `at` and of all that is within it.
    pub fn subtree(&self, at: usize) -> Range<usize> {
        let within = self.entries[at + 1..].iter().take_while(|entry| entry.depth > self.entries[at].depth);
        at..at + 1 + within.count()
    }

    /// The positions of a part's children.
    pub fn children(&self, at: usize) -> Vec<usize> {
        self.subtree(at).filter(|&child| self.entries[child].depth == self.entries[at].depth + 1).collect()
    }

    /// Puts `forest`, which is whole subtrees from any one depth, in place of the subtree at `at`.
    pub fn replace(&mut self, at: usize, forest: &[Entry]) {
        let depth = self.entries[at].depth;
        let moved = |entry: &Entry| Entry { depth: entry.depth - forest[0].depth + depth, ..entry.clone() };
        self.entries.splice(self.subtree(at), forest.iter().map(moved));
    }

    /// The type of each entry that is an expression.
    ///
    /// # Errors
    /// If the program is invalid.
    pub fn types(&self) -> Result<Vec<Option<Type>>, Error> {
        let program = self.program();
        let (type_of, mut roots, mut pending) =
            (raw::expression_types(&program)?, raw::operands(&program), Vec::new());
        let types = self.entries.iter().map(|entry| {
            let is_term = matches!(entry.part, Part::Term(_));
            let expr = (is_term || matches!(entry.part, Part::Repeat(_)))
                .then(|| pending.pop().or_else(|| roots.next()))??;
            pending.extend(expr.operands().iter().rev().filter(|_| is_term));
            // The verifier tells nothing of the header, or of `gid`.
            Some(type_of(expr).unwrap_or(Type::U32))
        });
        Ok(types.collect())
    }
}
