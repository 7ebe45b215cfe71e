//! `parse(print(p)) == p`.

use std::sync::Arc;

use twinlane_ir::{
    AssignOp, BufferAccess, BufferDecl, CollectiveOp, CommGroup, DataType, Expr, FileSystem, FnParam,
    Function, Ident, Node, Program, Reader, Table, Unroll,
};

use crate::support::{Random, built, case_paths};

pub fn assert_round_trip(program: &Program) {
    let text = program.to_string();
    let parsed = match text.parse::<Program>() {
        Ok(parsed) => parsed,
        // The parser tells of an undeclared name that is like a top-level table's.
        Err(error) if error.message().starts_with("unknown name") && text.starts_with("const") => {
            return assert!(program.verify().is_err(), "{text}\n{error}");
        }
        Err(error) => panic!("{text}\n{error}"),
    };
    assert_eq!(&parsed, program);
    // The text has its functions first, so its faults come in another order, and its first 20 may be others.
    let kinds = |program: &Program| {
        let error = program.verify().err()?;
        let mut kinds = Vec::from_iter(error.faults().map(|fault| fault.kind() as u8));
        kinds.sort_unstable();
        Some(if kinds.len() < 20 { kinds } else { Vec::new() })
    };
    assert_eq!(kinds(&parsed), kinds(program), "{text}");
}

#[test]
fn the_conformance_cases() {
    let reader = Reader::new().loader(FileSystem);
    for path in case_paths() {
        match reader.open(&path) {
            Ok(module) => module.kernels().iter().for_each(assert_round_trip),
            Err(error) => assert!(std::fs::read_to_string(path).unwrap().contains("expect error"), "{error}"),
        }
    }
}

#[test]
fn random_programs_with_hostile_names_and_literals() {
    for seed in 0..3000 {
        let (functions, tables, generics) = Default::default();
        assert_round_trip(&Generator(Random(seed), Defined { functions, tables, generics }).program());
    }
}

#[test]
fn each_function_and_table_is_printed_once() {
    let table = Table::of_u32(&[123_456; 100]);
    let mut last = Function::new("min", Vec::new(), None, Vec::new());
    for _ in 0..60 {
        let body = vec![
            Node::table("t", table.clone()),
            Node::call(&last, Vec::new()),
            Node::call(&last, Vec::new()),
        ];
        last = Function::new("min", Vec::new(), None, body);
    }
    let program = built(vec![Node::call(&last, Vec::new())]);
    let text = program.to_string();
    assert_eq!((text.matches("fn ").count(), text.matches("123456").count()), (61, 100));
    assert_eq!(text.parse::<Program>().unwrap(), program);
}

/// Keywords, functions, built-in values, literals, and text that needs escapes; split at `|`.
const NAMES: &str = "x|_||a b|Δ|😀|e\u{301}|\u{301}|`|\\|\\`|\"|'|\n|\r\n|\0|\u{feff}|\u{2028}|*/|//|1|1e5|-1|gid.x|\
    let|if|else|in|shared|true|inf|nan|inf_f64|nan_f16|step|region|test|kernel|threads|read|output|group|sum|\
    len|min|u32|bitcast|barrier|assert|all_gather|atomic_add|gid|lid|num_workgroups|subgroup_size|\
    fn|const|type|use|unroll|set|subgroup|subgroup_id|load4|store2|f32x4|T|x_2|read_write";
const TYPES: [DataType; 16] = {
    use DataType::*;
    [Bool, U32, I32, F32, U64, I64, F16, F64, U8, I8, U16, I16, BF16, F32x4, F16x2, I32x2]
};
const UNARY: [fn(Expr) -> Expr; 5] = [Expr::neg, Expr::neg, Expr::not, Expr::abs, Expr::subgroup_ballot];
#[rustfmt::skip]
const BINARY: [fn(Expr, Expr) -> Expr; 20] = [
    Expr::add, Expr::sub, Expr::mul, Expr::div, Expr::rem, Expr::shl, Expr::shr, Expr::bitand, Expr::bitor,
    Expr::bitxor, Expr::eq, Expr::ne, Expr::lt, Expr::le, Expr::gt, Expr::ge, Expr::and, Expr::or, Expr::min,
    Expr::rotl,
];

/// Makes programs that are grammatical, with no care for scopes or types.
struct Generator(Random, Defined);

struct Defined {
    functions: Vec<Function>,
    tables: Vec<Table>,
    /// How many type parameters the function at hand has.
    generics: usize,
}

impl Generator {
    fn name(&mut self) -> Ident {
        self.0.pick(&NAMES.split('|').collect::<Vec<_>>()).into()
    }

    fn count(&mut self) -> u32 {
        self.0.pick(&[0, 1, 1, 2, u32::MAX])
    }

    fn ty(&mut self) -> DataType {
        let generic = self.0.below(4);
        if generic < self.1.generics { DataType::Generic(generic as u8) } else { self.0.pick(&TYPES) }
    }

    fn several<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.below(most + 1)).map(|_| make(self)).collect()
    }

    fn index(&mut self, depth: u32) -> Expr {
        Expr::indices([self.expr(depth)].into_iter().chain(self.several(2, |it| it.expr(0))).collect())
    }

    fn call(&mut self, depth: u32) -> Expr {
        if self.1.functions.is_empty() {
            return Expr::atomic_add(self.name(), self.index(depth), self.expr(0));
        }
        let function = self.0.pick(&self.1.functions);
        Expr::call_with_types(&function, &self.several(2, Self::ty), self.several(5, |it| it.expr(depth / 2)))
    }

    /// The parser works out the parts of one that are constant and that the host has no operation for.
    fn launch_expr(&mut self) -> Expr {
        let name = Expr::var(self.name());
        if self.count() == 1 { self.literal() } else { self.0.pick(&BINARY)(name, self.literal()) }
    }

    fn table(&mut self) -> Table {
        if self.1.tables.is_empty() || self.count() == 1 {
            let (element, shape) =
                (self.0.pick(&TYPES), self.0.pick::<&[u32]>(&[&[1], &[3], &[2, 1], &[2, 2, 3]]));
            let size = element.size_bytes() * shape.iter().product::<u32>() as usize;
            let bytes =
                Vec::from_iter((0..size).map(|_| [self.0.bits() as u8, 0, 0xff, 0x7c][self.0.below(4)]));
            self.1.tables.push(Table::from_bytes(element, shape, &bytes));
        }
        self.0.pick(&self.1.tables)
    }

    fn function(&mut self) -> Function {
        let generics = self.several(2, Self::name);
        self.1.generics = generics.len();
        let params = self.several(3, |it| {
            let make = it.0.pick(&[FnParam::value, FnParam::var, FnParam::read, FnParam::read_write]);
            make(it.name(), it.ty()).with_rank(it.0.below(4) as u8)
        });
        let (result, body) = (self.several(1, Self::ty).pop(), self.block(2));
        self.1.generics = 0;
        Function::generic(self.name(), generics, params, result, body)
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
        let (choice, depth) = (self.0.below(if depth.is_some() { 22 } else { 6 }), depth.unwrap_or(0));
        match choice {
            0 | 1 => self.literal(),
            2 | 3 => Expr::var(self.name()),
            4 => {
                self.0.pick(&[Expr::gid_z(), Expr::lid_x(), Expr::num_workgroups_y(), Expr::subgroup_size()])
            }
            5 => Expr::len(self.name()),
            6 => Expr::load(self.name(), self.index(depth)),
            7 => Expr::uniform_load(self.name(), self.index(depth)),
            8 => self.0.pick(&[Expr::cast, Expr::bitcast])(self.ty(), self.expr(depth)),
            9 => Expr::select(self.expr(depth), self.expr(depth), self.expr(depth)),
            10 => Expr::atomic_cas(self.name(), self.expr(depth), self.expr(0), self.expr(0)),
            11 | 12 => self.0.pick(&UNARY)(self.expr(depth)),
            13 => Expr::if_else(self.expr(depth), self.expr(depth), self.expr(depth)),
            14 => Expr::part(self.expr(depth), self.0.below(4) as u8),
            15 => Expr::vector(DataType::U32x4, self.several(4, |it| it.expr(0))),
            16 => self.0.pick(&[Expr::load2, Expr::load4])(self.name(), self.index(depth)),
            17 => self.call(depth),
            _ => self.0.pick(&BINARY)(self.expr(depth), self.expr(depth)),
        }
    }

    fn block(&mut self, depth: u32) -> Vec<Node> {
        (0..self.0.below(depth as usize + 1)).map(|_| self.statement(depth - 1)).collect()
    }

    fn statement(&mut self, depth: u32) -> Node {
        let (name, value, group) = (self.name(), self.expr(3), CommGroup(self.count()));
        let op = self.0.pick(&[AssignOp::Sub, AssignOp::Div, AssignOp::Shl, AssignOp::Shr, AssignOp::BitAnd]);
        match self.0.below(29) {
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
            19 => Node::assign_part(name, 3, Some(op), value),
            20 => Node::store_part(name, self.index(1), 0, None, value),
            21 => self.0.pick(&[Node::store2, Node::store4])(name, self.index(1), value),
            22 => Node::private_array_of(name, self.ty(), &[self.count(), self.count()]),
            23 => Node::table(name, self.table()),
            24 => Node::atomic(self.call(2)),
            25 => Node::return_value(value),
            26 => Node::assert_with(value, name, self.several(2, |it| it.expr(1))),
            27 => {
                let ways = [Unroll::Whole, Unroll::By(self.count())];
                Node::loop_for(name, self.expr(1), value, self.block(depth)).unrolled(self.0.pick(&ways))
            }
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
            _ => buffer.with_length(self.launch_expr()),
        }
    }

    fn program(&mut self) -> Program {
        for _ in 0..self.0.below(4) {
            let function = self.function();
            self.1.functions.push(function);
        }
        let buffers = (0..self.0.below(3)).map(|_| self.buffer()).collect();
        let body = (0..4).map(|_| self.statement(3)).collect();
        let program = Program::wrapped(buffers, [(); 3].map(|()| self.count()), body).with_name(self.name());
        match self.0.below(6) {
            0 => program,
            5 => program.with_floats(twinlane_ir::Floats::Native),
            4 => program.with_subgroup_size(self.count()),
            1 => program.with_threads(self.launch_expr()),
            2 => program.with_threads_3d([(); 3].map(|()| self.launch_expr())),
            _ => program.with_param(self.name(), self.0.pick(&TYPES)),
        }
    }
}
