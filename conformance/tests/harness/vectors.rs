//! Tests' data for buffers of vectors.

use crate::support::{copy, fails, liar, passes, reference};

#[test]
fn data_counts_parts_and_a_slice_counts_vectors() {
    passes(reference(), &copy("u32x2", "a = range(6); expect out[1..3] = [2, 3, 4, 5];"));
    passes(reference(), &copy("f16x4", "a = [1.5; 8]; expect out = [1.5; 8] within 1 ulp;"));
    fails(
        reference(),
        &copy("f32x4", "a = [1, 2, 3];"),
        &["each `f32x4` takes 4 numbers, and 3 leaves 3 over", ":3:1"],
    );
    fails(
        reference(),
        &copy("u32x2", "a = range(4); expect out = [0, 1];"),
        &["has 2 elements, but 1 are expected"],
    );
}

#[test]
fn a_mismatch_names_the_part_and_unordered_vectors_stay_whole() {
    fails(
        liar(12, &[9]),
        &copy("u32x2", "a = range(4);"),
        &["1 of 4 parts differ, at 1.y", "-[1].y 3", "+[1].y 9"],
    );
    passes(liar(12, &[9]), &copy("u32x2", "a = range(4); ignore out[1..2];"));
    passes(reference(), &copy("u32x2", "a = range(4); expect out = [2, 3, 0, 1] unordered;"));
    fails(reference(), &copy("u32x2", "a = range(4); expect out = [1, 0, 2, 3] unordered;"), &["sorted"]);
}
