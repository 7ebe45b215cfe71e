//! Programs of any size, each of a shape that could make a compiler's cost grow too fast.

use twinlane::ir::{AssignOp, BufferDecl, DataType, Expr, Node, Program};

/// The language's limit on `if`s and loops within each other.
const DEEPEST: u32 = 48;

pub struct Shape {
    pub name: &'static str,
    body: fn(u32) -> Vec<Node>,
}

pub const SHAPES: [Shape; 14] = [
    Shape { name: "chain", body: chain },
    Shape { name: "deep_expression", body: deep_expression },
    Shape { name: "deep_blocks", body: deep_blocks },
    Shape { name: "deep_regions", body: deep_regions },
    Shape { name: "else_ifs", body: else_ifs },
    Shape { name: "returns", body: returns },
    Shape { name: "guarded_loads", body: guarded_loads },
    Shape { name: "arrays", body: arrays },
    Shape { name: "variables", body: |size| with_variables(size / 3, |count| (0..count).map(mix).collect()) },
    Shape { name: "variables_in_one_loop", body: |size| in_one_loop(size / 3, |i| vec![mix(i)]) },
    Shape { name: "variables_and_branches", body: |size| in_one_loop(size / 4, |i| vec![branch(i, mix(i))]) },
    Shape {
        name: "variables_and_barriers",
        body: |size| in_one_loop(size / 5, |i| vec![branch(i, mix(i)), Node::barrier()]),
    },
    Shape {
        name: "variables_and_breaks",
        body: |size| in_one_loop(size / 5, |i| vec![mix(i), branch(i, Node::break_loop())]),
    },
    Shape {
        name: "variables_and_loops",
        body: |size| with_variables(size / 4, |count| (0..count).map(|i| repeat(vec![mix(i)])).collect()),
    },
];

impl Shape {
    /// It has about `size` statements, and its output depends on all of them.
    pub fn program(&self, size: u32) -> Program {
        let buffers = vec![
            BufferDecl::read("input", 0, DataType::U32),
            BufferDecl::read_write("out", 1, DataType::U32),
        ];
        let mut body = (self.body)(size);
        body.insert(0, Node::var("x", Expr::gid_x()));
        body.push(Node::store("out", Expr::gid_x(), x()));
        Program::wrapped(buffers, [64, 1, 1], body).with_param("rounds", DataType::U32)
    }
}

fn x() -> Expr {
    Expr::var("x")
}

fn input(i: u32) -> Expr {
    Expr::load("input", Expr::gid_x() + Expr::u32(i))
}

fn factor(i: u32) -> Expr {
    Expr::u32(i.wrapping_mul(2_654_435_761) | 1)
}

fn stir(i: u32) -> Node {
    Node::assign("x", x() * factor(i) + input(i))
}

fn branch(i: u32, then: Node) -> Node {
    Node::if_then(Expr::lt(input(i), factor(i)), vec![then])
}

fn repeat(body: Vec<Node>) -> Node {
    Node::loop_for("round", Expr::u32(0), Expr::var("rounds"), body)
}

fn chain(size: u32) -> Vec<Node> {
    let link = |i: u32| if i == 0 { x() } else { Expr::var(format!("x{i}")) };
    let next = |i: u32| (link(i - 1) * factor(i) + input(i)) ^ (link(i - 1) >> Expr::u32(1 + i % 31));
    let links = (1..=size).map(|i| Node::let_bind(format!("x{i}"), next(i)));
    links.chain([Node::assign("x", link(size))]).collect()
}

/// One statement, which does the work of `size` of them.
fn deep_expression(size: u32) -> Vec<Node> {
    vec![Node::assign("x", (0..size).fold(x(), |inner, i| input(i) + inner * factor(i)))]
}

/// Nests of `if`s and loops by turns, each as deep as the language allows but the last.
fn deep_blocks(size: u32) -> Vec<Node> {
    let level = |inner: Option<Node>, i: u32| {
        let body = [stir(i)].into_iter().chain(inner).collect();
        Some(if i.is_multiple_of(2) { Node::if_then(Expr::lt(x(), input(i)), body) } else { repeat(body) })
    };
    let levels = size / 2;
    let nest = |first: u32| (first..levels.min(first + DEEPEST)).fold(None, level);
    (0..levels).step_by(DEEPEST as usize).filter_map(nest).collect()
}

/// One nest, which reaches the language's limit at 100,000 statements.
fn deep_regions(size: u32) -> Vec<Node> {
    (0..size / 10).fold(Vec::new(), |inner, level| {
        vec![Node::region(
            format!("level{level}"),
            (0..9).map(|i| stir(level * 9 + i)).chain(inner).collect(),
        )]
    })
}

fn else_ifs(size: u32) -> Vec<Node> {
    let arm = |rest, i| vec![Node::if_then_else(Expr::lt(input(i), factor(i)), vec![stir(i)], rest)];
    (0..size / 2).fold(Vec::new(), arm)
}

fn returns(size: u32) -> Vec<Node> {
    let leave = |i| Node::if_then(Expr::lt(x(), input(i)), vec![Node::return_early()]);
    (0..size / 3).flat_map(|i| [stir(i), leave(i)]).collect()
}

/// Loads of one element, each under a condition of its own.
fn guarded_loads(size: u32) -> Vec<Node> {
    let test = |i| Expr::and(Expr::ne(Expr::var("rounds"), Expr::u32(i)), Expr::lt(input(0), x()));
    (0..size / 2).map(|i| Node::assign("x", Expr::select(test(i), factor(i), x()))).collect()
}

/// Private arrays, which near the language's limit on their bytes at 100,000 statements.
fn arrays(size: u32) -> Vec<Node> {
    let count = (size / 100).max(1);
    let name = |i: u32| format!("a{}", i % count);
    let slot = || x() & Expr::u32(1);
    let exchange = |i| {
        let loaded = Expr::load(name(i + 1), slot());
        [Node::store(name(i), slot(), input(i)), Node::assign_with("x", AssignOp::Add, loaded)]
    };
    let declarations = (0..count).map(|i| Node::private_array(name(i), DataType::U32, 2));
    declarations.chain((0..size / 2).flat_map(exchange)).collect()
}

fn variable(i: u32) -> String {
    format!("v{i}")
}

fn mix(i: u32) -> Node {
    let neighbour = Expr::var(variable(i.saturating_sub(1)));
    Node::assign(variable(i), (Expr::var(variable(i)) * factor(i)) ^ neighbour)
}

/// All `count` variables are live from before `middle` until after it.
fn with_variables(count: u32, middle: impl Fn(u32) -> Vec<Node>) -> Vec<Node> {
    let declarations = (0..count).map(|i| Node::var(variable(i), input(i)));
    let uses = (0..count).map(|i| Node::assign_with("x", AssignOp::Add, Expr::var(variable(i))));
    declarations.chain(middle(count)).chain(uses).collect()
}

fn in_one_loop(count: u32, each: fn(u32) -> Vec<Node>) -> Vec<Node> {
    with_variables(count, |count| vec![repeat((0..count).flat_map(each).collect())])
}
