//! Lines of PTX. Printing is mostly copying short pieces, so those have a fixed size, and need no call to copy.

/// At most 15 bytes of ASCII, the first in the lowest byte, and their number in the highest.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Piece(pub u128);

/// A piece that is made at compile time.
macro_rules! piece {
    ($text:expr) => {
        const { $crate::print::text::Piece::new($text) }
    };
}
pub(super) use piece;

impl Piece {
    pub const EMPTY: Self = Self(0);
    pub const LONGEST: usize = 15;

    #[inline]
    pub const fn new(text: &str) -> Self {
        let mut bytes = [0; 16];
        bytes.split_at_mut(Self::LONGEST).0.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        bytes[Self::LONGEST] = text.len() as u8;
        Self(u128::from_le_bytes(bytes))
    }

    #[inline(always)]
    pub fn len(self) -> u8 {
        (self.0 >> 120) as u8
    }

    #[inline]
    pub fn number(number: u32) -> Self {
        match number {
            0..10 => Self(piece!("0").0 + u128::from(number)),
            _ => Self::new(itoa::Buffer::new().format(number)),
        }
    }

    /// This piece and then another, which must fit.
    pub fn then(self, other: Self) -> Self {
        let length = u128::from(other.len()) << 120;
        Self(self.0 + length + ((other.0 - length) << (8 * self.len())))
    }
}

/// A predicate, and the value that it must have for an instruction to run.
#[derive(Clone, Copy)]
pub(super) struct Guard(pub Piece, pub bool);

/// A line has under 256 bytes, and its last piece is copied whole.
const ROOM: usize = 256 + 32;

/// Text, with room after its end for a line.
pub(super) struct Text {
    bytes: Vec<u8>,
    end: usize,
}

impl Text {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), end: 0 }
    }

    pub fn len(&self) -> usize {
        self.end
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.end]
    }

    /// Puts these texts at the byte `at`.
    pub fn insert<const N: usize>(&mut self, mut at: usize, texts: [&[u8]; N]) {
        let length = texts.iter().map(|text| text.len()).sum();
        self.reserve(length);
        self.bytes.copy_within(at..self.end, at + length);
        self.end += length;
        for text in texts {
            self.bytes[at..at + text.len()].copy_from_slice(text);
            at += text.len();
        }
    }

    pub fn push(&mut self, text: &str) {
        self.reserve(text.len());
        self.bytes[self.end..self.end + text.len()].copy_from_slice(text.as_bytes());
        self.end += text.len();
    }

    #[inline(always)]
    fn reserve(&mut self, bytes: usize) {
        if self.bytes.len() < self.end + bytes {
            self.grow(self.end + bytes);
        }
    }

    #[cold]
    fn grow(&mut self, length: usize) {
        self.bytes.resize(
            if length <= self.bytes.capacity() { self.bytes.capacity().min(length + 2048) } else { length },
            0,
        );
    }

    /// Starts a line, or goes on with one.
    #[inline(always)]
    pub fn line(&mut self) -> Line<'_> {
        self.reserve(ROOM);
        let Some(room) = self.bytes[self.end..].first_chunk_mut() else { unreachable!("it is reserved") };
        Line { room, length: 0, end: &mut self.end }
    }

    /// Starts an instruction; its opcode is the parts joined.
    #[inline(always)]
    pub fn start<const N: usize>(&mut self, guard: Option<Guard>, opcode: [Piece; N]) -> Line<'_> {
        let mut line = self.line().literal("    ");
        if let Some(Guard(predicate, when)) = guard {
            line = line.piece(if when { piece!("@") } else { piece!("@!") }).piece(predicate).literal(" ");
        }
        opcode.into_iter().fold(line, Line::piece)
    }

    /// A whole instruction.
    #[inline(always)]
    pub fn instruction<const N: usize>(
        &mut self,
        guard: Option<Guard>,
        opcode: [Piece; N],
        operands: &[Piece],
    ) {
        let line = self.start(guard, opcode);
        match operands {
            [first, rest @ ..] => {
                rest.iter().fold(line.literal(" ").piece(*first), |line, it| line.next(*it)).finish()
            }
            [] => line.finish(),
        }
    }

    /// Reads the parameter `name`, whose length has no bound, into a register.
    pub fn load_parameter(&mut self, suffix: Piece, register: Piece, name: &str) {
        self.start(None, [piece!("ld.param"), suffix]).literal(" ").piece(register).literal(", [").pause();
        self.push(name);
        self.line().literal("]").finish();
    }

    /// The same for a pointer to global memory.
    pub fn load_pointer(&mut self, register: Piece, name: &str) {
        self.load_parameter(piece!(".u64"), register, name);
        self.instruction(None, [piece!("cvta.to.global"), piece!(".u64")], &[register; 2]);
    }

    /// Puts the address of the variable `name` in a register.
    pub fn take_address(&mut self, suffix: Piece, register: Piece, name: &str) {
        self.start(None, [piece!("mov"), suffix]).literal(" ").piece(register).literal(", ").pause();
        self.push(name);
        self.line().finish();
    }

    pub fn label(&mut self, label: Piece) {
        self.line().piece(label).literal(":\n").pause();
    }

    pub fn into_string(mut self) -> String {
        self.bytes.truncate(self.end);
        String::from_utf8(self.bytes).unwrap_or_else(|_| unreachable!("only text is pushed"))
    }
}

/// A line that is being written. Its length is a byte, so that no write needs a check.
#[must_use]
pub(super) struct Line<'a> {
    room: &'a mut [u8; ROOM],
    length: u8,
    end: &'a mut usize,
}

impl Line<'_> {
    #[inline(always)]
    pub fn piece(mut self, piece: Piece) -> Self {
        self.room[usize::from(self.length)..][..16].copy_from_slice(&piece.0.to_le_bytes());
        self.length += piece.len();
        self
    }

    /// At most 32 bytes.
    #[inline(always)]
    pub fn literal(mut self, text: &str) -> Self {
        self.room[usize::from(self.length)..][..text.len()].copy_from_slice(text.as_bytes());
        self.length += text.len() as u8;
        self
    }

    /// An operand that is not the first.
    #[inline(always)]
    pub fn next(self, operand: Piece) -> Self {
        self.literal(", ").piece(operand)
    }

    /// Keeps what is written so far.
    #[inline(always)]
    pub fn pause(self) {
        *self.end += usize::from(self.length);
    }

    #[inline(always)]
    pub fn finish(self) {
        self.literal(";\n").pause();
    }
}
