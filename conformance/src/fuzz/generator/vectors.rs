//! What only vectors have: constructors, parts, and runs of neighbouring elements.

use twinlane::ir::internal::Type;

use super::array::{Array, Role};
use super::state::Generator;
use super::value::Place;
use crate::fuzz::Feature;

const PARTS: [&str; 4] = ["x", "y", "z", "w"];

pub(super) fn parts(ty: Type) -> &'static [&'static str] {
    &PARTS[..ty.lanes()]
}

/// A vector with each part from `part`; or for a scalar type, what `part` gives.
pub(super) fn from_parts(ty: Type, mut part: impl FnMut() -> String) -> String {
    if !ty.is_vector() {
        return part();
    }
    format!("{ty}({})", std::iter::repeat_with(part).take(ty.lanes()).collect::<Vec<_>>().join(", "))
}

/// `scalar` as a `ty`, in every part.
pub(super) fn converted(ty: Type, scalar: &str) -> String {
    let lane = format!("{}({scalar})", ty.lane());
    if ty.is_vector() { format!("{ty}({lane})") } else { lane }
}

impl Generator {
    /// A vector from scalars, or a scalar from a vector.
    pub(super) fn regrouped(&self, ty: Type, place: Place) -> Option<String> {
        let lane = ty.lane();
        if !ty.is_vector() {
            let vectors =
                self.types.iter().filter(|it| it.is_vector() && (ty == Type::BOOL || it.lane() == ty));
            let vector = ty.vector(self.dice.among(vectors)?.lanes());
            return Some(format!("{}.{}", self.value(vector, place), self.dice.pick(parts(vector))));
        }
        (lane != Type::BOOL).then(|| match self.dice.below(4) {
            0 => format!("{ty}({})", self.value(lane, place)),
            _ => from_parts(ty, || self.placed(lane, place.deeper())),
        })
    }

    /// Perhaps one part of `target`, which has the type `ty`, and the type of what that gives.
    pub(super) fn perhaps_part(&self, target: &str, ty: Type) -> (String, Type) {
        match ty.is_vector() && self.dice.one_in(3) {
            true => (format!("{target}.{}", self.dice.pick(parts(ty))), ty.lane()),
            false => (target.to_owned(), ty),
        }
    }

    /// Whether `value`, or one of its parts, is not zero.
    pub(super) fn is_not_zero(&self, value: &str, ty: Type) -> String {
        let part = if ty.is_vector() { format!(".{}", self.dice.pick(parts(ty))) } else { String::new() };
        format!("{value}{part} != {}(0)", ty.lane())
    }

    /// A `load2` or a `load4`.
    pub(super) fn load_run(&self, ty: Type, place: Place) -> Option<String> {
        let arrays = self.readable(ty.lane(), place).filter(|_| ty.is_vector() && self.has(Feature::Runs));
        let array = self.dice.among(arrays.filter(|array| self.has_runs(array, ty)))?;
        Some(self.run_of(array, ty, place))
    }

    pub(super) fn run_of(&self, array: &Array, ty: Type, place: Place) -> String {
        format!("load{}({})", ty.lanes(), self.run_start(array, ty, place))
    }

    /// A `store2` or a `store4`, if the role of `array` allows one.
    pub(super) fn store_run(&self, array: &Array, place: Place) -> Option<String> {
        let ty = self.some_run(array).filter(|_| !array.is_tally)?;
        let start = self.run_start(array, ty, place.deeper());
        let value = match &array.role {
            Role::Flagged(value) => format!("{ty}({value})"),
            Role::Owned(_) | Role::Private => self.value(ty, place),
            Role::Frozen | Role::Peers(_) | Role::Accumulated(_) | Role::Tickets => return None,
        };
        Some(format!("store{}({start}, {value})", ty.lanes()))
    }

    /// Observes a vector of `bool`s, which no array or other statement would hold.
    pub(super) fn compare_vectors(&mut self) {
        let ty = Type::BOOL.vector(self.dice.pick(&[2, 4]));
        let tests = self.operations_giving(ty).filter(|(_, from)| from.lane() != Type::BOOL);
        let test =
            self.dice.among(tests).and_then(|(op, from)| self.applied(op, from, self.anywhere().deeper()));
        test.inspect(|test| self.observe(ty, test));
    }

    /// Reads or writes a run of some array, if any has one.
    pub(super) fn run(&mut self) {
        let runs = self.arrays.iter().filter_map(|array| Some((array, self.some_run(array)?)));
        let Some((array, ty)) = self.dice.among(runs).map(|(array, ty)| (array.clone(), ty)) else { return };
        if let Some(store) = self.store_run(&array, self.anywhere()) {
            self.line(store + ";");
        }
        if array.is_readable() {
            self.observe(ty, &self.run_of(&array, ty, self.anywhere().shallow()));
        }
    }

    /// The type of a run that this invocation may touch in `array`.
    pub(super) fn some_run(&self, array: &Array) -> Option<Type> {
        let lane = Some(array.element.value_type()).filter(|_| self.has(Feature::Runs))?;
        let ty = lane.vector(self.dice.pick(&[2, 4, 4]));
        self.has_runs(array, ty).then_some(ty)
    }

    fn has_runs(&self, array: &Array, ty: Type) -> bool {
        let has_room = match &array.role {
            // In several dimensions, a run lies along the last.
            Role::Owned(slots) | Role::Peers(slots) => {
                array.is_sliced_early() || slots.stride >= ty.lanes() as u32
            }
            _ => !self.is_at_gid(array),
        };
        has_room && array.element.lanes() == 1 && ty.lane() != Type::BOOL && ty.data_type().is_some()
    }

    /// The array and the index that a run starts at: aligned or not, across the end, or wrapping.
    fn run_start(&self, array: &Array, ty: Type, place: Place) -> String {
        let lanes = ty.lanes() as u32;
        let spare = || format!("({} >> 9) % {}", self.noise(Type::U32, place), lanes + 2);
        let index = match self.owned_index(array, if array.is_sliced_early() { 1 } else { lanes }, place) {
            Some(index) => index,
            None => match self.dice.below(8) {
                0 | 1 => format!("{} % {} * {lanes}", self.word(place), array.length / lanes + 1),
                2 if place.traits.varies() => format!("{} * {lanes}", self.ids.global),
                3 => (self.dice.below(array.length / lanes + 1) * lanes).to_string(),
                4 => format!("len({}) - {}", array.name, spare()),
                5 => format!("{} - {}", u32::MAX, spare()),
                _ => self.index(array, place),
            },
        };
        let mut indices = self.indices(array, &index, place);
        let last = indices.pop().unwrap_or_default();
        format!(
            "{}{}, {last}",
            array.name,
            indices.iter().map(|index| format!("[{index}]")).collect::<String>()
        )
    }
}
