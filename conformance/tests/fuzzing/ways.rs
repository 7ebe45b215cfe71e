//! Faults that show only unchecked, on misaligned buffers or in a sequence.

use std::sync::Mutex;

use twinlane::ir::internal::Op;
use twinlane::ir::{BufferDecl, Program};
use twinlane::{Backend, Device, DeviceBackend, Dispatch, Error, Kernel, OptLevel, ReferenceBackend, Span};
use twinlane_conformance::internal::{
    Campaign, Column, FailureKind, Feature, Finding, Limits, Profile, Settings, Size, Source, Staging,
    judge_text_with, run,
};

use crate::reduce_mocks::{mistaking, simulator};

type Bytes = Mutex<Vec<u8>>;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    /// It reads a buffer from the multiple of 16 bytes before its start.
    RoundsAddresses,
    /// It takes an output's memory to hold zeros.
    TrustsOutputs,
}

/// The reference, behind memory of its own.
struct Careless(Fault);

impl Device for Careless {
    type Memory = Bytes;
    type Code = Program;

    fn name(&self) -> &str {
        // Only a backend that runs PTX gets misaligned buffers.
        if self.0 == Fault::RoundsAddresses { "cuda" } else { "careless" }
    }

    fn compile(&self, kernel: &Kernel) -> Result<Program, Error> {
        Ok(kernel.program().clone())
    }

    fn allocate(&self, bytes: usize) -> Result<Bytes, Error> {
        Ok(Mutex::new(vec![0; bytes]))
    }

    fn write(&self, to: Span<Bytes>, data: &[u8]) -> Result<(), Error> {
        to.memory().lock().unwrap()[to.range()].copy_from_slice(data);
        Ok(())
    }

    fn read(&self, from: Span<Bytes>, visit: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        visit(&from.memory().lock().unwrap()[from.range()]);
        Ok(())
    }

    fn launch(&self, program: &Program, dispatch: &Dispatch, buffers: &[Span<Bytes>]) -> Result<(), Error> {
        let bound = program.buffers.iter().map(BufferDecl::access).zip(buffers);
        let read = |span: &Span<Bytes>| {
            let slip = if self.0 == Fault::RoundsAddresses { span.range().start % 16 } else { 0 };
            span.memory().lock().unwrap()[span.range().start - slip..span.range().end - slip].to_vec()
        };
        let inputs: Vec<_> =
            bound.clone().filter(|(access, _)| access.is_input()).map(|it| read(it.1)).collect();
        let results = ReferenceBackend::default().dispatch(program, &inputs, &dispatch.config())?;
        for ((access, span), mut result) in bound.filter(|(access, _)| access.is_writable()).zip(results) {
            if self.0 == Fault::TrustsOutputs && !access.is_input() {
                result
                    .iter_mut()
                    .zip(read(span))
                    .filter(|(new, _)| **new == 0)
                    .for_each(|(new, old)| *new = old);
            }
            self.write(*span, &result)?;
        }
        Ok(())
    }
}

/// The first failure of the default mix. Its reduced case must fail with `flag`, as it says, and only so.
fn caught(column: Column, flag: &str) -> String {
    let (columns, with) = ([column], [Feature::Nests].into_iter().collect());
    let mut campaign = Campaign::new(&columns, Profile { size: Size::Small, with, ..Profile::default() });
    (campaign.max_failures, campaign.settings.jobs) = (1, 1.try_into().ok());
    (campaign.levels, campaign.reduction) =
        (vec![OptLevel::O2], Some(Limits { trials: 40, ..Limits::default() }));
    let Finding { text, settings, reduced, .. } = campaign.run(0..=99, |_| {}).findings.remove(0);
    let case = reduced.unwrap().unwrap().text;
    let (comments, code): (Vec<&str>, Vec<&str>) = case.lines().partition(|line| line.starts_with("//"));
    assert!(comments[2].contains(flag), "{case}");
    assert!(
        code.concat().split("test ").next().unwrap().len() < text.split("test ").next().unwrap().len(),
        "{case}"
    );
    let failures = |settings: &Settings| -> Vec<FailureKind> {
        let rows = judge_text_with("case", &case, &[&columns[0]], settings);
        rows.iter().filter_map(|row| Some(row.failure()?.0)).collect()
    };
    assert_eq!(
        (failures(&settings), failures(&Settings::default())),
        (vec![FailureKind::Mismatch], vec![]),
        "{case}"
    );
    case
}

#[test]
fn a_fault_of_unchecked_code_is_caught_and_reduced() {
    let column = mistaking("wrong", simulator(), [Op::Rotl, Op::Rotr], |config| config.options().unchecked);
    assert!(caught(column, " --unchecked").contains("rotl"));
}

#[test]
fn a_fault_with_misaligned_buffers_is_caught_and_reduced() {
    caught(Column::of(DeviceBackend::new(Careless(Fault::RoundsAddresses))), " --misalign ");
}

#[test]
fn a_fault_with_used_memory_is_caught_and_reduced() {
    caught(Column::of(DeviceBackend::new(Careless(Fault::TrustsOutputs))), " --sequence ");
}

#[test]
fn cases_with_faults_and_collectives_pass_misaligned_and_in_sequences() {
    let mut sources = Source::built_in();
    sources.retain(|source| source.name().starts_with("collectives/") || source.name().contains("assert"));
    for seed in 0..2 {
        let staging = Staging { misalignment: Some(seed), sequence: Some(seed) };
        run(&sources, &Column::available(&["ptx-sim"]), &Settings { staging, ..Settings::default() })
            .assert_passed();
    }
}

#[test]
fn a_sequence_has_the_default_grid_of_the_workgroup_that_a_test_names() {
    let case = "kernel k(out: output u32[2], trace: output u32[2]) workgroup(1) {
        let group = wid.x + num_workgroups.x * (wid.y + num_workgroups.y * wid.z);
        let own = lid.x + workgroup_size.x * (lid.y + workgroup_size.y * lid.z);
        let id = group * (workgroup_size.x * workgroup_size.y * workgroup_size.z) + own;
        out[(6 - id) * 3 + rotl(id, 16) % 5] = 7;
        if id < len(trace) { trace[id] = 1; }
    }
    test \"six in each\" workgroup(1, 3, 2) { expect out = [0, 7]; }";
    for seed in 0..20 {
        let settings = Settings {
            staging: Staging { sequence: Some(seed), ..Staging::default() },
            ..Settings::default()
        };
        run(&[Source::new("case", case)], &Column::available(&["reference"]), &settings).assert_passed();
    }
}
