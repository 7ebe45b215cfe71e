//! Tiles: what is refused and why, their words among users' names, and their text and tree.

use std::io;
use std::path::Path;

use twinlane_ir::{DataType, ErrorKind, Expr, ExprKind, Node, NodeKind, Program, Reader, TileOp};

use crate::formatting::assert_harmless;
use crate::support::{assert_accepted, assert_refused, built, check, kernel};

/// `t` is 4 by 8 of `f32`, and `p` the same of `u8`.
fn with_tiles(body: &str) -> String {
    kernel(&format!(
        "var t = load_tile<4, 8>(f, 0, 0, n, n); let p = load_tile<4, 8>(b, 0, 0, n, n);\n{body}"
    ))
}

#[test]
fn types_and_shapes() {
    assert_refused(
        ErrorKind::Type,
        with_tiles,
        &[
            ("let x: §tile<f32, 4, 6> = 0;", "a tile's side is a power of two up to 256, not 6"),
            (
                "let x = §load_tile<512, 1>(f, 0, 0, n, n);",
                "a tile's side is a power of two up to 256, not 512",
            ),
            (
                "let x: §tile<f64, 4, 4> = 0;",
                "no tile holds `f64`: its elements are scalars of up to 32 bits",
            ),
            ("let x: tile<§tile<f32, 1, 1>, 4, 4> = 0;", "a tile can't stand within a tile's type"),
            ("var §x: tile<f32, 4, 4>[2];", "no array holds `tile<f32, 4, 4>`"),
            ("const X: §tile<f32, 4, 4> = 0;", "a `const` can't be a tile; use `let`"),
            ("let x = §u64(t);", "`tile<f32, 4, 8>` does not convert to `u64`"),
            ("let x = §f32x4(t);", "`tile<f32, 4, 8>` does not convert to `f32x4`"),
            (
                "let x = §t + transpose(t);",
                "`tile<f32, 4, 8>` does not fit a tile of 8 by 8; only a scalar, or a side of 1, is repeated; `transpose` swaps the sides",
            ),
            (
                "let x = §t * f32x2(1);",
                "`f32x2` does not fit a tile of 4 by 8; only a scalar, or a side of 1, is repeated; `transpose` swaps the sides",
            ),
            (
                "let x = t * §n;",
                "an operand of `*` on `tile<f32, 4, 8>` must be `f32`, and this is `u32`; nothing converts by itself: write `f32(...)` where that is meant",
            ),
            (
                "let x = §p + 1;",
                "`+` takes no packed elements, and this is `tile<u8, 4, 8>`; convert it first, with `u32(...)`",
            ),
            ("let x = §t & t;", "`&` takes integers and `bool`, not `tile<f32, 4, 8>`"),
            (
                "let x = §t > 0 && t < 1;",
                "`&&` takes no tiles, and this is `tile<bool, 4, 8>`; `&` and `|` work element by element",
            ),
            (
                "let x = §workgroup_add(t);",
                "`workgroup_add` takes no tiles, and this is `tile<f32, 4, 8>`; `row_add`, `row_min` and `row_max` reduce a tile",
            ),
            (
                "let x = §dot(t, t);",
                "`dot` takes no tiles, and this is `tile<f32, 4, 8>`; `mma` multiplies tiles",
            ),
            ("let x = §row_add(n);", "`row_add` takes a tile, not `u32`"),
            (
                "let x = §row_add(t > 0);",
                "`row_add` takes numbers, not `tile<bool, 4, 8>`; convert it first, with `u32(...)`",
            ),
            (
                "if §t > 0 { }",
                "a condition must be `bool`, and this is `tile<bool, 4, 8>`; no one invocation has a tile: `select` chooses by one, and `store_tile` stores it",
            ),
            ("§for i in 0..u32(t) { }", "a `for` counts with integers, not `tile<u32, 4, 8>`"),
            (
                "f[0] = §t;",
                "the assigned value must be `f32`, and this is `tile<f32, 4, 8>`; no one invocation has a tile: `select` chooses by one, and `store_tile` stores it",
            ),
            (
                "t = §row_add(t);",
                "the assigned value must be `tile<f32, 4, 8>`, and this is `tile<f32, 4, 1>`; only a side of 1 is repeated, by `tile<...>(...)`; `transpose` swaps the sides",
            ),
            (
                "print(\"{}\", §t);",
                "a text can't show a tile; store it to a shared array with `store_tile`, and show the elements",
            ),
            (
                "let x = §mma(t, t, 0);",
                "`mma` needs as many columns on its left as rows on its right, and these are `tile<f32, 4, 8>` and `tile<f32, 4, 8>`; it multiplies M by K with K by N; `transpose` swaps the sides",
            ),
            (
                "let x = §mma(t, transpose(p), 0);",
                "`mma` multiplies tiles of one element type, and these are `tile<f32, 4, 8>` and `tile<u8, 8, 4>`; nothing converts by itself: write `f32(...)` where that is meant",
            ),
            (
                "let x = mma(f16(t), transpose(f16(t)), §tile<f16, 4, 4>(0));",
                "the sum of this `mma` must be `tile<f32, 4, 4>`, and this is `tile<f16, 4, 4>`; nothing converts by itself: write `f32(...)` where that is meant",
            ),
            (
                "let x = §load_tile<4, 4>(f, 0, 0);",
                "`load_tile` takes 4 to 6 numbers after its array, not 2; its arguments are `(array, row, column, rows, columns [, stride [, start]])`",
            ),
            (
                "let x = load_tile<4, 4>(f, 0, §s[0], n, n);",
                "the column of `load_tile` must be `u32`, and this is `i32`; nothing converts by itself: write `u32(...)` where that is meant",
            ),
            ("store_tile(f, t, 0, 0, n, §n);", "`store_tile` takes a tile, not `u32`; the tile comes last"),
            (
                "store_tile(s, 0, 0, n, n, §t);",
                "a tile that is stored to `s` must be `tile<i32, 4, 8>`, and this is `tile<f32, 4, 8>`; nothing converts by itself: write `i32(...)` where that is meant",
            ),
            (
                "shared m: f32[4][8]; store_tile(§m, 0, 0, 4, 8, t);",
                "`store_tile` takes an array of one dimension, and `m` has several; declare it with one length; the arguments give the matrix its rows",
            ),
        ],
    );
    assert_refused(
        ErrorKind::Access,
        with_tiles,
        &[
            (
                "store_tile(§a, 0, 0, n, n, u32(t));",
                "cannot write to `a`: it is a `read` buffer; declare it `read_write` or `output`",
            ),
            (
                "var m: f32[8]; store_tile(§m, 0, 0, 1, 8, t);",
                "`store_tile` takes a buffer or a shared array, and `m` is neither",
            ),
        ],
    );
}

#[test]
fn slips_of_syntax() {
    let write = |example: &str| format!("write it as in `{example}`");
    let (tile, load) =
        (write("tile<f32, 16, 16>"), write("load_tile<16, 16>(a, row, column, rows, columns)"));
    for (body, message) in [
        ("let x: tile<f32, 4> = 0;", format!("expected `,`, found `>`; {tile}")),
        ("let x: tile = 0;", format!("expected `<`, found `=`; {tile}")),
        ("let x = load_tile(f, 0, 0, n, n);", format!("expected `<`, found `(`; {load}")),
        (
            "let x = load_tile<f32, 4, 4>(f, 0, 0, n, n);",
            "unknown constant `f32`; takes only the sides".into(),
        ),
        ("let x = t[0];", "`t` is a tile, not an array; store it to a shared array".into()),
        (
            "let x = load_tile<4, 4>(f[0], n, n);",
            "expected `,`, found `[`; `load_tile` takes the whole array".into(),
        ),
        ("let x = load_tile<n, 4>(f, 0, 0, n, n);", "`n` is not a constant".into()),
        ("let x = tile<f31, 4, 4>(0);", "expected a type, such as `u32` or `f32`, found `f31`".into()),
        ("store_tile<4, 8>(f, 0, 0, n, n, t);", "`store_tile` takes its sides from the tile".into()),
        ("let x = mma(t, t);", "`mma` takes 3 arguments, not 2".into()),
        ("let x = row_mx(t);", "unknown function `row_mx`; did you mean `row_max`?".into()),
    ] {
        let error = check(&with_tiles(body)).unwrap_err().to_string();
        assert!(message.split("; ").all(|part| error.contains(part)), "{body}\n{error}");
    }
}

#[test]
fn all_of_the_workgroup_holds_a_tile() {
    const CONTROL: &str = "a tile must be reached by all of the workgroup together";
    const SCALAR: &str = "a scalar that meets a tile must be uniform";
    for (body, rule, cause) in [
        ("let u = t; if lid.x == 0 { t = u; }", CONTROL, "`lid.x`"),
        ("if gid.x >= n { return; } let x = transpose(p);", CONTROL, "this `return`"),
        ("let x = if lid.x < 2 { transpose(p) } else { 0 };", CONTROL, "`lid.x`"),
        ("let x = t * f32(lid.x);", SCALAR, "`lid.x`"),
        ("let x = t * f[0];", SCALAR, "the writable `f`"),
        ("let x = load_tile<4, 4>(a, gid.x, 0, n, n);", "the arguments of `load_tile`", "`gid.x`"),
        ("store_tile(f, 0, 0, n, n, subgroup_id, t);", "the arguments of `store_tile`", "`subgroup_id`"),
    ] {
        let error = check(&with_tiles(body)).unwrap_err();
        assert!(error.message().starts_with(rule) && error.message().contains(cause), "{error}");
        assert_eq!((error.kind(), error.line_and_column().map(|at| at.0)), (ErrorKind::Uniformity, Some(3)));
    }
    let uniform = ["if wid.x > a[0] { return; } t *= f32(workgroup_add(lid.x));", "while n > 9 { t = -t; }"];
    uniform.iter().for_each(|body| check(&with_tiles(body)).unwrap());
    let error = check(&with_tiles("grid_barrier(); store_tile(f, 0, 0, n, n, t);")).unwrap_err();
    assert!(
        error.kind() == ErrorKind::GridWide && error.to_string().contains("the value comes from a tile"),
        "{error}"
    );
}

#[test]
fn the_workgroup_must_suit_its_tiles() {
    let message = |size, sides| {
        check(&format!("kernel k() workgroup({size}) {{ let t: tile<u8, {sides}> = 0; }}"))
            .map_err(|it| it.message())
    };
    assert_eq!(message("16, 16", "256, 256"), Ok(()));
    assert!(message("3, 2", "1, 1").unwrap_err().contains("a power of two of invocations, not 6"));
    assert!(
        message("128", "256, 256").unwrap_err().contains("for each of 128 invocations: the limit is 256")
    );
    // Neither operand is too large, but what they make together is.
    let error = check(&kernel("let x = tile<u32, 256, 1>(1) + tile<u32, 1, 8>(1);")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn a_large_function_with_tiles_is_written_out() {
    let long = "x += x;".repeat(300);
    let text = format!(
        "fn any<T>(y: T) -> T {{ var x = y; {long} return x; }}
        fn own(m: read_write f32[]) {{ var x = load_tile<2, 2>(m, 0, 0, 2, 2); {long} store_tile(m, 0, 0, 2, 2, x); }}
        fn outer(m: read_write f32[]) {{ var x = 1; {long} own(m); }} {}",
        with_tiles("t = any(t); f[0] = any(1.0); outer(f);")
    );
    let verified = twinlane_ir::internal::verify(&text.parse().unwrap()).unwrap();
    assert_eq!(Vec::from_iter(verified.routines.iter().map(|it| it.name.as_str())), ["any"]);
}

#[test]
fn the_words_of_tiles_stay_free_for_users() {
    assert_accepted(&[
        "let tile = 1; let x = select(tile < n, n, n) > (n);",
        "let tile = 1; let mma = 2; print(\"{} {} {}\", tile < mma, n, n > (tile));",
        "var load_tile = 1; if load_tile < n && n > (2) { load_tile = 2; }",
        "shared transpose: u32[4]; var store_tile = 0; store_tile += transpose[0];",
    ]);
    let library = "fn transpose(x: u32) -> u32 { return x; } fn store_tile(x: u32) {} type tile = u32;
        fn load_tile<A, B>(a: A, b: B) -> A { return a; }";
    let body = kernel("let x: tile = load_tile<u32, f32>(transpose(tile(n)), 1); store_tile(x);");
    let reader = Reader::new().loader(move |_: &Path| io::Result::Ok(library.to_owned()));
    for definitions in [library, "use \"library.lane\";"] {
        let module = reader.parse("k.lane", &format!("{definitions} {body}")).unwrap();
        let program = module.only_kernel().unwrap();
        program.verify().unwrap();
        assert_eq!(&program.to_string().parse::<Program>().unwrap(), program);
    }
}

#[test]
fn sides_are_constant_expressions_and_types_can_be_set() {
    let text = "const N = 8; type T = f16; type Sum = tile<T, N / 2, (N >> 1) * 2>;
        fn same<U>(x: U) -> U { return x; }
        kernel k(a: read T[]) workgroup(1) { let x: Sum = same<tile<T, 4, N>>(load_tile<N - 4, N>(a, 0, 0, 1, 1)); var y: tile<T,1,N>= 0; }";
    let verified = |reader: Reader| reader.parse("k.lane", text)?.only_kernel()?.verify();
    verified(Reader::new().set("T", "i8")).unwrap();
    verified(Reader::new().set("Sum", "tile<f16, 4, 8>")).unwrap();
    assert!(verified(Reader::new().set("N", 12)).unwrap_err().message().contains("not 6"));
    assert_harmless(text).unwrap();
}

#[test]
fn formatting_keeps_the_angles_tight() {
    for line in [
        "type S = tile<f32, M / 2, (N >> 1)>;",
        "fn f(a: var tile<T, 1, 2>, b: ::tile<u8, 4, 4>) -> tile<T, 2, 1> { var t: tile<T, M, N> = tile<T, M, 1>(0); }",
        "fn f() { g<tile<f32, 4, 4>>(load_tile<M, K + 1>(a, 0, 0, 1, 1)); g<u32, tile<f32, 4, 4>, f32>(x); }",
        "fn f() { g(tile < a, b, c > d, load_tile < 2); }",
    ] {
        let tidy =
            twinlane_ir::format_lane("k.lane", &line.replace(", ", " ,  ").replace(" =", "  =")).unwrap();
        assert_eq!(tidy, format!("{line}\n"));
    }
}

#[test]
fn the_tree_is_built_shown_and_rewritten() {
    let place = || vec![Expr::u32(0), Expr::u32(0), Expr::u32(2), Expr::u32(2)];
    let square = DataType::tile(DataType::U32, 2, 2).unwrap();
    let load = Expr::load_tile("out", [2, 2], place());
    let product = Expr::mma(load.clone(), Expr::transpose(load.clone()), Expr::cast(square, Expr::u32(1)));
    let program = built(vec![Node::store_tile("out", place(), product.clone())]);
    program.verify().unwrap();
    assert_eq!(program.to_string().parse::<Program>().unwrap(), program);

    assert!(matches!(
        load.kind(),
        ExprKind::LoadTile { array: "out", sides: [2, 2], place: [_, _, _, _], .. }
    ));
    assert!(
        matches!(program.body()[0].kind(), NodeKind::StoreTile { array: "out", place: [_, _, _, _], tile, .. } if *tile == product)
    );
    let plain = program.rewrite_exprs(|expr| match expr.kind() {
        ExprKind::TileOp { op: TileOp::Transpose, operands, .. } => operands[0].clone(),
        ExprKind::TileOp { op, operands, .. } => Expr::tile_op(op, operands.to_vec()).unwrap(),
        _ => expr,
    });
    assert_eq!(
        plain.to_string(),
        program.to_string().replace(&format!("transpose({load})"), &load.to_string())
    );

    for (tile, message) in [
        (Expr::load_tile("out", [2, 3], place()), "a tile's side is a power of two up to 256, not 3"),
        (
            Expr::load_tile("out", [2, 2], Vec::new()),
            "`load_tile` takes 4 to 6 numbers after its array, not 0",
        ),
    ] {
        assert!(
            built(vec![Node::store_tile("out", place(), tile)])
                .verify()
                .unwrap_err()
                .message()
                .starts_with(message)
        );
    }
}
