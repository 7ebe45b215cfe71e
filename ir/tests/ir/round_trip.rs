//! `parse(print(p)) == p`.

use std::sync::Arc;

use twinlane_ir::{
    AssignOp, BufferAccess, BufferDecl, CollectiveOp, CommGroup, DataType, Expr, Ident, Node, Program,
};

use crate::support::{Random, cases};

pub fn assert_round_trip(program: &Program) {
    let text = program.to_string();
    let parsed: Program = text.parse().unwrap_or_else(|error| panic!("{text}\n{error}"));
    assert_eq!(&parsed, program);
    let kind = |program: &Program| program.verify().map_err(|error| error.kind());
    assert_eq!(kind(&parsed), kind(program), "{text}");
}

#[test]
fn the_conformance_cases() {
    for text in cases() {
        match text.parse() {
            Ok(program) => assert_round_trip(&program),
            Err(error) => assert!(text.contains("expect error"), "{error}"),
        }
    }
}

#[test]
fn random_programs_with_hostile_names_and_literals() {
    for seed in 0..3000 {
        assert_round_trip(&Generator(Random(seed)).program());
    }
}

/// Keywords, functions, built-in values, literals, and text that needs escapes; split at `|`.
const NAMES: &str = "x|_||a b|Δ|😀|e\u{301}|\u{301}|`|\\|\\`|\"|'|\n|\r\n|\0|\u{feff}|\u{2028}|*/|//|1|1e5|-1|gid.x|\
    let|if|else|in|shared|true|inf|nan|inf_f64|nan_f16|step|region|test|kernel|threads|read|output|group|sum|\
    len|min|u32|bitcast|barrier|assert|all_gather|atomic_add|gid|lid|num_workgroups|subgroup_size";
const TYPES: [DataType; 13] = {
    use DataType::*;
    [Bool, U32, I32, F32, U64, I64, F16, F64, U8, I8, U16, I16, BF16]
};
const UNARY: [fn(Expr) -> Expr; 5] = [Expr::neg, Expr::neg, Expr::not, Expr::abs, Expr::subgroup_ballot];
#[rustfmt::skip]
const BINARY: [fn(Expr, Expr) -> Expr; 20] = [
    Expr::add, Expr::sub, Expr::mul, Expr::div, Expr::rem, Expr::shl, Expr::shr, Expr::bitand, Expr::bitor,
    Expr::bitxor, Expr::eq, Expr::ne, Expr::lt, Expr::le, Expr::gt, Expr::ge, Expr::and, Expr::or, Expr::min,
    Expr::rotl,
];

/// Makes programs that are grammatical, with no care for scopes or types.
struct Generator(Random);

impl Generator {
    fn name(&mut self) -> Ident {
        self.0.pick(&NAMES.split('|').collect::<Vec<_>>()).into()
    }

    fn count(&mut self) -> u32 {
        self.0.pick(&[0, 1, 1, 2, u32::MAX])
    }

    fn literal(&mut self) -> Expr {
        let any = self.0.bits();
        let bits = self.0.pick(&[any, any, 0, 1, 1 << 31, 1 << 63, u64::MAX]);
        let edge =
            self.0.pick(&[-0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, f32::MAX.into(), 1e16, 1e-7]);
        self.0.pick(&[
            Expr::bool(bits & 1 == 1),
            Expr::u32(bits as u32),
            Expr::i32(bits as i32),
            Expr::u64(bits),
            Expr::i64(bits as i64),
            Expr::f16(half::f16::from_bits(bits as u16).to_f32()),
            Expr::f32(f32::from_bits(bits as u32)),
            Expr::f64(f64::from_bits(bits)),
            Expr::f16(edge as f32),
            Expr::f32(edge as f32),
            Expr::f64(edge),
        ])
    }

    fn expr(&mut self, depth: u32) -> Expr {
        let depth = depth.checked_sub(1);
        let (choice, depth) = (self.0.below(if depth.is_some() { 17 } else { 6 }), depth.unwrap_or(0));
        match choice {
            0 | 1 => self.literal(),
            2 | 3 => Expr::var(self.name()),
            4 => {
                self.0.pick(&[Expr::gid_z(), Expr::lid_x(), Expr::num_workgroups_y(), Expr::subgroup_size()])
            }
            5 => Expr::len(self.name()),
            6 => Expr::load(self.name(), self.expr(depth)),
            7 => Expr::uniform_load(self.name(), self.expr(depth)),
            8 => self.0.pick(&[Expr::cast, Expr::bitcast])(self.0.pick(&TYPES), self.expr(depth)),
            9 => Expr::select(self.expr(depth), self.expr(depth), self.expr(depth)),
            10 => Expr::atomic_cas(self.name(), self.expr(depth), self.expr(0), self.expr(0)),
            11 | 12 => self.0.pick(&UNARY)(self.expr(depth)),
            _ => self.0.pick(&BINARY)(self.expr(depth), self.expr(depth)),
        }
    }

    fn block(&mut self, depth: u32) -> Vec<Node> {
        (0..self.0.below(depth as usize + 1)).map(|_| self.statement(depth - 1)).collect()
    }

    fn statement(&mut self, depth: u32) -> Node {
        let (name, value, group) = (self.name(), self.expr(3), CommGroup(self.count()));
        let op = self.0.pick(&[AssignOp::Sub, AssignOp::Div, AssignOp::Shl, AssignOp::Shr, AssignOp::BitAnd]);
        match self.0.below(20) {
            0 => Node::let_bind(name, value),
            1 => Node::var(name, value),
            2 => Node::assign(name, value),
            3 => Node::assign_with(name, op, value),
            4 => Node::store(name, self.expr(1), value),
            5 => Node::store_with(name, self.expr(1), op, value),
            6 => Node::private_array(name, self.0.pick(&TYPES), self.count()),
            7 => Node::shared_array(name, self.0.pick(&TYPES), self.count()),
            8 => Node::if_then_else(value, self.block(depth), self.block(depth)),
            9 => {
                let arm = Node::if_then_else(self.expr(1), self.block(depth), self.block(depth));
                Node::if_then_else(value, self.block(depth), vec![arm])
            }
            10 => Node::loop_for(name, self.expr(1), value, self.block(depth)),
            11 => Node::loop_for_step(name, self.expr(1), self.expr(1), value, self.block(depth)),
            12 => Node::loop_while(value, self.block(depth)),
            13 => {
                let source_region = Some(self.name()).filter(|_| self.count() == 1);
                Node::Region { generator: name, source_region, body: Arc::new(self.block(depth)) }
            }
            14 => Node::atomic(Expr::atomic_exchange(name, self.expr(1), value)),
            15 => Node::assert(value, name),
            16 => Node::AllGather { input: name, output: self.name(), group },
            17 => Node::ReduceScatter { input: name, output: self.name(), op: CollectiveOp::BitOr, group },
            18 => Node::Broadcast { buffer: name, root: self.count(), group },
            _ => self.0.pick(&[
                Node::break_loop(),
                Node::return_early(),
                Node::barrier(),
                Node::grid_barrier(),
            ]),
        }
    }

    fn buffer(&mut self) -> BufferDecl {
        let access = self.0.pick(&[BufferAccess::ReadOnly, BufferAccess::ReadWrite, BufferAccess::Output]);
        let buffer = BufferDecl::storage(self.name(), self.count(), access, self.0.pick(&TYPES));
        match self.0.below(3) {
            0 => buffer,
            1 => buffer.with_count(self.count()),
            _ => buffer.with_length(self.expr(1)),
        }
    }

    fn program(&mut self) -> Program {
        let buffers = (0..self.0.below(3)).map(|_| self.buffer()).collect();
        let body = (0..4).map(|_| self.statement(3)).collect();
        let program = Program::wrapped(buffers, [(); 3].map(|()| self.count()), body).with_name(self.name());
        match self.0.below(4) {
            0 => program,
            1 => program.with_threads(self.expr(1)),
            2 => program.with_threads_3d([(); 3].map(|()| self.expr(0))),
            _ => program.with_param(self.name(), self.0.pick(&TYPES)),
        }
    }
}
