//! The page, as Chromium shows it.

use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;
use twinlane_inspect::{Request, page};
use twinlane_ir::Reader;
use twinlane_lower::Options;
use twinlane_tools::{Chromium, Nvdisasm, Page, Ptxas, available};

const KERNEL: &str = r#"kernel lookup(keys: read u32[], weights: read f32[], table: read f32[64], out: output f32[len(keys)], n: u32) workgroup(64) {
    region "outer" {
        if gid.x < len(keys) {
            var sum = weights[gid.x];
            region "inner" in "outer" {
                for i in 0..n {
                    sum += weights[i];
                }
            }
            let entry = table[keys[gid.x] & 127];
            out[gid.x] = sqrt(sum + entry + table[lid.x]);
        }
    }
}
"#;

/// What any `use` gives.
const LIBRARY: &str = "const ODD: u32[2][2] = [[1, 3], [5, 7]];
fn root<F>(x: F) -> F {
    return sqrt(x);
}
fn odd(i: u32) -> u32 { return ODD[i][i]; }
";

struct Open {
    page: Page,
    _folder: TempDir,
}

fn open(name: &str, text: &str) -> Option<Open> {
    let chromium = available(Chromium::find())?;
    let module = Reader::new().loader(|_: &Path| Ok(LIBRARY.to_owned())).parse(name, text).unwrap();
    let request = Request {
        name,
        text,
        used_files: module.used_files(),
        settings: &[],
        programs: module.kernels(),
        arch: "sm_90".parse().unwrap(),
        dialect: Default::default(),
        options: &Options::default(),
    };
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("page.html");
    fs::write(&path, page(&request).unwrap()).unwrap();
    Some(Open { page: chromium.open(&path).unwrap(), _folder: folder })
}

impl Open {
    /// Each row of the checks but for what it says to change, and that.
    fn checks(&mut self) -> [Vec<String>; 2] {
        let rows = self.shown("#checks tr[data-line]");
        let cut =
            |row: &String| row.rsplit_once('|').map(|(row, change)| (row.to_owned(), change.to_owned()));
        <(Vec<_>, Vec<_>)>::from_iter(rows.iter().filter_map(cut)).into()
    }

    /// The text of each element that matches and can be seen.
    fn shown(&mut self, selector: &str) -> Vec<String> {
        let text = "(e) => e.matches('tr') ? [...e.cells].map((cell) => cell.textContent).join('|') : e.textContent.trim()";
        let script = format!(
            "[...document.querySelectorAll({})].filter((e) => e.checkVisibility()).map({text})",
            json!(selector)
        );
        serde_json::from_value(self.page.evaluate(&script).unwrap()).unwrap()
    }

    fn lit(&mut self, pane: &str) -> String {
        self.shown(&format!("#{pane} .lit")).join("\n")
    }

    fn click(&mut self, selector: &str) {
        self.page.click(selector).unwrap();
    }
}

#[test]
fn a_line_lights_up_what_it_became_and_the_cards_explain_the_rest() {
    let Some(mut page) = open("lookup.lane", KERNEL) else { return };
    assert_eq!(page.shown(".lit"), [""; 0]);
    let tops = "new Set([...document.querySelectorAll('.panes section')].map((pane) => pane.offsetTop)).size";
    assert_eq!(page.page.evaluate(tops).unwrap(), 1, "the four panes stand side by side");
    let colours =
        "new Set([...document.querySelectorAll('#wgsl span')].map((e) => getComputedStyle(e).color)).size";
    assert!(page.page.evaluate(colours).unwrap().as_u64() > Some(4));

    page.click("#source [data-line='11']");
    for (pane, own, others) in
        [("lowered", "sqrt(", "load keys"), ("ptx", "sqrt.rn.f32", "bra"), ("wgsl", "sqrt(", "for (")]
    {
        let lit = page.lit(pane);
        assert!(lit.contains(own) && !lit.contains(others), "{pane}: {lit}");
    }
    // And back, from what it became.
    page.click("#wgsl [data-line='7']");
    assert_eq!(page.lit("source"), "sum += weights[i];");
    page.page.evaluate("document.dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowUp' }))").unwrap();
    assert_eq!(page.lit("source"), "for i in 0..n {");

    assert_eq!(
        page.checks()[0],
        [
            "4|load from weights|stays|stays|The index is under the length of keys, but the compiler can't show that weights is as long.",
            "7|load from weights|shared|stays|The index is under n, but the compiler can't show that weights is as long.",
            "10|load from table|stays|stays|The index comes from the contents of keys. It may reach 127, and table has 64 elements.",
        ]
    );
    assert_eq!(page.shown("#regions [data-line]"), ["outerlines 2 to 11", "│  inner in outerlines 5 to 7"]);
    page.click("#regions [data-line='5']");
    assert_eq!(page.shown("#source .lit").len(), 3);

    assert_eq!(
        page.shown("#plan li")[2..],
        ["Zero out only if the launch may not overwrite all of it.", "Launch lookup."]
    );
    assert!(page.shown("#bindings tr").contains(&"4|n|u32".into()));
    page.click("#bindings button[data-view='WGSL']");
    let bindings = page.shown("#bindings tr");
    assert_eq!(bindings[4..6], ["3|out|output f32[len(keys)]", "4, at byte 0|n|u32"]);

    let changed = page.shown("#passes summary > code:first-child");
    assert_eq!(changed, ["skip_zeroing", "simplify", "split_loops"]);
    page.click("#passes .view:not(.hidden) details:last-of-type summary");
    assert!(page.shown("#passes .diff > div:has(.added)").iter().any(|line| line.contains("step 4")));

    page.click("#wgsl button[data-view='CPU']");
    for (line, has_root) in [(11, true), (7, false)] {
        page.click(&format!("#source [data-line='{line}']"));
        let lit = page.lit("wgsl");
        assert!(lit.contains("sqrt") == has_root && lit.contains("fadd") && !lit.contains("; at "), "{lit}");
    }
    page.click("#lowered button[data-view='CPU']");
    assert!(page.lit("lowered").contains("load weights"));

    if available(Ptxas::find()).is_some() && available(Nvdisasm::find()).is_some() {
        page.click("#ptx button[data-view='Machine code']");
        page.click("#source [data-line='11']");
        assert!(page.lit("ptx").contains("STG"));
        let usage = page.shown("#ptx .note").concat();
        assert!(usage.starts_with("sm_90: ") && usage.contains(" registers, 0 bytes of spills"), "{usage}");
    }
}

#[test]
fn a_shared_check_names_its_test_and_another_what_to_change() {
    let text = "kernel k(a: read u32[], b: read u32[], out: output u32[len(a)]) workgroup(64) {
        shared s: u32[64];
        var sum = 0;
        for e in 0..4 {
            let key = a[gid.x * 4 + e];
            sum += b[key];
            sum += s[lid.x + e];
        }
        if gid.x < len(out) { out[gid.x] = sum; }
    }
    kernel few(a: read u32[], out: output u32[1], n: u32) workgroup(1) { out[0] = a[n]; }";
    let Some(mut page) = open("k.lane", text) else { return };
    let [checks, changes] = page.checks();
    let fates: Vec<_> = checks.iter().map(|row| row.split('|').nth(2).unwrap()).collect();
    assert_eq!(fates, ["shared", "stays", "stays"]);
    assert_eq!(
        changes,
        [
            "Nothing for PTX: one test at line 4 covers it.",
            "No test ahead can cover it, since nothing bounds what is read from a at line 5. Bound that with %, min or an if, so that the index stays under len(b).",
            "By the bounds that the compiler can see, the index may go outside. Narrow its range, or put the access under an if that holds it under 64.",
        ]
    );
    page.click("nav button:last-child");
    assert!(page.checks()[1].concat().starts_with("Too few checks stand with it to pay for a shared test."));
}

#[test]
fn a_product_that_is_not_on_matrix_units_says_why() {
    let kernel = |name: &str, floats: &str| {
        format!(
            "kernel {name}(a: read f16[], c: output f32[4096]) workgroup(128) {floats} {{
                let left = load_tile<64, 64>(a, 0, 0, 64, 64);
                store_tile(c, 0, 0, 64, 64, mma(left, left, tile<f32, 64, 64>(0)));
            }}\n"
        )
    };
    let Some(mut page) = open("k.lane", &(kernel("exact", "") + &kernel("native", "floats(native)"))) else {
        return;
    };
    let exact = page.shown("#products tr[data-line]").concat();
    assert!(
        exact.starts_with("3|64 × 64 by 64 × 64, f16|not on matrix units, since floats are exact"),
        "{exact}"
    );
    page.click("nav button:last-child");
    let native = page.shown("#products tr[data-line]").concat();
    assert!(native.starts_with("7|64 × 64 by 64 × 64, f16|on matrix units|not on matrix units"), "{native}");
}

#[test]
fn each_reason_is_true_of_its_access() {
    let text = "kernel k(f: read u32[8], d: output u32[len(f)], w: read_write u32[], n: u32) workgroup(64) {
        shared s: u32[4];
        d[gid.x] = 1;
        d[9] = 2;
        s[lid.x] = 3;
        if len(w) > 3 { w[7] = 4; }
        w[0] = uniform_load(s[n]);
        shared t: u32[64][3];
        d[0] = t[lid.x][n];
    }";
    let Some(mut page) = open("k.lane", text) else { return };
    assert_eq!(
        page.checks()[0],
        [
            "3|store to d|stays|stays|The index comes from gid.x, and d has 8 elements.",
            "4|store to d|always fails|always fails|The index is never within d, so the access has no effect, and reads as zero.",
            "5|store to s|stays|stays|The index comes from lid.x. It may reach 63, and s has 4 elements.",
            "6|store to w|stays|stays|The index is 7, and w is not known to be long enough.",
            "7|load from s|stays|stays|The index comes from the parameter n, and s has 4 elements.",
            "7|store to w|stays|stays|The index is 0, and w is not known to be long enough.",
            "9|load from t|stays|stays|The index comes from the parameter n, and t has 3 elements in that dimension.",
        ]
    );
}

#[test]
fn used_files_have_their_own_lines_and_each_kernel_its_own_views() {
    let text = "use \"lib.lane\";
kernel first(x: read_write f32x4[]) workgroup(8) {
    region \"roots\" { x[gid.x] = root(x[gid.x]); }
}
kernel second(y: read_write u32[]) workgroup(8) subgroup(8) {
    unroll for i in 0..2 { y[gid.x] += odd(y[gid.x]); }
}";
    let Some(mut page) = open("k.lane", text) else { return };
    assert_eq!(page.shown("nav button"), ["first", "second"]);
    assert_eq!(page.shown("#source h3"), ["lib.lane"]);
    let keywords = page.shown("#source .keyword");
    assert!(
        ["use", "subgroup", "unroll", "const", "fn"].iter().all(|word| keywords.contains(&(*word).into()))
    );
    assert!(page.shown("#source .type").contains(&"f32x4".into()));
    assert_eq!(page.shown("#functions tr[data-line]"), ["lib.lane:2|root|written out at each call"]);

    assert_eq!(page.shown("#regions [data-line]"), ["rootslines 3 to 3"]);

    // Both files have a line 3.
    page.click("#source [data-line='10']");
    assert_eq!(page.lit("source"), "return sqrt(x);");
    for pane in ["lowered", "ptx"] {
        assert!(page.lit(pane).contains("sqrt"), "{pane}");
    }
    page.click("#source [data-line='3']");
    assert!(page.lit("ptx").contains("st.global") && !page.lit("ptx").contains("sqrt"));

    page.click("#source [data-line='6']");
    assert_eq!(page.shown("nav [aria-pressed='true']"), ["second"]);
    assert_eq!(page.shown("#tables tr")[1], "ODD|u32[2][2]|16|1, 3, 5, 7");
    assert!(page.shown("#checks tr").iter().any(|row| row.starts_with("lib.lane:5|load from ODD|")));
    page.click("nav button");
    assert_eq!(page.shown("#tables .note"), ["The kernel has none."]);
}

#[test]
fn names_and_labels_stay_text_and_the_page_loads_nothing() {
    let attack = "</script></style></title><img src=x onerror='window.ran=1'>&amp;<!--";
    let text = format!(
        "// {attack} \u{202e}\nkernel `{attack}`(`a{attack}`: read_write f64[], `\"{attack}`: u32) workgroup(8) {{\n\
         region \"{attack}\" in \"\\\"{attack}\" {{ `a{attack}`[`\"{attack}`] = 1.0; assert(gid.x > 0, \"{attack}\"); }} }}"
    );
    let Some(mut page) = open(&format!("\"{attack}.lane"), &text) else { return };
    let state =
        "[document.querySelectorAll('img').length, document.scripts.length, window.ran ?? 0, document.title]";
    assert_eq!(page.page.evaluate(state).unwrap(), json!([0, 1, 0, format!("{attack} · twinlane")]));
    assert_eq!(page.shown("#regions code"), [attack.to_owned(), format!("\"{attack}")]);
    assert_eq!(page.shown("#source [data-line]")[0], format!("// {attack} \\u{{202e}}"));
    assert!(page.shown("#checks td").iter().any(|cell| cell.starts_with("store to `a</script></style>")));
    // Standard WGSL has no `f64`, which is said in its place.
    assert!(page.shown("#wgsl .refusal").concat().contains("f64"));
    assert_eq!(page.page.requests().iter().filter(|address| !address.ends_with("favicon.ico")).count(), 1);
}
