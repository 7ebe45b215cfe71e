//! What a statement is.

use crate::assign_op::AssignOp;
use crate::collective::{CollectiveOp, CommGroup};
use crate::expr::Expr;
use crate::function::Function;
use crate::ident::Ident;
use crate::node::{Kind, Node, Statement, Unroll};
use crate::table::Table;
use crate::types::DataType;

/// What a [`Node`] is. End the pattern of each variant that has fields with `..`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum NodeKind<'a> {
    /// `let name = value;`
    #[non_exhaustive]
    Let {
        /// What is declared.
        name: &'a str,
        /// The type, if it is written.
        data_type: Option<DataType>,
        /// Its value.
        value: &'a Expr,
    },
    /// `var name = value;`
    #[non_exhaustive]
    Var {
        /// What is declared.
        name: &'a str,
        /// The type, if it is written.
        data_type: Option<DataType>,
        /// Its first value.
        value: &'a Expr,
    },
    /// `var name: element[count];`
    #[non_exhaustive]
    PrivateArray {
        /// What is declared.
        name: &'a str,
        /// The type of its elements.
        element: DataType,
        /// How many there are; with several dimensions, the outermost.
        count: u32,
        /// The other dimensions.
        inner: &'a [u32],
    },
    /// `shared name: element[count];`
    #[non_exhaustive]
    SharedArray {
        /// What is declared.
        name: &'a str,
        /// The type of its elements.
        element: DataType,
        /// How many there are; with several dimensions, the outermost.
        count: u32,
        /// The other dimensions.
        inner: &'a [u32],
    },
    /// `const name: T[N] = [...];`
    #[non_exhaustive]
    Table {
        /// What is declared.
        name: &'a str,
        /// Its elements.
        table: &'a Table,
    },
    /// `name = value;`
    #[non_exhaustive]
    Assign {
        /// The variable.
        name: &'a str,
        /// The operator of `+=` and the like.
        op: Option<AssignOp>,
        /// The right side.
        value: &'a Expr,
    },
    /// `array[index] = value;`
    #[non_exhaustive]
    Store {
        /// The array's name.
        array: &'a str,
        /// The element's position.
        index: &'a Expr,
        /// The operator of `+=` and the like.
        op: Option<AssignOp>,
        /// The right side.
        value: &'a Expr,
    },
    /// `name.x = value;` and the like.
    #[non_exhaustive]
    AssignPart {
        /// The variable.
        name: &'a str,
        /// 0 to 3, for `x` to `w`.
        part: u8,
        /// The operator of `+=` and the like.
        op: Option<AssignOp>,
        /// The right side.
        value: &'a Expr,
    },
    /// `array[index].x = value;` and the like.
    #[non_exhaustive]
    StorePart {
        /// The array's name.
        array: &'a str,
        /// The element's position.
        index: &'a Expr,
        /// 0 to 3, for `x` to `w`.
        part: u8,
        /// The operator of `+=` and the like.
        op: Option<AssignOp>,
        /// The right side.
        value: &'a Expr,
    },
    /// `store2(array, index, value);` or `store4(array, index, value);`
    #[non_exhaustive]
    StoreRun {
        /// The array's name.
        array: &'a str,
        /// The first element's position.
        index: &'a Expr,
        /// 2 or 4.
        lanes: u8,
        /// The vector.
        value: &'a Expr,
    },
    /// `store_tile(array, place, tile);`
    #[non_exhaustive]
    StoreTile {
        /// The array's name.
        array: &'a str,
        /// The row, the column, the rows and the columns of the matrix, and if written, its stride and its start.
        place: &'a [Expr],
        /// What is stored.
        tile: &'a Expr,
    },
    /// `if condition { then } else { otherwise }`
    #[non_exhaustive]
    If {
        /// What decides.
        condition: &'a Expr,
        /// What runs if it is true.
        then: &'a [Node],
        /// Empty if there is no `else`, and one `if` for an `else if`.
        otherwise: &'a [Node],
    },
    /// `for name in from..to step step { body }`
    #[non_exhaustive]
    For {
        /// The loop's variable.
        name: &'a str,
        /// Its first value.
        from: &'a Expr,
        /// The value that it stays below.
        to: &'a Expr,
        /// The step, if it is written.
        step: Option<&'a Expr>,
        /// How far it asks to be unrolled.
        unroll: Option<Unroll>,
        /// The statements.
        body: &'a [Node],
    },
    /// `while condition { body }`
    #[non_exhaustive]
    While {
        /// What is tested before each round.
        condition: &'a Expr,
        /// The statements.
        body: &'a [Node],
    },
    /// `break;`
    Break,
    /// `continue;`
    Continue,
    /// `return;`
    Return,
    /// `return value;`
    #[non_exhaustive]
    ReturnValue {
        /// What the function gives.
        value: &'a Expr,
    },
    /// `barrier();`
    Barrier,
    /// `grid_barrier();`
    GridBarrier,
    /// An atomic whose result is unused.
    #[non_exhaustive]
    Atomic {
        /// The operation.
        atomic: &'a Expr,
    },
    /// A call whose result, if it has one, is unused.
    #[non_exhaustive]
    Call {
        /// What is called.
        function: &'a Function,
        /// The type arguments, if they are written.
        types: &'a [DataType],
        /// From left to right.
        arguments: &'a [Expr],
    },
    /// `assert(condition, "text", values);`
    #[non_exhaustive]
    Assert {
        /// What must hold.
        condition: &'a Expr,
        /// The error's text, as it is written.
        text: &'a str,
        /// What takes the places of its `{}`s.
        values: &'a [Expr],
    },
    /// `print("text", values);`
    #[non_exhaustive]
    Print {
        /// As it is written, with its placeholders.
        text: &'a str,
        /// What takes their places.
        values: &'a [Expr],
    },
    /// `region "generator" in "source_region" { body }`
    #[non_exhaustive]
    Region {
        /// The label.
        generator: &'a str,
        /// The region that this one was composed into.
        source_region: Option<&'a str>,
        /// The statements.
        body: &'a [Node],
    },
    /// `all_gather(input, output);`
    #[non_exhaustive]
    AllGather {
        /// The buffer that is read.
        input: &'a str,
        /// The buffer that is written.
        output: &'a str,
        /// The ranks that take part.
        group: CommGroup,
    },
    /// `reduce_scatter(input, output, op);`
    #[non_exhaustive]
    ReduceScatter {
        /// The buffer that is read.
        input: &'a str,
        /// The buffer that is written.
        output: &'a str,
        /// How elements are combined.
        op: CollectiveOp,
        /// The ranks that take part.
        group: CommGroup,
    },
    /// `all_reduce(buffer, op);`
    #[non_exhaustive]
    AllReduce {
        /// The buffer's name.
        buffer: &'a str,
        /// How elements are combined.
        op: CollectiveOp,
        /// The ranks that take part.
        group: CommGroup,
    },
    /// `broadcast(buffer, root);`
    #[non_exhaustive]
    Broadcast {
        /// The buffer's name.
        buffer: &'a str,
        /// The rank that sends.
        root: u32,
        /// The ranks that take part.
        group: CommGroup,
    },
}

impl Node {
    /// What this is.
    ///
    /// ```
    /// use twinlane_ir::{Expr, Node, NodeKind};
    ///
    /// let store = Node::store("out", Expr::gid_x(), Expr::u32(1));
    /// assert!(matches!(store.kind(), NodeKind::Store { array: "out", op: None, .. }));
    /// ```
    pub fn kind(&self) -> NodeKind<'_> {
        match *self {
            Self::Statement(ref statement) => NodeKind::of(statement),
            Self::Region { ref generator, ref source_region, ref body } => {
                let source_region = source_region.as_ref().map(Ident::as_str);
                NodeKind::Region { generator: generator.as_str(), source_region, body }
            }
            Self::AllGather { ref input, ref output, group } => {
                NodeKind::AllGather { input: input.as_str(), output: output.as_str(), group }
            }
            Self::ReduceScatter { ref input, ref output, op, group } => {
                NodeKind::ReduceScatter { input: input.as_str(), output: output.as_str(), op, group }
            }
            Self::AllReduce { ref buffer, op, group } => {
                NodeKind::AllReduce { buffer: buffer.as_str(), op, group }
            }
            Self::Broadcast { ref buffer, root, group } => {
                NodeKind::Broadcast { buffer: buffer.as_str(), root, group }
            }
        }
    }
}

impl<'a> NodeKind<'a> {
    fn of(Statement { kind, operands, blocks, .. }: &'a Statement) -> Self {
        let block = |index: usize| blocks[index].0.as_slice();
        match *kind {
            Kind::Declare { ref name, mutable: false, ty } => {
                Self::Let { name: name.as_str(), data_type: ty, value: &operands[0] }
            }
            Kind::Declare { ref name, mutable: true, ty } => {
                Self::Var { name: name.as_str(), data_type: ty, value: &operands[0] }
            }
            Kind::Array { ref name, shared: false, element, count, ref inner } => {
                Self::PrivateArray { name: name.as_str(), element, count, inner }
            }
            Kind::Array { ref name, shared: true, element, count, ref inner } => {
                Self::SharedArray { name: name.as_str(), element, count, inner }
            }
            Kind::Table(ref name, ref table) => Self::Table { name: name.as_str(), table },
            Kind::Assign { ref name, op, part } => {
                let (name, op, value) = (name.as_str(), op.and_then(AssignOp::of), &operands[0]);
                match part {
                    None => Self::Assign { name, op, value },
                    Some(part) => Self::AssignPart { name, part, op, value },
                }
            }
            Kind::Store { ref array, op, part } => {
                let (array, op) = (array.as_str(), op.and_then(AssignOp::of));
                let (index, value) = (&operands[0], &operands[1]);
                match part {
                    None => Self::Store { array, index, op, value },
                    Some(part) => Self::StorePart { array, index, part, op, value },
                }
            }
            Kind::StoreRun(ref array, lanes) => {
                Self::StoreRun { array: array.as_str(), index: &operands[0], lanes, value: &operands[1] }
            }
            Kind::StoreTile(ref array) => {
                let last = operands.len() - 1;
                Self::StoreTile { array: array.as_str(), place: &operands[..last], tile: &operands[last] }
            }
            Kind::If => Self::If { condition: &operands[0], then: block(0), otherwise: block(1) },
            Kind::For(ref name, unroll) => {
                let (from, to, step) = (&operands[0], &operands[1], operands.get(2));
                Self::For { name: name.as_str(), from, to, step, unroll, body: block(0) }
            }
            Kind::While => Self::While { condition: &operands[0], body: block(0) },
            Kind::Break => Self::Break,
            Kind::Continue => Self::Continue,
            Kind::Return => operands.first().map_or(Self::Return, |value| Self::ReturnValue { value }),
            Kind::Barrier => Self::Barrier,
            Kind::GridBarrier => Self::GridBarrier,
            Kind::Discard => match operands[0].as_call() {
                Some((function, types)) => Self::Call { function, types, arguments: operands[0].operands() },
                None => Self::Atomic { atomic: &operands[0] },
            },
            Kind::Assert(ref text) => {
                Self::Assert { condition: &operands[0], text: text.as_str(), values: &operands[1..] }
            }
            Kind::Print(ref text) => Self::Print { text: text.as_str(), values: operands },
        }
    }
}
