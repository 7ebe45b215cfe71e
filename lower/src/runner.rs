//! Runs passes, and in debug builds verifies the module after each.

use crate::module::{Function, Globals, Module};
use crate::pass::{Pass, PassSet};

/// Is shown the module after each pass, with the name of the pass.
pub type Watcher<'r> = &'r mut dyn FnMut(&str, &Module<'_>);

/// A module that passes are being run on.
pub struct Runner<'r, 'a> {
    module: &'r mut Module<'a>,
    watcher: Option<Watcher<'r>>,
}

impl<'r, 'a> Runner<'r, 'a> {
    /// # Panics
    /// In debug builds, if the module is invalid, now or after any pass.
    pub fn new(module: &'r mut Module<'a>, watcher: Option<Watcher<'r>>) -> Self {
        let mut runner = Self { module, watcher };
        runner.whole("translation", |_| {});
        runner
    }

    /// Runs a pass over the whole module.
    #[inline]
    pub fn whole(&mut self, name: &str, pass: impl FnOnce(&mut Module<'a>)) {
        pass(self.module);
        self.module.refresh_routines();
        if cfg!(debug_assertions)
            && let Err(fault) = self.module.verify()
        {
            panic!("after `{name}`, {fault}");
        }
        if let Some(watcher) = &mut self.watcher {
            watcher(name, self.module);
        }
    }

    /// Runs a pass over each function: the entry points, and then the routines.
    #[inline]
    pub fn each(&mut self, name: &str, mut pass: impl FnMut(&mut Function, &mut Globals<'a>)) {
        self.whole(name, |Module { functions, globals }| {
            let are_several = functions.len() > 1;
            for function in functions {
                pass(function, globals);
                if are_several {
                    function.drop_spare();
                }
            }
        });
    }

    /// Adds to the passes that are asked for.
    #[inline]
    pub(crate) fn allow(&mut self, more: impl FnOnce(&Module<'a>) -> PassSet) {
        self.module.globals.machine.passes.0 |= more(self.module).0;
    }

    /// As [`whole`](Self::whole), if the options and the target ask for it.
    #[inline]
    pub(crate) fn optimise_whole(&mut self, pass: Pass, run: impl FnOnce(&mut Module<'a>)) {
        if self.module.globals.machine.passes.contains(pass) {
            self.whole(pass.name(), run);
        }
    }

    /// As [`each`](Self::each), if the options and the target ask for it.
    #[inline]
    pub(crate) fn optimise(&mut self, pass: Pass, run: impl FnMut(&mut Function, &mut Globals<'a>)) {
        if self.module.globals.machine.passes.contains(pass) {
            self.each(pass.name(), run);
        }
    }
}
