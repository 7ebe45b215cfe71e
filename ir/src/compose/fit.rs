//! Checks that a guest can run in its host as it was asked to.

use super::composition::Composition;
use crate::argument::{BufferDecl, ParamDecl};
use crate::effects::Effects;
use crate::error::{Error, ErrorKind, Faults};
use crate::ident::Ident;
use crate::op::Builtin;
use crate::program::Program;
use crate::step::Step;
use crate::verified::{Space, Verified};

pub(super) fn check(
    host: &Program,
    composition: &Composition,
    [outer, inner]: &[Verified; 2],
) -> Result<(), Error> {
    let guest = &composition.guest;
    let mut faults = Faults::default();
    faults.keep(check_workgroup(host, guest, inner));
    faults.keep(check_subgroup(host, guest));
    let mut mapped: Vec<(&BufferDecl, &Ident)> = Vec::new();
    for (name, onto) in &composition.buffers {
        let find = |program: &Program, name| {
            position(program, "buffer", name, program.buffers.iter().map(BufferDecl::name))
        };
        let (Some(from), Some(to)) = (faults.keep(find(guest, name)), faults.keep(find(host, onto))) else {
            continue;
        };
        let counts = [inner.arrays[from].count, outer.arrays[to].count];
        let buffer = &guest.buffers[from];
        faults.keep(check_buffer(buffer, &host.buffers[to], counts, onto));
        let is_writable = |buffer: &BufferDecl| buffer.access.is_writable();
        if let Some((twin, _)) =
            mapped.iter().find(|(other, place)| *place == onto && (is_writable(other) || is_writable(buffer)))
        {
            let message =
                format!("`{}` and `{name}` can't both be `{onto}`, since one of them is written", twin.name);
            faults.push(Error::new(ErrorKind::Access, &onto.origin, message));
        }
        mapped.push((buffer, onto));
    }
    for (name, _) in &composition.params {
        faults.keep(position(guest, "parameter", name, guest.params.iter().map(ParamDecl::name)));
    }
    for (name, _) in &composition.renamed {
        faults.keep(position(guest, "argument", name, guest.argument_names().map(Ident::as_str)));
    }
    // A misspelt name leaves its argument to be added, which is no fault of its own.
    faults.take()?;
    for name in guest.argument_names().filter_map(|name| composition.added_as(name)) {
        if host.argument_names().any(|taken| taken == name) {
            let message = format!("`{}` has an argument named `{name}` already", host.name);
            let help = "map the guest's with `with_buffer` or `with_param`, or name it with `with_renamed`";
            faults.push(Error::new(ErrorKind::Name, &name.origin, message).with_help(help));
        }
    }
    faults.take()
}

fn position<'a>(
    owner: &Program,
    sort: &str,
    name: &Ident,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize, Error> {
    names.clone().position(|other| other == name.as_str()).ok_or_else(|| {
        let message = format!("`{}` has no {sort} named `{name}`", owner.name);
        Error::new(ErrorKind::Name, &name.origin, message).with_suggestion(name.as_str(), names)
    })
}

fn check_buffer(
    from: &BufferDecl,
    to: &BufferDecl,
    counts: [Option<u32>; 2],
    at: &Ident,
) -> Result<(), Error> {
    let (kind, reason) = match counts {
        _ if from.element != to.element => {
            (ErrorKind::Type, format!("it holds `{}`, and that holds `{}`", from.element, to.element))
        }
        _ if from.access.is_writable() && !to.access.is_writable() => {
            (ErrorKind::Access, "it is writable, and that is a `read` buffer".to_owned())
        }
        [Some(count), other] if other != Some(count) => {
            (ErrorKind::Header, format!("it has a fixed length of {count}, and that does not"))
        }
        _ => return Ok(()),
    };
    Err(Error::new(kind, &at.origin, format!("`{}` can't be mapped onto `{}`: {reason}", from.name, to.name)))
}

fn check_subgroup(host: &Program, guest: &Program) -> Result<(), Error> {
    match (host.subgroup_size, guest.subgroup_size) {
        (Some(outer), Some(inner)) if outer != inner => {
            let message =
                format!("`{}` has subgroups of {inner} and can't run in those of {outer}", guest.name);
            Err(Error::new(ErrorKind::Header, &guest.name.origin, message)
                .with_help("give both the same `subgroup`, or leave it out of one that is right at any size"))
        }
        _ => Ok(()),
    }
}

fn check_workgroup(host: &Program, guest: &Program, verified: &Verified) -> Result<(), Error> {
    let sees_workgroup = |step: &Step| match step {
        Step::Builtin(builtin) => !matches!(builtin, Builtin::GlobalId(_)),
        _ => step.effects().intersects(Effects::CONVERGES),
    };
    let (outer, inner) = (host.workgroup_size, guest.workgroup_size);
    let reason = if outer[1..] != inner[1..] {
        "they differ on y or z"
    } else if outer != inner
        && (verified.uses_subgroups
            || verified.arrays.iter().any(|array| array.space == Space::Shared)
            || verified.steps.iter().any(sees_workgroup))
    {
        "it uses shared arrays, barriers, subgroups, tiles or a built-in value other than `gid`"
    } else {
        return Ok(());
    };
    let message =
        format!("`{}` has workgroups of {inner:?} and can't run in those of {outer:?}: {reason}", guest.name);
    Err(Error::new(ErrorKind::Header, &guest.name.origin, message)
        .with_help("give both the same `workgroup_size`"))
}
