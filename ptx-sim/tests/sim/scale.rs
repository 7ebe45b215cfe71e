//! Large grids and large kernels.

use std::fmt::Write;

use twinlane_ptx_sim::{Memory, Module};

use crate::support::{download, results, upload, wrap};

/// Runs `body`, with `%r0` the thread's number in the whole grid and `%own` its word, and gives the words.
fn launch(grid: [u32; 3], block: [u32; 3], body: &str) -> Vec<u32> {
    let mut text = "mov.u32 %r0, 0;".to_string();
    for (index, size) in [("ctaid", "nctaid"), ("tid", "ntid")] {
        for axis in ["z", "y", "x"] {
            write!(
                text,
                "mov.u32 %r1, %{index}.{axis}; mov.u32 %r2, %{size}.{axis}; mad.lo.u32 %r0, %r0, %r2, %r1;"
            )
            .unwrap();
        }
    }
    let module = Module::parse(&wrap(&format!("{text} mad.wide.u32 %own, %r0, 4, %out; {body}"))).unwrap();
    let (mut memory, count) = (Memory::new(), grid.iter().chain(&block).product::<u32>() as usize);
    let out = upload(&mut memory, &vec![0u32; count]);
    module.entry("k").unwrap().launch(&mut memory, grid, block, &[&out.to_le_bytes()]).unwrap();
    download(&memory, out, count)
}

#[test]
fn every_thread_runs_once() {
    for (grid, block) in [([8192, 1, 1], [256, 1, 1]), ([70_000, 1, 1], [1; 3]), ([2, 3, 5], [7, 3, 5])] {
        let words = launch(grid, block, "red.global.add.u32 [%own], %r0;");
        assert!(words.iter().enumerate().all(|(index, &word)| word as usize == index));
    }
}

#[test]
fn a_block_does_not_inherit_the_last_one_s_state() {
    let body = ".shared .u32 s; ld.shared.u32 %r3, [s]; min.u32 %r3, %r3, %r4; st.u32 [%own], %r3;
        st.shared.u32 [s], 0; mov.u32 %r4, 0;";
    assert!(!launch([3, 1, 1], [1; 3], body).contains(&0));
}

#[test]
fn a_million_instructions_and_registers() {
    let mut body = ".reg .u32 %v<1000001>; mov.u32 %v0, %t;\n".to_string();
    for index in 0..1_000_000 {
        if index % 100 == 0 {
            writeln!(body, "bra next{index}; next{index}:").unwrap();
        }
        writeln!(body, "add.u32 %v{}, %v{index}, 3;", index + 1).unwrap();
    }
    assert_eq!(results(33, &(body + "bar.sync 0; mov.u32 %r0, %v1000000;"))[32], 3_000_032);
}

#[test]
fn deep_scopes() {
    let body = format!(
        "mov.u32 %r0, 0; {} {}",
        "{ .reg .u32 x; mov.u32 x, 2; add.u32 %r0, %r0, x;".repeat(100_000),
        "}".repeat(100_000)
    );
    assert_eq!(results(1, &body), [200_000]);
}
