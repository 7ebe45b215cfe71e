//! Products of tiles on the cooperative matrices of wgpu's adapters.

use twinlane_lower::{Compiled, Options, Plainly};
use twinlane_runtime::internal::{Form, Queue, wgpu_device};
use twinlane_runtime::{Backend, BackendExt, WgpuBackend, WgpuSettings};

use crate::wgpu::wgpu;
use crate::{Random, parse, plain};

const SIDE: usize = 32;

fn product(element: &str, depth: usize, header: &str, first: &str) -> String {
    format!(
        "kernel product(a: read u32[], b: read u32[], c: output f32[1024]) workgroup(64) {header} threads(64) {{
            {first}
            var sum: tile<f32, 32, 32> = 0;
            for base in 0..32 step {depth} {{
                let left = {element}(load_tile<32, {depth}>(a, 0, base, 32, 32));
                sum = mma(left, {element}(load_tile<{depth}, 32>(b, base, 0, 32, 32)), sum);
            }}
            store_tile(c, 0, 0, 32, 32, sum);
        }}"
    )
}

fn generated(backend: &WgpuBackend, text: &str) -> Compiled {
    let verified = twinlane_ir::internal::verify(&parse(text)).unwrap();
    wgpu_device(backend).generate(&verified, &Options::default(), Form::Plain).unwrap()
}

fn plainly(compiled: &Compiled) -> Option<Plainly> {
    let [product] = compiled.plan().tile_products[..] else { panic!("the kernel has one product") };
    product.plainly
}

/// lavapipe has matrices at its default width only.
fn lavapipe_with_matrices() -> Option<WgpuBackend> {
    let has_them = |backend: &WgpuBackend| {
        let capabilities = backend.capabilities();
        capabilities.device.contains("llvmpipe") && capabilities.device.contains("256 bits")
    };
    wgpu().filter(has_them)
}

#[test]
fn lavapipe_multiplies_on_its_matrices_unless_told_not_to() {
    let Some(backend) = lavapipe_with_matrices() else { return };
    let mut settings = WgpuSettings::default();
    settings.cooperative_matrices = false;
    let without = WgpuBackend::acquire_with(&settings).unwrap();
    let text = product("f16", 16, "floats(native)", "");

    let compiled = generated(&backend, &text);
    assert_eq!(plainly(&compiled), None);
    assert!(compiled.text().contains("coopMultiplyAdd(") && !compiled.text().contains("fma("));
    // The sum starts as zeros and stays in the matrices, so none is ever loaded.
    assert!(!compiled.text().contains("coopLoadT<coop_mat8x8<f32"), "{}", compiled.text());
    for feature in ["experimental-cooperative-matrix", "cooperative-matrix-8x8x8-f16-f32", "subgroup-size-8"]
    {
        assert!(compiled.manifest().contains(&format!("\"{feature}\"")), "{feature}");
    }
    let compiled = generated(&without, &text);
    assert_eq!(plainly(&compiled), Some(Plainly::NoUnits));
    assert!(!compiled.text().contains("coop") && !compiled.manifest().contains("cooperative"));

    let mut random = Random(7);
    let [a, b] = [(); 2].map(|()| random.words(SIDE * SIDE, 100));
    let element =
        |at: usize| (0..SIDE).map(|k| a[at / SIDE * SIDE + k] * b[k * SIDE + at % SIDE]).sum::<u32>();
    let expected = Vec::from_iter((0..SIDE * SIDE).map(|at| element(at) as f32));
    for backend in [backend, without] {
        let results = backend.dispatch_typed(&parse(&text), &[&a, &b], &plain()).unwrap();
        assert_eq!(results.get::<f32>("c").unwrap(), expected);
    }
}

#[test]
fn a_buffer_that_is_ordered_by_barriers_is_not_declared_coherent_beside_matrices() {
    let Some(backend) = lavapipe_with_matrices() else { return };
    let text = |element| product(element, 16, "floats(native)", "c[lid.x] = c[lid.x + 64] + 1;");
    assert!(generated(&backend, &text("f32")).text().contains("@coherent"));
    let compiled = generated(&backend, &text("f16"));
    assert!(plainly(&compiled).is_none() && !compiled.text().contains("@coherent"));
    let results =
        backend.dispatch_typed(&parse(&text("f16")), &[&[2u32; 1024], &[3u32; 1024]], &plain()).unwrap();
    assert_eq!(results.get::<f32>("c").unwrap(), [192.0; 1024]);
}

#[test]
fn the_plan_says_why_a_product_is_not_on_the_matrices() {
    let Some(backend) = lavapipe_with_matrices() else { return };
    let hog = "shared hog: u32[6000]; hog[lid.x] = 1;";
    for (text, reason) in [
        (product("f16", 16, "", ""), Plainly::ExactFloats),
        (product("f32", 16, "floats(native)", ""), Plainly::Element),
        (product("f16", 4, "floats(native)", ""), Plainly::Shape),
        (product("f16", 16, "subgroup(32) floats(native)", ""), Plainly::Subgroups),
        (product("f16", 16, "floats(native)", hog), Plainly::Memory),
    ] {
        let compiled = generated(&backend, &text);
        assert_eq!(plainly(&compiled), Some(reason));
        assert!(!compiled.text().contains("coop"), "{reason}");
    }
}
