//! The programs, each for twinlane, for vyre and in CUDA C, with data that stays in bounds.

use std::fmt::Write;

use twinlane::ir::Program as Ours;
use vyre_foundation::ir::{BufferDecl, DataType, Expr, Node, Program};

use crate::Result;

const CHAIN_WORKGROUP: u32 = 32;
/// The kinds of edge that `queue_delta` follows.
pub const ALLOW: u32 = 0b101;

#[derive(Clone, Copy)]
pub enum Subject {
    AddOne,
    QueueDelta,
    ReduceSum,
    Chain(u32),
}

impl Subject {
    pub const ALL: [Self; 5] =
        [Self::AddOne, Self::QueueDelta, Self::ReduceSum, Self::Chain(1_000), Self::Chain(10_000)];

    pub fn name(self) -> String {
        match self {
            Self::AddOne => "add_one".into(),
            Self::QueueDelta => "queue_delta".into(),
            Self::ReduceSum => "reduce_sum".into(),
            Self::Chain(length) => format!("chain of {length}"),
        }
    }

    /// Whether NVRTC takes minutes over it.
    pub fn is_long(self) -> bool {
        matches!(self, Self::Chain(2_000..))
    }

    pub fn ours(self) -> Result<Ours> {
        Ok(match self {
            Self::AddOne => include_str!("../../../kernels/add_one.lane").parse()?,
            Self::QueueDelta => include_str!("../../../kernels/queue_delta.lane").parse()?,
            Self::ReduceSum => include_str!("../../../kernels/reduce_sum.lane").parse()?,
            Self::Chain(length) => our_chain(length),
        })
    }

    /// vyre keeps analyses by a program's fingerprint. `serial` goes into the first buffer's name,
    /// so that no compile finds those of an earlier one.
    pub fn theirs(self, serial: u32) -> Program {
        let first = format!("in{serial}");
        match self {
            Self::AddOne => add_one(&first),
            Self::QueueDelta => queue_delta(&first),
            Self::ReduceSum => reduce_sum(&first),
            Self::Chain(length) => chain(&first, length),
        }
    }

    pub fn cuda(self) -> String {
        match self {
            Self::AddOne => include_str!("../../../kernels/add_one.cu").into(),
            Self::QueueDelta => include_str!("../../../kernels/queue_delta.cu").into(),
            Self::ReduceSum => include_str!("../../../kernels/reduce_sum.cu").into(),
            Self::Chain(length) => cuda_chain(length),
        }
    }

    /// The workgroups to launch, and each of vyre's buffers. Ours are the first of them.
    pub fn data(self) -> (u32, Vec<Vec<u32>>) {
        let noise = |count: u32, below: u32| -> Vec<u32> {
            (1..=count).map(|i| i.wrapping_mul(0x9e37_79b9).rotate_left(13) % below).collect()
        };
        match self {
            Self::AddOne => (2, vec![noise(300, u32::MAX), vec![0; 300]]),
            Self::ReduceSum => (2, vec![noise(512, u32::MAX), vec![0]]),
            Self::Chain(length) => {
                (1, vec![noise(length + CHAIN_WORKGROUP, u32::MAX), vec![0; CHAIN_WORKGROUP as usize]])
            }
            Self::QueueDelta => {
                let (nodes, degree) = (512, 3);
                let offsets = (0..=nodes).map(|node| node * degree).collect();
                let (targets, kinds) = (noise(nodes * degree, nodes), noise(nodes * degree, 7));
                let (seen, next) = (noise(nodes / 32, u32::MAX), vec![0; nodes as usize]);
                let queue = noise(100, nodes);
                (1, vec![queue, vec![90], offsets, targets, kinds, seen, next, vec![0], vec![ALLOW]])
            }
        }
    }
}

/// For each statement of a chain: its number, its factor and its shift.
fn links(length: u32) -> impl Iterator<Item = (u32, u32, u32)> {
    (1..=length).map(|i| (i, i.wrapping_mul(2_654_435_761) | 1, 1 + i % 31))
}

/// The two languages spell these constructors alike, so one text serves both.
macro_rules! chain_body {
    ($Expr:ty, $Node:ty, $input:expr, $length:expr) => {{
        let x = |i: u32| <$Expr>::var(format!("x{i}"));
        let mut body = vec![<$Node>::let_bind("x0", <$Expr>::gid_x())];
        for (i, factor, shift) in links($length) {
            let loaded = <$Expr>::load($input, <$Expr>::add(<$Expr>::gid_x(), <$Expr>::u32(i)));
            let sum = <$Expr>::add(<$Expr>::mul(x(i - 1), <$Expr>::u32(factor)), loaded);
            let value = <$Expr>::bitxor(sum, <$Expr>::shr(x(i - 1), <$Expr>::u32(shift)));
            body.push(<$Node>::let_bind(format!("x{i}"), value));
        }
        body.push(<$Node>::store("out", <$Expr>::gid_x(), x($length)));
        body
    }};
}

fn our_chain(length: u32) -> Ours {
    use twinlane::ir::{BufferDecl, DataType, Expr, Node};
    let buffers =
        vec![BufferDecl::read("input", 0, DataType::U32), BufferDecl::read_write("out", 1, DataType::U32)];
    Ours::wrapped(buffers, [CHAIN_WORKGROUP, 1, 1], chain_body!(Expr, Node, "input", length))
}

fn chain(input: &str, length: u32) -> Program {
    let body = chain_body!(Expr, Node, input, length);
    Program::wrapped(buffers(&[input], &["out"]), [CHAIN_WORKGROUP, 1, 1], body)
}

fn cuda_chain(length: u32) -> String {
    let mut text = format!(
        "extern \"C\" __global__ void chain(const unsigned* __restrict__ input, unsigned* __restrict__ out) {{
         unsigned gid = blockIdx.x * {CHAIN_WORKGROUP} + threadIdx.x, x0 = gid;\n"
    );
    for (i, factor, shift) in links(length) {
        let x = format!("x{}", i - 1);
        _ = writeln!(text, "unsigned x{i} = ({x} * {factor}u + input[gid + {i}]) ^ ({x} >> {shift});");
    }
    text + &format!("out[gid] = x{length};\n}}")
}

fn buffers(read: &[&str], written: &[&str]) -> Vec<BufferDecl> {
    let declare = |(binding, name): (u32, &&str)| {
        let with_access = if read.contains(name) { BufferDecl::read } else { BufferDecl::read_write };
        with_access(name, binding, DataType::U32)
    };
    (0..).zip(read.iter().chain(written)).map(declare).collect()
}

fn add_one(input: &str) -> Program {
    let i = || Expr::var("i");
    let store = Node::store("out", i(), Expr::add(Expr::load(input, i()), Expr::u32(1)));
    let body = vec![
        Node::let_bind("i", Expr::gid_x()),
        Node::if_then(Expr::lt(i(), Expr::buf_len(input)), vec![store]),
    ];
    Program::wrapped(buffers(&[input], &["out"]), [256, 1, 1], body)
}

fn reduce_sum(input: &str) -> Program {
    let (t, half, zero) = (|| Expr::var("t"), || Expr::var("half"), || Expr::u32(0));
    let partial = |index| Expr::load("partial", index);
    let fold = Node::store("partial", t(), Expr::add(partial(t()), partial(Expr::add(t(), half()))));
    let level = vec![
        Node::let_bind("half", Expr::shr(Expr::u32(128), Expr::var("level"))),
        Node::if_then(Expr::lt(t(), half()), vec![fold]),
        Node::barrier(),
    ];
    let publish = Node::let_bind("before", Expr::atomic_add("total", zero(), partial(zero())));
    let body = vec![
        Node::let_bind("t", Expr::local_x()),
        Node::store("partial", t(), Expr::load(input, Expr::gid_x())),
        Node::barrier(),
        Node::loop_for("level", zero(), Expr::u32(8), level),
        Node::if_then(Expr::eq(t(), zero()), vec![publish]),
    ];
    let mut buffers = buffers(&[input], &["total"]);
    buffers.push(BufferDecl::workgroup("partial", 256, DataType::U32));
    Program::wrapped(buffers, [256, 1, 1], body)
}

/// vyre has no scalar parameters, so `allow` is a last buffer.
fn queue_delta(queue: &str) -> Program {
    let (var, number) = (|name: &str| Expr::var(name), Expr::u32);
    let append = vec![
        Node::let_bind("slot", Expr::atomic_add("next_len", number(0), number(1))),
        Node::store("next", var("slot"), var("to")),
    ];
    let visit = vec![
        Node::let_bind("to", Expr::load("targets", var("e"))),
        Node::let_bind("bit", Expr::shl(number(1), Expr::bitand(var("to"), number(31)))),
        Node::let_bind("word", Expr::atomic_or("seen", Expr::shr(var("to"), number(5)), var("bit"))),
        Node::if_then(Expr::eq(Expr::bitand(var("word"), var("bit")), number(0)), append),
    ];
    let allowed = Expr::bitand(Expr::load("kinds", var("e")), Expr::load("allow", number(0)));
    let expand = vec![
        Node::let_bind("node", Expr::load(queue, Expr::gid_x())),
        Node::loop_for(
            "e",
            Expr::load("offsets", var("node")),
            Expr::load("offsets", Expr::add(var("node"), number(1))),
            vec![Node::if_then(Expr::ne(allowed, number(0)), visit)],
        ),
    ];
    let queued = Expr::min(Expr::load("queue_len", number(0)), Expr::buf_len(queue));
    let mut buffers =
        buffers(&[queue, "queue_len", "offsets", "targets", "kinds"], &["seen", "next", "next_len"]);
    buffers.push(BufferDecl::read("allow", 8, DataType::U32));
    Program::wrapped(buffers, [256, 1, 1], vec![Node::if_then(Expr::lt(Expr::gid_x(), queued), expand)])
}
