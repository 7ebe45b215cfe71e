//! Functions that are built, and calls of any.

use twinlane_ir::{Builder, DataType, Error, ErrorKind, FnBuilder, Function, Program, Reader};

use super::checked;

const LIBRARY: &str = "
    fn order(a: var u32, b: var u32) { if a > b { let t = a; a = b; b = t; } }
    fn next(a: var u32) -> u32 { a += 1; return a; }
    fn first(a: read u32[]) -> u32 { return a[0]; }
    fn twice<T>(x: T) -> T { return x + x; }
    fn one<T>() -> T { return 1; }
    fn corner(t: read f32[][], out: read_write f32[], scale: f32x2) { out[0] = t[0][0] * scale.y; }";

fn parsed(name: &str) -> Function {
    Reader::new().parse("library.lane", LIBRARY).unwrap().function(name).unwrap().clone()
}

#[track_caller]
fn assert_calls(text: &str, body: impl FnOnce(&Builder)) {
    let expected = format!("{LIBRARY} kernel k(m: read_write u32[]) workgroup(4) {{ {text} }}");
    assert_eq!(checked(body), expected.parse().unwrap());
}

#[test]
fn a_built_function_is_the_same_as_its_text() {
    let order = Function::build("order", |f| {
        let (a, b) = (f.var_param::<u32>("a"), f.var_param::<u32>("b"));
        f.if_then(a.get().gt(b.get()), || {
            let t = a.get().named("t");
            a.set(b.get());
            b.set(t);
        });
    });
    let first = Function::build("first", |f| f.return_value(f.read::<u32>("a").load(0)));
    let corner = Function::build("corner", |f| {
        let (t, out) = (f.read_of::<f32, 2>("t"), f.read_write::<f32>("out"));
        let scale = f.param::<[f32; 2]>("scale");
        out.store(0, t.load((0, 0)) * scale.y());
    });
    for built in [order, first, corner].map(Result::unwrap) {
        assert_eq!(built, parsed(built.name()));
    }
}

#[test]
fn variables_elements_parts_and_arrays_are_passed() {
    let text = "var v1 = 3; var v2 = u32x2(4, 5); order(v1, m[gid.x]); order(v2.y, v1); m[0] = first(m) + 1; first(m);";
    assert_calls(text, |k| {
        let (m, x, pair) = (k.read_write::<u32>("m"), k.var(3u32), k.var([4u32, 5]));
        k.call::<()>(&parsed("order"), (x, m.at(k.gid_x())));
        k.call::<()>(&parsed("order"), vec![pair.part(1).into(), x.into()]);
        m.store(0, k.call::<u32>(&parsed("first"), (m,)) + 1);
        k.call::<u32>(&parsed("first"), (m,));
    });
}

#[test]
fn a_call_happens_where_it_is_written() {
    assert_calls("var v1 = 0; let v2 = v1; let v3 = next(v1); m[v1] = v3 + v2;", |k| {
        let (m, x) = (k.read_write::<u32>("m"), k.var(0u32));
        let (before, result) = (x.get(), k.call::<u32>(&parsed("next"), (x,)));
        m.store(x.get(), result + before);
    });
    assert_calls("let v1 = first(m); m[atomic_add(m[0], 1)] = v1;", |k| {
        let m = k.read_write::<u32>("m");
        let early = k.call::<u32>(&parsed("first"), (m,));
        m.store(m.atomic_add(0, 1), early);
    });
}

#[test]
fn a_read_in_a_function_does_not_pass_an_atomic_on_what_may_be_the_same_array() {
    let built = Function::build("f", |f| {
        let (a, b) = (f.read::<u32>("a"), f.read_write::<u32>("b"));
        let early = a.load(0);
        f.return_value(b.atomic_add(0, 1) - early);
    });
    assert_eq!(built.unwrap().body()[0].to_string(), "let v1 = a[0];\n");
}

#[test]
fn the_type_that_a_generic_call_is_said_to_have_is_checked() {
    assert_calls("let v1: f32 = twice(1.5f32); let v2: u32 = one<u32>(); m[v2] = u32(v1);", |k| {
        let doubled = k.call::<f32>(&parsed("twice"), (1.5f32,));
        let one = k.call_with_types::<u32>(&parsed("one"), &[DataType::U32], ());
        k.read_write::<u32>("m").store(one, doubled.cast());
    });
    let line = line!() + 3;
    let wrong = Program::build("k", [1, 1, 1], |k| {
        let m = k.read_write::<u32>("m");
        let claimed = k.call::<i32>(&parsed("first"), (m,));
        m.store(0, (claimed >> 1).cast());
    });
    let error = wrong.verify().unwrap_err();
    assert_eq!((error.kind(), error.call_site().map(|call| call.line())), (ErrorKind::Type, Some(line)));
}

#[test]
fn the_standard_library_can_be_called() {
    let mix = Reader::new().open("std/hash").unwrap().function("mix32").unwrap().clone();
    let built = checked(|k| k.read_write::<u32>("m").store(0, k.call::<u32>(&mix, (k.gid_x(),))));
    let text = r#"use "std/hash"; kernel k(m: read_write u32[]) workgroup(4) { m[0] = mix32(gid.x); }"#;
    assert_eq!(built, text.parse().unwrap());
}

#[test]
fn what_a_function_may_not_have_is_refused_at_its_call_site() {
    let refusal = |body: &dyn Fn(&FnBuilder)| -> Error { Function::build("f", body).unwrap_err() };
    let mut errors = vec![
        (refusal(&|f| _ = f.output::<u32>("out", 1)), ErrorKind::Header),
        (refusal(&|f| _ = f.read::<u32>("a").with_count(4)), ErrorKind::Header),
        (refusal(&|f| f.threads(1)), ErrorKind::Header),
        (refusal(&|f| _ = f.shared::<u32>(1)), ErrorKind::Placement),
        (refusal(&|f| f.read::<u32>("a").store(0, 1)), ErrorKind::Access),
    ];
    Program::build("k", [1, 1, 1], |k| {
        let outer = k.gid_x();
        let error = Function::build("f", |f| f.return_value(f.lid_x() + outer)).unwrap_err();
        assert!(error.message().contains("pass it as an argument"), "{error}");
        errors.push((error, ErrorKind::Name));
    });
    for (error, kind) in errors {
        assert_eq!(
            (error.kind(), error.call_site().map(|call| call.file())),
            (kind, Some(file!())),
            "{error}"
        );
    }
}
