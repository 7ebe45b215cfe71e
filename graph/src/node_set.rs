//! Sets of nodes, as bits.

use std::fmt;

use crate::Error;

/// A set of a graph's nodes. Node `n` is bit `n % 32` of word `n / 32`, and the spare bits are clear.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct NodeSet {
    nodes: u32,
    words: Vec<u32>,
}

impl NodeSet {
    /// The empty set, for a graph of so many nodes.
    pub fn new(nodes: u32) -> Self {
        Self { nodes, words: vec![0; word_count(nodes)] }
    }

    /// The set of `members`, for a graph of so many nodes.
    ///
    /// # Errors
    /// If a member is out of range.
    pub fn from_nodes(nodes: u32, members: impl IntoIterator<Item = u32>) -> Result<Self, Error> {
        let mut set = Self::new(nodes);
        members.into_iter().try_for_each(|node| set.insert(node).map(drop))?;
        Ok(set)
    }

    /// Takes the words as they are.
    ///
    /// # Errors
    /// If they are not just enough for so many nodes, or a spare bit is set.
    pub fn from_words(nodes: u32, words: Vec<u32>) -> Result<Self, Error> {
        if words.len() != word_count(nodes) {
            return Err(Error::SetLength { words: words.len(), nodes });
        }
        match words.get(nodes as usize / 32).map_or(0, |last| last >> (nodes % 32)) {
            0 => Ok(Self { nodes, words }),
            spare => Err(Error::SpareBits { bit: nodes + spare.trailing_zeros(), nodes }),
        }
    }

    /// Adds a node, and says whether it is new.
    ///
    /// # Errors
    /// If it is out of range.
    pub fn insert(&mut self, node: u32) -> Result<bool, Error> {
        Error::check_node("node", node, self.nodes)?;
        Ok(insert(&mut self.words, node))
    }

    /// Whether `node` is a member.
    pub fn contains(&self, node: u32) -> bool {
        contains(&self.words, node)
    }

    /// The members, ascending.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        members(&self.words)
    }

    /// How many members there are.
    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    /// How many nodes the graph has that this set is for.
    pub fn node_count(&self) -> u32 {
        self.nodes
    }

    /// The bits.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    pub(crate) fn check_fits(&self, nodes: u32) -> Result<(), Error> {
        if self.nodes == nodes { Ok(()) } else { Err(Error::SetMismatch { set_nodes: self.nodes, nodes }) }
    }
}

impl fmt::Debug for NodeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()?;
        write!(f, " of {} nodes", self.nodes)
    }
}

pub(crate) fn word_count(bits: u32) -> usize {
    bits.div_ceil(32) as usize
}

/// Past the end, as on a device, a bit is clear.
pub(crate) fn contains(words: &[u32], bit: u32) -> bool {
    words.get(bit as usize / 32).is_some_and(|word| word >> (bit % 32) & 1 != 0)
}

/// Says whether the bit was clear. Past the end, as on a device, it was and stays so.
pub(crate) fn insert(words: &mut [u32], bit: u32) -> bool {
    let is_new = !contains(words, bit);
    words.get_mut(bit as usize / 32).into_iter().for_each(|word| *word |= 1 << (bit % 32));
    is_new
}

/// The positions of the bits that are set, ascending.
pub(crate) fn members(words: &[u32]) -> impl Iterator<Item = u32> + '_ {
    words.iter().enumerate().filter(|(_, word)| **word != 0).flat_map(|(at, &word)| {
        let rests =
            std::iter::successors(Some(word), |rest| Some(rest & (rest - 1)).filter(|&rest| rest != 0));
        rests.map(move |rest| (at as u32).wrapping_mul(32) + rest.trailing_zeros())
    })
}
