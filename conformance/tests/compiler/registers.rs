//! What scalar source comes to on PTX. That results stay the same is for the cases and the random programs to show.

use crate::ptx;

#[test]
fn neighbours_of_every_width_move_as_sixteen_bytes() {
    let elements = [
        ("u8", 16, "v2.b64"),
        ("bf16", 8, "v2.b64"),
        ("f16", 8, "v2.b64"),
        ("i32", 4, "v4.s32"),
        ("f64", 2, "v2.f64"),
    ];
    for (element, count, wide) in elements {
        let text = ptx(&format!(
            "kernel k(x: read {element}[], y: output {element}[len(x)], width: u32) workgroup(32) {{
                shared staged: {element}[32 * {count}];
                for row in 0..width {{
                    for e in 0..{count} {{ staged[lid.x * {count} + e] = x[row * width + lid.x * {count} + e]; }}
                    barrier();
                    for e in 0..{count} {{ y[(row * 32 + lid.x + 1) * {count} - 1 - e] = staged[(31 - lid.x) * {count} + e]; }}
                    barrier();
                }}
            }}"
        ));
        for access in ["ld.global.nc", "st.shared", "ld.shared", "st.global"] {
            assert!(text.contains(&format!("{access}.{wide} ")), "no {access}.{wide} in {text}");
        }
    }
}

#[test]
fn private_arrays_take_local_memory_only_if_long_and_at_any_index() {
    let bodies = [
        ("for r in 0..n { for i in 0..32 { own[i] = own[(i + 1) % 32] + x[r * 32 + i]; } }", false),
        ("for i in 0..32 { if x[i] == n { break; } for j in 0..i { own[j] += x[i]; } }", false),
        ("var apart = 16; while apart > 0 { own[apart] = own[apart * 2 - 1] + n; apart /= 2; }", false),
        ("var few: u32[4]; few[n] = 1; own[1] = few[x[0]];", false),
        ("stir(own, n); stir(own, x[0]);", false),
        ("own[n] = 1;", true),
    ];
    for (body, is_local) in bodies {
        let text = ptx(&format!(
            "fn stir(state: read_write u32[], by: u32) {{
                var large: u32[200];
                for i in 0..32 {{ large[i] = state[31 - i] + by; }}
                for i in 0..32 {{ state[i] = large[i] * by; }}
            }}
            kernel k(x: read u32[], out: output u32[1], n: u32) workgroup(1) {{
                var own: u32[32];
                {body}
                out[0] = own[1];
            }}"
        ));
        assert_eq!(text.contains(".local"), is_local, "{body}: {text}");
    }
}
