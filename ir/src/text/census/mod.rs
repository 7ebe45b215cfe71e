//! Counts what the language limits, as the parser reads a long kernel and keeps no tree.
//!
//! A tree takes over 100 bytes for each term, so a text must be refused before its tree is built. The counts are
//! lower bounds: what is not listed here counts for nothing, and the verifier has the last word.

mod replays;

use rustc_hash::FxHashSet;

use super::cursor::Cursor;
use crate::error::{Error, ErrorKind};
use crate::expr::Head;
use crate::ident::Ident;
use crate::index::IndexVec;
use crate::limits::*;
use crate::location::Location;
use crate::node::{Kind, Node, Statement};
use crate::op::Op;
use crate::origin::{Origin, Source};
use crate::scopes::{Mark, Scopes};
use crate::types::DataType;
use replays::{Replays, ValueId};

crate::index_types! {
    struct LocalId;
}

struct Local {
    /// Using a constant is no operation.
    is_constant: bool,
    /// What it holds, if that is followed.
    value: Option<ValueId>,
}

/// A block that is open.
#[derive(Default)]
struct Block {
    scope: Mark,
    /// Where its parts of `Census::locals` and `Census::assigned` start.
    first_local: LocalId,
    first_assigned: usize,
    /// For an `else` block: what the first arm left in the variables that it assigned.
    outcomes: Vec<(LocalId, Option<ValueId>)>,
    is_region: bool,
    /// The `if`s and loops around its statements, and the most that there have been within it.
    nesting: u32,
    deepest: u32,
    /// Whether it is an `else` block with no statement yet.
    is_new_else: bool,
    /// Whether it is an `else` block whose one statement so far is an `if`, and so an arm that does not nest.
    has_lone_if: bool,
}

#[derive(Default)]
pub(super) struct Census {
    /// The limit that the kernel is past, which ends the reading.
    pub excess: Option<Error>,
    pub is_idle: bool,
    /// Whether the text may have labels, with which `&&` and `||` may need no block.
    may_share: bool,
    /// The start of the statement or the launch expression at hand.
    place: Origin,
    /// In the header, what the launch expression belongs to.
    owner: Option<Ident>,
    launch_terms: usize,
    statements: usize,
    steps: usize,
    steps_before_statement: usize,
    brackets: usize,
    private_bytes: u64,
    blocks: Vec<Block>,
    regions: Vec<Ident>,
    scopes: Scopes<Ident, LocalId>,
    locals: IndexVec<LocalId, Local>,
    /// Each assignment in the open blocks, with the value before it.
    assigned: Vec<(LocalId, Option<ValueId>)>,
    replays: Replays,
}

impl Census {
    pub fn new(may_share: bool) -> Box<Self> {
        Box::new(Self { may_share, ..Self::default() })
    }

    /// One that counts nothing, for a text that is read only for its faults of syntax.
    pub fn idle() -> Box<Self> {
        Box::new(Self { is_idle: true, ..Self::default() })
    }

    /// All the items of a file and of those that it uses share the limits that bound the size of trees.
    pub fn next_item(&self, place: Origin) -> Box<Self> {
        let Self { may_share, launch_terms, statements, steps, .. } = *self;
        Box::new(Self { may_share, launch_terms, statements, steps, place, ..Self::default() })
    }

    fn location(&self) -> Location {
        Location { regions: self.regions.clone(), ..(&self.place).into() }
    }

    fn check(&self, count: usize, what: &str, limit: usize) -> Result<(), Error> {
        if count > limit { Err(too_many(self.location(), what, limit)) } else { Ok(()) }
    }

    pub fn begin_launch_expression(&mut self, place: Origin, owner: &Ident) {
        (self.place, self.owner) = (place, Some(owner.bare()));
    }

    /// Brackets are no operations, so only a text can have too many.
    pub fn brackets(&mut self, opened: isize) -> Result<(), Error> {
        self.brackets = self.brackets.saturating_add_signed(opened);
        self.check(self.brackets, "brackets within each other", MAX_STEPS)
    }

    pub fn term(&mut self, head: &Head) -> Result<(), Error> {
        if let Some(owner) = &self.owner {
            self.launch_terms += 1;
            if self.launch_terms <= MAX_LAUNCH_TERMS {
                return Ok(());
            }
            let message = format!(
                "in a launch expression of `{owner}`: too many terms: the limit is {MAX_LAUNCH_TERMS}"
            );
            return Err(Error::new(ErrorKind::Header, &self.place, message));
        }
        self.steps += match head {
            Head::Name(name) => self.read(name).map_or(1, |local| usize::from(!local.is_constant)),
            Head::Apply(Op::LazyAnd | Op::LazyOr) if !self.may_share => 3,
            _ => 1,
        };
        self.check(self.steps, "operations", MAX_STEPS)
    }

    fn read(&mut self, name: &Ident) -> Option<&Local> {
        let local = &self.locals[*self.scopes.get(name)?];
        local.value.inspect(|&value| self.replays.note_use(value));
        Some(local)
    }

    pub fn begin_statement(&mut self, place: Origin, is_if: bool) -> Result<(), Error> {
        (self.place, self.owner, self.brackets) = (place, None, 0);
        self.steps += usize::from(self.blocks.last().is_some_and(|outer| outer.is_new_else));
        self.steps_before_statement = self.steps;
        self.statements += 1;
        self.check(self.statements, "statements", MAX_STATEMENTS)?;
        self.replays.begin_statement(self.blocks.last().is_none_or(|outer| outer.nesting == 0));
        let Some(outer) = self.blocks.last_mut() else { return Ok(()) };
        // An `if` that has a statement after it was no arm, and so all within it is one level deeper.
        outer.deepest += u32::from(outer.has_lone_if);
        outer.has_lone_if = std::mem::take(&mut outer.is_new_else) && is_if;
        let deepest = outer.deepest;
        self.check(deepest as usize, NESTED_BLOCKS, MAX_NESTING as usize)
    }

    /// The statement has been read, up to its first block if it has one.
    pub fn end_statement(&mut self, node: &Node) -> Result<(), Error> {
        if node.block(0).is_some() {
            self.open(node)?;
        }
        if let Node::Statement(statement) = node {
            self.statement(statement)?;
        }
        node.collective().inspect(|_| self.replays.end_phase());
        self.check(self.steps, "operations", MAX_STEPS)?;
        if self.steps + self.replays.steps > MAX_STEPS {
            Err(too_many_replays(self.location()))
        } else {
            Ok(())
        }
    }

    fn statement(&mut self, Statement { kind, operands, .. }: &Statement) -> Result<(), Error> {
        self.steps += match kind {
            // It reads the old value first, and applies its operator last.
            Kind::Assign { op: Some(_), .. } | Kind::Store { op: Some(_), .. } => 3,
            Kind::Assign { .. } | Kind::Store { .. } | Kind::Declare { mutable: true, .. } => 1,
            Kind::Break | Kind::Continue | Kind::Return | Kind::Barrier | Kind::Assert(_) => 1,
            Kind::While | Kind::Array { shared: false, .. } | Kind::StoreRun(..) | Kind::StoreTile(_) => 1,
            Kind::Print(_) => operands.len() + 1,
            // Its step is a constant, unless one is written.
            Kind::For(..) => 3 - operands.len(),
            _ => 0,
        };
        let (steps, mut value) = (self.steps - self.steps_before_statement, None);
        match kind {
            Kind::Declare { .. } => value = self.replays.define(steps),
            Kind::Assign { name, op, .. } => {
                op.and_then(|_| self.read(name));
                if let Some(&local) = self.scopes.get(name) {
                    let value = self.replays.define(steps);
                    self.assign(local, value);
                }
            }
            Kind::Array { shared: false, element, count, inner, .. } => {
                let size =
                    if matches!(element, DataType::Generic(_)) { 1 } else { element.size_bytes() as u64 };
                let bytes =
                    inner.iter().fold(u64::from(*count) * size, |all, &it| all.saturating_mul(it.into()));
                self.private_bytes = self.private_bytes.saturating_add(bytes);
                if self.private_bytes > MAX_PRIVATE_BYTES {
                    return Err(too_many_private_bytes(self.location(), self.private_bytes));
                }
            }
            Kind::Break | Kind::Continue | Kind::Return => self.replays.jump(),
            Kind::GridBarrier => self.replays.end_phase(),
            _ => {}
        }
        if let Some(name) = kind.declares() {
            let is_constant = !matches!(kind, Kind::Declare { mutable: true, .. });
            self.scopes.declare(name.bare(), Some(self.locals.push(Local { is_constant, value })));
        }
        Ok(())
    }

    fn open(&mut self, node: &Node) -> Result<(), Error> {
        let (mut nesting, is_arm) =
            self.blocks.last().map_or((0, false), |outer| (outer.nesting, outer.has_lone_if));
        let is_region = matches!(node, Node::Region { .. });
        nesting += u32::from(!is_region && !is_arm);
        self.check(nesting as usize, NESTED_BLOCKS, MAX_NESTING as usize)?;
        if let Node::Region { generator, .. } = node {
            self.check(self.regions.len() + 1, NESTED_REGIONS, MAX_REGION_NESTING as usize)?;
            self.regions.push(generator.bare());
        }
        self.steps += 2;
        self.blocks.push(Block { is_region, nesting, ..self.new_block() });
        Ok(())
    }

    fn new_block(&self) -> Block {
        let (first_local, first_assigned) = (self.locals.next_idx(), self.assigned.len());
        Block { scope: self.scopes.mark(), first_local, first_assigned, ..Block::default() }
    }

    fn assign(&mut self, local: LocalId, value: Option<ValueId>) {
        self.assigned.push((local, std::mem::replace(&mut self.locals[local].value, value)));
    }

    /// An `if` goes on to its `else`, which does not see what the first arm assigned.
    pub fn otherwise(&mut self) {
        let Some(&Block { first_local, first_assigned, nesting, .. }) = self.blocks.last() else { return };
        self.leave();
        let (mut seen, mut outcomes) = (FxHashSet::default(), Vec::new());
        for (local, before) in self.assigned.drain(first_assigned..) {
            if local < first_local && seen.insert(local) {
                outcomes.push((local, std::mem::replace(&mut self.locals[local].value, before)));
            }
        }
        self.blocks.push(Block { outcomes, nesting, is_new_else: true, ..self.new_block() });
    }

    pub fn leave(&mut self) {
        let Some(block) = self.blocks.pop() else { return };
        self.scopes.close(block.scope);
        for (local, outcome) in block.outcomes {
            let either = self.replays.join(self.locals[local].value, outcome);
            self.assign(local, either);
        }
        self.regions.pop_if(|_| block.is_region);
        if let Some(outer) = self.blocks.last_mut() {
            outer.deepest = outer.deepest.max(block.deepest).max(block.nesting);
        }
    }
}

/// The statements, the steps and the steps replayed that the census finds in a lone kernel, for the tests.
pub fn census_counts(text: &str) -> Option<[usize; 3]> {
    let mut cursor = Cursor::new(Source::new("k", text), text);
    cursor.census = Some(Census::new(text.contains('#')));
    cursor.tests().and_then(|_| cursor.gathering(Cursor::kernel)).ok()?;
    cursor.census.map(|census| [census.statements, census.steps, census.replays.steps])
}
