//! Buffers whose elements are vectors.

use twinlane::prelude::*;
use twinlane::{Elements, Error};

use crate::{kernel, launch, on_every_kind_of_backend, once_on_every_backend, perform};

const TURN: &str = "kernel turn(x: read f32x4[], y: output f32x4[len(x) + 1]) workgroup(4) {
    let v = x[gid.x];
    y[gid.x] = f32x4(v.w, v.x, v.y, f32(len(x)));
}";

#[test]
fn a_dispatch_takes_and_gives_vectors_whole_or_as_their_parts() {
    let points = [[1.0f32, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]];
    let turned = [[4.0f32, 1.0, 2.0, 2.0], [8.0, 5.0, 6.0, 2.0], [0.0, 0.0, 0.0, 2.0]];
    once_on_every_backend(|backend, config| {
        let whole = backend.dispatch_typed(&kernel(TURN), &[&points], config).unwrap();
        assert_eq!(whole.get::<f32>("y").unwrap(), turned.concat());
        let parts = backend.dispatch_typed(&kernel(TURN), &[&points.concat()], config).unwrap();
        assert_eq!(parts.get::<[f32; 4]>("y").unwrap(), turned);
        let none = backend.dispatch_typed(&kernel(TURN), &[&[0.0f32; 0]], config).unwrap();
        assert_eq!(none.get::<[u32; 4]>("y").unwrap(), [[0; 4]]);
    });
}

#[test]
fn data_that_does_not_fit_a_vector_is_refused() {
    let (backend, config) = (ReferenceBackend::default(), DispatchConfig::default());
    let refusal = |ty: &str, input: &dyn Elements| {
        let program = kernel(&format!("kernel k(x: read_write {ty}[]) workgroup(1) {{}}"));
        backend.dispatch_typed(&program, &[input], &config).err()
    };
    assert_eq!(
        refusal("f32x4", &[1.0f32; 6]).unwrap().to_string(),
        "the input `x` must be a whole number of `f32x4` elements, of 16 bytes each, but has 1 element and 8 bytes \
         over (24 bytes)"
    );
    assert_eq!(
        refusal("f32x4", &[[1.0f32; 3]; 4]).unwrap().to_string(),
        "`x` holds `f32x4`, of 16 bytes each or 4 a part, but the Rust type has 12 bytes"
    );
    let mistyped: [(&str, &dyn Elements); 6] = [
        ("f32x4", &[1; 4]),
        ("f32x4", &[[1; 4]]),
        ("u32x2", &[[1.0f32; 2]]),
        ("f32x2", &[1.0f64]),
        ("f16x2", &[1.0f32]),
        ("f16x4", &[[1.0f32; 2]]),
    ];
    for (ty, input) in mistyped {
        assert!(matches!(refusal(ty, input), Some(Error::ElementType { .. })), "{ty}");
    }
    assert!(refusal("f16x2", &[[0x3c00u16; 2]]).is_none() && refusal("f16x4", &[0x3c00u16; 4]).is_none());
    assert_eq!(Value::from_le_bytes(DataType::F32x2, &[0; 8]), None);
}

#[test]
fn resident_parts_and_collectives_count_whole_vectors() {
    let text =
        "kernel k(x: read u32x4[], gathered: output u32x4[len(x)], sums: output u32x2[len(x)]) workgroup(4) {
        all_gather(x, gathered);
        let v = gathered[gid.x];
        sums[gid.x] = u32x2(v.x + v.y, v.z + v.w);
        all_reduce(sums, sum);
    }";
    on_every_kind_of_backend(|backend, config| {
        let arena = backend.upload(&[9u32; 160]).unwrap();
        let [x, gathered, sums] = [0..48, 256..304, 512..536].map(|bytes| arena.slice(bytes).unwrap());
        backend.write(&x, &[[1u32, 2, 3, 4], [5, 6, 7, 8], [10, 20, 30, 40]]).unwrap();
        perform(backend, [launch(text, [&x, &gathered, &sums], config)]);
        let around = arena.slice(512..544).unwrap();
        assert_eq!(backend.read::<[u32; 2]>(&around).unwrap(), [[3, 7], [11, 15], [30, 70], [9, 9]]);
        let ragged = launch(text, [&arena.slice(..40).unwrap(), &gathered, &sums], config);
        assert!(matches!(backend.run(&Sequence::new().step(ragged)), Err(Error::InputSize { .. })));
    });
}
