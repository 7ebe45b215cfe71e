//! Locks and memory on the host, with no panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

/// None of our locks guards anything that a panic could leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Zeros on the host, or an error where `vec!` would abort.
pub fn host_zeros<T: bytemuck::Zeroable>(backend: &str, length: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(length).map_err(|()| {
        let bytes = length.saturating_mul(size_of::<T>());
        Error::out_of_memory(backend, format!("the host was asked for {bytes} bytes"))
    })
}

pub fn borrow(inputs: &[Vec<u8>]) -> Vec<&[u8]> {
    inputs.iter().map(Vec::as_slice).collect()
}

pub fn own(inputs: &[&[u8]]) -> Vec<Vec<u8>> {
    inputs.iter().map(|input| input.to_vec()).collect()
}

/// Keeps each of the caller's allocations that is large enough.
pub fn refill(outputs: &mut Vec<Vec<u8>>, results: Vec<Vec<u8>>) {
    outputs.resize_with(results.len(), Vec::new);
    for (output, result) in outputs.iter_mut().zip(results) {
        if output.capacity() >= result.len() {
            output.clone_from(&result);
        } else {
            *output = result;
        }
    }
}
