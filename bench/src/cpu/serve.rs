//! One of our backends as a contender. `contender.rs` describes the exchange.

use std::io;
use std::time::Instant;

use twinlane::ir::internal::{Type, verify};
use twinlane::prelude::*;

use super::contender::{receive, send};
use crate::error::Result;

pub fn serve(backend: &dyn Backend) -> Result<()> {
    let (input, output) = (&mut io::stdin().lock(), &mut io::stdout().lock());
    let mut bytes = || -> Result<Vec<u8>> { Ok(receive(input)?.ok_or("the job is cut short")?) };
    let (_name, text, _geometry, scalars, _roles) = (bytes()?, bytes()?, bytes()?, bytes()?, bytes()?);
    let text = String::from_utf8(text)?;
    // Parsed twice, so that the timed program has no work of the verifier's to reuse.
    let (program, checked): (Program, _) = (text.parse()?, verify(&text.parse()?)?);
    let (params, declared) = (&checked.signature.params, &checked.signature.buffers);
    let data = declared.iter().map(|_| bytes()).collect::<Result<Vec<_>>>()?;

    let start = Instant::now();
    let buffers = data.iter().map(|bytes| Ok(backend.upload(bytes)?)).collect::<Result<Vec<_>>>()?;
    let mut step = Step::launch(&program, &buffers);
    for ((name, ty), bits) in params.iter().zip(scalars.chunks(4).map(bytemuck::pod_read_unaligned::<u32>)) {
        step = match *ty {
            Type::F32 => step.with_param(name.clone(), f32::from_bits(bits)),
            _ => step.with_param(name.clone(), bits),
        };
    }
    let mut prepared = backend.prepare(&Sequence::new().step(step))?;
    prepared.run()?;
    let read = |at: usize| match declared[at].access.is_writable() {
        true => Ok(backend.read::<u8>(&buffers[at])?),
        false => Ok(Vec::new()),
    };
    let results = (0..buffers.len()).map(read).collect::<Result<Vec<_>>>()?;
    send(output, &[milliseconds(start)])?;
    results.into_iter().try_for_each(|bytes| send(output, &bytes))?;

    let mut restore = Sequence::new();
    for at in (0..buffers.len()).filter(|&at| declared[at].access == BufferAccess::ReadWrite) {
        restore = restore.step(Step::copy(&backend.upload(&data[at])?, &buffers[at]));
    }
    while let Some(span) = receive::<f64>(input)? {
        let (turn, mut least) = (Instant::now(), f64::INFINITY);
        while least.is_infinite() || milliseconds(turn) < span[0] {
            backend.run(&restore)?;
            let start = Instant::now();
            prepared.run()?;
            least = least.min(milliseconds(start));
        }
        send(output, &[least])?;
    }
    Ok(())
}

fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e3
}
