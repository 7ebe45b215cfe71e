//! The race detector, against the language's rule.

use twinlane_ir::Program;
use twinlane_runtime::{Access, AccessKind, Backend, Error, ReferenceBackend, Repeat, Sequence, Step};

use crate::{Random, bytes, parse, plain, reference};

/// In turn, and under a few schedules.
fn detectors() -> impl Iterator<Item = ReferenceBackend> {
    let detector = reference().with_race_detection(true);
    [detector.clone()].into_iter().chain((0..6).map(move |seed| detector.clone().with_schedule(seed)))
}

/// Two workgroups of four.
fn kernel(body: &str) -> Program {
    parse(&format!(
        "kernel k(a: output u32[8], b: output u32[8], p: output u8[8], f: output f32[1]) workgroup(4) {{
            shared s: u32[4];
            {body}
        }}"
    ))
}

#[track_caller]
fn race(outcome: Result<impl std::fmt::Debug, Error>) -> [Access; 2] {
    match outcome {
        Err(Error::Race { first, second, .. }) => [*first, *second],
        other => panic!("no race: {other:?}"),
    }
}

#[test]
fn each_kind_of_race_is_found_in_any_order() {
    // Each has just one pair that races: on this element, between these two invocations.
    let cases = [
        ("if gid.x < 2 { a[5] = gid.x; }", "a[5]", [0, 1]),
        ("if gid.x == 0 { b[0] = a[1]; } if gid.x == 3 { a[1] = 7; }", "a[1]", [0, 3]),
        ("if gid.x == 3 { b[0] = a[1]; } if gid.x == 0 { a[1] = 7; }", "a[1]", [0, 3]),
        ("if gid.x == 5 { b[0] = s[2]; } if gid.x == 6 { s[2] = 1; }", "s[2]", [5, 6]),
        // A store races with a load even if it changes nothing.
        ("if gid.x == 0 { b[0] = a[1]; } if gid.x == 1 { a[1] = 0; }", "a[1]", [0, 1]),
        // The writer is one of several readers.
        ("if gid.x < 2 { b[gid.x] = a[0]; } if gid.x == 1 { a[0] = 1; }", "a[0]", [0, 1]),
        ("if gid.x < 2 { b[gid.x] = a[0]; } if gid.x == 0 { a[0] = 1; }", "a[0]", [0, 1]),
        // Two stores of one value, and then an overwrite or a load.
        ("if gid.x < 2 { a[0] = 1; } if gid.x == 1 { a[0] = 2; }", "a[0]", [0, 1]),
        ("if gid.x < 2 { a[0] = 1; } if gid.x == 1 { b[0] = a[0]; }", "a[0]", [0, 1]),
        ("if gid.x == 0 { a[0] = 1; } if gid.x < 2 { a[0] = 2; }", "a[0]", [0, 1]),
        // A barrier orders only its own workgroup.
        ("if gid.x == 0 { b[0] = a[0]; } barrier(); barrier(); if gid.x == 4 { a[0] = 1; }", "a[0]", [0, 4]),
        ("if lid.x == 0 { b[gid.x] = a[0]; } barrier(); if gid.x == 5 { a[0] = 1; }", "a[0]", [0, 5]),
        ("if gid.x == 0 { a[0] = 1; } barrier(); if lid.x == 0 { a[0] = 2; }", "a[0]", [0, 4]),
        (
            "if gid.x == 0 { a[0] = 1; } let u = uniform_load(s[0]); if gid.x == 4 { b[0] = a[0]; }",
            "a[0]",
            [0, 4],
        ),
        (
            "if gid.x == 0 { s[0] = 1; } let t = subgroup_add(1); if gid.x == 1 { b[0] = s[0]; }",
            "s[0]",
            [0, 1],
        ),
        ("grid_barrier(); if gid.x == 2 || gid.x == 7 { a[3] += 1; }", "a[3]", [2, 7]),
        ("if gid.x < 2 { p[1] = gid.x; }", "p[1]", [0, 1]),
        ("if gid.x < 2 { f[0] = select(gid.x == 0, 0.0, -0.0); }", "f[0]", [0, 1]),
        ("atomic_add(b[0], 1); if gid.x < 2 { a[0] = gid.x; }", "a[0]", [0, 1]),
    ];
    for (body, element, pair) in cases {
        println!("{body}");
        for backend in detectors() {
            let accesses = race(backend.dispatch(&kernel(body), &[], &plain()));
            let mut found = accesses.map(|it| (it.gid[0], format!("{}[{}]", it.array, it.index)));
            found.sort();
            assert_eq!(found, pair.map(|gid| (gid, element.to_string())));
        }
        assert!(reference().dispatch(&kernel(body), &[], &plain()).is_ok());
    }
}

#[test]
fn what_does_not_race_gives_its_result() {
    let bodies = [
        "a[gid.x] = 1; a[gid.x] += gid.x; b[gid.x] = a[gid.x];",
        "b[gid.x] = a[0] + s[0];",
        "a[0] = 7; s[0] = 7; a[0] = 7;",
        // What counts is the value that the element takes.
        "p[0] = 256 * gid.x + 1;",
        "p[gid.x] = gid.x; p[gid.x] += 1;",
        "a[8] = gid.x; s[4] = gid.x; b[gid.x] = a[8] + s[4];",
        "s[lid.x] = gid.x; barrier(); b[gid.x] = s[3 - lid.x]; barrier(); s[lid.x] = 0;",
        "a[gid.x] = gid.x; barrier(); b[gid.x] = a[gid.x ^ 3];",
        "if lid.x == 1 { s[0] = gid.x; } b[gid.x] = uniform_load(s[0]); if lid.x == 2 { s[0] = 9; }",
        "a[gid.x] = gid.x; grid_barrier(); b[gid.x] = a[7 - gid.x]; grid_barrier(); a[gid.x] = 0;",
        "a[gid.x] = gid.x; all_gather(a, b); a[7 - gid.x] = b[gid.x];",
        "let seen = a[0]; a[1] = gid.x * 0; atomic_add(a[0], 1); s[0] = gid.x; if false { atomic_or(s[1], 1); }",
        "var own: u32[1]; own[0] = gid.x; b[gid.x] = own[0];",
        "if gid.x == 0 { a[0] = 1; } b[gid.x] = u32(gid.x == 0 && a[0] == 1);",
    ];
    for body in bodies {
        let expected = reference().dispatch(&kernel(body), &[], &plain()).unwrap();
        for backend in detectors() {
            let results = backend.dispatch(&kernel(body), &[], &plain());
            assert_eq!(results.unwrap_or_else(|error| panic!("{body}: {error}")), expected, "{body}");
        }
    }
}

const RACY: &str = r#"kernel k(a: output u32[4]) workgroup(1, 2) threads(1, 4) {
    region "outer" { region "inner" {
        if gid.y == 1 { a[0] = 1 + a[2]; }
    } }
    if gid.y == 2 { a[2] = 5; }
}"#;

#[test]
fn a_report_has_both_accesses() {
    let program = Program::parse("racy.lane", RACY).unwrap();
    let error = reference().with_race_detection(true).dispatch(&program, &[], &plain()).unwrap_err();
    let expected = r#"a race on a[2]: no barrier orders these accesses
  gid (0, 1, 0) of workgroup (0, 0, 0) loads a[2] at racy.lane:3:36 `a[0] = 1 + a[2]` in region "outer" > "inner"
  gid (0, 2, 0) of workgroup (0, 1, 0) stores a[2] at racy.lane:5:21 `a[2] = 5`"#;
    assert_eq!(error.to_string(), expected);
}

#[test]
fn an_equal_program_from_another_file_is_reported_with_its_own_places() {
    let backend = reference().with_race_detection(true);
    for (name, gap, expected) in [("one.lane", "", "one.lane:5:21"), ("two.lane", "\n\n", "two.lane:7:21")] {
        let program = Program::parse(name, &format!("{gap}{RACY}")).unwrap();
        let buffer = backend.allocate(16).unwrap();
        let dispatched = race(backend.dispatch(&program, &[], &plain()));
        let stepped = race(backend.run(&Sequence::new().step(Step::launch(&program, [&buffer]))));
        assert_eq!(dispatched[1].site.position.as_deref(), Some(expected));
        assert_eq!(dispatched, stepped);
    }
}

#[test]
fn a_built_program_is_reported_by_its_rust_calls() {
    let line = line!() + 3;
    let program = Program::build("k", [2, 1, 1], |k| {
        let out = k.output::<u32>("out", 2);
        k.region("fill", || out.store(0, k.gid_x()));
    });
    for access in race(reference().with_race_detection(true).dispatch(&program, &[], &plain())) {
        assert!(
            access.site.position.as_deref().unwrap().starts_with(&format!("{}:{line}:", file!())),
            "{access}"
        );
        assert_eq!((&*access.site.statement, access.site.regions), ("out[0] = gid.x", vec!["fill".into()]));
    }
}

#[test]
fn launches_are_ordered_and_each_is_watched() {
    let backend = reference().with_race_detection(true);
    // Each launch has another writer, until they all write.
    let program = parse(
        "kernel k(a: read_write u32[], limit: u32) workgroup(4) {
            let turn = a[0];
            barrier();
            if gid.x == turn % 4 { a[0] = turn + 1; } else if turn == limit { a[0] = 0; }
        }",
    );
    let buffer = backend.allocate(4).unwrap();
    let rounds = |limit: u32| {
        let step = Step::launch(&program, [&buffer]).with_param("limit", limit);
        backend.run(&Sequence::new().upload(&buffer, &[0u32]).repeat(Repeat::times(6, [step])).read(&buffer))
    };
    assert_eq!(rounds(9).unwrap().into_reads(), [bytes(&[6])]);
    assert_eq!(race(rounds(5)).map(|access| access.kind), [AccessKind::Store; 2]);
}

/// An access as the rule sees it. `stored` is `None` for a load.
#[derive(Clone, Copy, Debug)]
struct Known {
    phase: u32,
    interval: u32,
    gid: u32,
    is_shared: bool,
    index: u32,
    stored: Option<u32>,
}

const WIDTH: u32 = 3;

fn races(a: &Known, b: &Known) -> bool {
    let together = a.gid / WIDTH == b.gid / WIDTH;
    let one_element =
        a.is_shared == b.is_shared && a.index == b.index && a.index < 2 && (together || !a.is_shared);
    let conflict = match (a.stored, b.stored) {
        (None, None) => false,
        (Some(x), Some(y)) => x != y,
        _ => true,
    };
    let ordered = a.gid == b.gid || a.phase != b.phase || (together && a.interval != b.interval);
    one_element && conflict && !ordered
}

#[test]
fn the_detector_agrees_with_a_check_of_all_pairs() {
    // Each invocation makes those accesses of the list that are its own, in each interval of each phase.
    let phase = |phase: u32| {
        format!(
            "for interval in 0..3 {{
                for i in 0..len(list) step 7 {{
                    if list[i] != {phase} || list[i + 1] != interval || list[i + 2] != gid.x {{ continue; }}
                    let index = list[i + 4];
                    if list[i + 5] == 0 {{
                        if list[i + 3] == 0 {{ let x = a[index]; }} else {{ let x = s{phase}[index]; }}
                    }} else if list[i + 3] == 0 {{ a[index] = list[i + 6]; }} else {{ s{phase}[index] = list[i + 6]; }}
                }}
                barrier();
            }}"
        )
    };
    let program = parse(&format!(
        "kernel k(list: read u32[], a: output u32[2]) workgroup({WIDTH}) threads(9) {{
            shared s0: u32[2]; shared s1: u32[2]; {} grid_barrier(); {}
        }}",
        phase(0),
        phase(1)
    ));
    let (mut random, backends, mut racy) = (Random(6), Vec::from_iter(detectors()), 0);
    for case in 0..6000 {
        // Each case narrows the choices in its own way, so that long lists with no race are common.
        let limits = [2, 3, 9, 2, 3, 3, 3].map(|most| 1 + random.below(most));
        let count = 2 + random.below(9);
        let rows = Vec::from_iter((0..count).map(|_| limits.map(|limit| random.below(limit))));
        let known = Vec::from_iter(rows.iter().map(|&[phase, interval, gid, space, index, kind, value]| {
            Known { phase, interval, gid, is_shared: space == 1, index, stored: (kind > 0).then_some(value) }
        }));
        let pairs = Vec::from_iter(
            known.iter().flat_map(|a| known.iter().map(move |b| (a, b))).filter(|(a, b)| races(a, b)),
        );

        let outcome =
            backends[case % backends.len()].dispatch(&program, &[bytes(rows.as_flattened())], &plain());
        if pairs.is_empty() {
            assert!(outcome.is_ok(), "{known:?}: {outcome:?}");
            continue;
        }
        racy += 1;
        let [first, second] = race(outcome);
        let is = |known: &Known, access: &Access| {
            let array = if known.is_shared { format!("s{}", known.phase) } else { "a".into() };
            (known.gid, array, known.index, known.stored.is_some())
                == (access.gid[0], access.array.clone(), access.index, access.kind == AccessKind::Store)
        };
        assert!(pairs.iter().any(|(a, b)| is(a, &first) && is(b, &second)), "{known:?}: {first}, {second}");
    }
    assert!((1000..5000).contains(&racy), "{racy} of the cases race");
}
