//! A format's tables are fixed, though it may gain ones that older releases can do without. To change them, raise
//! the format, and add the step that brings older files up to it.

use std::path::Path;

use rusqlite::Connection;

use super::*;

/// The format that a file states, and the statements that made its tables and indexes.
fn layout(path: &Path) -> (i64, String) {
    let file = Connection::open(path).unwrap();
    let number = |sql| file.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    let format = number("PRAGMA user_version");
    assert_eq!(number("SELECT format FROM state"), format);
    let sql = "SELECT group_concat(sql, char(10) ORDER BY tbl_name, type DESC, name) FROM sqlite_master";
    let statements: String = file.query_row(sql, [], |row| row.get(0)).unwrap();
    (format, format!("application_id {}\n{statements}", number("PRAGMA application_id")))
}

#[test]
fn a_new_file_has_the_tables_of_its_format() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("history.db");
    History::new(Location::File(path.clone()), Retention::NONE).check().unwrap();
    let (format, layout) = layout(&path);
    insta::assert_snapshot!(format!("format-{format}"), layout);
}
