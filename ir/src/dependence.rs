//! The graph of what each step depends on, through values, variables and control.
//!
//! Uniformity and the values that cross a grid-wide point are both searches in it.

use rustc_hash::FxHashMap;

use crate::effects::Effects;
use crate::index::{ArrayId, IndexSlice, IndexVec, StepId, VariableId, each, table};
use crate::step::Step;
use crate::verified::{Listing, Routine};

crate::index_types! {
    /// A step, or past the steps, a point where several dependences join.
    pub(crate) struct NodeId;
    struct EdgeId;
}

impl NodeId {
    pub const NONE: Self = Self::from_raw_unchecked(u32::MAX);

    /// The step that this node is, unless it is a join.
    pub fn step(self, listing: &Listing) -> Option<StepId> {
        (self < listing.steps.len()).then(|| StepId::from_foreign(self))
    }
}

impl From<StepId> for NodeId {
    fn from(step: StepId) -> Self {
        Self::from_foreign(step)
    }
}

const NO_EDGE: EdgeId = EdgeId::from_raw_unchecked(u32::MAX);

pub(crate) struct Graph {
    /// For each node, its latest edge.
    heads: IndexVec<NodeId, EdgeId>,
    /// Each edge's target, and the edge before it from the same node.
    edges: IndexVec<EdgeId, (NodeId, EdgeId)>,
    /// For each step, what decides whether it is reached.
    pub control: IndexVec<StepId, NodeId>,
}

impl Graph {
    pub fn of(listing: &Listing) -> Self {
        let steps = &listing.steps;
        let mut graph = Self {
            heads: IndexVec::with_capacity(steps.len() * 2),
            edges: IndexVec::with_capacity(steps.len() * 3),
            control: IndexVec::with_capacity(steps.len()),
        };
        graph.heads.resize(steps.len(), NO_EDGE);
        let start = graph.join([]);
        let mut tracer = Tracer {
            listing,
            steps,
            graph,
            control: start,
            is_reached: true,
            versions: table(NodeId::NONE, listing.variables.len()),
            changes: Vec::new(),
            history: Vec::new(),
            clears: table(NodeId::NONE, listing.arrays.len()),
            open: Vec::new(),
        };
        let kernel =
            StepId::new(0)..listing.routines.first().map_or(steps.next_idx(), |first| first.steps.start);
        for body in [kernel].into_iter().chain(listing.routines.iter().map(|routine| routine.steps.clone())) {
            (tracer.control, tracer.is_reached) = (start, true);
            each(body).for_each(|id| tracer.step(id));
        }
        tracer.graph
    }

    pub fn node_count(&self) -> usize {
        self.heads.len()
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.heads.indices()
    }

    pub fn dependences(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let edge = |id: EdgeId| self.edges.get(id);
        std::iter::successors(edge(self.heads[node]), move |(_, before)| edge(*before)).map(|(to, _)| *to)
    }

    #[inline]
    fn link(&mut self, from: NodeId, to: NodeId) {
        if to != NodeId::NONE {
            let head = &mut self.heads[from];
            *head = self.edges.push((to, *head));
        }
    }

    fn join(&mut self, targets: impl IntoIterator<Item = NodeId>) -> NodeId {
        let node = self.heads.push(NO_EDGE);
        targets.into_iter().for_each(|target| self.link(node, target));
        node
    }
}

struct Tracer<'a> {
    listing: &'a Listing,
    steps: &'a IndexSlice<StepId, [Step]>,
    graph: Graph,
    control: NodeId,
    /// False after a `break`, `continue` or `return`, whose variables then don't reach the block's end.
    is_reached: bool,
    /// The node that each variable's value comes from.
    versions: IndexVec<VariableId, NodeId>,
    /// Each change to `versions` in the open blocks, with the version before it.
    changes: Vec<(VariableId, NodeId)>,
    /// The variable of every change to `versions` so far, those that undo one included.
    history: Vec<VariableId>,
    /// Each private array's declaration.
    clears: IndexVec<ArrayId, NodeId>,
    open: Vec<Open>,
}

struct Open {
    step: NodeId,
    outer_control: NodeId,
    was_reached: bool,
    first_change: usize,
    /// The control at each `return` inside.
    returns: Vec<NodeId>,
    /// For an `if`: the versions at the end of each arm that is done and can be left by its end.
    arms: Vec<FxHashMap<VariableId, NodeId>>,
    has_else: bool,
    /// For a loop: each outer variable that it writes, in order, with its versions at the head and after.
    carried: Option<Vec<(VariableId, NodeId, NodeId)>>,
    /// For a loop: how long the history was at its last jump to the head, and at its last jump out.
    jumped_at: [usize; 2],
}

impl Tracer<'_> {
    fn step(&mut self, id: StepId) {
        let (step, node) = (self.steps[id], NodeId::from(id));
        self.graph.control.push(self.control);
        self.graph.link(node, self.control);
        step.operands().for_each(|operand| self.graph.link(node, operand.into()));
        if let Some((array, ..)) = step.access() {
            self.graph.link(node, self.clears[array]);
        }
        match step {
            Step::Read(variable) => self.graph.link(node, self.versions[variable]),
            Step::Write { variable, .. } => self.set(variable, node),
            Step::Clear(array) => self.clears[array] = node,
            // A call stands or falls with its rows of arguments and results.
            Step::Call(routine) => {
                let Routine { parameters, results, .. } = &self.listing.routines[routine];
                each(id - parameters.len()..id).for_each(|pass| self.graph.link(node, pass.into()));
                for receive in each(id + 1..id + 1 + results.len()).map(NodeId::from) {
                    self.graph.link(node, receive);
                    self.graph.link(receive, node);
                }
                self.listing.arrays_of(step).for_each(|array| self.graph.link(node, self.clears[array]));
            }
            Step::Lazy { .. } | Step::If { .. } | Step::For { .. } | Step::Loop => self.enter(id),
            Step::While { .. } => self.jump(node, true),
            Step::Break | Step::Continue => {
                self.jump(node, step == Step::Break);
                self.is_reached = false;
            }
            Step::Return => {
                self.returned(node);
                self.is_reached = false;
            }
            Step::Else | Step::End => {
                let Some(mut open) = self.open.pop() else { return };
                self.end_arm(&mut open);
                if step == Step::Else {
                    self.control = open.step;
                    self.open.push(Open { has_else: true, ..open });
                } else {
                    self.leave(open);
                }
            }
            _ => debug_assert!(
                !step.opens_block()
                    && !step
                        .effects()
                        .intersects(Effects::READS_JOIN | Effects::WRITES_JOIN | Effects::JUMPS),
                "what {step:?} does to variables or control is not traced"
            ),
        }
    }

    fn set(&mut self, variable: VariableId, version: NodeId) {
        self.history.push(variable);
        self.changes.push((variable, std::mem::replace(&mut self.versions[variable], version)));
    }

    fn enter(&mut self, id: StepId) {
        let is_loop = self.steps[id].effects().intersects(Effects::LOOPS);
        let first_change = self.changes.len();
        let carried = is_loop.then(|| self.carry(id));
        self.open.push(Open {
            step: id.into(),
            outer_control: std::mem::replace(&mut self.control, id.into()),
            was_reached: self.is_reached,
            first_change,
            returns: Vec::new(),
            arms: Vec::new(),
            has_else: false,
            carried,
            jumped_at: [self.history.len(); 2],
        });
    }

    /// Gives each outer variable that the loop at `id` writes a version at the loop's head.
    fn carry(&mut self, id: StepId) -> Vec<(VariableId, NodeId, NodeId)> {
        let first_new = self.graph.heads.next_idx();
        let mut carried = Vec::new();
        let mut depth = 0;
        for step in &self.steps[id..] {
            depth += i32::from(step.opens_block()) - i32::from(*step == Step::End);
            match *step {
                _ if depth == 0 => break,
                Step::Write { variable, .. } if self.versions[variable] < first_new => {
                    let head = self.graph.join([self.versions[variable]]);
                    // A `for` is left at its head, and a `while` at its `While`, which writes nothing.
                    carried.push((variable, head, self.graph.join([head])));
                    self.set(variable, head);
                }
                _ => {}
            }
        }
        carried.sort_unstable();
        carried
    }

    /// Any exit from a loop decides how often all of its body runs.
    fn jump(&mut self, exit: NodeId, leaves: bool) {
        let innermost = self.open.iter_mut().rfind(|open| open.carried.is_some());
        let Some(Open { step, carried: Some(carried), jumped_at, .. }) = innermost else { return };
        self.graph.link(*step, exit);
        // The other variables are linked already, so many exits with many variables stay linear.
        let since = std::mem::replace(&mut jumped_at[usize::from(leaves)], self.history.len());
        for &variable in &self.history[since..] {
            if let Ok(at) = carried.binary_search_by_key(&variable, |&(variable, ..)| variable) {
                let (_, head, after) = carried[at];
                self.graph.link(if leaves { after } else { head }, self.versions[variable]);
            }
        }
    }

    /// From here on, being reached depends on `exit`.
    fn returned(&mut self, exit: NodeId) {
        self.control = self.graph.join([self.control, exit]);
        if let Some(open) = self.open.last_mut() {
            open.returns.push(exit);
        }
    }

    /// Notes the variables at the end of an arm or a loop's body, and puts them back as they were.
    fn end_arm(&mut self, open: &mut Open) {
        let mut versions = FxHashMap::default();
        for (variable, before) in self.changes.drain(open.first_change..).rev() {
            self.history.push(variable);
            versions.entry(variable).or_insert(std::mem::replace(&mut self.versions[variable], before));
        }
        if std::mem::replace(&mut self.is_reached, open.was_reached) || !open.was_reached {
            open.arms.push(versions);
        }
    }

    fn leave(&mut self, mut open: Open) {
        self.control = open.outer_control;
        if !open.returns.is_empty() {
            let exit = self.graph.join(open.returns);
            if open.carried.is_some() {
                self.graph.link(open.step, exit);
            }
            self.returned(exit);
        }
        if let Some(carried) = open.carried {
            for (variable, head, after) in carried {
                self.graph.link(head, open.arms.first().map_or(NodeId::NONE, |body| body[&variable]));
                self.set(variable, after);
            }
            return;
        }
        if !open.has_else {
            open.arms.push(FxHashMap::default());
        }
        self.is_reached &= !open.arms.is_empty();
        let mut changed: Vec<VariableId> = open.arms.iter().flat_map(|arm| arm.keys().copied()).collect();
        changed.sort_unstable();
        changed.dedup();
        for variable in changed {
            let before = self.versions[variable];
            // One with no version before was declared inside.
            if before != NodeId::NONE {
                let merged =
                    self.graph.join(open.arms.iter().map(|arm| *arm.get(&variable).unwrap_or(&before)));
                self.set(variable, merged);
            }
        }
    }
}
