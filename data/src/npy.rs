//! NumPy's `.npy` files. An array of any shape and order is read by rows.

use std::io::{self, Read};

use npyz::{DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};
use twinlane_ir::DataType;

use crate::array::{Array, stored};
use crate::stream::whole;
use crate::{Named, Request};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// As much as the first version can have. NumPy goes past it only for records.
const MOST_HEADER_BYTES: u32 = u16::MAX as u32;

/// NumPy's code for each type.
const CODES: [(&str, DataType); 13] = [
    ("b1", DataType::Bool),
    ("u1", DataType::U8),
    ("i1", DataType::I8),
    ("u2", DataType::U16),
    ("i2", DataType::I16),
    ("u4", DataType::U32),
    ("i4", DataType::I32),
    ("u8", DataType::U64),
    ("i8", DataType::I64),
    ("f2", DataType::F16),
    ("f4", DataType::F32),
    ("f8", DataType::F64),
    // Two bytes of no type, which is how JAX's `bfloat16` is saved.
    ("V2", DataType::BF16),
];

/// Takes memory as the data comes, and never on the header's word.
pub fn read(mut file: impl Read, request: &Request<'_>) -> Result<Vec<u8>, String> {
    let (header, wanted) = (read_header(&mut file)?, request.lane());
    request.check_shape(header.shape().iter().map(|&length| length as usize))?;
    let known = |ty: &npyz::TypeStr| CODES.iter().find(|(code, _)| ty.to_string().get(1..) == Some(code));
    let found = match header.dtype() {
        DType::Plain(ty) => known(&ty).map(|&(_, element)| (ty, element)),
        _ => None,
    };
    let (ty, element) =
        found.filter(|&(_, element)| element != DataType::BF16 || wanted == element).ok_or_else(|| {
            let found = header.dtype().descr();
            format!("the element type is {found}, which no buffer has; save integers, floats or truth values")
        })?;

    let (count, size) = (header.len(), ty.size_field());
    let mut bytes = whole(file.by_ref().take(count.saturating_mul(size))).map_err(unreadable)?;
    let surplus = io::copy(&mut file.take(1 << 20), &mut io::sink()).map_err(unreadable)?;
    if count.checked_mul(size) != Some(bytes.len() as u64) || surplus > 0 {
        let found = if surplus > 0 { "more".to_owned() } else { bytes.len().to_string() };
        return Err(format!(
            "the header promises {count} elements of {size} bytes, but {found} bytes follow"
        ));
    }
    if ty.endianness() == Endianness::Big {
        bytes.chunks_exact_mut(size as usize).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran && !bytes.is_empty() {
        bytes = by_rows(&bytes, header.shape(), size as usize);
    }
    let array = if element == DataType::Bool { Array::of_truths(&bytes) } else { Array { element, bytes } };
    array.into_elements(wanted)
}

fn unreadable(error: io::Error) -> String {
    format!("cannot read: {error}")
}

/// The header is a Python literal, and its parser bounds neither nesting nor sizes, so that is done first.
fn read_header(file: &mut impl Read) -> Result<NpyHeader, String> {
    let mut next = |count: u32| match whole(file.by_ref().take(count.into())).map_err(unreadable)? {
        bytes if bytes.len() == count as usize => Ok(bytes),
        _ => Err("the .npy header is cut short".to_owned()),
    };
    let start = next(8)?;
    let version = start.strip_prefix(MAGIC).ok_or("not a NumPy file")?[0];
    let length_bytes = next(if version == 1 { 2 } else { 4 })?;
    let length = length_bytes.iter().rev().fold(0, |length, &byte| length << 8 | u32::from(byte));
    if length > MOST_HEADER_BYTES {
        return Err(format!("a damaged .npy header: {length} bytes are too many for an array of numbers"));
    }
    let literal = next(length)?;
    let text = String::from_utf8_lossy(&literal);
    if text.matches(['(', '[', '{']).count() > 2 {
        return Err("the array holds records, not plain numbers".to_owned());
    }
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let product =
        numbers.try_fold(1, |product: u64, digits| product.checked_mul(digits.parse::<u64>().ok()?.max(1)));
    product.ok_or("a damaged .npy header: its shape is too large")?;
    NpyHeader::from_reader(&[start, length_bytes, literal].concat()[..])
        .map_err(|error| format!("a damaged .npy header: {error}"))
}

/// Reorders an array whose first index changes fastest, so that its last does.
fn by_rows(bytes: &[u8], shape: &[u64], size: usize) -> Vec<u8> {
    let mut stride = size;
    let mut axes = Vec::new();
    for length in shape.iter().map(|&length| length as usize).filter(|&length| length > 1) {
        axes.push((0, length, stride));
        stride *= length;
    }
    let (mut rows, mut at) = (Vec::with_capacity(bytes.len()), 0);
    while rows.len() < bytes.len() {
        rows.extend_from_slice(&bytes[at..at + size]);
        for (index, length, stride) in axes.iter_mut().rev() {
            *index = (*index + 1) % *length;
            if *index > 0 {
                at += *stride;
                break;
            }
            at -= (*length - 1) * *stride;
        }
    }
    rows
}

pub fn encode(result: &Named<'_>) -> Result<Vec<u8>, String> {
    let element = result.element.lane();
    // NumPy has no `bf16`, and every one is an `f32`.
    let written = if element == DataType::BF16 { DataType::F32 } else { element };
    let known = CODES.iter().find(|(_, known)| *known == written);
    let (code, _) = known.ok_or_else(|| format!("a .npy file can't hold `{element}`"))?;
    let order = if code.ends_with('1') { '|' } else { '<' };
    let ty = format!("{order}{code}").parse().map_err(|error: npyz::ParseTypeStrError| error.to_string())?;
    let elements = result.bytes.chunks_exact(element.size_bytes());
    let shape = Vec::from_iter(result.shape().into_iter().map(|length| length as u64));
    let options = WriteOptions::new_header_only().dtype(DType::Plain(ty)).shape(&shape);
    let mut file = options.writer(Vec::new()).write_header_only().map_err(|error| error.to_string())?;
    match element {
        DataType::BF16 => file.extend(elements.flat_map(|half| [0, 0, half[0], half[1]])),
        _ => file.extend_from_slice(&stored(result)),
    }
    Ok(file)
}
