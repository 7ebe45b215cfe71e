//! Accesses that can't race. Between two barriers each array has one role, which all invocations keep to.

use twinlane::ir::internal::{AtomicOp, Space, Type};
use twinlane::ir::{DataType, Floats};

use super::array::{Array, Role, Slots};
use super::local::{Span, Traits};
use super::state::Generator;
use super::value::Place;
use crate::fuzz::Feature;

impl Generator {
    /// The atomics that it takes.
    fn atomics(&self, array: &Array) -> &'static [AtomicOp] {
        match array.element {
            _ if !self.has(Feature::Atomics)
                || !matches!(array.space, Space::WriteBuffer | Space::Shared) =>
            {
                &[]
            }
            _ if array.is_tally => &[AtomicOp::Add],
            DataType::U32 | DataType::I32 => &AtomicOp::ALL,
            DataType::U64 | DataType::I64 if self.has(Feature::WideAtomics) => &AtomicOp::ALL,
            DataType::F32 if self.has(Feature::FloatExtrema) => &[AtomicOp::Min, AtomicOp::Max],
            _ => &[],
        }
    }

    /// For an element of one's own. It leans to the last two, which do not commute and so suit no other role.
    fn any_atomic(&self, array: &Array) -> AtomicOp {
        if array.element == DataType::F32 && self.floats == Floats::Exact && self.dice.one_in(2) {
            return AtomicOp::Add;
        }
        let atomics = self.atomics(array);
        self.dice.pick(if self.dice.one_in(4) {
            &atomics[atomics.len().saturating_sub(2)..]
        } else {
            atomics
        })
    }

    /// Whether it is touched at `gid.x` alone, which lets launches be joined, zeroing be skipped and vectors be used.
    pub(super) fn is_at_gid(&self, array: &Array) -> bool {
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
        let atomics = self.atomics(array);
        let commuting = dice.among(atomics.iter().filter(|op| !matches!(op, Exchange | Cas)));
        let has_tickets = atomics.contains(&Add) && !is_at_gid && array.other_dimensions.is_empty();
        match (dice.below(8), commuting) {
            _ if array.is_tally && (!may_own || dice.one_in(2)) => Role::Accumulated(Add),
            _ if array.is_tally => Role::Owned(self.slots(is_at_gid)),
            (0..=2, Some(&op)) => Role::Accumulated(op),
            (3, _) if has_tickets => Role::Tickets,
            (choice, _) if choice == 4 || !may_own => Role::Flagged(self.literal(array.element.value_type())),
            _ => Role::Owned(self.slots(is_at_gid)),
        }
    }

    fn slots(&self, is_plain: bool) -> Slots {
        let (before, after) = match self.dice.below(8) {
            _ if is_plain || self.has(Feature::InBounds) => Default::default(),
            0..=2 => {
                ("(".into(), format!(" {} {})", self.dice.pick(&["+", "-", "^"]), self.dice.between(1, 5)))
            }
            3 => (format!("({} - ", self.launch.workgroup_invocations()), ")".into()),
            _ => Default::default(),
        };
        let strides: &[u32] = if self.has(Feature::Runs) { &[1, 2, 4, 4, 5] } else { &[1, 1, 1, 2, 3] };
        Slots {
            before,
            after,
            stride: if is_plain || self.has(Feature::InBounds) { 1 } else { self.dice.pick(strides) },
        }
    }

    /// An element that the array's role lets this invocation touch.
    pub(super) fn element(&self, array: &Array, place: Place) -> String {
        let index = match self.owned_index(array, 1, place) {
            Some(index) => index,
            None if self.is_at_gid(array) => self.builtin("gid.x"),
            None => self.index(array, place),
        };
        self.at(array, &index, place)
    }

    /// The first of `count` elements in a row that have one owner, if the array's elements have owners.
    pub(super) fn owned_index(&self, array: &Array, count: u32, place: Place) -> Option<String> {
        let slot = |Slots { before, after, stride }: &Slots, owner: &str| match stride + 1 - count {
            _ if *stride == 1 => format!("{before}{owner}{after}"),
            1 => format!("{before}{owner}{after} * {stride}"),
            starts => format!("{before}{owner}{after} * {stride} + {} % {starts}", self.word(place)),
        };
        let (global, local) = (&self.ids.global, &self.ids.local);
        match &array.role {
            Role::Owned(slots) => {
                Some(slot(slots, if array.space == Space::Shared { local } else { global }))
            }
            Role::Peers(slots) => Some(slot(
                slots,
                &format!("({global} - {local} + {} % {})", self.word(place), self.ids.group_size),
            )),
            Role::Frozen | Role::Private | Role::Accumulated(_) | Role::Flagged(_) | Role::Tickets => None,
        }
    }

    /// The element at `index` on the array's own axis.
    pub(super) fn at(&self, array: &Array, index: &str, place: Place) -> String {
        format!("{}[{}]", array.name, self.indices(array, index, place).join("]["))
    }

    /// `index`, and for each other dimension one that is mostly in bounds.
    pub(super) fn indices(&self, array: &Array, index: &str, place: Place) -> Vec<String> {
        let other = |&size: &u32| {
            let count = size + u32::from(!self.has(Feature::InBounds) && self.dice.one_in(3));
            match self.dice.below(8) {
                0 | 1 => self.dice.below(count).to_string(),
                // The whole index of this one wraps to an element's.
                2 if count > size => format!("{} & 0x80000001", self.noise(Type::U32, place)),
                _ => format!("({} >> 9) % {count}", self.noise(Type::U32, place)),
            }
        };
        let mut indices: Vec<String> = array.other_dimensions.iter().map(other).collect();
        let is_confined = self.has(Feature::InBounds)
            && !self.is_at_gid(array)
            && !matches!(array.role, Role::Owned(_) | Role::Peers(_));
        let length = if array.other_dimensions.is_empty() {
            format!("len({})", array.name)
        } else {
            array.length.to_string()
        };
        indices.insert(
            array.axis,
            if is_confined { format!("min({index}, {length} - 1)") } else { index.to_owned() },
        );
        indices
    }

    pub(super) fn readable(&self, ty: Type, place: Place) -> impl Iterator<Item = &Array> {
        self.arrays.iter().filter(move |array| {
            let is_allowed = place.traits.is_none() || !array.space.is_writable();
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

    pub(super) fn spread_over(&self, array: &Array, place: Place) -> String {
        let is_flat = array.other_dimensions.is_empty();
        let length = if is_flat { format!("len({})", array.name) } else { array.length.to_string() };
        self.at(array, &format!("({} >> 8) % {length}", self.noise(Type::U32, place)), place)
    }

    /// An expression that does something besides giving a value.
    pub(super) fn effect(&self, ty: Type, place: Place) -> Option<String> {
        let of_type = || self.arrays.iter().filter(|array| array.element.value_type() == ty);
        let owned =
            of_type().filter(|array| matches!(array.role, Role::Owned(_)) && !self.atomics(array).is_empty());
        if let Some(array) = self.dice.among(owned).filter(|_| place.traits.is_none() && !self.dice.one_in(4))
        {
            return Some(self.atomic(self.any_atomic(array), array, place));
        }
        self.uniform_load(self.dice.among(of_type().filter(|array| array.space == Space::Shared))?, place)
    }

    fn uniform_load(&self, array: &Array, place: Place) -> Option<String> {
        let uniform = Place { traits: Traits { same_in: Span::Workgroup, replayable: false }, ..place };
        (self.has(Feature::UniformLoads) && place.together == Span::Workgroup && !place.traits.replayable)
            .then(|| format!("uniform_load({})", self.at(array, &self.index(array, uniform), uniform)))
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
        if let Some(statement) = self.dice.one_in(2).then(|| self.store_run(array, place)).flatten() {
            return self.line(statement + ";");
        }
        let is_atomic = !self.atomics(array).is_empty() && self.dice.one_in(2);
        let element = || self.element(array, place.deeper());
        let statement = match &array.role {
            Role::Frozen | Role::Peers(_) => return,
            Role::Accumulated(op) => self.atomic(*op, array, place),
            Role::Flagged(value) if is_atomic && ty.is_integer() => {
                format!("atomic_exchange({}, {value})", element())
            }
            Role::Flagged(value) => format!("{} = {value}", element()),
            Role::Tickets => format!("atomic_add({name}[1], atomic_add({name}[0], 3))"),
            _ if is_atomic || array.is_tally => self.atomic(self.any_atomic(array), array, place),
            _ => self.assignment(&element(), ty, place),
        };
        self.line(statement + ";");
    }

    /// Sends an element of `array` to the trace, if its role allows that.
    pub(super) fn read(&mut self, array: &Array) {
        let place = self.anywhere().shallow();
        match self.some_run(array) {
            _ if !array.is_readable() => {}
            Some(ty) if self.dice.one_in(2) => self.observe(ty, &self.run_of(array, ty, place)),
            _ => self.observe(array.element.value_type(), &self.element(array, place)),
        }
    }

    /// Reads an element back, perhaps after another store that may have hit it.
    pub(super) fn store_then_load(&mut self) {
        let Some(array) = self.dice.among(self.arrays.iter().filter(|array| array.is_own())).cloned() else {
            return;
        };
        let (ty, place) = (array.element.value_type(), self.anywhere().shallow());
        let element = self.element(&array, place);
        self.line(self.assignment(&element, ty, place) + ";");
        if self.dice.one_in(3) {
            self.write(&array);
        }
        self.observe(ty, &element);
    }

    /// Uses each array that a workgroup has in common, then a barrier, then each again in a new role.
    pub(super) fn exchange(&mut self) {
        let is_common = |array: &Array| match array.role {
            _ if array.is_read_only => false,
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
        let array = self.dice.among(common.iter().map(|&at| &self.arrays[at]));
        if let Some(array) = array.filter(|array| array.space == Space::Shared && self.dice.one_in(3))
            && let Some(load) = self.uniform_load(array, self.anywhere().shallow())
        {
            self.observe(array.element.value_type(), &load);
        }
    }

    fn touch(&mut self, arrays: &[usize]) {
        for &at in arrays {
            let array = self.arrays[at].clone();
            if array.is_writable() {
                self.write(&array)
            } else {
                self.read(&array)
            }
            // Few programs have such an array, and it takes nine atomics.
            if array.element.size_bytes() == 8 && !self.atomics(&array).is_empty() {
                self.write(&array);
            }
        }
    }
}
