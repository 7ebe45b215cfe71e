//! Data files for buffers of vectors.

use crate::support::Folder;

const EIGHT: &str = "a = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]\n";

#[test]
fn every_format_has_the_parts_in_a_row_and_arrays_a_row_for_each_vector() {
    let folder = Folder::echoing("f32x4");
    for name in ["a.npy", "a.npz", "a.safetensors", "a.json", "a.bin", "a.csv"] {
        folder.run(&format!("--in a=1,2,3,4,5,6,7,8 --out a={name}")).ok();
        assert_eq!(folder.run(&format!("--in a=@{name}")).ok(), EIGHT);
    }
    let text = |name| String::from_utf8_lossy(&folder.read(name)).replace(' ', "");
    assert!(text("a.npy").contains("'<f4'") && text("a.npy").contains("'shape':(2,4"), "{}", text("a.npy"));
    assert!(text("a.safetensors").contains(r#""dtype":"F32","shape":[2,4]"#));
    folder.write("rows.csv", "x,y,z,mass\n1,2,3,4\n5,6,7,8\n");
    folder.write("rows.json", "[[1, 2, 3, 4], [5, 6, 7, 8]]");
    folder.write("ragged.txt", "1 2 3\n4 5 6\n7 8\n");
    for name in ["rows.csv", "rows.json", "ragged.txt"] {
        assert_eq!(folder.run(&format!("--in a=@{name}")).ok(), EIGHT);
    }
}

#[test]
fn numbers_that_make_no_whole_vectors_are_refused() {
    let folder = Folder::echoing("f32x4");
    folder.run("--in a=1,2,3,4,5,6").refused(1, "in `a`: each `f32x4` takes 4 numbers, and 6 leaves 2 over");
    folder.write("a.bin", [0; 24]);
    folder.run("--in a=@a.bin").refused(1, "24 bytes are not a whole number of `f32x4` elements of 16 bytes");

    // Four points of three numbers are not three vectors.
    folder.write("points.csv", "1,2,3\n".repeat(4));
    folder.write("points.json", format!("{:?}", [[1, 2, 3]; 4]));
    for name in ["points.csv", "points.json"] {
        folder
            .run(&format!("--in a=@{name}"))
            .refused(1, "the rows have 3 numbers, and each `f32x4` takes 4");
    }
    folder.write("pairs.lane", "kernel pairs(a: output f32x2[2]) workgroup(1) {}");
    for name in ["pairs.npy", "pairs.npz", "pairs.safetensors"] {
        folder.twinlane(&format!("run pairs.lane --backend reference --out a={name}")).ok();
        folder.run(&format!("--in a=@{name}")).refused(1, "the rows have 2 numbers");
    }
}
