//! The control flow of machine code.

use twinlane_tools::Listing;

/// The name of an instruction with its modifiers, such as `LDG.E`.
pub fn opcode(instruction: &str) -> &str {
    instruction.split(' ').find(|word| !word.starts_with('@')).unwrap_or_default()
}

/// The position of the label that an instruction names.
pub fn target(listing: &Listing, instruction: &str) -> Option<usize> {
    let label = instruction.split_once("`(")?.1.trim_end_matches(')');
    listing.labels().iter().find(|(name, _)| name == label).map(|&(_, place)| place)
}

/// For each instruction, those that may run just after it and just before it.
pub struct Flow {
    pub after: Vec<Vec<usize>>,
    before: Vec<Vec<usize>>,
}

impl Flow {
    pub fn new(listing: &Listing) -> Self {
        let count = listing.instructions().len();
        let mut flow = Self { after: vec![Vec::new(); count], before: vec![Vec::new(); count] };
        for (at, text) in listing.instructions().iter().enumerate() {
            // Other instructions name labels too, such as the place where lanes meet again.
            let target = target(listing, text).filter(|_| opcode(text).starts_with("BRA"));
            // A condition is a guard before the name, or an operand before the label.
            let always_leaves = ["BRA `", "EXIT", "RET"].iter().any(|start| text.starts_with(start));
            let next = [target, (!always_leaves).then_some(at + 1)];
            for to in next.into_iter().flatten().filter(|&to| to < count) {
                flow.after[at].push(to);
                flow.before[to].push(at);
            }
        }
        flow
    }

    /// The natural loops: for each head, all that can come back to it and is reached only through it.
    /// A branch backwards need not close a loop, since code out of line ends in one too.
    pub fn loops(&self) -> Vec<Vec<usize>> {
        let count = self.after.len();
        let live = reach(&self.after, vec![0], count);
        let body = |head: usize| {
            let bypasses = reach(&self.after, vec![0], head);
            let latches: Vec<usize> =
                self.before[head].iter().copied().filter(|&at| live[at] && !bypasses[at]).collect();
            (!latches.is_empty()).then(|| {
                let inside = reach(&self.before, latches, head);
                (0..count).filter(|&at| at == head || (inside[at] && live[at])).collect()
            })
        };
        (0..count).filter(|&at| at == 0 || self.before[at].len() > 1).filter_map(body).collect()
    }
}

/// Which instructions the edges lead to from `pending`, without passing `barrier`.
fn reach(edges: &[Vec<usize>], mut pending: Vec<usize>, barrier: usize) -> Vec<bool> {
    let mut reached = vec![false; edges.len()];
    while let Some(at) = pending.pop() {
        if at != barrier && !std::mem::replace(&mut reached[at], true) {
            pending.extend(&edges[at]);
        }
    }
    reached
}
