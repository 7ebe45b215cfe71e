//! Counts of requests, sectors and bank conflicts, against figures worked out by hand.

use twinlane_ptx_sim::{Control, ErrorKind, Memory, Module, Traffic};

use crate::support::{results, run, upload, wrap};

/// The traffic of `blocks` blocks that run `body` on a buffer of 8 KiB.
fn traffic(blocks: u32, threads: u32, body: &str) -> Traffic {
    let (mut memory, mut control) = (Memory::new(), Control::default());
    let out = upload(&mut memory, &[0u32; 2048]).to_le_bytes();
    control.traffic = Some(Traffic::default());
    let module = Module::parse(&wrap(body)).unwrap();
    let entry = module.entry("k").unwrap();
    entry.launch_with(&mut memory, [blocks, 1, 1], [threads, 1, 1], &[&out], &mut control).unwrap();
    control.traffic.unwrap()
}

fn count(blocks: u32, threads: u32, body: &str) -> (u64, u64) {
    let traffic = traffic(blocks, threads, body);
    (traffic.requests, traffic.sectors)
}

#[test]
fn lanes_that_ask_one_bank_for_different_words_conflict() {
    let (word, pair) = ("ld.shared.u32 %r0, [%r7];", "st.shared.u64 [%r7], 0;");
    let four = "ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [%r7];";
    let matrices = "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r0, %r1}, [%r7];";
    let copy = "cp.async.cg.shared.global [%r7], [%out], 16;";
    for (access, stride, conflicts) in [
        (word, 0, 0),
        (word, 4, 0),
        (word, 8, 1),
        (word, 128, 31),
        (word, 132, 0),
        ("ld.shared.u8 %r0, [%r7];", 1, 0),
        (pair, 8, 0),
        (pair, 16, 2),
        (four, 16, 0),
        (four, 64, 4 * 3),
        (matrices, 128, 2 * 7),
        (matrices, 144, 0),
        (copy, 16, 0),
        (copy, 32, 4),
    ] {
        let start =
            format!(".shared .align 16 .b8 a[8192]; mov.u32 %r7, a; mad.lo.u32 %r7, %t, {stride}, %r7;");
        let counts = traffic(1, 32, &(start + access));
        assert_eq!((counts.shared_requests, counts.bank_conflicts), (1, conflicts), "{access} by {stride}");
    }
}

#[test]
fn one_warp() {
    let strided = |bytes: u32, access: &str| format!("mad.wide.u32 %d0, %t, {bytes}, %out; {access}");
    for (body, expected) in [
        // 128 bytes in a row are four sectors, and five if they start within one.
        ("ld.global.u32 %r0, [%own];", (1, 4)),
        ("st.global.u32 [%own+4], 0;", (1, 5)),
        ("ld.global.nc.u32 %r0, [%out];", (1, 1)),
        ("red.global.add.u32 [%out], 1; atom.global.or.b32 %r0, [%own], 1;", (2, 5)),
        (&strided(1, "ld.global.u8 %r0, [%d0];"), (1, 1)),
        (&strided(8, "ld.global.u32 %r0, [%d0];"), (1, 8)),
        (&strided(128, "ld.global.u32 %r0, [%d0];"), (1, 32)),
        (&strided(16, "ld.global.nc.v4.f32 {%f0, %f1, %f2, %f3}, [%d0];"), (1, 16)),
        (&strided(16, "st.global.v2.u64 [%d0], {%out, %own};"), (1, 16)),
        // Lanes that share a sector need not be neighbours.
        ("and.b32 %r0, %t, 1; mad.wide.u32 %d0, %r0, 64, %out; ld.global.u32 %r0, [%d0];", (1, 2)),
        ("setp.lt.u32 %p0, %t, 9; @%p0 st.global.u32 [%own], 0;", (1, 2)),
        ("setp.gt.u32 %p0, %t, 31; @%p0 st.global.u32 [%own], 0;", (0, 0)),
        // Lanes 0 to 3 and lanes 4 to 31 both touch the first sector.
        (
            "setp.lt.u32 %p0, %t, 4; @%p0 bra low; st.global.u32 [%own], 0; ret; low: st.global.u32 [%own], 1;",
            (2, 5),
        ),
        (
            ".shared .align 16 .b8 a[128]; mov.u32 %r0, a; mad.lo.u32 %r0, %t, 4, %r0; cp.async.ca.shared.global [%r0], [%own], 4;",
            (1, 4),
        ),
        (".shared .u32 a; .local .u32 b; st.shared.u32 [a], 0; st.local.u32 [b], 0;", (0, 0)),
        (".shared .u32 a; cvta.shared.u64 %d0, a; st.u32 [%d0], 0; st.u32 [%own], 0;", (1, 4)),
    ] {
        assert_eq!(count(1, 32, body), expected, "{body}");
    }
}

#[test]
fn warps_and_blocks_add_up() {
    // A block has two whole warps, and one of 9 lanes.
    assert_eq!(count(3, 73, "ld.global.u32 %r0, [%own];"), (3 * 3, 3 * (4 + 4 + 2)));
}

#[test]
fn a_vector_moves_whole_and_must_be_aligned_to_its_whole_size() {
    let swap = "mov.b64 %d0, {1, 2}; mov.b64 %d1, {3, 4}; add.u64 %d2, %out, 32;
        st.global.v2.u64 [%d2+-32], {%d0, %d1}; ld.global.v4.u32 {%r3, %r2, %r1, %r0}, [%out];
        st.global.v2.u32 [%out], {%r0, %r1}; st.global.v2.u32 [%out+8], {%r2, %r3}; ld.global.u32 %r0, [%own];";
    assert_eq!(results(4, swap), [4, 3, 2, 1]);
    for access in [
        "ld.global.nc.v2.u32 {%r0, %r1}, [%out+4];",
        "st.global.v4.f32 [%out+8], {%f0, %f1, %f2, %f3};",
        "ld.global.nc.v2.u64 {%d0, %d1}, [%out+8];",
    ] {
        assert_eq!(run(8, access).unwrap_err().kind(), ErrorKind::Misaligned, "{access}");
    }
}
