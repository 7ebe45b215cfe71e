//! Registers, and the suffixes of types.

use twinlane_ir::internal::{Type, TypeKind};
use twinlane_lower::push_decimal;

use super::text::{Piece, piece};

/// Registers are untyped, so there is one class for each width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Predicate,
    Half,
    Word,
    Double,
}

/// For each class, what its registers' names start with, and the suffix for an instruction that only moves bits.
const CLASSES: [(&str, &str); 4] = [("%p", ".pred"), ("%h", ".b16"), ("%r", ".b32"), ("%d", ".b64")];

impl Class {
    #[inline]
    pub fn of(ty: Type) -> Self {
        match ty.width() {
            1 => Self::Predicate,
            16 => Self::Half,
            64 => Self::Double,
            _ => Self::Word,
        }
    }

    pub fn suffix(self) -> &'static str {
        CLASSES[self as usize].1
    }

    /// The same as a piece.
    #[inline]
    pub fn bits(self) -> Piece {
        static BITS: [Piece; 4] =
            [piece!(CLASSES[0].1), piece!(CLASSES[1].1), piece!(CLASSES[2].1), piece!(CLASSES[3].1)];
        BITS[self as usize]
    }
}

/// The type suffix for an instruction that cares what the bits mean.
#[inline]
pub(super) fn typed(ty: Type) -> Piece {
    static SUFFIXES: [[Piece; 4]; 3] = [
        [piece!(".u8"), piece!(".u16"), piece!(".u32"), piece!(".u64")],
        [piece!(".s8"), piece!(".s16"), piece!(".s32"), piece!(".s64")],
        [Piece::EMPTY, piece!(".f16"), piece!(".f32"), piece!(".f64")],
    ];
    let row = match ty.kind() {
        TypeKind::Bool => return Class::Predicate.bits(),
        TypeKind::Unsigned => 0,
        TypeKind::Signed => 1,
        TypeKind::Float => 2,
    };
    SUFFIXES[row][(ty.width() / 8).trailing_zeros() as usize % 4]
}

/// Hands out names that end in 0, 1, 2 and so on.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    stem: Piece,
    count: u32,
    next: Piece,
    /// What adds one to the last digit of `next`.
    unit: u128,
}

impl Counter {
    pub const fn new(stem: Piece) -> Self {
        let unit = 1 << (8 * (stem.0 >> 120));
        Self { stem, count: 0, next: Piece(stem.0 + (1 << 120) + b'0' as u128 * unit), unit }
    }

    #[inline(always)]
    pub fn fresh(&mut self) -> Piece {
        let name = self.next;
        self.count += 1;
        self.next.0 += self.unit;
        if self.count.is_multiple_of(10) {
            self.carry();
        }
        name
    }

    fn carry(&mut self) {
        self.next = self.stem.then(Piece::number(self.count));
        self.unit = 1 << (8 * (self.next.len() - 1));
    }
}

pub(super) struct Registers([Counter; 4]);

impl Registers {
    pub const NONE: Self = Self([Self::counter(0), Self::counter(1), Self::counter(2), Self::counter(3)]);

    const fn counter(class: usize) -> Counter {
        Counter::new(Piece::new(CLASSES[class].0))
    }

    #[inline(always)]
    pub fn fresh(&mut self, class: Class) -> Piece {
        self.0[class as usize].fresh()
    }

    pub fn declare(&self, out: &mut String) {
        for ((stem, bits), counter) in CLASSES.into_iter().zip(&self.0).filter(|(_, it)| it.count > 0) {
            out.extend(["    .reg ", bits, " ", stem, "<"]);
            push_decimal(out, counter.count);
            out.push_str(">;\n");
        }
    }
}
