//! Vectors, their parts, and runs of elements.

use twinlane_ir::{AnyValue, Element, F16, Integer, Number, Val, ValueType};

use super::assert_builds;

const VECTORS: &str = "(v: read_write f32x4[], m: read_write u32[], x: f32) workgroup(4)";

#[test]
fn vectors_are_made_combined_and_taken_apart() {
    let text = "let a = v[0];
        v[1] = fma(a, f32x4(x), f32x4(1f32, 2f32, 3f32, 4f32)) * f32x4(0.5f32);
        v[2] = select(a < f32x4(0f32), f32x4(a.w, a.z, a.y, a.x), -a);
        store4(m, 1, popcount(u32x4(a)) << u32x4(0, 1, 2, 3) >> 1);
        m[0] = bitcast<u32>(f16x2(f32x2(dot(a, a), x)) + f16x2(1f16));
        store2(m, 2, load2(m, 4));
        m[9] = u32(dot4_i8(load4(m, 5).w, 3, -1i32));";
    assert_builds(VECTORS, text, |k| {
        let (v, m, x) = (k.read_write::<[f32; 4]>("v"), k.read_write::<u32>("m"), k.param::<f32>("x"));
        let a = v.load(0).named("a");
        v.store(1, a.fma(x.splat(), [1.0, 2.0, 3.0, 4.0]) * [0.5; 4]);
        v.store(2, a.lt([0.0; 4]).select_parts(k.vector([a.w(), a.z(), a.y(), a.x()]), -a));
        m.store4(1, a.cast::<[u32; 4]>().popcount() << k.constant([0u32, 1, 2, 3]) >> 1);
        m.store(0, (k.vector([a.dot(a), x]).cast::<[F16; 2]>() + [F16(1.0); 2]).bitcast());
        m.store2(2, m.load2(4));
        m.store(9, m.load4(5).w().dot4_i8(3, -1).cast());
    });
}

#[test]
fn a_part_is_assigned_at_the_index_that_it_was_given() {
    let text = "var a = f32x4(x); a.z = 1f32; let v1 = m[0]; m[0] = 5; v[v1].y = x; v[v1] = a;";
    assert_builds(VECTORS, text, |k| {
        let (v, m, x) = (k.read_write::<[f32; 4]>("v"), k.read_write::<u32>("m"), k.param::<f32>("x"));
        let a = k.var(x.splat::<4>()).named("a");
        a.part(2).set(1.0);
        let element = v.at(m.load(0));
        m.store(0, 5);
        element.part(1).set(x);
        element.set(a.get());
    });
}

#[test]
fn helpers_may_be_generic_over_scalars_or_over_vectors_too() {
    fn same<'k, T: Element>(a: twinlane_ir::Array<'k, T>, b: Val<'k, T::Value>) -> Val<'k, bool> {
        a.load(0).eq(b)
    }
    fn far<'k, T: Integer>(a: Val<'k, T>) -> Val<'k, T::Unsigned> {
        a.abs_diff(a >> a.clz())
    }
    fn widened<T: ValueType, U: Number>(a: Val<'_, T>) -> Val<'_, U> {
        a.cast()
    }
    fn square<T: AnyValue<Lane: Number>>(a: Val<'_, T>) -> Val<'_, T> {
        a * a
    }
    let text = "let v1 = v[0]; v[0] = v1 * v1; m[1] = u32(m[0] == abs_diff(gid.x, gid.x >> clz(gid.x))); var v2 = x * x;";
    assert_builds(VECTORS, text, |k| {
        let (v, m, x) = (k.read_write::<[f32; 4]>("v"), k.read_write::<u32>("m"), k.param::<f32>("x"));
        v.store(0, square(v.load(0)));
        m.store(1, widened(same(m, far(k.gid_x()))));
        k.var(square(x));
    });
}
