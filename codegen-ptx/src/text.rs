//! ASCII text that is quick to append short pieces and numbers to. Most of printing is that.

pub(crate) struct Text(pub Vec<u8>);

/// The four digits of a number under 10,000, one in each byte, the first in the lowest.
#[inline(always)]
fn digits(number: u32) -> u32 {
    let pairs = (number / 100) | ((number % 100) << 16);
    // Under 100, multiplying by 103 / 1024 divides by ten.
    let tens = ((pairs * 103) >> 10) & 0x000f_000f;
    tens | ((pairs - 10 * tens) << 8)
}

const ZEROS: u32 = u32::from_le_bytes(*b"0000");

impl Text {
    /// The parts of opcodes mostly have three or four bytes, which then need no call to copy them.
    #[inline(always)]
    pub fn push(&mut self, text: &str) {
        match *text.as_bytes() {
            [] => {}
            [a, b, c] => self.0.extend_from_slice(&[a, b, c]),
            [a, b, c, d] => self.0.extend_from_slice(&[a, b, c, d]),
            ref bytes => self.0.extend_from_slice(bytes),
        }
    }

    /// At most four bytes, and then a number.
    #[inline(always)]
    pub fn numbered<const N: usize>(&mut self, before: [u8; N], number: u64) {
        let mut prefix = [0; 4];
        prefix[..N].copy_from_slice(&before);
        if number < 10_000 {
            self.short(u32::from_le_bytes(prefix), N, number as u32);
        } else {
            self.long(u32::from_le_bytes(prefix), N, number);
        }
    }

    /// Writing a whole word and cutting it is quicker than copying fewer bytes.
    #[inline(always)]
    fn short(&mut self, prefix: u32, length: usize, number: u32) {
        let digits = digits(number);
        let leading_zeros = (digits | (1 << 24)).trailing_zeros() / 8;
        let word = u64::from(prefix) | (u64::from((digits | ZEROS) >> (8 * leading_zeros)) << (8 * length));
        let end = self.0.len() + length + 4 - leading_zeros as usize;
        self.0.extend_from_slice(&word.to_le_bytes());
        self.0.truncate(end);
    }

    fn long(&mut self, prefix: u32, length: usize, number: u64) {
        match number / 10_000 {
            high @ ..10_000 => self.short(prefix, length, high as u32),
            high => self.long(prefix, length, high),
        }
        self.0.extend_from_slice(&(digits((number % 10_000) as u32) | ZEROS).to_le_bytes());
    }

    pub fn into_string(self) -> String {
        String::from_utf8(self.0).unwrap_or_else(|_| unreachable!("only text and digits are pushed"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_rust_writes_them() {
        let powers = (4..20).map(|power| 10u64.pow(power));
        for number in
            (0..20_000).chain(powers.flat_map(|power| [power - 1, power, power + 1])).chain([u64::MAX])
        {
            let mut text = Text(Vec::new());
            text.numbered(*b", %r", number);
            text.numbered([], number);
            assert_eq!(text.into_string(), format!(", %r{number}{number}"));
        }
    }
}
