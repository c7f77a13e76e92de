//! The parts of a kernel that a flag can switch off for a whole launch.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::token::{enclosed, is_name, nesting};

/// What differs between a kernel's threads without an assignment.
const THREAD_NUMBERS: [&str; 4] = ["threadIdx", "blockIdx", "omp_get_thread_num", "omp_get_team_num"];

/// The tokens of each `if` that has no `else`, and whose condition names nothing that the kernel assigns, such as a
/// loop's index. Fortran's statements end with a `;` too.
pub(super) fn find(code: &[&str], is_fortran: bool) -> Vec<Range<usize>> {
    let assigned = code.windows(2).filter(|pair| is_name(pair[0]) && pair[1] == "=").map(|pair| pair[0]);
    let varying: FxHashSet<_> = assigned.chain(THREAD_NUMBERS).collect();
    let switched = |at: usize| {
        let (condition, rest) = enclosed(code[at..].strip_prefix(&["if"])?)?;
        condition.iter().all(|token| !varying.contains(token)).then_some(())?;
        let length = if is_fortran && rest.starts_with(&["then", ";"]) { block(rest)? } else { statement(rest)? };
        (is_fortran || rest.get(length) != Some(&"else")).then_some(at..code.len() - rest.len() + length)
    };
    (0..code.len()).filter_map(switched).collect()
}

fn statement(code: &[&str]) -> Option<usize> {
    let mut depth = 0;
    let is_last = |token: &&str| {
        depth += nesting(token);
        depth <= 0 && matches!(*token, ";" | "}")
    };
    Some(code.iter().position(is_last)? + 1)
}

/// From a `then` to its `end if`. None if an `else` comes first.
fn block(code: &[&str]) -> Option<usize> {
    let (mut depth, mut length) = (0, 0);
    for statement in code.split_inclusive(|&token| token == ";") {
        length += statement.len();
        match statement {
            ["else" | "elseif", ..] if depth == 1 => return None,
            ["else" | "elseif", ..] => {}
            [.., "then", ";"] => depth += 1,
            ["endif", ..] | ["end", "if", ..] if depth == 1 => return Some(length),
            ["endif", ..] | ["end", "if", ..] => depth -= 1,
            _ => {}
        }
    }
    None
}
