//! A value as a function of the position on one axis, which can be run backwards from a bound.

use super::size::{Product, Size};
use super::values::{COUNTER, Change, Values, is_linear};
use crate::index::StepId;
use crate::op::{Builtin, Op};
use crate::step::Step;

/// A constant factor this large makes a hash, which wraps, and no stride.
const HASH_FACTOR: u32 = 1 << 24;

#[derive(Clone)]
enum Link {
    Plus(Size),
    Minus(Size),
    Times(Product),
    Over(Size),
    /// It is taken from this size, as in `n - 1 - gid.x`.
    From(Size),
    /// Something is added that goes up in these steps: another axis, or a loop's counter.
    Beside {
        axis: u8,
        stride: Product,
    },
    /// A loop starts here, and goes on in these steps.
    Steps(Product),
    /// Something is added that may take any value within a tile.
    Filled,
}

/// What is done to the position, in order. A term that the host can't work out counts as its least.
#[derive(Clone, Default)]
pub(super) struct Line {
    links: Vec<Link>,
    /// It has a factor that the host can't work out, and so may pass a bound far sooner than it seems to.
    pub has_unknown_factor: bool,
    /// It is a variable's first value, which is later changed in ways that are not followed.
    pub is_first_value: bool,
}

/// From where on the position would repeat what another row, or another round of a loop, does.
pub(super) struct Period {
    pub size: Size,
    pub is_of_rows: bool,
}

impl Line {
    fn then(mut self, link: Link) -> Self {
        self.links.push(link);
        self
    }

    /// Adds a place within a workgroup's tile. If that is `lid` times `stride`, it may make up `gid` again.
    fn fill(&mut self, width: u32, stride: Option<u32>) {
        let scaled = self.links.iter().rposition(|link| matches!(link, Link::Times(_) | Link::Over(_)));
        let scaling = &self.links[..scaled.map_or(0, |last| last + 1)];
        let is_tile = |stride: &u32| {
            matches!(scaling, [Link::Over(by), factors @ ..]
                if by.number() == Some(width)
                    && factors.iter().all(|link| matches!(link, Link::Times(_)))
                    && slope(factors) == width.saturating_mul(*stride).into())
        };
        match stride.filter(is_tile) {
            Some(stride) => drop(self.links.splice(..scaling.len(), [Link::Times(stride.into())])),
            None => self.links.push(Link::Filled),
        }
    }

    /// The least gap between two of its values, those within a tile included.
    fn least_gap(&self) -> Product {
        let filled = self.links.iter().rposition(|link| matches!(link, Link::Filled));
        slope(&self.links[filled.unwrap_or(0)..])
    }

    pub fn falls(&self) -> bool {
        self.links.iter().any(|link| matches!(link, Link::From(_)))
    }

    /// Whether several invocations share each value.
    pub fn is_coarse(&self) -> bool {
        self.links.iter().any(|link| matches!(link, Link::Over(_)))
    }

    /// Whether it is never below the position itself.
    pub fn keeps_up(&self) -> bool {
        !self.links.iter().any(|link| matches!(link, Link::Over(_) | Link::Minus(_) | Link::From(_)))
    }

    /// How many positions there are before the value reaches `bound`, or for one that falls, passes zero.
    pub fn until(&self, bound: Size) -> Size {
        let Some(turn) = self.links.iter().position(|link| matches!(link, Link::From(_))) else {
            return undo(&self.links, bound);
        };
        let offsets =
            self.links[turn..].iter().take_while(|link| !matches!(link, Link::Times(_) | Link::Over(_)));
        let count = offsets.fold(Size::from(1), |count, link| match link {
            Link::From(size) | Link::Plus(size) => count.plus(size),
            Link::Minus(size) => count.minus(size),
            _ => count,
        });
        undo(&self.links[..turn], count)
    }

    /// The period, if it has one, within `limit`. A workgroup has `width` invocations on its axis.
    pub fn period(&self, limit: &Size, width: u32) -> Option<Period> {
        let mut period: Option<Period> = None;
        for (at, link) in self.links.iter().enumerate() {
            let (Link::Beside { stride, .. } | Link::Steps(stride)) = link else { continue };
            let (inner, is_of_rows) =
                (&self.links[..at], matches!(link, Link::Beside { axis: ..COUNTER, .. }));
            let is_lone_walk = width == 1 && matches!(link, Link::Steps(_)) && *stride == slope(inner);
            if !stride.exceeds(&slope(inner)) && !is_lone_walk {
                continue;
            }
            let scaling = inner.iter().filter(|link| matches!(link, Link::Times(_) | Link::Over(_)));
            let mut size = undo(&scaling.cloned().collect::<Vec<_>>(), stride.size());
            if !is_of_rows {
                // Steps shorter than a workgroup make a sliding window, and no tiling.
                let is_window = size.is_below(&width.into());
                if is_window.number() == Some(1) {
                    continue;
                }
                size = size.max(&limit.clone().min(&is_window.times(&u32::MAX.into())));
            }
            let earlier = period.unwrap_or(Period { size: limit.clone(), is_of_rows });
            period =
                Some(Period { size: earlier.size.min(&size), is_of_rows: is_of_rows && earlier.is_of_rows });
        }
        period
    }

    /// The length of the rows that `axis` numbers, if this runs along one.
    fn row_length(&self, axis: u8) -> Option<&Product> {
        self.links.iter().enumerate().find_map(|(at, link)| match link {
            Link::Beside { axis: other, stride } if *other == axis => {
                stride.exceeds(&slope(&self.links[..at])).then_some(stride)
            }
            _ => None,
        })
    }
}

fn undo(links: &[Link], bound: Size) -> Size {
    links.iter().rfold(bound, |bound, link| match link {
        Link::Plus(size) => bound.minus(size),
        Link::Minus(size) => bound.plus(size),
        Link::Times(factor) => bound.over_rounding_up(&factor.size()),
        Link::Over(size) => bound.times(size),
        Link::From(_) | Link::Beside { .. } | Link::Steps(_) | Link::Filled => bound,
    })
}

/// The gap between two values that follow each other.
fn slope(links: &[Link]) -> Product {
    links.iter().fold(1.into(), |slope: Product, link| match link {
        Link::Times(factor) => slope.times(factor),
        Link::Over(_) => 1.into(),
        _ => slope,
    })
}

impl Values<'_> {
    /// The value as a function of the position on `axis`, if it is one that does not depend on the grid.
    pub fn line(&self, id: StepId, axis: u8) -> Option<Line> {
        self.refuel();
        self.trace(id, axis).filter(|_| !self.strides(id, axis))
    }

    fn trace(&self, id: StepId, axis: u8) -> Option<Line> {
        let follows = |id: StepId| self.makeup(id).follows.has(axis);
        if !follows(id) {
            return None;
        }
        match self.look(id)? {
            Step::Builtin(Builtin::WorkgroupId(_)) => Some(self.workgroup_line(axis)),
            Step::Builtin(_) => Some(Line::default()),
            Step::Atomic { .. } | Step::Load { .. } | Step::UniformLoad { .. } => {
                let ticket = self.ticket?;
                let drawer = ticket.board.map_or_else(Line::default, |_| self.workgroup_line(axis));
                Some(drawer.then(Link::Times(self.product(ticket.amount)?)))
            }
            Step::For { start, step, .. } => self.trace_counter(start, step, axis),
            Step::Read(variable) => match self.history(variable)? {
                (start, Change::Counts(step)) => self.trace_counter(start, step, axis),
                (start, Change::Otherwise) => Some(Line { is_first_value: true, ..self.trace(start, axis)? }),
            },
            Step::Apply { op, operands: [a, b, _], .. } => {
                let (moving, other) = if follows(a) { (a, b) } else { (b, a) };
                self.trace_operation(self.trace(moving, axis)?, op, other, follows(a), axis)
            }
            _ => None,
        }
    }

    fn workgroup_line(&self, axis: u8) -> Line {
        Line::default().then(Link::Over(self.listing.signature.workgroup_size[axis as usize].into()))
    }

    /// The constant that `lid` is multiplied by, if the term is that.
    fn local_stride(&self, term: StepId, axis: u8) -> Option<u32> {
        let is_local = |id| self.source(id) == Step::Builtin(Builtin::LocalId(axis));
        match self.source(term) {
            Step::Apply { op: Op::Mul, operands: [a, b, _], .. } if is_local(a) || is_local(b) => {
                self.size(if is_local(a) { b } else { a })?.number()
            }
            _ => is_local(term).then_some(1),
        }
    }

    fn trace_counter(&self, start: StepId, step: StepId, axis: u8) -> Option<Line> {
        if axis != COUNTER {
            return Some(self.trace(start, axis)?.then(Link::Steps(self.product(step)?)));
        }
        Some(Line::default().then(Link::Times(self.product(step)?)))
    }

    fn trace_operation(
        &self,
        mut line: Line,
        op: Op,
        other: StepId,
        is_left: bool,
        axis: u8,
    ) -> Option<Line> {
        let factor = match (op, is_left) {
            (Op::Max, _) => return Some(line),
            (Op::Add | Op::SatAdd | Op::Or, _) => return self.add(line, other, false, axis),
            (Op::Sub | Op::SatSub, true) => return self.add(line, other, true, axis),
            (Op::Sub, false) if !line.falls() => return Some(line.then(Link::From(self.size(other)?))),
            (Op::Div, true) => return Some(line.then(Link::Over(self.size(other)?))),
            (Op::Shr, true) => return Some(line.then(Link::Over(self.size(other)?.power_of_two()?))),
            (Op::Mul, _) => self.product(other),
            (Op::Shl, true) => self.size(other).and_then(|count| count.power_of_two()).map(Product::from),
            _ => return None,
        };
        match factor {
            Some(factor) => (1..HASH_FACTOR).contains(&factor.number).then(|| line.then(Link::Times(factor))),
            None => {
                line.has_unknown_factor = true;
                Some(line)
            }
        }
    }

    /// Adds a term to the line, or takes it away.
    fn add(&self, mut line: Line, term: StepId, is_taken: bool, axis: u8) -> Option<Line> {
        let offset = |size, is_taken| if is_taken { Link::Minus(size) } else { Link::Plus(size) };
        if let Some(number) = self.number(term) {
            // Adding 0xffffffff takes away 1.
            let number = u32::try_from(number).map_or(number, |number| (number as i32).into());
            let size = u32::try_from(number.unsigned_abs()).ok()?;
            return Some(line.then(offset(size.into(), is_taken != (number < 0))));
        }
        match self.look(term)? {
            Step::Apply { op: op @ (Op::Add | Op::Sub), operands: [a, b, _], .. } => {
                let line = self.add(line, a, is_taken, axis)?;
                return self.add(line, b, is_taken != (op == Op::Sub), axis);
            }
            _ if !is_taken && self.is_signed_param(term) => return None,
            _ if is_taken => return Some(line.then(Link::Minus(self.most(term)?))),
            Step::For { start, .. } => line = self.add(line, start, false, axis)?,
            _ => line.links.extend(self.size(term).map(Link::Plus)),
        }
        if axis != COUNTER && line.is_coarse() && self.size(term).is_none() {
            let width = self.listing.signature.workgroup_size[axis as usize];
            line.fill(width, self.local_stride(term, axis));
        }
        let is_beside = |other: &u8| *other != axis && self.flat.get(*other as usize) != Some(&true);
        for other in (0..=COUNTER).filter(is_beside).filter(|_| axis != COUNTER) {
            let beside = self.trace(term, other).filter(|beside| !beside.has_unknown_factor);
            line.links.extend(beside.map(|beside| Link::Beside { axis: other, stride: beside.least_gap() }));
        }
        Some(line)
    }

    /// Whether a workgroup is one deep on `axis`, and the kernel sees x and `axis` only as one number.
    pub(super) fn is_flat(&self, axis: u8) -> bool {
        let mut row_length = None;
        let is_one_number = |id: StepId| {
            let follows = self.makeup(id).follows;
            if !follows.has(0) && !follows.has(axis) {
                return true;
            }
            let length = self.line(id, 0).and_then(|line| line.row_length(axis).cloned());
            length.is_some_and(|length| *row_length.get_or_insert_with(|| length.clone()) == length)
        };
        let is_use = |step: &&Step| match **step {
            Step::Apply { op: Op::Convert(to), .. } => !to.is_integer(),
            Step::Apply { op, .. } => !is_linear(op),
            _ => !matches!(step, Step::Write { .. }),
        };
        self.listing.signature.workgroup_size[axis as usize] == 1
            && self.listing.steps.iter().filter(is_use).flat_map(Step::operands).all(is_one_number)
    }
}
