//! Where keys and clicks lead.

use std::time::{Duration, Instant};

use protocol::event::{Access, Api, Notice, Op, Order, Outcome, Relation, Request};
use protocol::trace::{ChunkKind, Reader, Scan};
use ratatui::crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::open;
use super::programs::{self, SOURCE, failing, job, scratch};
use super::script::Script;
use crate::Replay;

#[test]
fn it_opens_on_the_error_and_one_key_goes_to_the_cause_and_back() {
    let (_folder, path) = failing(300);
    let mut replay = open(&path);
    assert_eq!(replay.line(), 14);
    assert_eq!(replay.slowly("c").shows("Present table: 3 variables").line(), 11);
    assert_eq!(replay.slowly("h").shows("Present table: 2 variables").line(), 10);
    assert_eq!(replay.slowly("cc").line(), 14);
    assert_eq!(replay.slowly("uu").line(), 10);
}

#[test]
fn search_finds_names_addresses_files_and_lines() {
    let (_folder, path) = failing(300);
    let mut replay = open(&path);
    for (text, line) in [("TMP", 11), ("wor", 14), ("0x101010", 5), ("solver.f90:8", 8), ("7", 7), ("main.f90", 2)] {
        assert_eq!(replay.slowly(&format!("g/{text}\n")).line(), line, "{text}");
    }
    replay.slowly("/absent\n").shows("no variable, file, function or line in the trace matches `absent`");
    let first = replay.slowly("g/:8\n").event();
    assert_eq!(replay.slowly("nn").event(), first + 20);
    assert_eq!(replay.slowly("NNN").shows("this is the last that does").event(), first + 2990);
}

#[test]
fn brackets_follow_the_selected_variable() {
    let (_folder, path) = failing(3);
    let mut replay = open(&path);
    assert_eq!(replay.slowly("[").line(), 12);
    assert_eq!(replay.slowly("[").line(), 11);
    assert_eq!(replay.slowly("[").shows("no earlier event touches `tmp`").line(), 11);
}

#[test]
fn going_to_an_event_is_exact_and_refuses_what_is_not_there() {
    let (_folder, path) = failing(300);
    let mut replay = open(&path);
    assert_eq!(replay.slowly(":1,235\n").event(), 1235);
    assert_eq!(replay.slowly(":99999\n").shows("there is no event 99,999: the last is 3,012").event(), 1235);
    replay.slowly(":soon\n").shows("`soon` is not an event number");
    assert_eq!(replay.slowly(":fault\n").event(), 3011);
}

#[test]
fn a_line_is_reached_at_any_of_its_visits() {
    let (_folder, path) = failing(300);
    let mut replay = open(&path);
    let first = replay.slowly(":solver.f90:8\n").shows("solver.f90:8, visit 1 of 300").event();
    assert_eq!(replay.slowly(":solver.f90:8@3\n").event(), first + 20);
    assert_eq!(replay.slowly(":solver.f90:8@last\n").event(), first + 2990);
    replay.slowly(":solver.f90:8@301\n").shows("solver.f90:8 runs 300 times");
    replay.slowly(":solver.f90:9\n").shows("nothing was recorded at solver.f90:9; try line 8 or 10");
}

#[test]
fn the_requests_of_one_directive_are_one_visit_whatever_other_threads_do() {
    const CLAUSES: [u32; 2] = [101, 102];
    for (api, names) in [(Api::NVHPC_OPENACC, ["u", "u"]), (Api::GCC_OPENACC, ["grid", "u"])] {
        let (_folder, path) = scratch();
        let mut script = Script::new(&path, SOURCE, None);
        for (site, name) in CLAUSES.into_iter().zip(names) {
            script.site(3, &[name]);
            let info = script.catalog.remove(&3).unwrap();
            script.catalog.insert(site, info);
        }
        for site in CLAUSES.repeat(3) {
            // As a long list is recorded.
            script.thread = 1;
            (0..2).for_each(|_| script.event(&Request { site, ..Request::new(api, Op::ENTER, 0) }, &[]));
            (0..2).for_each(|_| script.event(&Outcome::default(), &[]));
            script.thread = 2;
            script.request(Op::WAIT, 7, &[]);
        }
        script.exit(0);
        assert_eq!(open(&path).slowly(":solver.f90:3\n").shows("visit 1 of 3 ").event(), 10, "{api:?}");
    }
}

#[test]
fn a_call_lasts_to_the_last_access_of_its_routine() {
    let (_folder, path) = scratch();
    let mut script = Script::new(&path, SOURCE, None);
    script.request(Op::UPDATE, 8, &[]);
    let site = script.site(9, &[]);
    script.event(&Access { site, ..Access::default() }, &[]);
    script.exit(0);
    assert_eq!(open(&path).slowly(":main.f90:12\n").event(), 3);
}

#[test]
fn ranks_start_with_the_one_that_failed() {
    let job = job();
    let mut replay = open(job.path());
    replay.shows("rank 2").shows("error[");
    replay.slowly("r").shows("rank 3").slowly("r").shows("rank 0").slowly("8j\n").shows("rank 1");
    assert!(replay.app.session.first_loud().is_none());
}

#[test]
fn the_mouse_picks_tabs_and_moments() {
    let (_folder, path) = failing(100);
    let mut replay = open(&path);
    let click = |replay: &mut Replay, label: &str, right: usize| {
        let text = replay.text(100, 30);
        let (row, line) = text.lines().enumerate().find(|(_, line)| line.contains(label)).unwrap();
        let column = (line.split(label).next().unwrap().chars().count() + right) as u16;
        let (kind, modifiers) = (MouseEventKind::Down(MouseButton::Left), KeyModifiers::NONE);
        replay.handle(&Event::Mouse(MouseEvent { kind, column, row: row as u16, modifiers }));
    };
    click(&mut replay, "solver.f90:13", 0);
    assert_eq!(replay.line(), 13);
    click(&mut replay, "async(1)", 49);
    assert!((450..560).contains(&replay.event()), "{}", replay.event());
    click(&mut replay, "Outline", 0);
    replay.shows("100 ×");
}

#[test]
fn the_outline_folds_steps_with_messages_tasks_and_notices() {
    let (_folder, path) = scratch();
    let mut script = Script::new(&path, SOURCE, None);
    for step in 0..50 {
        script.event(&Order::new(Relation::TASK, Api::LLVM_OPENMP, 4096 * step), &[]);
        script.request(Op::WAIT, 7, &[]);
        script.event(&Order::new(Relation::OVER, Api::MPI, 100 + step), &[]);
        script.event(&Notice::default(), b"one");
        script.event(&Notice::default(), b"two");
    }
    script.exit(0);
    open(&path).slowly("5").shows("50 × [new task; wait; queued work is over; one; two]");
}

#[test]
fn a_view_is_saved_as_text_and_never_over_a_file() {
    let (folder, path) = failing(3);
    let (mut replay, saved) = (open(&path), folder.path().join("table.txt"));
    replay.press(&format!("s{}\n", saved.display()));
    insta::assert_snapshot!("saved", std::fs::read_to_string(&saved).unwrap());
    replay.press(&format!("s{}\n", path.display()));
    replay.shows("cannot save");
    assert_eq!(open(&path).line(), 14);
}

#[track_caller]
fn wait_for(replay: &mut Replay, wanted: &str) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !replay.text(100, 30).contains(wanted) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
        replay.settle().unwrap();
    }
    replay.shows(wanted);
}

#[test]
fn a_growing_trace_is_followed_until_paused_or_failed() {
    let (_folder, path) = scratch();
    let mut script = Script::new(&path, SOURCE, None);
    programs::set_up(&mut script);
    script.flush();
    let mut replay = open(&path);
    let mut grow = |steps| {
        programs::time_steps(&mut script, steps, false);
        script.flush();
    };
    grow(0..10);
    wait_for(&mut replay, "FOLLOWING  event 103-04 of 104");
    replay.slowly("p");
    grow(10..300);
    wait_for(&mut replay, "PAUSED  event 103-04 of 3,004");
    wait_for(replay.slowly("p5"), "300 ×");
    programs::fail(&mut script, "tmp");
    script.exit(1);
    wait_for(&mut replay, "go to its cause");
    assert_eq!(replay.line(), 14);
}

#[test]
fn a_trace_that_is_trimmed_under_the_cursor_goes_on_from_its_new_start() {
    // The smaller limit leaves the last table and no event at all.
    for limit in [15_000, 36_000] {
        let (_folder, path) = scratch();
        let mut script = Script::with_limit(&path, SOURCE, None, limit);
        programs::set_up(&mut script);
        script.flush();
        let mut replay = open(&path);
        replay.slowly("p");
        programs::time_steps(&mut script, 0..1000, false);
        script.exit(0);
        wait_for(&mut replay, "of 10,005");
        assert_eq!(replay.event(), replay.app.session.events().start.min(10_005));
        replay.shows("event 4 was trimmed away");
        replay.slowly("hhl+L5n1:3\n").shows("event 3 was trimmed away").shows("grid");
    }
}

#[test]
fn damage_is_told_and_the_rest_can_still_be_seen() {
    let (_folder, path) = failing(300);
    let mut bytes = std::fs::read(&path).unwrap();
    let mut reader = Reader::open(&path).unwrap();
    while let Scan::Chunk(chunk) = reader.scan().unwrap() {
        if (chunk.header.kind, chunk.header.first_event) == (ChunkKind::EVENTS, 1000) {
            bytes[(chunk.offset + chunk.header.bytes() - 1) as usize] ^= 1;
        }
    }
    std::fs::write(&path, bytes).unwrap();
    let mut replay = open(&path);
    replay.shows("the timeline and the outline stop at event 1,000");
    assert_eq!(replay.slowly("c").line(), 11);
    assert_eq!(replay.slowly(":900\n").event(), 900);
    replay.slowly(":1200\n").shows("cannot read events 1,000 to 1,499");
    assert_eq!(replay.slowly(":1600\n").event(), 1600);
}
