// The device's own float operations, on bits. The probe runs these very functions.
//
// Each operand and result passes through a zero that the driver can't see, so that it can't fold,
// fuse or reorder. Two such `|` in a row become one, where two `^` would cancel.

fn FLOAT_in(x: VALUE, zero: u32) -> FLOAT { return bitcast<FLOAT>(x | BITS(zero)); }

// For a second operand, which must not be seen to be the first: `x - x` may be NaN. An `^` would be
// the same as the `|` where the low word is known to be zero.
fn FLOAT_other_in(x: VALUE, zero: u32) -> FLOAT { return bitcast<FLOAT>(x - BITS(zero)); }

fn FLOAT_out(x: FLOAT, zero: u32) -> VALUE { return bitcast<BITS>(x) | BITS(zero); }

fn FLOAT_device_add(a: VALUE, b: VALUE, zero: u32) -> VALUE { return FLOAT_out(FLOAT_in(a, zero) + FLOAT_in(b, zero), zero); }

fn FLOAT_device_sub(a: VALUE, b: VALUE, zero: u32) -> VALUE { return FLOAT_out(FLOAT_in(a, zero) - FLOAT_other_in(b, zero), zero); }

fn FLOAT_device_mul(a: VALUE, b: VALUE, zero: u32) -> VALUE { return FLOAT_out(FLOAT_in(a, zero) * FLOAT_in(b, zero), zero); }

fn FLOAT_device_div(a: VALUE, b: VALUE, zero: u32) -> VALUE { return FLOAT_out(FLOAT_in(a, zero) / FLOAT_other_in(b, zero), zero); }

fn FLOAT_device_fma(a: VALUE, b: VALUE, c: VALUE, zero: u32) -> VALUE {
    return FLOAT_out(fma(FLOAT_in(a, zero), FLOAT_in(b, zero), FLOAT_in(c, zero)), zero);
}

fn FLOAT_device_sqrt(x: VALUE, zero: u32) -> VALUE { return FLOAT_out(sqrt(FLOAT_in(x, zero)), zero); }

fn FLOAT_device_floor(x: VALUE, zero: u32) -> VALUE { return FLOAT_out(floor(FLOAT_in(x, zero)), zero); }

fn FLOAT_device_ceil(x: VALUE, zero: u32) -> VALUE { return FLOAT_out(ceil(FLOAT_in(x, zero)), zero); }

fn f32_device_trunc(x: F32, zero: u32) -> F32 { return f32_out(trunc(f32_in(x, zero)), zero); }

fn FLOAT_device_eq(a: VALUE, b: VALUE, zero: u32) -> bool { return FLOAT_in(a, zero) == FLOAT_other_in(b, zero); }

fn FLOAT_device_lt(a: VALUE, b: VALUE, zero: u32) -> bool { return FLOAT_in(a, zero) < FLOAT_other_in(b, zero); }

fn FLOAT_device_le(a: VALUE, b: VALUE, zero: u32) -> bool { return FLOAT_in(a, zero) <= FLOAT_other_in(b, zero); }

fn FLOAT_device_from_u32(x: u32, zero: u32) -> VALUE { return FLOAT_out(FLOAT(x | zero), zero); }

fn FLOAT_device_from_i32(x: i32, zero: u32) -> VALUE { return FLOAT_out(FLOAT(x | i32(zero)), zero); }

fn f32_device_to_f64(x: F32, zero: u32) -> F64 { return f64_out(f64(f32_in(x, zero)), zero); }

fn f64_device_to_f32(x: F64, zero: u32) -> F32 { return f32_out(f32(f64_in(x, zero)), zero); }

fn f16_device_to_f32(x: F16, zero: u32) -> F32 { return f32_out(unpack2x16float(x | zero).x, zero); }

fn f32_device_to_f16(x: F32, zero: u32) -> F16 { return pack2x16float(vec2f(f32_in(x, zero), 0.0)) | zero; }
