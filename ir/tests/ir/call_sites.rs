//! Errors in built programs name the Rust call that wrote the fault.

use std::panic::Location;

use twinlane_ir::ErrorKind::{Access, GridWide, Header, Name, Placement, Type, Uniformity};
use twinlane_ir::{BufferDecl, Builder, CommGroup, DataType, Error, ErrorKind, Expr, Node, Program};

use crate::support::built;

/// `program` must be written on the caller's line. Its text is refused too.
#[track_caller]
fn refused(kind: ErrorKind, words: &str, program: Program) -> Error {
    refused_at(Location::caller().line(), kind, words, program)
}

#[track_caller]
fn refused_at(line: u32, kind: ErrorKind, words: &str, program: Program) -> Error {
    let error = program.verify().unwrap_err();
    let site = error.call_site().unwrap_or_else(|| panic!("{error}"));
    assert_eq!((error.kind(), site.file(), site.line()), (kind, file!(), line), "{error}");
    assert!(error.message().contains(words), "{error}");
    assert!(error.to_string().contains(&site.to_string()), "{error}");
    let parsed: Program = program.to_string().parse().unwrap();
    assert_eq!(parsed, program);
    assert!(parsed.verify().is_err());
    error
}

fn kernel(body: impl FnOnce(&Builder)) -> Program {
    Program::build("k", [4, 1, 1], body)
}

#[test]
fn the_verifiers_rules() {
    refused(Access, "`read` buffer", kernel(|k| k.read::<u32>("a").store(0, 1)));
    refused(Access, "`read` buffer", kernel(|k| _ = k.read::<u32>("a").atomic_or(0, 1)));
    refused(Access, "is private", kernel(|k| _ = k.private::<u32>(1).atomic_add(0, 1)));
    refused(Access, "a shared array", kernel(|k| _ = k.read::<u32>("a").uniform_load(0)));
    refused(Type, "one width", kernel(|k| _ = k.var(k.gid_x().bitcast::<f64>())));
    refused(Type, "at least one", kernel(|k| _ = k.shared::<u32>(0)));
    refused(Name, "two arguments", kernel(|k| _ = (k.read::<u32>("a"), k.param::<u32>("a"))));
    refused(Placement, "in a loop", kernel(|k| k.break_loop()));
    refused(GridWide, "outside any", kernel(|k| k.if_then(true, || k.grid_barrier())));
    refused(GridWide, "buffers", kernel(|k| k.broadcast(k.shared::<u32>(1), 0, CommGroup::WORLD)));
    refused(Header, "at least one", Program::build("k", [0, 1, 1], |_| {}));
}

#[test]
fn what_the_host_cannot_work_out() {
    refused(Header, "cannot work", kernel(|k| k.threads(k.gid_x())));
    refused(Header, "cannot work", kernel(|k| k.threads(k.param::<u32>("n").sat_sub(1))));
    refused(Header, "cannot work", kernel(|k| _ = k.output::<u32>("o", k.read::<u32>("a").load(0))));
    refused(Header, "cannot work", kernel(|k| k.threads(k.constant(true).and(|| true).cast())));
    refused(Header, "not a `u32` parameter", kernel(|k| k.threads(k.var(1).get())));
    refused(Header, "not a `u32` parameter", kernel(|k| k.loop_for(0, 2, |i| k.threads(i))));
    refused(Header, "not an input", kernel(|k| k.threads(k.shared::<u32>(1).len())));
}

#[test]
fn the_plain_constructors() {
    let first = || Expr::u32(0);
    refused(Name, "unknown name", built(vec![Node::let_bind("x", Expr::var("y"))]));
    refused(Name, "unknown name", built(vec![Node::store("nowhere", first(), first())]));
    refused(Type, "one type", built(vec![Node::let_bind("x", first() + Expr::i32(1))]));
    refused(Placement, "in a loop", built(vec![Node::continue_loop()]));
    refused(Type, "elements only", built(vec![]).with_param("p", DataType::U8));
    let (output, line) = (BufferDecl::output("o", 0, DataType::U32), line!());
    refused_at(line, Header, "no length", Program::wrapped(vec![output], [1, 1, 1], vec![]));
    assert!(matches!(Expr::gid_x(), Expr::InvocationId { axis: 0 }));
}

#[test]
fn a_store_is_blamed_and_not_the_declaration() {
    let line = line!();
    let program = kernel(|k| {
        let input = k.read::<u32>("input");
        input.store(0, 1);
    });
    let error = refused_at(line + 3, Access, "`read` buffer", program);
    assert_eq!(error.call_site().unwrap().column(), 15);
}

#[test]
fn a_divergent_barrier_names_the_condition_too() {
    let line = line!();
    let program = kernel(|k| {
        let is_first = k.lid_x().eq(0);
        k.if_then(is_first, || k.barrier());
    });
    let error = refused_at(line + 3, Uniformity, "depends on `lid.x`", program);
    assert!(error.to_string().contains(&format!("{}:{}:34", file!(), line + 2)), "{error}");
}

#[test]
fn a_value_that_escapes_its_block() {
    let line = line!();
    let program = kernel(|k| {
        let out = k.output::<u32>("out", 1);
        let mut sum = k.constant(0);
        k.loop_for(0, 4, |i| sum = sum + i);
        k.region("total", || out.store(0, sum));
    });
    let expected = format!(
        r#"this uses a handle outside the `if`, loop, region or condition that made it
--> {file}:{}:34
 = in region: "total"
note: it was made here
--> {file}:{}:36
help: declare a `var` before that block, and `set` it inside"#,
        line + 5,
        line + 4,
        file = file!(),
    );
    assert_eq!(refused_at(line + 5, Name, "outside", program).to_string(), expected);
}

#[test]
fn every_kind_of_handle_stays_in_every_kind_of_block() {
    type Block = fn(&Builder, &mut dyn FnMut());
    let blocks: [Block; 7] = [
        |k, body| k.if_then(true, body),
        |k, body| k.if_then_else(true, || {}, body),
        |k, body| k.loop_for(0, 1, |_| body()),
        |k, body| k.loop_while(|| false, body),
        |k, body| k.loop_while(|| (body(), false).1, || {}),
        |k, body| k.region("r", body),
        |k, body| _ = k.constant(true).or(|| (body(), false).1),
    ];
    for (block, kind) in blocks.into_iter().flat_map(|block| (0..4).map(move |kind| (block, kind))) {
        let line = line!();
        let program = kernel(|k| {
            let mut made = None;
            block(k, &mut || made = Some((k.constant(1u32), k.var(1u32), k.private::<u32>(1))));
            let (literal, variable, array) = made.unwrap();
            match kind {
                0 => _ = literal + 1,
                1 => _ = variable.get(),
                2 => variable.set(2),
                _ => array.store(0, 1),
            }
        });
        refused_at(line + 6 + kind, Name, "outside", program);
    }
}

#[test]
fn a_handle_of_another_builder() {
    let outer = kernel(|outer| {
        let (array, n) = (outer.read_write::<u32>("a"), outer.param::<u32>("n"));
        refused(Name, "another kernel", kernel(|k| _ = k.param::<u32>("n") + n));
        refused(Name, "another kernel", kernel(|k| k.threads(n)));
        refused(Name, "another kernel", kernel(|k| k.broadcast(array, 0, CommGroup::WORLD)));
    });
    outer.verify().unwrap();
    let line = line!();
    let outer = kernel(|outer| {
        let array = outer.read_write::<u32>("a");
        kernel(|inner| array.store(inner.gid_x(), 1));
    });
    refused_at(line + 3, Name, "another kernel", outer);
}
