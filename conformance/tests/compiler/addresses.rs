//! Accesses that share an address, where their indices can't wrap.

use twinlane::prelude::*;
use twinlane::{Arch, Target};
use twinlane_conformance::internal::run_text;
use twinlane_lower::host::Values;
use twinlane_ptx_sim::{Memory, Module};

use crate::{INTERPRETERS, compile, options};

fn kernel(body: &str) -> String {
    format!(
        "kernel k(a: read u32[], out: output u32[8], n: u32, back: u32) workgroup(8) {{ let i = gid.x + n; var r = 0; for round in 0..min(n, 1) {{ let i = i + round; {body} }} out[lid.x] = r; }}"
    )
}

/// Each keeps the promise of `--unchecked`. `back` is `-3`, so many of their sums wrap.
#[test]
#[allow(unsafe_code)]
fn unchecked_accesses_share_addresses_and_keep_their_results() {
    for body in [
        "r = a[i] + a[i + 1] * 3 + a[i - 2] * 5 + a[i + 70000] * 7;",
        "let j = gid.x + back; r = a[j + 3] + a[j + 9] * 3 + a[j + 4] * 5 + a[j + 5] * 7;",
        "r = a[i + n] + a[i - 1] * 3 + a[i + back + 2] * 5 + a[i + n + 1] * 7;",
        "let j = i32(i); r = a[u32(j + 1)] + a[u32(j - 1)] * 3 + a[u32(j + i32(back))] * 5 + a[u32(j)];",
        "unroll for k in 0..4 { r = r * 3 + a[(gid.x + k) * back + 99]; }",
        "for k in lid.x..n step 3 { r = r * 3 + a[k * n + 1] + a[k * n]; }",
        "for k in n..n + n step 2 { r = r * 3 + a[k * back + 999]; if k == 13 + lid.x { break; } }",
        "for k in lid.x + 2..n step 2 { r = r * 3 + a[k * 5 + back - 7] + a[k * 5 + back]; }",
        "for k in 0..n step 2 { if k == 2 { continue; } r = r * 3 + a[i + k] + a[i + k + 2]; }",
    ] {
        let text = format!(
            "{} test \"t\" grid(1) {{ a = random(70020, seed 1); n = 9; back = 4294967293; }}",
            kernel(body)
        );
        // SAFETY: the simulator refuses any access out of bounds.
        let config = unsafe { DispatchConfig::default().with_unchecked() };
        run_text(&text, &INTERPRETERS, &config).assert_passed();
        let compiled =
            compile(&kernel(body), Target::Ptx(Arch::default()), &options(|it| it.unchecked = true));
        let (hot, _cold) = compiled.text().split_once("st.global").unwrap();
        let (main, _last_rounds) = hot.split_once("nounroll").unwrap_or((hot, ""));
        let (before, _) = main.rsplit_once("ld.global").unwrap();
        assert_eq!(before.matches("mul.wide.u32").count(), 1, "one index becomes an address: {hot}");
    }
}

/// The simulator takes memory only for the parts of it that are touched.
#[test]
fn indices_still_wrap_in_a_long_buffer() {
    let text = "kernel k(a: read u8[], out: output u32[1], n: u32) workgroup(1) {
        var digits = 0;
        unroll for i in 0..9 { digits = digits * 10 + a[n + 20 * i]; }
        out[0] = digits;
    }";
    let compiled = compile(text, Target::Ptx(Arch::default()), &options(|it| it.unchecked = true));
    assert!(compiled.text().contains("+160]"), "short buffers share an address");
    let (plan, mut memory) = (compiled.plan(), Memory::new());
    let [a, out] = [u32::MAX as usize, 4].map(|bytes| memory.allocate(bytes).unwrap());
    (2..10).for_each(|digit| memory.write(a + 20 * u64::from(digit - 1) - 2, &[digit]).unwrap());
    memory.write(a + u64::from(u32::MAX - 1), &[1]).unwrap();
    let values = Values { params: &[(u32::MAX - 1).into()], lengths: &[u32::MAX, 1], grid: [1; 3] };
    let (addresses, block) = ([a, out].map(u64::to_le_bytes), compiled.procedure().pack_arguments(values));
    let parameters: Vec<&[u8]> = addresses.iter().map(|bytes| &bytes[..]).chain(block.chunks(4)).collect();
    let module = Module::parse(compiled.text()).unwrap();
    module
        .entry(&plan.entry_points[0].name)
        .unwrap()
        .launch(&mut memory, [1; 3], [1; 3], &parameters)
        .unwrap();
    let mut sum = [0; 4];
    memory.read(out, &mut sum).unwrap();
    assert_eq!(u32::from_le_bytes(sum), 123_456_789);
}
