//! Goes on after a faulty statement, and keeps quiet about what only follows from it.
//!
//! The steps mean nothing from then on, so only names and types are still checked.

use super::state::Verifier;
use crate::error::{Error, ErrorKind};
use crate::ident::Ident;
use crate::node::Node;

/// Finding a fault's place takes time, even if it is not reported.
const MAX_RECOVERIES: u32 = 1000;

impl<'a> Verifier<'a> {
    /// Notes the use of an unknown name, and tells whether that is news.
    pub(super) fn is_news(&self, unknown: &Ident) -> bool {
        let Some(trace) = &self.trace else { return false };
        trace.is_echo.set(!trace.excused.borrow_mut().insert(unknown.bare()));
        !trace.is_echo.get()
    }

    /// Keeps the fault of `node`, or fails with all so far if there is no use in going on.
    #[cold]
    pub(super) fn recover(&mut self, node: &'a Node, error: Error) -> Result<(), Error> {
        let Some(trace) = self.trace.as_mut().filter(|trace| !trace.is_over) else { return Err(error) };
        let kind = error.kind();
        // One declaration is to blame for all the writes to what it made constant.
        let is_repeat = kind == ErrorKind::Access && self.faults.has_like(&error)
            || self.site.call.is_some() && self.faults.has(&error);
        if !trace.is_echo.take() && !is_repeat {
            self.faults.push(error);
        }
        trace.recoveries += 1;
        if kind == ErrorKind::Limit || self.faults.is_full() || trace.recoveries > MAX_RECOVERIES {
            trace.is_over = true;
            return self.faults.take();
        }
        if let Some(name) = node.declares() {
            trace.excused.get_mut().insert(name.bare());
            self.scopes.declare(name, None);
        }
        if kind == ErrorKind::GridWide && self.frame.function.is_none() {
            self.end_phase();
        }
        Ok(())
    }
}
