// Exact code keeps each float as its bits. In a float type, even by `bitcast`, a device may flush a
// subnormal and make anything of an infinity or a NaN.

alias F16 = u32; // the bits of an f16, in the low half

alias F16x2 = vec2<F16>;

alias F16x4 = vec4<F16>;

alias F32 = u32; // the bits of an f32

alias F32x2 = vec2<F32>;

alias F32x4 = vec4<F32>;

alias F64 = u64; // the bits of an f64

fn f16_low(word: u32) -> F16 { return word & 0xffffu; }

fn f16_pair(word: u32) -> F16x2 { return F16x2(word & 0xffffu, word >> 16u); }

fn f16_word(pair: F16x2) -> u32 { return pair.x | (pair.y << 16u); }
