//! What a step or an instruction does besides giving a value.

bitflags::bitflags! {
    /// The effects of an instruction. One that has none may be dropped, repeated or moved at will.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u16 {
        /// It reads an array.
        const READS = 1;
        /// It writes an array.
        const WRITES = 1 << 1;
        /// It lets an invocation see what others have written.
        const SYNCHRONISES = 1 << 2;
        /// Other invocations must reach it at the same time.
        const CONVERGES = 1 << 3;
        /// A device may fault on some operands, which are known to be sound only where it stands.
        const FAULTS = 1 << 4;
        /// It reads a variable, or in SSA the join at which the paths of one meet.
        const READS_JOIN = 1 << 5;
        /// It writes one.
        const WRITES_JOIN = 1 << 6;
        /// It starts a block.
        const OPENS = 1 << 7;
        /// It ends a block.
        const CLOSES = 1 << 8;
        /// The block that it starts is a loop.
        const LOOPS = 1 << 9;
        /// It may leave the body of the innermost loop.
        const LEAVES_LOOP = 1 << 10;
        /// Control never goes on to the next instruction.
        const JUMPS = 1 << 11;
        /// The function may get no further: it returns, or it loops for ever.
        const STOPS = 1 << 12;
        /// It marks a place for readers, and stays as long as its block does.
        const MARKS = 1 << 13;
        /// Its value differs between invocations, even if its operands don't.
        const VARIES = 1 << 14;
        /// The host hears of it, so the default grid must cover it.
        const REPORTS = 1 << 15;
    }
}
