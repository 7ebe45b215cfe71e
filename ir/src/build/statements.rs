//! Control flow, barriers, assertions, printing and collectives.

use super::tape::{Call, Construct, Id};
use super::{AnyElement, AnyValue, Array, Builder, Handle, Integer, IntoVal, Operand, Val};
use crate::collective::{CollectiveOp, CommGroup};
use crate::ident::Ident;
use crate::node::{Kind, Node, Unroll};
use crate::op::Op;

macro_rules! plain_statements {
    ($($name:ident $kind:ident $text:literal;)*) => {$(
        #[doc = concat!("`", $text, "`")]
        #[track_caller]
        pub fn $name(&self) {
            self.record(Call::Plain(Kind::$kind), []);
        }
    )*};
}

impl Builder {
    /// Opens a statement and its first block.
    #[track_caller]
    fn open<const N: usize>(&self, construct: Construct, operands: [Operand<'_>; N]) -> Id {
        let opener = self.record(Call::Open(construct), operands).id;
        self.tape.borrow_mut().enter(opener);
        opener
    }

    #[track_caller]
    fn next_block(&self, opener: Id) {
        self.tape.borrow_mut().leave();
        self.record(Call::Next(opener), []);
        self.tape.borrow_mut().enter(opener);
    }

    #[track_caller]
    fn end(&self, opener: Id) -> Handle<'_> {
        self.tape.borrow_mut().leave();
        self.record(Call::End(opener), [])
    }

    #[track_caller]
    pub(super) fn lazy<'k>(
        &'k self,
        op: Op,
        left: Operand<'k>,
        right: impl FnOnce() -> Operand<'k>,
    ) -> Val<'k, bool> {
        let opener = self.open(Construct::Lazy(op), [left]);
        self.record(Call::Yield, [right()]);
        Val::new(self.end(opener))
    }

    /// `if condition { then }`
    #[track_caller]
    pub fn if_then<'k>(&'k self, condition: impl IntoVal<'k, bool>, then: impl FnOnce()) {
        let opener = self.open(Construct::If, [condition.operand()]);
        then();
        self.end(opener);
    }

    /// `if condition { then } else { otherwise }`
    #[track_caller]
    pub fn if_then_else<'k>(
        &'k self,
        condition: impl IntoVal<'k, bool>,
        then: impl FnOnce(),
        otherwise: impl FnOnce(),
    ) {
        let opener = self.open(Construct::If, [condition.operand()]);
        then();
        self.next_block(opener);
        otherwise();
        self.end(opener);
    }

    /// `if condition { then } else { otherwise }`, as a value. Only the chosen arm runs.
    #[track_caller]
    pub fn if_else<'k, T: AnyValue, A: IntoVal<'k, T>, B: IntoVal<'k, T>>(
        &'k self,
        condition: impl IntoVal<'k, bool>,
        then: impl FnOnce() -> A,
        otherwise: impl FnOnce() -> B,
    ) -> Val<'k, T> {
        let opener = self.open(Construct::Choice(T::TYPE), [condition.operand()]);
        self.record(Call::Yield, [then().operand()]);
        self.next_block(opener);
        self.record(Call::Yield, [otherwise().operand()]);
        Val::new(self.end(opener))
    }

    #[track_caller]
    fn counted<'k, T: Integer, const N: usize>(
        &'k self,
        unroll: Option<Unroll>,
        range: [Operand<'k>; N],
        body: impl FnOnce(Val<'k, T>),
    ) {
        let opener = self.open(Construct::For(unroll), range);
        body(Val::new(self.record(Call::Counter, [])));
        self.end(opener);
    }

    /// `for i in from..to { body }`
    #[track_caller]
    pub fn loop_for<'k, T: Integer>(
        &'k self,
        from: impl IntoVal<'k, T>,
        to: impl IntoVal<'k, T>,
        body: impl FnOnce(Val<'k, T>),
    ) {
        self.counted(None, [from.operand(), to.operand()], body);
    }

    /// `for i in from..to step step { body }`
    #[track_caller]
    pub fn loop_for_step<'k, T: Integer>(
        &'k self,
        from: impl IntoVal<'k, T>,
        to: impl IntoVal<'k, T>,
        step: impl IntoVal<'k, T>,
        body: impl FnOnce(Val<'k, T>),
    ) {
        self.counted(None, [from.operand(), to.operand(), step.operand()], body);
    }

    /// `unroll for i in from..to { body }`, or `unroll(N) for`.
    #[track_caller]
    pub fn unrolled_for<'k, T: Integer>(
        &'k self,
        how: Unroll,
        from: impl IntoVal<'k, T>,
        to: impl IntoVal<'k, T>,
        body: impl FnOnce(Val<'k, T>),
    ) {
        self.counted(Some(how), [from.operand(), to.operand()], body);
    }

    /// The same with a `step`.
    #[track_caller]
    pub fn unrolled_for_step<'k, T: Integer>(
        &'k self,
        how: Unroll,
        from: impl IntoVal<'k, T>,
        to: impl IntoVal<'k, T>,
        step: impl IntoVal<'k, T>,
        body: impl FnOnce(Val<'k, T>),
    ) {
        self.counted(Some(how), [from.operand(), to.operand(), step.operand()], body);
    }

    /// `while condition { body }`. All that `condition` writes runs before each round.
    #[track_caller]
    pub fn loop_while<'k, C: IntoVal<'k, bool>>(
        &'k self,
        condition: impl FnOnce() -> C,
        body: impl FnOnce(),
    ) {
        let opener = self.open(Construct::While, []);
        self.record(Call::Yield, [condition().operand()]);
        self.next_block(opener);
        body();
        self.end(opener);
    }

    #[track_caller]
    fn labelled(&self, label: Ident, source: Option<Ident>, body: impl FnOnce()) {
        let opener = self.open(Construct::Region { label: Ident::here(label), source }, []);
        body();
        self.end(opener);
    }

    /// `region "label" { body }`. Like any block, it ends the scope of what is made in it.
    #[track_caller]
    pub fn region(&self, label: impl Into<Ident>, body: impl FnOnce()) {
        self.labelled(label.into(), None, body);
    }

    /// `region "label" in "source" { body }`
    #[track_caller]
    pub fn region_in(&self, label: impl Into<Ident>, source: impl Into<Ident>, body: impl FnOnce()) {
        self.labelled(label.into(), Some(source.into()), body);
    }

    plain_statements! {
        break_loop Break "break;";
        continue_loop Continue "continue;";
        return_early Return "return;";
        barrier Barrier "barrier();";
        grid_barrier GridBarrier "grid_barrier();";
    }

    /// `assert(condition, "text");`
    #[track_caller]
    pub fn assert<'k>(&'k self, condition: impl IntoVal<'k, bool>, text: impl Into<Ident>) {
        self.assert_with(condition, text, []);
    }

    /// `assert(condition, "text", values);`, with values as for [`print`](Self::print).
    #[track_caller]
    pub fn assert_with<'k>(
        &'k self,
        condition: impl IntoVal<'k, bool>,
        text: impl Into<Ident>,
        values: impl IntoIterator<Item = Operand<'k>>,
    ) {
        self.record(Call::Plain(Kind::Assert(text.into())), [condition.operand()].into_iter().chain(values));
    }

    /// `print("text", values);`, for [`Val`]s of any types: `k.print("i = {}, x = {}", [i.into(), x.into()])`.
    #[track_caller]
    pub fn print<'k>(&'k self, text: impl Into<Ident>, values: impl IntoIterator<Item = Operand<'k>>) {
        self.record(Call::Plain(Kind::Print(text.into())), values);
    }

    #[track_caller]
    fn collective<T>(
        &self,
        [input, output]: [Array<'_, T>; 2],
        node: impl Fn(Ident, Ident) -> Node + 'static,
    ) {
        let arrays = [self.resolve(Operand::Made(input.handle)), self.resolve(Operand::Made(output.handle))];
        self.record(Call::Collective(arrays, Box::new(node)), []);
    }

    /// `all_gather(input, output, group);`
    #[track_caller]
    pub fn all_gather<T: AnyElement>(&self, input: Array<'_, T>, output: Array<'_, T>, group: CommGroup) {
        self.collective([input, output], move |input, output| Node::AllGather { input, output, group });
    }

    /// `reduce_scatter(input, output, op, group);`
    #[track_caller]
    pub fn reduce_scatter<T: AnyElement>(
        &self,
        input: Array<'_, T>,
        output: Array<'_, T>,
        op: CollectiveOp,
        group: CommGroup,
    ) {
        self.collective([input, output], move |input, output| Node::ReduceScatter {
            input,
            output,
            op,
            group,
        });
    }

    /// `all_reduce(buffer, op, group);`
    #[track_caller]
    pub fn all_reduce<T: AnyElement>(&self, buffer: Array<'_, T>, op: CollectiveOp, group: CommGroup) {
        self.collective([buffer; 2], move |buffer, _| Node::AllReduce { buffer, op, group });
    }

    /// `broadcast(buffer, root, group);`
    #[track_caller]
    pub fn broadcast<T: AnyElement>(&self, buffer: Array<'_, T>, root: u32, group: CommGroup) {
        self.collective([buffer; 2], move |buffer, _| Node::Broadcast { buffer, root, group });
    }
}
