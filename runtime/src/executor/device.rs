//! The little that the executor asks of a device.

use twinlane_ir::internal::Verified;
use twinlane_lower::{CompileError, Compiled, Options, Plan};

use crate::telemetry::Counters;
use crate::{Capabilities, Error};

/// Something that runs generated code.
///
/// A dispatch is one batch: `begin`; allocations, uploads and zeroing; launches and copies; reads;
/// `submit`; and perhaps `wait`. Commands take effect in order, at any time before `wait` returns.
/// No size is zero. A batch is dropped before the buffers and the module that it uses, waited for
/// or not. The executor counts each call in the telemetry.
pub trait Device: Send + Sync + 'static {
    /// Code, ready to launch.
    type Module: Send + Sync;
    /// Memory, which is freed on drop.
    type Buffer: Send;
    /// The commands of one dispatch.
    type Batch: Send;

    /// Whether arguments are uploaded to a buffer, or else go with each launch.
    const ARGUMENTS_IN_BUFFER: bool = false;

    /// The backend's name.
    fn name(&self) -> &str;

    /// The executor refuses whatever goes past these. It asks once.
    fn capabilities(&self) -> Capabilities;

    /// Runs the code generator for this device.
    fn generate(&self, program: &Verified, options: &Options) -> Result<Compiled, CompileError>;

    /// Hands generated code to the driver.
    fn load(&self, compiled: &Compiled) -> Result<Self::Module, Error>;

    /// Starts a batch.
    fn begin(&self) -> Result<Self::Batch, Error>;

    /// How much to allocate for contents of this size, which may be zero.
    fn padded(&self, bytes: usize) -> usize {
        bytes.max(1)
    }

    /// Allocates memory, with any contents.
    fn allocate(&self, bytes: usize) -> Result<Self::Buffer, Error>;

    /// Sets the start of a buffer. `bytes` may be gone as soon as this returns.
    fn upload(&self, batch: &mut Self::Batch, buffer: &Self::Buffer, bytes: &[u8]) -> Result<(), Error>;

    /// Zeroes the start of a buffer.
    fn zero(&self, batch: &mut Self::Batch, buffer: &Self::Buffer, bytes: usize) -> Result<(), Error>;

    /// Copies the start of one buffer to another.
    fn copy(
        &self,
        batch: &mut Self::Batch,
        from: &Self::Buffer,
        to: &Self::Buffer,
        bytes: usize,
    ) -> Result<(), Error>;

    /// Launches one entry point.
    fn launch(
        &self,
        batch: &mut Self::Batch,
        module: &Self::Module,
        launch: &Launch<'_, Self::Buffer>,
    ) -> Result<(), Error>;

    /// Asks for the start of a buffer, which nothing later in the batch changes, to come back from
    /// `wait`. A device counts the staging memory that it allocates for this.
    fn read(
        &self,
        batch: &mut Self::Batch,
        buffer: &Self::Buffer,
        bytes: usize,
        counters: &Counters,
    ) -> Result<(), Error>;

    /// Ends a batch and sets it going, without waiting for it.
    fn submit(&self, _batch: &mut Self::Batch) -> Result<(), Error> {
        Ok(())
    }

    /// Waits for a submitted batch, and gives what each of its reads asked for.
    fn wait(&self, batch: &mut Self::Batch) -> Result<Vec<Vec<u8>>, Error>;
}

/// One launch of one entry point.
pub struct Launch<'a, Buffer> {
    /// The plan that this is a part of; its signature has the workgroup size.
    pub plan: &'a Plan,
    /// A position in the plan's entry points.
    pub entry: usize,
    /// The workgroups on each axis, folded already. None is zero.
    pub grid: [u32; 3],
    /// The kernel's buffers, then those of the status and of the arguments, where there are such.
    pub buffers: &'a [Buffer],
    /// The block of arguments.
    pub arguments: &'a [u8],
}

impl<Buffer> Launch<'_, Buffer> {
    /// The little-endian bytes of each `.param` of a PTX entry point.
    pub fn ptx_parameters(&self, address: impl Fn(&Buffer) -> u64) -> Vec<Vec<u8>> {
        let pointers = self.buffers.iter().map(|buffer| address(buffer).to_le_bytes().to_vec());
        let scalars = (self.plan.arguments.iter())
            .map(|argument| self.arguments[argument.offset as usize..][..argument.size as usize].to_vec());
        pointers.chain(scalars).collect()
    }
}

/// What everything that runs our PTX has, from `sm_75` on.
pub fn ptx_capabilities(device: String, driver: String, memory_bytes: u64) -> Capabilities {
    Capabilities {
        device,
        driver,
        f16: true,
        f64: true,
        subgroups: true,
        max_workgroup_size: [1024, 1024, 64],
        max_workgroup_invocations: 1024,
        max_shared_bytes: 48 << 10,
        // As many pointers as fill the 4 KiB of parameters.
        max_buffers: 512,
        max_binding: u32::MAX,
        max_buffer_bytes: memory_bytes,
    }
}
