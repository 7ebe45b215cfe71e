//! Accesses: guards that are decided, loads whose value is known, and what declarations say of lengths.

use twinlane_ir::internal::{Effects, Few, LaunchTerm, Op, Space, StepId, Type};

use super::interval::Interval;
use super::tables::Tables;
use super::values::Values;
use super::vectors;
use crate::module::{Globals, Inst, KeptCheck, Opcode, Value};
use crate::pass::Pass;
use crate::plan::ArgumentSource;

/// Later passes add to an offset, so it starts well within its type.
const GREATEST_OFFSET: u64 = 1 << 15;
/// A declared length with more terms is not looked into.
const MOST_TERMS: usize = 7;

pub(super) struct Memory<'a> {
    pub globals: &'a Globals<'a>,
    /// For each writable array, its latest access. It is empty until there is one.
    latest: Few<Option<Value>>,
    tables: Tables,
}

impl<'a> Memory<'a> {
    pub fn new(globals: &'a Globals<'a>) -> Self {
        Self { globals, latest: Few::new(), tables: Tables::default() }
    }

    pub fn access(&mut self, values: &mut Values, inst: &mut Inst) -> Value {
        let Some(id) = inst.opcode().array() else { unreachable!("it is an access") };
        match inst.guard().and_then(|guard| values.out.constant(guard)) {
            Some(0) => {
                return vectors::compose(values, inst.ty, |values, _| values.constant(inst.ty.lane(), 0));
            }
            Some(_) => inst.set_guard(None),
            None => {}
        }
        let (array, passes) = (&self.globals.arrays[id], self.globals.machine.passes);
        if array.space.is_buffer() && passes.contains(Pass::FoldOffsets) {
            fold_offset(values, inst);
        }
        // A packed element has the range of its own width.
        let interval = Interval::whole(array.element.into());
        if array.space == Space::ReadBuffer {
            let last = inst.guard().unwrap_or(inst.operand(0));
            return values.pure(inst, (inst.access(), inst.operand(0), last), Some(last), interval);
        }
        if array.space == Space::Table {
            return self.tables.load(values, self.globals, id, inst);
        }
        if array.is_atomic || !passes.contains(Pass::ForwardStores) {
            return values.push(*inst, interval);
        }
        if let Some(known) = self.known_content(values, inst) {
            return known;
        }
        let access = values.push(*inst, interval);
        if self.latest.is_empty() {
            self.latest = Few::from_elem(None, self.globals.arrays.len());
        }
        // What is stored may be cut short.
        self.latest[id.index()] =
            Some(access).filter(|_| !(inst.has(Effects::WRITES) && array.element.is_packed()));
        access
    }

    /// What a load gives, if the latest access read or wrote it. Another invocation's store in between would
    /// be a race, and no two buffers overlap.
    fn known_content(&self, values: &mut Values, load: &Inst) -> Option<Value> {
        let place = |inst: &Inst| Some((inst.operand(0), inst.access()?.offset, inst.ty));
        let latest =
            self.latest.get(load.access()?.array.index())?.filter(|&it| it >= values.straight_since)?;
        let earlier = &values.out[latest];
        let has_happened = (earlier.guard()).is_none_or(|guard| {
            Some(guard) == load.guard() || values.facts.interval(guard).single() == Some(1)
        });
        if load.has(Effects::WRITES) || !has_happened || place(earlier) != place(load) {
            return None;
        }
        let content = if earlier.has(Effects::WRITES) { earlier.operand(1) } else { latest };
        let guard = load.guard().filter(|_| !earlier.is_same(load));
        Some(vectors::or_zero(values, guard, content))
    }

    pub fn argument(&self, values: &mut Values, source: ArgumentSource, ty: Type) -> Value {
        let declared = match source {
            ArgumentSource::Length(buffer) => {
                self.globals.program.signature.buffers[buffer as usize].length.as_ref()
            }
            ArgumentSource::Param(_)
            | ArgumentSource::Reciprocal(_)
            | ArgumentSource::Computed(_)
            | ArgumentSource::Zero
            | ArgumentSource::Grid(_) => None,
        };
        let terms = declared.map_or(&[][..], |length| &length.0);
        if let [LaunchTerm::Param(param)] = *terms {
            return self.argument(values, ArgumentSource::Param(param as u32), ty);
        }
        let next = values.out.end();
        let value = values.input(Opcode::Argument(source), ty, source, || Interval::whole(ty));
        if value == next
            && (1..=MOST_TERMS).contains(&terms.len())
            && let Some(declared) = self.launch_expression(values, terms)
        {
            values.facts.assume_below(value, declared, false);
            values.facts.assume_below(declared, value, false);
        }
        value
    }

    /// The host has refused the launch if any step overflows or divides by zero.
    fn launch_expression(&self, values: &mut Values, terms: &[LaunchTerm]) -> Option<Value> {
        let mut stack: Few<Value> = Few::new();
        for &term in terms {
            let value = match term {
                LaunchTerm::Constant(number) => values.constant(Type::U32, number.into()),
                LaunchTerm::Param(param) => {
                    self.argument(values, ArgumentSource::Param(param as u32), Type::U32)
                }
                LaunchTerm::Len(buffer) => match self.globals.arrays[buffer].count {
                    Some(count) => values.constant(Type::U32, count.into()),
                    None => self.argument(values, ArgumentSource::Length(buffer as u32), Type::U32),
                },
                LaunchTerm::Keep(_) | LaunchTerm::Kept(_) => return None,
                LaunchTerm::Apply(op) => {
                    let (b, a, facts) = (stack.pop()?, stack.pop()?, &mut values.facts);
                    let (most, least_b) = (i128::from(u32::MAX), facts.interval(b).low);
                    match op {
                        Op::Add => facts.narrow(a, Interval::new(0, most - least_b)),
                        Op::Mul => facts.narrow(a, Interval::new(0, most / least_b.max(1))),
                        Op::Sub => facts.assume_below(b, a, false),
                        Op::Div | Op::Rem => facts.narrow(b, Interval::new(1, most)),
                        _ => {}
                    }
                    values.rare_operation(op, Type::U32, [a, b, Value::default()])
                }
            };
            stack.push(value);
        }
        stack.pop()
    }
}

/// An address is wider than an index, so only a sum that can't wrap may be made there.
fn fold_offset(values: &Values, inst: &mut Inst) {
    if let Some([index, addend]) = values.out[inst.operand(0)].operands_of(Op::Add)
        && let Some(offset) = values.out.constant(addend).filter(|&offset| offset < GREATEST_OFFSET)
        && values.facts.interval(index).high + i128::from(offset) <= u32::MAX.into()
        && let Some(access) = inst.access_mut().filter(|access| access.offset == 0)
    {
        access.offset = offset as u16;
        inst.set_operand(0, index);
    }
}

/// `None` if the check `in_bounds` surely passes.
pub(super) fn kept_check(
    values: &Values,
    step: StepId,
    [index, bound]: [Value; 2],
    in_bounds: Value,
) -> Option<KeptCheck> {
    let (outcome, Interval { low, high }) =
        (values.facts.interval(in_bounds).single(), values.facts.interval(index));
    let under =
        values.facts.assumed_bounds(index).find_map(|(above, gap)| match values.out[above].opcode() {
            Opcode::Argument(source) if gap > 0 => Some(source),
            _ => None,
        });
    (outcome != Some(1)).then_some(KeptCheck {
        step,
        range: [low as u32, high as u32],
        bound: values.out.constant(bound).map(|bound| bound as u32),
        is_outside: outcome == Some(0),
        under,
    })
}
