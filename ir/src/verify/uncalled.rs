//! Checks a function apart from any call, as for a library.

use super::header;
use super::state::{Call, Verifier};
use crate::error::{Error, ErrorKind, Faults};
use crate::function::Function;
use crate::program::Program;
use crate::types::DataType;
use crate::verified::{Array, Space};

impl Function {
    /// Checks its names, types and access. Uniformity, and what depends on a type parameter, wait for a call.
    ///
    /// # Errors
    /// As for [`Program::verify`].
    pub fn verify(&self) -> Result<(), Error> {
        let Err(error) = self.verify_at(DataType::F32) else { return Ok(()) };
        let mut faults = Faults::default();
        let holds_at_any_type = |fault: &Error| self.generics().is_empty() || fault.kind() != ErrorKind::Type;
        error.faults().filter(holds_at_any_type).for_each(|fault| faults.push(fault));
        faults.take()
    }

    fn verify_at(&self, ty: DataType) -> Result<(), Error> {
        // Its workgroup can hold any tile.
        let (kernel, types) =
            (Program::wrapped(Vec::new(), [1024, 1, 1], Vec::new()), vec![ty; self.generics().len()]);
        let signature = header::signature(&kernel, &mut Faults::default())?;
        let mut verifier = Verifier::new(&kernel, signature, Faults::default(), Some(Box::default()));
        verifier.check_definition(self)?;
        let mut arrays = Vec::new();
        for param in self.params().iter().filter(|param| param.rank > 0) {
            // A shared array allows every kind of access.
            let element = verifier.declared_type(param.ty, &types, &param.name.origin)?;
            let array = Array {
                name: param.name.bare(),
                space: Space::Shared,
                element,
                count: Some(1),
                is_atomic: false,
            };
            arrays.push(verifier.add_array(array, &vec![1; param.rank.into()]));
        }
        let call =
            Call { function: self, site: verifier.site, origin: &self.0.name.origin, is_routine: true };
        verifier.routine(call, (self.address(), types, arrays))?;
        // The large functions that it calls are checked by themselves.
        verifier.list_routines(1)?;
        verifier.faults.take()
    }
}
