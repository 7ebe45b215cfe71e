//! Loads and stores of tiles.
//!
//! In straight code, one test picks a form with no guards for a tile that is whole. `merge_runs` then widens the
//! accesses of that form, and adds alignment to the test.

use twinlane_ir::internal::{ArrayId, Type};

use super::fragment::{Fragment, kept_type};
use super::layout::{Bits, COLUMNS, Layout, Position, ROWS, count, shape_of};
use super::lowering::Lowering;
use super::spot::{Spot, Sum};
use crate::build::Term;
use crate::module::{Globals, Inst, Opcode, Value, Verb};

/// Where a tile is in an array.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    pub array: ArrayId,
    pub start: Term<'a>,
    pub stride: Term<'a>,
    /// How many rows and columns the matrix has from the tile's first element on.
    pub rows: Term<'a>,
    pub columns: Term<'a>,
    /// As it is in memory.
    pub shape: Position,
    /// Whether the tile that is wanted is the transpose of that.
    pub is_transposed: bool,
}

/// An element's index, and whether it exists, unless it surely does.
pub(super) type Element<'a> = (Term<'a>, Option<Term<'a>>);

impl<'a> Window<'a> {
    fn length(&self, globals: &Globals<'_>) -> Term<'a> {
        self.start.builder.length(globals.program, self.array)
    }

    fn exists(&self, globals: &Globals<'_>, [row, column, index]: [Term<'a>; 3]) -> Term<'a> {
        let is_in_matrix = row.lt(self.rows) & column.lt(self.columns);
        if globals.options.unchecked { is_in_matrix } else { is_in_matrix & index.lt(self.length(globals)) }
    }

    /// Whether all of the tile is in the matrix and in the array, with no index that wraps.
    pub fn is_whole(&self, globals: &Globals<'_>) -> Term<'a> {
        let [rows, columns] = [ROWS, COLUMNS].map(|side| i128::from(count(self.shape & side)));
        let [start, stride, length] =
            [self.start, self.stride, self.length(globals)].map(|it| it.convert(Type::U64));
        self.rows.ge(rows) & self.columns.ge(columns) & length.ge(start + stride * (rows - 1) + columns)
    }

    /// One element, or zero if it does not exist.
    pub fn load(&self, globals: &Globals<'_>, row: Term<'a>, column: Term<'a>) -> Term<'a> {
        let index = self.start + row * self.stride + column;
        self.read(globals, (index, Some(self.exists(globals, [row, column, index]))))
    }

    pub fn read(&self, globals: &Globals<'_>, (index, exists): Element<'a>) -> Term<'a> {
        let ty = globals.arrays[self.array].element.value_type();
        let load = Inst::access_to(Verb::Load, self.array, ty, index.value, &[]);
        index.builder.add(load.guarded_by(exists.map(|it| it.value)))
    }
}

impl<'a> Lowering<'a, '_> {
    fn window_of(&self, access: &Inst) -> Window<'a> {
        let [start, stride, rows, columns] =
            self.rewriter.old.window(access).map(|it| self.rewriter.term(it));
        let array = access.opcode().array().expect("it is an access");
        Window { array, start, stride, rows, columns, shape: shape_of(access.ty), is_transposed: false }
    }

    /// Where an old tile is, if it is deferred.
    pub fn window(&self, mut value: Value) -> Option<Window<'a>> {
        let (old, mut is_transposed) = (self.rewriter.old, false);
        self.uses.is_deferred[value].then(|| {
            while old[value].opcode() == Opcode::Transpose {
                (value, is_transposed) = (old[value].operand(0), !is_transposed);
            }
            Window { is_transposed, ..self.window_of(&old[value]) }
        })
    }

    pub fn load(&mut self, inst: &Inst, layout: Layout) -> Fragment<'a> {
        let (window, loaded) = (self.window_of(inst), self.blank(layout, kept_type(inst.ty)));
        if self.globals.space(window.array).is_writable() {
            self.barriers.before_access(self.builder);
        }
        self.each_element(window, &self.own_spot(layout), layout.registers(), |this, spot, element| {
            loaded.set(spot, window.read(this.globals, element));
        });
        loaded.read()
    }

    pub fn store(&mut self, inst: &Inst) {
        let (window, mut layout) = (self.window_of(inst), self.layout_of(inst.operand(1)));
        // A transpose may have left neighbouring invocations in different rows.
        if self.rewriter.old[inst.operand(1)].opcode() == Opcode::Transpose {
            layout = Layout::by_rows(layout.shape, self.invocations, self.run());
        }
        let (stored, is_first) = (self.fragment(inst.operand(1), layout), self.is_first_copy(layout));
        self.barriers.before_access(self.builder);
        self.each_element(
            window,
            &self.own_spot(layout),
            layout.registers(),
            |this, spot, (index, exists)| {
                let guard = exists.into_iter().chain(is_first).reduce(|a, b| a & b);
                this.builder.store(window.array, index, stored.get(spot), guard);
            },
        );
    }

    /// Visits each element whose position is `first` with some of `bits`, and is given only those.
    pub fn each_element(
        &mut self,
        window: Window<'a>,
        first: &Spot<'a>,
        bits: Position,
        visit: impl Fn(&mut Self, &Spot<'a>, Element<'a>),
    ) {
        let (builder, [row, column]) = (self.builder, [first.row(), first.column()]);
        let start = Sum::from(window.start + row * window.stride + column);
        let form = |this: &mut Self, is_whole: bool| {
            this.each(bits & ROWS, |this, down| {
                let rows = down.number(Bits::in_order(ROWS));
                let (row, start) = ((Sum::from(row) + rows).term(), start + rows.times(window.stride));
                this.each(bits & COLUMNS, |this, along| {
                    let columns = along.number(Bits::in_order(COLUMNS));
                    let index = (start + columns).term();
                    let exists =
                        || window.exists(this.globals, [row, (Sum::from(column) + columns).term(), index]);
                    let exists = (!is_whole).then(exists);
                    visit(this, &down.and(along), (index, exists));
                });
            });
        };
        if !self.style.is_straight || bits == 0 {
            return form(self, false);
        }
        let is_whole = builder.define(Opcode::Shortcut, Type::BOOL, &[window.is_whole(self.globals).value]);
        builder.emit(Opcode::If, &[is_whole.value]);
        form(self, true);
        builder.emit(Opcode::Else, &[]);
        form(self, false);
        builder.emit(Opcode::End, &[]);
    }
}
