//! Subgroups and workgroups on the reference.

use twinlane_runtime::Error;

use crate::{BULK, in_every_order, out, reference};

#[test]
fn subgroups_meet_on_their_own_while_others_have_left_or_gone_elsewhere() {
    let text = format!(
        "fn total(v: u32) -> u32 {{ {BULK} return subgroup_add(v); }}
        kernel k(out: output u32[14]) workgroup(14) {{
            if subgroup_id == 0 {{ return; }}
            var v = lid.x;
            if subgroup_id == 2 {{
                v = total(v);
            }} else {{
                for round in 0..subgroup_id {{ v = subgroup_inclusive_add(v); }}
                v += total(1000);
            }}
            out[gid.x] = v + num_subgroups * 10000;
        }}"
    );
    let expected = [0, 0, 0, 0, 44004, 44009, 44015, 44022, 40038, 40038, 40038, 40038, 42012, 42049];
    for backend in in_every_order() {
        assert_eq!(out(&backend.with_subgroup_size(4).unwrap(), &text).unwrap(), expected);
    }
}

#[test]
fn subgroups_that_went_apart_are_together_at_the_next_barrier() {
    let text = "kernel k(out: output u32[12]) workgroup(12) subgroup(4) {
        shared sums: u32[3];
        var v = 1;
        for round in 0..subgroup_id { v = subgroup_add(v); }
        sums[subgroup_id] = v;
        barrier();
        out[gid.x] = sums[2 - subgroup_id] + workgroup_add(v) * 100 + subgroup_size * 10000;
    }";
    let expected = [48416, 48404, 48401].map(|value| [value; 4]).concat();
    for backend in in_every_order() {
        // The kernel's own size holds over the setting.
        assert_eq!(out(&backend.with_subgroup_size(64).unwrap(), text).unwrap(), expected);
    }
}

#[test]
fn a_subgroup_may_wait_in_a_loop_for_a_later_one() {
    let text = "kernel k(out: output u32[1]) workgroup(8) subgroup(4) {
        if subgroup_id == 0 { while subgroup_any(atomic_add(out[0], 0) == 0) {} }
        atomic_add(out[0], 1);
    }";
    assert_eq!(out(&reference().with_step_budget(1000), text).unwrap(), [8]);
}

#[test]
fn group_operations_order_no_memory() {
    for operation in ["workgroup_add(1)", "workgroup_exclusive_add(1)", "subgroup_shuffle_xor(1, 1)"] {
        let text = format!(
            "kernel k(out: output u32[2]) workgroup(2) {{
                shared s: u32[2];
                s[lid.x] = 7;
                out[gid.x] = {operation} + s[1 - lid.x];
            }}"
        );
        let outcome = out(&reference().with_race_detection(true), &text);
        assert!(matches!(outcome, Err(Error::Race { .. })), "{operation}: {outcome:?}");
    }
}
