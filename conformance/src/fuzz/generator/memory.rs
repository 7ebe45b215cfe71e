//! Accesses that can't race. Between two barriers each array has one role, which all invocations keep to.

use twinlane::ir::DataType;
use twinlane::ir::internal::{AtomicOp, Space, Type};

use super::array::{Array, Role, Slots};
use super::features::Feature;
use super::local::Traits;
use super::state::Generator;
use super::value::Place;

impl Generator {
    fn takes_atomics(&self, array: &Array) -> bool {
        let is_word = matches!(array.element, DataType::U32 | DataType::I32);
        self.has(Feature::Atomics) && array.space != Space::Private && (is_word || array.is_tally)
    }

    /// Whether it is touched at `gid.x` alone, which lets launches be joined, zeroing be skipped and vectors be used.
    fn is_at_gid(&self, array: &Array) -> bool {
        self.has(Feature::AtGid) && (array.space == Space::WriteBuffer || self.has(Feature::Light))
    }

    /// Whether its one value may be stored at any index.
    pub(super) fn is_flagged_anywhere(&self, array: &Array) -> bool {
        matches!(array.role, Role::Flagged(_)) && !self.is_at_gid(array)
    }

    /// Whether it may be read at any index.
    pub(super) fn is_open(&self, array: &Array) -> bool {
        matches!(array.role, Role::Frozen | Role::Private) && !self.is_at_gid(array)
    }

    pub(super) fn writing_role(&self, array: &Array) -> Role {
        use AtomicOp::*;
        let (dice, is_at_gid) = (&self.dice, self.is_at_gid(array));
        let may_own = !is_at_gid || self.launch.is_flat();
        let is_atomic = self.takes_atomics(array);
        match dice.below(8) {
            _ if array.is_tally && (!may_own || dice.one_in(2)) => Role::Accumulated(Add),
            _ if array.is_tally => Role::Owned(self.slots(is_at_gid)),
            0..=2 if is_atomic => Role::Accumulated(dice.pick(&[Add, Sub, Min, Max, And, Or, Xor])),
            3 if is_atomic && !is_at_gid => Role::Tickets,
            choice if choice == 4 || !may_own => Role::Flagged(self.literal(array.element.value_type())),
            _ => Role::Owned(self.slots(is_at_gid)),
        }
    }

    fn slots(&self, is_plain: bool) -> Slots {
        let (before, after) = match self.dice.below(8) {
            _ if is_plain => Default::default(),
            0..=2 => {
                ("(".into(), format!(" {} {})", self.dice.pick(&["+", "-", "^"]), self.dice.between(1, 5)))
            }
            3 => (format!("({} - ", self.launch.workgroup_invocations()), ")".into()),
            _ => Default::default(),
        };
        Slots { before, after, stride: if is_plain { 1 } else { self.dice.pick(&[1, 1, 1, 2, 3]) } }
    }

    /// An element that the array's role lets this invocation touch.
    fn element(&self, array: &Array, place: Place) -> String {
        let slot = |Slots { before, after, stride }: &Slots, owner: &str| match stride {
            1 => format!("{before}{owner}{after}"),
            _ => format!("{before}{owner}{after} * {stride} + {} % {stride}", self.word(place)),
        };
        let (global, local) = (&self.ids.global, &self.ids.local);
        let index = match &array.role {
            Role::Owned(slots) => slot(slots, if array.space == Space::Shared { local } else { global }),
            Role::Peers(slots) => {
                slot(slots, &format!("({global} - {local} + {} % {})", self.word(place), self.ids.group_size))
            }
            _ if self.is_at_gid(array) => self.builtin("gid.x"),
            _ => self.index(array, place),
        };
        format!("{}[{index}]", array.name)
    }

    fn readable(&self, ty: Type, place: Place) -> impl Iterator<Item = &Array> {
        self.arrays.iter().filter(move |array| {
            let is_allowed = place.traits.is_none() || array.space == Space::ReadBuffer;
            array.element.value_type() == ty && array.is_readable() && is_allowed
        })
    }

    pub(super) fn load(&self, ty: Type, place: Place) -> Option<String> {
        self.dice.among(self.readable(ty, place)).map(|array| self.element(array, place))
    }

    /// A load that brings each invocation another of an input's values.
    pub(super) fn spread_load(&self, ty: Type, place: Place) -> Option<String> {
        let array = self.dice.among(self.readable(ty, place).filter(|array| self.is_open(array)))?;
        Some(self.spread_over(array, place))
    }

    pub(super) fn spread_over(&self, Array { name, .. }: &Array, place: Place) -> String {
        format!("{name}[({} >> 8) % len({name})]", self.noise(Type::U32, place))
    }

    /// An expression that does something besides giving a value.
    pub(super) fn effect(&self, ty: Type, place: Place) -> Option<String> {
        let of_type = || self.arrays.iter().filter(|array| array.element.value_type() == ty);
        let owned =
            of_type().filter(|array| matches!(array.role, Role::Owned(_)) && self.takes_atomics(array));
        if let Some(array) = self.dice.among(owned).filter(|_| place.traits.is_none() && !self.dice.one_in(4))
        {
            return Some(self.atomic(self.dice.pick(&AtomicOp::ALL), array, place));
        }
        let array = self.dice.among(of_type().filter(|array| array.space == Space::Shared))?;
        let uniform = Place { traits: Traits { uniform: true, replayable: false }, ..place };
        (self.has(Feature::UniformLoads) && place.is_converged && !place.traits.replayable)
            .then(|| format!("uniform_load({}[{}])", array.name, self.index(array, uniform)))
    }

    fn atomic(&self, op: AtomicOp, array: &Array, place: Place) -> String {
        let (ty, element) = (array.element.value_type(), self.element(array, place));
        let operands = match op {
            _ if array.is_tally => return format!("atomic_add({element}, f32({} & 7))", self.word(place)),
            AtomicOp::Cas if self.dice.one_in(2) => format!("{element}, {}", self.placed(ty, place)),
            AtomicOp::Cas => format!("{}, {}", self.placed(ty, place.shallow()), self.placed(ty, place)),
            _ => self.placed(ty, place),
        };
        format!("{}({element}, {operands})", op.name())
    }

    /// A statement that writes to `array`, if its role allows one.
    pub(super) fn write(&mut self, array: &Array) {
        let (ty, place, name) = (array.element.value_type(), self.anywhere(), &array.name);
        let is_atomic = self.takes_atomics(array) && self.dice.one_in(2);
        let element = || self.element(array, place.deeper());
        let statement = match &array.role {
            Role::Frozen | Role::Peers(_) => return,
            Role::Accumulated(op) => self.atomic(*op, array, place),
            Role::Flagged(value) if is_atomic => format!("atomic_exchange({}, {value})", element()),
            Role::Flagged(value) => format!("{} = {value}", element()),
            Role::Tickets => format!("atomic_add({name}[1], atomic_add({name}[0], 3))"),
            _ if is_atomic || array.is_tally => self.atomic(self.dice.pick(&AtomicOp::ALL), array, place),
            _ => format!("{} {}", element(), self.assignment(ty, place)),
        };
        self.line(statement + ";");
    }

    /// Sends an element of `array` to the trace, if its role allows that.
    pub(super) fn read(&mut self, array: &Array) {
        if array.is_readable() {
            self.observe(array.element.value_type(), &self.element(array, self.anywhere().shallow()));
        }
    }

    /// Reads an element back, perhaps after another store that may have hit it.
    pub(super) fn store_then_load(&mut self) {
        let is_own = |array: &&Array| matches!(array.role, Role::Owned(_) | Role::Private) && !array.is_tally;
        let Some(array) = self.dice.among(self.arrays.iter().filter(is_own)).cloned() else { return };
        let (ty, place) = (array.element.value_type(), self.anywhere().shallow());
        let element = self.element(&array, place);
        self.line(format!("{element} {};", self.assignment(ty, place)));
        if self.dice.one_in(3) {
            self.write(&array);
        }
        self.observe(ty, &element);
    }

    /// Uses each array that a workgroup has in common, then a barrier, then each again in a new role.
    pub(super) fn exchange(&mut self) {
        let is_common = |array: &Array| match array.role {
            Role::Owned(_) | Role::Peers(_) if array.space == Space::WriteBuffer => !self.is_at_gid(array),
            _ => array.space == Space::Shared,
        };
        let common = (0..self.arrays.len()).filter(|&at| is_common(&self.arrays[at]));
        let common: Vec<usize> = common.filter(|_| !self.dice.one_in(3)).collect();
        self.touch(&common);
        self.line("barrier();");
        for &at in &common {
            let array = &self.arrays[at];
            self.arrays[at].role = match &array.role {
                Role::Owned(slots) if array.space != Space::Shared => Role::Peers(slots.clone()),
                Role::Peers(slots) => Role::Owned(slots.clone()),
                _ if array.is_writable() && !self.dice.one_in(4) => Role::Frozen,
                _ => self.writing_role(array),
            };
        }
        self.touch(&common);
    }

    fn touch(&mut self, arrays: &[usize]) {
        for &at in arrays {
            let array = self.arrays[at].clone();
            if array.is_writable() { self.write(&array) } else { self.read(&array) }
        }
    }
}
