//! Runs of neighbouring accesses: in a loop, or written out in any order.

use twinlane::ir::DataType;
use twinlane::ir::internal::Type;

use super::Nest;
use super::index::{Layout, Term};
use crate::fuzz::Feature;

impl Nest {
    /// Mixes a value into what the invocation writes in the end.
    pub(super) fn observe(&mut self, ty: Type, value: &str) {
        let word = match ty.width() {
            _ if ty.is_float() => format!("bitcast<u32>(f32({value}))"),
            64 => format!("u32(rotr({value}, 29) * 0x100000001 >> 32)"),
            _ => format!("u32({value})"),
        };
        self.line(format!("mix = rotl(mix, 5) * 31 + {word};"));
    }

    /// A value that differs from lane to lane, and that any element of this type holds or cuts alike everywhere.
    pub(super) fn value(&self, ty: Type, lane: &str) -> String {
        let word = format!("(mix + {lane} * 77 + {})", self.dice.below(99));
        match ty.width() {
            _ if self.dice.one_in(12) => format!("{ty}({})", self.dice.below(3)),
            _ if ty.is_float() => format!("{ty}({word} % 251)"),
            64 => format!("{ty}({word}) * 0x300000001"),
            _ => format!("{ty}{word}"),
        }
    }

    /// An index as it is, or under a name.
    pub(super) fn perhaps_named(&mut self, index: String) -> String {
        if self.dice.one_in(2) {
            return index;
        }
        let name = self.name("at");
        self.line(format!("let {name} = {index};"));
        name
    }

    /// Calls `each` for the lanes of a run. With a flaw, one is left out.
    pub(super) fn lanes(&mut self, run: u32, each: &mut dyn FnMut(&mut Self, &str)) {
        let skipped = u32::from(run > 1 && self.is_flawed() && self.dice.one_in(2));
        if run > 8 || run > 1 && self.dice.one_in(2) {
            let first = self.dice.below(skipped + 1);
            let (range, term) = (format!("{first}..{}", first + run - skipped), Term::new("", run - 1, true));
            let terms = self.terms.clone();
            return self.ranged(&range, term, 1, |this, lane| {
                // Only the run's own index follows this counter.
                let inner = std::mem::replace(&mut this.terms, terms);
                each(this, lane);
                this.terms = inner;
            });
        }
        let mut lanes: Vec<u32> = (0..run).collect();
        if self.dice.one_in(2) {
            lanes.sort_by_cached_key(|_| self.dice.draw());
        }
        lanes.drain(..skipped as usize);
        lanes.extend(self.dice.one_in(8).then(|| self.dice.below(run)));
        lanes.iter().for_each(|lane| each(self, &lane.to_string()));
    }

    /// Observes a run, perhaps under tests of the kernel's own.
    pub(super) fn read_run(&mut self, array: &str, element: DataType, start: String, run: u32) {
        let (ty, start) = (element.value_type(), self.perhaps_named(start));
        let has_vectors = self.may(Feature::Vectors) && self.may(Feature::Runs) && ty.width() <= 32;
        if matches!(run, 2 | 4) && has_vectors && self.dice.one_in(6) {
            let vector = self.name("v");
            self.line(format!("let {vector} = load{run}({array}, {start});"));
            return ["x", "y", "z", "w"][..run as usize]
                .iter()
                .for_each(|part| self.observe(ty, &format!("{vector}.{part}")));
        }
        let bound = self.dice.one_in(8).then(|| format!("len({array}) - {}", self.dice.below(2)));
        self.lanes(run, &mut |this, lane| {
            let observe = |this: &mut Self| this.observe(ty, &format!("{array}[{start} + {lane}]"));
            match &bound {
                Some(bound) => this.block(&format!("if {start} + {lane} < {bound}"), observe),
                None => observe(this),
            }
        });
    }

    /// Stores a run, of new values or of an input's.
    pub(super) fn write_run(
        &mut self,
        array: &str,
        element: DataType,
        start: String,
        run: u32,
        may_copy: bool,
    ) {
        let start = self.perhaps_named(start);
        let may_copy = may_copy && (self.may(Feature::Packed) || !element.is_packed());
        let source = (may_copy && !self.dice.one_in(3)).then(|| {
            let input = self.input(Some(element));
            let first = self.start_in(input, run);
            format!("{}[{}", self.inputs[input].name.clone(), self.perhaps_named(first))
        });
        self.lanes(run, &mut |this, lane| {
            let copied = source.as_ref().map(|source| format!("{source} + {lane}]"));
            let value = copied.unwrap_or_else(|| this.value(element.value_type(), lane));
            this.line(format!("{array}[{start} + {lane}] = {value};"));
        });
    }

    /// Loads and stores within a run of one's own, with others between them that may hit the same elements.
    pub(super) fn update_run(&mut self, array: &str, element: DataType, layout: &Layout) {
        let (ty, slots, run) = (element.value_type(), layout.slots, layout.run);
        let start = layout.start(&format!("{} % {slots}", self.term().text));
        let start = self.perhaps_named(start);
        let has_atomics = self.may(Feature::Atomics) && matches!(element, DataType::U32 | DataType::I32);
        for _ in 0..self.dice.between(1, if self.is_small { 2 } else { 3 }) {
            let (verb, is_disturbed) = (self.dice.below(4), self.dice.one_in(2));
            self.lanes(run, &mut |this, lane| {
                let (own, value) = (format!("{array}[{start} + {lane}]"), this.value(ty, lane));
                match verb {
                    0 => this.line(format!("{own} = {value};")),
                    1 if ty.is_integer() => this.line(format!("{own} += {value};")),
                    _ => this.observe(ty, &own),
                }
                if !is_disturbed || !this.dice.one_in(2) {
                    return;
                }
                let lane = this.dice.below(run);
                let other = match this.dice.below(4) {
                    0 => format!("{array}[{start} + mix % {run}]"),
                    1 => format!("{array}[{start} + {}]", this.parameter(lane)),
                    _ => format!(
                        "{array}[{} + {lane}]",
                        layout.start(&format!("u32({})", this.dice.below(slots)))
                    ),
                };
                match this.dice.below(6) {
                    0 => this.line(format!("if mix > 0x7fffffff {{ {other} = {value}; }}")),
                    1 if has_atomics => this.line(format!("atomic_add({other}, {value});")),
                    2 | 3 => this.observe(ty, &other),
                    _ => this.line(format!("{other} = {value};")),
                }
            });
        }
    }

    /// Stores to every element of a layout, or with a flaw to nearly every one.
    pub(super) fn cover(&mut self, array: &str, element: DataType, layout: &Layout, may_copy: bool) {
        let write = |this: &mut Self, slot: &str| {
            let write =
                |this: &mut Self| this.write_run(array, element, layout.start(slot), layout.run, may_copy);
            match this.is_flawed() && this.dice.one_in(2) {
                true => this.block(
                    this.dice.pick(&["if lid.x != 0", "if mix % 8 != 0", "if gid.x < count - 1"]),
                    write,
                ),
                false => write(this),
            }
        };
        let Some(slots) = layout.digits.iter().find(|digit| digit.text.is_empty()).map(|digit| &digit.spelt)
        else {
            return write(self, "");
        };
        let flaws = [format!("1..{slots}"), format!("0..{slots} - 1"), format!("0..{slots} step 2")];
        let range = if self.is_flawed() { self.dice.pick(&flaws) } else { format!("0..{slots}") };
        self.ranged(&range, Term::new("", layout.slots - 1, true), layout.slots, write);
    }

    /// The same by a loop in which the invocations from `first` take every `stride`th element up to `end`.
    pub(super) fn sweep(&mut self, array: &str, ty: Type, [first, end, stride]: [&str; 3]) {
        let ends = [
            format!("{end} - 1 step {stride}"),
            format!("{end} step {stride} + 1"),
            format!("{end} step {stride} * 2"),
        ];
        let end = if self.is_flawed() { self.dice.pick(&ends) } else { format!("{end} step {stride}") };
        self.ranged(&format!("{first}..{end}"), Term::new("", 0, false), 1, |this, at| {
            if this.may(Feature::LoopExits) && this.is_flawed() {
                this.line(format!(
                    "if (mix + {at}) % 8 == 0 {{ {}; }}",
                    this.dice.pick(&["break", "continue"])
                ));
            }
            this.line(format!("{array}[{at}] = {};", this.value(ty, at)));
        });
    }
}
