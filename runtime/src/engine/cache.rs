//! The programs that a backend has compiled, of which it forgets the one used longest ago.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use rustc_hash::FxBuildHasher;
use twinlane_ir::Program;

use super::{Engine, Kernel};
use crate::host::lock;
use crate::{DispatchConfig, Error};

const KEPT_PROGRAMS: usize = 256;
/// How many workgroup sizes and sets of options a program keeps code for.
const KEPT_VARIANTS: usize = 8;
/// So many programs are compared before any hashing. Clones compare at once, by their bodies' addresses.
const RECENT_PROGRAMS: usize = 4;

/// The one last used comes last.
pub struct Cache<E: Engine>(Mutex<Vec<Entry<E>>>);

struct Entry<E: Engine> {
    /// The copy last asked for, whose body the next is likely to share.
    program: Arc<Program>,
    hash: u64,
    variants: Arc<Variants<E>>,
}

impl<E: Engine> Cache<E> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// The program's kernels, and a copy of it that has its own source positions.
    pub fn variants(&self, program: &Program) -> (Arc<Variants<E>>, Arc<Program>) {
        let mut entries = lock(&self.0);
        let mut recent = (0..entries.len()).rev().take(RECENT_PROGRAMS);
        let found = recent.find(|&position| *entries[position].program == *program).ok_or(()).or_else(|()| {
            let hash = FxBuildHasher.hash_one(program);
            entries.iter().position(|entry| entry.hash == hash && *entry.program == *program).ok_or(hash)
        });
        let (hash, variants) = match found.map(|position| entries.remove(position)) {
            Ok(entry) => (entry.hash, entry.variants),
            Err(hash) => (hash, Arc::new(Variants { program: program.clone(), kernels: Mutex::default() })),
        };
        let evicted = (entries.len() == KEPT_PROGRAMS).then(|| entries.remove(0));
        let source = Arc::new(program.clone());
        entries.push(Entry { program: Arc::clone(&source), hash, variants: Arc::clone(&variants) });
        // Unloading code may wait for the device, which other threads need not do.
        drop(entries);
        drop(evicted);
        (variants, source)
    }
}

/// One program's kernels.
pub struct Variants<E: Engine> {
    program: Program,
    /// The one last used comes last.
    kernels: Mutex<Vec<Arc<Kernel<E>>>>,
}

impl<E: Engine> Variants<E> {
    pub fn kernel(&self, engine: &E, config: &DispatchConfig) -> Result<Arc<Kernel<E>>, Error> {
        let size = config.workgroup_size().unwrap_or(self.program.workgroup_size);
        let mut kernels = lock(&self.kernels);
        let kept = kernels.iter().position(|kernel| {
            kernel.program.signature.workgroup_size == size && kernel.options == *config.options()
        });
        engine.counters().record(|count| count.cache_hits += u64::from(kept.is_some()));
        let kernel = match kept {
            Some(position) => kernels.remove(position),
            None => Arc::new(Kernel::new(engine, &self.program, config)?),
        };
        if kernels.len() == KEPT_VARIANTS {
            kernels.remove(0);
        }
        kernels.push(Arc::clone(&kernel));
        Ok(kernel)
    }
}
