//! Typed slices in place of bytes.

use std::any::TypeId;

use bytemuck::Pod;
use twinlane_ir::{BufferDecl, DataType, Program};

use crate::{Backend, Buffer, DispatchConfig, Error, Result, Sequence, Step};

/// A `Vec`, array or slice of plain data, as an input of [`BackendExt::dispatch_typed`]. It is sealed.
pub trait Elements: sealed::Plain {
    /// The size of one element.
    fn element_bytes(&self) -> usize;
    /// All of the elements.
    fn bytes(&self) -> &[u8];
    /// Whether they can be the elements of this input. It is not part of the API.
    #[doc(hidden)]
    fn check_fits(&self, buffer: &BufferDecl) -> Result<()>;
}

mod sealed {
    pub trait Plain {}
}

macro_rules! elements {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<T: Pod, $($generics)*> sealed::Plain for $ty {}

        impl<T: Pod, $($generics)*> Elements for $ty {
            fn element_bytes(&self) -> usize {
                size_of::<T>()
            }

            fn bytes(&self) -> &[u8] {
                bytemuck::cast_slice(&self[..])
            }

            fn check_fits(&self, buffer: &BufferDecl) -> Result<()> {
                check_type::<T>(buffer, false)
            }
        }
    )*};
}

elements! {
    [] Vec<T>;
    [] &[T];
    [const N: usize] [T; N];
}

/// Typed dispatches, and sequences that do one thing, for every [`Backend`].
pub trait BackendExt: Backend {
    /// Dispatches with typed inputs, such as `&[&offsets, &weights]`.
    ///
    /// Rust's integers are not taken for floats, nor its floats for integers. Any other `Pod` type of the
    /// element's size is, and so is `u16` for the bits of an `f16` or a `bf16`. A buffer of `f32x4` takes
    /// `[f32; 4]`s, or four `f32`s for each element.
    ///
    /// # Errors
    /// If an input's elements are not of the declared size or kind; else as [`Backend::dispatch`].
    fn dispatch_typed(
        &self,
        program: &Program,
        inputs: &[&dyn Elements],
        config: &DispatchConfig,
    ) -> Result<Outputs> {
        let declared = || program.buffers.iter().filter(|buffer| buffer.access().is_input());
        // With one missing, the wrong count is the error to give.
        if declared().count() == inputs.len() {
            declared().zip(inputs).try_for_each(|(buffer, input)| input.check_fits(buffer))?;
        }
        let bytes: Vec<&[u8]> = inputs.iter().map(|input| input.bytes()).collect();
        let results = self.dispatch_borrowed(program, &bytes, config)?;
        let written = program.buffers.iter().filter(|buffer| buffer.access().is_writable());
        Ok(Outputs(written.cloned().zip(results).collect()))
    }

    /// A new resident buffer that holds `data`.
    ///
    /// # Errors
    /// As [`Backend::allocate`].
    fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer> {
        let buffer = self.allocate(size_of_val(data))?;
        self.write(&buffer, data).map(|()| buffer)
    }

    /// New resident buffers, as in `upload_all([&offsets, &targets])`, with one submission.
    ///
    /// # Errors
    /// As [`Backend::allocate`].
    fn upload_all<const N: usize>(&self, data: [&dyn Elements; N]) -> Result<[Buffer; N]> {
        let buffers =
            data.iter().map(|data| self.allocate(data.bytes().len())).collect::<Result<Vec<_>, _>>()?;
        let uploads = buffers.iter().zip(data);
        self.run(&uploads.fold(Sequence::new(), |all, (buffer, data)| all.upload(buffer, data.bytes())))?;
        Ok(std::array::from_fn(|position| buffers[position].clone()))
    }

    /// Runs [`Sequence::upload`] alone.
    ///
    /// # Errors
    /// As [`Backend::run`].
    fn write<T: Pod>(&self, buffer: &Buffer, data: &[T]) -> Result<()> {
        self.run(&Sequence::new().upload(buffer, data)).map(drop)
    }

    /// Runs [`Step::zero`] alone.
    ///
    /// # Errors
    /// As [`Backend::run`].
    fn zero(&self, buffer: &Buffer) -> Result<()> {
        self.run(&Sequence::new().step(Step::zero(buffer))).map(drop)
    }

    /// Runs [`Step::copy`] alone.
    ///
    /// # Errors
    /// As [`Backend::run`].
    fn copy(&self, from: &Buffer, to: &Buffer) -> Result<()> {
        self.run(&Sequence::new().step(Step::copy(from, to))).map(drop)
    }

    /// The elements of a buffer, or of a part of one.
    ///
    /// # Errors
    /// As [`Backend::run_into`].
    fn read<T: Pod>(&self, buffer: &Buffer) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        self.read_into(buffer, &mut elements).map(|()| elements)
    }

    /// Refills `elements` with those of a buffer, or of a part of one.
    ///
    /// # Errors
    /// As [`Backend::run_into`].
    fn read_into<T: Pod>(&self, buffer: &Buffer, elements: &mut Vec<T>) -> Result<()> {
        self.run_into(&Sequence::new().read(buffer), &mut [elements]).map(drop)
    }
}

impl<B: Backend + ?Sized> BackendExt for B {}

/// The results of a typed dispatch.
#[derive(Clone, Debug)]
pub struct Outputs(Vec<(BufferDecl, Vec<u8>)>);

impl Outputs {
    /// The elements of the `output` or `read_write` buffer of this name. An unsigned type gives a float's bits.
    /// Vectors come as arrays, such as `[f32; 4]`, or as their parts in a row.
    ///
    /// # Errors
    /// If there is none, or its elements are not of the size or the kind of `T`.
    pub fn get<T: Pod>(&self, name: &str) -> Result<Vec<T>> {
        let Some((buffer, bytes)) = self.0.iter().find(|(buffer, _)| buffer.name() == name) else {
            let results = self.0.iter().map(|(buffer, _)| buffer.name().to_owned()).collect();
            return Err(Error::UnknownResult { name: name.into(), results });
        };
        check_type::<T>(buffer, true)?;
        Ok(bytemuck::pod_collect_to_vec(bytes))
    }
}

/// The language's type for one of Rust's numbers, or for those of an array of 2 or 4; and their number.
fn number_type<T: Pod>() -> Option<(DataType, usize)> {
    macro_rules! types {
        ($($rust:ident $ty:ident)*) => {
            [$(([TypeId::of::<$rust>(), TypeId::of::<[$rust; 2]>(), TypeId::of::<[$rust; 4]>()], DataType::$ty)),*]
        };
    }
    let types = types!(i16 I16 u16 U16 i32 I32 u32 U32 i64 I64 u64 U64 isize I64 usize U64 f32 F32 f64 F64);
    types
        .into_iter()
        .find_map(|(ids, ty)| Some((ty, 1 << ids.iter().position(|id| *id == TypeId::of::<T>())?)))
}

fn check_type<T: Pod>(buffer: &BufferDecl, takes_bits: bool) -> Result<()> {
    let (element, given_bytes) = (buffer.element(), size_of::<T>());
    let lane = element.lane();
    if given_bytes != element.size_bytes() && given_bytes != lane.size_bytes() {
        return Err(Error::ElementSize { buffer: buffer.name().into(), element, given_bytes });
    }
    let Some((given, _)) = number_type::<T>().filter(|&(_, count)| count == 1 || element != lane) else {
        return Ok(());
    };
    let is_as_wide = given.size_bytes() == lane.size_bytes();
    // Rust has no float of 16 bits, so those always travel as their bits.
    let is_bits =
        given == DataType::U16 && is_as_wide || takes_bits && matches!(given, DataType::U32 | DataType::U64);
    if is_bits || is_as_wide && given.value_type().is_float() == lane.value_type().is_float() {
        return Ok(());
    }
    Err(Error::ElementType { buffer: buffer.name().into(), element, given })
}
