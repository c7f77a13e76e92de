//! The code that a kernel runs: the statements of a compute construct, or the body of a CUDA function.

use super::directive::Directive;
use super::token::{enclosed, is_name, nesting, split, tokens};
use super::{Statement, Text, switches};

const MOST_LINES: usize = 4000;
/// From a kernel's name back to its `__global__`.
const MOST_HEAD_LINES: u32 = 3;

pub(crate) struct Body {
    /// Fortran's statements end with a `;` too.
    pub code: String,
    /// Without what an `#if` or a flag may have left out, and what is atomic. Only an assignment in here proves a race.
    pub plain_code: String,
    pub is_fortran: bool,
}

/// Tokens, each with its line.
type Tokens = Vec<(u32, String)>;

pub(crate) struct Parameter {
    pub name: String,
    /// It points to constants.
    pub is_const: bool,
}

/// None if its end was not found.
pub(crate) fn of_construct(text: &Text, statement: &Statement, directive: &Directive) -> Option<Body> {
    let (body, is_whole) = start_of_construct(text, statement, directive);
    is_whole.then_some(body)
}

/// As much of a construct as `text` has, and whether that is all.
pub(crate) fn start_of_construct(text: &Text, statement: &Statement, directive: &Directive) -> (Body, bool) {
    let first = statement.lines.end() + 1;
    let (code, is_whole) = match text.is_fortran {
        true => fortran_construct(text, first, directive.is_combined()),
        false => c_statement(text, first),
    };
    (body(text, &code, first), is_whole)
}

fn body(text: &Text, code: &[(u32, String)], first: u32) -> Body {
    let (mut depth, mut unclear, mut is_atomic) = (0, Vec::new(), false);
    for line in text.quote(first..=code.last().map_or(first, |last| last.0)) {
        match tokens(&line.to_lowercase())[..] {
            ["#", "if" | "ifdef" | "ifndef", ..] => depth += 1,
            ["#", "endif", ..] => depth -= 1,
            [_, "$acc" | "$omp", "atomic", ..] | ["#", "pragma", _, "atomic", ..] => is_atomic = true,
            _ => {}
        }
        unclear.push(depth != 0);
    }
    let words = Vec::from_iter(code.iter().map(|(_, token)| token.as_str()));
    let is_plain = |(line, _): &(u32, _)| !is_atomic && unclear.get((line - first) as usize) == Some(&false);
    let mut are_plain = Vec::from_iter(code.iter().map(is_plain));
    switches::find(&words, text.is_fortran).into_iter().for_each(|part| are_plain[part].fill(false));
    let plain = Vec::from_iter(words.iter().zip(are_plain).filter_map(|(&word, is_plain)| is_plain.then_some(word)));
    Body { code: words.join(" "), plain_code: plain.join(" "), is_fortran: text.is_fortran }
}

/// The statement that starts at a line, and whether its end was found.
fn c_statement(text: &Text, first: u32) -> (Tokens, bool) {
    let (mut code, mut depth, mut is_whole) = (Tokens::new(), 0, false);
    let lines = text.code_from(first).take(MOST_LINES).filter(|(_, line)| !line.trim_start().starts_with('#'));
    for (number, token) in lines.flat_map(|(number, line)| tokens(line).into_iter().map(move |token| (number, token))) {
        if is_whole && token != "else" {
            break;
        }
        depth += nesting(token);
        is_whole = depth <= 0 && matches!(token, ";" | "}");
        code.push((number, token.into()));
    }
    (code, is_whole)
}

/// A combined construct ends with its loop, and any other with an `end` directive.
fn fortran_construct(text: &Text, first: u32, is_combined: bool) -> (Tokens, bool) {
    const ENDS: [&str; 4] = ["accendparallel", "accendkernels", "accendserial", "ompendtarget"];
    let (mut code, mut depth) = (Tokens::new(), 0);
    for statement in text.statements_from(first).take(MOST_LINES).take_while(|it| !text.ends_function(it)) {
        let words = tokens(&statement.code);
        if statement.is_directive {
            match ENDS.iter().any(|end| words.concat().starts_with(end)) {
                true => return (code, true),
                false => continue,
            }
        }
        for part in split(&words, ";") {
            code.extend(part.iter().chain(&[";"]).map(|&token| (statement.first_line(), token.into())));
            let unlabelled = &part[usize::from(part.first().is_some_and(|label| !is_name(label))).min(part.len())..];
            match unlabelled {
                // Such a loop ends at any statement with that label.
                ["do", label, ..] if is_combined && !is_name(label) => return (code, false),
                ["do", ..] | [_, ":", "do", ..] => depth += 1,
                ["enddo", ..] | ["end", "do", ..] if is_combined && depth <= 1 => return (code, true),
                ["enddo", ..] | ["end", "do", ..] => depth -= 1,
                _ => {}
            }
        }
    }
    (code, false)
}

/// The one `__global__` function of that name in a file.
pub(crate) fn of_kernel_function(text: &Text, name: &str) -> Option<(Vec<Parameter>, Body)> {
    let naming = text.code_from(1).filter(|(_, line)| line.contains(name) && tokens(line).contains(&name));
    let mut definitions = naming.filter_map(|(number, _)| {
        let head = text.code_from(number.saturating_sub(MOST_HEAD_LINES)).take_while(|&(line, _)| line <= number);
        let first = head.filter(|(_, line)| line.contains("__global__")).last()?.0;
        let (code, _) = Some(c_statement(text, first)).filter(|&(_, is_whole)| is_whole)?;
        let words = Vec::from_iter(code.iter().map(|(_, token)| token.as_str()));
        let head = &words[..words.iter().position(|&token| token == "{")?];
        let (list, _) = enclosed(&head[head.windows(2).position(|pair| pair == [name, "("])? + 1..])?;
        // The commas of a template's arguments would put the parameters out of step.
        let parameters = split(list, ",").into_iter().map(parameter).collect::<Option<Vec<_>>>()?;
        Some((first, parameters, body(text, &code[head.len()..], first)))
    });
    let (first, parameters, body) = definitions.next()?;
    definitions.all(|other| other.0 == first).then_some((parameters, body))
}

fn parameter(words: &[&str]) -> Option<Parameter> {
    let declarator = split(words, "=")[0];
    let count = |wanted: &str| declarator.iter().filter(|&&token| token == wanted).count();
    let mut before_bounds = declarator.iter().take_while(|&&token| token != "[").filter(|token| is_name(token));
    let name = before_bounds.by_ref().last().copied().unwrap_or_default().into();
    let is_const =
        declarator.iter().take_while(|&&token| token != "*").any(|&token| token == "const") && count("*") == 1;
    (count("<") == count(">") && count(".") == 0).then_some(Parameter { name, is_const })
}
