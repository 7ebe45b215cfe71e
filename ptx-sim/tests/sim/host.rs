//! The host's side: memory, entries and the limits on a launch.

use twinlane_ptx_sim::{ErrorKind, Memory, Module};

use crate::support::{HEADER, download, random, upload, wrap};

#[test]
fn memory_starts_as_junk_and_keeps_what_is_written() {
    let mut memory = Memory::new();
    let address = memory.allocate(20_001).unwrap();
    assert!(address > 1 << 32);
    assert_eq!(address % 256, 0);
    let mut model: Vec<u8> = download(&memory, address, 20_001);
    assert!(!model.contains(&0));
    let data: Vec<u8> = random(1).take(15_001).map(|x| x as u8).collect();
    memory.write(address + 3, &data).unwrap();
    model[3..15_004].copy_from_slice(&data);
    memory.fill(address + 13, 22, 9).unwrap();
    model[13..35].fill(9);
    for (to, from) in [(101, 2), (7, 900)] {
        memory.copy(address + to as u64, address + from as u64, 17_000).unwrap();
        model.copy_within(from..from + 17_000, to);
    }
    assert_eq!(download::<u8>(&memory, address, 20_001), model);
}

#[test]
fn bad_memory_calls_are_errors_and_change_nothing() {
    let mut memory = Memory::new();
    let (address, freed) = (upload(&mut memory, &[1u8; 8]), upload(&mut memory, &[2u8; 8]));
    memory.free(freed).unwrap();
    for outcome in [
        memory.write(address + 1, &[0; 8]),
        memory.read(freed, &mut [0]),
        memory.read(u64::MAX, &mut [0]),
        memory.fill(address, usize::MAX, 0),
        memory.copy(address, freed, 1),
        memory.free(freed),
        memory.free(address + 1),
        memory.free(0),
    ] {
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::WildAddress);
    }
    assert_eq!(memory.allocate(usize::MAX).unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert_eq!(download::<u8>(&memory, address, 8), [1; 8]);
}

#[test]
fn launches_keep_to_the_limits() {
    let accepts = |rest: &str, grid, block, params: &[&[u8]]| {
        let module = Module::parse(&format!("{HEADER}.shared .b8 unused[99]; .entry k{rest}")).unwrap();
        let outcome = module.entry("k").unwrap().launch(&mut Memory::new(), grid, block, params);
        outcome.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Launch)).is_ok()
    };
    let one = [1; 3];
    for (block, fits) in [
        ([1024, 1, 1], true),
        ([4, 4, 64], true),
        ([1, 1, 65], false),
        ([33, 32, 1], false),
        ([1, 0, 1], false),
        ([!0; 3], false),
    ] {
        assert_eq!(accepts("() {}", one, block, &[]), fits, "{block:?}");
    }
    for (grid, fits) in [
        ([1, 65_535, 1], true),
        ([1, 65_536, 1], false),
        ([1, 1, 65_536], false),
        ([1 << 31, 1, 1], false),
        ([0, 1, 1], false),
    ] {
        assert_eq!(accepts("() {}", grid, one, &[]), fits, "{grid:?}");
    }
    for (rest, fits) in [
        ("() .reqntid 8, 2 {}", true),
        ("() .reqntid 16 {}", false),
        ("() .maxntid 16, 1, 1 {}", true),
        ("() .maxntid 15 {}", false),
        ("() { .shared .u32 a[12288]; }", true),
        ("() { .shared .u32 a[12288], b; }", false),
        ("() { .local .b8 a[524289]; }", false),
    ] {
        assert_eq!(accepts(rest, one, [8, 2, 1], &[]), fits, "{rest}");
    }
    for (params, fits) in [(&[&[0u8; 4][..]][..], true), (&[&[0; 8][..]], false), (&[], false)] {
        assert_eq!(accepts("(.param .u32 n) {}", one, one, params), fits);
    }
}

#[test]
fn a_module_can_be_shared_and_describes_its_entries() {
    let text = format!(
        "{HEADER}.entry k(.param .u64 .ptr .global .align 16 a, .param .f32 b, .param .align 8 .b8 c[24]) {{}}"
    );
    let module = std::sync::Arc::new(Module::parse(&text).unwrap());
    assert_eq!(module.entry("other").unwrap_err().kind(), ErrorKind::Undeclared);
    let sizes = std::thread::spawn(move || module.entry("k").unwrap().parameter_sizes().to_vec());
    assert_eq!(sizes.join().unwrap(), [8, 4, 24]);
}

#[test]
fn global_variables_outlast_a_launch_and_its_non_coherent_loads_do_not() {
    let body = ".global .u32 calls = 1; atom.global.add.u32 %r0, [calls], 1; and.b32 %r0, %r0, 1;
        setp.eq.u32 %p0, %r0, 1; @%p0 ld.global.nc.u32 %r1, [%out]; @!%p0 red.global.add.u32 [%out], 1;";
    let (module, mut memory) = (Module::parse(&wrap(body)).unwrap(), Memory::new());
    let out = upload(&mut memory, &[0u32]);
    for _ in 0..5 {
        module.entry("k").unwrap().launch(&mut memory, [1; 3], [1; 3], &[&out.to_le_bytes()]).unwrap();
    }
    assert_eq!(download::<u32>(&memory, out, 1), [2]);
}
