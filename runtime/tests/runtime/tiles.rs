//! What the reference's checks make of tiles.

use twinlane_runtime::Error;

use crate::{in_every_order, out, reference};

fn kernel(body: &str) -> String {
    format!("kernel k(out: output u32[6]) workgroup(2) threads(4) {{ shared s: u32[4];\n{body} }}")
}

#[test]
fn unchecked_code_promises_the_arrays_bounds_and_not_the_matrixs() {
    let strict = reference().with_promise_check(true).with_out_of_bounds_list(true);
    let edges = "let t = load_tile<2, 4>(out, wid.x, 0, wid.x + 1, 3); store_tile(out, wid.x, 0, wid.x + 1, 3, t + 1);";
    assert_eq!(out(&strict, &kernel(edges)).unwrap(), [1; 6]);
    assert!(strict.take_out_of_bounds().entries.is_empty());
    for (body, words) in [
        ("let t = load_tile<2, 4>(out, 0, 0, 2, 4);", "loads out[6], of 6 elements"),
        ("store_tile(s, 0, 0, 1, 9, tile<u32, 1, 8>(1));", "stores s[4]"),
        ("s[lid.x] = 1; let t = load_tile<1, 4>(s, 0, 0, 1, 3);", "unwritten shared memory"),
        ("let t = 8 / column_index(tile<u32, 1, 2>(0));", "8 / 0"),
    ] {
        let error = out(&strict, &kernel(body)).unwrap_err();
        assert!(matches!(error, Error::BrokenPromise { .. }) && error.to_string().contains(words), "{error}");
        assert!(error.to_string().contains("k.lane:2:"), "{error}");
    }
}

#[test]
fn each_workgroup_keeps_its_own_tiles_in_any_order() {
    let text = kernel(
        "var t = tile<u32, 1, 4>(wid.x + 1);
        for round in 0..3 { s[lid.x + 1] = round; t += t + load_tile<1, 4>(s, 0, 0, 1, 4); }
        store_tile(out, wid.x, 0, 2, 3, t);",
    );
    in_every_order().for_each(|backend| assert_eq!(out(&backend, &text).unwrap(), [8, 12, 12, 16, 20, 20]));
}

#[test]
fn only_an_access_to_a_writable_array_is_a_barrier() {
    let watched = reference().with_race_detection(true);
    let text = |between| kernel(&format!("s[lid.x] = 1; let t = {between}; out[gid.x] = s[1 - lid.x];"));
    assert_eq!(out(&watched, &text("load_tile<1, 1>(out, 0, 0, 0, 0)")).unwrap(), [1, 1, 1, 1, 0, 0]);
    assert!(matches!(out(&watched, &text("row_add(tile<u32, 2, 2>(1))")), Err(Error::Race { .. })));
}
