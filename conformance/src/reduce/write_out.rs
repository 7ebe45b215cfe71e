//! Writes calls and `if` expressions out as plain statements.
//!
//! The reducer inlines calls with this. The fuzzer holds the verifier to it, with which it shares no code:
//! every backend and the reference get their calls from the verifier, so they would all be wrong alike.

use std::collections::{HashMap, HashSet};

use twinlane::ir::internal::{Constant, Head, Kind, Literal, Op, Type, verify};
use twinlane::ir::{DataType, Error, Ident, Passing, Program};

use super::outline::{Entry, Outline, Part, Tree, tree};

/// The same kernel with no call and no `if` expression.
///
/// # Errors
/// If it is invalid, or passes a limit as it grows.
pub fn written_out(program: &Program) -> Result<Program, Error> {
    let mut outline = Outline::of(program);
    let kernel = |outline: &Outline| outline.subtree(outline.body());
    // Each round does one level of calls, whose types the one before could not know.
    while kernel(&outline).any(|at| is_flow(&outline.entries[at].part)) {
        outline.find_types()?;
        let (mut names, mut at) = (Names::apart_from(&outline), outline.body() + 1);
        while outline.entries.get(at).is_some_and(|entry| entry.depth > 0) {
            at += usize::from(!peel(&mut outline, at, &mut names));
        }
    }
    let plain = outline.program();
    verify(&plain).map(|_| plain)
}

/// Writes out what the statement at `at` has in its own operands. The outline must have its types.
pub(super) fn write_out_statement(outline: &mut Outline, mut at: usize) {
    let (mut names, after) = (Names::apart_from(outline), outline.entries.len() - outline.subtree(at).end);
    while at < outline.entries.len() - after {
        at += usize::from(!peel(outline, at, &mut names));
    }
}

fn is_flow(part: &Part) -> bool {
    matches!(part, Part::Call(..) | Part::Term(Head::If))
}

/// Whether a statement has a call or an `if` in its operands. What has just been inlined has no types, and waits.
pub(super) fn has_flow(outline: &Outline, at: usize) -> bool {
    let operands = outline.entries[at + 1..].iter().take_while(|entry| entry.part.is_term());
    matches!(outline.entries[at].part, Part::Statement(_))
        && operands.into_iter().any(|entry| entry.ty.is_some() && is_flow(&entry.part))
}

/// Gives out names that the outline does not have.
struct Names {
    taken: HashSet<Ident>,
    next: usize,
}

impl Names {
    fn apart_from(outline: &Outline) -> Self {
        Self {
            taken: outline.entries.iter().filter_map(|entry| entry.part.declares()).cloned().collect(),
            next: 0,
        }
    }

    fn fresh(&mut self) -> Ident {
        loop {
            self.next += 1;
            let name = Ident::from(format!("t{}", self.next));
            if !self.taken.contains(&name) {
                return name;
            }
        }
    }
}

/// Takes one layer off the operands of the statement at `at`, if they have flow, into statements before it.
fn peel(outline: &mut Outline, at: usize, names: &mut Names) -> bool {
    let Part::Statement(kind) = &outline.entries[at].part else { return false };
    if !has_flow(outline, at) {
        return false;
    }
    let mut writer = Writer { outline, names, statements: Vec::new() };
    writer.statement(kind.clone(), &outline.children(at));
    let statements = writer.statements;
    outline.replace(at, &statements);
    true
}

struct Writer<'a> {
    outline: &'a Outline,
    names: &'a mut Names,
    statements: Vec<Entry>,
}

impl Writer<'_> {
    fn statement(&mut self, kind: Kind, children: &[usize]) {
        let (kind, children) = match (kind, children) {
            (Kind::Discard, &[operand]) => return drop(self.value(operand)),
            (Kind::While, &[condition, body]) => {
                let leave = block([statement(Kind::Break, [])]);
                let test = statement(Kind::If, [self.outline.tree(condition), block([]), leave]);
                let body = self.outline.children(body).into_iter().map(|at| self.outline.tree(at));
                (Kind::While, vec![flag(true), block([test].into_iter().chain(body))])
            }
            (Kind::Assign { name: target, op: Some(op), part }, &[value]) => {
                let value = self.combined(name(&target), part, op, value);
                (Kind::Assign { name: target, op: None, part }, vec![value])
            }
            (Kind::Store { array, op: Some(op), part }, &[index, value]) => {
                let index = self.kept(index);
                let value = self.combined(term(Head::Load(array.clone()), [index.clone()]), part, op, value);
                (Kind::Store { array, op: None, part }, vec![index, value])
            }
            (kind, _) => (kind, children.iter().map(|&child| self.operand(child)).collect()),
        };
        self.statements.extend(statement(kind, children));
    }

    fn operand(&mut self, at: usize) -> Tree {
        match self.outline.entries[at].part {
            Part::Block => self.outline.tree(at),
            _ => self.value(at),
        }
    }

    /// What a compound assignment stores. The old value is read first.
    fn combined(&mut self, old: Tree, part: Option<u8>, op: Op, value: usize) -> Tree {
        let old =
            self.declare(false, None, part.into_iter().fold(old, |old, part| term(Head::Part(part), [old])));
        term(Head::Apply(op), [name(&old), self.value(value)])
    }

    fn declare(&mut self, mutable: bool, ty: Option<Type>, value: Tree) -> Ident {
        let name = self.names.fresh();
        let kind = Kind::Declare { name: name.clone(), mutable, ty: ty.map(DataType::from) };
        self.statements.extend(statement(kind, [value]));
        name
    }

    /// Evaluates the term at `at` as it is, and gives what stands for it from now on.
    fn kept(&mut self, at: usize) -> Tree {
        let Entry { part, ty, .. } = &self.outline.entries[at];
        match part {
            Part::Term(Head::Literal(_)) => self.outline.tree(at),
            Part::Term(Head::Indices) => term(Head::Indices, self.kept_operands(at)),
            _ => name(&self.declare(false, *ty, self.outline.tree(at))),
        }
    }

    fn kept_operands(&mut self, at: usize) -> Vec<Tree> {
        self.outline.children(at).into_iter().map(|operand| self.kept(operand)).collect()
    }

    /// As `kept`, but with the term's own layer taken off.
    fn value(&mut self, at: usize) -> Tree {
        let (outline, entry) = (self.outline, &self.outline.entries[at]);
        if !outline.subtree(at).any(|inner| is_flow(&outline.entries[inner].part)) {
            return self.kept(at);
        }
        let ty = entry.ty.unwrap_or(Type::U32);
        let operand = |position: usize| outline.tree(outline.children(at)[position]);
        match &entry.part {
            Part::Term(Head::If) => self.choice(ty, operand(0), [operand(1), operand(2)]),
            Part::Term(Head::Apply(Op::LazyAnd)) => self.choice(ty, operand(0), [operand(1), flag(false)]),
            Part::Term(Head::Apply(Op::LazyOr)) => self.choice(ty, operand(0), [flag(true), operand(1)]),
            Part::Term(Head::Indices) => self.kept(at),
            Part::Call(id, types) => self.call(at, *id, types),
            part => {
                let value = tree(part.clone(), self.kept_operands(at));
                name(&self.declare(false, Some(ty), value))
            }
        }
    }

    fn choice(&mut self, ty: Type, condition: Tree, arms: [Tree; 2]) -> Tree {
        let result = self.declare(true, None, repeated(ty, 0));
        let [then, otherwise] = arms.map(|arm| block([assign(&result, arm)]));
        self.statements.extend(statement(Kind::If, [condition, then, otherwise]));
        name(&result)
    }

    fn call(&mut self, at: usize, id: usize, types: &[DataType]) -> Tree {
        let outline = self.outline;
        let Some((function, result)) = outline.function(id) else { return flag(false) };
        let mut children = outline.children(function);
        let mut body = Outline::of_tree(children.pop().map(|body| outline.tree(body)).unwrap_or_default());
        let mut types: HashMap<DataType, DataType> =
            (0..).map(DataType::Generic).zip(types.iter().copied()).collect();
        let (mut renamings, mut places) = (HashMap::new(), Vec::new());
        for (param, argument) in children.into_iter().zip(outline.children(at)) {
            let Part::FnParam { name: param, passing, ty, .. } = &outline.entries[param].part else {
                continue;
            };
            let (given, renamed) = match (passing, &outline.entries[argument]) {
                (Passing::Read | Passing::ReadWrite, Entry { part: Part::Term(Head::Name(array)), .. }) => {
                    (outline.element_of(array, at), array.clone())
                }
                (Passing::Var, entry) => {
                    let variable = self.names.fresh();
                    places.push((self.place(argument), variable.clone()));
                    (entry.ty.map(DataType::from), variable)
                }
                (_, entry) => {
                    (entry.ty.map(DataType::from), self.declare(false, entry.ty, outline.tree(argument)))
                }
            };
            if let (DataType::Generic(_), Some(given)) = (ty.lane(), given) {
                types.entry(ty.lane()).or_insert(if *ty == ty.lane() { given } else { given.lane() });
            }
            renamings.insert(param.clone(), renamed);
        }
        for (place, variable) in &places {
            let kind = Kind::Declare { name: variable.clone(), mutable: true, ty: None };
            self.statements.extend(statement(kind, [place.read()]));
        }
        for Entry { part, ty, .. } in &mut body.entries {
            *ty = None;
            part.substitute(|ty| match (ty, types.get(&ty.lane()).copied()) {
                (DataType::Tile(tile), Some(element)) => {
                    DataType::tile(element, tile.rows(), tile.columns()).unwrap_or(ty)
                }
                (_, given) => given.unwrap_or(ty),
            });
            for name in part.names_mut() {
                *name = renamings.entry(name.clone()).or_insert_with(|| self.names.fresh()).clone();
            }
        }
        let ty = result.and(outline.entries[at].ty).unwrap_or(Type::BOOL);
        let (result, has_returned) =
            (self.declare(true, None, repeated(ty, 0)), self.declare(true, None, flag(false)));
        remove_returns(&mut body, &result, &has_returned);
        self.statements
            .extend(tree(Part::Region { generator: "call".into(), source_region: None }, [body.entries]));
        self.statements.extend(places.into_iter().flat_map(|(place, variable)| place.write(name(&variable))));
        name(&result)
    }

    /// Evaluates the indices of a `var` argument.
    fn place(&mut self, at: usize) -> Place {
        let part =
            if let Part::Term(Head::Part(part)) = self.outline.entries[at].part { Some(part) } else { None };
        let at = at + usize::from(part.is_some());
        let root = self.outline.entries[at].part.uses().pop().unwrap_or_else(|| "".into());
        Place { root, index: self.kept_operands(at).pop(), part }
    }
}

/// A variable, an element, or a part of either.
struct Place {
    root: Ident,
    index: Option<Tree>,
    part: Option<u8>,
}

impl Place {
    fn read(&self) -> Tree {
        let head = if self.index.is_some() { Head::Load } else { Head::Name };
        let whole = term(head(self.root.clone()), self.index.clone());
        self.part.into_iter().fold(whole, |whole, part| term(Head::Part(part), [whole]))
    }

    fn write(self, value: Tree) -> Tree {
        let Self { root, index, part } = self;
        match index {
            Some(index) => statement(Kind::Store { array: root, op: None, part }, [index, value]),
            None => statement(Kind::Assign { name: root, op: None, part }, [value]),
        }
    }
}

/// Makes each `return` set `result` and `has_returned`, and makes all that follows it wait on the latter.
fn remove_returns(body: &mut Outline, result: &Ident, has_returned: &Ident) {
    let is_loop = |part: &Part| matches!(part, Part::Statement(Kind::For(..) | Kind::While));
    let is_return = |part: &Part| matches!(part, Part::Statement(Kind::Return));
    let leaves = |&at: &usize| {
        !matches!(body.entries[at].part, Part::Block)
            && body.subtree(at).any(|inner| is_return(&body.entries[inner].part))
    };
    let leavers: Vec<usize> = (0..body.entries.len()).filter(leaves).collect();
    let is_in_loop = |at: usize| {
        leavers.iter().any(|&outer| {
            outer < at && is_loop(&body.entries[outer].part) && body.subtree(outer).contains(&at)
        })
    };
    let leavers: Vec<(usize, bool)> = leavers.iter().map(|&at| (at, is_in_loop(at))).collect();
    for (at, is_in_loop) in leavers.into_iter().rev() {
        let (Entry { depth, part, .. }, end) = (body.entries[at].clone(), body.subtree(at).end);
        let rest = end..end + body.entries[end..].iter().take_while(|entry| entry.depth >= depth).count();
        let if_returned = |then, otherwise| {
            let test = statement(Kind::If, [name(has_returned), then, otherwise]);
            test.into_iter().map(|entry| Entry { depth: entry.depth + depth, ..entry })
        };
        if is_in_loop && is_loop(&part) {
            body.entries.splice(end..end, if_returned(block([statement(Kind::Break, [])]), block([])));
        } else if !is_in_loop && !rest.is_empty() {
            let guarded = if_returned(block([]), block([body.entries[rest.clone()].to_vec()]));
            body.entries.splice(rest, guarded);
        }
        if is_return(&part) {
            let value = (end > at + 1).then(|| assign(result, body.tree(at + 1)));
            let leave = is_in_loop.then(|| statement(Kind::Break, []));
            body.replace(
                at,
                &[value, Some(assign(has_returned, flag(true))), leave]
                    .map(Option::unwrap_or_default)
                    .concat(),
            );
        }
    }
}

pub(super) fn term(head: Head, operands: impl IntoIterator<Item = Tree>) -> Tree {
    tree(Part::Term(head), operands)
}

pub(super) fn statement(kind: Kind, children: impl IntoIterator<Item = Tree>) -> Tree {
    tree(Part::Statement(kind), children)
}

fn block(statements: impl IntoIterator<Item = Tree>) -> Tree {
    tree(Part::Block, statements)
}

fn name(name: &Ident) -> Tree {
    term(Head::Name(name.clone()), [])
}

fn assign(name: &Ident, value: Tree) -> Tree {
    statement(Kind::Assign { name: name.clone(), op: None, part: None }, [value])
}

fn flag(value: bool) -> Tree {
    repeated(Type::BOOL, value.into())
}

/// A literal, or a vector or a tile of one.
pub(super) fn repeated(ty: Type, bits: u64) -> Tree {
    let literal = term(Head::Literal(Literal::Typed(Constant { ty: ty.widened().lane(), bits })), []);
    if ty.is_scalar() { literal } else { term(Head::Construct(ty.into()), [literal]) }
}
