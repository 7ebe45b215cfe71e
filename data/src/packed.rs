//! Compressed data, of which a few megabytes can claim all the memory.

use std::io::{self, Read, Write};

use flate2::write::GzEncoder;
use twinlane_tables::{gunzipped, is_gzip};

use crate::Fault;
use crate::stream::whole;

const MOST_BYTES: u64 = 1 << 30;

/// Refuses compressed data that unpacks to this many bytes, if they are too many.
pub fn check_size(bytes: u64) -> Result<(), String> {
    if bytes > MOST_BYTES {
        let help = "unpack it first, or save it with no compression";
        return Err(format!(
            "this unpacks to over {} GiB, the limit for compressed data; {help}",
            MOST_BYTES >> 30
        ));
    }
    Ok(())
}

/// Counts the bytes before it keeps any, since gzip's own count is of the last part only, and modulo 2^32.
pub fn gunzip(file: impl Read) -> Result<Vec<u8>, Fault> {
    let packed = whole(file.take(MOST_BYTES + 1))?;
    check_size(packed.len() as u64)?;
    let size = io::copy(&mut gunzipped(&packed[..])?.take(MOST_BYTES + 1), &mut io::sink())?;
    check_size(size)?;
    let mut bytes = Vec::with_capacity(size as usize);
    gunzipped(&packed[..])?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Each layer of gzip could multiply the size again.
pub fn refuse_second_layer(head: &[u8]) -> Result<(), String> {
    if is_gzip(head) { Err("this is gzip within gzip; unpack it once".to_owned()) } else { Ok(()) }
}

pub fn gzip(contents: &[u8]) -> Result<Vec<u8>, String> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(contents).and_then(|()| encoder.finish()).map_err(|error| error.to_string())
}
