//! Fills in the words in capitals of a library file, for its types.

use twinlane_ir::internal::Type;

/// What a word says of a type. Only a float has the constants from `INFINITY` on, which are bits but for the last three.
fn meaning(word: &str, ty: Type) -> Option<String> {
    let bits = ty.unsigned();
    let pattern = |number: u64| format!("{number:#x}{}", if bits == Type::U64 { "lu" } else { "u" });
    Some(match word {
        "FLOAT" | "INTEGER" => ty.name().into(),
        // The alias for a float's bits.
        "VALUE" => ty.name().to_uppercase(),
        // The unsigned and the signed integer that hold it, and their width.
        "BITS" => bits.name().into(),
        "KEY" => ty.signed().name().into(),
        "WIDTH" => format!("{}u", bits.width()),
        "SIGN" => pattern(ty.sign_bit()),
        "INFINITY" => pattern(ty.float_format().infinity()),
        "NAN" => pattern(ty.float_format().nan()),
        "NORMAL" => pattern(1 << ty.float_format().fraction_bits),
        "HALF" => pattern(ty.round(0.5)),
        "ONE" => pattern(ty.round(1.0)),
        "BIAS" => ty.float_format().bias().to_string(),
        // The widths of the fraction, and of what is left of `BITS` beside the whole significand.
        "FRACTION" => format!("{}u", ty.float_format().fraction_bits),
        "SPARE" => format!("{}u", bits.width() - 1 - ty.float_format().fraction_bits),
        _ => return None,
    })
}

/// A word speaks of the first type, or of the second if a `2` follows it.
pub(crate) fn fill_in(template: &str, types: &[Type]) -> String {
    let (mut text, mut rest) = (String::with_capacity(template.len()), template);
    while let Some(start) = rest.find(|c: char| c.is_ascii_uppercase()) {
        let end = rest.len() - rest[start..].trim_start_matches(|c: char| c.is_ascii_uppercase()).len();
        let position = usize::from(rest[end..].starts_with('2'));
        match types.get(position).and_then(|&ty| meaning(&rest[start..end], ty)) {
            Some(meaning) => {
                put!(text, &rest[..start], &meaning);
                rest = &rest[end + position..];
            }
            None => {
                text.push_str(&rest[..end]);
                rest = &rest[end..];
            }
        }
    }
    text + rest
}
