//! Typed slices in place of bytes.

use bytemuck::Pod;
use twinlane_ir::{BufferDecl, Program};

use crate::{Backend, Buffer, DispatchConfig, Error, Sequence, Step};

/// A `Vec`, array or slice of plain data, as an input of [`BackendExt::dispatch_typed`]. It is sealed.
pub trait Elements: sealed::Plain {
    /// The size of one element.
    fn element_bytes(&self) -> usize;
    /// All of the elements.
    fn bytes(&self) -> &[u8];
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
    /// Only the sizes of elements are checked, so that any `Pod` type serves for `f16` or `bf16`.
    ///
    /// # Errors
    /// If an input's elements are not of the declared size; else as [`Backend::dispatch`].
    fn dispatch_typed(
        &self,
        program: &Program,
        inputs: &[&dyn Elements],
        config: &DispatchConfig,
    ) -> Result<Outputs, Error> {
        let declared = || program.buffers.iter().filter(|buffer| buffer.access().is_input());
        // With one missing, the wrong count is the error to give.
        if declared().count() == inputs.len() {
            declared()
                .zip(inputs)
                .try_for_each(|(buffer, input)| check_size(buffer, input.element_bytes()))?;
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
    fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer, Error> {
        let buffer = self.allocate(size_of_val(data))?;
        self.write(&buffer, data).map(|()| buffer)
    }

    /// New resident buffers, as in `upload_all([&offsets, &targets])`, with one submission.
    ///
    /// # Errors
    /// As [`Backend::allocate`].
    fn upload_all<const N: usize>(&self, data: [&dyn Elements; N]) -> Result<[Buffer; N], Error> {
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
    fn write<T: Pod>(&self, buffer: &Buffer, data: &[T]) -> Result<(), Error> {
        self.run(&Sequence::new().upload(buffer, data)).map(drop)
    }

    /// Runs [`Step::zero`] alone.
    ///
    /// # Errors
    /// As [`Backend::run`].
    fn zero(&self, buffer: &Buffer) -> Result<(), Error> {
        self.run(&Sequence::new().step(Step::zero(buffer))).map(drop)
    }

    /// Runs [`Step::copy`] alone.
    ///
    /// # Errors
    /// As [`Backend::run`].
    fn copy(&self, from: &Buffer, to: &Buffer) -> Result<(), Error> {
        self.run(&Sequence::new().step(Step::copy(from, to))).map(drop)
    }

    /// The elements of a buffer, or of a part of one.
    ///
    /// # Errors
    /// As [`Backend::run_into`].
    fn read<T: Pod>(&self, buffer: &Buffer) -> Result<Vec<T>, Error> {
        let mut elements = Vec::new();
        self.read_into(buffer, &mut elements).map(|()| elements)
    }

    /// Refills `elements` with those of a buffer, or of a part of one.
    ///
    /// # Errors
    /// As [`Backend::run_into`].
    fn read_into<T: Pod>(&self, buffer: &Buffer, elements: &mut Vec<T>) -> Result<(), Error> {
        self.run_into(&Sequence::new().read(buffer), &mut [elements]).map(drop)
    }
}

impl<B: Backend + ?Sized> BackendExt for B {}

/// The results of a typed dispatch.
#[derive(Clone, Debug)]
pub struct Outputs(Vec<(BufferDecl, Vec<u8>)>);

impl Outputs {
    /// The elements of the `output` or `read_write` buffer of this name.
    ///
    /// # Errors
    /// If there is none, or its elements are not the size of `T`.
    pub fn get<T: Pod>(&self, name: &str) -> Result<Vec<T>, Error> {
        let Some((buffer, bytes)) = self.0.iter().find(|(buffer, _)| buffer.name() == name) else {
            let results = self.0.iter().map(|(buffer, _)| buffer.name().to_owned()).collect();
            return Err(Error::UnknownResult { name: name.into(), results });
        };
        check_size(buffer, size_of::<T>())?;
        Ok(bytemuck::pod_collect_to_vec(bytes))
    }
}

fn check_size(buffer: &BufferDecl, given_bytes: usize) -> Result<(), Error> {
    let element = buffer.element();
    if given_bytes == element.size_bytes() {
        return Ok(());
    }
    Err(Error::ElementSize { buffer: buffer.name().into(), element, given_bytes })
}
