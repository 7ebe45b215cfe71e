// A float to a native integer. Drivers saturate short of the true limits, and make what they like
// of NaN. `INTEGER` is the integer type, and `TOO_LARGE` the bits of the least float above `GREATEST`.

fn FLOAT_to_INTEGER(x: FLOAT) -> INTEGER {
    if FLOAT_is_nan(x) { return 0; }
    if FLOAT_magnitude(x) >= TOO_LARGE { return select(GREATEST, LEAST, FLOAT_is_negative(x)); }
    if LEAST == 0 && FLOAT_is_negative(x) { return 0; }
    // lavapipe takes a conversion there and back for `trunc`, which would give -0.0.
    if FLOAT_magnitude(x) < FLOAT_bits(1) { return 0; }
    return INTEGER(x);
}
