//! A function that builds each kind of statement.

use std::sync::Arc;

use super::{Kind, Node, Statement, Unroll};
use crate::assign_op::AssignOp;
use crate::expr::Expr;
use crate::function::Function;
use crate::ident::Ident;
use crate::origin::Origin;
use crate::table::Table;
use crate::types::DataType;

impl Node {
    #[track_caller]
    fn simple(kind: Kind, operands: Vec<Expr>) -> Self {
        Self::nested(kind, operands, Vec::new())
    }

    #[track_caller]
    fn nested(kind: Kind, operands: Vec<Expr>, blocks: Vec<Vec<Node>>) -> Self {
        Self::new(kind, operands, blocks, Origin::caller())
    }

    /// `let name = value;`
    #[track_caller]
    pub fn let_bind(name: impl Into<Ident>, value: Expr) -> Self {
        Self::simple(Kind::Declare { name: Ident::here(name), mutable: false, ty: None }, vec![value])
    }

    /// `var name = value;`
    #[track_caller]
    pub fn var(name: impl Into<Ident>, value: Expr) -> Self {
        Self::simple(Kind::Declare { name: Ident::here(name), mutable: true, ty: None }, vec![value])
    }

    /// `var name: element[count];`, private to the invocation and zeroed each time it is reached.
    #[track_caller]
    pub fn private_array(name: impl Into<Ident>, element: DataType, count: u32) -> Self {
        Self::private_array_of(name, element, &[count])
    }

    /// `shared name: element[count];`, shared by the workgroup and zeroed at launch.
    #[track_caller]
    pub fn shared_array(name: impl Into<Ident>, element: DataType, count: u32) -> Self {
        Self::shared_array_of(name, element, &[count])
    }

    /// `var name: element[rows][columns];` and so on, with the outermost dimension first.
    #[track_caller]
    pub fn private_array_of(name: impl Into<Ident>, element: DataType, shape: &[u32]) -> Self {
        Self::array(Ident::here(name), false, element, shape)
    }

    /// `shared name: element[rows][columns];` and so on, with the outermost dimension first.
    #[track_caller]
    pub fn shared_array_of(name: impl Into<Ident>, element: DataType, shape: &[u32]) -> Self {
        Self::array(Ident::here(name), true, element, shape)
    }

    #[track_caller]
    fn array(name: Ident, shared: bool, element: DataType, shape: &[u32]) -> Self {
        let (&count, inner) = shape.split_first().unwrap_or((&0, &[]));
        Self::simple(Kind::Array { name, shared, element, count, inner: inner.into() }, Vec::new())
    }

    /// `const name: T[N] = [...];`, an array that can't be written.
    #[track_caller]
    pub fn table(name: impl Into<Ident>, table: Table) -> Self {
        Self::simple(Kind::Table(Ident::here(name), Box::new(table)), Vec::new())
    }

    /// `name = value;`
    #[track_caller]
    pub fn assign(name: impl Into<Ident>, value: Expr) -> Self {
        Self::simple(Kind::Assign { name: Ident::here(name), op: None, part: None }, vec![value])
    }

    /// `name += value;` and the like.
    #[track_caller]
    pub fn assign_with(name: impl Into<Ident>, op: AssignOp, value: Expr) -> Self {
        Self::simple(Kind::Assign { name: Ident::here(name), op: Some(op.op()), part: None }, vec![value])
    }

    /// `array[index] = value;`
    #[track_caller]
    pub fn store(array: impl Into<Ident>, index: Expr, value: Expr) -> Self {
        Self::simple(Kind::Store { array: Ident::here(array), op: None, part: None }, vec![index, value])
    }

    /// `array[index] += value;` and the like.
    #[track_caller]
    pub fn store_with(array: impl Into<Ident>, index: Expr, op: AssignOp, value: Expr) -> Self {
        Self::simple(
            Kind::Store { array: Ident::here(array), op: Some(op.op()), part: None },
            vec![index, value],
        )
    }

    /// `name.x = value;`, with the parts counted from 0, or with an `op`, `name.x += value;` and the like.
    #[track_caller]
    pub fn assign_part(name: impl Into<Ident>, part: u8, op: Option<AssignOp>, value: Expr) -> Self {
        let (op, part) = (op.map(AssignOp::op), Some(part));
        Self::simple(Kind::Assign { name: Ident::here(name), op, part }, vec![value])
    }

    /// `array[index].x = value;`, likewise.
    #[track_caller]
    pub fn store_part(
        array: impl Into<Ident>,
        index: Expr,
        part: u8,
        op: Option<AssignOp>,
        value: Expr,
    ) -> Self {
        let (op, part) = (op.map(AssignOp::op), Some(part));
        Self::simple(Kind::Store { array: Ident::here(array), op, part }, vec![index, value])
    }

    /// `store2(array, index, value);`
    #[track_caller]
    pub fn store2(array: impl Into<Ident>, index: Expr, value: Expr) -> Self {
        Self::simple(Kind::StoreRun(Ident::here(array), 2), vec![index, value])
    }

    /// `store4(array, index, value);`
    #[track_caller]
    pub fn store4(array: impl Into<Ident>, index: Expr, value: Expr) -> Self {
        Self::simple(Kind::StoreRun(Ident::here(array), 4), vec![index, value])
    }

    /// `store_tile(array, place, tile);`, with `place` as for [`Expr::load_tile`].
    #[track_caller]
    pub fn store_tile(array: impl Into<Ident>, mut place: Vec<Expr>, tile: Expr) -> Self {
        place.push(tile);
        Self::simple(Kind::StoreTile(Ident::here(array)), place)
    }

    /// `function(arguments);`
    #[track_caller]
    pub fn call(function: &Function, arguments: Vec<Expr>) -> Self {
        Self::simple(Kind::Discard, vec![Expr::call(function, arguments)])
    }

    /// `if condition { then }`
    #[track_caller]
    pub fn if_then(condition: Expr, then: Vec<Node>) -> Self {
        Self::if_then_else(condition, then, Vec::new())
    }

    /// `if condition { then } else { otherwise }`. An `otherwise` of one `if` is an `else if`.
    #[track_caller]
    pub fn if_then_else(condition: Expr, then: Vec<Node>, otherwise: Vec<Node>) -> Self {
        Self::nested(Kind::If, vec![condition], vec![then, otherwise])
    }

    /// `for name in from..to { body }`
    #[track_caller]
    pub fn loop_for(name: impl Into<Ident>, from: Expr, to: Expr, body: Vec<Node>) -> Self {
        Self::nested(Kind::For(Ident::here(name), None), vec![from, to], vec![body])
    }

    /// `for name in from..to step step { body }`
    #[track_caller]
    pub fn loop_for_step(name: impl Into<Ident>, from: Expr, to: Expr, step: Expr, body: Vec<Node>) -> Self {
        Self::nested(Kind::For(Ident::here(name), None), vec![from, to, step], vec![body])
    }

    /// This `for`, with `unroll` before it. Any other statement stays as it is.
    #[must_use]
    pub fn unrolled(mut self, how: Unroll) -> Self {
        if let Self::Statement(Statement { kind: Kind::For(_, unroll), .. }) = &mut self {
            *unroll = Some(how);
        }
        self
    }

    /// `while condition { body }`
    #[track_caller]
    pub fn loop_while(condition: Expr, body: Vec<Node>) -> Self {
        Self::nested(Kind::While, vec![condition], vec![body])
    }

    /// `break;`
    #[track_caller]
    pub fn break_loop() -> Self {
        Self::simple(Kind::Break, Vec::new())
    }

    /// `continue;`
    #[track_caller]
    pub fn continue_loop() -> Self {
        Self::simple(Kind::Continue, Vec::new())
    }

    /// `return;`
    #[track_caller]
    pub fn return_early() -> Self {
        Self::simple(Kind::Return, Vec::new())
    }

    /// `return value;`, in a function.
    #[track_caller]
    pub fn return_value(value: Expr) -> Self {
        Self::simple(Kind::Return, vec![value])
    }

    /// `barrier();`
    #[track_caller]
    pub fn barrier() -> Self {
        Self::simple(Kind::Barrier, Vec::new())
    }

    /// `grid_barrier();`
    #[track_caller]
    pub fn grid_barrier() -> Self {
        Self::simple(Kind::GridBarrier, Vec::new())
    }

    /// Runs an atomic, such as [`Expr::atomic_add`], and drops its result.
    #[track_caller]
    pub fn atomic(atomic: Expr) -> Self {
        Self::simple(Kind::Discard, vec![atomic])
    }

    /// `assert(condition, "text");`
    #[track_caller]
    pub fn assert(condition: Expr, text: impl Into<Ident>) -> Self {
        Self::simple(Kind::Assert(Ident::here(text)), vec![condition])
    }

    /// `assert(condition, "text", values);`, with a `{}` in the text for each value.
    #[track_caller]
    pub fn assert_with(condition: Expr, text: impl Into<Ident>, values: Vec<Expr>) -> Self {
        Self::simple(Kind::Assert(Ident::here(text)), [condition].into_iter().chain(values).collect())
    }

    /// `print("text", values);`, with a `{}` in the text for each value.
    #[track_caller]
    pub fn print(text: impl Into<Ident>, values: Vec<Expr>) -> Self {
        Self::simple(Kind::Print(Ident::here(text)), values)
    }

    /// `region "label" { body }`
    #[track_caller]
    pub fn region(label: impl Into<Ident>, body: Vec<Node>) -> Self {
        Self::Region { generator: Ident::here(label), source_region: None, body: Arc::new(body) }
    }

    /// `region "label" in "source" { body }`
    #[track_caller]
    pub fn region_in(label: impl Into<Ident>, source: impl Into<Ident>, body: Vec<Node>) -> Self {
        Self::Region {
            generator: Ident::here(label),
            source_region: Some(source.into()),
            body: Arc::new(body),
        }
    }
}
