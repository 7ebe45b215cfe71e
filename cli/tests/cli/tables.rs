//! Tables as spreadsheets, pandas and people save them.

use crate::support::{Folder, Run, sample};

fn read(ty: &str, name: &str, contents: impl AsRef<[u8]>, options: &str) -> Run {
    let folder = Folder::echoing(ty);
    folder.write(name, contents);
    folder.run(&format!("--in a=@{name} {options}"))
}

#[test]
fn each_sample_gives_its_numbers_or_names_its_fault() {
    let read = |name, options| read("f32", name, sample(name), options);
    for name in ["header.csv", "title.csv", "pandas_index.csv", "decimal_comma.csv", "windows_1252.txt"] {
        assert_eq!(read(name, "").ok(), "a = [1.5, 2.25]\n", "{name}");
    }
    assert_eq!(read("thousands.csv", "").ok(), "a = [1500.5, 2250.25]\n");
    read("spaced_thousands.csv", "").refused(1, "one number, `1500`, or several, `1` and `500`");
    read("blank_cell.csv", "")
        .refused(1, "csv:2:5: a value is missing: the cell in column `weight` is blank");
    assert_eq!(read("blank_cell.csv", "--column price").ok(), "a = [1.5, 2.25]\n");
}

#[test]
fn each_way_to_save_a_table_gives_the_clean_tables_numbers() {
    let notations = [
        (",", ["1500.5", "-2", "3.25", "4000"]),
        (",", ["\"1,500.5\"", "-2", "3.25", "\"4,000\""]),
        (",", ["\"1500,5\"", "-2", "\"3,25\"", "4000"]),
        (";", ["1,500.5", "-2", "3.25", "4,000"]),
        (";", ["1500,5", "-2", "3,25", "4000"]),
        (";", ["1.500,5", "-2", "3,25", "4.000"]),
        (";", ["1 500,5", "-2", "3,25", "4 000"]),
        (";", ["1'500.5", "\u{2212}2", "3.25", "4'000"]),
        ("\t", ["1\u{a0}500,5", "-2", "3,25", "4\u{202f}000"]),
    ];
    let layouts = [
        "A_B\nC_D\n",
        "p_q\nA_B\nC_D",
        "\"p, in kg\"_\"q; r\"\r\nA_B\r\nC_D\r\n",
        "Weights, second run\n\np_q\nA_B\nC_D\n\n",
        "Weights, second run\np_q\nA_B\nC_D\n",
        "Report_\np_q\nA_B\nC_D\n",
        "#p_q\nA_B\nC_D\n",
        "_2020_2021\n0_A_B\n1_C_D\n",
        "Report 2024_\n_\np_q\nA_B\nC_D\n_\n",
        "_p_q\n0_A_B\n1_C_D\n",
        "_0_1\n0_A_B\n1_C_D\n",
        "\"\"_\"p\"_\"q\"\n\"1\"_A_B\n\"2\"_C_D\n",
        "sep=_\np_q_\nA_B_\nC_D_\n",
    ];
    for (separator, cells) in notations {
        for layout in layouts {
            let marks = ["A", "B", "C", "D"].into_iter().zip(cells);
            let text =
                marks.fold(layout.replace('_', separator), |text, (mark, cell)| text.replace(mark, cell));
            let run = read("f32", "a.csv", &text, "");
            assert_eq!(run.out, "a = [1500.5, -2.0, 3.25, 4000.0]\n", "{text:?}: {}", run.err);
        }
    }
}

#[test]
fn a_header_settles_what_a_comma_or_a_space_is() {
    let rows = [
        ("f32", "w\n1,5\n2,25", "1.5, 2.25"),
        ("f32", "p,q\n1,5\n2,25", "1.0, 5.0, 2.0, 25.0"),
        ("f32", "p|q\n1,5|2,25", "1.5, 2.25"),
        ("f32", "Title\n\"\"\nw\n1,5\n2,25", "1.5, 2.25"),
        ("u32", "w\n1,500\n2,250", "1500, 2250"),
        ("u32", "p;q\n1 500;2 250", "1500, 2250"),
        ("u32", "Total revenue\n1,500\n999", "1500, 999"),
        ("f32", "Unit price\n1,5\n2,25", "1.5, 2.25"),
        ("f32", "p q\n1,5 2,25", "1.5, 2.25"),
        ("f32", "p, q\n1,2.5", "1.0, 2.5"),
    ];
    for (ty, text, list) in rows {
        assert_eq!(read(ty, "a.csv", text, "").ok(), format!("a = [{list}]\n"), "{text}");
    }
}

#[test]
fn a_doubt_names_two_options_and_each_gives_its_reading() {
    let rows = [
        ("f32", "1,5\n2,25", ["1.5, 2.25", "1.0, 5.0, 2.0, 25.0"]),
        ("f32", "1,5\n2\n3,25", ["1.5, 2.0, 3.25", "1.0, 5.0, 2.0, 3.0, 25.0"]),
        ("f32", "1,500.5\n2,050.5", ["1500.5, 2050.5", "1.0, 500.5, 2.0, 50.5"]),
        ("f32", "1,500.5 2,250.5", ["1500.5, 2250.5", "1.0, 500.5, 2.0, 250.5"]),
        ("i32", "Total revenue\n1,500\n2,250", ["1500, 2250", "1, 500, 2, 250"]),
        ("i32", "total sales\n1 500\n2 250", ["1500, 2250", "1, 500, 2, 250"]),
        ("f32", "Gewicht, kg\n1,5\n2,25", ["1.5, 2.25", "1.0, 5.0, 2.0, 25.0"]),
        ("f32", "1 500;2 250", ["1500.0, 2250.0", "1.0, 500.0, 2.0, 250.0"]),
        ("f32", "w\n1,500", ["1500.0", "1.5"]),
        ("u32", "1,500;2,250", ["1500, 2250", "1, 500, 2, 250"]),
        ("u32", "1,000\n2,000", ["1000, 2000", "1, 0, 2, 0"]),
        ("u32", "1,200,300;4,500,600", ["1200300, 4500600", "1, 200, 300, 4, 500, 600"]),
        ("f32", "1,500\n999", ["1500.0, 999.0", "1.5, 999.0"]),
        ("u32", "12.000", ["12", "12000"]),
    ];
    for (ty, text, lists) in rows {
        let message = read(ty, "a.csv", text, "").err;
        let options = message.split('`').filter(|part| part.starts_with("--"));
        let readings = Vec::from_iter(options.map(|option| read(ty, "a.csv", text, option).ok()));
        assert_eq!(readings, lists.map(|list| format!("a = [{list}]\n")), "{message}");
    }
}

#[test]
fn no_value_vanishes() {
    let rows = [
        ("w\n1\n\n3\n", "a.csv:3:1: this row is blank"),
        ("w\n\n1\n", "a.csv:2:1: this row is blank"),
        ("p,q\n1,2\n,\n3,4\n", "a.csv:3:1: this row is blank"),
        ("p,q\n,2\n3,4\n", "a.csv:2:1: a value is missing"),
        ("p,q\n1,2\n3\n", "a.csv:3:2: a value is missing"),
        ("p,q\n1,\n3,\n", "column `q` is blank"),
        (",w\n0,1.5\n1,\n", "a.csv:3:3: a value is missing"),
        (",w\nx,\ny,1\n", "a.csv:2:3: a value is missing"),
        ("w\n\"\"\n2\n", "a.csv:2:1: a value is missing"),
        ("1\t\t3\n4\t\t6\n", "a.csv:1:3: a value is missing"),
        ("p,q\n1,2,3\n", "past the 2 that the header has"),
        (",w\n0.5,1\n", "may be an index or hold values"),
        ("N/A\n2\n", "found `N/A`"),
        ("1.5kg\n2\n", "found `1.5kg`"),
        ("l.5\n2\n", "found `l.5`"),
        ("x,1\n2,3\n", "found `x`"),
        ("price\n1\n###\n3", "a.csv:3:1: expected a number of type `f32`, found `###`"),
        ("###\n3", "found `###`"),
        ("1\n#2\n3", "found `#2`; if it is a comment, put a space after `#`"),
        ("1\t#WERT!\n3\t4", "found `#WERT!`"),
        ("1 ### 3", "found `###`"),
        ("price\nTBD\npending\n2.25\n3", "a.csv:2:1: expected a number of type `f32`, found `TBD`"),
        ("Unit price\nnot known\n2,25\n3,5", "a.csv:2:1"),
        ("p,q\nTBD,TBD\n1,2", "found `TBD`"),
        ("Gewicht, kg\nTBD\n1.5", "found `TBD`"),
        ("N/A\nTBD\n2", "found `N/A`"),
        (",5\n0,1\n0,2", "a.csv:1:1: a value is missing"),
        ("p,q\n,0\n0,4", "a.csv:2:1: a value is missing"),
        ("x y\n3 1.5 3\n7 2.25 4", "may be an index, as R writes one, or hold values"),
        ("Sensor log\n1 1.5 3\n2 2.25 4", "may be an index, as R writes one, or hold values"),
        ("price\n", "no numbers under them"),
        ("1.5;2,25\n", "use one mark"),
    ];
    for (text, words) in rows {
        read("f32", "a.csv", text, "").refused(1, words);
    }
}

#[test]
fn one_column_may_have_a_title_right_above_its_header() {
    for head in ["Sales report\nprice", "Sales report\nUnit price", "Exported data\nsecond run\nweight (kg)"]
    {
        assert_eq!(read("f32", "a.csv", format!("{head}\n1.5\n2.25\n"), "").ok(), "a = [1.5, 2.25]\n");
    }
    read("f32", "a.csv", "Unit price\nTBD\n2.25\n", "").refused(1, "`TBD`");
}

#[test]
fn a_row_is_never_taken_for_a_title_or_a_comment() {
    let colors = "#ff0000,1.5\nred,2.25\n# a note\n#00ff00,3";
    for (text, options) in [(&*format!("color,price\n{colors}"), "--column price"), (colors, "--column 2")] {
        assert_eq!(read("f32", "a.csv", text, options).ok(), "a = [1.5, 2.25, 3.0]\n");
    }
    let rows = [
        ("bob,\nal,\nx,3\ny,4", "a.csv:1:5: a value is missing"),
        ("bob,,x\nal,3,y", "a.csv:1:5: a value is missing"),
        ("#bob,\nal,3", "a.csv:1:6: a value is missing"),
        ("name,price\nbob,TBD\nal,2", "a.csv:2:5: expected a number of type `f32`, found `TBD`"),
        ("name price\nbob TBD\nal 2", "found `TBD`"),
        ("bob,1\nal,TBD\nx,3", "found `TBD`"),
        ("name,price\n\nbob,TBD\nal,2", "found `TBD`"),
        ("bob\t\nal\t\nx\t3", "a.csv:1:5: a value is missing"),
        ("bob,2000,1950\nal,1800,2100", "may be a header or a row of values"),
        ("name,price,note\nbob,TBD,\nal,2,", "found `TBD`"),
        ("name,2020\nbob,2", "may be a header or a row of values"),
        ("id,0,1\n0,1.5,2", "may be a header or a row of values"),
    ];
    for (text, words) in rows {
        read("f32", "a.csv", text, "--column 2").refused(1, words);
    }
}

#[test]
fn names_that_are_numbers_or_phrases_head_their_columns() {
    let rows = [
        (",0,1\n0,1.5,2\n1,2.25,3", "1", "2.0, 3.0"),
        (",0,1\n0,1.5,2\n1,2.25,3", "0", "1.5, 2.25"),
        ("name,2020,2021\nbob,2,3\nal,4,5", "2", "2.0, 4.0"),
        ("name,2020,2021\nbob,2,3\nal,4,5", "2021", "3.0, 5.0"),
        ("bob,2,3\nal,4,5", "2", "2.0, 4.0"),
        ("name,from,to\nbob,2020,2021\nal,4,5", "2", "2020.0, 4.0"),
        ("Report,\nname,price\nbob,2", "2", "2.0"),
        ("Report\nprice\n1.5", "price", "1.5"),
        ("Unit price\n1,5\n2,25", "Unit price", "1.5, 2.25"),
        ("Total sales\n1 500\n2 250", "Total sales", "1500.0, 2250.0"),
        ("Total revenue\n1,500.5\n2,250", "Total revenue", "1500.5, 2250.0"),
        ("Gewicht, kg\n1,5\n2,25", "Gewicht, kg", "1.5, 2.25"),
        ("x y\n3 1.5 3\n7 2.25 4", "x", "1.5, 2.25"),
    ];
    let folder = Folder::echoing("f32");
    for (text, column, list) in rows {
        folder.write("a.csv", text);
        let run =
            Run::of(folder.command("run k.lane --backend reference --in a=@a.csv --column").arg(column));
        assert_eq!(run.out, format!("a = [{list}]\n"), "{text:?}: {}", run.err);
    }
    assert_eq!(read("f32", "a.csv", "Gewicht, kg\n1,5\n2,25", "--decimal comma").ok(), "a = [1.5, 2.25]\n");
}

#[test]
fn plain_columns_are_read_under_any_name_and_without_row_names() {
    let rows = [
        ("x y\n1 1.5 3\n2 2.25 4", "1.5, 3.0, 2.25, 4.0"),
        ("x\ty\n1\t1.5\t3\n2\t2.25\t4", "1.5, 3.0, 2.25, 4.0"),
        ("x y\nbob 1.5 3\nal 2.25 4", "1.5, 3.0, 2.25, 4.0"),
        ("x\ty\nbob\t1.5\t3\nal\t2.25\t4", "1.5, 3.0, 2.25, 4.0"),
        ("x\n1 1.5\n2 2.25", "1.5, 2.25"),
        ("Sensor log\n5 1.5 3\n9 2.25 4", "5.0, 1.5, 3.0, 9.0, 2.25, 4.0"),
        (",2020,2021\n0,1.5,2", "1.5, 2.0"),
        ("Weights, second run\nw\n1.5", "1.5"),
        ("1,100.5\n2,200.5", "1.0, 100.5, 2.0, 200.5"),
    ];
    for (text, list) in rows {
        for name in ["a.txt", "a.csv"] {
            let run = read("f32", name, text, "");
            assert_eq!(run.out, format!("a = [{list}]\n"), "{text:?} in {name}: {}", run.err);
        }
    }
    assert_eq!(read("u32", "a.txt", "p q\n1 500\n2 250", "").ok(), "a = [1, 500, 2, 250]\n");
    for header in ["Total sales", "x"] {
        read("u32", "a.txt", format!("{header}\n1 500\n2 250"), "").refused(1, "may be one number");
    }
}

#[test]
fn columns_are_picked_by_name_or_number() {
    let table = b"name;gr\xf6\xdfe;count\n\"Lee; A\";1,5;7\nKim;2,25;\n";
    for options in ["--column größe", "--column a=Größe", "--column 2"] {
        assert_eq!(read("f32", "a.csv", table, options).ok(), "a = [1.5, 2.25]\n");
    }
    read("f32", "a.csv", "p,q\nx,\ny,3", "--column 2").refused(1, "a.csv:2:3: a value is missing");
    read("f32", "a.csv", table, "").refused(1, "`--column a=COLUMN`");
    read("f32", "a.csv", table, "--column 4").refused(1, "pick one of `name`, `größe`, `count`");
    read("f32", "a.csv", table, "--column count").refused(1, "a.csv:3:10: a value is missing");
    assert_eq!(read("u32", "a.txt", "# p q\n1 2\n3 4", "--column q --column p").ok(), "a = [2, 1, 4, 3]\n");
    assert_eq!(read("u32", "a.txt", "1:2\n3:4", "--separator : --column 2").ok(), "a = [2, 4]\n");

    let folder = Folder::with(crate::support::SAXPY);
    folder.write("t.csv", "p,q\n1,10\n2,20\n");
    let run = |options| folder.run(&format!("--in x=@t.csv --in y=@t.csv --in a=2 {options}"));
    assert_eq!(run("--column p --column y=q").ok(), "y = [12.0, 24.0]\n");
    run("--decimal dot").refused(2, "expected point or comma");
}

#[test]
fn a_missing_value_is_never_taken_for_a_header_and_a_name_like_one_is() {
    for word in ["NA", "na", "n/a", "<NA>", "NULL", "null", "None", "none", "\\N", "NaT", "n.a."] {
        read("f32", "a.csv", format!("{word}\n2\n"), "").refused(1, "a.csv:1:1: expected a number");
    }
    for name in ["Na", "Null"] {
        assert_eq!(read("f32", "a.csv", format!("{name}\n2\n"), "").ok(), "a = [2.0]\n", "{name}");
    }
}
