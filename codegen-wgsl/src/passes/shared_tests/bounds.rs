//! Proves that operations meet no subnormal number, and picks the values to watch where it can't.

use twinlane_ir::internal::{ArrayId, Effects, IndexVec, Op, Space, Type};
use twinlane_lower::module::{Function, Globals, Inst, JoinId, Opcode, Value, Verb};

/// What is known or needed of a float that is finite and not zero.
#[derive(Clone, Copy)]
struct Bound {
    /// Its magnitude is at least 2 to this power.
    least: i16,
    /// It is a multiple of 2 to this power.
    grain: i16,
}

/// Past every exponent, and far from overflow.
const FAR: i16 = 4096;

impl Bound {
    const ANY: Self = Self::multiple_of(-FAR);
    /// Zeros, infinities and NaN meet every bound.
    const EVERY: Self = Self::multiple_of(FAR);

    const fn multiple_of(grain: i16) -> Self {
        Self { least: grain, grain }
    }

    fn at_least(least: i16) -> Self {
        Self { least, ..Self::ANY }
    }

    fn meets(self, need: Self) -> bool {
        self.least >= need.least && self.grain >= need.grain
    }

    fn and(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), grain: self.grain.max(other.grain) }
    }

    fn times(self, other: Self) -> Self {
        Self { least: self.least + other.least, grain: self.grain + other.grain }
    }

    fn or(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), grain: self.grain.min(other.grain) }
    }
}

/// The exponent of a type's least normal number, and the width of its fraction.
#[derive(Clone, Copy)]
struct Format {
    normal: i16,
    fraction: i16,
}

impl Format {
    fn of(ty: Type) -> Self {
        let format = ty.lane().float_format();
        Self { normal: 1 - format.bias() as i16, fraction: format.fraction_bits as i16 }
    }

    /// Adds what each half of a bound says of the other.
    fn complete(self, Bound { least, grain }: Bound) -> Bound {
        let grain = grain.max(least - self.fraction).clamp(self.normal - self.fraction, FAR);
        Bound { least: least.clamp(grain, FAR), grain }
    }

    /// The exponent to watch for, so that a value has this bound.
    fn limit(self, need: Bound) -> i16 {
        need.least.max(need.grain + self.fraction)
    }

    /// Two factors of this size or more have a product whose every digit is normal.
    fn full_factor(self) -> i16 {
        self.normal / 2 + self.fraction
    }

    fn constant(self, ty: Type, bits: u64) -> Bound {
        let magnitude = bits & !ty.sign_bit();
        if magnitude == 0 || magnitude >= ty.float_format().infinity() {
            return Bound::EVERY;
        }
        let least = self.normal - 1 + (magnitude >> self.fraction) as i16;
        let zeros = (magnitude.trailing_zeros() as i16).min(self.fraction);
        if least < self.normal { Bound::ANY } else { Bound { least, grain: least - self.fraction + zeros } }
    }
}

/// No watch is for a higher exponent, since ordinary numbers would set it off.
const HIGHEST_LIMIT: i16 = -24;

/// How many operations back to look for watches that can be raised.
const LOOK_BACK: u8 = 3;

/// A scalar, or one lane of a vector.
type Lane = (Value, usize);

/// What the pass is to do with an instruction.
#[derive(Clone, Copy, Default)]
pub(super) struct Choice {
    /// It is an operation for the device.
    pub is_quick: bool,
    /// For each lane, the exponent under which its value raises doubt.
    pub limits: [Option<i16>; 4],
}

/// A join or a private array. What is needed of its reads is asked of its writes, unless those are in more loops.
#[derive(Clone)]
struct Cell {
    needs: [Bound; 4],
    writes: Vec<Value>,
    /// The most loops around any of those.
    depth: i32,
    /// Whether it can take on more needs.
    is_open: bool,
}

struct Prover<'a> {
    function: &'a Function,
    bounds: IndexVec<Value, [Bound; 4]>,
    /// The lane that each scalar is, but for its sign.
    sources: IndexVec<Value, Lane>,
    /// The loops around each instruction.
    depths: IndexVec<Value, i32>,
    /// The joins, and then the arrays.
    cells: Vec<Cell>,
    cells_in_need: Vec<usize>,
    choices: IndexVec<Value, Choice>,
}

/// Only operations for which `may_be_quick` holds are made quick.
pub(super) fn choose(
    function: &Function,
    globals: &Globals<'_>,
    mut may_be_quick: impl FnMut(Value, &Inst) -> bool,
) -> IndexVec<Value, Choice> {
    // Any array of a routine may be its caller's.
    let is_own = |array| globals.space(array) == Space::Private && function.routine.is_none();
    let are_open = function.joins.iter().map(|_| true).chain(globals.arrays.indices().map(is_own));
    let mut prover = Prover {
        function,
        bounds: function.table([Bound::ANY; 4]),
        sources: function.iter().map(|(value, _)| (value, 0)).collect(),
        depths: function.table(0),
        cells: are_open
            .map(|is_open| Cell { needs: [Bound::ANY; 4], writes: Vec::new(), depth: 0, is_open })
            .collect(),
        cells_in_need: Vec::new(),
        choices: function.table(Choice::default()),
    };
    prover.find_writes(globals);
    for (value, inst) in function.iter() {
        let may_be_quick = may_be_quick(value, inst);
        if inst.ty.is_float() {
            prover.follow(value, inst, may_be_quick);
        }
    }
    prover.meet_needs_of_cells();
    prover.choices
}

impl Prover<'_> {
    fn array_cell(&self, array: ArrayId) -> usize {
        self.function.joins.len() + array.index()
    }

    /// The cell that an instruction reads or writes.
    fn cell(&self, inst: &Inst) -> Option<usize> {
        inst.join().map(JoinId::index).or(inst.access().map(|access| self.array_cell(access.array)))
    }

    fn find_writes(&mut self, globals: &Globals<'_>) {
        let (mut depth, mut outer) = (0, Vec::new());
        for (value, inst) in self.function.iter() {
            match inst.nesting() {
                1 => outer.push(depth),
                -1 => depth = outer.pop().unwrap_or_default(),
                _ => {}
            }
            depth += i32::from(inst.has(Effects::LOOPS));
            self.depths[value] = depth;
            match (inst.opcode(), self.cell(inst)) {
                (Opcode::Feed(_) | Opcode::Access(Verb::Store, _), Some(cell)) if inst.ty.is_float() => {
                    let cell = &mut self.cells[cell];
                    cell.writes.push(inst.operand(inst.access().is_some().into()));
                    cell.depth = cell.depth.max(depth);
                }
                (Opcode::CallRoutine(..), _) => {
                    for (array, _) in globals.touched(inst).filter(|(_, it)| it.contains(Effects::WRITES)) {
                        let cell = self.array_cell(array);
                        self.cells[cell].is_open = false;
                    }
                }
                _ => {}
            }
        }
    }

    fn lane(&self, value: Value, lane: usize) -> Lane {
        match self.function[value].opcode() {
            Opcode::Compose => self.sources[self.function[value].operand(lane)],
            _ if self.function[value].ty.is_vector() => (value, lane),
            _ => self.sources[value],
        }
    }

    fn bound(&self, scalar: Value) -> Bound {
        let (value, lane) = self.sources[scalar];
        self.bounds[value][lane]
    }

    fn is_constant(&self, scalar: Value) -> bool {
        self.function.constant(self.sources[scalar].0).is_some()
    }

    fn follow(&mut self, value: Value, inst: &Inst, may_be_quick: bool) {
        let (format, [a, b, c]) = (Format::of(inst.ty), inst.applied_to());
        let mut bound = Bound::ANY;
        match inst.opcode() {
            Opcode::Constant(bits) => bound = format.constant(inst.ty, bits.0),
            Opcode::Extract(lane) => self.sources[value] = self.lane(a, lane.into()),
            Opcode::Apply(op, from) if !inst.ty.is_vector() => match op {
                Op::Neg | Op::Abs | Op::Copysign => self.sources[value] = self.sources[a],
                Op::Min | Op::Max => bound = self.bound(a).or(self.bound(b)),
                Op::Select => bound = self.bound(b).or(self.bound(c)),
                Op::Floor | Op::Ceil | Op::Trunc | Op::Round => bound = Bound::multiple_of(0),
                // The watches behind its own bound are off on a device that keeps subnormals of that type alone.
                Op::Convert(_) if from.is_float() => bound = Format::of(from).complete(Bound::ANY),
                Op::Convert(_) => bound = Bound::multiple_of(0),
                _ if may_be_quick => {
                    let proved = self.prove(op, format, [a, b, c]);
                    self.choices[value].is_quick = proved.is_some();
                    bound = proved.unwrap_or(Bound::ANY);
                }
                _ => {}
            },
            _ => {}
        }
        self.bounds[value] = [format.complete(bound); 4];
    }

    /// Sees to it that the device gets an operation right, and gives the bound of its result. Rounding keeps a bound.
    fn prove(&mut self, op: Op, format: Format, [a, b, c]: [Value; 3]) -> Option<Bound> {
        let Format { normal, fraction } = format;
        let (is_normal, is_term) = (Bound::at_least(normal), Bound::multiple_of(normal));
        // The bound of an addend that can't be zero.
        let constant =
            |this: &Self, it| Some(this.bound(it).least).filter(|&e| this.is_constant(it) && e < FAR);
        let product = |this: &Self| this.bound(a).times(this.bound(b));
        match op {
            Op::Add | Op::Sub => {
                // A term that cancels much of a constant is about as large, and one that is subnormal is lost in it.
                let beside = constant(self, a).max(constant(self, b)).map_or(-FAR, |it| it - 1 - fraction);
                if beside < normal + 2 {
                    self.require_all(format, &[(a, is_term), (b, is_term)])?;
                }
                Some(Bound::multiple_of(self.bound(a).grain.min(self.bound(b).grain).max(beside)))
            }
            Op::Mul => {
                if !self.try_tightening(format, [a, b], is_normal) {
                    // It costs no more to have the product fit for a sum.
                    let [of_a, of_b] = self.share(format, normal + fraction, [a, b], |it| it.least);
                    self.require_all(format, &[(a, Bound::at_least(of_a)), (b, Bound::at_least(of_b))])?;
                }
                Some(product(self))
            }
            Op::Fma => {
                // A product that cancels much of the addend is about as large, and has twice the digits.
                let beside = |this: &Self| {
                    let alone = if constant(this, c).is_some() { FAR } else { product(this).least };
                    let may_cancel = a != b
                        || this.function.constant(c).is_none_or(|it| it >= this.function[c].ty.sign_bit());
                    alone.min(this.bound(c).least - if may_cancel { 2 + 2 * fraction } else { 0 })
                };
                let [of_a, of_b] =
                    match beside(self) >= normal || self.try_tightening(format, [a, b], is_term) {
                        true => [Bound::ANY; 2],
                        false => self
                            .share(format, normal, [a, b], |it| it.grain)
                            .map(|grain| Bound { grain, ..Bound::ANY }),
                    };
                self.require_all(format, &[(a, of_a), (b, of_b), (c, is_term)])?;
                let sum = Bound::multiple_of(product(self).grain.min(self.bound(c).grain));
                Some(sum.and(Bound::at_least(beside(self))))
            }
            // These two check themselves.
            Op::Div => Some(is_normal),
            Op::Sqrt => Some(Bound::at_least(self.bound(a).least.div_euclid(2))),
            _ => None,
        }
    }

    /// Whether two factors are normal and their product meets a need, or can be made to with no new watch.
    fn try_tightening(&mut self, format: Format, factors: [Value; 2], need: Bound) -> bool {
        let suffice = |[a, b]: [Bound; 2]| a.or(b).least >= format.normal && a.times(b).meets(need);
        if suffice(factors.map(|it| self.bound(it))) {
            return true;
        }
        [false, true]
            .into_iter()
            .all(|commits| suffice(factors.map(|it| self.tightened(format, it, LOOK_BACK, commits))))
    }

    /// The bound of a scalar once the watches on it and on what it comes from are raised to a full factor.
    fn tightened(&mut self, format: Format, scalar: Value, depth: u8, commits: bool) -> Bound {
        let ((value, lane), mut bound) = (self.sources[scalar], self.bound(scalar));
        if let Some(limit) = &mut self.choices[value].limits[lane] {
            bound = bound.and(Bound::at_least(format.full_factor()));
            *limit = if commits { format.full_factor().max(*limit) } else { *limit };
        } else if let Some((op @ (Op::Add | Op::Sub | Op::Mul), _, [a, b, _])) =
            self.function[value].as_apply()
            && self.choices[value].is_quick
            && depth > 0
        {
            let [a, b] = [a, b].map(|it| self.tightened(format, it, depth - 1, commits));
            bound = bound.and(if op == Op::Mul { a.times(b) } else { Bound::multiple_of(a.or(b).grain) });
        }
        bound = format.complete(bound);
        if commits {
            self.bounds[value][lane] = bound;
        }
        bound
    }

    /// Exponents for two factors that add up to `total`, and that ask little more than is known.
    fn share(&self, format: Format, total: i16, [a, b]: [Value; 2], exponent: fn(Bound) -> i16) -> [i16; 2] {
        let known = [a, b].map(|it| exponent(self.bound(it)));
        let of_a = match () {
            () if self.is_constant(a) => known[0],
            () if self.is_constant(b) => total - known[1],
            () if known[0] >= known[1].max(format.normal / 2) => known[0],
            () if known[1] >= format.normal / 2 => total - known[1],
            () => total / 2,
        };
        [of_a, total - of_a]
    }

    /// Has each scalar be normal and meet its need, unless some need is out of reach.
    fn require_all(&mut self, format: Format, needs: &[(Value, Bound)]) -> Option<()> {
        let needs = needs.iter().map(|&(value, need)| (value, need.and(Bound::at_least(format.normal))));
        let is_in_reach = |(value, need)| {
            self.bound(value).meets(need) || (!self.is_constant(value) && format.limit(need) <= HIGHEST_LIMIT)
        };
        needs
            .clone()
            .all(is_in_reach)
            .then(|| needs.for_each(|(it, need)| self.require(self.sources[it], need)))
    }

    fn require(&mut self, (value, lane): Lane, mut need: Bound) {
        if self.bounds[value][lane].meets(need) {
            return;
        }
        let inst = &self.function[value];
        let format = Format::of(inst.ty);
        match self.cell(inst).map(|at| (at, &mut self.cells[at])) {
            Some((_, cell)) if cell.needs[lane].meets(need) => {}
            Some((at, cell)) if cell.is_open && cell.depth <= self.depths[value] => {
                cell.needs[lane] = cell.needs[lane].and(need);
                self.cells_in_need.push(at);
            }
            _ => {
                need = Bound::at_least(format.limit(need));
                self.choices[value].limits[lane] = self.choices[value].limits[lane].max(Some(need.least));
            }
        }
        self.bounds[value][lane] = format.complete(self.bounds[value][lane].and(need));
    }

    fn meet_needs_of_cells(&mut self) {
        while let Some(cell) = self.cells_in_need.pop() {
            self.cells[cell].is_open = false;
            for written in std::mem::take(&mut self.cells[cell].writes) {
                for lane in 0..self.function[written].ty.lanes() {
                    let need = self.cells[cell].needs[lane];
                    self.require(self.lane(written, lane), need);
                }
            }
        }
    }
}
