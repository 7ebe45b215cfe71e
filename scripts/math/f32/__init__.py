"""One module for each file of ir/src/math/f32/constants."""
