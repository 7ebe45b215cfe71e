//! Tries the programs of many seeds on backends and validators.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::sync::{Mutex, PoisonError};

use indicatif::ProgressBar;
use twinlane::ir::Program;
use twinlane::{Arch, Dialect, OptLevel, Target};
use twinlane_cli_support::cases::CaseFile;

use super::ways::Way;
use super::{Coverage, Profile, WrittenOut, generate};
use crate::column::{Column, SIMULATOR_SM_90};
use crate::fault::guarded;
use crate::outcome::{FailureKind, Outcome};
use crate::parallel::{in_parallel, progress_bar};
use crate::reduce::{Language, Limits, ReduceError, Reduced, reduce_with};
use crate::report::Row;
use crate::run::{try_case, validate};
use crate::settings::Settings;
use crate::trial::Trial;

/// The backends that take a schedule.
const INTERPRETERS: [&str; 3] = ["reference", "ptx-sim", SIMULATOR_SM_90];
/// One seed in so many also runs with its calls written out.
const WRITTEN_OUT_SAMPLE: u64 = 3;
/// One seed in so many also runs as PTX for `sm_90`, as does each program with tiles.
const SM_90_SAMPLE: u64 = 23;
/// Seeds are handed to the threads so many at a time, so that any count takes little memory.
const BATCH: usize = 4096;

/// What to run the programs on, and how.
pub struct Campaign<'a> {
    /// With a seed, it decides a program.
    pub profile: Profile,
    /// The backends and validators.
    pub columns: &'a [Column],
    /// Without a schedule here, three programs in four get their seed as one.
    pub settings: Settings,
    /// The optimisation levels. One that gives the same code as an earlier one is left out.
    pub levels: Vec<OptLevel>,
    /// Validators get the first program, and then one in so many.
    pub sample: NonZeroU64,
    /// How far to reduce a failing program, if at all.
    pub reduction: Option<Limits>,
    /// No more programs start after so many have failed.
    pub max_failures: usize,
}

/// A program that failed.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Its seed.
    pub seed: u64,
    /// The whole file.
    pub text: String,
    /// The level at which it first failed.
    pub level: OptLevel,
    /// All that it was then run with.
    pub settings: Settings,
    /// Where and how.
    pub row: Row,
    /// What the reducer made of it, if it was asked.
    pub reduced: Option<Result<Reduced, ReduceError>>,
}

/// What a campaign did.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// How many programs were tried.
    pub programs: u64,
    /// By column: how many runs passed, each of one program at one level.
    pub passed: BTreeMap<String, u64>,
    /// By column and way: the same for the further runs, which are unchecked, misaligned or in a sequence.
    pub varied: BTreeMap<(String, &'static str), u64>,
    /// By column and reason: how many runs were skipped.
    pub skipped: BTreeMap<(String, String), u64>,
    /// By ascending seed.
    pub findings: Vec<Finding>,
    /// What the programs had in them.
    pub coverage: Coverage,
}

impl Summary {
    fn count(&mut self, way: Way, row: &Row) {
        let Some(column) = row.column.clone() else { return };
        match (&row.outcome, way) {
            (Outcome::Passed, Way::Plain) => *self.passed.entry(column).or_default() += 1,
            (Outcome::Passed, _) => *self.varied.entry((column, way.name())).or_default() += 1,
            (Outcome::Skipped(why), _) => *self.skipped.entry((column, why.clone())).or_default() += 1,
            (Outcome::Failed(..) | Outcome::Noted(_), _) => {}
        }
    }
}

impl<'a> Campaign<'a> {
    /// Runs every program on all of `columns` at every level, and reduces each that fails.
    pub fn new(columns: &'a [Column], profile: Profile) -> Self {
        Self {
            profile,
            columns,
            settings: Settings::default(),
            levels: vec![OptLevel::O2, OptLevel::O1, OptLevel::O0],
            sample: NonZeroU64::MIN,
            reduction: Some(Limits::default()),
            max_failures: usize::MAX,
        }
    }

    /// Tries each seed, and tells `report` of each failure as soon as it is reduced.
    pub fn run(&self, mut seeds: RangeInclusive<u64>, report: impl Fn(&Finding) + Sync) -> Summary {
        let (first, count) = (*seeds.start(), seeds.size_hint().0 as u64);
        let bar = if self.settings.shows_progress { progress_bar(count) } else { ProgressBar::hidden() };
        let shared = Mutex::new(Summary::default());
        let summary = || shared.lock().unwrap_or_else(PoisonError::into_inner);
        let goes_on = || summary().findings.len() < self.max_failures;
        while goes_on() && !seeds.is_empty() {
            let batch: Vec<u64> = seeds.by_ref().take(BATCH).collect();
            in_parallel(&batch, self.settings.jobs, |&seed| {
                let is_sampled = (seed - first) % self.sample == 0;
                if let Some(finding) = goes_on().then(|| self.try_seed(seed, is_sampled, &shared)).flatten() {
                    bar.suspend(|| report(&finding));
                    let findings = &mut summary().findings;
                    findings.push(finding);
                    bar.set_message(format!("{} failed", findings.len()));
                }
                bar.inc(1);
            });
        }
        let mut summary = std::mem::take(&mut *summary());
        summary.findings.sort_by_key(|finding| finding.seed);
        summary
    }

    fn try_seed(&self, seed: u64, is_sampled: bool, summary: &Mutex<Summary>) -> Option<Finding> {
        let summary = || summary.lock().unwrap_or_else(PoisonError::into_inner);
        let (name, text) = (format!("seed-{seed}.lane"), generate(seed, &self.profile));
        summary().programs += 1;
        let malformed = |fault: String| {
            let row = Row::new(&name, None, None, Outcome::Failed(FailureKind::Malformed, fault));
            Finding {
                seed,
                text: text.clone(),
                level: OptLevel::default(),
                settings: self.settings.clone(),
                row,
                reduced: None,
            }
        };
        let (file, mut program) =
            match guarded(|| read(&name, &text)).unwrap_or_else(|fault| Err(fault.detail)) {
                Ok(read) => read,
                Err(fault) => return Some(malformed(fault)),
            };
        if let (Ok(verified), [(test, _)]) = (&file.verified, &file.tests[..]) {
            summary().coverage.add(&program, verified, test);
            program.workgroup_size = test.workgroup.unwrap_or(program.workgroup_size);
        }
        let has_ptx = self.columns.iter().any(|column| Language::of(column) == Some(Language::Ptx));
        if has_ptx && seed.is_multiple_of(Coverage::PASS_SAMPLE) {
            match guarded(|| Coverage::passes_that_change(&program)) {
                Ok(passes) => summary().coverage.add_passes(&passes),
                Err(fault) => {
                    return Some(malformed(format!("with one pass switched off: {}", fault.detail)));
                }
            }
        }

        let mut settings = self.settings.clone();
        settings.schedule = settings.schedule.or((!seed.is_multiple_of(4)).then_some(seed));
        let rescheduled = self.interpreters(&settings);
        let companions = self.companions(seed, &file, &settings);
        let columns =
            self.columns.iter().chain(&companions).filter(|column| column.runs_tests() || is_sampled);
        let columns: Vec<&Column> = columns
            .map(|column| rescheduled.iter().find(|new| new.name == column.name).unwrap_or(column))
            .collect();
        let (settings, row) =
            self.try_ways(&file, &program, &columns, &settings, seed, &|way, row| summary().count(way, row))?;
        let is_failing = |it: &&Column| row.column.as_ref().is_none_or(|name| *name == it.name);
        let failing: Vec<&Column> = columns.into_iter().filter(is_failing).collect();
        let reduced = self.reduction.map(|limits| reduce_with(&name, &text, &failing, &settings, limits));
        Some(Finding { seed, text, level: settings.config.options().opt_level, settings, row, reduced })
    }

    /// Runs a program at each level, and then in the other ways. Gives the first failure, and how it was run.
    fn try_ways(
        &self,
        file: &CaseFile,
        program: &Program,
        columns: &[&Column],
        usual: &Settings,
        seed: u64,
        count: &dyn Fn(Way, &Row),
    ) -> Option<(Settings, Row)> {
        let (test, case) = file.tests.first()?;
        let name = Some(test.name.as_str());
        let (mut shared, mut codes) = (Trial::of(file, case, usual), Codes::default());
        for (way, settings) in Way::all(seed, &self.levels, usual) {
            let takers = match way {
                Way::Plain => codes.new_for(columns, program, &settings),
                _ => columns.iter().copied().filter(|column| way.suits(column)).collect(),
            };
            let mut rows = match &mut shared {
                Ok(trial) if way != Way::Unchecked => {
                    trial.vary(settings.config.options().opt_level, settings.staging);
                    trial.rows(name, &takers)
                }
                // The reference has not yet held it to the promise, or the test is malformed.
                _ => try_case(file, test, case, &takers, &settings),
            };
            let breaks_promise =
                |row: &Row| matches!(row.outcome, Outcome::Failed(FailureKind::Unchecked, _));
            rows.retain(|row| !breaks_promise(row));
            rows.extend(takers.iter().filter_map(|column| validate(file, column, &settings.config)));
            rows.iter().for_each(|row| count(way, row));
            if let Some(row) = rows.into_iter().find(|row| row.failure().is_some()) {
                return Some((settings, row));
            }
        }
        None
    }

    /// For some programs, the reference brings `written-out` with it, and the simulator its form for `sm_90`.
    fn companions(&self, seed: u64, file: &CaseFile, settings: &Settings) -> Vec<Column> {
        let has = |name: &str| self.columns.iter().any(|column| column.name() == name);
        let has_tiles = file.verified.as_ref().is_ok_and(|kernel| kernel.uses_tiles);
        let pairs = [
            ("reference", WrittenOut::NAME, seed % WRITTEN_OUT_SAMPLE == 1),
            ("ptx-sim", SIMULATOR_SM_90, has_tiles || seed % SM_90_SAMPLE == 1),
        ];
        let due = pairs.into_iter().filter(|&(first, second, is_due)| is_due && has(first) && !has(second));
        due.flat_map(|(_, second, _)| Column::select_with(&[second], &[], settings, None)).collect()
    }

    /// Those of the columns that take a schedule, made anew with that of `settings`.
    fn interpreters(&self, settings: &Settings) -> Vec<Column> {
        let names = self.columns.iter().map(Column::name).filter(|name| INTERPRETERS.contains(name));
        names.flat_map(|name| Column::select_with(&[name], &[], settings, None)).collect()
    }
}

/// The file and its kernel, which must come back the same from being printed.
fn read(name: &str, text: &str) -> Result<(CaseFile, Program), String> {
    let file = CaseFile::parse(name, text)?;
    let program = file.program.clone().map_err(|error| error.to_string())?;
    match program.to_string().parse::<Program>() {
        Ok(again) if again == program => Ok((file, program)),
        Ok(_) => Err("the kernel, printed and parsed, is another kernel".to_owned()),
        Err(error) => Err(format!("the kernel, printed, does not parse: {error}")),
    }
}

/// The code that the levels so far have given, as text and plan.
#[derive(Default)]
struct Codes {
    seen: Vec<(String, String)>,
    levels: usize,
    /// Whether the PTX of `-O 2` has one invocation for each thread, and so is that of `-O 1`.
    is_uncoarsened: bool,
    /// Whether a level above `-O 0` has run.
    is_optimised: bool,
}

impl Codes {
    /// The columns for which this level's code is new.
    fn new_for<'a>(
        &mut self,
        columns: &[&'a Column],
        program: &Program,
        settings: &Settings,
    ) -> Vec<&'a Column> {
        let options = settings.config.options();
        let is_known = options.opt_level == OptLevel::O1 && self.is_uncoarsened;
        let mut is_new = |language: Language, target: Target| {
            let is_used = columns.iter().any(|column| Language::of(column) == Some(language));
            // Unoptimised code is as good as always new, and not worth compiling twice.
            let compiled = (is_used && options.opt_level > OptLevel::O0)
                .then(|| guarded(|| twinlane::compile(program, target, options)));
            let Some(Ok(Ok(compiled))) = compiled else { return true };
            self.is_uncoarsened |= language == Language::Ptx && !compiled.plan().is_coarsened;
            let code = (compiled.text().to_owned(), format!("{:?}", compiled.plan()));
            let is_new = !self.seen.contains(&code);
            self.seen.push(code);
            is_new
        };
        let new_ptx = !is_known && is_new(Language::Ptx, Target::Ptx(Arch::default()));
        let new_wgsl = is_new(Language::Wgsl, Target::Wgsl(Dialect::Naga));
        // `-O 2` adds only coarsening, which the CPU has no use for.
        let new_cpu = options.opt_level == OptLevel::O0 || !std::mem::replace(&mut self.is_optimised, true);
        self.levels += 1;
        let takes = |column: &&Column| match Language::of(column) {
            Some(Language::Ptx) => new_ptx,
            Some(Language::Wgsl) => new_wgsl,
            Some(Language::Cpu) => new_cpu,
            // The reference has no levels, and a stranger may make anything of them.
            None => !["reference", WrittenOut::NAME].contains(&column.name()) || self.levels == 1,
        };
        columns.iter().copied().filter(takes).collect()
    }
}
