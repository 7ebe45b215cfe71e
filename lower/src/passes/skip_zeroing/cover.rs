//! When the digits of an index reach every element of a buffer.
//!
//! Put the digits in order of their strides, the least of which must be one. An element is written as a number
//! is: the last digit takes as much of it as it can, and so on down. So each digit must be able to count up to
//! the next one's stride, and what the digits up to it come to is under that. This bounds each guard that tests
//! some of them. A digit that the index lacks is taken as zero.

use twinlane_ir::internal::{Few, LaunchExpr, LaunchTerm, Op, Type};

use super::form::{Digit, Form, Forms, Rounds, Variable, add};
use super::{Store, is_under_length};
use crate::fill::{Conditions, Factor, Fill, Need, Product};
use crate::module::{Function, Globals, Inst, Opcode, Value};
use crate::passes::paths::{Block, parts};

/// That a form is under a bound; with none, that it is zero.
type Guard = (Form, Option<Product>);

/// Stores that run together, at one index but for their offsets.
struct Group<'a> {
    first: &'a Store,
    index: Form,
    guards: Few<Guard, 2>,
    /// Each offset is so many times `pitch`, and a constant.
    offsets: Few<[u32; 2]>,
    pitch: Option<Product>,
}

/// Gives the plan what it finds for each buffer that these stores go to.
pub(super) fn run(function: &Function, globals: &mut Globals<'_>, stores: &[Store]) {
    let (mut forms, mut groups) =
        (Forms::new(function, globals.workgroup_size()), Few::<Group<'_>, 1>::new());
    for group in stores.iter().filter_map(|store| Group::of(&mut forms, globals, store)) {
        let is_like = |other: &&mut Group<'_>| {
            (other.first.array, &other.first.way, &other.index, &other.guards)
                == (group.first.array, &group.first.way, &group.index, &group.guards)
                && other.pitch.zip(group.pitch).is_none_or(|(a, b)| a == b)
        };
        match groups.iter_mut().find(is_like) {
            Some(other) => {
                other.offsets.extend(group.offsets);
                other.pitch = other.pitch.or(group.pitch);
            }
            None => groups.push(group),
        }
    }
    for group in &mut groups {
        let buffer = group.first.array.index();
        if globals.plan.fills[buffer].is_none() {
            let owner = globals.program.signature.length_owner(buffer);
            let length = match globals.arrays[group.first.array].count {
                Some(count) => Some(Product::of(count)),
                None => forms.factor(Factor::Value(LaunchExpr(Few::from_elem(LaunchTerm::Len(owner), 1)))),
            };
            globals.plan.fills[buffer] =
                length.and_then(|length| group.conditions(&mut forms, length)).map(Fill::Where);
        }
    }
}

impl<'a> Group<'a> {
    fn of(forms: &mut Forms<'_>, globals: &Globals<'_>, first: &'a Store) -> Option<Self> {
        let (function, inst) = (forms.function, &forms.function[first.value]);
        let mut guards = Few::new();
        let mut index = match inst.opcode() {
            Opcode::Access(_, access) if access.offset == 0 => forms.of(inst.operand(0))?,
            Opcode::StoreTile(_) => tile(forms, &mut guards, inst)?,
            _ => return None,
        };
        if let Some(guard) =
            inst.guard().filter(|&guard| !is_under_length(function, globals, inst, guard, true))
        {
            add_guards(forms, &mut guards, guard, true)?;
        }
        let (mut offset, mut pitch) = ([0; 2], None);
        for &(_, product) in index.iter().filter(|term| term.0.is_none()) {
            let unit = Product { number: 1, ..product };
            if unit != Product::of(1) && pitch.replace(unit).is_some() {
                return None;
            }
            offset[usize::from(unit == Product::of(1))] = product.number;
        }
        index.retain(|term| term.0.is_some());
        Some(Self { first, index, guards, offsets: Few::from_elem(offset, 1), pitch })
    }

    fn conditions(&mut self, forms: &mut Forms<'_>, length: Product) -> Option<Box<Conditions>> {
        let mut fill = Box::<Conditions>::default();
        self.take_offsets()?;
        for &block in &self.first.way {
            match block {
                Block::If(condition, truth) => add_guards(forms, &mut self.guards, condition, truth)?,
                Block::For(counter) => {
                    let Rounds { start, step, count, run } = forms.rounds(counter)?;
                    if let Some(run) = run {
                        self.guards.push((forms.of(start)?, Some(Product::of(u32::MAX - run))));
                    }
                    fill.rely_on(step);
                    if count.is_none() {
                        let end = forms.product(forms.function[counter].operand(1))?;
                        self.guards.push((forms.of(counter)?, Some(end)));
                    }
                }
                Block::Unknown => return None,
            }
        }
        if forms.has_divided {
            self.cut_digits()?;
        }
        let index = &mut self.index;
        index.sort_unstable_by_key(|&(_, stride)| (stride.degree(), stride.powers, stride.number));
        let limit = |at: usize| index.get(at).map_or(length, |term| term.1);
        fill.need(limit(0), Product::of(1), Product::of(1))?;
        for (at, &(digit, stride)) in index.iter().enumerate() {
            let Digit { variable, from, count } =
                digit.filter(|_| index[..at].iter().all(|it| it.0 != digit))?;
            fill.rely_on(stride);
            if let Some(count) = count {
                fill.need(limit(at + 1), stride, Product::of(count))?;
            }
            if let Variable::Workgroup(axis) = variable {
                let (total, step) =
                    count.map_or((limit(at + 1), stride), |it| (Product::of(it), Product::of(1)));
                fill.needs.push(Need::new(total, step, forms.factor(Factor::Grid(axis))?, from));
            }
        }
        for (form, bound) in &self.guards {
            // The index has each digit of the guard that it has at all, times `scale`.
            let (mut scale, mut last) = (None, None);
            for &(digit, own) in form {
                let Some(at) = index.iter().position(|term| term.0 == digit) else {
                    digit?;
                    continue;
                };
                let ratio = index[at].1.over(own)?;
                last = last.max(Some(at)).filter(|_| *scale.get_or_insert(ratio) == ratio);
                last.and(*bound)?;
            }
            if let Some(bound) = *bound {
                fill.rely_on(bound);
                fill.need(
                    last.map_or(Product::of(1), |at| limit(at + 1)),
                    scale.unwrap_or(Product::of(1)),
                    bound,
                )?;
            }
        }
        fill.factors = forms.factors.to_vec();
        Some(fill)
    }

    /// Makes digits of the offsets, if they are rows that each have the same columns.
    fn take_offsets(&mut self) -> Option<()> {
        if self.offsets[..] == [[0; 2]] {
            return Some(());
        }
        self.offsets.sort_unstable();
        self.offsets.dedup();
        let mut rest = self.offsets.get(..).filter(|all| all[0] == [0; 2])?.to_vec();
        while let Some(&stride) = rest.get(1) {
            let at = |first: [u32; 2], nth: usize| {
                [0, 1].map(|it| u64::from(first[it]) + u64::from(stride[it]) * nth as u64)
            };
            let run = |run: &[[u32; 2]]| {
                (0..run.len()).take_while(|&nth| run[nth].map(u64::from) == at(run[0], nth)).count()
            };
            let count = run(&rest);
            let product = match stride {
                _ if rest.chunks(count).any(|chunk| run(chunk) < count) => return None,
                [0, number] => Product::of(number),
                [number, 0] => Product { number, ..self.pitch? },
                _ => return None,
            };
            self.index.extend(Digit::whole(Variable::Part(rest.len() as u32), Some(count as u32), product));
            rest = rest.into_iter().step_by(count).collect();
        }
        Some(())
    }

    /// Splits digits until any two are the same, or have nothing to do with each other.
    fn cut_digits(&mut self) -> Option<()> {
        let forms = || self.guards.iter().map(|guard| &guard.0).chain([&self.index]);
        let digits = || forms().flat_map(|form| form.iter().filter_map(|term| term.0));
        let mut cuts: Few<(Variable, u32)> = (digits())
            .flat_map(|it| {
                [Some(it.from), it.count.and_then(|count| count.checked_mul(it.from))]
                    .map(|cut| (it.variable, cut))
            })
            .filter_map(|(variable, cut)| Some((variable, cut.filter(|&cut| cut > 1)?)))
            .collect();
        cuts.sort_unstable();
        cuts.dedup();
        if cuts.windows(2).any(|pair| pair[0].0 == pair[1].0 && !pair[1].1.is_multiple_of(pair[0].1)) {
            return None;
        }
        let is_within = |digit: Digit, (variable, cut): (Variable, u32)| {
            variable == digit.variable
                && cut > digit.from
                && digit.count.is_none_or(|count| cut / digit.from < count)
        };
        if !digits().any(|digit| cuts.iter().any(|&cut| is_within(digit, cut))) {
            return Some(());
        }
        for form in self.guards.iter_mut().map(|guard| &mut guard.0).chain([&mut self.index]) {
            for (mut digit, mut stride) in std::mem::take(form) {
                for &cut in &cuts {
                    let Some(whole) = digit.filter(|&digit| is_within(digit, cut)) else { continue };
                    let [low, high] = whole.split(cut.1 / whole.from)?;
                    add(form, (Some(low), stride))?;
                    (digit, stride) = (Some(high), stride.times(Product::of(low.count?))?);
                }
                add(form, (digit, stride))?;
            }
        }
        Some(())
    }
}

/// The index of a tile's elements, with a digit for their row and one for their column.
fn tile(forms: &mut Forms<'_>, guards: &mut Few<Guard, 2>, store: &Inst) -> Option<Form> {
    let [start, stride, rows_left, columns_left] = forms.function.window(store);
    let mut index = forms.of(start)?;
    let sides = [
        (store.ty.rows(), forms.product(stride)?, rows_left),
        (store.ty.columns(), Product::of(1), columns_left),
    ];
    for (side, (count, stride, left)) in (0..).zip(sides) {
        let [all, first] = forms.function[left].operands_of(Op::SatSub)?;
        let mut place = forms.of(first)?;
        for (form, stride) in [(&mut index, stride), (&mut place, Product::of(1))] {
            Digit::whole(Variable::Side(side), Some(count), stride)
                .map_or(Some(()), |term| add(form, term))?;
        }
        guards.push((place, Some(forms.product(all)?)));
    }
    Some(index)
}

/// `None` unless all that `condition` needs to have `truth` can be said by guards.
fn add_guards(
    forms: &mut Forms<'_>,
    guards: &mut Few<Guard, 2>,
    condition: Value,
    truth: bool,
) -> Option<()> {
    for (test, truth) in parts(forms.function, condition, truth) {
        let (op, Type::U32, [a, b, _]) = forms.function[test].as_apply()? else { return None };
        guards.push(match (op, truth) {
            (Op::Lt, true) | (Op::Ge, false) => (forms.of(a)?, Some(forms.product(b)?)),
            (Op::Gt, true) | (Op::Le, false) => (forms.of(b)?, Some(forms.product(a)?)),
            (Op::Eq, true) | (Op::Ne, false) if forms.function.constant(b) == Some(0) => (forms.of(a)?, None),
            _ => return None,
        });
    }
    Some(())
}
