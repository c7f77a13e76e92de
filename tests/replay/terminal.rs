//! The real binary in a real terminal.

use testkit::Tool;

use crate::tmux::Tmux;
use crate::{CAUSE, FAULT, recorded, solver};

/// The names in the rows of the present table.
fn table(screen: &str) -> Vec<&str> {
    let rows = screen.lines().skip_while(|line| !line.contains("Present table")).filter(|line| line.contains("B  "));
    rows.filter_map(|row| row.split(|it: char| !it.is_alphabetic()).find(|word| !word.is_empty())).collect()
}

#[test]
fn the_entry_vanishes_one_step_before_the_cause() {
    let Some((tool, program)) = recorded() else { return };
    let Some(tmux) = Tmux::start(&tool) else { return };
    let cursor = |screen: &str| screen.lines().find(|line| line.contains('▶')).unwrap_or_default().to_owned();

    let screen = tmux.keys(&[&format!("$P replay {}; echo status $?", Tool::TRACE), "Enter"]).wait_for("q quit");
    assert!(screen.contains("error[dead-storage]"), "{screen}");
    assert!(cursor(&screen).contains(&format!("solver.f90:{}", program.line(FAULT))), "{screen}");

    let screen = tmux.keys(&["c"]).wait_for("This is the cause");
    assert!(cursor(&screen).contains(&format!("solver.f90:{}", program.line(CAUSE))), "{screen}");
    assert!(table(&screen).contains(&"tmp"), "{screen}");

    let screen = tmux.keys(&["Left"]).wait_for("go to its cause");
    assert!(table(&screen).contains(&"u") && !table(&screen).contains(&"tmp"), "{screen}");

    tmux.call(&["resize-window", "-x", "140", "-y", "40"]);
    tmux.wait_for("Source: solver.f90");
    tmux.keys(&["q"]).wait_for("status 0");
    tmux.assert_restored();
}

#[test]
fn a_signal_leaves_the_terminal_as_it_was() {
    let Some((tool, _)) = recorded() else { return };
    let Some(tmux) = Tmux::start(&tool) else { return };
    // A shell between it and the interactive one, which would mend the terminal's modes by itself.
    let script =
        "stty -g >before; sh -c 'echo $$ >pid; exec $P replay run.trace'; s=$?; stty -g >after; echo status $s";
    std::fs::write(tool.path("script"), script).unwrap();
    tmux.keys(&["sh script", "Enter"]).wait_for("q quit");
    let read = |name| std::fs::read_to_string(tool.path(name)).unwrap();
    // SAFETY: it takes no pointer.
    unsafe { libc::kill(read("pid").trim().parse().unwrap(), libc::SIGTERM) };
    tmux.wait_for("status 143");
    tmux.assert_restored();
    assert_eq!(read("before"), read("after"));
}

#[test]
fn a_live_run_stops_at_the_error_and_keeps_the_output() {
    let (tool, Some(program)) = (testkit::tool!(), solver()) else { return };
    let Some(tmux) = Tmux::start(&tool) else { return };
    let command = format!("$P run --simulate --live {}; echo status $?", program.binary.display());
    let screen = tmux.keys(&[&command, "Enter"]).wait_for("go to its cause, solver.f90");
    assert!(!screen.contains("5.0625"), "{screen}");
    tmux.keys(&["9"]).wait_for("5.0625");
    tmux.keys(&["q"]).wait_for("status 1");
    tmux.assert_restored();
    let scrollback = tmux.call(&["capture-pane", "-p", "-S", "-"]);
    assert!(scrollback.contains("5.0625") && scrollback.contains("error[dead-storage]"), "{scrollback}");
}

#[test]
fn a_live_run_holds_back_only_the_start_and_the_end_of_a_flood() {
    let tool = testkit::tool!();
    let Some(tmux) = Tmux::start(&tool) else { return };
    // Carriage returns alone, which cost the terminal little.
    let flood = "echo first; head -c 200M /dev/zero | tr '\\0' '\\r'; echo last; \
                 cat /proc/$PPID/fd/$(ls -l /proc/$PPID/fd | awk '/presentable-output/ { print $9; exit }') | wc -c >held";
    std::fs::write(tool.path("flood"), flood).unwrap();
    tmux.keys(&["$P run --live sh flood; echo status $?", "Enter"]).wait_for("exited with status 0");
    tmux.keys(&["9"]).wait_for("last");
    let screen = tmux.keys(&["q"]).wait_for("\nstatus 0");
    let order = ["first", "dropped here", "last", "redirect it", "nothing was checked"].map(|words| screen.find(words));
    assert!(order[0].is_some() && order.is_sorted(), "{screen}");
    let held: u64 = std::fs::read_to_string(tool.path("held")).unwrap().trim().parse().unwrap();
    assert!((1 << 20..=33 << 20).contains(&held), "{held}");
}

#[test]
fn the_program_of_a_live_run_prints_on_after_its_collector_is_killed() {
    let tool = testkit::tool!();
    let Some(tmux) = Tmux::start(&tool) else { return };
    std::fs::write(tool.path("script"), "kill -9 $PPID; seq 100000 | tr '\\n' '\\r'; echo survived $?").unwrap();
    tmux.keys(&["$P run --live sh script", "Enter"]).wait_for("survived 0");
}

#[test]
fn without_a_terminal_it_points_to_report() {
    let run = testkit::tool!().call(["replay", Tool::TRACE]);
    assert!(run.status == 2 && run.stderr.contains("`presentable report TRACE`"), "{run}");
}
