//! Inputs, parameters and grids that don't fit the kernel.

use twinlane_ir::DataType;
use twinlane_runtime::{Backend, BackendExt, DispatchConfig, Elements, Error, Value};

use crate::{ADD_ONE, bytes, parse, plain, reference};

fn refusal(arguments: &str, inputs: &[Vec<u8>], config: &DispatchConfig) -> String {
    let program = parse(&format!("kernel k({arguments}) workgroup(4) {{}}"));
    reference().dispatch(&program, inputs, config).unwrap_err().message()
}

#[test]
fn the_wrong_number_of_inputs() {
    assert_eq!(
        refusal("a: read u32[], o: output u32[1], b: read_write u32[]", &[vec![]], &plain()),
        "the kernel takes 2 inputs (`a`, `b`), but was given 1"
    );
}

#[test]
fn the_wrong_size_of_input() {
    assert_eq!(
        refusal("a: read_write u32[8]", &[vec![0; 28]], &plain()),
        "the input `a` must be 8 elements (32 bytes) of `u32`, but has 7 elements (28 bytes)"
    );
    assert_eq!(
        refusal("a: read_write u64[]", &[vec![0; 9]], &plain()),
        "the input `a` must be a whole number of `u64` elements, of 8 bytes each, \
         but has 1 element and 1 byte over (9 bytes)"
    );
}

#[test]
fn parameters_that_are_missing_unknown_or_of_another_type() {
    let with = |config| refusal("o: output u32[n], n: u32", &[], &config);
    assert!(with(plain()).starts_with("the parameter `n` of type `u32` was given no value"));
    let unknown = with(plain().with_param("m", 1u32));
    assert_eq!(unknown, "the parameter `m` is unknown: the kernel has 1 parameter (`n`)");
    let bare = with(plain().with_param("n", 3));
    assert!(bare.contains("has the type `u32`, but was given the `i32` 3"), "{bare}");
    assert!(bare.contains(r#"with_param("n", 3u32)"#), "{bare}");
}

#[test]
fn parameters_of_every_type_arrive() {
    let program = parse(
        "kernel k(out: output f64[5], a: bool, b: i32, c: i64, d: f16, e: f32) workgroup(1) threads(1) {
            out[0] = f64(a); out[1] = f64(b); out[2] = f64(c); out[3] = f64(d); out[4] = f64(e);
        }",
    );
    let half = Value::from_le_bytes(DataType::F16, &[0x00, 0x3e]).unwrap();
    let config = plain().with_param("a", true).with_param("b", 1).with_param("b", -2);
    let config = config.with_param("c", -5_000_000_000i64).with_param("d", half).with_param("e", 0.25f32);
    let results = reference().dispatch_typed(&program, &[], &config).unwrap();
    assert_eq!(results.get::<f64>("out").unwrap(), [1.0, -2.0, -5e9, 1.5, 0.25]);
    assert_eq!(Value::from_le_bytes(DataType::U32, &[1, 2]), None);
    assert_eq!(Value::from_le_bytes(DataType::U8, &[1]), None);
}

#[test]
fn a_launch_expression_that_faults() {
    let with = |n: u32| refusal("o: output u32[8 / n - 9], n: u32", &[], &plain().with_param("n", n));
    assert_eq!(with(0), "cannot work out the length of `o`: 8 / 0 is a division by zero");
    assert_eq!(with(1), "cannot work out the length of `o`: 8 - 9 overflows `u32`");
}

#[test]
fn grids_that_are_missing_or_too_large() {
    assert!(refusal("a: read u32[]", &[vec![]], &plain()).contains("needs a grid"));
    assert_eq!(
        refusal("", &[], &plain().with_grid([(1 << 30) + 1, 0, 1])),
        "the grid has 4294967300 invocations on x, and the limit is 2^32"
    );
    let at_the_limit = plain().with_grid([1 << 30, 0, 1]);
    assert!(
        reference().dispatch(&parse("kernel k() workgroup(4) {}"), &[], &at_the_limit).unwrap().is_empty()
    );
}

#[test]
fn a_collective_over_buffers_of_two_lengths() {
    let program = parse("kernel k(a: read u32[], b: output u32[2]) workgroup(1) { all_gather(a, b); }");
    let error = reference().dispatch(&program, &[bytes(&[1, 2, 3])], &plain()).unwrap_err();
    assert!(error.message().contains("`a` has 3 elements and `b` has 2"), "{error}");
}

#[test]
fn a_message_has_no_source_text() {
    let program = parse("kernel k(o: output u32[1]) workgroup(1) { o[0] = missing; }");
    let error = reference().dispatch(&program, &[], &plain()).unwrap_err();
    assert!(error.to_string().contains("o[0] = missing"), "{error}");
    assert!(error.message().contains("`missing`") && !error.message().contains("o[0]"), "{error}");
}

#[test]
fn typed_slices_are_held_to_the_element_size() {
    let (backend, program): (&dyn Backend, _) = (&reference(), parse(ADD_ONE));
    let error = backend.dispatch_typed(&program, &[&[1u16, 2]], &plain()).unwrap_err();
    assert_eq!(error.to_string(), "`input` holds `u32`, of 4 bytes each, but the Rust type has 2 bytes");
    let results = backend.dispatch_typed(&program, &[&vec![1u32, 2]], &plain()).unwrap();
    assert_eq!(results.get::<u32>("out").unwrap(), [2, 3]);
    assert!(matches!(results.get::<u64>("out"), Err(Error::ElementSize { .. })));
    assert!(matches!(results.get::<u32>("input"), Err(Error::UnknownResult { .. })));
}

#[test]
fn typed_slices_are_not_taken_for_numbers_of_the_other_kind() {
    let copy = |ty: &str| {
        parse(&format!("kernel k(x: read {ty}[], y: output {ty}[1]) workgroup(1) {{ y[0] = x[0]; }}"))
    };
    let run = |ty: &str, input: &dyn Elements| reference().dispatch_typed(&copy(ty), &[input], &plain());
    let wrong: [(&str, &dyn Elements); 7] = [
        ("f32", &[1, 2]),
        ("f32", &[1u32]),
        ("f64", &[1i64]),
        ("f16", &[1i16]),
        ("u32", &[1.0f32]),
        ("bool", &[1.0f32]),
        ("i64", &[1.0]),
    ];
    for (ty, input) in wrong {
        assert!(matches!(run(ty, input), Err(Error::ElementType { .. })), "{ty}");
    }
    assert!(run("f32", &[1]).is_err_and(|error| error.to_string().contains("1.0f32")));
    assert_eq!(run("f16", &[0x3c00u16]).unwrap().get::<u16>("y").unwrap(), [0x3c00]);
    assert_eq!(run("u32", &[1, 2]).unwrap().get::<u32>("y").unwrap(), [1]);

    let floats = run("f32", &[1.0f32]).unwrap();
    assert_eq!(floats.get::<u32>("y").unwrap(), [0x3f80_0000]);
    assert!(matches!(floats.get::<i32>("y"), Err(Error::ElementType { .. })));
    assert!(matches!(run("u32", &[1u32]).unwrap().get::<f32>("y"), Err(Error::ElementType { .. })));
}

#[test]
fn outputs_are_refilled_or_left_alone() {
    let (backend, program) = (reference(), parse(ADD_ONE));
    let mut outputs = vec![vec![7; 64], vec![8]];
    let allocation = outputs[0].as_ptr();
    backend.dispatch_into(&program, &[&[0; 3]], &plain(), &mut outputs).unwrap_err();
    assert_eq!(outputs, [vec![7; 64], vec![8]]);
    backend.dispatch_into(&program, &[&bytes(&[1])], &plain(), &mut outputs).unwrap();
    assert_eq!(outputs, [bytes(&[2])]);
    assert_eq!(outputs[0].as_ptr(), allocation);
}
