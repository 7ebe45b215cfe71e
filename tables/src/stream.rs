//! A file's bytes as text.

use std::io::{self, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Error, Place};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// Whether a file that starts so is gzip. No text does.
pub fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(GZIP_MAGIC)
}

/// Whether a file that starts so is UTF-16, by its byte-order mark.
pub fn is_utf16(head: &[u8]) -> bool {
    matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

/// The bytes, unpacked if they [are gzip](is_gzip).
///
/// # Errors
/// If the first bytes can't be read.
pub fn gunzipped<'a>(mut bytes: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut head = Vec::new();
    bytes.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut head)?;
    let is_packed = is_gzip(&head);
    let whole = Cursor::new(head).chain(bytes);
    Ok(if is_packed { Box::new(Gzip(MultiGzDecoder::new(whole))) } else { Box::new(whole) })
}

/// Names gzip in the decoder's errors, which don't all do so.
struct Gzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            kind @ (io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidInput) => {
                io::Error::new(kind, format!("the gzip data is damaged or cut short ({error})"))
            }
            _ => error,
        })
    }
}

/// The bytes [unpacked](gunzipped), with no byte-order mark, and as UTF-8 if the mark was UTF-16's.
///
/// # Errors
/// If the first bytes can't be read.
pub fn decoded<'a>(bytes: impl Read + 'a) -> io::Result<impl Read + 'a> {
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(gunzipped(bytes)?))
}

/// The whole [decoded](decoded) text, with LF for each CRLF and CR.
///
/// # Errors
/// If the bytes can't be read or unpacked.
pub fn read_all(bytes: impl Read) -> Result<Vec<u8>, Error> {
    let mut text = Vec::new();
    let read = decoded(bytes).and_then(|mut decoded| decoded.read_to_end(&mut text));
    if text.contains(&b'\r') {
        let mut follows_cr = false;
        text.retain_mut(|byte| {
            let ends_crlf = follows_cr && *byte == b'\n';
            follows_cr = *byte == b'\r';
            if follows_cr {
                *byte = b'\n';
            }
            !ends_crlf
        });
    }
    read.map_err(|error| Error::io(Place::after(&text), &error))?;
    Ok(text)
}
