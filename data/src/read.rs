//! Tells a file's format, and hands it to the reader of that format.

use std::io::Read;
use std::path::Path;

use twinlane_tables::{Error, Place, decoded, is_gzip, read_all};

use crate::format::Format;
use crate::stream::{peek, whole};
use crate::text::{self, Origin};
use crate::{Fault, Request, json, npy, npz, packed, tensors};

/// The little-endian elements that are typed on the command line.
pub fn parse(typed: &str, request: &Request<'_>) -> Result<Vec<u8>, Fault> {
    request.refuse_array()?;
    Ok(request.whole_vectors(text::parse(typed.as_bytes(), Origin::Typed, request)?)?)
}

/// The little-endian elements that a file holds. Its first bytes tell its format where they can, since
/// standard input has no name, and any name may hold numbers as text.
pub fn read(path: &Path, file: impl Read, request: &Request<'_>) -> Result<Vec<u8>, Fault> {
    Ok(request.whole_vectors(read_numbers(path, file, request)?)?)
}

fn read_numbers(path: &Path, file: impl Read, request: &Request<'_>) -> Result<Vec<u8>, Fault> {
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
        Ok(npy::read(file, request)?)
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
