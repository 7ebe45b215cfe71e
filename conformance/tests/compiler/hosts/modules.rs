//! One text with several kernels, for the hosts of WGSL. They also have vectors, a table and an assertion with values.

use twinlane::{Dialect, Options, Target, compile_all, module_manifest};

use super::Job;

const KERNELS: [&str; 2] = [
    "kernel scale(x: read_write u32x4[], by: u32) workgroup(4) { x[gid.x] *= by; }",
    r#"kernel look_up(x: read_write u32[], by: u32) workgroup(4) {
        const PRIMES: u32[4] = [2, 3, 5, 7];
        let at = x[gid.x];
        assert(at < 4, "{{{}}} is past {} by {}", at, -1i64, 0.5);
        x[gid.x] = PRIMES[at] + by;
    }"#,
];

/// `host` runs the kernel of a name, and gives the results or the message of its refusal.
pub fn check(dialect: Dialect, mut host: impl FnMut(&Job<'_>, Option<&str>) -> Result<Vec<Vec<u8>>, String>) {
    let programs = KERNELS.map(|text| text.parse().unwrap());
    let kernels = compile_all(&programs, Target::Wgsl(dialect), &Options::default()).unwrap();
    let (text, manifest) = (kernels[0].text(), &module_manifest(&kernels));
    let bytes = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let mut run = |name, x: &[u32]| {
        host(&Job { text, manifest, inputs: vec![&bytes(x)], params: vec![&bytes(&[10])], grid: None }, name)
    };
    assert_eq!(run(Some("scale"), &[3, 0, 2, 1]), Ok(vec![bytes(&[30, 0, 20, 10])]));
    assert_eq!(run(Some("scale"), &[]), Ok(vec![vec![]]));
    assert_eq!(run(Some("look_up"), &[3, 0, 2]), Ok(vec![bytes(&[17, 12, 15])]));
    for (name, x, words) in [
        (Some("scale"), &[1, 2, 3][..], "whole"),
        (Some("look_up"), &[1, 9], "{9} is past -1 by 0.5"),
        (Some("absent"), &[], r#"["scale","look_up"]"#),
        (None, &[], r#"["scale","look_up"]"#),
    ] {
        let message = run(name, x).unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}
