//! The rules of collectives that depend on the number of ranks, which today is one.

use twinlane_ir::internal::{Collective, CollectiveKind, Signature, Verified};
use twinlane_ir::{CommGroup, Error, ErrorKind};

/// Checks every collective's root and group, and its lengths where they are constants.
///
/// # Errors
/// The first that a world of one rank can't serve.
pub fn check_collectives(program: &Verified) -> Result<(), Error> {
    for point in &program.grid_points {
        let Some(collective) = point.collective else { continue };
        let refuse = |message| Err(Error::new(ErrorKind::GridWide, point.location.clone(), message));
        let name = collective.kind.name();
        if let CollectiveKind::Broadcast { root: root @ 1.. } = collective.kind {
            return refuse(format!("`{name}` names rank {root}, but a world of one rank has only root 0"));
        }
        if collective.group != CommGroup::WORLD {
            let group = collective.group.0;
            return refuse(format!("`{name}` names group {group}, but a world of one rank has only group 0"));
        }
        let count = |buffer: usize| program.signature.buffers[buffer].count();
        if let (Some(input), Some(output)) = (count(collective.input), count(collective.output))
            && input != output
        {
            return refuse(length_mismatch(&program.signature, collective, [input, output]));
        }
    }
    Ok(())
}

/// Says that a collective's buffers, which have these lengths, should have one.
pub fn length_mismatch(signature: &Signature, collective: Collective, [input, output]: [u32; 2]) -> String {
    let [from, to] = [collective.input, collective.output].map(|buffer| &signature.buffers[buffer].name);
    let name = collective.kind.name();
    format!(
        "with one rank, `{name}` needs buffers of one length, but `{from}` has {input} elements and `{to}` has {output}"
    )
}
