"""One module for each file of ir/src/math/f64/constants."""
