//! Tiles, with their shapes in Rust's types.

use twinlane_ir::{BF16, Function, Program, Tile};

use super::assert_builds;

#[test]
fn a_product_with_a_mask() {
    let text = "var sum = tile<f32, 4, 8>(0f32);
        for i1 in 0..n step 2 {
            let left = load_tile<4, 2>(a, wid.y, i1, 4, n);
            sum = mma(left, transpose(load_tile<8, 2>(a, 0, i1, 8, n, 64, 3)), sum);
        }
        let all = sum;
        let mask = tile<bool, 4, 8>(column_index(all) < tile<u32, 1, 8>(n));
        let rest = all - tile<f32, 4, 8>(row_max(all));
        store_tile(c, 0, 0, 4, 8, 9, tile<bf16, 4, 8>(select(mask, rest, tile<f32, 4, 8>(1f32))));";
    assert_builds("(a: read bf16[], c: read_write bf16[], n: u32) workgroup(4)", text, |k| {
        let (a, c, n) = (k.read::<BF16>("a"), k.read_write::<BF16>("c"), k.param::<u32>("n"));
        let sum = k.var(Tile::<f32, 4, 8>(0.0)).named("sum");
        k.loop_for_step(0, n, 2, |base| {
            let left = a.load_tile::<4, 2>((k.wid_y(), base, 4, n)).named("left");
            sum.set(left.mma(a.load_tile::<8, 2>((0, base, 8, n, 64, 3)).transpose(), sum.get()));
        });
        let all = sum.get().named("all");
        let mask = all.column_index().lt(n.tile()).repeat::<4, 8>().named("mask");
        let rest = (all - all.row_max().repeat()).named("rest");
        c.store_tile(
            (0, 0, 4, 8, 9),
            mask.select_elements::<f32>(rest, Tile(1.0)).cast::<Tile<BF16, 4, 8>>(),
        );
    });
}

#[test]
fn a_load_stays_before_a_later_store_and_in_its_arm() {
    let text = "let v1 = load_tile<2, 2>(m, 0, 0, 2, 2); m[0] = 1;
        var v2 = tile<u32, 2, 2>(0u32);
        if len(m) > 4 { m[1] = 2; v2 = v1; } else { v2 = tile<u32, 2, 2>(7); }
        store_tile(m, 0, 0, 2, 2, v2);";
    assert_builds(super::ONE_BUFFER, text, |k| {
        let m = k.read_write::<u32>("m");
        let old = m.load_tile::<2, 2>((0, 0, 2, 2));
        m.store(0, 1);
        let then = || {
            m.store(1, 2);
            old
        };
        m.store_tile((0, 0, 2, 2), k.if_else(m.len().gt(4), then, || Tile(7)));
    });
}

#[test]
fn functions_take_tiles_and_no_array_holds_one() {
    let sums =
        Function::build("sums", |f| f.return_value(f.param::<Tile<i32, 64, 64>>("t").row_add())).unwrap();
    assert_eq!(
        sums.to_string(),
        "fn sums(t: tile<i32, 64, 64>) -> tile<i32, 64, 1> {\n    return row_add(t);\n}\n"
    );
    let program = Program::build("k", [4, 1, 1], |k| _ = k.table::<Tile<u8, 2, 2>>([Tile(1)]));
    assert_eq!(program.verify().unwrap_err().message(), "no array holds `tile<u8, 2, 2>`");
}
