//! Data files, in and out.

use std::io::{Cursor, Read, Write};

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use zip::ZipArchive;

use crate::support::{Folder, sample};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A version 1.0 file, as NumPy's description of the format lays it out.
fn npy(descr: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

#[test]
fn every_type_goes_through_every_kind_of_file() {
    let rows: [(_, _, _, &[u8], &[u8]); 13] = [
        ("bool", "true", "|b1", &[1, 0, 0, 0], &[1]),
        ("u8", "255", "|u1", &[0xff], &[]),
        ("i8", "-2", "|i1", &[0xfe], &[]),
        ("u16", "258", "<u2", &[2, 1], &[]),
        ("i16", "-2", "<i2", &[0xfe, 0xff], &[]),
        ("u32", "258", "<u4", &258u32.to_le_bytes(), &[]),
        ("i32", "-2", "<i4", &(-2i32).to_le_bytes(), &[]),
        ("u64", "18446744073709551614", "<u8", &(u64::MAX - 1).to_le_bytes(), &[]),
        ("i64", "-2", "<i8", &(-2i64).to_le_bytes(), &[]),
        ("f16", "1.5", "<f2", &[0, 0x3e], &[]),
        ("bf16", "1.5", "<f4", &[0xc0, 0x3f], &1.5f32.to_le_bytes()),
        ("f32", "0.1", "<f4", &0.1f32.to_le_bytes(), &[]),
        ("f64", "0.1", "<f8", &0.1f64.to_le_bytes(), &[]),
    ];
    for (ty, value, descr, raw, in_npy) in rows {
        let in_npy = if in_npy.is_empty() { raw } else { in_npy };
        let folder = Folder::echoing(ty);
        let plain = ["bin", "npy", "npz", "safetensors", "json", "csv", "txt"].map(|end| format!("a.{end}"));
        let names = [plain.clone(), plain.clone().map(|name| name + ".gz")].concat();
        let outputs: String = names.iter().map(|name| format!(" --out a={name}")).collect();
        assert_eq!(folder.run(&format!("--in a={value};{value} {outputs}")).ok(), "");
        for name in plain {
            let mut unpacked = Vec::new();
            GzDecoder::new(&folder.read(&format!("{name}.gz"))[..]).read_to_end(&mut unpacked).unwrap();
            assert_eq!(unpacked, folder.read(&name), "{name}");
        }
        assert_eq!(folder.read("a.bin"), raw.repeat(2), "{ty}");
        let written = folder.read("a.npy");
        let (header, data) = written.split_at(10 + usize::from(written[8]));
        assert!(String::from_utf8_lossy(header).contains(&format!("'{descr}'")), "{ty}");
        assert_eq!(data, in_npy.repeat(2), "{ty}");

        let reversed: Vec<u8> = in_npy.iter().rev().copied().collect();
        folder.write(
            "big.NPY",
            npy(&format!("'{}'", descr.replace('<', ">")), false, "(2,)", &reversed.repeat(2)),
        );
        for file in names.iter().map(String::as_str).chain(["big.NPY"]) {
            let printed = folder.run(&format!("--in a=@{file}")).ok();
            assert_eq!(printed, format!("a = [{value}, {value}]\n"), "{file}");
        }
    }
}

#[test]
fn an_array_of_any_shape_is_read_by_rows() {
    let rows: [(bool, &str, &[u8]); 4] = [
        (false, "(2, 2)", &[1, 2, 3, 4]),
        (true, "(1, 2)", &[1, 2]),
        (false, "()", &[1]),
        (false, "(0,)", &[]),
    ];
    for (is_fortran, shape, data) in rows {
        let folder = Folder::echoing("u8");
        folder.write("a.npy", npy("'|u1'", is_fortran, shape, data));
        assert_eq!(folder.run("--in a=@a.npy").ok(), format!("a = {data:?}\n"));
    }
}

#[test]
fn each_version_of_npy_is_read_also_from_standard_input() {
    let first = npy("'>u2'", false, "(1, 2)", &[1, 2, 0, 3]);
    // Versions 2 and 3 give the header's length in four bytes.
    let later = |version| [&first[..6], &[version, 0, 0x76, 0, 0, 0], &first[10..]].concat();
    for file in [later(2), later(3), first.clone()] {
        let run = Folder::echoing("u16").piped("run k.lane --backend reference --in a=@-", file);
        assert_eq!(run.ok(), "a = [258, 3]\n");
    }
}

#[test]
fn a_file_that_does_not_hold_the_type_is_refused() {
    let rows = [
        ("a.npy", npy("'<c8'", false, "(1,)", &[0; 8]), "'<c8'"),
        ("a.npy", npy("'|O'", false, "(1,)", &[0; 8]), "'|O'"),
        ("a.npy", npy("[('x', '<u4')]", false, "(1,)", &[0; 4]), "records"),
        ("a.npy", npy("'<u4'", false, "(2,)", &[0; 7]), "promises 2 elements"),
        ("a.npy", npy("'<u4'", false, "(1,)", &[0; 8]), "more bytes follow"),
        ("a.npy", npy("'<u4'", false, "(4294967296, 4294967296)", &[]), "too large"),
        ("a.npy", npy("'<u4'", false, "(1,)", &[])[..20].to_vec(), "cut short"),
        ("a.npy", b"1, 2".to_vec(), "not a NumPy file"),
        ("a.bin", npy("'<u4'", false, "(1,)", &[0; 4]), "must end in .npy"),
        ("a.npz", sample("two.npz")[..300].to_vec(), "damaged, cut short"),
        ("a.npz", b"<html>".to_vec(), "no .npz file"),
        ("a.safetensors", sample("two.safetensors")[..200].to_vec(), "damaged or cut short"),
        ("a.gz", gzip(b"1 2 3")[..20].to_vec(), "gzip data is damaged or cut short"),
        ("a.gz", gzip(&gzip(b"1")), "gzip within gzip"),
        ("a.json", b"[1,\n null]".to_vec(), "a.json:2:2: a value is missing"),
        ("a.json", b"{\"a\": [1, 2}".to_vec(), "not valid JSON"),
        ("a.json", b"{\"b\": [1], \"c\": [2]}".to_vec(), "the file has `b`, `c`"),
        ("a.txt", b"{\"a\": [\n1,\n2,".to_vec(), "not valid JSON"),
        ("a.bin", vec![0; 5], "5 bytes"),
        ("a.dat", vec![0xfa; 4], "expected a number"),
    ];
    let folder = Folder::echoing("u32");
    for (name, contents, words) in rows {
        folder.write(name, contents);
        folder.run(&format!("--in a=@{name}")).refused(1, words);
    }
}

#[test]
fn another_type_is_taken_when_each_value_converts_exactly() {
    let rows: [(_, &[u8], _, _); 14] = [
        ("<i8", &7i64.to_le_bytes(), "u8", Some("7")),
        ("<i8", &256i64.to_le_bytes(), "u8", None),
        ("<i4", &(-1i32).to_le_bytes(), "u32", None),
        ("<u8", &u64::MAX.to_le_bytes(), "f64", None),
        ("<i4", &16_777_216i32.to_le_bytes(), "f32", Some("16777216.0")),
        ("<i4", &16_777_217i32.to_le_bytes(), "f32", None),
        ("<f8", &0.5f64.to_le_bytes(), "f16", Some("0.5")),
        ("<f8", &0.1f64.to_le_bytes(), "f32", None),
        ("<f8", &1e300f64.to_le_bytes(), "f32", None),
        ("<f8", &f64::NAN.to_le_bytes(), "f32", Some("nan")),
        ("<f8", &f64::NAN.to_le_bytes(), "i32", None),
        ("<f4", &0.1f32.to_le_bytes(), "bf16", None),
        ("|b1", &[1], "f32", Some("1.0")),
        ("|u1", &[2], "bool", None),
    ];
    for (descr, data, ty, value) in rows {
        let folder = Folder::echoing(ty);
        folder.write("a.npy", npy(&format!("'{descr}'"), false, "(1,)", data));
        let run = folder.run("--in a=@a.npy");
        match value {
            Some(value) => assert_eq!(run.ok(), format!("a = [{value}]\n")),
            None => run.refused(1, &format!("no exact `{ty}`")),
        }
    }
}

#[test]
fn what_pythons_libraries_wrote_is_read_by_name_and_from_a_pipe() {
    let rows = [
        ("fortran.npy", "", Vec::from_iter((0..24u8).map(f32::from))),
        ("two.npz", "", vec![1., 2., 3., 4., 5., 6.]),
        ("two.npz", "--array b", vec![0.5]),
        ("deflated.npz", "", vec![1., 4., 2., 5., 3., 6.]),
        ("two.safetensors", "", vec![1., 2., 3., 4., 5., 6.]),
        ("two.safetensors", "--array a=b", vec![0.5]),
        ("frame.csv.gz", "", vec![1.5, 2.25]),
    ];
    let folder = Folder::echoing("f32");
    for (name, options, values) in rows {
        folder.write(name, sample(name));
        let named = folder.run(&format!("--in a=@{name} {options}"));
        let piped =
            folder.piped(&format!("run k.lane --backend reference --in a=@- {options}"), sample(name));
        assert_eq!([named.ok(), piped.ok()], [0, 1].map(|_| format!("a = {values:?}\n")), "{name}");
    }
    folder.run("--in a=@two.npz --array c").refused(1, "the file has `a`, `b`");
    folder.run("--in a=@fortran.npy --array a").refused(1, "no named arrays");
    folder.run("--in a=@two.npz --column 1").refused(1, "--column is for tables");
}

#[test]
fn json_is_read_as_programs_write_it() {
    let rows = [
        ("[[1,500],[2,250]]", "1.0, 500.0, 2.0, 250.0"),
        ("{\"b\": [0], \"a\": [1.5, \"-inf\"]}", "1.5, -inf"),
        ("[NaN, -Infinity]", "nan, -inf"),
        ("{\"w\":{\"0\":1.5,\"1\":2.25}}", "1.5, 2.25"),
        ("[{\"a\":1.5,\"b\":null},{\"a\":2.25,\"b\":\"x\"}]", "1.5, 2.25"),
    ];
    let folder = Folder::echoing("f32");
    for (text, list) in rows {
        folder.write("a.json", text);
        assert_eq!(folder.run("--in a=@a.json").ok(), format!("a = [{list}]\n"));
    }
}

#[test]
fn one_number_a_line_opens_under_any_name_that_once_got_text() {
    let folder = Folder::echoing("f32");
    for name in ["a.json", "a.csv", "a.npz", "a.safetensors", "a.gz", "a.npy.gz", "a.bin.gz"] {
        for (text, list) in [("nan\n1.125\n-inf\n", "nan, 1.125, -inf"), ("", "")] {
            folder.write(name, text);
            assert_eq!(folder.run(&format!("--in a=@{name}")).ok(), format!("a = [{list}]\n"), "{name}");
        }
    }
}

#[test]
fn results_share_a_file_that_names_them() {
    let folder = Folder::with("kernel k(a: read_write u8[], b: read_write f32[]) workgroup(1) {}");
    let outputs = ["json", "npz", "safetensors"].map(|end| format!("--out a=r.{end} --out b=r.{end}"));
    folder.run(&format!("--in a=1,2 --in b=0.5 {} --out a=a.json", outputs.join(" "))).ok();
    let parsed = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap();
    assert_eq!(parsed(&folder.read("a.json")), json!([1, 2]));
    assert_eq!(parsed(&folder.read("r.json")), json!({"a": [1, 2], "b": [0.5]}));

    let archive = ZipArchive::new(Cursor::new(folder.read("r.npz"))).unwrap();
    assert_eq!(Vec::from_iter(archive.file_names()), ["a.npy", "b.npy"]);

    let tensors = folder.read("r.safetensors");
    let (header, data) = tensors[8..].split_at(usize::from(tensors[0]));
    assert_eq!(parsed(header)["a"], json!({"dtype": "U8", "shape": [2], "data_offsets": [4, 6]}));
    assert_eq!(data, [0, 0, 0, 0x3f, 1, 2]);

    for name in ["r.json", "r.npz", "r.safetensors"] {
        assert_eq!(folder.run(&format!("--in a=@{name} --in b=@{name}")).ok(), "a = [1, 2]\nb = [0.5]\n");
    }
    folder.run("--in a=1 --in b=1 --out a=r.csv --out b=r.csv").refused(1, "can share only");
}

#[test]
fn compressed_data_past_the_limit_is_refused() {
    let folder = Folder::echoing("u8");
    folder.write("a.bin.gz", gzip(&vec![0; 1 << 20]).repeat(1025));
    folder.run("--in a=@a.bin.gz").refused(1, "over 1 GiB");

    // The member's unpacked size is 24 bytes into its entry in the directory.
    let mut archive = sample("deflated.npz");
    let entry = archive.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    for (size, words) in [((1u32 << 30) + 1, "over 1 GiB"), (130, "promises 6 elements")] {
        archive[entry + 24..][..4].copy_from_slice(&size.to_le_bytes());
        folder.write("a.npz", &archive);
        folder.run("--in a=@a.npz").refused(1, words);
    }
}
