//! Reads printed lines and the values of assertions from the status buffer. Nothing here depends on the device.

use serde_json::Value;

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
        let words = words(bytes);
        let total = u64::from(words[5]) << 31 | u64::from(words[4] & 0x7fff_ffff);
        let kept = total.min(number(&log["records"])? as u64);
        let mut lines = Vec::new();
        for record in words[6..].chunks(number(&log["record_words"])?).take(kept as usize) {
            let line = fill_in(&log["prints"][record[0] as usize], &record[4..])?;
            lines.push(([record[1], record[2], record[3]], line));
        }
        lines.sort_by_key(|&([x, y, z], _)| [z, y, x]);
        Ok(Printed { lines, dropped: total - kept })
    }

    /// The text of the assertion at this position, with the values that the status buffer has for it.
    pub fn assertion(&self, position: usize, bytes: &[u8]) -> Result<String> {
        let status = &self.0["status"];
        match status.get("values") {
            Some(values) => {
                fill_in(&values["assertions"][position], &words(&bytes[4 * number(&values["word"])?..]))
            }
            None => Ok(text(&status["assertions"][position])?.to_owned()),
        }
    }
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn fill_in(message: &Value, words: &[u32]) -> Result<String> {
    let (mut line, mut words) = (text(&message["texts"][0])?.to_owned(), words.iter().copied());
    for (ty, after) in list(&message["types"]).iter().zip(&list(&message["texts"])[1..]) {
        line += &(show(text(ty)?, || words.next().unwrap_or(0))? + text(after)?);
    }
    Ok(line)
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
