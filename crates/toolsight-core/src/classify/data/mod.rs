//! What the classifier knows. `build.rs` turns each `NAME.txt` in this folder into a module of constants.
//!
//! A file has comments, which start with `//`, and sections of three kinds:
//!
//! | Heading | A row | The constant |
//! |---|---|---|
//! | `[words NAME]` | words, parted by spaces | `&[&str]` |
//! | `[phrases NAME]` | patterns, parted by commas, then ` => ` and an example that one of them matches | `&[Phrase]` |
//! | `[table NAME]` | cells, parted by `¦` | `&[&[&str]]` |

use super::text::{Phrase, bit};

include!(concat!(env!("OUT_DIR"), "/data.rs"));

#[test]
fn each_row_of_phrases_matches_its_example() {
    use super::text::{ECHO, Words};
    let is_wrong =
        |(row, example): &&(&str, &str)| !Words::of(&example.replace('@', &ECHO.to_string())).has(*row);
    assert_eq!(Vec::from_iter(EXAMPLES.iter().filter(is_wrong)), Vec::<&(_, _)>::new());
}
