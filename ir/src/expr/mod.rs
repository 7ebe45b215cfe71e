//! How an expression is kept.

mod constructors;

use std::borrow::Cow;
use std::sync::Arc;

pub(crate) use self::constructors::with_builtins;
use crate::function::Function;
use crate::ident::Ident;
use crate::limits::MAX_OPERANDS;
use crate::literal::{Constant, Literal, Magnitude};
use crate::op::{AtomicOp, Builtin, Op, OpInfo};
use crate::origin::{Origin, UNKNOWN};
use crate::tile::TileOp;
use crate::types::{DataType, Type};

/// An expression. Build one with the functions here, or with Rust's operators. Clones are cheap.
///
/// [`Program::build`](crate::Program::build) is the typed, shorter way to write a kernel, and
/// [`kind`](Self::kind) tells what an expression is.
///
/// ```
/// use twinlane_ir::Expr;
///
/// let next = Expr::load("input", Expr::gid_x()) + Expr::u32(1);
/// assert_eq!(next.to_string(), "input[gid.x] + 1u32");
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub enum Expr {
    /// The invocation's place in the whole grid: `gid`.
    InvocationId {
        /// 0, 1 or 2, for x, y or z.
        axis: u8,
    },
    // Half of all terms are leaves, so the usual ones take no allocation.
    #[doc(hidden)]
    #[non_exhaustive]
    Name(Ident),
    #[doc(hidden)]
    #[non_exhaustive]
    Count(u32, Origin),
    #[doc(hidden)]
    #[non_exhaustive]
    Constant(Type, u64, Origin),
    #[doc(hidden)]
    #[non_exhaustive]
    Builtin(Builtin, Origin),
    #[doc(hidden)]
    #[non_exhaustive]
    Term(Arc<Term>),
}

/// Any other expression, as a head and its operands, so that one walk serves them all.
///
/// It is made with an array of operands and kept with a slice, so that it is one allocation.
pub struct Term<Operands: AsMut<[Expr]> + ?Sized = [Expr]> {
    pub(crate) head: Head,
    pub(crate) origin: Origin,
    /// How many terms it has when written out, up to `u16::MAX`.
    pub(crate) size: u16,
    /// Whether it holds something that must run each time it appears, as an atomic must.
    pub(crate) has_effect: bool,
    pub(crate) has_call: bool,
    /// Whether it holds a call that is listed as statements, as that of any function but a formula may be.
    pub(crate) has_flow: bool,
    /// How many of the last operands only fill the array.
    spare: u8,
    pub(crate) operands: Operands,
}

impl Term {
    #[inline]
    pub(crate) fn operands(&self) -> &[Expr] {
        &self.operands[..self.operands.len() - usize::from(self.spare)]
    }
}

/// The most terms in a small expression.
///
/// Code may recurse on a small one, and handles it each time it appears. A large one may be of any depth,
/// and clones can double its size at each level, so it takes a stack, and is known again by its [`Address`].
pub(crate) const SMALL: u16 = 64;

/// What an expression has in common with its clones alone, for as long as one lives.
pub(crate) type Address = *const ();

/// All of an expression but its operands.
#[derive(Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Head {
    Literal(Literal),
    Name(Ident),
    Builtin(Builtin),
    Len(Ident),
    Apply(Op),
    /// `T(..)` where `T` is no type of scalar value: a vector, a tile, a type parameter or a packed type.
    Construct(DataType),
    /// `bitcast<T>(x)`, for such a `T`.
    Reinterpret(DataType),
    /// `v.x`, with parts counted from 0.
    Part(u8),
    /// Operands: the condition, and the two arms.
    If,
    /// With the types that are written between `<` and `>`, if any are.
    Call(Function, Box<[DataType]>),
    /// Stands in an index's place, for an array of several dimensions. The outermost comes first.
    Indices,
    Tile(TileOp),
    /// With the tile's sides. Operands: the row, the column, the rows, the columns, and perhaps the stride and
    /// the start.
    LoadTile(Ident, [u16; 2]),
    /// The first operand is the index, here and below.
    Load(Ident),
    /// `load2` or `load4`.
    LoadRun(Ident, u8),
    UniformLoad(Ident),
    Atomic(AtomicOp, Ident),
}

impl Expr {
    /// A name's own origin is that of its use.
    #[inline(always)]
    pub(crate) fn leaf(head: Head, origin: Origin) -> Self {
        match head {
            Head::Name(name) => Self::Name(name),
            Head::Literal(Literal::Integer {
                negative: false,
                magnitude: Magnitude(count @ ..=0xffff_ffff),
            }) => Self::Count(count as u32, origin),
            Head::Literal(Literal::Typed(Constant { ty, bits })) => Self::Constant(ty, bits, origin),
            Head::Builtin(builtin) => Self::Builtin(builtin, origin),
            _ => Self::of(head, [], origin),
        }
    }

    #[inline(always)]
    pub(crate) fn of<const N: usize>(head: Head, operands: [Expr; N], origin: Origin) -> Self {
        let size = operands.iter().fold(1, |size: u16, operand| size.saturating_add(operand.size()));
        let has_effect = head.has_effect() || operands.iter().any(Self::has_effect);
        let has_call = matches!(head, Head::Call(..)) || operands.iter().any(Self::has_call);
        let has_flow = has_call && (head.has_flow() || operands.iter().any(Self::has_flow));
        Self::Term(Arc::new(Term { head, origin, size, has_effect, has_call, has_flow, spare: 0, operands }))
    }

    pub(crate) fn new(head: Head, operands: impl IntoIterator<Item = Expr>, origin: Origin) -> Self {
        let mut operands = operands.into_iter().fuse();
        match [(); 4].map(|()| operands.next()) {
            [None, ..] => Self::leaf(head, origin),
            [Some(a), None, ..] => Self::of(head, [a], origin),
            [Some(a), Some(b), None, _] => Self::of(head, [a, b], origin),
            [Some(a), Some(b), Some(c), None] => Self::of(head, [a, b, c], origin),
            first => Self::wide(head, first.into_iter().flatten().chain(operands).collect(), origin),
        }
    }

    /// A term's operands are an array, so one of many has the next size up, and knows how many are spare.
    fn wide(head: Head, operands: Vec<Expr>, origin: Origin) -> Self {
        let count = operands.len();
        let mut operands = operands.into_iter();
        let mut next = |_| operands.next().unwrap_or(Self::InvocationId { axis: 0 });
        let mut expr = match count {
            ..=4 => Self::of::<4>(head, std::array::from_fn(&mut next), origin),
            5..=8 => Self::of::<8>(head, std::array::from_fn(&mut next), origin),
            9..=16 => Self::of::<16>(head, std::array::from_fn(&mut next), origin),
            _ => Self::of::<{ MAX_OPERANDS + 1 }>(head, std::array::from_fn(&mut next), origin),
        };
        if let Self::Term(term) = &mut expr
            && let Some(term) = Arc::get_mut(term)
        {
            term.spare = term.operands.len().saturating_sub(count) as u8;
        }
        expr
    }

    /// A size in the header, which has no origin but its owner's.
    pub(crate) fn count(count: u32) -> Self {
        Self::Count(count, Origin::default())
    }

    #[inline]
    pub(crate) fn head(&self) -> Cow<'_, Head> {
        Cow::Owned(match *self {
            Self::InvocationId { axis } => Head::Builtin(Builtin::GlobalId(axis)),
            Self::Name(ref name) => Head::Name(name.clone()),
            Self::Count(count, _) => Head::Literal(Literal::count(count)),
            Self::Constant(ty, bits, _) => Head::Literal(Literal::Typed(Constant { ty, bits })),
            Self::Builtin(builtin, _) => Head::Builtin(builtin),
            Self::Term(ref term) => return Cow::Borrowed(&term.head),
        })
    }

    #[inline]
    fn term(&self) -> Option<&Arc<Term>> {
        if let Self::Term(term) = self { Some(term) } else { None }
    }

    /// The expressions directly within this one, in the order in which they are evaluated.
    #[inline]
    pub fn operands(&self) -> &[Expr] {
        self.term().map_or(&[], |term| term.operands())
    }

    #[inline]
    pub(crate) fn origin(&self) -> &Origin {
        match self {
            Self::InvocationId { .. } => &UNKNOWN,
            Self::Name(name) => &name.origin,
            Self::Count(_, origin) | Self::Constant(.., origin) | Self::Builtin(_, origin) => origin,
            Self::Term(term) => &term.origin,
        }
    }

    #[inline]
    pub(crate) fn size(&self) -> u16 {
        self.term().map_or(1, |term| term.size)
    }

    #[inline]
    pub(crate) fn is_large(&self) -> bool {
        self.size() > SMALL
    }

    #[inline]
    pub(crate) fn has_effect(&self) -> bool {
        self.term().is_some_and(|term| term.has_effect)
    }

    #[inline]
    pub(crate) fn has_call(&self) -> bool {
        self.term().is_some_and(|term| term.has_call)
    }

    #[inline]
    pub(crate) fn has_flow(&self) -> bool {
        self.term().is_some_and(|term| term.has_flow)
    }

    /// Whether it is large, or holds a call, from which the verifier goes on into statements.
    #[inline]
    pub(crate) fn needs_stack(&self) -> bool {
        self.term().is_some_and(|term| term.size > SMALL || term.has_call)
    }

    pub(crate) fn as_term(&self) -> Option<(&Head, &[Expr])> {
        self.term().map(|term| (&term.head, term.operands()))
    }

    /// The function and the types that are written, if this is a call.
    pub(crate) fn as_call(&self) -> Option<(&Function, &[DataType])> {
        if let Head::Call(function, types) = &self.term()?.head { Some((function, types)) } else { None }
    }

    pub(crate) fn address(&self) -> Option<Address> {
        self.term().map(|term| Arc::as_ptr(term).cast())
    }

    /// Its address, if it is large and a walk may come to it again: it has a clone, or it is a statement's
    /// own operand, and that statement may have one.
    pub(crate) fn recurring(&self, is_root: bool) -> Option<Address> {
        let has_clone = self.term().is_some_and(|term| Arc::strong_count(term) > 1);
        self.address().filter(|_| self.is_large() && (is_root || has_clone))
    }
}

impl Head {
    #[inline]
    fn has_effect(&self) -> bool {
        match self {
            Self::UniformLoad(_) | Self::Atomic(..) | Self::LoadTile(..) => true,
            Self::Call(function, _) => function.0.summary.has_effect,
            Self::Literal(_) | Self::Name(_) | Self::Builtin(_) | Self::Len(_) | Self::Apply(_) => false,
            Self::Construct(_) | Self::Reinterpret(_) | Self::Part(_) | Self::If | Self::Indices => false,
            Self::Load(_) | Self::LoadRun(..) | Self::Tile(_) => false,
        }
    }

    #[inline]
    fn has_flow(&self) -> bool {
        matches!(self, Self::Call(function, _) if !function.0.summary.is_formula())
    }

    /// The row of the operation that it is typed as, if it is typed as one.
    #[inline]
    pub(crate) fn typing(&self) -> Option<OpInfo> {
        match self {
            Self::Apply(op) => Some(op.info()),
            Self::If => Some(Op::Select.info()),
            _ => None,
        }
    }

    /// The value or the array that this names.
    pub fn name_mut(&mut self) -> Option<&mut Ident> {
        match self {
            Self::Name(name) | Self::Len(name) | Self::Load(name) | Self::UniformLoad(name) => Some(name),
            Self::Atomic(_, name) | Self::LoadRun(name, _) | Self::LoadTile(name, _) => Some(name),
            Self::Literal(_) | Self::Builtin(_) | Self::Apply(_) | Self::Call(..) | Self::Tile(_) => None,
            Self::Construct(_) | Self::Reinterpret(_) | Self::Part(_) | Self::If | Self::Indices => None,
        }
    }

    /// Whether it makes a tile of what is none. Any other tile comes of such a one, or of a declared type.
    pub(crate) fn makes_tile(&self) -> bool {
        match self {
            Self::Call(function, types) => {
                function.0.summary.has_tiles || types.iter().any(|ty| matches!(ty, DataType::Tile(_)))
            }
            _ => matches!(self, Self::LoadTile(..) | Self::Construct(DataType::Tile(_))),
        }
    }

    /// `T(..)`
    pub fn convert(to: DataType) -> Self {
        if Type::SCALARS.contains(&to.into()) {
            Self::Apply(Op::Convert(to.into()))
        } else {
            Self::Construct(to)
        }
    }

    /// `bitcast<T>(..)`
    pub fn bitcast(to: DataType) -> Self {
        if Type::SCALARS.contains(&to.into()) {
            Self::Apply(Op::Bitcast(to.into()))
        } else {
            Self::Reinterpret(to)
        }
    }
}
