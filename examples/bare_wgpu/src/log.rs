//! Reads what a kernel has printed from its status buffer. Nothing here depends on the device.

use super::manifest::{Manifest, Result, list, number, text};

/// The lines of one dispatch.
#[derive(Default)]
pub struct Printed {
    /// Each with its `gid`, sorted by invocation.
    pub lines: Vec<([u32; 3], String)>,
    pub dropped: u64,
}

impl Manifest {
    /// Gives the lines in the status buffer, which has none unless the kernel prints.
    pub fn printed(&self, bytes: &[u8]) -> Result<Printed> {
        let Some(log) = self.0["status"].get("log") else { return Ok(Printed::default()) };
        let words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let total = u64::from(words[5]) << 31 | u64::from(words[4] & 0x7fff_ffff);
        let kept = total.min(number(&log["records"])? as u64);
        let mut lines = Vec::new();
        for record in words[6..].chunks(number(&log["record_words"])?).take(kept as usize) {
            let (print, mut values) = (&log["prints"][record[0] as usize], record[4..].iter().copied());
            let mut line = text(&print["texts"][0])?.to_owned();
            for (ty, after) in list(&print["types"]).iter().zip(&list(&print["texts"])[1..]) {
                line += &(show(text(ty)?, || values.next().unwrap_or(0))? + text(after)?);
            }
            lines.push(([record[1], record[2], record[3]], line));
        }
        lines.sort_by_key(|&([x, y, z], _)| [z, y, x]);
        Ok(Printed { lines, dropped: total - kept })
    }
}

fn show(ty: &str, mut word: impl FnMut() -> u32) -> Result<String> {
    let low = word();
    let mut wide = || u64::from(low) | u64::from(word()) << 32;
    Ok(match ty {
        "bool" => (low != 0).to_string(),
        "u32" => low.to_string(),
        "i32" => low.cast_signed().to_string(),
        "u64" => wide().to_string(),
        "i64" => wide().cast_signed().to_string(),
        "f16" | "f32" => format!("{:?}", f32::from_bits(low)).to_lowercase(),
        "f64" => format!("{:?}", f64::from_bits(wide())).to_lowercase(),
        other => return Err(format!("unknown type {other}").into()),
    })
}
