//! Suggestions, problems, the clipboard, comments, formatting and finding.

use lakebook::tui::Start;

use super::{check, folder_of, key, open};

const ORDERS: (&str, &str) =
    ("notebooks/a.sql", "CREATE TABLE orders AS SELECT 1 AS order_id, 2.5 AS amount");

#[test]
fn tab_takes_a_suggestion_and_enter_only_a_chosen_one() {
    check(
        &[ORDERS],
        "press r b
         type SELECT * FROM ord
         see orders table
         press tab space o space
         type WHERE o
         press .
         see order_id int
         press down enter
         see WHERE o.amount
         type  > ab
         see abs
         press enter 1
         see o.amount > ab │ ┃ 2 1",
    );
}

#[test]
fn paths_are_completed_folder_by_folder() {
    check(
        &[("Files/raw/sales.csv", "a\n1")],
        "press enter
         type SELECT * FROM read_f
         press tab F tab tab tab
         see read_files('Files/raw/sales.csv",
    );
}

#[test]
fn a_mistake_shows_once_the_cursor_has_left_it() {
    check(
        &[ORDERS],
        "press b
         paste SELECT 1 FROM orders WHERE amont
         press end
         miss No column
         press space
         see No column \"amont\". Did you mean \"amount\"?
         press > space
         miss └
         press esc
         see └",
    );
}

#[test]
fn comments_and_formatting_are_one_step_to_undo() {
    check(
        &[("notebooks/a.sql", "SELECT 1,2 FROM t\n")],
        "press enter f4 ctrl+a ctrl+/ ctrl+s
         file notebooks/a.sql -- SELECT 1, 2⏎-- FROM t⏎
         press ctrl+/ ctrl+s
         file notebooks/a.sql SELECT 1, 2⏎FROM t⏎
         press ctrl+z ctrl+z ctrl+z ctrl+s
         file notebooks/a.sql SELECT 1,2 FROM t⏎",
    );
}

#[test]
fn text_is_found_and_replaced_across_cells() {
    check(
        &[("notebooks/a.sql", "-- %%\nSELECT '語', Qty, qty\n-- %%\nSELECT qty")],
        "press ctrl+f q t y
         see 1 of 3
         press up
         see 3 of 3
         press tab n enter
         see SELECT n
         see 1 of 2
         press $ 1 ctrl+a
         see SELECT '語', n$1, n$1
         see Replaced 2 places in 1 cell
         press ctrl+z
         see Qty, qty",
    );
}

#[test]
fn a_copy_goes_to_the_terminal_and_to_other_cells() {
    let folder = folder_of(&[("notebooks/a.sql", "SELECT 12")]);
    let mut workbench = open(&folder, Start::Workspace);
    let mut copied_by = |keys: &str| {
        keys.split(' ').for_each(|name| workbench.input(key(name)));
        workbench.take_copied()
    };
    assert_eq!(copied_by("alt+c").as_deref(), Some("SELECT 12"));
    assert_eq!(copied_by("enter shift+left ctrl+c").as_deref(), Some("2"));
    assert_eq!(copied_by("esc b ctrl+v ctrl+v ctrl+a ctrl+x").as_deref(), Some("22"));
    workbench.close();
}
