//! What the CPU's code looks like. That it gives the right results is for the cases and the fuzzer to show.

use twinlane::{Options, cpu_text};

/// How each stage runs, and the lines of Cranelift's IR outside its cold blocks.
fn code(source: &str) -> (Vec<String>, Vec<String>) {
    let text = cpu_text(&source.parse().unwrap(), &Options::default()).unwrap();
    let stages = text.lines().filter_map(|line| line.strip_prefix("; stage ")?.split_once(": "));
    let ir = text.split("; machine code").next().unwrap();
    let hot = ir.split("\nblock").skip(1).filter(|block| !block.lines().next().unwrap().ends_with("cold:"));
    (stages.map(|it| it.1.to_owned()).collect(), hot.flat_map(str::lines).map(str::to_owned).collect())
}

fn count(lines: &[String], word: &str) -> usize {
    lines.iter().filter(|line| line.contains(word)).count()
}

fn element_wise(workgroup: u32, body: &str) -> String {
    format!(
        "kernel k(x: read f32[], y: output f32[len(x)], a: f32) workgroup({workgroup}) {{
            if gid.x < len(x) {{ {body} }}
        }}"
    )
}

#[test]
fn neighbours_move_as_vectors_with_no_mask_and_uniform_values_stay_scalar() {
    let (stages, hot) = code(&element_wise(64, "y[gid.x] = x[gid.x] * sqrt(a);"));
    assert_eq!(stages, ["gangs of 16"]);
    assert_eq!([count(&hot, "load.f32x4"), count(&hot, "fmul"), count(&hot, "sqrt")], [4, 4, 1]);
    assert_eq!(["insertlane", "extractlane", "bitselect"].map(|it| count(&hot, it)), [0; 3]);
}

#[test]
fn a_gang_divides_the_row() {
    let stages = [24, 12, 6].map(|width| code(&element_wise(width, "y[gid.x] = x[gid.x];")).0.remove(0));
    assert_eq!(stages, ["gangs of 8", "gangs of 4", "one invocation at a time"]);
}

#[test]
fn a_loop_with_barriers_is_written_once_as_its_stages() {
    let (stages, _) = code(twinlane_kernels::prefix_sum::LANE.split("\ntest ").next().unwrap());
    assert_eq!(stages, ["gangs of 16"; 4]);
}

#[test]
fn a_buffer_that_is_only_counted_into_is_updated_after_the_last_workgroup() {
    let atomics_in_a_row = |more: &str| {
        let source = format!(
            "kernel k(x: read_write u32[], bins: output u32[8]) workgroup(1) {{
                atomic_add(bins[x[gid.x] % 8], 1); atomic_sub(bins[0], 2); {more}
            }}"
        );
        count(&code(&source).1, "atomic_rmw")
    };
    assert_eq!([atomics_in_a_row(""), atomics_in_a_row("x[gid.x] = bins[1];")], [1, 2]);
}
