//! What the reference finds in arrays of vectors, of packed elements and of several dimensions.

use twinlane_runtime::Error;

use crate::{out, reference};

fn kernel(body: &str) -> String {
    format!("kernel k(out: output u32[2]) workgroup(2) {{\n{body}\n}}")
}

/// The element on which a body races.
fn race(body: &str) -> Option<Vec<u32>> {
    match out(&reference().with_race_detection(true), &kernel(body)) {
        Ok(_) => None,
        Err(Error::Race { first, second, .. }) if first.indices == second.indices => Some(first.indices),
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn a_vector_is_one_element_and_packed_neighbours_are_two() {
    assert_eq!(race("shared s: u32x4[2]; s[1] = u32x4(1, 2, 3, 4);"), None);
    assert_eq!(race("shared s: u32x4[2]; s[1] = u32x4(1, 2, 3, lid.x);"), Some(vec![1]));
    assert_eq!(race("shared s: u32x2[2]; if lid.x == 0 { s[1].x = 1; } else { s[1].y = 1; }"), Some(vec![1]));
    assert_eq!(race("shared s: u32x4[2]; s[lid.x] = u32x4(lid.x);"), None);
    assert_eq!(race("shared s: u8[2]; s[lid.x] = lid.x + 1;"), None);
    assert_eq!(race("shared s: u8[2]; s[0] = lid.x * 256 + 1;"), None);
    assert_eq!(race("shared s: u32[8]; store4(s, lid.x * 3, u32x4(1, 2, 3, 4));"), Some(vec![3]));
    assert_eq!(race("shared s: u32[3][4]; s[2][1] = lid.x;"), Some(vec![2, 1]));
}

#[test]
fn an_access_out_of_bounds_shows_the_indices_as_written_and_the_dimension() {
    let text = kernel(
        "var m: u32[2][3][4];
        m[1][0][0] = 9;
        m[0][lid.x + 2][0] += gid.x * 7 + lid.x * 5 + 1;
        out[gid.x] = m[1][0][0] + m[0][0][12] + m[0][2][0];",
    );
    let backend = reference().with_out_of_bounds_list(true);
    assert_eq!(out(&backend, &text).unwrap(), [10, 9]);
    let list = backend.take_out_of_bounds();
    let entries = list.entries.iter().map(|it| (&it.first.indices[..], it.dimension, it.length, it.count));
    let expected =
        [(&[0, 3, 0][..], Some(1), 3, 1), (&[0, 3, 0], Some(1), 3, 1), (&[0, 0, 12], Some(2), 4, 2)];
    assert_eq!(Vec::from_iter(entries), expected);
    let line = "out of bounds 2 times, first with 4 elements in dimension 3: gid (0, 0, 0) of workgroup (0, 0, 0) \
        loads m[0][0][12] at k.lane:5:";
    assert!(list.to_string().contains(line), "{list}");
    let broken = out(&reference().with_promise_check(true), &text).unwrap_err().to_string();
    assert!(broken.contains("loads m[0][0][12], of 4 elements in dimension 3, at"), "{broken}");
}

#[test]
fn a_table_is_the_same_for_every_workgroup_and_zero_out_of_bounds() {
    let text = "const T: i8[3] = [-1, 2, 3];
        kernel k(out: output u32[4]) workgroup(1) { out[gid.x] = u32(T[gid.x] + 10); }";
    let backend = reference().with_out_of_bounds_list(true).with_schedule(1);
    assert_eq!(out(&backend, text).unwrap(), [9, 12, 13, 10]);
    let list = backend.take_out_of_bounds();
    assert_eq!(
        (&*list.entries[0].first.array, list.entries[0].first.index, list.entries[0].length),
        ("T", 3, 3)
    );
}
