//! What the names in a header say about its columns.

use rustc_hash::FxHashMap;

/// Names of a source and a target that go together. Of two such pairs in a header, the earlier here wins.
const PAIRS: [(&str, &str); 13] = [
    ("source", "target"),
    ("source", "destination"),
    ("source", "dest"),
    ("source", "sink"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("caller", "callee"),
    ("u", "v"),
    ("from", "to"),
    ("origin", "destination"),
    ("origin", "dest"),
];
/// Endings that make a pair of a stem, as in `node1` and `node2`.
const ENDINGS: [(&str, &str); 4] = [("1", "2"), ("0", "1"), ("a", "b"), ("i", "j")];
const KINDS: [&str; 3] = ["kind", "kinds", "mask"];
/// Columns that describe an edge. The nameless one is pandas' index.
const OF_THE_EDGE: [&str; 31] = [
    "",
    "unnamed0",
    "edge",
    "kind",
    "kinds",
    "mask",
    "flags",
    "type",
    "edgetype",
    "relation",
    "predicate",
    "interaction",
    "weight",
    "weights",
    "w",
    "count",
    "cost",
    "capacity",
    "distance",
    "length",
    "score",
    "rating",
    "sign",
    "amount",
    "duration",
    "time",
    "t",
    "ts",
    "timestamp",
    "date",
    "year",
];
/// Columns that usually do so too, but may hold nodes.
const LIKELY_OF_THE_EDGE: [&str; 12] =
    ["id", "index", "key", "label", "name", "value", "val", "data", "note", "notes", "comment", "color"];

/// A header's names, reduced so that `FromNodeId` and `from_id` are both `from`.
pub struct ColumnNames(Vec<String>);

impl ColumnNames {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let stem = |name: &str| {
            let letters =
                String::from_iter(name.chars().filter(|letter| letter.is_alphanumeric())).to_lowercase();
            let stem = letters.trim_end_matches("id").trim_end_matches("node");
            if stem.is_empty() { letters } else { stem.to_owned() }
        };
        Self(names.into_iter().map(stem).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|stem| stem == name)
    }

    fn columns(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<usize> {
        (0..self.len()).filter(|&column| is_wanted(&self.0[column])).collect()
    }

    fn sources_and_targets(&self) -> [Vec<usize>; 2] {
        [
            self.columns(|name| PAIRS.iter().any(|pair| pair.0 == name)),
            self.columns(|name| PAIRS.iter().any(|pair| pair.1 == name)),
        ]
    }

    /// The columns that are called the source and the target.
    pub fn known_ends(&self) -> Option<[usize; 2]> {
        let pair =
            PAIRS.iter().find_map(|(source, target)| Some([self.position(source)?, self.position(target)?]));
        pair.or_else(|| match self.sources_and_targets().each_ref().map(Vec::as_slice) {
            [&[source], &[target]] => Some([source, target]),
            _ => None,
        })
    }

    /// Whether it has known names that few nodes have. `u` and `v` won't do.
    pub fn is_surely_a_header(&self) -> bool {
        self.known_ends().is_some_and(|ends| ends.iter().all(|&column| self.0[column].len() > 1))
    }

    /// In a flow network, `source` and `sink` are nodes.
    pub fn may_be_a_flow(&self) -> bool {
        self.len() == 2 && self.position("sink").is_some()
    }

    /// Whether the names alone settle the source and the target.
    pub fn are_telling(&self) -> bool {
        self.known_ends().is_some() || self.compound_ends().len() == 1
    }

    /// Whether it reads like a header, though nodes might have such names.
    pub fn is_likely_a_header(&self) -> bool {
        !self.compound_ends().is_empty()
    }

    pub fn describes_the_edge(&self, column: usize) -> bool {
        OF_THE_EDGE.contains(&&*self.0[column])
    }

    pub fn likely_describes_the_edge(&self, column: usize) -> bool {
        self.describes_the_edge(column) || LIKELY_OF_THE_EDGE.contains(&&*self.0[column])
    }

    /// The pairs of columns whose names have a common stem and these affixes.
    fn pairs<'a>(
        &'a self,
        affixes: &'a [(&str, &str)],
        strip: impl Fn(&'a str, &'a str) -> Option<&'a str>,
    ) -> Vec<[usize; 2]> {
        let mut pairs = Vec::new();
        for &(first, second) in affixes {
            let stems = |affix| {
                (0..self.len()).filter_map(|column| Some((strip(&self.0[column], affix)?, column))).collect()
            };
            let (sources, targets): (Vec<_>, Vec<_>) = (stems(first), stems(second));
            let targets = FxHashMap::from_iter(targets);
            let sources =
                sources.into_iter().filter(|(stem, _)| stem.is_empty() || !OF_THE_EDGE.contains(stem));
            pairs.extend(sources.filter_map(|(stem, source)| Some([source, *targets.get(stem)?])));
        }
        pairs
    }

    /// Pairs such as `src_ip` and `dst_ip`, or `node_from` and `node_to`.
    fn compound_ends(&self) -> Vec<[usize; 2]> {
        let words = Vec::from_iter(PAIRS.into_iter().filter(|(source, _)| source.len() > 1));
        let mut pairs = self.pairs(&words, str::strip_prefix);
        pairs.extend(self.pairs(&words, str::strip_suffix));
        pairs
    }

    /// The source and the target, unless the names leave a choice.
    pub fn ends(&self) -> Option<[usize; 2]> {
        if let Some(ends) = self.known_ends() {
            return Some(ends);
        } else if let [ends] = self.compound_ends()[..] {
            return Some(ends);
        } else if self.0 == ["id", "label"] {
            // Gephi's table of nodes.
            return None;
        }
        let left = Vec::from_iter(
            (0..self.len()).filter(|&column| self.len() == 2 || !self.describes_the_edge(column)),
        );
        let first_two: [usize; 2] = *left.first_chunk()?;
        let others_describe = |ends: &[usize; 2]| {
            left.iter().all(|&column| ends.contains(&column) || self.likely_describes_the_edge(column))
        };
        let ends = match self.pairs(&ENDINGS, str::strip_suffix)[..] {
            _ if left.len() == 2 => first_two,
            [ends] if ends == first_two || others_describe(&ends) => ends,
            _ if others_describe(&first_two)
                && !first_two.iter().any(|&end| self.likely_describes_the_edge(end)) =>
            {
                first_two
            }
            _ => return None,
        };
        // A lone `to` or `source` must be where that puts it.
        let [sources, targets] = self.sources_and_targets();
        (sources.iter().all(|&column| column == ends[0]) && targets.iter().all(|&column| column == ends[1]))
            .then_some(ends)
    }

    pub fn kind(&self) -> Option<usize> {
        self.columns(|name| KINDS.contains(&name)).first().copied().or(self.direction())
    }

    /// Gephi's column that says `Directed` or `Undirected`. Other files have kinds there.
    pub fn direction(&self) -> Option<usize> {
        self.position("type")
    }
}
