//! Hosts that have only the emitted text and its manifest, put through the conformance cases.

mod bare_wgpu;
mod browser;
mod dawn;
mod manifest;
mod modules;
mod pairs;
mod simulator;

use std::cell::RefCell;

use twinlane::ir::Program;
use twinlane::{Backend, Capabilities, DispatchConfig, Error, Printed, Target};
use twinlane_conformance::Report;
use twinlane_conformance::internal::{Column, Settings, Source, run};

/// All that a host is told of a dispatch.
struct Job<'a> {
    text: &'a str,
    manifest: &'a str,
    inputs: Vec<&'a [u8]>,
    /// In declaration order.
    params: Vec<&'a [u8]>,
    grid: Option<[u32; 3]>,
}

type Results = Result<Vec<Vec<u8>>, Error>;

thread_local! {
    /// The harness takes the lines on the thread of their dispatch.
    static PRINTED: RefCell<Printed> = RefCell::default();
}

/// Where a host leaves its lines.
fn print(bare_wgpu_example::log::Printed { lines, dropped }: bare_wgpu_example::log::Printed) {
    PRINTED.with_borrow_mut(|printed| {
        printed.dropped += dropped;
        lines.into_iter().for_each(|(gid, text)| printed.push(gid, text));
    });
}

/// Compiles as a user would ahead of time, and hands the rest to a host.
struct ByManifest<H> {
    name: &'static str,
    target: Target,
    capabilities: Capabilities,
    /// Whether the code for any grid is taken from the start, and not only where the host asks for it.
    any_grid: bool,
    host: H,
}

impl<H: Fn(&Job<'_>) -> Results + Send + Sync + 'static> ByManifest<H> {
    fn new(name: &'static str, target: Target, host: H) -> Self {
        Self { name, target, capabilities: Capabilities::default(), any_grid: false, host }
    }

    /// Runs the built-in cases whose names start with these paths, and panics if one fails.
    fn check(self, paths: &[&str], config: DispatchConfig) -> Report {
        let under = |path: &&str| {
            let mut sources = Source::built_in();
            sources.retain(|source| source.name().starts_with(path));
            assert!(!sources.is_empty(), "no case is under {path}");
            sources
        };
        let sources: Vec<Source> = paths.iter().flat_map(under).collect();
        self.check_sources(&sources, config)
    }

    fn check_sources(self, sources: &[Source], config: DispatchConfig) -> Report {
        let report = run(sources, &[Column::of(self)], &Settings { config, ..Settings::default() });
        report.assert_passed();
        report
    }
}

impl<H: Fn(&Job<'_>) -> Results + Send + Sync> Backend for ByManifest<H> {
    fn name(&self) -> &str {
        self.name
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    fn take_printed(&self) -> Result<Printed, Error> {
        Ok(PRINTED.take())
    }

    fn dispatch(&self, program: &Program, inputs: &[Vec<u8>], config: &DispatchConfig) -> Results {
        let mut program = program.clone();
        program.workgroup_size = config.workgroup_size().unwrap_or(program.workgroup_size);
        let values = program.params().iter().filter_map(|param| config.param(param.name()));
        let params: Vec<Vec<u8>> = values.map(|value| value.to_le_bytes()).collect();
        let attempt = |any_grid| {
            let mut options = config.options().clone();
            options.any_grid = any_grid;
            let compiled = twinlane::compile(&program, self.target, &options)?;
            (self.host)(&Job {
                text: compiled.text(),
                manifest: &compiled.manifest(),
                inputs: inputs.iter().map(Vec::as_slice).collect(),
                params: params.iter().map(Vec::as_slice).collect(),
                grid: config.grid(),
            })
        };
        match attempt(self.any_grid) {
            Err(error) if error.to_string().contains("`--any-grid`") => attempt(true),
            results => results,
        }
    }
}

/// A host's own words, in an error that the harness takes for a refusal.
fn refusal(message: impl ToString) -> Error {
    Error::unsupported("manifest", format!("a way to run this: {}", message.to_string()))
}
