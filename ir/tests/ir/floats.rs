//! The float modes, and the 16-bit floats, against the `half` crate and at every tie.

use half::{bf16, f16};
use twinlane_ir::internal::{Literal, Type};
use twinlane_ir::{Composition, DataType, Floats, Program};

fn with_header(clause: &str, output: &str) -> Program {
    format!("kernel k({output}: output f32[1]) workgroup(1) {clause} {{ {output}[0] = 1; }}").parse().unwrap()
}

#[test]
fn floats_are_exact_unless_the_header_says_otherwise() {
    let [plain, exact, native] = ["", "floats(exact)", "floats(native)"].map(|it| with_header(it, "floats"));
    assert_eq!([&plain, &native].map(Program::floats), [Floats::Exact, Floats::Native]);
    assert_eq!([plain.clone(), plain.with_floats(Floats::Native)], [exact, native]);
}

#[test]
fn a_composition_is_native_only_if_both_parts_are() {
    use Floats::{Exact, Native};
    for [host, guest, whole] in [[Native; 3], [Native, Exact, Exact], [Exact, Native, Exact]] {
        let (host, guest) = (with_header("", "a").with_floats(host), with_header("", "b").with_floats(guest));
        assert_eq!(host.compose(Composition::of(&guest)).unwrap().floats(), whole);
    }
}

fn stored_as_bf16(number: f32) -> u16 {
    let mut bytes = [0; 2];
    DataType::BF16.store(number.to_bits().into(), &mut bytes);
    u16::from_le_bytes(bytes)
}

/// Each pair of finite neighbours from zero up: the lower one's bits, and the tie between them.
fn f16_ties() -> impl Iterator<Item = (u64, f64)> {
    let value = |bits| f16::from_bits(bits).to_f64();
    (0..f16::MAX.to_bits()).map(move |low| (low.into(), (value(low) + value(low + 1)) / 2.0))
}

#[test]
fn every_f16_widens_and_comes_back() {
    for bits in 0..=u16::MAX {
        let (wide, expected) = (Type::F16.to_f64(bits.into()), f16::from_bits(bits));
        if expected.is_nan() {
            assert!(wide.is_nan() && f16::from_bits(Type::F16.round(wide) as u16).is_nan(), "{bits:#x}");
        } else {
            assert_eq!(wide.to_bits(), expected.to_f64().to_bits(), "{bits:#x}");
            assert_eq!(Type::F16.round(wide), bits.into());
        }
    }
}

#[test]
fn every_f16_tie_goes_to_even_and_its_neighbours_do_not() {
    for (low, tie) in f16_ties().chain([(0x7bff, 65520.0)]) {
        for (number, bits) in [(tie.next_down(), low), (tie, low + low % 2), (tie.next_up(), low + 1)] {
            assert_eq!(
                (Type::F16.round(number), Type::F16.round(-number)),
                (bits, bits | 0x8000),
                "{number}"
            );
        }
        // `half` is exact from an `f32`.
        for number in [(tie as f32).next_down(), tie as f32, (tie as f32).next_up()] {
            assert_eq!(Type::F16.round(number.into()), f16::from_f32(number).to_bits().into(), "{number}");
        }
    }
    assert_eq!([f64::MAX, 1e5, 5e-324].map(|number| Type::F16.round(number)), [0x7c00, 0x7c00, 0]);
}

#[test]
fn an_f16_literal_is_rounded_once() {
    let bits = |text: &str| Literal::parse(text).unwrap().fit(Type::F16).unwrap().bits;
    for (low, tie) in f16_ties() {
        // Both neighbours differ from the tie by less than an `f64` can show.
        let digits: u128 = format!("{tie:.30}").replace('.', "").parse().unwrap();
        for (digits, expected) in [(digits - 1, low), (digits, low + low % 2), (digits + 1, low + 1)] {
            assert_eq!(bits(&format!("{digits}e-30")), expected, "{digits}");
        }
    }
}

#[test]
fn every_bf16_loads_exactly_and_stores_round_to_even() {
    for bits in 0..=u16::MAX {
        let loaded = f32::from_bits(DataType::BF16.load(&bits.to_le_bytes()) as u32);
        let expected = bf16::from_bits(bits).to_f32();
        assert!(loaded.to_bits() == expected.to_bits() || loaded.is_nan() && expected.is_nan(), "{bits:#x}");
        for tail in [0, 1, 0x7fff, 0x8000, 0x8001, 0xffff] {
            let number = f32::from_bits(u32::from(bits) << 16 | tail);
            if number.is_nan() {
                assert!(bf16::from_bits(stored_as_bf16(number)).is_nan(), "{bits:#x}");
            } else {
                assert_eq!(stored_as_bf16(number), bf16::from_f32(number).to_bits(), "{number}");
            }
        }
    }
}
