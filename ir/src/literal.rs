//! Constants, and the literals that spell them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::types::{DataType, Type};

/// A value of a known type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// Its type.
    pub ty: Type,
    /// Its bits, extended with zeros.
    pub bits: u64,
}

/// Prints the value as `.lane` text, with no suffix.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Type::BOOL => write!(f, "{}", self.bits != 0),
            ty if ty.is_integer() => write!(f, "{}", ty.to_i128(self.bits)),
            ty => match ty.to_f64(self.bits) {
                number if number.is_nan() => f.write_str("nan"),
                number if ty == Type::F64 => write!(f, "{number:?}"),
                number => write!(f, "{:?}", number as f32),
            },
        }
    }
}

/// A literal as it was written. One with no suffix gets its type from its place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    /// With a suffix, or `true` or `false`.
    Typed(Constant),
    /// Digits alone.
    Integer {
        /// Whether a `-` touches it.
        negative: bool,
        /// The digits' value.
        magnitude: Magnitude,
    },
    /// With a point or an exponent, or `inf` or `nan`.
    Decimal(Decimal),
}

/// A `u128` that is aligned as a word, which makes every term of an expression smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(Rust, packed(8))]
pub struct Magnitude(pub u128);

impl<T: Into<u128>> From<T> for Magnitude {
    fn from(number: T) -> Self {
        Self(number.into())
    }
}

/// Kept as text, since rounding it before its type is known would round twice.
#[derive(Clone, Debug)]
pub struct Decimal(Arc<str>);

impl Decimal {
    pub(crate) fn round(&self, ty: Type) -> u64 {
        let wide: f64 = self.0.parse().unwrap_or(f64::NAN);
        match ty {
            _ if wide.is_nan() => ty.float_format().nan(),
            Type::F32 => self.0.parse().unwrap_or(f32::NAN).to_bits().into(),
            Type::F16 if ty.round(wide.next_down()) != ty.round(wide.next_up()) && wide != 0.0 => {
                // `wide` may be a tie that the text is not. Such a tie has under 40 digits.
                let side = significant_digits(&self.0).cmp(&significant_digits(&format!("{wide:.40e}")));
                let magnitude = match side {
                    Ordering::Less => wide.abs().next_down(),
                    Ordering::Equal => wide.abs(),
                    Ordering::Greater => wide.abs().next_up(),
                };
                let is_tie = wide.to_bits().trailing_zeros() > 32;
                ty.round(if is_tie { magnitude.copysign(wide) } else { wide })
            }
            _ => ty.round(wide),
        }
    }

    fn roundings(&self) -> [u64; 3] {
        [Type::F16, Type::F32, Type::F64].map(|ty| self.round(ty))
    }
}

fn significant_digits(text: &str) -> String {
    let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.roundings() == other.roundings()
    }
}

impl Eq for Decimal {}

impl Hash for Decimal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.round(Type::F64).hash(state);
    }
}

impl Literal {
    pub(crate) fn count(count: u32) -> Self {
        Self::Integer { negative: false, magnitude: count.into() }
    }

    pub(crate) fn typed(ty: Type, bits: u64) -> Self {
        Self::Typed(Constant { ty, bits })
    }

    pub(crate) fn float(ty: Type, number: f64) -> Self {
        Self::typed(ty, if number.is_nan() { ty.float_format().nan() } else { ty.round(number) })
    }

    /// Reads one whole literal, such as `-7i32`, `0xff`, `1e-3` or `true`.
    ///
    /// # Errors
    /// Says what is wrong with the text.
    pub fn parse(text: &str) -> Result<Self, String> {
        if let Ok(truth) = text.parse::<bool>() {
            return Ok(Self::Typed(Constant { ty: Type::BOOL, bits: truth.into() }));
        }
        let has_gaps = text.bytes().any(|byte| byte == b'_');
        let plain: Cow<'_, str> = if has_gaps { text.replace('_', "").into() } else { text.into() };
        let unsigned = plain.strip_prefix('-').unwrap_or(&plain);
        let negative = unsigned.len() < plain.len();
        let is_hex = unsigned.starts_with("0x");
        let is_suffix =
            |ty: &Type| unsigned.as_bytes().last_chunk::<3>().is_some_and(|end| end == ty.name().as_bytes());
        let suffix =
            Type::SCALARS[1..].iter().copied().find(|ty| is_suffix(ty) && !(is_hex && ty.is_float()));
        let body = &unsigned[..unsigned.len() - suffix.map_or(0, |ty| ty.name().len())];
        let (digits, radix) = if is_hex { (&body[2..], 16) } else { (body, 10) };
        let literal = if !digits.is_empty() && digits.bytes().all(|byte| char::from(byte).is_digit(radix)) {
            let magnitude = u128::from_str_radix(digits, radix)
                .map_err(|_| format!("the integer `{text}` is too large for any type"))?;
            Self::Integer { negative, magnitude: magnitude.into() }
        } else if is_decimal(body) && !(has_gaps && text.contains("._")) {
            Self::Decimal(Decimal(plain[..usize::from(negative) + body.len()].into()))
        } else {
            return Err(format!(
                "`{text}` is not a number; numbers look like `7`, `7i32`, `0xff` or `1.5e3`"
            ));
        };
        if let Some(ty) = suffix { literal.fit(ty).map(Self::Typed) } else { Ok(literal) }
    }

    /// The type that this has where no place gives it one.
    pub fn default_type(&self) -> Type {
        match self {
            Self::Typed(constant) => constant.ty,
            Self::Integer { negative: false, .. } => Type::U32,
            Self::Integer { negative: true, .. } => Type::I32,
            Self::Decimal(_) => Type::F32,
        }
    }

    /// The value of this literal in a place of type `ty`.
    ///
    /// # Errors
    /// Says why it can't stand there.
    pub fn fit(&self, ty: Type) -> Result<Constant, String> {
        let bits = match *self {
            Self::Typed(constant) if constant.ty == ty => return Ok(constant),
            Self::Integer { negative: false, magnitude } if ty.is_integer() && magnitude.0 <= 0x7fff_ffff => {
                return Ok(Constant { ty, bits: magnitude.0 as u64 });
            }
            Self::Integer { negative, magnitude } if ty.is_integer() => {
                let (least, greatest) = ty.limits();
                let number = i128::try_from(magnitude.0).unwrap_or(i128::MAX) * if negative { -1 } else { 1 };
                if number < least || number > greatest {
                    return Err(format!(
                        "`{self}` does not fit in `{ty}`, which holds {least} to {greatest}"
                    ));
                }
                ty.wrap(number)
            }
            Self::Integer { negative, magnitude } if ty.is_float() => {
                let number = if ty == Type::F32 { (magnitude.0 as f32).into() } else { magnitude.0 as f64 };
                ty.round(if negative { -number } else { number })
            }
            Self::Decimal(ref decimal) if ty.is_float() => decimal.round(ty),
            Self::Typed(constant) => return Err(format!("expected `{ty}`, found `{}`", constant.ty)),
            Self::Integer { .. } => return Err(format!("expected `{ty}`, found the integer `{self}`")),
            Self::Decimal(_) => return Err(format!("expected `{ty}`, found the float `{self}`")),
        };
        let spells_infinity = matches!(self, Self::Decimal(decimal) if decimal.0.ends_with("inf"));
        if ty.is_float() && ty.to_f64(bits).is_infinite() && !spells_infinity {
            return Err(format!("`{self}` does not fit in `{ty}`: it rounds to infinity"));
        }
        Ok(Constant { ty, bits })
    }

    /// Appends this literal to `bytes` as one element of a buffer. A `bool` may be 0 or 1.
    ///
    /// # Errors
    /// Says why the element can't hold it.
    pub fn append_as(&self, element: DataType, bytes: &mut Vec<u8>) -> Result<(), String> {
        let ty = element.value_type();
        let bits = match *self {
            Self::Integer { negative: false, magnitude } if ty == Type::BOOL && magnitude.0 <= 1 => {
                magnitude.0 as u64
            }
            _ => self.fit(ty)?.bits,
        };
        let mut room = [0; 8];
        let stored = &mut room[..element.size_bytes()];
        element.store(bits, stored);
        let kept = element.load(stored);
        let is_whole = if ty.is_float() {
            ty.to_f64(kept).is_infinite() == ty.to_f64(bits).is_infinite()
        } else {
            kept == bits
        };
        if !is_whole {
            return Err(format!("`{self}` does not fit in `{element}`"));
        }
        bytes.extend_from_slice(stored);
        Ok(())
    }
}

fn is_decimal(text: &str) -> bool {
    fn after_digits(bytes: &[u8]) -> Option<&[u8]> {
        let count = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &bytes[count..])
    }
    let mut rest = after_digits(text.as_bytes());
    if let Some([b'.', fraction @ ..]) = rest {
        rest = after_digits(fraction);
    }
    if let Some([b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..]) = rest {
        rest = after_digits(exponent);
    }
    matches!(text, "inf" | "nan") || matches!(rest, Some([]))
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Typed(constant @ Constant { ty: Type::BOOL, .. }) => constant.fmt(f),
            Self::Typed(constant @ Constant { ty, bits }) => {
                let is_word = ty.is_float() && !ty.to_f64(*bits).is_finite();
                write!(f, "{constant}{}{ty}", if is_word { "_" } else { "" })
            }
            &Self::Integer { negative, magnitude: Magnitude(magnitude) } => {
                write!(f, "{}{magnitude}", if negative { "-" } else { "" })
            }
            Self::Decimal(decimal) => f.write_str(&decimal.0),
        }
    }
}
