//! Goes on after a faulty statement, and keeps quiet about what only follows from it.
//!
//! The steps mean nothing from then on, so only names and types are still checked.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashSet;

use super::Verifier;
use crate::error::{Error, ErrorKind};
use crate::ident::Ident;
use crate::node::Node;

/// Finding a fault's place takes time, even if it is not reported.
const MAX_RECOVERIES: u32 = 1000;

#[derive(Default)]
pub(super) struct Recovery {
    /// The names that are unknown for a reason that has been reported.
    excused: RefCell<FxHashSet<Ident>>,
    /// Whether the fault at hand is the use of such a name.
    is_echo: Cell<bool>,
    count: u32,
}

impl Recovery {
    /// Notes the use of an unknown name, and tells whether that is news.
    pub fn is_news(&self, unknown: &Ident) -> bool {
        self.is_echo.set(!self.excused.borrow_mut().insert(unknown.bare()));
        !self.is_echo.get()
    }
}

impl<'a> Verifier<'a> {
    /// Keeps the fault of `node`, or fails with all so far if there is no use in going on.
    #[cold]
    pub(super) fn recover(&mut self, node: &'a Node, error: Error) -> Result<(), Error> {
        let Some(trace) = &mut self.trace else { return Err(error) };
        let (recovery, kind) = (&mut trace.recovery, error.kind());
        // One declaration is to blame for all the writes to what it made constant.
        let is_repeat = kind == ErrorKind::Access && self.faults.has_like(&error);
        if !recovery.is_echo.take() && !is_repeat {
            self.faults.push(error);
        }
        recovery.count += 1;
        if kind == ErrorKind::Limit || self.faults.is_full() || recovery.count > MAX_RECOVERIES {
            return self.faults.take();
        }
        if let Some(name) = node.declares() {
            recovery.excused.get_mut().insert(name.bare());
            self.scopes.hide(name);
        }
        if kind == ErrorKind::GridWide {
            self.end_phase();
        }
        self.unfinished.clear();
        self.unsettled.clear();
        Ok(())
    }
}
