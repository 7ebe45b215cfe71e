//! The sizes that subgroups may have, and which one a device uses.

use twinlane::ir::{BufferDecl, DataType, Expr, Node, Program};
use twinlane::{Backend, BackendExt, DispatchConfig, Error};

/// Every size that the language allows. The first is the reference's own, and the rest ascend.
pub(crate) const SIZES: [u32; 5] = [32, 4, 8, 16, 64];

/// A kernel that gives the size. A driver may choose that by the workgroup, so it takes the same one.
pub(crate) fn probe(workgroup_size: [u32; 3]) -> Program {
    Program::wrapped(
        vec![BufferDecl::output("size", 0, DataType::U32).with_count(1)],
        workgroup_size,
        vec![Node::store("size", Expr::u32(0), Expr::subgroup_size())],
    )
}

/// The size of the subgroups in a backend's workgroups of this size.
///
/// # Errors
/// If the backend can't run subgroups in such workgroups.
pub fn subgroup_size_of(backend: &dyn Backend, workgroup_size: [u32; 3]) -> Result<u32, Error> {
    let results = backend.dispatch_typed(&probe(workgroup_size), &[], &DispatchConfig::default())?;
    Ok(results.get("size")?[0])
}
