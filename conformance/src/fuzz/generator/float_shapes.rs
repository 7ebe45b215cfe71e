//! Aims at what a compiler or a driver is tempted to do to floats: to fold, fuse and reorder them, and to
//! take for granted that none is subnormal.

use twinlane::ir::Floats;
use twinlane::ir::internal::{Op, Type};

use super::array::Array;
use super::local::{Kind, Local, Traits};
use super::state::Generator;
use super::value::spell;
use super::vectors::converted;
use crate::fuzz::Feature;
use crate::fuzz::operations::is_math_function;

// In these, `A`, `B` and `C` are values, `T` is their type, `K` and `L` are literals, `M` is the one that rounds
// away a fraction, and `N` is another type. They are parted by `;`.

/// Each has a simpler or a faster form that is right only for real numbers.
const TEMPTATIONS: &str = "(A + B) - B; (A - B) + B; A - (A + B); B - ((A + B) - A); (A + K) - K; (A + M) - M; \
    A + K + L; A * K * L; A + B + C - A; A * 0.0; A * -0.0; A + 0.0; A + -0.0; 0.0 - A; A * 1.0; A * -1.0; A - A; \
    A + -A; -(A - B); A / A; A / K; A / K; K / A; A / 0.0; A / C + B / C; A * B / B; 1.0 / (1.0 / A); A * B + C; \
    A * K + L; C - A * B; A * B - B * A; A * B - C * C; A * C + B * C; A + (B - A) * C; fma(A, B, -(A * B)); \
    fma(A, B, 0.0); fma(A, B, -0.0); fma(A, 1.0, B); fma(A, 0.0, B); fma(A, K, L); fma(A, B, K); sqrt(A * A); \
    sqrt(A) * sqrt(A); 1.0 / sqrt(A); T(N(A)); T(N(A)); T(N(A * B)); T(N(A) + N(B)); T(N(A) * N(B)); \
    A - floor(A); floor(A + 0.5); -floor(-A); abs(A) * sign(A); min(max(A, 0.0), 1.0); min(A, B) + max(A, B); \
    select(A < B, A, B); select(A >= 0.0, A, -A); select(A == 0.0, T(0.0), A)";
/// Each is what real numbers would settle, or is close.
const CONDITIONS: &str = "A - B == 0.0; A - B < 0.0; A + B > A; A + K == A; A != A; A * 0.0 == 0.0; A * B > 0.0; \
    A * A >= 0.0; !(A < B); A < B || A >= B; abs(A) < K; A != 0.0; A / B <= 1.0; A * B != B * A; T(N(A)) == A; \
    is_inf(A * B); is_nan(A - B); is_finite(A / B)";
/// What a loop makes of `A` in each round, in which `B` is new.
const RECURRENCES: &str = "A + B; A + B; A + K; A * K; A * B; A * C; A + B * C; A * C + B; A * K + B; fma(A, C, B); \
    fma(B, C, A); fma(A, C, K); B - A; A / K; (A + B) * 0.5; max(A, B) - C; A * A";

impl Generator {
    /// Writes one, unless the program has no exact floats to spend.
    pub(super) fn float_shape(&mut self, may_loop: bool) -> Option<()> {
        let floats = self.types.iter().copied().filter(|ty| ty.is_float() && self.floats == Floats::Exact);
        let ty = self.dice.among(floats).filter(|_| self.can_afford_a_shape(Type::F32))?;
        let ty = if self.dice.one_in(2) && self.can_afford_a_shape(ty) { ty } else { ty.lane() };
        let mut names = [(); 3].map(|()| {
            let place = self.anywhere().shallow();
            let value = if self.dice.one_in(3) { self.value(ty, place) } else { self.noise(ty, place) };
            self.pin(ty, Traits::default(), &value)
        });
        if self.dice.one_in(3) && self.spend_on(Op::Mul, ty).is_some() {
            // Its sum with the first, or its difference, loses most digits.
            let (sign, near_one) =
                (self.noise(Type::BOOL, self.anywhere()), self.dice.pick(&["1.001", "0.9"]));
            let factor = format!("select({sign}, {near_one}_{}, -{near_one})", ty.lane());
            names[1] = self.pin(ty, Traits::default(), &format!("{} * {factor}", names[0]));
        }
        match self.dice.below(8) {
            0 | 1 if may_loop && self.has(Feature::ForLoops) => self.recurrence(ty, names),
            2 if may_loop && self.has(Feature::Branches) && !ty.is_vector() => {
                self.line(format!("if {} {{", self.filled(CONDITIONS, ty, &names)));
                self.block(Traits::default(), |this| this.result(ty, &this.filled(TEMPTATIONS, ty, &names)));
                self.line("}");
            }
            3 => self.result(ty, &self.chain(ty, &names, 3)),
            4 | 5 if self.has(Feature::MathFunctions) && self.math_budget.get() as usize >= ty.lanes() => {
                self.math_function(ty, &names)
            }
            _ => {
                for _ in 0..3 {
                    if self.can_afford_a_shape(ty) {
                        self.result(ty, &self.filled(TEMPTATIONS, ty, &names));
                    }
                }
            }
        }
        Some(())
    }

    fn can_afford_a_shape(&self, ty: Type) -> bool {
        self.float_budget.get() as usize >= 4 * ty.lanes() - 2
    }

    /// Keeps a value for later expressions, and for the trace.
    fn result(&mut self, ty: Type, value: &str) {
        let name = self.plain_name("real");
        self.line(format!("let {name} = {value};"));
        self.locals.push(Local { name, ty, traits: Traits::default(), kind: Kind::Constant });
    }

    /// One of `patterns`, on these values.
    fn filled(&self, patterns: &str, ty: Type, [a, b, c]: &[String; 3]) -> String {
        let (lane, pattern) = (ty.lane(), self.dice.among(patterns.split("; ")).unwrap_or_default());
        let others = self.types.iter().map(|other| other.lane()).chain([Type::I32, Type::F32]);
        let others =
            others.filter(|&other| other != lane && other != Type::BOOL).map(|it| it.with_lanes_of(ty));
        let other = self.dice.among(others.filter(|other| other.data_type().is_some())).unwrap_or(ty);
        let [k, l] = [(); 2].map(|()| self.literal(lane));
        let word = |letter: char| match letter {
            'A' => a.clone(),
            'B' => b.clone(),
            'C' => c.clone(),
            'K' => k.clone(),
            'L' => l.clone(),
            'M' => (3u64 << (lane.float_format().fraction_bits - 1)).to_string(),
            'N' => other.to_string(),
            'T' => ty.to_string(),
            _ => letter.to_string(),
        };
        pattern.matches(['+', '-', '*', '/', ',']).for_each(|_| _ = self.spend_on(Op::Add, ty));
        pattern.chars().map(word).collect()
    }

    /// Sums and products of the same few values, for which one test of their size may be thought enough.
    fn chain(&self, ty: Type, names: &[String; 3], depth: u32) -> String {
        use Op::*;
        let op = self.dice.pick(&[Add, Sub, Sub, Mul, Mul, Mul, Fma, Fma, Neg, Abs, Max, Floor, Div]);
        if depth == 0 || self.spend_on(op, ty).is_none() {
            return self.dice.pick(names);
        }
        let deepest = self.dice.below(op.arity() as u32) as usize;
        let operand = |at: usize| match self.dice.below(4) {
            _ if at == deepest => self.chain(ty, names, depth - 1),
            0 => self.literal(ty.lane()),
            1 => self.chain(ty, names, depth - 1),
            _ => self.dice.pick(names),
        };
        spell(op, &(0..op.arity()).map(operand).collect::<Vec<_>>())
    }

    fn math_function(&mut self, ty: Type, names: &[String; 3]) {
        let functions =
            Op::ALL.iter().copied().filter(|&op| op.info().class.contains(ty) && is_math_function(op, ty));
        if let Some(op) = self.dice.among(functions).filter(|&op| self.spend_on(op, ty).is_some()) {
            // With a literal, a compiler may take it for a cheaper function.
            let power = self.dice.pick(&["2.0", "3.0", "0.5", "-1.0", "1.0"]).to_owned();
            let second = if self.dice.one_in(3) { power } else { names[1].clone() };
            self.result(ty, &spell(op, &[names[0].clone(), second][..op.arity()]));
        }
    }

    /// A loop that carries a float, which may grow, shrink or cancel from round to round.
    fn recurrence(&mut self, ty: Type, [start, step, c]: [String; 3]) {
        let (sum, counter, place) =
            (self.plain_name("sum"), self.plain_name("round"), self.anywhere().shallow());
        let rounds =
            [self.dice.between(2, 4).to_string(), format!("({} >> 9) % 12", self.noise(Type::U32, place))];
        let inputs = self.readable(ty, place).filter(|array| self.is_open(array) && array.has_known_len());
        let term = match self.dice.among(inputs) {
            Some(Array { name, .. }) => format!("{name}[({} + {counter}) % len({name})]", self.ids.global),
            None => format!("({step} * {})", converted(ty, &format!("{counter} + 1"))),
        };
        self.line(format!("var {sum} = {start};"));
        self.line(format!("for {counter} in 0..{} {{", self.dice.pick(&rounds)));
        let names = [sum.clone(), term, c];
        self.lean_loop_body(|this| {
            this.line(format!("{sum} = {};", this.filled(RECURRENCES, ty, &names)));
            if this.has(Feature::LoopExits) && !ty.is_vector() && this.dice.one_in(3) {
                this.line(format!("if {} {{ break; }}", this.filled(CONDITIONS, ty, &names)));
            }
        });
        self.locals.push(Local { name: sum, ty, traits: Traits::default(), kind: Kind::Variable });
    }
}
