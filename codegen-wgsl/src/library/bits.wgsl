// A device's own floats to and from their bits. As functions, these are never constant expressions, in which
// WGSL refuses infinity and NaN.

fn f16_bits(x: f16) -> u32 { return bitcast<u32>(vec2h(x, 0.0h)); }

fn f16_from_bits(bits: u32) -> f16 { return bitcast<vec2h>(bits).x; }

fn f32_bits(x: f32) -> u32 { return bitcast<u32>(x); }

fn f32_from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }

fn f64_bits(x: f64) -> u64 { return bitcast<u64>(x); }

fn f64_from_bits(bits: u64) -> f64 { return bitcast<f64>(bits); }
