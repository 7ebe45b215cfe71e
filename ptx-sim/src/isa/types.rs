//! The fundamental types, and which registers may stand for them.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Class {
    Predicate,
    #[default]
    Bits,
    Unsigned,
    Signed,
    Float,
    BrainFloat,
    /// `.f16x2`.
    HalfPair,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Type {
    pub class: Class,
    pub bits: u8,
}

const NAMES: [(Class, &str, &[u8]); 5] = [
    (Class::Bits, "b", &[8, 16, 32, 64]),
    (Class::Unsigned, "u", &[8, 16, 32, 64]),
    (Class::Signed, "s", &[8, 16, 32, 64]),
    (Class::Float, "f", &[16, 32, 64]),
    (Class::BrainFloat, "bf", &[16]),
];

impl Type {
    pub const PRED: Type = Type { class: Class::Predicate, bits: 1 };
    pub const B32: Type = Type { class: Class::Bits, bits: 32 };
    pub const U32: Type = Type { class: Class::Unsigned, bits: 32 };
    pub const U64: Type = Type { class: Class::Unsigned, bits: 64 };
    pub const F16: Type = Type { class: Class::Float, bits: 16 };
    pub const BF16: Type = Type { class: Class::BrainFloat, bits: 16 };
    pub const F16X2: Type = Type { class: Class::HalfPair, bits: 32 };
    pub const F32: Type = Type { class: Class::Float, bits: 32 };
    pub const F64: Type = Type { class: Class::Float, bits: 64 };

    pub fn named(name: &str) -> Option<Type> {
        match name {
            "pred" => return Some(Type::PRED),
            "f16x2" => return Some(Type::F16X2),
            _ => {}
        }
        let (prefix, digits) = name.split_at(name.find(|c: char| ('1'..='9').contains(&c))?);
        let bits = digits.parse().ok()?;
        let (class, ..) =
            NAMES.iter().find(|(_, known, widths)| *known == prefix && widths.contains(&bits))?;
        Some(Type { class: *class, bits })
    }

    #[inline]
    pub fn width(self) -> u32 {
        self.bits as u32
    }

    #[inline]
    pub fn bytes(self) -> u64 {
        self.bits as u64 / 8
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::BrainFloat | Class::HalfPair)
    }

    /// The low bits of `value`, extended by this type's sign.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        let spare = 64 - self.width();
        match self.class {
            Class::Signed => ((value << spare) as i64 >> spare) as u64,
            _ => value << spare >> spare,
        }
    }

    /// The number that the low bits of `value` stand for.
    #[inline]
    pub fn integer(self, value: u64) -> i128 {
        match self.class {
            Class::Signed => self.extend(value) as i64 as i128,
            _ => self.extend(value) as i128,
        }
    }

    /// The least and greatest integer.
    pub fn range(self) -> (i128, i128) {
        match self.class {
            Class::Signed => (-1 << (self.bits - 1), (1 << (self.bits - 1)) - 1),
            _ => (0, (1 << self.bits) - 1),
        }
    }

    pub fn saturate(self, value: i128) -> u64 {
        let (least, greatest) = self.range();
        value.clamp(least, greatest) as u64
    }

    /// Whether an operand of this type may be a `register`. `ld`, `st` and `cvt` allow `wider` ones.
    pub fn accepts(self, register: Type, wider: bool) -> bool {
        use Class::*;
        let (class_fits, may_be_wider) = match (self.class, register.class) {
            (Predicate, Predicate) | (Float, Float) | (HalfPair, HalfPair) | (BrainFloat, Bits) => {
                (true, false)
            }
            (Predicate | BrainFloat, _) | (_, Predicate) => (false, false),
            (Bits, _) | (_, Bits) | (Unsigned | Signed, Unsigned | Signed) => (true, true),
            _ => (false, false),
        };
        class_fits && (register.bits == self.bits || (wider && may_be_wider && register.bits > self.bits))
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match NAMES.iter().find(|(class, ..)| *class == self.class) {
            Some((_, prefix, _)) => write!(f, ".{prefix}{}", self.bits),
            None if *self == Type::F16X2 => f.write_str(".f16x2"),
            None => f.write_str(".pred"),
        }
    }
}
