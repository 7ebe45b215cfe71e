//! Buffers as files.

mod array;
mod format;
mod json;
mod npy;
mod npz;
mod number;
mod packed;
mod request;
pub mod show;
mod tensors;
mod text;

use std::io::{self, Cursor, Read};
use std::path::Path;

use twinlane::ir::DataType;
use twinlane_tables::{Error, Place, decoded, is_gzip, read_all};

use self::format::Format;
pub use self::format::holds_several;
pub use self::request::{Choices, Request};
use self::text::Origin;

/// What is wrong with a file, and where if it is text.
#[derive(Debug)]
pub struct Fault {
    pub place: Option<Place>,
    pub message: String,
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self { place: None, message }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { place: Some(error.place), message: error.message }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        format!("cannot read: {error}").into()
    }
}

/// A result, to be written.
#[derive(Clone, Copy)]
pub struct Named<'a> {
    pub name: &'a str,
    pub element: DataType,
    /// Little-endian elements.
    pub bytes: &'a [u8],
}

/// The little-endian elements that are typed on the command line.
pub fn parse(typed: &str, request: &Request<'_>) -> Result<Vec<u8>, Fault> {
    request.refuse_array()?;
    Ok(text::parse(typed.as_bytes(), Origin::Typed, request)?)
}

/// The little-endian elements that a file holds. Its first bytes tell its format where they can, since
/// standard input has no name, and any name may hold numbers as text.
pub fn read(path: &Path, file: impl Read, request: &Request<'_>) -> Result<Vec<u8>, Fault> {
    let (format, is_named_gzip) = Format::of(path);
    // Raw elements may start as anything does.
    if format == Format::Raw && !is_named_gzip {
        return raw(file, request);
    }
    let (head, file) = peek(file)?;
    if !is_gzip(&head) {
        if format == Format::Npy && !is_named_gzip && !head.starts_with(npy::MAGIC) && !npz::is_archive(&head)
        {
            return Err("not a NumPy file, although its name ends in .npy".to_owned().into());
        }
        return read_unpacked(file, format, request);
    }
    let unpacked = packed::gunzip(file)?;
    if format == Format::Raw {
        return raw(&unpacked[..], request);
    }
    packed::refuse_second_layer(&unpacked)?;
    read_unpacked(&unpacked[..], format, request)
}

fn read_unpacked(file: impl Read, format: Format, request: &Request<'_>) -> Result<Vec<u8>, Fault> {
    let (head, file) = peek(file)?;
    if head.starts_with(npy::MAGIC) {
        request.refuse_array().and(request.refuse_columns())?;
        Ok(npy::read(file, request.element)?)
    } else if npz::is_archive(&head) {
        request.refuse_columns()?;
        Ok(npz::read(&whole(file)?, request)?)
    } else if tensors::is_safetensors(&head) {
        request.refuse_columns()?;
        Ok(tensors::read(&whole(file)?, request)?)
    } else {
        // This spares reading all of something large that is no text.
        let is_text = !whole(decoded(&head[..])?.take(2))?.contains(&0);
        let read = if is_text {
            read_text(file, format, request)
        } else {
            Err(Error::not_text(Place::START).into())
        };
        read.map_err(|fault| match format.binary_name() {
            Some(name) => format!("this is no {name} file, nor numbers as text: {}", fault.message).into(),
            None => fault,
        })
    }
}

fn read_text(file: impl Read, format: Format, request: &Request<'_>) -> Result<Vec<u8>, Fault> {
    let text = read_all(file)?;
    let json_fault = match json::read(&text, request) {
        json::Outcome::Read(read) => return read,
        json::Outcome::Malformed(fault) => Some(fault),
        json::Outcome::Other => None,
    };
    let origin = match format {
        Format::Table if json_fault.is_none() => Origin::Table,
        Format::Text if json_fault.is_none() => Origin::List,
        // Words in such a file are no title: it is something else.
        _ => Origin::Typed,
    };
    let read =
        request.refuse_array().map_err(Fault::from).and_then(|()| Ok(text::parse(&text, origin, request)?));
    read.map_err(|fault| json_fault.unwrap_or(fault))
}

/// The first bytes of a file, and all of it.
fn peek(mut file: impl Read) -> io::Result<(Vec<u8>, impl Read)> {
    let head = whole(file.by_ref().take(16))?;
    Ok((head.clone(), Cursor::new(head).chain(file)))
}

fn whole(mut file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn raw(file: impl Read, request: &Request<'_>) -> Result<Vec<u8>, Fault> {
    request.refuse_array().and(request.refuse_columns())?;
    let (bytes, element) = (whole(file)?, request.element);
    let (length, size) = (bytes.len(), element.size_bytes());
    if bytes.starts_with(npy::MAGIC) {
        return Err("this is a NumPy file, so its name must end in .npy".to_owned().into());
    }
    if length % size != 0 {
        return Err(
            format!("{length} bytes are not a whole number of `{element}` elements of {size} bytes").into()
        );
    }
    Ok(bytes)
}

/// What a file of this name holds for these results. There is one, unless it [`holds_several`].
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
