//! The harness for a user's own tests.

use std::fmt;
use std::time::Duration;

use twinlane::ir::Program;
use twinlane::ir::internal::test_block::Tolerance;
use twinlane::{Backend, DispatchConfig, Elements};
use twinlane_cli_support::backends::BACKENDS;
use twinlane_cli_support::cases::{Case, CaseFile, Expectation, Expected, check_tolerance};
use twinlane_cli_support::terminal::ticked;

use crate::column::{Column, SIMULATOR_SM_90};
use crate::outcome::{FailureKind, Outcome};
use crate::parallel::in_parallel;
use crate::report::{Report, Row};
use crate::run::run;
use crate::settings::Settings;
use crate::source::Source;
use crate::trial::Trial;

/// Checks a program on every backend at hand against the reference, with the race detector on.
///
/// Results must be equal bit for bit, floats too, unless a buffer is given a rule of its own. A later rule
/// for a buffer replaces an earlier one.
///
/// ```
/// use twinlane::prelude::*;
/// use twinlane_conformance::Check;
///
/// let program: Program = "
///     kernel divide(x: read f32[], out: output f32[len(x)], by: f32) workgroup(64) {
///         out[gid.x] = x[gid.x] / by;
///     }"
/// .parse()?;
/// Check::new(&program, &[&[1.0f32, 2.0, 3.0]])
///     .with_config(DispatchConfig::default().with_param("by", 3.0f32))
///     .assert_passed();
/// # Ok::<(), twinlane::Error>(())
/// ```
#[must_use = "nothing is checked before `run` or `assert_passed`"]
pub struct Check<'a> {
    program: &'a Program,
    inputs: Vec<&'a dyn Elements>,
    settings: Settings,
    /// `None` ignores the buffer.
    rules: Vec<(String, Option<Tolerance>)>,
    allows_subgroup_size: bool,
    own_backends: Vec<Box<dyn Backend>>,
}

impl<'a> Check<'a> {
    /// A check with these inputs: the `read` and `read_write` buffers, in declaration order.
    pub fn new(program: &'a Program, inputs: &[&'a dyn Elements]) -> Self {
        let (inputs, settings) = (inputs.to_vec(), Settings::default());
        Self {
            program,
            inputs,
            settings,
            rules: Vec::new(),
            allows_subgroup_size: false,
            own_backends: Vec::new(),
        }
    }

    /// Sets the parameters, the grid and the compile options.
    pub fn with_config(mut self, config: DispatchConfig) -> Self {
        self.settings.config = config;
        self
    }

    /// Checks this backend too. If its name is taken, the report adds `'` to it.
    pub fn with_backend(mut self, backend: impl Backend + 'static) -> Self {
        self.own_backends.push(Box::new(backend));
        self
    }

    /// Sets how many loop iterations the reference may run, over all invocations; by default 50 million.
    pub fn with_step_budget(mut self, steps: u64) -> Self {
        self.settings.step_budget = steps;
        self
    }

    /// Sets how long a device may take before it counts as hung; by default a minute.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// Lets the floats of a buffer differ by this many units in the last place, if the language leaves them
    /// open: with native floats, atomics whose order shows, or subgroups of no fixed size.
    pub fn within_ulp(self, buffer: &str, ulps: u64) -> Self {
        self.rule(buffer, Some(Tolerance::Ulp(ulps)))
    }

    /// Lets the floats of a buffer differ by this much, where [`within_ulp`](Self::within_ulp) would apply.
    pub fn within_abs(self, buffer: &str, distance: f64) -> Self {
        self.rule(buffer, Some(Tolerance::Absolute(distance)))
    }

    /// Lets the elements of a buffer stand in any order.
    pub fn unordered(self, buffer: &str) -> Self {
        self.rule(buffer, Some(Tolerance::Unordered))
    }

    /// Leaves a buffer out of the comparison.
    pub fn ignore(self, buffer: &str) -> Self {
        self.rule(buffer, None)
    }

    /// Lets the results depend on the subgroup size. Each backend is still held to the reference at its own.
    pub fn allow_subgroup_size(mut self) -> Self {
        self.allows_subgroup_size = true;
        self
    }

    /// Runs the check. A wrong program, input or rule is a failure in the report, and a backend that is
    /// not here a skip.
    pub fn run(mut self) -> Report {
        let mut columns =
            Column::select_with(&[&BACKENDS[..], &[SIMULATOR_SM_90]].concat(), &[], &self.settings, None);
        columns.iter_mut().for_each(|column| column.is_unasked = true);
        for backend in self.own_backends.drain(..) {
            let mut column = Column::watched(backend, self.settings.timeout);
            // A report tells its columns apart by name.
            while columns.iter().any(|other| other.name == column.name) {
                column.name.push('\'');
            }
            columns.push(column);
        }

        let file = CaseFile::of(self.program.name(), Ok(self.program.clone()));
        let rows = match self.case(&file) {
            Ok(case) => {
                let inputs: Vec<Vec<u8>> = self.inputs.iter().map(|input| input.bytes().to_vec()).collect();
                let (settings, columns) = (&self.settings, columns.iter().collect::<Vec<_>>());
                // A test's own thread has too small a stack for some compilers.
                let judge = |(): &()| Trial::new(&file, &case, inputs.clone(), settings).rows(None, &columns);
                in_parallel(&[()], None, judge).concat()
            }
            Err(fault) => {
                vec![Row::new(&file.name, None, None, Outcome::Failed(FailureKind::Malformed, fault))]
            }
        };
        Report::new(&columns, rows)
    }

    /// Runs the check, and prints what was skipped.
    ///
    /// # Panics
    /// With the report, if anything failed.
    #[track_caller]
    pub fn assert_passed(self) {
        let report = self.run();
        report.assert_passed();
        report.skips().iter().for_each(|skip| eprintln!("skipped: {skip}"));
    }

    fn rule(mut self, buffer: &str, tolerance: Option<Tolerance>) -> Self {
        self.rules.retain(|(other, _)| other != buffer);
        self.rules.push((buffer.to_owned(), tolerance));
        self
    }

    fn case(&self, file: &CaseFile) -> Result<Case, String> {
        file.verified.as_ref().map_err(ToString::to_string)?;
        let buffers = &self.program.buffers;
        let declared: Vec<_> = buffers.iter().filter(|buffer| buffer.access().is_input()).collect();
        // With one missing, the reference's word on the count is the error to give.
        for (buffer, input) in
            declared.iter().zip(&self.inputs).filter(|_| declared.len() == self.inputs.len())
        {
            input.check_fits(buffer).map_err(|fault| fault.to_string())?;
        }
        let expectation = |(name, tolerance): &(String, Option<Tolerance>)| {
            let found = buffers.iter().position(|it| it.name() == name && it.access().is_writable());
            let at =
                found.ok_or_else(|| format!("{} is no `output` or `read_write` buffer", ticked(name)))?;
            let expected = if tolerance.is_some() { Expected::Reference } else { Expected::Anything };
            let tolerance = tolerance.unwrap_or(Tolerance::Exact);
            check_tolerance(&buffers[at], tolerance).map(|()| Expectation::whole(at, expected, tolerance))
        };
        let expectations = self.rules.iter().map(expectation).collect::<Result<_, _>>()?;
        Ok(Case { expectations, allows_subgroup_size: self.allows_subgroup_size, ..Case::default() })
    }
}

impl fmt::Debug for Check<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").field("kernel", &self.program.name()).finish_non_exhaustive()
    }
}

/// Puts a backend of your own through the built-in cases, from several threads at once.
///
/// A dispatch that panics, or that takes more than a minute, fails its case. A case is skipped only if
/// it needs a feature that the backend's [`Capabilities`](twinlane::Capabilities) lack, or more than
/// WebGPU's default limits.
///
/// ```no_run
/// # use twinlane::ReferenceBackend as MyBackend;
/// twinlane_conformance::check_backend(MyBackend::default()).assert_passed();
/// ```
pub fn check_backend(backend: impl Backend + 'static) -> Report {
    run(&Source::built_in(), &[Column::of(backend)], &Settings::default())
}
