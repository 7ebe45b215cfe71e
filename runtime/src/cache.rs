//! The programs that a backend has compiled, of which it forgets the one used longest ago.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use rustc_hash::FxBuildHasher;
use twinlane_ir::Program;

use crate::host::lock;
use crate::kernel::Kernel;
use crate::telemetry::Counters;
use crate::{Capabilities, DispatchConfig, Error, Result};

const KEPT_PROGRAMS: usize = 256;
/// How many workgroup sizes and sets of options a program keeps code for.
const KEPT_VARIANTS: usize = 8;
/// So many programs are compared before any hashing. Clones compare at once, by their bodies' addresses.
const RECENT_PROGRAMS: usize = 4;

pub struct Cache {
    /// Each with its program's hash. The one last used comes last.
    entries: Mutex<Vec<(u64, Cached)>>,
    pub capabilities: Capabilities,
    pub counters: Arc<Counters>,
    pub verify: fn(&Program, &DispatchConfig, Option<&Capabilities>) -> Result<Kernel>,
}

/// A program with its kernels.
#[derive(Clone, Debug)]
pub struct Cached {
    /// The copy that was asked for, with its own source positions. The next is likely to share its body.
    pub source: Arc<Program>,
    /// The one last used comes last.
    kernels: Arc<Mutex<Vec<Arc<Kernel>>>>,
    owner: Arc<Counters>,
}

impl Cache {
    pub fn new(capabilities: Capabilities, counters: Arc<Counters>) -> Self {
        Self { entries: Mutex::default(), capabilities, counters, verify: Kernel::new }
    }

    pub fn find(&self, program: &Program) -> Cached {
        let mut entries = lock(&self.entries);
        let mut recent = (0..entries.len()).rev().take(RECENT_PROGRAMS);
        let by_hash = || {
            let hash = FxBuildHasher.hash_one(program);
            entries.iter().position(|entry| entry.0 == hash && *entry.1.source == *program).ok_or(hash)
        };
        let found = recent.find(|&position| *entries[position].1.source == *program).map_or_else(by_hash, Ok);
        let found = found.map(|position| entries.remove(position));
        let (hash, kernels) =
            found.map_or_else(|hash| (hash, Arc::default()), |(hash, it)| (hash, it.kernels));
        let evicted = (entries.len() == KEPT_PROGRAMS).then(|| entries.remove(0));
        let cached = Cached { source: Arc::new(program.clone()), kernels, owner: Arc::clone(&self.counters) };
        entries.push((hash, cached.clone()));
        // Unloading code may wait for the device, which other threads need not do.
        drop(entries);
        drop(evicted);
        cached
    }

    pub fn kernel(&self, cached: &Cached, config: &DispatchConfig) -> Result<Arc<Kernel>> {
        if !Arc::ptr_eq(&cached.owner, &self.counters) {
            return Err(Error::Foreign { what: "pipeline" });
        }
        let size = config.workgroup_size().unwrap_or(cached.source.workgroup_size);
        let mut kernels = lock(&cached.kernels);
        let kept = kernels.iter().position(|kernel| {
            kernel.program().workgroup_size == size && kernel.options() == config.options()
        });
        self.counters.record(|count| count.cache_hits += u64::from(kept.is_some()));
        let kernel = match kept {
            Some(position) => kernels.remove(position),
            None => Arc::new((self.verify)(&cached.source, config, Some(&self.capabilities))?),
        };
        if kernels.len() == KEPT_VARIANTS {
            kernels.remove(0);
        }
        kernels.push(Arc::clone(&kernel));
        Ok(kernel)
    }
}
