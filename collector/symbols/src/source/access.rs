//! What a kernel's code does with one variable. Only a plain assignment counts as a write, since a write that is not
//! there would be a false alarm.

use protocol::catalog::KernelAccess::{self, Passes, Reads, Writes};

use super::body::Body;
use super::token::{enclosed, is_name, nesting, tokens};

/// One place where the code names the variable.
struct Mention<'a> {
    /// From the start of its statement.
    before: &'a [&'a str],
    after: &'a [&'a str],
    is_subscripted: bool,
    /// It goes on to the elements of a member, which may lie in other memory.
    leaves: bool,
}

/// None if the code never names the variable. `name` may be a path, such as `grid%blocks(3)%u`.
pub(crate) fn of(body: &Body, name: &str) -> Option<KernelAccess> {
    let name = if body.is_fortran { name.to_lowercase() } else { name.trim_start_matches("this->").into() };
    let mut depth = 0;
    let outside_subscripts = |token: &&str| {
        depth += nesting(token);
        depth == 0 && is_name(token)
    };
    let path = Vec::from_iter(tokens(&name).into_iter().filter(outside_subscripts));
    match in_code(&body.code, &path, body.is_fortran)? {
        Writes if in_code(&body.plain_code, &path, body.is_fortran) != Some(Writes) => Some(Passes),
        access => Some(access),
    }
}

fn in_code(code: &str, path: &[&str], is_fortran: bool) -> Option<KernelAccess> {
    let code = tokens(code);
    let mentions = Vec::from_iter((0..code.len()).filter_map(|at| mention(&code, at, path, is_fortran)));
    if is_fortran {
        return mentions.iter().map(in_fortran).max();
    }
    let is_array = mentions.iter().any(|it| it.is_subscripted || it.is_dereferenced());
    let is_hidden = mentions.iter().any(|it| it.is_declared() || is_array && it.is_repointed());
    if is_hidden { Some(Passes) } else { mentions.iter().map(in_c).max() }
}

fn mention<'a>(code: &'a [&'a str], at: usize, path: &[&'a str], is_fortran: bool) -> Option<Mention<'a>> {
    let joins = |token: &str| if is_fortran { token == "%" } else { matches!(token, "." | "->") };
    let (before, mut after) = (&code[..at], code[at..].strip_prefix(&[*path.first()?])?);
    let before = before.strip_suffix(&["this", "->"]).unwrap_or(before);
    if before.last().is_some_and(|token| joins(token)) {
        return None;
    }
    let (mut members, mut is_subscripted, mut leaves) = (0, false, false);
    loop {
        let is_past = members >= path.len();
        match after {
            ["(" | "[", ..] => {
                after = enclosed(after)?.1;
                is_subscripted |= members + 1 == path.len();
                leaves |= is_past;
            }
            [join, member, rest @ ..] if joins(join) && is_name(member) => {
                members += 1;
                if path.get(members).is_some_and(|wanted| wanted != member) {
                    return None;
                }
                leaves |= *join == "->" && members >= path.len() && (is_past || is_subscripted);
                is_subscripted |= members == path.len();
                after = rest;
            }
            _ => break,
        }
    }
    let start = before.iter().rposition(|token| matches!(*token, ";" | "{" | "}")).map_or(0, |end| end + 1);
    (members + 1 >= path.len()).then_some(Mention { before: &before[start..], after, is_subscripted, leaves })
}

fn in_fortran(mention: &Mention) -> KernelAccess {
    match (mention.before, mention.after) {
        ([] | [.., ")"], ["=", ..]) if mention.leaves => Passes,
        ([] | [.., ")"], ["=", ..]) => Writes,
        ([.., "=>"], _) => Passes,
        ([.., "(" | "," | "="], [")" | ",", ..]) if mention.before.contains(&"call") => Passes,
        _ => Reads,
    }
}

fn in_c(mention: &Mention) -> KernelAccess {
    let is_element = mention.is_subscripted || mention.is_dereferenced();
    let is_assigned = match (mention.before, mention.after) {
        // This moves the pointer, or writes through one that the variable holds.
        ([.., "*"], ["+", "+", ..] | ["-", "-", ..]) => return Passes,
        ([.., "*"], ["=", ..]) if mention.is_subscripted => return Passes,
        (_, ["=", ..] | ["+" | "-" | "*" | "/" | "%" | "&" | "|" | "^", "=", ..]) => true,
        (_, ["+", "+", next, ..] | ["-", "-", next, ..]) => matches!(*next, ";" | "," | ")" | "]"),
        (["+", "+"] | ["-", "-"], _) => true,
        ([.., routine, "("] | [.., routine, "(", "&"], _) => routine.starts_with("atomic"),
        _ => false,
    };
    let is_argument = matches!((mention.before, mention.after), ([_, "(", ..], [")" | ",", ..])
        if !mention.before.contains(&"=") && !matches!(mention.before[0], "if" | "for" | "while"));
    let is_referred_to = matches!(mention.before, [.., "&"] | [.., "&", _, "="]);
    match is_assigned {
        true if mention.leaves => Passes,
        true => Writes,
        false if is_element && !is_argument && !is_referred_to => Reads,
        false => Passes,
    }
}

impl Mention<'_> {
    fn is_dereferenced(&self) -> bool {
        matches!(self.before, ["*"] | [.., "=" | "(" | ",", "*"])
    }

    /// Another variable of the same name hides the one that is meant.
    fn is_declared(&self) -> bool {
        let is_type = |token: &&str| is_name(token) && !matches!(*token, "else" | "return" | "do" | "case");
        self.before.last().is_some_and(is_type)
    }

    fn is_repointed(&self) -> bool {
        !self.is_subscripted
            && !self.is_dereferenced()
            && matches!(self.after, ["=", ..] | [_, "=", ..] | ["+", "+", ..] | ["-", "-", ..])
    }
}

#[cfg(test)]
mod tests {
    use super::super::directive::Directive;
    use super::super::{Text, body};
    use super::*;

    fn access(path: &str, source: &str, name: &str) -> Option<KernelAccess> {
        let text = Text::new(source.as_bytes(), path, path.ends_with("f90"));
        let statement = text.statement(1).unwrap();
        of(
            &body::of_construct(&text, &statement, &Directive::parse(&statement, text.is_fortran).unwrap()).unwrap(),
            name,
        )
    }

    #[test]
    fn c_writes_only_by_assignment() {
        for (code, name, expected) in [
            ("b[i] = a[i] * 2; a[0] = 1;", "a", Some(Reads)),
            ("{ double x = a[i];\n// a[i] = 0;\n a[i] += x; }", "a", Some(Writes)),
            ("if (a[i] == 1) b[a[i]] = 2; else a[i]++;", "a", Some(Writes)),
            ("b[a[i]] = j++ + a[i] + ++k;", "a", Some(Reads)),
            ("#pragma acc atomic\na[0] += 1;", "a", Some(Passes)),
            ("{\n#ifdef A\n b[i] = 1;\n#endif\n a[i] = 1; }", "a", Some(Writes)),
            ("if (clip && !done) a[i] = 0;", "a", Some(Passes)),
            ("{ if (s->order > 1) { b[i] = 1; a[i] = 0; } }", "a", Some(Passes)),
            ("{ if (clip) b[i] = 0; a[i] = 1; }", "a", Some(Writes)),
            ("if (clip) a[i] = 0; else a[i] = 1;", "a", Some(Writes)),
            ("if (i < n - 1) a[i] = 0;", "a", Some(Writes)),
            ("if (threadIdx.x == 0) a[0] = 0;", "a", Some(Writes)),
            ("relax(a, i);", "a", Some(Passes)),
            ("{ double *row = &a[i]; row[0] = 1; }", "a", Some(Passes)),
            ("{ double a[3]; a[0] = 1; }", "a", Some(Passes)),
            ("{ double *a = b; a[0] = 1; }", "a", Some(Passes)),
            ("next->u[i] = last->u[i];", "last->u", Some(Reads)),
            ("next->u[i] = last->u[i];", "next->u", Some(Writes)),
            ("next->u[i] = 1;", "next", Some(Passes)),
            ("p[i].x = s.a[i];", "p", Some(Writes)),
            ("p[i].x = s.a[i];", "a", None),
            ("{\n#if 0\n a[i] = 1;\n#endif\n}", "a", Some(Passes)),
        ] {
            let source =
                format!("#pragma acc parallel loop \\\n copy(a)\nfor (int i = 0; i < n; i++)\n{code}\na[0] = 1;");
            assert_eq!(access("a.c", &source, name), expected, "{name} in {code}");
        }
    }

    #[test]
    fn fortran_writes_only_by_assignment() {
        for (code, name, expected) in [
            ("b(i) = a(i)", "a", Reads),
            ("do j = 1, n\n b(j) = 1\nenddo\nif (b(i) > 0) A(i) = 1", "a", Writes),
            ("if (clip) a(i) = 0\nb(i) = a(i)", "a", Passes),
            ("if (clip) then\nif (i > 1) then\nb(i) = 0\nelse\nb(i) = 1\nendif\na(i) = 0\nend if", "a", Passes),
            ("if (clip) then\nb(i) = 0\nend if\na(i) = 0", "a", Writes),
            ("if (clip) then\na(i) = 0\nelse\na(i) = 1\nend if", "a", Writes),
            ("call relax(x=a, i=i)", "a", Passes),
            ("g%blocks(k)%u(i) = &\n g%old(i)", "g%blocks(2)%u", Writes),
            ("g%blocks(k)%u(i) = g%old(i)", "g%old", Reads),
        ] {
            for (start, end) in [("parallel loop", ""), ("kernels", "!$acc end kernels\n")] {
                let source = format!("!$acc {start}\ndo i = 1, n\n{code}\nend do\n{end}a = 0\n");
                assert_eq!(access("a.f90", &source, name), Some(expected), "{name} in {code}");
            }
        }
    }

    #[test]
    fn a_cuda_kernel_is_found_by_its_name() {
        let source = "__global__ void add(const int *, int *);\n__global__ void\nadd(const int *in, int *sum) {\n \
                      atomicAdd(sum, f(in)); }\nvoid f() { add<<<1, 1>>>(a, b); }";
        let (parameters, body) = body::of_kernel_function(&Text::new(source.as_bytes(), "a.cu", false), "add").unwrap();
        assert!(parameters[0].is_const && !parameters[1].is_const);
        assert_eq!(of(&body, &parameters[1].name), Some(Writes));
    }
}
