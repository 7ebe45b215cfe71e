//! Removes what no effect depends on: values, joins, private arrays, calls, and whole branches and `for`s.

use twinlane_ir::internal::{Effects, Few, IndexVec, Space};

use crate::module::{Function, Globals, Inst, Opcode, Value};

/// What marks out a block, which stays only if something in it does. Any other effect keeps its instruction.
const STRUCTURE: Effects = Effects::OPENS.union(Effects::CLOSES).union(Effects::LOOPS).union(Effects::MARKS);

/// What an instruction needs besides its operands. Where it needs nothing, it names itself.
#[derive(Clone, Copy)]
struct Node {
    /// The `If` or loop around it.
    parent: Value,
    /// The next in a list that lives or dies as a whole: the writes of a join or of a private array,
    /// the exits of a loop, or a call with all that it passes and receives. In the end, where the instruction has moved to.
    next: Value,
    is_live: bool,
}

struct Liveness {
    nodes: IndexVec<Value, Node>,
    /// The start of the list of each join, and then of each array. It is empty until there is one.
    lists: Few<Option<Value>, 12>,
    /// Instructions that came alive after the walk backwards had passed them.
    late: Few<Value>,
}

/// Runs the pass on one function.
pub fn run(function: &mut Function, globals: &mut Globals<'_>) {
    let nodes = IndexVec::with_capacity(function.insts().len());
    let mut liveness = Liveness { nodes, lists: Few::new(), late: Few::new() };
    liveness.find_effects(function, globals);
    if !globals.routines.is_empty() {
        liveness.find_calls(function, globals);
    }
    for (position, inst) in function.iter().rev() {
        let Node { parent, is_live, .. } = liveness.nodes[position];
        if is_live && inst.can_move() {
            liveness.nodes[parent].is_live = true;
            inst.for_each_operand(|operand| liveness.nodes[operand].is_live = true);
        } else if is_live {
            liveness.follow(function, globals, position, position);
            while let Some(value) = liveness.late.pop() {
                liveness.follow(function, globals, value, position);
            }
        }
    }
    sweep(function, liveness.nodes);
}

/// The list of the writes that `inst` may read, or is one of.
fn list_of(function: &Function, inst: &Inst) -> Option<usize> {
    let join = inst.join().map(|join| join.index());
    join.or_else(|| Some(function.joins.len() + inst.opcode().array()?.index()))
}

impl Liveness {
    /// Fills in the tables, and marks the instructions that are needed for their own sake.
    fn find_effects(&mut self, function: &Function, globals: &Globals<'_>) {
        let mut block = None;
        for (value, inst) in function.iter() {
            self.nodes.push(Node { parent: block.unwrap_or(value), next: value, is_live: false });
            if inst.is_pure() {
                continue;
            }
            let is_private =
                || inst.opcode().array().is_some_and(|array| globals.space(array) == Space::Private);
            let is_local = inst.has(Effects::WRITES_JOIN) || (inst.has(Effects::WRITES) && is_private());
            if let Some(list) = list_of(function, inst).filter(|_| is_local) {
                if self.lists.is_empty() {
                    self.lists = Few::from_elem(None, function.joins.len() + globals.arrays.len());
                }
                self.nodes[value].next = self.lists[list].replace(value).unwrap_or(value);
            } else if inst.has(Effects::LEAVES_LOOP) {
                let mut blocks = std::iter::successors(block, |&inner| self.outer(inner));
                if let Some(left) = blocks.find(|&it| function[it].has(Effects::LOOPS)) {
                    self.nodes[value].next = std::mem::replace(&mut self.nodes[left].next, value);
                }
            } else {
                self.nodes[value].is_live = inst.has(!STRUCTURE);
            }
            match inst.nesting() {
                1 => block = Some(value),
                -1 => block = block.and_then(|inner| self.outer(inner)),
                _ => {}
            }
        }
    }

    /// Corrects that for what passes between routines. Each row becomes a ring.
    fn find_calls(&mut self, function: &Function, globals: &Globals<'_>) {
        let declared = function.routine.map(|id| &globals.routines[id].declared);
        let is_callers = |array| declared.is_some_and(|own| own.binary_search(&array).is_err());
        let (mut first_pass, mut ring) = (None, Value::default());
        for (value, inst) in function.iter() {
            self.nodes[value].is_live = match inst.opcode() {
                Opcode::Pass => {
                    ring = *first_pass.get_or_insert(value);
                    false
                }
                Opcode::CallRoutine(..) | Opcode::Return => {
                    ring = first_pass.take().unwrap_or(value);
                    inst.has(Effects::WRITES | Effects::SYNCHRONISES | Effects::STOPS)
                }
                Opcode::Receive => false,
                opcode => {
                    let is_seen = inst.has(Effects::WRITES) && opcode.array().is_some_and(is_callers);
                    self.nodes[value].is_live |= is_seen || opcode == Opcode::Parameter;
                    continue;
                }
            };
            self.nodes[value].next = std::mem::replace(&mut self.nodes[ring].next, value);
        }
    }

    fn outer(&self, block: Value) -> Option<Value> {
        Some(self.nodes[block].parent).filter(|&outer| outer != block)
    }

    /// Marks all that `value` needs, with the walk at `position`.
    fn follow(&mut self, function: &Function, globals: &Globals<'_>, value: Value, position: Value) {
        let (inst, Node { parent, next, .. }) = (&function[value], self.nodes[value]);
        let reads = !self.lists.is_empty() && inst.has(Effects::READS | Effects::READS_JOIN);
        let writes = reads.then(|| self.lists[list_of(function, inst)?]).flatten();
        let mut mark = |needed: Value| {
            if !std::mem::replace(&mut self.nodes[needed].is_live, true) && needed > position {
                self.late.push(needed);
            }
        };
        inst.for_each_operand(&mut mark);
        [parent, next, writes.unwrap_or(value)].into_iter().for_each(&mut mark);
        // Even an array that a routine only writes must be declared.
        if let Opcode::CallRoutine(_, id) = inst.opcode() {
            let lists =
                globals.routines[id].arrays.iter().map(|(array, _)| function.joins.len() + array.index());
            lists.filter_map(|list| *self.lists.get(list)?).for_each(mark);
        }
    }
}

/// Moves the live instructions up.
fn sweep(function: &mut Function, mut nodes: IndexVec<Value, Node>) {
    let (insts, mut end) = (function.insts_mut(), Value::new(0));
    for value in insts.indices() {
        let Node { parent, mut is_live, .. } = nodes[value];
        if insts[value].has(Effects::CLOSES | Effects::MARKS) {
            is_live = parent == value || nodes[parent].is_live;
            // An `else` with nothing left in it goes too.
            if is_live && insts[value].nesting() < 0 && matches!(insts[end - 1].opcode(), Opcode::Else) {
                end -= 1;
            }
        }
        nodes[value].next = end;
        if is_live && end < value {
            insts[end] = insts[value];
            insts[end].map_operands(|operand| nodes[operand].next);
        }
        end += usize::from(is_live);
    }
    function.truncate(end);
}
