//! The walk of a program, written down: the reducer searches it by position, and tries edits that leave
//! a statement with other operands than it had. A compiler pass would use a `Rewriter`.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use twinlane::ir::internal::raw::{self, ExprWalk, Met, Visit};
use twinlane::ir::internal::{Builtin, Head, Kind, Type};
use twinlane::ir::{
    BufferAccess, BufferDecl, DataType, Error, Expr, Floats, FnParam, Function, Ident, Node, Passing, Program,
};

/// The verifier inlines no function that has a private array of so many elements.
pub(crate) const PADDING: u32 = 200;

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
    /// Its children are its parameters, and then its block.
    Function {
        /// What calls know it by.
        id: usize,
        name: Ident,
        generics: Vec<Ident>,
        result: Option<DataType>,
        /// Whether it gets a first statement that does nothing but keep it from being inlined.
        is_padded: bool,
    },
    FnParam {
        name: Ident,
        passing: Passing,
        ty: DataType,
        rank: u8,
    },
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
    /// Any but a call. Its children are its operands.
    Term(Head),
    /// The function's `id`, and the types that the call names. Its children are its arguments.
    Call(usize, Vec<DataType>),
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

    /// Whether it is an expression.
    pub fn is_term(&self) -> bool {
        matches!(self, Self::Term(_) | Self::Call(..) | Self::Repeat(_))
    }

    /// Replaces each type that this names and that may be a type parameter.
    pub fn substitute(&mut self, mut new: impl FnMut(DataType) -> DataType) {
        match self {
            &mut Self::Term(Head::Construct(ty)) => *self = Self::Term(Head::convert(new(ty))),
            &mut Self::Term(Head::Reinterpret(ty)) => *self = Self::Term(Head::bitcast(new(ty))),
            Self::Call(_, types) => types.iter_mut().for_each(|ty| *ty = new(*ty)),
            Self::Statement(Kind::Declare { ty: Some(ty), .. } | Kind::Array { element: ty, .. })
            | Self::Function { result: Some(ty), .. }
            | Self::FnParam { ty, .. } => *ty = new(*ty),
            _ => {}
        }
    }

    /// The value or the array that this declares.
    pub fn declares(&self) -> Option<&Ident> {
        match self {
            Self::Buffer { name, .. } | Self::Param { name, .. } | Self::FnParam { name, .. } => Some(name),
            Self::Statement(kind) => kind.declares(),
            _ => None,
        }
    }

    /// The names that this declares or uses. Those of functions, labels and texts are not among them.
    pub fn names_mut(&mut self) -> Vec<&mut Ident> {
        match self {
            Self::Buffer { name, .. } | Self::Param { name, .. } | Self::FnParam { name, .. } => vec![name],
            Self::Collective(node) => raw::names_mut(node),
            Self::Statement(kind) => Vec::from_iter(kind.name_mut()),
            Self::Term(head) => Vec::from_iter(head.name_mut()),
            Self::Threads | Self::Block | Self::Region { .. } | Self::Repeat(_) => Vec::new(),
            Self::Function { .. } | Self::Call(..) => Vec::new(),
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
    /// An expression's type, as [`Outline::find_types`] last found it.
    pub ty: Option<Type>,
}

impl Entry {
    /// One with no type.
    pub fn new(depth: usize, part: Part) -> Self {
        Self { depth, part, ty: None }
    }
}

/// A part and all that is within it, or several such in a row.
pub type Tree = Vec<Entry>;

/// `part` at depth 0, over `children`, which may be from any depth.
pub fn tree(part: Part, children: impl IntoIterator<Item = Tree>) -> Tree {
    let below = |child: Tree| {
        let top = child.first().map_or(0, |root| root.depth);
        child.into_iter().map(move |entry| Entry { depth: entry.depth - top + 1, ..entry })
    };
    [Entry::new(0, part)].into_iter().chain(children.into_iter().flat_map(below)).collect()
}

/// A program in the order of its text: each part, and then its children, one level deeper.
///
/// The roots are the arguments, `threads`, the body, and the functions, each before those that it calls.
/// A statement or a small expression that the program shares is listed each time it appears. Edits must
/// leave each part with the children that it takes.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Outline {
    pub name: Ident,
    pub workgroup_size: [u32; 3],
    pub subgroup_size: Option<u32>,
    pub floats: Floats,
    pub entries: Vec<Entry>,
}

/// The finished children of a part, by their sort.
#[derive(Default)]
struct Children {
    exprs: Vec<Expr>,
    nodes: Vec<Node>,
    blocks: Vec<Vec<Node>>,
    params: Vec<FnParam>,
}

/// Writes the entries down.
struct Lister<'a> {
    entries: Vec<Entry>,
    exprs: ExprWalk<'a>,
    /// By each function's address.
    ids: HashMap<*const (), usize>,
}

impl<'a> Lister<'a> {
    fn part(&mut self, depth: usize, part: Part, operands: &'a [Expr]) {
        self.entries.push(Entry::new(depth, part));
        for operand in operands {
            self.entries.extend(self.exprs.start(operand).map(|Met { expr, depth: below, is_repeat }| {
                let part = match raw::head(expr) {
                    _ if is_repeat => Part::Repeat(expr.clone()),
                    Head::Call(function, types) => Part::Call(self.ids[&function.address()], types.into()),
                    head => Part::Term(head),
                };
                Entry::new(depth + 1 + below, part)
            }));
        }
    }

    fn block(&mut self, mut depth: usize, nodes: &'a [Node]) {
        self.part(depth, Part::Block, &[]);
        depth += 1;
        for visit in raw::walk(nodes) {
            match visit {
                Visit::Enter(node) => {
                    self.part(depth, Part::of(node), node.operands());
                    if node.blocks().next().is_some() {
                        self.part(depth + 1, Part::Block, &[]);
                        depth += 2;
                    }
                }
                Visit::Else(..) => self.part(depth - 1, Part::Block, &[]),
                Visit::Leave(node) => {
                    if node.blocks().nth(1).is_some_and(<[Node]>::is_empty) {
                        self.part(depth - 1, Part::Block, &[]);
                    }
                    depth -= 2;
                }
            }
        }
    }

    fn function(&mut self, id: usize, function: &'a Function) {
        let (name, generics, result) =
            (function.name().into(), function.generics().to_vec(), function.result());
        self.part(0, Part::Function { id, name, generics, result, is_padded: false }, &[]);
        for param in function.params() {
            let (name, passing, ty, rank) =
                (param.name().into(), param.passing(), param.data_type(), param.rank());
            self.part(1, Part::FnParam { name, passing, ty, rank }, &[]);
        }
        self.exprs = ExprWalk::default();
        self.block(1, function.body());
    }
}

fn fn_param(name: Ident, passing: Passing, ty: DataType, rank: u8) -> FnParam {
    match passing {
        Passing::Var => FnParam::var(name, ty),
        Passing::Read => FnParam::read(name, ty).with_rank(rank),
        Passing::ReadWrite => FnParam::read_write(name, ty).with_rank(rank),
        _ => FnParam::value(name, ty),
    }
}

fn padding() -> Node {
    let (name, inner) = ("padding".into(), Box::default());
    let array = Kind::Array { name, shared: false, element: DataType::U8, count: PADDING, inner };
    let array = raw::statement(array, Vec::new(), Vec::new());
    raw::statement(Kind::If, vec![Expr::bool(false)], vec![vec![array], Vec::new()])
}

impl Outline {
    /// Lists a program.
    pub fn of(program: &Program) -> Self {
        let functions = program.functions();
        let ids = functions.iter().map(|function| function.address()).zip(0..).collect();
        let mut lister = Lister { entries: Vec::new(), exprs: ExprWalk::default(), ids };
        for buffer in &program.buffers {
            let (name, binding, access, element) =
                (buffer.name().into(), buffer.binding(), buffer.access(), buffer.element());
            lister.part(
                0,
                Part::Buffer { name, binding, access, element },
                buffer.length().map_or(&[], std::slice::from_ref),
            );
        }
        for param in program.params() {
            lister.part(0, Part::Param { name: param.name().into(), ty: param.data_type() }, &[]);
        }
        program.threads().into_iter().for_each(|axes| lister.part(0, Part::Threads, axes));
        lister.block(0, program.body());
        functions.iter().enumerate().rev().for_each(|(id, function)| lister.function(id, function));
        let (workgroup_size, subgroup_size) = (program.workgroup_size, program.subgroup_size());
        Self {
            name: program.name().into(),
            workgroup_size,
            subgroup_size,
            floats: program.floats(),
            entries: lister.entries,
        }
    }

    /// One that is only for editing `entries`.
    pub(super) fn of_tree(entries: Tree) -> Self {
        Self { name: "".into(), workgroup_size: [1; 3], subgroup_size: None, floats: Floats::Exact, entries }
    }

    /// Builds the program that this lists.
    pub fn program(&self) -> Program {
        self.build().0
    }

    /// Also gives each function, by its `id`.
    fn build(&self) -> (Program, HashMap<usize, Function>) {
        let mut program = Program::wrapped(Vec::new(), self.workgroup_size, Vec::new()).with_name(&self.name);
        program = self
            .subgroup_size
            .into_iter()
            .fold(program, Program::with_subgroup_size)
            .with_floats(self.floats);
        let mut functions = HashMap::new();
        // What has been finished at each depth, for the parent that is open above it.
        let mut levels: Vec<Children> = Vec::new();
        for at in self.children_first() {
            let Entry { depth, part, .. } = self.entries[at].clone();
            levels.resize_with(depth + 2, Children::default);
            let Children { exprs, nodes, mut blocks, params } = std::mem::take(&mut levels[depth + 1]);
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
                Part::Function { id, name, generics, result, is_padded } => {
                    let body = is_padded.then(padding).into_iter().chain(blocks.into_iter().flatten());
                    functions.insert(id, Function::generic(name, generics, params, result, body.collect()));
                }
                Part::FnParam { name, passing, ty, rank } => {
                    siblings.params.push(fn_param(name, passing, ty, rank))
                }
                Part::Call(id, types) => {
                    siblings.exprs.push(Expr::call_with_types(&functions[&id], &types, exprs))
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
        (program, functions)
    }

    /// Every position, each after those of its children, and each function before its calls.
    fn children_first(&self) -> Vec<usize> {
        let roots = (0..self.entries.len()).filter(|&at| self.entries[at].depth == 0);
        let (functions, others): (Vec<usize>, Vec<usize>) =
            roots.partition(|&at| matches!(self.entries[at].part, Part::Function { .. }));
        let (mut order, mut open) = (Vec::with_capacity(self.entries.len()), Vec::new());
        for at in functions.into_iter().rev().chain(others).flat_map(|root| self.subtree(root)) {
            order.extend(open.drain(self.entries[at].depth..).rev());
            open.push(at);
        }
        order.extend(open.into_iter().rev());
        order
    }

    /// Takes out the functions that the kernel no longer calls.
    pub fn drop_unused_functions(&mut self) {
        let (mut called, mut is_used) = (HashSet::new(), true);
        self.entries.retain(|entry| {
            match entry.part {
                Part::Function { id, .. } => is_used = called.contains(&id),
                Part::Call(id, _) if is_used => drop(called.insert(id)),
                _ => {}
            }
            is_used
        });
    }

    /// The position and the result of the function with this `id`.
    pub fn function(&self, id: usize) -> Option<(usize, Option<DataType>)> {
        self.entries.iter().enumerate().rev().find_map(|(at, entry)| match entry.part {
            Part::Function { id: own, result, .. } if own == id => Some((at, result)),
            _ => None,
        })
    }

    /// The position of the root that `at` is within.
    pub fn root_of(&self, at: usize) -> usize {
        self.entries[..=at].iter().rposition(|entry| entry.depth == 0).unwrap_or_default()
    }

    /// The element type of the last array of this name before `at`.
    pub fn element_of(&self, array: &Ident, at: usize) -> Option<DataType> {
        match &self.entries[..at].iter().rfind(|entry| entry.part.declares() == Some(array))?.part {
            Part::Buffer { element, .. }
            | Part::FnParam { ty: element, .. }
            | Part::Statement(Kind::Array { element, .. }) => Some(*element),
            Part::Statement(Kind::Table(_, table)) => Some(table.element()),
            _ => None,
        }
    }

    /// A copy of the subtree at `at`.
    pub fn tree(&self, at: usize) -> Tree {
        self.entries[self.subtree(at)].to_vec()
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
        let (program, functions) = self.build();
        let (type_of, mut pending) =
            (raw::expression_types(&program)?, Vec::from_iter(raw::operands(&program)));
        pending.reverse();
        let types = self.entries.iter().map(|entry| {
            if let Part::Function { id, is_padded, .. } = entry.part {
                let nodes = functions[&id].body().iter().skip(is_padded.into()).flat_map(Node::walk);
                pending = nodes.flat_map(Node::operands).collect();
                pending.reverse();
            }
            let expr = entry.part.is_term().then(|| pending.pop())??;
            pending.extend(expr.operands().iter().rev().filter(|_| !matches!(entry.part, Part::Repeat(_))));
            // The verifier tells nothing of the header, or of what has no one type.
            Some(type_of(expr).unwrap_or(Type::U32))
        });
        Ok(types.collect())
    }

    /// Gives each entry its type.
    ///
    /// # Errors
    /// If the program is invalid.
    pub fn find_types(&mut self) -> Result<(), Error> {
        let types = self.types()?;
        self.entries.iter_mut().zip(types).for_each(|(entry, ty)| entry.ty = ty);
        Ok(())
    }
}
