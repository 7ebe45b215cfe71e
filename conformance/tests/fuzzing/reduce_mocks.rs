//! Real backends with a fault put in, and short ways to reduce on them.

use twinlane::ir::Program;
use twinlane::ir::internal::{Head, Op};
use twinlane::{Backend, Capabilities, DispatchConfig, Error, Printed, ReferenceBackend};
use twinlane_conformance::SimBackend;
use twinlane_conformance::internal::{
    Column, FailureKind, Limits, Outline, Part, ReduceError, Reduced, judge_text, reduce,
};

type Tamper = dyn Fn(&mut Outline, &DispatchConfig) -> Result<(), Error> + Send + Sync;

/// Changes each program before a real backend gets it.
struct Faulty<B> {
    name: &'static str,
    real: B,
    tamper: Box<Tamper>,
}

impl<B: Backend> Backend for Faulty<B> {
    fn name(&self) -> &str {
        self.name
    }

    fn capabilities(&self) -> Capabilities {
        self.real.capabilities()
    }

    fn take_printed(&self) -> Result<Printed, Error> {
        self.real.take_printed()
    }

    fn dispatch(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let mut outline = Outline::of(program);
        (self.tamper)(&mut outline, config)?;
        self.real.dispatch(&outline.program(), inputs, config)
    }
}

pub fn faulty(
    name: &'static str,
    real: impl Backend + 'static,
    tamper: impl Fn(&mut Outline, &DispatchConfig) -> Result<(), Error> + Send + Sync + 'static,
) -> Column {
    Column::of(Faulty { name, real, tamper: Box::new(tamper) })
}

/// A fault may make a loop endless.
pub fn simulator() -> SimBackend {
    SimBackend::acquire().unwrap().with_step_budget(1 << 20)
}

/// A backend under another name, with no fault.
pub fn sound(name: &'static str, real: impl Backend + 'static) -> Column {
    faulty(name, real, |_, _| Ok(()))
}

/// Gets `wrong` where the program has `right`, with the configurations that `is_wrong` picks.
pub fn mistaking(
    name: &'static str,
    real: impl Backend + 'static,
    [right, wrong]: [Op; 2],
    is_wrong: impl Fn(&DispatchConfig) -> bool + Send + Sync + 'static,
) -> Column {
    faulty(name, real, move |outline, config| {
        for entry in
            outline.entries.iter_mut().filter(|entry| applies(&entry.part, right) && is_wrong(config))
        {
            entry.part = Part::Term(Head::Apply(wrong));
        }
        Ok(())
    })
}

/// Rotates in place of `>>`.
pub fn rotating(name: &'static str, real: impl Backend + 'static) -> Column {
    mistaking(name, real, [Op::Shr, Op::Rotr], |_| true)
}

pub fn applies(part: &Part, op: Op) -> bool {
    matches!(part, Part::Term(Head::Apply(applied)) if *applied == op)
}

pub fn failures(text: &str, column: &Column) -> Vec<FailureKind> {
    let rows = judge_text("case.lane", text, &[column], &DispatchConfig::default());
    assert!(!rows.is_empty(), "nothing ran:\n{text}");
    rows.iter().filter_map(|row| Some(row.failure()?.0)).collect()
}

pub fn try_reduce(text: &str, columns: &[&Column]) -> Result<Reduced, ReduceError> {
    reduce("case.lane", text, columns, &DispatchConfig::default(), Limits::default())
}

/// Reduces, and checks that the case fails as `kind` on the first column and passes on the reference.
#[track_caller]
pub fn reduced(text: &str, columns: &[&Column], kind: FailureKind) -> Reduced {
    let reduced = try_reduce(text, columns).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert!(reduced.is_complete, "{}", reduced.text);
    assert_eq!(failures(&reduced.text, columns[0]), [kind], "{}", reduced.text);
    assert_eq!(failures(&reduced.text, &Column::of(ReferenceBackend::default())), [], "{}", reduced.text);
    reduced
}

/// The statements of a printed kernel, nested ones too.
pub fn statements(text: &str) -> usize {
    let outline = Outline::of(&text.parse().unwrap());
    outline
        .entries
        .iter()
        .filter(|entry| matches!(entry.part, Part::Statement(_) | Part::Region { .. }))
        .count()
}
