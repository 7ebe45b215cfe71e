//! One number, as people type it.

use twinlane_ir::DataType;
use twinlane_ir::internal::Literal;
use twinlane_tables::Shown;

/// Appends `typed` to `bytes` as one element, or says why it is none.
pub fn append(typed: &[u8], element: DataType, bytes: &mut Vec<u8>) -> Result<(), String> {
    let text = String::from_utf8_lossy(typed);
    if append_plain(&text, element, bytes).is_some() {
        return Ok(());
    }
    let (shown, is_float) = (Shown(typed), element.value_type().is_float());
    let spelt = as_literal(&text, is_float);
    if is_float && spelt.trim_start_matches('-').starts_with("0x") {
        return Err(format!("{shown} is hexadecimal, which is for integers, not `{element}`"));
    }
    let literal =
        literal(&spelt).ok_or_else(|| format!("expected a number of type `{element}`, found {shown}"))?;
    literal.append_as(element, bytes).map_err(|_| format!("{shown} does not fit in `{element}`"))
}

/// Whether this is a number of some type.
pub fn is_number(typed: &str) -> bool {
    literal(&as_literal(typed, false)).is_some()
}

/// The common spellings, which need no respelling. Large files are made of them.
fn append_plain(text: &str, element: DataType, bytes: &mut Vec<u8>) -> Option<()> {
    match element {
        DataType::F32 => bytes.extend(text.parse::<f32>().ok().filter(|x| x.is_finite())?.to_le_bytes()),
        DataType::F64 => bytes.extend(text.parse::<f64>().ok().filter(|x| x.is_finite())?.to_le_bytes()),
        _ if element.value_type().is_integer() => {
            let number = text.parse::<i128>().ok()?;
            let literal = Literal::Integer { negative: number < 0, magnitude: number.unsigned_abs().into() };
            literal.append_as(element, bytes).ok()?;
        }
        _ => return None,
    }
    Some(())
}

fn literal(spelt: &str) -> Option<Literal> {
    Literal::parse(spelt).ok().filter(|_| !spelt.starts_with('_'))
}

/// Spells a number as `.lane` text does. For an integer type, `1e3` and `2.0` become integers.
fn as_literal(typed: &str, is_float: bool) -> String {
    let unquoted = ['"', '\''].iter().find_map(|&quote| typed.strip_prefix(quote)?.strip_suffix(quote));
    let lower = unquoted.unwrap_or(typed).to_ascii_lowercase();
    let (sign, unsigned) = match lower.strip_prefix(['-', '\u{2212}']) {
        Some(rest) => ("-", rest),
        None => ("", lower.strip_prefix('+').filter(|rest| !rest.starts_with('-')).unwrap_or(&lower)),
    };
    if unsigned == "infinity" {
        return format!("{sign}inf");
    }
    let (mantissa, exponent) = unsigned.split_once('e').unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return format!("{sign}{unsigned}");
    }
    let scale = exponent.parse::<i32>().ok().map(|exponent| i64::from(exponent) - fraction.len() as i64);
    match scale.filter(|_| !is_float).and_then(|scale| whole_number(&digits, scale)) {
        Some(integer) => format!("{sign}{integer}"),
        None => format!("{sign}0{whole}.{fraction}0e{exponent}"),
    }
}

/// `digits` times ten to the `scale`, if that is a whole number.
fn whole_number(digits: &str, scale: i64) -> Option<u128> {
    let significant = digits.trim_end_matches('0');
    if significant.is_empty() {
        return Some(0);
    }
    let zeros = u32::try_from(scale + (digits.len() - significant.len()) as i64).ok()?;
    significant.parse::<u128>().ok()?.checked_mul(10u128.checked_pow(zeros)?)
}
