//! What only the source shows, since the verifier writes it out.

use twinlane::ir::internal::{Head, Kind, Op};
use twinlane::ir::{Function, Passing, Program};

use crate::reduce::outline::{Outline, Part};

/// A part, with those that it is within, the outermost first.
struct Site<'a> {
    part: &'a Part,
    around: &'a [&'a Part],
    /// For each of those, whether this is in its first child.
    is_first: &'a [bool],
    /// The function that it calls.
    callee: Option<&'a Function>,
    arguments: &'a [&'a Part],
}

impl Site<'_> {
    fn is_within(&self, is_it: fn(&Part) -> bool) -> bool {
        self.around.iter().any(|part| is_it(part))
    }

    /// Whether it is in such a term, and not in that term's condition.
    fn is_guarded(&self, is_it: fn(&Part) -> bool) -> bool {
        self.around.iter().zip(self.is_first).any(|(part, is_first)| is_it(part) && !is_first)
    }

    fn is_in_function(&self) -> bool {
        matches!(self.around.first(), Some(Part::Function { .. }))
    }

    /// Whether it is in the operands of such a statement.
    fn is_operand_of(&self, wanted: &Kind) -> bool {
        matches!(self.around.iter().rfind(|part| !part.is_term()), Some(Part::Statement(kind)) if kind == wanted)
    }

    /// Whether it is a call with such a `var` argument.
    fn writes_back(&self, is_it: fn(&Head) -> bool) -> bool {
        let params = self.callee.into_iter().flat_map(Function::params);
        let mut variables = params.zip(self.arguments).filter(|(param, _)| param.passing() == Passing::Var);
        variables.any(|(_, argument)| matches!(argument, Part::Term(head) if is_it(head)))
    }

    fn takes(&self, passing: Passing) -> bool {
        self.callee.is_some_and(|callee| callee.params().iter().any(|param| param.passing() == passing))
    }
}

type Detector = fn(&Site<'_>) -> bool;

const CONSTRUCTS: &[(&str, Detector)] = &[
    ("call that is inlined", |site| site.callee.is_some_and(Function::is_small)),
    ("call of a routine", |site| site.callee.is_some_and(|callee| !callee.is_small())),
    ("generic function", |site| site.callee.is_some_and(|callee| !callee.generics().is_empty())),
    ("generic routine", |site| site.callee.is_some_and(|it| !it.generics().is_empty() && !it.is_small())),
    ("call that names a type", |site| matches!(site.part, Part::Call(_, types) if !types.is_empty())),
    ("var parameter", |site| site.takes(Passing::Var)),
    ("read parameter", |site| site.takes(Passing::Read)),
    ("read_write parameter", |site| site.takes(Passing::ReadWrite)),
    ("parameter of several dimensions", |site| matches!(site.part, Part::FnParam { rank: 2.., .. })),
    ("element as a var argument", |site| site.writes_back(|head| matches!(head, Head::Load(_)))),
    ("part as a var argument", |site| site.writes_back(|head| matches!(head, Head::Part(_)))),
    ("call as a statement", |site| site.callee.is_some() && site.is_operand_of(&Kind::Discard)),
    ("call in a function", |site| site.callee.is_some() && site.is_in_function()),
    ("call in an argument", |site| {
        site.callee.is_some() && site.is_within(|part| matches!(part, Part::Call(..)))
    }),
    ("call in an if's condition", |site| site.callee.is_some() && site.is_operand_of(&Kind::If)),
    ("call in a while's condition", |site| site.callee.is_some() && site.is_operand_of(&Kind::While)),
    ("call behind && or ||", |site| site.callee.is_some() && site.is_guarded(is_lazy)),
    ("return from a loop in a function", |site| {
        matches!(site.part, Part::Statement(Kind::Return))
            && site.is_in_function()
            && site.is_within(|part| matches!(part, Part::Statement(Kind::For(..) | Kind::While)))
    }),
    ("barrier in a function", |site| {
        matches!(site.part, Part::Statement(Kind::Barrier)) && site.is_in_function()
    }),
    ("group operation in a function", |site| {
        matches!(site.part, Part::Term(Head::Apply(op)) if op.is_group()) && site.is_in_function()
    }),
    ("if expression", |site| is_choice(site.part)),
    ("atomic in an arm", |site| {
        matches!(site.part, Part::Term(Head::Atomic(..))) && site.is_guarded(is_choice)
    }),
    ("call in an arm", |site| site.callee.is_some() && site.is_guarded(is_choice)),
    ("dot", |site| matches!(site.part, Part::Term(Head::Apply(Op::Dot)))),
    ("load2", |site| matches!(site.part, Part::Term(Head::LoadRun(_, 2)))),
    ("load4", |site| matches!(site.part, Part::Term(Head::LoadRun(_, 4)))),
    ("store2", |site| matches!(site.part, Part::Statement(Kind::StoreRun(_, 2)))),
    ("store4", |site| matches!(site.part, Part::Statement(Kind::StoreRun(_, 4)))),
    ("part", |site| matches!(site.part, Part::Term(Head::Part(_)))),
    ("assignment to a part", |site| matches!(site.part, Part::Statement(Kind::Assign { part: Some(_), .. }))),
    ("store to a part", |site| matches!(site.part, Part::Statement(Kind::Store { part: Some(_), .. }))),
];

fn is_lazy(part: &Part) -> bool {
    matches!(part, Part::Term(Head::Apply(Op::LazyAnd | Op::LazyOr)))
}

fn is_choice(part: &Part) -> bool {
    matches!(part, Part::Term(Head::If))
}

/// The name of everything that `constructs_in` may find.
pub(super) fn constructs() -> impl Iterator<Item = &'static str> {
    CONSTRUCTS.iter().map(|&(name, _)| name)
}

pub(super) fn constructs_in(program: &Program) -> Vec<&'static str> {
    let (outline, functions) = (Outline::of(program), program.functions());
    let (mut around, mut firsts, mut found) = (Vec::new(), Vec::new(), Vec::new());
    for (at, entry) in outline.entries.iter().enumerate() {
        firsts.truncate(entry.depth.saturating_sub(1));
        firsts.extend((entry.depth > 0).then_some(around.len() == entry.depth));
        around.truncate(entry.depth);
        let callee = if let Part::Call(id, _) = entry.part { Some(functions[id]) } else { None };
        let arguments = callee.into_iter().flat_map(|_| outline.children(at));
        let arguments: &Vec<&Part> = &arguments.map(|at| &outline.entries[at].part).collect();
        let site = Site { part: &entry.part, around: &around, is_first: &firsts, callee, arguments };
        // Most parts are these, and none is asked about.
        if !matches!(entry.part, Part::Term(Head::Literal(_) | Head::Name(_) | Head::Builtin(_))) {
            found.extend(CONSTRUCTS.iter().filter(|(_, is_it)| is_it(&site)).map(|&(name, _)| name));
        }
        around.push(&entry.part);
    }
    found
}
