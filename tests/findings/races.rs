//! Races. Each scenario runs without its wait and with it: see `programs/races/scenario.h`.

use std::process::Command;

use testkit::{Program, Run, Toolchain, cuda, repository, tool};

const FOLDER: &str = "tests/findings/programs/races";

struct Scenarios {
    program: Program,
    options: &'static [&'static str],
}

impl Scenarios {
    fn simulated(program: Program) -> Self {
        Self { program, options: &["--simulate"] }
    }

    fn run(&self, args: &[&str]) -> Run {
        let tool = tool!();
        let mut command: Command = tool.record(self.options, &self.program.binary);
        tool.finish(command.args(args).env("OMPI_MCA_ess_singleton_isolated", "1").env("OMPI_MCA_btl", "self"))
    }

    /// Without its wait the scenario has one race, whose advice holds `fix`. With it, it has none.
    #[track_caller]
    fn races(&self, name: &str, fix: &str) -> Run {
        self.is_quiet(&[name, "mended"], 0);
        self.has_race(name, fix)
    }

    #[track_caller]
    fn has_race(&self, name: &str, fix: &str) -> Run {
        let run = self.run(&[name]);
        let finding = run.only("async-race");
        assert_eq!(finding["cause"]["line"], self.program.line(&format!("CAUSE {name}.")), "{name}: {run}");
        assert_eq!(finding["at"]["line"], self.program.line(&format!("AT {name}.")), "{name}: {run}");
        assert!(finding["fix"].is_string() && run.stderr.contains(fix), "{name}: {run}");
        run
    }

    #[track_caller]
    fn is_quiet(&self, args: &[&str], notes: usize) {
        let run = self.run(args);
        run.assert_clean();
        let races = run.findings().iter().filter(|finding| finding["kind"] == "async-race");
        assert_eq!(races.count(), notes, "{args:?}: {run}");
    }
}

#[test]
fn openacc_queues() {
    let Some(program) = Toolchain::GccOpenAcc.build(format!("{FOLDER}/queues.c"), &["-O1"]) else { return };
    let queues = Scenarios::simulated(program);
    queues.races("fetched_early", "`#pragma acc wait(1)`");
    queues.races("third_queue", "`#pragma acc wait(1) async(2)`");
    queues.races("polled", "`#pragma acc wait(1)`");
    queues.races("overwritten_while_fetched", "`#pragma acc wait(1) async(2)`");
    queues.races("by_address", "`#pragma acc wait(1)`");
    queues.races("freed_while_fetched", "`#pragma acc wait(1)`");
    let run = queues.races("waited_too_soon", "`#pragma acc wait(1)`");
    assert!(run.stderr.contains("they were last in order here"), "{run}");
    ["double_buffered", "two_readers", "disjoint_halves"].iter().for_each(|name| queues.is_quiet(&[name], 0));
    ["halo_beside_interior", "written_in_a_routine"].iter().for_each(|name| queues.is_quiet(&[name], 1));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn deep_sees_the_hosts_accesses_and_what_kernels_write() {
    let Some(program) = Toolchain::GccOpenAcc.build(format!("{FOLDER}/queues.c"), &["-O1"]) else { return };
    let plain = Scenarios::simulated(program.clone()).run(&["halo_written"]);
    plain.assert_clean();
    assert!(plain.findings().iter().any(|finding| finding.to_string().contains("--deep` would settle it")), "{plain}");

    let deep = Scenarios { program, options: &["--simulate", "--deep"] };
    for name in ["read_by_the_host", "written_by_the_host", "scalar_advanced"] {
        deep.races(name, "`#pragma acc wait(1)`");
    }
    for name in ["halo_written", "halves_overlap"] {
        deep.has_race(name, "`#pragma acc wait(1)");
        deep.run(&[name, "mended"]).assert_clean();
    }
    ["double_buffered", "two_readers", "disjoint_halves"].iter().for_each(|name| deep.is_quiet(&[name], 0));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn deep_sees_what_kernels_read_of_other_queues_writes() {
    let Some(program) = Toolchain::GccOpenAcc.build(format!("{FOLDER}/queues.c"), &["-O1"]) else { return };
    let plain = Scenarios::simulated(program.clone()).run(&["summed_then_unmapped"]);
    let sum = program.line("AT summed_then_unmapped.");
    assert!(plain.stderr.contains(&format!("line {sum} comes first")), "{plain}");

    let deep = Scenarios { program, options: &["--simulate", "--deep"] };
    for name in ["stencil_reads_too_far", "halo_read"] {
        deep.has_race(name, "`#pragma acc wait(1) async(2)`");
        deep.run(&[name, "mended"]).assert_clean();
    }
    deep.run(&["added_atomically"]).assert_clean();
    deep.races("summed_then_unmapped", "`#pragma acc wait(1)`");
    let run = deep.has_race("halves_swap", "`#pragma acc wait`");
    assert_eq!(run.only("async-race")["edits"][0]["line"], deep.program.line("WAIT halves_swap."), "{run}");
    deep.run(&["halves_swap", "mended"]).assert_clean();
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_frame_that_is_used_again_is_no_write_to_the_scalars_that_it_held() {
    let Some(program) = Toolchain::GccOpenAcc.build(format!("{FOLDER}/queues.c"), &["-O0"]) else { return };
    Scenarios { program, options: &["--simulate", "--deep"] }.run(&["scalars_of_returned_calls"]).assert_clean();
}

#[test]
fn a_kernel_reaches_what_is_attached_to_its_structure() {
    let Some(program) = Toolchain::GccOpenAcc.build(format!("{FOLDER}/members.c"), &["-O1"]) else { return };
    let members = Scenarios::simulated(program);
    let run = members.races("fetched_early", "`#pragma acc wait(1)`");
    assert_eq!(run.only("async-race")["variable"], "g->u", "{run}");
    members.races("copied_out_early", "`#pragma acc wait(1)`");
    members.races("overwritten_while_fetched", "`#pragma acc wait(2)`");
    ["another_member", "another_element", "swapped"].iter().for_each(|name| members.is_quiet(&[name], 1));
}

fn has_gap(run: &Run, reason: &str) -> bool {
    run.report["gaps"].as_array().is_some_and(|gaps| gaps.iter().any(|gap| gap["reason"] == reason))
}

fn has_words(run: &Run, words: &str) -> bool {
    run.findings().iter().any(|finding| finding.to_string().contains(words))
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_compilers_store_of_a_scalar_is_no_write_of_the_programs() {
    let Some(program) = Toolchain::GccOpenAcc.build(format!("{FOLDER}/queues.c"), &["-O2"]) else { return };
    let deep = Scenarios { program, options: &["--simulate", "--deep"] };
    for (name, clause) in
        [("offset_in_a_region", "`firstprivate(offset)`"), ("counter_in_a_region", "`firstprivate(step)`")]
    {
        let run = deep.run(&[name]);
        run.assert_clean();
        // A GCC that passes it by value leaves nothing to say.
        assert!(!has_words(&run, "async-race") || has_words(&run, clause), "{run}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_launch_that_is_not_compared_is_judged_by_earlier_ones_or_is_a_gap() {
    let Some(program) = Toolchain::GccOpenAcc.build(format!("{FOLDER}/queues.c"), &["-O1"]) else { return };
    let deep = Scenarios { program, options: &["--simulate", "--deep"] };
    for (name, count) in [("late_diagnosis", 5), ("skipped_once", 1)] {
        let run = deep.races(name, "`#pragma acc wait(1) async(2)`");
        assert!(has_words(&run, "probably writes") && run.only("async-race")["count"] == count, "{run}");
    }
    for (name, is_open) in [("steady_range", false), ("shrinking_range", true), ("range_changes_late", true)] {
        let run = deep.run(&[name]);
        assert!(run.loud().is_empty(), "{name}: {run}");
        assert_eq!([has_gap(&run, "kernel-accesses"), has_words(&run, "was not compared")], [is_open; 2], "{run}");
    }
}

#[test]
fn each_missing_wait_is_one_finding() {
    let Some(program) = Toolchain::GccOpenAcc.build(format!("{FOLDER}/queues.c"), &["-O1"]) else { return };
    let queues = Scenarios::simulated(program);
    let run = queues.run(&["two_waits_missing"]);
    assert_eq!(run.loud().iter().filter(|finding| finding["kind"] == "async-race").count(), 2, "{run}");
    queues.races("second_reader_comes_late", "`wait(queue)` is narrower");
}

#[test]
fn a_use_that_meets_too_many_others_is_a_gap() {
    let Some(program) = Toolchain::GccOpenAcc.build(format!("{FOLDER}/queues.c"), &["-O1"]) else { return };
    let queues = Scenarios::simulated(program);
    assert!(has_gap(&queues.run(&["many_pieces"]), "limit"));
    assert!(!has_gap(&queues.run(&["many_pieces", "mended"]), "limit"));
}

#[test]
fn openmp_tasks() {
    for toolchain in [Toolchain::GccOpenMp, Toolchain::Llvm] {
        let Some(program) = toolchain.build(format!("{FOLDER}/tasks.c"), &["-O1"]) else { continue };
        if cfg!(target_arch = "x86_64") {
            // The stale read that may follow is the same defect.
            Scenarios { program: program.clone(), options: &["--simulate", "--deep"] }
                .has_race("no_taskwait", "depend");
        }
        let tasks = Scenarios::simulated(program);
        tasks.races("no_taskwait", "depend(inout: ");
        tasks.races("wrong_dependence", "depend(inout: ");
        tasks.races("host_loop_between", "`#pragma omp taskwait`");
        tasks.races("joined_later", "`#pragma omp taskwait`");
        tasks.races("two_chains", "`#pragma omp taskwait`");
        for name in ["taskgroup", "barrier", "region_end", "through_a_host_task", "shared_input", "depend_object"] {
            tasks.is_quiet(&[name], 0);
        }
        if toolchain == Toolchain::Llvm {
            tasks.races("copied_in_a_task", "`#pragma omp taskwait`");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_late_task_is_stale_only_by_what_the_host_wrote_before_making_it() {
    let Some(program) = Toolchain::Llvm.build(format!("{FOLDER}/tasks.c"), &["-O1"]) else { return };
    let deep = Scenarios { program, options: &["--simulate", "--deep"] };
    for name in ["refilled", "refilled_late"] {
        deep.run(&[name]).only("stale-device");
        deep.is_quiet(&[name, "mended"], 0);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn deep_sees_the_hosts_accesses_to_the_buffers_of_tasks() {
    for toolchain in [Toolchain::GccOpenMp, Toolchain::Llvm] {
        let Some(program) = toolchain.build(format!("{FOLDER}/tasks.c"), &["-O1"]) else { continue };
        let deep = Scenarios { program, options: &["--simulate", "--deep"] };
        for name in ["read_by_the_host", "result_read", "sum_read", "input_overwritten"] {
            deep.races(name, "`#pragma omp taskwait`");
        }
        deep.is_quiet(&["read_in_a_host_task"], 0);
    }
}

#[test]
fn cuda_streams() {
    let Some(program) = cuda::build(format!("{FOLDER}/streams.cu"), &["-O1"]) else { return };
    let streams = Scenarios { program, options: &[] };
    for name in ["no_event", "event_too_soon", "freed_on_another_stream", "per_thread", "in_a_graph"] {
        streams.races(name, "cudaStreamWaitEvent");
    }
    streams.races("non_blocking", "cudaStreamSynchronize");
    streams.races("queried", "cudaStreamSynchronize");
    streams.is_quiet(&["allocated_between"], 1);
    for name in ["legacy_stream", "pageable_copies", "only_read", "other_thread"] {
        streams.is_quiet(&[name], 0);
    }
}

fn with_mpi(compiler: &str, source: &str, flags: &[&str]) -> impl Iterator<Item = Scenarios> {
    let flags = [&["-O1", "-fopenacc", "-foffload=disable"], flags].concat();
    let source = repository().join(FOLDER).join(source);
    let built = ["mpich", "openmpi"].map(|flavour| Program::build(format!("{compiler}.{flavour}"), &source, &flags));
    built.into_iter().flatten().map(Scenarios::simulated)
}

#[test]
fn mpi_from_c() {
    for messages in with_mpi("mpicc", "messages.c", &[]) {
        for name in ["sent_before_fetched", "sent_before_packed", "reduced_before_fetched", "two_sends"] {
            messages.races(name, "`#pragma acc wait(1)`");
        }
        for name in ["uploaded_before_received", "restarted", "one_of_two"] {
            messages.races(name, "`MPI_Wait`");
        }
        messages.races("prepared_before_mapped", "`#pragma acc wait(1)`");
        messages.is_quiet(&["to_nobody"], 0);
        messages.is_quiet(&["posted_early"], 1);
        messages.is_quiet(&["interleaved"], 1);
    }
}

#[test]
fn a_halo_is_not_blamed_for_the_race_of_another_copy() {
    let Some(program) = Toolchain::GccOpenAcc.build(format!("{FOLDER}/queues.c"), &["-O1"]) else { return };
    let queues = Scenarios::simulated(program);
    queues.has_race("halo_then_all", "`#pragma acc wait(1) async(2)`");
    queues.is_quiet(&["halo_before_interior_after"], 2);
}

#[test]
fn pieces_that_add_up_to_a_kernels_array_race_with_it() {
    for messages in with_mpi("mpicc", "messages.c", &[]) {
        messages.races("sent_in_halves", "`#pragma acc wait(1)`");
        messages.races("received_in_a_loop", "`MPI_Wait`");
        messages.is_quiet(&["reads_the_half_that_is_sent"], 1);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn what_mpi_writes_to_a_receive_buffer_is_no_access_of_the_hosts() {
    for Scenarios { program, .. } in with_mpi("mpicc", "messages.c", &[]) {
        let deep = Scenarios { program, options: &["--simulate", "--deep"] };
        deep.races("arrives_while_uploaded", "`MPI_Wait`");
        deep.is_quiet(&["arrives_early"], 1);
        // The read of what nothing has written yet is the same defect.
        deep.has_race("read_before_it_arrives", "`MPI_Wait`");
    }
}

#[test]
fn mpi_from_each_fortran_binding() {
    for binding in ["-DHEADER", "-DMODULE", "-DF08"] {
        for messages in with_mpi("mpif90", "messages.F90", &[binding, "-fallow-argument-mismatch"]) {
            let run = messages.races("region_ends", "`MPI_Wait`");
            assert_eq!(run.only("async-race")["variable"], "rim", "{run}");
        }
    }
}

#[test]
fn a_dependence_that_gfortran_drops_is_one_finding_that_says_so() {
    let Some(program) = Toolchain::GccOpenMp.build(format!("{FOLDER}/combined.f90"), &["-O1"]) else { return };
    let run = Scenarios::simulated(program).run(&[]);
    assert!(run.only("async-race")["fix"].as_str().unwrap().contains("directive of its own"), "{run}");
}
