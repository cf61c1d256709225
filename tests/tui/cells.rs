//! Operations on cells, previewing and undoing writes, and what comes back after a restart.

use std::fs;

use lakebook::tui::{Start, Workbench};
use rand::{SeedableRng, rngs::ChaCha8Rng, seq::IndexedRandom};
use tempfile::TempDir;

use super::{check, folder_of, key, open};

const ONE: (&str, &str) = ("notebooks/a.sql", "SELECT 1\n");
const OTHER: (&str, &str) = ("notebooks/b.sql", "SELECT 'other'\n");
const WRITES: (&str, &str) = (
    "notebooks/a.sql",
    "-- %% Make\nCREATE TABLE t AS SELECT id, 'old' AS word FROM range(3)\n\
     -- %% Change\nUPDATE t SET word = upper(word) WHERE id = 1; DELETE FROM t WHERE id = 2\n\
     -- %% Look\nSELECT concat('sum ', sum(id), ' ', min(word)) AS facts FROM t\n",
);

#[test]
fn edits_come_back_after_a_crash_until_they_are_saved() {
    check(
        &[ONE, OTHER],
        "press tab j enter enter
        type , 2
        restart
        see Recovered unsaved edits in b.sql.
        see SELECT 'other', 2
        file notebooks/b.sql SELECT 'other'⏎
        restart
        press u
        miss 'other', 2
        press U ctrl+s
        file notebooks/b.sql SELECT 'other', 2⏎
        restart
        miss Recovered",
    );
}

#[test]
fn a_notebook_without_a_file_comes_back_and_discarded_edits_do_not() {
    check(
        &[],
        "paste SELECT 'mine'
        restart
        see Recovered unsaved edits in untitled.sql.
        see SELECT 'mine'
        press q down enter
        closed
        restart
        miss mine",
    );
}

#[test]
fn recovered_edits_never_silently_replace_a_file_that_changed() {
    check(
        &[ONE],
        "press enter 2
        write notebooks/a.sql theirs
        restart
        see a.sql (its file has changed)
        press enter 3
        restart
        press ctrl+s
        see was changed by another program
        file notebooks/a.sql theirs
        press down enter
        file notebooks/a.sql SELECT 123⏎",
    );
}

#[test]
fn a_second_workbench_leaves_the_drafts_of_a_running_one_alone() {
    let folder = folder_of(&[ONE]);
    let mut first = open(&folder, Start::Workspace);
    ["enter", "2"].into_iter().for_each(|name| first.input(key(name)));
    first.settle();
    let second = open(&folder, Start::Workspace);
    assert!(!second.text((80, 24)).contains("SELECT 12"));
    second.close();
    first.close();
    let third = open(&folder, Start::Notebook("notebooks/a.sql".into()));
    assert!(third.text((80, 24)).contains("SELECT 12"));
    third.close();
}

#[test]
fn a_draft_of_a_newer_version_is_reported_and_left() {
    let path = ".lakebook/drafts/00000000-0000-4000-8000-000000000000.json";
    let draft = r#"{"version":2,"content":0}"#;
    check(&[ONE, (path, draft)], &format!("see Can't recover\npress esc q\nfile {path} {draft}"));
}

#[test]
fn a_preview_shows_the_changed_rows_and_commits_nothing() {
    check(
        &[WRITES],
        "press r j p
        see Preview: nothing was committed
        see ~1 updated
        see update_preimage 1 old
        see update_postimage 1 OLD
        see delete 2 old
        press j r
        see sum 3 old
        see read t v0",
    );
}

#[test]
fn undo_restores_the_version_before_all_of_a_cells_writes() {
    check(
        &[WRITES],
        "press R G
        see sum 1 OLD
        press w
        see Undo what cell 2 wrote?
        see RESTORE TABLE main.dbo.t TO VERSION AS OF 0;
        press enter
        see v2 → v3
        press j r
        see sum 3 old
        press w
        see The cell made t",
    );
}

#[test]
fn undo_refuses_after_another_commit_or_on_another_table_of_that_name() {
    for (meanwhile, refusal) in [
        ("INSERT INTO t VALUES (7, 'new')", "it is now at v3"),
        (
            "DROP TABLE t; CREATE TABLE t (n INT); INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)",
            "made anew",
        ),
    ] {
        let script = format!(
            "press R G
            paste {meanwhile}
            press ctrl+r esc k k w enter
            see Nothing was undone
            see {refusal}"
        );
        check(&[WRITES], &script);
    }
}

#[test]
fn outputs_come_back_and_say_when_they_are_stale() {
    check(
        &[WRITES],
        "press R
        restart
        see created v0 +3 inserted
        see sum 1 OLD
        miss ◌
        press j w enter
        restart
        see sum 1 OLD
        see t has changed since it ran
        write notebooks/a.sql -- %%⏎SELECT 1⏎-- %%⏎SELECT 2⏎-- %%⏎SELECT 3
        restart
        see edited since it ran
        press ctrl+p
        type clear the outputs
        press enter
        restart
        miss sum 1 OLD",
    );
}

#[test]
fn a_run_of_the_flow_outdates_kept_outputs() {
    check(
        &[super::SHOP],
        "press R
        restart
        miss has changed
        press 2 r 1
        see v0 → v1
        see gold_totals has changed since it ran",
    );
}

#[test]
fn a_format_with_no_place_for_the_parameters_mark_refuses_it() {
    check(
        &[("notebooks/a.sql", "-- Databricks notebook source\nSET a = 1\n")],
        "press P\nsee has no parameters cells\nmiss edited",
    );
}

#[test]
fn only_the_first_rows_are_kept_and_the_cell_says_so() {
    check(
        &[("notebooks/a.sql", "SELECT * FROM range(300)")],
        "press r
        restart
        see Kept 100 rows of 300.
        press o G
        see row 100 of 100",
    );
}

#[test]
fn every_change_to_the_cells_is_undone_and_redone() {
    let before = "-- %% One⏎SELECT 1⏎⏎-- %% Two⏎SELECT 2⏎⏎-- %%⏎SELECT 3⏎";
    let after = "-- %%⏎SELECT 3⏎⏎-- %% [parameters] One!⏎SELECT 1;⏎⏎-- Two⏎SELECT 2⏎";
    let script = format!(
        "press M P t ! enter J b esc m x ctrl+s
        file notebooks/a.sql {after}
        press u u u u u u u ctrl+s
        file notebooks/a.sql {before}
        press u
        see No change to the cells is left
        press U U U U U U U ctrl+s
        file notebooks/a.sql {after}"
    );
    check(&[("notebooks/a.sql", &before.replace('⏎', "\n"))], &script);
}

#[test]
fn random_edits_survive_a_crash_and_random_operations_are_all_undone() {
    const OPERATIONS: [&str; 14] =
        ["j", "k", "J", "K", "x", "M", "P", "m", "y", "u", "U", "c", "b esc", "a alt+s esc"];
    const TYPING: [&str; 3] = ["enter 語 enter z esc", "enter left alt+s esc", "t z enter"];
    const STEPS: usize = 40;
    let press = |workbench: &mut Workbench, keys: &str| {
        keys.split(' ').for_each(|name| workbench.input(key(name)));
    };
    let saved = |mut workbench: Workbench, folder: &TempDir| {
        press(&mut workbench, "ctrl+s");
        workbench.settle();
        workbench.close();
        fs::read_to_string(folder.path().join(WRITES.0)).unwrap()
    };
    for seed in 0..6 {
        let after = |choices: &[&str]| {
            let (mut random, folder) = (ChaCha8Rng::seed_from_u64(seed), folder_of(&[WRITES]));
            let mut workbench = open(&folder, Start::Workspace);
            (0..STEPS).for_each(|_| press(&mut workbench, choices.choose(&mut random).unwrap()));
            (workbench, folder)
        };
        let (mut undone, folder) = after(&OPERATIONS);
        (0..2 * STEPS).for_each(|_| press(&mut undone, "u"));
        assert_eq!(saved(undone, &folder), WRITES.1, "seed {seed}");

        let everything = [OPERATIONS.as_slice(), &TYPING].concat();
        let (spared, folder) = after(&everything);
        let expected = saved(spared, &folder);
        let (mut crashed, folder) = after(&everything);
        crashed.settle();
        crashed.close();
        assert_eq!(saved(open(&folder, Start::Workspace), &folder), expected, "seed {seed}");
    }
}

#[test]
fn a_cell_splits_at_the_cursor() {
    check(
        &[("notebooks/a.sql", "SELECT 1;\nSELECT 2\n")],
        "press enter home alt+s
        type (
        press end ) ctrl+s
        file notebooks/a.sql -- %%⏎SELECT 1;⏎⏎-- %%⏎(SELECT 2)⏎",
    );
}

#[test]
fn cells_above_below_and_a_selection_run_alone() {
    let cells = "-- %%\nSELECT 10 + 1\n-- %%\nSELECT 20 + 2\n-- %%\nSELECT 30 + 3;\nSELECT 40 + 4";
    let notebook = [("notebooks/a.sql", cells)];
    check(&notebook, "press j A\nsee ✓ 1\nmiss ✓ 2\nmiss ✓ 3");
    check(&notebook, "press j B\nmiss ✓ 1\nsee ✓ 2\nsee ✓ 3");
    check(&notebook, "press G enter shift+home alt+r\nsee the selection\nsee ┃ 44\nmiss ┃ 33");
}

#[test]
fn the_outline_jumps_and_cells_collapse() {
    let cells =
        "-- %% [markdown]\n-- # Sales\n-- %% Load\nSELECT 'a',\n'b'\n-- %%\nSELECT 'c',\n'd'";
    check(
        &[("notebooks/a.sql", cells)],
        "press O
        see Sales cell 1
        see Load cell 2
        type load
        press enter c
        see ┃ ○ 2 ▸ Load 2 lines
        miss 'b'
        press C
        see ▸ SELECT 'c', 2 lines
        press C
        see 'b'",
    );
}

#[test]
fn open_notebooks_are_shown_switched_and_closed() {
    check(
        &[ONE, OTHER],
        "press tab j enter enter 2 esc
        see │ a b •
        press ]
        see SELECT 1
        click b •
        see SELECT 'other'2
        press [ ] X
        see unsaved edits in b.sql
        press enter
        file notebooks/b.sql SELECT 'other'2⏎
        see SELECT 1
        press X
        see untitled.sql",
    );
}

#[test]
fn a_cell_shows_the_diff_of_all_its_writes() {
    let cells = "-- %%\nCREATE TABLE t AS SELECT 1 AS id, 10 AS n\n-- %%\nUPDATE t SET n = 20; UPDATE t SET n = 30";
    check(
        &[("notebooks/a.sql", cells)],
        "press R j\nsee D diff\npress D\nsee v0 → v2\nsee 10 → 30",
    );
}
