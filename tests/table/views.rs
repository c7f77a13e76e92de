//! What `why` and `report` make of a real run.

use testkit::{Program, Tool, Toolchain, tool};

#[test]
fn a_life_follows_one_array_and_tells_which_side_is_newest() {
    let (Some(program), tool) = (Toolchain::GccOpenAcc.build("tests/table/programs/stages.f90", &[]), tool!()) else {
        return;
    };
    tool.finish(&mut tool.record(&["--simulate", "--deep"], &program.binary)).assert_clean();
    let life = tool.call(["why", Tool::TRACE, "u"]).stdout;
    let without_event = |line: &str| line.split_whitespace().skip(1).collect::<Vec<_>>().join(" ");
    let steps: Vec<_> = life.lines().filter(|line| line.contains("stages.f90:")).map(without_event).collect();
    let wanted = [
        "stages.f90:16 allocated on the host",
        "stages.f90:18 both data: mapped, copied in",
        "stages.f90:6 2 both kernel: found present",
        "stages.f90:6 2 device kernel: changed",
        "stages.f90:21 both update: copied back",
        "stages.f90:22 host changed by the host",
        "stages.f90:23 both update: copied in",
        "stages.f90:26 lost end data: unmapped",
    ];
    assert_eq!(steps.get(..wanted.len()), Some(&wanted.map(String::from)[..]), "{life}");
}

#[test]
fn wasted_copies_come_with_a_saving_and_go_with_their_repair() {
    for toolchain in [Toolchain::GccOpenMp, Toolchain::Llvm] {
        let (Some(program), tool) = (toolchain.build("benches/programs/wasted_copies.c", &["-O1"]), tool!()) else {
            continue;
        };
        let run = tool.simulate(&program, &["small-region", "wasteful"]);
        let [waste] = run.findings() else { panic!("{run}") };
        assert_eq!(waste["saving"]["bytes"], 1999 * 8192, "{run}");
        assert!(waste["saving"]["basis"] == "timed" && waste["saving"]["nanoseconds"].as_u64() > Some(0), "{waste}");
        let report = tool.call(["report", Tool::TRACE]).stdout;
        assert!(report.contains("15.6 MiB") && report.contains("help: map it once"), "{report}");
        let repaired = tool.simulate(&program, &["small-region", "repaired"]);
        repaired.assert_clean();
        assert!(repaired.findings().iter().all(|finding| finding["kind"] != "waste"), "{repaired}");
    }
}

#[test]
fn each_view_keeps_to_what_was_asked_about() {
    let (Some(program), tool) = (Toolchain::GccOpenAcc.build("tests/table/programs/unfilled.f90", &["-O1"]), tool!())
    else {
        return;
    };
    tool.finish(&mut tool.record(&["--simulate", "--deep"], &program.binary)).only("uninitialised");
    let why = |name| tool.call(["why", Tool::TRACE, name]);
    let (guilty, innocent, misspelt) = (why("weights"), why("field"), why("wieghts"));
    assert!(guilty.stdout.contains("mapped with no copy") && guilty.stdout.contains("error[uninit"), "{guilty}");
    assert!(innocent.stdout.contains("mapped, copied in") && !innocent.stdout.contains("error["), "{innocent}");
    assert!(misspelt.stderr.contains("which has weights, "), "{misspelt}");

    let table = tool.call(["table", Tool::TRACE, "--at", "unfilled.f90:6"]).stdout;
    assert!(table.contains("unnamed scalar") && !table.contains("0x"), "{table}");
    let report = tool.call(["report", Tool::TRACE]).stdout;
    assert!(report.contains("times under --simulate or --deep say little"), "{report}");
}

fn recorded_visits(toolchain: Toolchain, level: &str) -> Option<(Tool, Program)> {
    let (program, tool) = (toolchain.build("tests/table/programs/visits.c", &[level, "-pthread"])?, tool!());
    tool.simulate(&program, &[]).assert_clean();
    Some((tool, program))
}

#[test]
fn each_run_of_a_line_is_one_visit() {
    for (toolchain, level) in
        [Toolchain::GccOpenMp, Toolchain::Llvm].into_iter().flat_map(|it| [(it, "-O0"), (it, "-O2")])
    {
        let Some((tool, program)) = recorded_visits(toolchain, level) else { continue };
        let at = |marker, visit| format!("visits.c:{}{visit}", program.line(marker));
        for (marker, visits) in [
            ("RECURSIVE", "15"),
            ("EXIT", "15"),
            ("WRAPPED", "10"),
            ("REGION", "5"),
            ("CALL", "5"),
            ("UNROLLED", "3"),
            ("THREADED", "2,000"),
        ] {
            let run = tool.call(["table", Tool::TRACE, "--at", &at(marker, "@last")]);
            assert!(
                run.stdout.contains(&format!("visit {visits} of {visits} ")),
                "{toolchain:?} {level} {marker}: {run}"
            );
        }
        let rows =
            |moment: String, name: &str| tool.table(&moment).iter().filter(|row| row["variable"] == name).count();
        let nodes = [at("RECURSIVE", ""), at("RECURSIVE", "@7"), at("WHOLE_TREE", "")].map(|at| tool.table(&at).len());
        assert_eq!(nodes, [1, 7, 15], "{toolchain:?} {level}");
        assert_eq!(rows(at("REGION", "@last"), "v"), 1, "{toolchain:?} {level}");
    }
}

#[test]
fn a_life_has_one_row_for_a_line_whatever_its_callers() {
    let Some((tool, program)) = recorded_visits(Toolchain::GccOpenMp, "-O0") else { return };
    let life = tool.call(["why", Tool::TRACE, "node"]).stdout;
    for (marker, what) in [("ALLOCATES", "15  allocated on the host"), ("FREES", "15  freed on the host")] {
        let place = format!("visits.c:{} ", program.line(marker));
        let rows: Vec<_> = life.lines().filter(|row| row.contains(&place)).collect();
        assert!(matches!(rows[..], [row] if row.ends_with(what)), "{life}");
    }
}

#[test]
fn a_pointer_that_the_runtime_keeps_is_not_shown_as_its_array() {
    let Some((tool, _)) = recorded_visits(Toolchain::Llvm, "-O0") else { return };
    let table = tool.call(["table", Tool::TRACE, "--filter", "global"]).stdout;
    let row = table.lines().find(|row| row.contains("global")).unwrap_or_else(|| panic!("{table}"));
    let cells: Vec<_> = row.split_whitespace().filter(|cell| !cell.starts_with("visits.c:")).collect();
    assert_eq!(cells.join(" "), "global pointer 8 B 0+1 kept by the runtime");
    let entry = tool.table("end").into_iter().find(|entry| entry["variable"] == "global").unwrap();
    assert!(entry["shape"].is_null() && entry["remarks"].as_array().unwrap().contains(&"descriptor".into()), "{entry}");
}
