//! Functions on the reference: large ones that stay functions, and what is found within them.

use twinlane_runtime::{Error, Site};

use crate::{BULK, in_every_order, out, reference};

/// The text with its functions small, and then with those that have a `BULK` large.
fn both_sizes(text: &str) -> [String; 2] {
    [text.replace("BULK", ""), text.replace("BULK", BULK)]
}

/// The line of a site, and the function and line of each call.
fn chain(site: &Site) -> String {
    let line = |position: &Option<String>| position.as_ref().unwrap().split(':').nth(1).unwrap().to_owned();
    site.calls
        .iter()
        .fold(line(&site.position), |all, call| format!("{all} {}@{}", call.function, line(&call.position)))
}

#[test]
fn calls_keep_the_callers_values_and_pass_vectors_and_variables_both_ways() {
    let text = "fn step(v: u32x4, count: var u32, pair: var u32x2) -> u32x4 { BULK
        count += 1;
        if v.x == 0 { return v + 1; }
        pair = u32x2(pair.y, pair.x + v.w);
        return v * 2;
    }
    fn twice(v: u32x4, count: var u32, pair: var u32x2) -> u32x4 { BULK
        return step(step(v, count, pair), count, pair) + v;
    }
    kernel k(out: output u32[14]) workgroup(2) threads(2) {
        var count = 10;
        var pair = u32x2(5, 6);
        var v = u32x4(gid.x, 1, 2, 3);
        for round in 0..2 { v = twice(v, count, pair); }
        store4(out, gid.x * 7, v);
        store2(out, gid.x * 7 + 4, pair);
        out[gid.x * 7 + 6] = count;
    }";
    // Invocation 0 goes from (0, 1, 2, 3) to (2, 5, 8, 11), and from there on each round multiplies by 5.
    let expected = [10, 25, 40, 55, 17, 31, 14, 25, 25, 50, 75, 23, 42, 14];
    for text in both_sizes(text) {
        in_every_order().for_each(|backend| assert_eq!(out(&backend, &text).unwrap(), expected));
    }
}

#[test]
fn a_workgroup_meets_within_a_function_at_each_call() {
    let text = "fn reversed(tile: read_write u32[], v: u32) -> u32 { BULK
        var own: u32[2];
        own[0] += v;
        tile[lid.x] = own[0];
        barrier();
        let other = tile[len(tile) - 1 - lid.x];
        barrier();
        return other + workgroup_max(v);
    }
    kernel k(out: output u32[8]) workgroup(4) {
        shared tile: u32[4];
        let once = reversed(tile, gid.x);
        out[gid.x] = once * 100 + reversed(tile, once);
    }";
    for text in both_sizes(text) {
        for backend in in_every_order() {
            assert_eq!(out(&backend, &text).unwrap(), [609, 510, 411, 312, 1425, 1326, 1227, 1128]);
        }
    }
}

#[test]
fn findings_show_the_calls_whichever_functions_are_written_out() {
    let text = "fn put(a: read_write u32[], i: u32) { INNER
        a[i] = gid.x;
    }
    fn via(a: read_write u32[], i: u32) { OUTER
        put(a, i);
    }
    kernel k(out: output u32[2]) workgroup(2) {
        via(out, gid.x * 5);
        if gid.x == 1 { put(out, 0); }
    }";
    for inner in both_sizes(&text.replace("INNER", "BULK")) {
        for text in both_sizes(&inner.replace("OUTER", "BULK")) {
            let backend = reference().with_race_detection(true).with_out_of_bounds_list(true);
            let error = out(&backend, &text).unwrap_err();
            let Error::Race { first, second, .. } = &error else { panic!("{error}") };
            assert_eq!([chain(&first.site), chain(&second.site)], ["2 put@5 via@8", "2 put@9"]);
            let shown = "`a[i] = gid.x`, in `put` called at k.lane:5:9, in `via` called at k.lane:8:9\n";
            assert!(error.to_string().contains(shown), "{error}");
            assert_eq!(chain(&backend.take_out_of_bounds().entries[0].first.site), "2 put@5 via@8");
            let broken = out(&reference().with_promise_check(true), &text).unwrap_err();
            assert!(matches!(&broken, Error::BrokenPromise { site, .. } if chain(site) == "2 put@5 via@8"));
        }
    }
}

#[test]
fn a_finding_has_the_regions_of_the_call_that_led_to_it() {
    let text = r#"fn put(a: read_write u32[], i: u32) { BULK region "own" { a[i] = 1; } }
    kernel k(out: output u32[1]) workgroup(1) {
        region "first" { put(out, 0); }
        region "second" { put(out, 1); }
    }"#;
    for text in both_sizes(text) {
        let backend = reference().with_out_of_bounds_list(true);
        out(&backend, &text).unwrap();
        assert_eq!(backend.take_out_of_bounds().entries[0].first.site.regions, ["second", "own"]);
    }
}

#[test]
fn the_budget_names_the_endless_loop_on_either_side_of_a_call() {
    let text = "fn count(to: u32) -> u32 { BULK var n = 0;
        while n != to { n += 2; }
        return n;
    }
    kernel k(out: output u32[1]) workgroup(1) {
        while count(TO) < 100 { out[0] += 1; }
    }";
    for text in both_sizes(text) {
        for (to, line) in [("6", "k.lane:6:"), ("7", "k.lane:2:")] {
            let error = out(&reference().with_step_budget(1000), &text.replace("TO", to)).unwrap_err();
            assert!(error.to_string().contains(&format!("in the loop at {line}")), "{error}");
        }
    }
}

#[test]
fn the_budget_ends_a_tree_of_calls_that_has_no_loop() {
    let link = |n: u32| format!("fn f{}(x: u32) -> u32 {{ return f{n}(x) + f{n}(x + 1); }}\n", n + 1);
    let chain = format!("fn f0(x: u32) -> u32 {{ return x; }}\n{}", String::from_iter((0..50).map(link)));
    let calling =
        |name| format!("{chain}kernel k(out: output u32[1]) workgroup(1) {{ out[0] = {name}(0); }}");
    let backend = reference().with_step_budget(10_000);
    // Each leaf is the number of ones among 12 bits.
    assert_eq!(out(&backend, &calling("f12")).unwrap(), [12 << 11]);
    let error = out(&backend, &calling("f50")).unwrap_err();
    assert_eq!(error.message(), "the step budget of 10000 ran out in a call");
}
