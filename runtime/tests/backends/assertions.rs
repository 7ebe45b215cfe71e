//! Assertions that carry values.

use twinlane::Error;
use twinlane::prelude::*;

use crate::{kernel, launch, on_every_backend, once_on_every_backend};

fn failure<T: std::fmt::Debug>(outcome: Result<T, Error>) -> (String, u32) {
    match outcome {
        Err(Error::Assertion { text, gid, .. }) => (text, gid[0]),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_text_has_the_values_of_the_invocation_that_it_names() {
    let text = r#"kernel k(out: output u32[200]) workgroup(64) {
        assert(gid.x < 1000, "never {}", 7u64);
        PRINT
        assert(gid.x < 70, "{{{}}} {} {} {} {}", gid.x, -i32(gid.x), f32(gid.x) * 0.5, i64(gid.x) << 33, gid.x > 0);
    }"#;
    on_every_backend(|backend, config| {
        for print in ["", r#"if gid.x == 1 { print("{}", gid.x); }"#] {
            let (text, x) = failure(backend.dispatch(&kernel(&text.replace("PRINT", print)), &[], config));
            assert!(x >= 70);
            assert_eq!(text, format!("{{{x}}} -{x} {:?} {} true", x as f32 * 0.5, i64::from(x) << 33));
            assert_eq!(
                backend.take_printed().unwrap().to_string(),
                if print.is_empty() { "" } else { "1\n" }
            );
        }
    });
}

#[test]
fn a_repeat_reports_its_first_failure_and_braces_alone_stay_text() {
    let counting =
        r#"kernel k(n: read_write u32[1]) workgroup(1) { n[0] += 1; assert(n[0] < 3, "round {}", n[0]); }"#;
    let bare = r#"kernel k(n: output u32[1]) workgroup(1) { assert(false, "{} {{"); }"#;
    once_on_every_backend(|backend, config| {
        let n = backend.allocate(4).unwrap();
        let rounds = Sequence::new().repeat(Repeat::times(6, [launch(counting, [&n], config)]));
        assert_eq!(failure(backend.run(&rounds)).0, "round 3");
        assert_eq!(failure(backend.dispatch(&kernel(bare), &[], config)).0, "{} {{");
    });
}
