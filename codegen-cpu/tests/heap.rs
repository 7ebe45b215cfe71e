//! An allocator may change the protection of its own pages at any time, as mimalloc does, so code must not be there.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

use twinlane_codegen_cpu::Native;

/// Gives no memory that is sure to be whole pages, and so none that could be made executable.
struct NoPages;

// SAFETY: it only passes calls on, or fails.
unsafe impl GlobalAlloc for NoPages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        if layout.align() >= 4096 { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: likewise.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: NoPages = NoPages;

#[test]
fn code_takes_no_pages_of_the_heap() {
    let program = "kernel k(out: output u32[1]) workgroup(1) { out[0] = 1; }".parse().unwrap();
    let verified = twinlane_ir::internal::verify(&program).unwrap();
    assert_eq!(Native::compile(&verified, &Default::default()).err().map(|it| it.to_string()), None);
}
