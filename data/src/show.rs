//! Elements as text, with the parts of vectors in a row. A float has the fewest digits that read back as it.

use twinlane_ir::DataType;
use twinlane_ir::internal::{Constant, Type};

use crate::Named;

fn constants(element: DataType, bytes: &[u8]) -> impl Iterator<Item = Constant> {
    let element = element.lane();
    let constant = move |stored| Constant { ty: element.value_type(), bits: element.load(stored) };
    bytes.chunks_exact(element.size_bytes()).map(constant)
}

/// A `bool` is 0 or 1, so that other programs can read it.
fn number(constant: Constant) -> String {
    if constant.ty == Type::BOOL { constant.bits.to_string() } else { constant.to_string() }
}

fn bracketed(items: impl Iterator<Item = String>) -> String {
    let mut text = String::from("[");
    for (index, item) in items.enumerate() {
        text.extend([if index == 0 { "" } else { ", " }, &item]);
    }
    text + "]"
}

/// A list as a test would have it.
pub fn list(&Named { element, bytes, .. }: &Named<'_>) -> String {
    bracketed(constants(element, bytes).map(|constant| constant.to_string()))
}

/// A JSON array, with strings for the floats that JSON lacks.
pub fn json_array(&Named { element, bytes, .. }: &Named<'_>) -> String {
    bracketed(constants(element, bytes).map(|constant @ Constant { ty, bits }| {
        if ty.is_float() && !ty.to_f64(bits).is_finite() {
            format!("\"{constant}\"")
        } else {
            number(constant)
        }
    }))
}

/// A line of JSON, with an object from each name to its array.
pub fn json_object(results: &[Named<'_>]) -> String {
    let member =
        |result: &Named<'_>| format!("{}: {}", serde_json::Value::from(result.name), json_array(result));
    format!("{{{}}}\n", Vec::from_iter(results.iter().map(member)).join(", "))
}

/// One number a line.
pub fn lines(&Named { element, bytes, .. }: &Named<'_>) -> String {
    constants(element, bytes).map(|constant| number(constant) + "\n").collect()
}
