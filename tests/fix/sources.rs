//! Edits in the many ways that source is written. Each must compile and give a clean run.

use serde_json::json;

use crate::project::{OPENACC, OPENMP, Project};

#[test]
fn fixed_form_in_capitals_with_a_common_block_from_an_include_file() {
    Project::new("fixed_form", &format!("gfortran main.f {OPENACC}")).inspect(|it| _ = it.repair(&[]));
}

#[test]
fn a_preprocessed_file_with_tabs_and_crlf() {
    let project = Project::with_line_end("preprocessed", &format!("gfortran main.F90 {OPENMP}"), "\r\n");
    project.inspect(|it| _ = it.repair(&[]));
}

#[test]
fn a_directive_in_an_include_file() {
    Project::new("included", &format!("gfortran main.f90 {OPENACC}")).inspect(|it| _ = it.repair(&[]));
}

#[test]
fn a_pragma_with_backslashes_in_a_header() {
    Project::new("header", &format!("g++ main.cpp {OPENMP}")).inspect(|it| _ = it.repair(&[]));
}

#[test]
fn the_finding_and_the_help_point_at_one_clause_of_a_long_directive() {
    let Some(project) = Project::new("long_directive", &format!("gfortran main.f90 {OPENACC}")) else { return };
    let run = project.repair(&[]);
    let finding = run.only("uninitialised");
    assert_eq!(finding["fix"], "change `create(albedo)` to `copyin(albedo)` at line 10");
    let cause = finding["labels"].as_array().unwrap().iter().find(|label| label["role"] == "cause").unwrap();
    assert_eq!(cause["span"], json!({"line": 10, "column": 18, "end_column": 24}), "{run}");
}

#[test]
fn one_element_that_was_meant_for_the_whole_array() {
    Project::new("last_element", &format!("gfortran main.f90 {OPENACC}")).inspect(|it| _ = it.repair(&[]));
    Project::new("length_as_index", &format!("gcc main.c {OPENACC}")).inspect(|it| _ = it.repair(&[]));
}

#[test]
fn a_wait_names_the_queue() {
    Project::new("queue", &format!("gfortran main.f90 {OPENACC}")).inspect(|it| _ = it.repair(&[]));
}

#[test]
fn a_late_update_is_the_cause_and_is_moved() {
    let Some(project) = Project::new("late_update", &format!("gfortran main.f90 {OPENACC}")) else { return };
    let run = project.repair(&[]);
    assert_eq!(run.only("stale-host")["cause"]["line"], 11, "{run}");
}

#[test]
fn one_edit_attaches_all_the_members_of_a_kernel_outside_their_wrapper() {
    Project::new("members", &format!("gfortran main.f90 {OPENACC}")).inspect(|it| _ = it.repair(&[]));
}

#[test]
fn a_member_is_sent_by_a_routine_where_the_compiler_would_spoil_it() {
    Project::new("member_update", &format!("gfortran main.f90 {OPENACC}")).inspect(|it| _ = it.repair(&[]));
}

#[test]
fn state_that_a_kernel_carries_on_is_copied_both_ways() {
    Project::new("state", &format!("gcc main.c {OPENACC}")).inspect(|it| _ = it.repair(&[]));
}

#[test]
fn a_wasted_copy_leaves_its_loop_only_on_request() {
    let Some(project) = Project::new("waste", &format!("gcc main.c {OPENACC}")) else { return };
    project.run().assert_clean();
    assert!(project.fix(&["--apply"]).stderr.contains("--guesses adds"));
    project.assert_broken();
    project.repair(&["--guesses"]);
    assert_eq!(project.run().findings(), &[] as &[serde_json::Value]);
}
