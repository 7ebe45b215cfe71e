//! The functions of `use "std/..."`.

use bytemuck::Pod;
use twinlane_ir::Program;
use twinlane_runtime::{Backend, BackendExt, DispatchConfig};

use crate::support::{assert_same, on_every_backend, random};

/// Works out the `u32` expressions `results` for each row of words, which they know as `a` to `f`.
fn evaluate<const N: usize, R: Pod>(
    backend: &dyn Backend,
    file: &str,
    rows: &[[u32; N]],
    statements: &str,
    results: &[&str],
) -> Vec<R> {
    let names =
        "abcdef"[..N].char_indices().map(|(i, name)| format!("let {name} = rows[{N} * gid.x + {i}];"));
    let width = results.len();
    let stores = results.iter().enumerate().map(|(i, it)| format!("out[{width} * gid.x + {i}] = {it};"));
    let text = format!(
        r#"use "std/{file}";
        kernel k(rows: read u32[], out: output u32[len(rows) / {N} * {width}]) workgroup(32) threads(len(rows) / {N}) {{
            {} {statements} {}
        }}"#,
        names.collect::<String>(),
        stores.collect::<String>(),
    );
    let program: Program = text.parse().unwrap_or_else(|error| panic!("{error}"));
    let outputs =
        backend.dispatch_typed(&program, &[&rows.as_flattened().to_vec()], &DispatchConfig::default());
    let words: Vec<u32> = outputs.unwrap_or_else(|error| panic!("{error}")).get("out").unwrap();
    bytemuck::cast_slice(&words).to_vec()
}

const PARTS: &[&str] = &["v.x", "v.y", "v.z", "v.w"];
const EDGES: [u32; 12] = [0, 1, 2, 3, 7, 31, 32, 33, 0x7fff_ffff, 1 << 31, 0xffff_fff9, u32::MAX];

fn pairs_of_edges() -> Vec<[u32; 2]> {
    EDGES.iter().flat_map(|&a| EDGES.map(|b| [a, b])).collect()
}

#[test]
fn philox_gives_the_known_answers_of_random123() {
    let inputs =
        [[0; 6], [u32::MAX; 6], [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0]];
    let answers: [[u32; 4]; 3] = [
        [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
        [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ];
    on_every_backend(|backend| {
        let philox = "let v = philox4x32(u32x4(a, b, c, d), u32x2(e, f));";
        assert_same(&evaluate(backend, "random", &inputs, philox, PARTS), &answers);
        // The manual says where the seed, the stream and the draw go.
        let words = "let v = random_words(u64(f) << 32 | u64(e), c, a);";
        assert_same::<[u32; 4]>(
            &evaluate(backend, "random", &[[5, 0, 6, 0, 7, 8]], words, PARTS),
            &evaluate(backend, "random", &[[5, 0, 6, 0, 7, 8]], philox, PARTS),
        );
    });
}

#[test]
fn uniform_numbers_stay_in_their_ranges() {
    let rows = pairs_of_edges();
    let expected: Vec<[u32; 3]> = (rows.iter())
        .map(|&[a, b]| {
            let [first, last] = [a, b].map(|word| ((f64::from(word / 256) / 16_777_216.0) as f32).to_bits());
            [first, last, ((u64::from(a) * u64::from(b)) >> 32) as u32]
        })
        .collect();
    let results =
        ["bitcast<u32>(uniform(a))", "bitcast<u32>(uniform4(u32x4(0, 0, 0, b)).w)", "uniform_below(a, b)"];
    on_every_backend(|backend| assert_same(&evaluate(backend, "random", &rows, "", &results), &expected));
}

#[test]
fn normal_numbers_have_the_normal_distribution() {
    let (streams, as_bits): (Vec<[u32; 1]>, _) =
        ((0..1024).map(|it| [it]).collect(), "let v = bitcast<u32x4>");
    on_every_backend(|backend| {
        let draw = format!("{as_bits}(normal4(random_words(1, a, 0)));");
        let values: Vec<f32> = evaluate(backend, "random", &streams, &draw, PARTS);
        // The limit of Kolmogorov and Smirnov for 4,096 values, at 1%, is 0.025.
        for (x, share) in
            [(-2.0, 0.02275), (-1.0, 0.15866), (0.0, 0.5), (0.5, 0.69146), (1.0, 0.84134), (2.0, 0.97725)]
        {
            let below = values.iter().filter(|&&value| value < x).count() as f32 / values.len() as f32;
            assert!((below - share).abs() < 0.025, "{below} of them are below {x}");
        }
        let products = values.chunks(2).map(|pair| pair[0] * pair[1]);
        assert!((products.sum::<f32>() / 2048.0).abs() < 0.07);

        let extreme = format!("{as_bits}(normal4(u32x4(a, b, b, a)));");
        let values: Vec<f32> = evaluate(backend, "random", &pairs_of_edges(), &extreme, PARTS);
        assert!(values.iter().all(|value| value.abs() < 5.8));
    });
}

#[test]
fn hashes_give_the_published_values() {
    // The word, how many words there are, and the seed.
    let rows =
        [[0, 0, 0], [0, 0, 1], [0, 0, u32::MAX], [0, 1, 0], [u32::MAX, 1, 0], [0x87654321, 1, 0x5082edee]];
    let hashes = [0u32, 0x514e28b7, 0x81f16f39, 0x2362f9de, 0x76293b50, 0x2362f9de];
    on_every_backend(|backend| {
        assert_same(&evaluate(backend, "hash", &rows, "", &["murmur3(rows, 3 * gid.x, b, c)"]), &hashes);
        // The first two results of SplitMix64 from the seed 0.
        let mix = "let v = mix64(u64(a) * 0x9e3779b97f4a7c15);";
        let mixed = evaluate(backend, "hash", &[[1], [2]], mix, &["u32(v >> 32)", "u32(v)"]);
        assert_same(&mixed, &[[0xe220a839u32, 0x7b1dcdaf], [0x6e789e6a, 0xa1b965f4]]);
    });
}

#[test]
fn integers_round_as_rusts_do() {
    let rows: Vec<_> = pairs_of_edges().into_iter().filter(|&[_, b]| b != 0).collect();
    let expected: Vec<[u32; 5]> = (rows.iter())
        .map(|&[a, b]| {
            let signed = (f64::from(a as i32) / f64::from(b as i32)).ceil() as i64;
            let multiple = u64::from(a).next_multiple_of(b.into());
            let (log, power) = (a.checked_ilog2(), a.checked_next_power_of_two());
            [a.div_ceil(b), signed as u32, multiple as u32, log.unwrap_or(0), power.unwrap_or(0)]
        })
        .collect();
    let results = [
        "div_ceil(a, b)",
        "u32(div_ceil(i32(a), i32(b)))",
        "next_multiple_of(a, b)",
        "ilog2(a)",
        "next_power_of_two(a)",
    ];
    on_every_backend(|backend| assert_same(&evaluate(backend, "integer", &rows, "", &results), &expected));
}

#[test]
fn fields_of_bits_may_be_empty_or_pass_the_end() {
    let fields = [0, 5, 31].into_iter().flat_map(|first| [0, 1, 9, 32, 33].map(|count| [first, count]));
    let rows: Vec<_> = fields.map(|[first, count]| [0x9e37_79b9, 0x7f4a_7c15, first, count]).collect();
    let expected: Vec<[u32; 2]> = (rows.iter())
        .map(|&[word, field, first, count]| {
            (first..32.min(first + count)).fold([0, word], |[taken, put], bit| {
                [
                    taken | (word >> bit & 1) << (bit - first),
                    put & !(1 << bit) | (field >> (bit - first) & 1) << bit,
                ]
            })
        })
        .collect();
    let results = ["extract_bits(a, c, d)", "insert_bits(a, b, c, d)"];
    on_every_backend(|backend| assert_same(&evaluate(backend, "integer", &rows, "", &results), &expected));
}

#[test]
fn bytes_are_packed_with_the_first_lowest() {
    let rows = random(20, |bits| [bits as u32]);
    let expected: Vec<[u32; 6]> = (rows.iter())
        .map(|&[word]| {
            let [x, y, z, w] = word.to_le_bytes();
            [x.into(), z.into(), y as i8 as u32, w as i8 as u32, word, word]
        })
        .collect();
    let both = "let u = unpack_u8(a); let s = unpack_i8(a);";
    let results = ["u.x", "u.z", "u32(s.y)", "u32(s.w)", "pack_u8(u + 256)", "pack_i8(s)"];
    on_every_backend(|backend| assert_same(&evaluate(backend, "pack", &rows, both, &results), &expected));
}

#[test]
fn ordered_bits_rise_with_the_float_and_come_back() {
    let rising =
        [f32::NEG_INFINITY, -2.0, -1e-30, -0.0, 0.0, 1e-30, 2.0, f32::INFINITY].map(|it| [it.to_bits()]);
    on_every_backend(|backend| {
        let word = "let v = ordered_bits(bitcast<f32>(a));";
        let got: Vec<[u32; 2]> =
            evaluate(backend, "pack", &rising, word, &["v", "bitcast<u32>(from_ordered_bits(v))"]);
        assert!(got.is_sorted_by(|a, b| a[0] < b[0]), "{got:x?}");
        assert!(got.iter().map(|row| [row[1]]).eq(rising));
    });
}

#[test]
fn bisection_finds_both_ends_of_a_run() {
    let sorted = [1u32, 1, 3, 4, 4, 4, 5, 9, u32::MAX];
    let ends = |value| [sorted.partition_point(|&it| it < value), sorted.partition_point(|&it| it <= value)];
    let expected = sorted.map(|it| [ends(it), ends(it - 1)].map(|ends| ends.map(|end| end as u32)));
    let results = [
        "lower_bound(rows, a)",
        "upper_bound(rows, a)",
        "lower_bound(rows, a - 1)",
        "upper_bound(rows, a - 1)",
    ];
    on_every_backend(|backend| {
        assert_same(&evaluate(backend, "search", &sorted.map(|it| [it]), "", &results), &expected);
    });
}
