//! Declares arrays, and checks accesses to them.

use super::state::{Meaning, Verifier};
use crate::error::{Error, ErrorKind};
use crate::ident::Ident;
use crate::index::{ArrayId, StepId};
use crate::limits::*;
use crate::op::{AtomicOp, Op};
use crate::origin::{Origin, UNKNOWN};
use crate::step::Step;
use crate::table::Table;
use crate::types::{DataType, Type};
use crate::verified::{Array, Space};

impl<'a> Verifier<'a> {
    /// Checks a declaration, and gives the array.
    fn array_of(&self, name: &Ident, space: Space, element: DataType, shape: &[u32]) -> Result<Array, Error> {
        let element = self.element_type(element, &name.origin)?;
        if shape.is_empty() || shape.contains(&0) {
            return Err(self.name_error(
                ErrorKind::Type,
                name,
                format!("the array `{name}` needs at least one element"),
            ));
        }
        if shape.len() > MAX_RANK {
            return Err(self.past_limit("dimensions", MAX_RANK));
        }
        let count = shape.iter().try_fold(1, |all: u32, &size| all.checked_mul(size));
        let count = count.ok_or_else(|| self.past_limit("elements", u32::MAX))?;
        Ok(Array { name: name.bare(), space, element, count: Some(count), is_atomic: false })
    }

    #[inline(always)]
    pub(super) fn add_array(&mut self, array: Array, shape: &[u32]) -> ArrayId {
        let element = Type::from(array.element);
        self.listing.types.insert(element);
        self.listing.types.insert(array.element.value_type());
        self.listing.uses_vectors |= element.is_vector();
        let id = self.listing.arrays.push(array);
        if shape.len() > 1 {
            self.listing.shapes.push((id, shape.into()));
        }
        id
    }

    pub(super) fn local_array(
        &mut self,
        name: &'a Ident,
        space: Space,
        element: DataType,
        shape: &[u32],
    ) -> Result<(), Error> {
        let array = self.array_of(name, space, element, shape)?;
        if space == Space::Shared && self.frame.function.is_some() {
            let error = self.misplaced("a function can't declare a shared array");
            return Err(error.with_help("declare it in the kernel, and pass it as a `read_write` array"));
        }
        if space == Space::Shared && self.context.nesting + self.context.regions > 0 {
            let error = self.misplaced("a shared array must be declared directly in the kernel's body");
            return Err(error.with_help("move it out of every `if`, loop and region"));
        }
        let bytes = u64::from(array.count.unwrap_or(0)) * array.element.size_bytes() as u64;
        let id = self.add_array(array, shape);
        self.scopes.declare(name, Some(Meaning::Array(id)));
        if space == Space::Private {
            self.private_bytes += bytes;
            if self.frame.function.is_some() {
                self.rare().has_function_arrays = true;
            }
            if self.private_bytes > MAX_PRIVATE_BYTES && !self.is_for_analysis() {
                let error = too_many_private_bytes(self.here(&UNKNOWN), self.private_bytes);
                let help = "a function's arrays count once for each copy of it; declare one in the kernel, and pass it";
                return Err(if self.rare().has_function_arrays { error.with_help(help) } else { error });
            }
            self.push(Step::Clear(id));
        }
        Ok(())
    }

    /// Equal tables are one array.
    pub(super) fn table(&mut self, name: &'a Ident, table: &'a Table) -> Result<(), Error> {
        let known = self.rare().tables.get(table).copied();
        let id = known.map_or_else(|| self.new_table(name, table), Ok)?;
        self.scopes.declare(name, Some(Meaning::Array(id)));
        Ok(())
    }

    fn new_table(&mut self, name: &Ident, table: &'a Table) -> Result<ArrayId, Error> {
        if matches!(table.element, DataType::Generic(_)) {
            return Err(self.name_error(
                ErrorKind::Type,
                name,
                format!("the table `{name}` can't have a generic type"),
            ));
        }
        let array = self.array_of(name, Space::Table, table.element, &table.shape)?;
        let (wanted, bytes) =
            (array.count.unwrap_or(0) as usize * table.element.size_bytes(), table.bytes.len());
        if bytes != wanted {
            let message = format!("the table `{name}` needs {wanted} bytes, and has {bytes}");
            return Err(self.name_error(ErrorKind::Type, name, message));
        }
        self.rare().table_bytes += bytes as u64;
        if self.rare().table_bytes > MAX_TABLE_BYTES {
            return Err(self
                .past_limit("bytes of tables", MAX_TABLE_BYTES)
                .with_help("pass it as a `read` buffer"));
        }
        let id = self.add_array(array, &table.shape);
        self.listing.tables.push((id, table.clone()));
        self.rare().tables.insert(table, id);
        Ok(id)
    }

    pub(super) fn length(&self, name: &Ident) -> Result<Step, Error> {
        let (id, _) = self.array(name)?;
        Ok(self.listing.shape(id).map_or(Step::Len(id), |shape| Step::constant(Type::U32, shape[0].into())))
    }

    /// Lists `[y][x]`. Its dimensions are zeros, until [`element`](Self::element) learns the array.
    pub(super) fn indices(&mut self, indices: &[StepId], origin: &'a Origin) -> Result<StepId, Error> {
        indices.iter().try_for_each(|&index| self.require(index, Type::U32, "an index"))?;
        self.has_indices = true;
        let nest = |outer, inner| {
            self.push_value(Step::Nest { outer, inner, rows: 0, columns: 0 }, Type::U32, origin)
        };
        let index = indices.iter().copied().reduce(nest);
        index.ok_or_else(|| {
            Error::new(ErrorKind::Type, self.here(origin), "an element needs at least one index")
        })
    }

    pub(super) fn check_indices_are_placed(&self) -> Result<(), Error> {
        let is_loose = |step: &Step| matches!(step, Step::Nest { rows: 0, .. });
        let Some(loose) = self.has_indices.then(|| self.listing.steps.position(is_loose)).flatten() else {
            return Ok(());
        };
        Err(Error::new(
            ErrorKind::Type,
            self.location_of(loose),
            "several indices stand only in an index's place",
        ))
    }

    /// Checks `name[index]`, and gives the array with the type that it loads as.
    #[inline(always)]
    pub(super) fn element(&mut self, name: &Ident, index: StepId) -> Result<(ArrayId, Type), Error> {
        let (id, array) = self.array(name)?;
        let ty = array.element.value_type();
        self.require(index, Type::U32, "an index")?;
        if self.has_indices || !self.listing.shapes.is_empty() {
            self.fit_indices(name, id, index)?;
        }
        Ok((id, ty))
    }

    #[inline(never)]
    fn fit_indices(&mut self, name: &Ident, array: ArrayId, index: StepId) -> Result<(), Error> {
        let outer = |&at: &StepId| match self.listing.steps[at] {
            Step::Nest { outer, rows: 0, .. } => Some(outer),
            _ => None,
        };
        let chain: Vec<StepId> = std::iter::successors(Some(index), outer).collect();
        let shape = self.listing.shape(array).unwrap_or(&[0]).to_vec();
        if chain.len() != shape.len() {
            let wanted =
                if shape.len() == 1 { "one index".into() } else { format!("{} indices", shape.len()) };
            return Err(self.name_error(
                ErrorKind::Type,
                name,
                format!("`{name}` takes {wanted}, not {}", chain.len()),
            ));
        }
        for (dimension, at) in chain.into_iter().rev().enumerate().skip(1) {
            if let Step::Nest { rows, columns, .. } = &mut self.listing.steps[at] {
                (*rows, *columns) = (shape[..dimension].iter().product(), shape[dimension]);
            }
        }
        Ok(())
    }

    /// The array of a `load4` or its kin, the index of each lane, and the vector's type.
    pub(super) fn run(
        &mut self,
        name: &Ident,
        first: StepId,
        lanes: u8,
    ) -> Result<(ArrayId, Vec<StepId>, Type), Error> {
        let (array, element) = self.element(name, first)?;
        let ty = element.vector(lanes.into());
        if element.is_vector() || !ty.is_vector() || ty.data_type().is_none() {
            let message = format!("no vector has {lanes} parts of type `{element}`, which `{name}` loads as");
            return Err(self.name_error(ErrorKind::Type, name, message));
        }
        let mut indices = vec![first];
        for lane in 1..lanes {
            let distance = self.push_value(Step::constant(Type::U32, lane.into()), Type::U32, &UNKNOWN);
            let step = self.listing.steps[first];
            let last = if let Step::Nest { inner, .. } = step { inner } else { first };
            let inner = self.apply(Op::Add, [last, distance, StepId::default()], &UNKNOWN)?;
            indices.push(match step {
                Step::Nest { outer, rows, columns, .. } => {
                    self.push_value(Step::Nest { outer, inner, rows, columns }, Type::U32, &UNKNOWN)
                }
                _ => inner,
            });
        }
        Ok((array, indices, ty))
    }

    pub(super) fn load_run(
        &mut self,
        name: &Ident,
        first: StepId,
        lanes: u8,
        origin: &'a Origin,
    ) -> Result<StepId, Error> {
        let ((array, indices, ty), start) = (self.run(name, first, lanes)?, self.facts.next_idx());
        let load = |index| self.push_value(Step::Load { array, index }, ty.lane(), origin);
        let parts: Vec<StepId> = indices.into_iter().map(load).collect();
        self.listing.runs.push(start..self.facts.next_idx());
        Ok(self.vector(&parts, origin))
    }

    pub(super) fn store_run(&mut self, array: ArrayId, indices: &[StepId], value: StepId) {
        let (parts, start) = (self.parts(value), self.facts.next_idx());
        for (&index, value) in indices.iter().zip(parts) {
            self.push(Step::Store { array, index, value });
        }
        self.listing.runs.push(start..self.facts.next_idx());
    }

    pub(super) fn uniform_load(&mut self, name: &Ident, index: StepId) -> Result<(Step, Type), Error> {
        if self.array(name)?.1.space != Space::Shared {
            let message = format!("`uniform_load` takes a shared array, and `{name}` is not one");
            return Err(self.name_error(ErrorKind::Access, name, message));
        }
        self.needs_uniformity = true;
        let (array, ty) = self.element(name, index)?;
        Ok((Step::UniformLoad { array, index }, ty))
    }

    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        name: &Ident,
        [index, a, b]: [StepId; 3],
    ) -> Result<(Step, Type), Error> {
        let (_, array) = self.writable_array(name)?;
        if array.space == Space::Private {
            let message =
                format!("`{}` takes a buffer or a shared array, and `{name}` is private", op.name());
            return Err(self.name_error(ErrorKind::Access, name, message));
        }
        let (element, takes_floats) =
            (array.element, matches!(op, AtomicOp::Add | AtomicOp::Min | AtomicOp::Max));
        use DataType::{F32, I32, I64, U32, U64};
        if !(matches!(element, U32 | I32 | U64 | I64) || takes_floats && element == F32) {
            let last = if takes_floats { ", `i64` and `f32`" } else { " and `i64`" };
            let message = format!(
                "`{}` works on `u32`, `i32`, `u64`{last} elements, and `{name}` holds `{element}`",
                op.name()
            );
            return Err(self.name_error(ErrorKind::Type, name, message));
        }
        let (array, ty) = self.element(name, index)?;
        [a, b][..op.arity()]
            .iter()
            .try_for_each(|&operand| self.require(operand, ty, "an atomic's operand"))?;
        self.listing.arrays[array].is_atomic = true;
        Ok((Step::Atomic { op, array, index, operands: [a, b] }, ty))
    }
}
