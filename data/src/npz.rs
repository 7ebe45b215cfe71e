//! NumPy's `.npz` files: a zip archive with a `.npy` file for each array.

use std::io::{Cursor, Read, Write};

use twinlane_tables::Shown;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::{Named, Request, npy, packed};

/// Whether a file that starts so is a zip archive, be it an empty one.
pub fn is_archive(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}

pub fn read(file: &[u8], request: &Request<'_>) -> Result<Vec<u8>, String> {
    let unreadable =
        |error: ZipError| format!("this .npz archive is damaged, cut short or not NumPy's: {error}");
    let mut archive = ZipArchive::new(Cursor::new(file)).map_err(unreadable)?;
    let names = Vec::from_iter(archive.file_names().filter_map(|name| name.strip_suffix(".npy")));
    if names.is_empty() && !archive.is_empty() {
        return Err("this archive has no .npy file in it; save a spreadsheet as CSV, and PyTorch's tensors \
                    as .safetensors"
            .to_owned());
    }
    let name = request.pick_array(&names)?.to_owned();
    let member = archive.by_name(&format!("{name}.npy")).map_err(unreadable)?;
    let (size, is_stored) = (member.size(), member.compression() == CompressionMethod::Stored);
    let fits = if is_stored { Ok(()) } else { packed::check_size(size) };
    // One byte more lets the archive see the member's end, where it tests the checksum.
    let elements = fits.and_then(|()| npy::read(member.take(size.saturating_add(1)), request));
    elements.map_err(|fault| format!("in {}: {fault}", Shown(name.as_bytes())))
}

/// Stored and not deflated, as `numpy.savez` does.
pub fn encode(results: &[Named<'_>]) -> Result<Vec<u8>, String> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for result in results {
        let member = npy::encode(result)?;
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(member.len() >= u32::MAX as usize);
        archive.start_file(format!("{}.npy", result.name), options).map_err(|error| error.to_string())?;
        archive.write_all(&member).map_err(|error| error.to_string())?;
    }
    archive.finish().map(Cursor::into_inner).map_err(|error| error.to_string())
}
