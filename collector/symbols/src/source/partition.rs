//! Kernels that divide their work as CUDA code does: by the numbers of their team and thread, without asking how many
//! of each they got.

use super::Text;
use super::token::tokens;

/// The first line that asks for a team's number, if the file has such kernels.
pub(super) fn find(text: &Text) -> Option<u32> {
    let first_use = |routine: &str| {
        text.code_from(1).find(|(_, code)| code.contains(routine) && tokens(code).contains(&routine)).map(|it| it.0)
    };
    let line = first_use("omp_get_team_num")?;
    first_use("omp_get_thread_num")?;
    first_use("omp_get_num_teams").and(first_use("omp_get_num_threads")).is_none().then_some(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_that_asks_for_both_counts_adapts() {
        let line = |source: &str| find(&Text::new(source.as_bytes(), "a.c", false));
        let numbered = "// omp_get_team_num\nint i = omp_get_team_num() * 64 + omp_get_thread_num();\n";
        assert_eq!(line(numbered), Some(2));
        assert_eq!(line(&format!("{numbered}int size = omp_get_num_threads();\n")), Some(2));
        assert_eq!(line(&format!("{numbered}int all = omp_get_num_teams() * omp_get_num_threads();\n")), None);
        assert_eq!(line("int host_thread = omp_get_thread_num();\n"), None);
    }
}
