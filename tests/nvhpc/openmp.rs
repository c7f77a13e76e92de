//! OpenMP, through the routines and the LLVM entry points of release 26.3. The earlier ones find no device on the double.

use testkit::nvhpc::Release;
use testkit::{Program, tool};

use crate::{record, tables};

fn build() -> Option<Program> {
    Release::V26_3.build("tests/nvhpc/programs/openmp.c", &["-rdynamic"])
}

#[test]
fn maps_and_associations_are_tracked_and_named() {
    let (Some(program), tool) = (build(), tool!()) else { return };
    let run = record(&tool, &program, &["correct"]);
    run.assert_clean();
    assert_eq!(tables::assert_equal(&tool, &run), 3);
    assert!(tool.table("end").iter().any(|entry| entry["variable"] == "grid->cells"), "{:#?}", tool.table("end"));
}

#[test]
fn bugs_are_found_at_their_lines() {
    let Some(program) = build() else { return };
    for (case, kind) in [("section_grows", "partial-presence"), ("freed_twice", "bad-free")] {
        let run = record(&tool!(), &program, &[case]);
        let finding = run.only(kind);
        assert_eq!(finding["at"]["line"], program.line(&format!("AT {case}")), "{run}");
        assert_eq!(finding["cause"]["line"], program.line(&format!("CAUSE {case}")), "{run}");
    }
}

#[test]
fn nowait_is_a_gap() {
    let Some(program) = build() else { return };
    for case in ["deferred", "in_the_source"] {
        let run = record(&tool!(), &program, &[case]);
        let [gap] = &run.report["gaps"].as_array().unwrap()[..] else { panic!("{run}") };
        assert_eq!(gap["reason"], "work-order", "{run}");
        assert_eq!(gap["at"]["line"], program.line(&format!("AT {case}")), "{run}");
    }
}
