//! The views of search output, diffs, source, lists of files, page snapshots and encoded data.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::samples::{scattered, word};
use super::{assert_shows, data_text, many, view};

#[test]
fn search_output_shows_every_file_however_long_the_hits_of_one_are() {
    let text = format!(
        "out/app.min.js:1:{}\n{}docs/kiln.md:3:A pot is fired twice.\n",
        "pot();".repeat(99_000),
        many(500, |i| format!("src/shop.js:{}:sell(pot);\n", i + 1)),
    );
    assert_snapshot!(view(text, 900).text);
}

#[test]
fn every_file_that_matched_is_named_in_each_layout() {
    let layouts: [fn(String) -> String; 4] = [
        |file| many(30, |i| format!("{file}:{}:let pot = 1;\n", i + 1)),
        |file| many(30, |_| format!("{file}:error: no pot\n")),
        |file| many(30, |i| format!("{file}-{0}-size: 1\n{file}:{1}:pot\n--\n", 3 * i + 1, 3 * i + 2)),
        |file| format!("{file}\n{}\n", many(30, |i| format!("{}:let pot = 1;\n", i + 1))),
    ];
    for layout in layouts {
        let text = many(60, |i| layout(format!("crates/the-shop/src/{}.rs", word(i))));
        // With a hit each, as a list of paths, and by folder.
        for bytes in [9_000, 3_600, 2_200] {
            let shown = view(&text, bytes).text;
            assert!((0..60).all(|i| shown.contains(&format!("{}.rs", word(i)))), "{shown}");
        }
    }
}

#[test]
fn a_diff_lists_all_its_files_with_their_sizes() {
    let added = many(300, |i| format!("+line {i}\n"));
    let diff = format!(
        "diff --git a/big.txt b/big.txt\n--- /dev/null\n+++ b/big.txt\n@@ -0,0 +1,300 @@\n{added}\
         diff --git a/a.sql b/a.sql\n--- a/a.sql\n+++ b/a.sql\n@@ -1,2 +1,2 @@\n--- a comment\n+++ b\n same\n\
         diff --git a/old.png b/new.png\nrename from old.png\nrename to new.png\n"
    );
    assert_shows(&view(diff, 900).text, &["1: big.txt +300 -0\n305: a.sql +1 -1\n312: new.png +0 -0\n"]);
    let plain = format!(
        "--- a.txt\t2025\n+++ a.txt\t2025\n@@ -0,0 +1,300 @@\n{added}--- b.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone\n"
    );
    assert_shows(&view(plain, 900).text, &["1: a.txt +300 -0\n304: b.txt +0 -1\n"]);
}

#[test]
fn source_gets_an_outline_with_line_numbers() {
    let body = many(60, |i| format!("        total = add(total, {i});\n        if (total > {i}) {{\n"));
    let definitions = [
        "pub(crate) async fn fire(pot: Pot)",
        "class Kiln:",
        "    def cool(self):",
        "func (k *Kiln) Load(pot Pot) error",
        "export const glaze = async (pot) =>",
        "    public static int count(List<Pot> pots)",
        "static int sweep(struct kiln *kiln)",
    ];
    let source =
        many(7, |i| format!("{}{}\n{body}", definitions[i], if i == 1 || i == 2 { "" } else { " {" }));
    let outline = many(7, |i| format!("{}: {}\n", 1 + 121 * i, definitions[i]));
    let numbered: String =
        source.lines().zip(1..).map(|(line, number)| format!("{number:6}→{line}\n")).collect();
    for text in [source, numbered] {
        assert_shows(&view(text, 1_500).text, &[&format!("The definitions, by line number:\n{outline}")]);
    }
}

#[test]
fn an_outline_that_is_too_long_keeps_its_upper_levels_and_spans_the_text() {
    let section =
        |i| format!("# {}\n```sh\n# no heading\n```\n{}", word(i), "## Part\nIt is so.\n".repeat(500));
    let shown = view(many(9, section), 1_500).text;
    assert!((0..9).all(|i| shown.contains(&format!("{}: # {}\n", 1 + 1_004 * i, word(i)))), "{shown}");
    assert_shows(&shown, &[" of the 4,509 headings"]);
}

#[test]
fn a_list_of_files_says_where_each_folder_starts() {
    let paths = many(900, |i| format!("./{}/{}.txt\n", ["docs", "src", "tests"][i / 300], word(i)));
    assert_shows(&view(paths, 900).text, &["301: ./src/\n601: ./tests/\n"]);
}

#[test]
fn a_page_snapshot_keeps_its_controls_and_its_odd_rows() {
    let row = |i| {
        let (name, state) =
            (word(i), if i == 333 { "Cracked" } else { ["Fired", "Drying"][scattered(i, 2)] });
        format!(
            "    - row \"{name} {state}\" [ref=r{i}]:\n      - cell \"{name}\" [ref=n{i}]\n      \
             - cell \"{state}\" [ref=s{i}]\n      - button \"Sell\" [ref=b{i}]\n"
        )
    };
    let page = format!(
        "- Page URL: https://shop.test/pots\n- main [ref=e1]:\n  - textbox \"Search\" [ref=e2]\n  - table [ref=e3]:\n{}  \
         - button \"Next page\" [ref=e4]\n  - link \"Help\" [ref=e5]:\n    - /url: /help\n",
        many(500, row)
    );
    assert_snapshot!(view(&page, 1_200).text);
    let by_uid =
        many(500, |i| format!("  uid=1_{i} StaticText \"{}\"\n", word(i))) + "  uid=1_500 button \"Pay\"\n";
    assert_shows(&view(by_uid, 700).text, &["501: uid=1_500 button \"Pay\""]);
}

fn picture(length: usize) -> String {
    let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    "iVBORw0KGgoA".chars().chain((12..length).map(|i| char::from(alphabet[scattered(i, 64)]))).collect()
}

#[test]
fn encoded_data_is_named_and_what_stands_around_it_is_shown() {
    let (picture, name) = (picture(76_000), "bytes of base64 (image/png) left out");
    let wrapped = many(1_000, |i| format!("{}\n", &picture[76 * i..76 * (i + 1)]));
    let texts = [
        json!({"before": 1, "image": picture, "after": 2}).to_string(),
        json!({"before": 1, "image": wrapped, "after": 2}).to_string(),
        format!("before\n![pot](data:image/png;base64,{picture})\nafter\n"),
        format!("before\n{wrapped}after\n"),
    ];
    for text in texts {
        let shown = view(text, 5_000).text;
        assert_shows(&shown, &["before", name, "after"]);
        assert!(shown.len() < 500, "{shown}");
    }
}

#[test]
fn a_record_with_encoded_data_stays_json_and_a_long_token_stays_whole() {
    let records: Value = (0..40).map(|id| json!({"id": id, "icon": format!("\n{}", picture(900))})).collect();
    let data: Value = view(records, 5_000).data.unwrap().read().unwrap();
    assert_eq!(data[0], json!({"id": 0, "icon": "\n… 900 bytes of base64 (image/png) left out …"}));
    let token = picture(600);
    assert_shows(
        &data_text(&view(format!("token {token}\n{}", "It is so.\n".repeat(900)), 1_500)),
        &[&token],
    );
}
