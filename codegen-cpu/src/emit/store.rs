//! A gang's stores. It never writes to a buffer in a lane that takes no part, since another thread may own that element.

use twinlane_ir::internal::Space;

use super::Emitter;
use super::access::Reach;
use super::lanes::Lanes;

impl Emitter<'_, '_> {
    /// Stores in all lanes.
    fn store_all(&mut self, reach: &Reach) {
        let stored = Vec::from_iter(reach.operands.iter().map(|it| self.parts(it, reach.ty)));
        let mut spots = self.spots(reach, &reach.index);
        if reach.is_row() {
            let first = spots(self, 0);
            return self.store_row(first, &stored[0]);
        }
        self.scatter(spots, &stored);
    }

    /// Has `all` do an access with no result, unless some lane takes no part.
    fn where_all_do(&mut self, reach: &Reach, all: fn(&mut Self, &Reach)) {
        match (self.mask, reach.guard) {
            (None, None) => all(self, reach),
            (Some(_), _) if !matches!(reach.index, Lanes::Line { stride: 1.., .. }) => {
                _ = self.lane_by_lane(reach)
            }
            _ => {
                _ = self.or_lane_by_lane(reach, |this, otherwise| {
                    this.unless_all_run(otherwise);
                    reach.guard.into_iter().for_each(|it| this.unless_all(it, otherwise));
                    all(this, reach);
                    Vec::new()
                })
            }
        }
    }

    /// An atomic operation on the frame, whose result is not used.
    pub(super) fn update_lanes(&mut self, reach: &Reach) -> Vec<Lanes> {
        self.where_all_do(reach, |this, reach| {
            for lane in 0..this.width {
                let operands = std::iter::once(&reach.index).chain(&reach.operands);
                let scalars = Vec::from_iter(operands.map(|it| this.lane_of(it, lane)));
                this.perform(reach, &scalars);
            }
        });
        Vec::new()
    }

    pub(super) fn store_lanes(&mut self, reach: &Reach) -> Vec<Lanes> {
        let space = self.globals.space(reach.array);
        // No other thread can see the frame, so a row there can be read, blended and written whole.
        let blend = |this: &mut Self| {
            let (first, mask) = (this.element(reach.start, reach.index.first()), this.taking_part(reach));
            this.store_running(first, &reach.operands[0], mask);
        };
        if let Some(first) = self.row_in_frame(reach) {
            self.store_running(first, &reach.operands[0], self.mask);
            return Vec::new();
        }
        let has_holes = self.mask.is_some() || reach.guard.is_some_and(|it| !self.is_plain(it));
        match reach.guard {
            _ if !(has_holes && reach.is_row()) || space.is_buffer() => {
                self.where_all_do(reach, Self::store_all)
            }
            None if space == Space::Private => blend(self),
            _ => {
                _ = self.or_lane_by_lane(reach, |this, otherwise| {
                    this.unless_inside(reach, otherwise);
                    blend(this);
                    Vec::new()
                })
            }
        }
        Vec::new()
    }
}
