//! Results as the bytes of a file.

use std::path::Path;

use crate::format::Format;
use crate::{Named, npy, npz, packed, show, tensors};

/// What a file of this name holds for these results. There is one, unless it [holds several](crate::holds_several).
pub fn encode(path: &Path, results: &[Named<'_>]) -> Result<Vec<u8>, String> {
    let (format, is_named_gzip) = Format::of(path);
    let contents = match (format, results) {
        (Format::Npz, _) => npz::encode(results)?,
        (Format::Safetensors, _) => tensors::encode(results)?,
        (Format::Json, [one]) => (show::json_array(one) + "\n").into_bytes(),
        (Format::Json, _) => show::json_object(results).into_bytes(),
        (Format::Npy, [one]) => npy::encode(one)?,
        (Format::Raw, [one]) => one.bytes.to_vec(),
        (Format::Table | Format::Text, [one]) => show::lines(one).into_bytes(),
        _ => return Err(format!("{} holds one result", path.display())),
    };
    if is_named_gzip { packed::gzip(&contents) } else { Ok(contents) }
}
