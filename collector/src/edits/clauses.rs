//! The remedies that change a clause.

use diagnostic::Span;
use protocol::catalog::{Language, SiteInfo, Variable};
use symbols::outline::{self, Node, Outline, Role, Token};

use super::expression::{self, is_same, respell, split_section};
use super::names::Subject;
use super::placement::is_assigned_in;
use super::plan::Plan;
use super::scope::Carried;
use super::spelling::{self, meaning, model_of};
use super::{Clause, Data, bounds};
use crate::model::Origin;

/// Clauses whose operands may move into one that maps them.
const BY_VALUE: [&str; 4] = ["deviceptr", "is_device_ptr", "has_device_addr", "firstprivate"];

pub(super) type Written<'a> = (outline::Clause<'a>, &'a [Token]);

fn operands<'a>(directive: Node<'a>) -> impl Iterator<Item = Written<'a>> {
    directive
        .clauses()
        .into_iter()
        .flat_map(|clause| clause.operands.clone().into_iter().map(move |it| (clause.clone(), it)))
}

/// The operand that stands for a variable.
pub(super) fn find<'a>(directive: Node<'a>, variable: &Variable) -> Option<Written<'a>> {
    let written = expression::words(variable.written.as_deref()?);
    let same = operands(directive).filter(|(_, operand)| operand.iter().map(Token::as_ref).eq(written.iter().copied()));
    same.min_by_key(|(clause, _)| {
        (Some(&clause.motion().word) != variable.clause.as_ref(), meaning(directive, clause).is_none())
    })
}

fn with_path<'a>(directive: Node<'a>, path: &str) -> Option<Written<'a>> {
    let is_data = |clause: &outline::Clause| meaning(directive, clause).is_some() || BY_VALUE.contains(&clause.name());
    operands(directive)
        .find(|(clause, it)| is_data(clause) && is_same(split_section(&expression::of_tokens(directive, it)).0, path))
}

/// Where a variable stands in the quoted directive of a site, if that has more than one line or operand.
pub(crate) fn operand_span(site: &SiteInfo, variable: &Variable) -> Option<Span> {
    let place = site.place()?;
    let outline = Outline::new(&site.statement.join("\n"), place.file.as_deref()?, site.language == Language::Fortran);
    let directive = outline.nodes().find(|node| node.role().is_some())?;
    let several = operands(directive).filter(|(clause, _)| meaning(directive, clause).is_some()).nth(1).is_some();
    let (clause, operand) = find(directive, variable).filter(|_| several || site.statement.len() > 1)?;
    let is_alone = clause.operands.len() == 1 && clause.tokens[0].line == operand[0].line;
    let tokens = if is_alone { clause.tokens } else { operand };
    let (first, last) = (&tokens[0], tokens.iter().rfind(|token| token.line == tokens[0].line)?);
    let column = |offset: usize| outline.text[outline.line_start(first.line)..offset].chars().count() as u32 + 1;
    let line = place.line?.checked_add(first.line - 1)?;
    Some(Span { line, column: column(first.span.start), end_column: column(last.span.end) })
}

impl<'a> Plan<'a> {
    pub(super) fn written(&self, clause: &Origin) -> Option<(Node<'a>, Written<'a>)> {
        let directive = self.editor.directive(clause)?[0];
        Some((directive, find(directive, self.editor.variable(clause)?)?))
    }

    pub(super) fn set_clause(&mut self, origin: &Origin, wanted: Clause, keeps_direction: bool) -> Option<()> {
        let Some((directive, (clause, operand))) = self.written(origin) else {
            // What a compiler maps unasked is copied both ways, or is a scalar that is passed in.
            return self.add_clause(origin, if keeps_direction { Clause::Copy } else { wanted }, &Data::of(origin));
        };
        let had = meaning(directive, &clause).or(BY_VALUE.contains(&clause.name()).then_some(Clause::CopyIn))?;
        let wanted = match (had, wanted) {
            (Clause::CopyIn, Clause::CopyOut) | (Clause::CopyOut, Clause::CopyIn) | (Clause::Copy, _)
                if keeps_direction =>
            {
                Clause::Copy
            }
            _ => wanted,
        };
        let opening = spelling::opening(model_of(directive)?, directive.role()?, wanted)?;
        let fate = self.rewrite(directive).fate(operand);
        // Two findings may each want one direction.
        let both = || spelling::opening(model_of(directive)?, directive.role()?, Clause::Copy);
        fate.moves_to = if fate.moves_to.is_some_and(|other| other != opening) { both() } else { Some(opening) };
        (meaning(directive, &clause) != Some(wanted) && fate.moves_to.is_some()).then_some(())
    }

    pub(super) fn add_clause(&mut self, origin: &Origin, wanted: Clause, data: &Data) -> Option<()> {
        let trail = self.editor.directive(origin)?;
        let (directive, operand) = (trail[0], Subject::new(self.editor, data).operand(&trail)?);
        let opening = spelling::opening(model_of(directive)?, directive.role()?, wanted)?;
        let text = respell(&operand.text(), directive);
        let is_private =
            directive.clause("private").is_some_and(|it| it.arguments.iter().any(|it| it.word == operand.path));
        self.is_sure &= operand.is_sure;
        // gfortran 12 crashes on a kernel's clause for a member of a dummy argument, unless another names all of that.
        let parent = expression::root(&operand.path);
        let is_dummy = directive.routine().signature().is_some_and(|(_, dummies)| dummies.contains(&parent));
        let is_member = directive.outline.is_fortran() && parent != expression::leaf(&operand.path);
        let lacks_parent =
            is_dummy && is_member && directive.role() == Some(Role::Kernel) && with_path(directive, parent).is_none();
        let parent = (spelling::opening(model_of(directive)?, Role::Kernel, Clause::Copy)?, respell(parent, directive));
        let rewrite = self.rewrite(directive);
        if lacks_parent && model_of(directive) == Some(spelling::OPENACC) && !rewrite.added.contains(&parent) {
            rewrite.added.push(parent);
        }
        match with_path(directive, &operand.path) {
            _ if is_private => return None,
            Some((clause, old)) => {
                let (is_moved, is_resized) =
                    (meaning(directive, &clause) != Some(wanted), !is_same(&directive.outline.spell(old), &text));
                let fate = rewrite.fate(old);
                (fate.moves_to, fate.text) = (is_moved.then_some(opening), is_resized.then_some(text));
                return (is_moved || is_resized).then_some(());
            }
            None if rewrite.added.contains(&(opening, text.clone())) => {}
            None => rewrite.added.push((opening, text)),
        }
        Some(())
    }

    pub(super) fn keep_results(&mut self, clause: &Origin, access: &Origin) -> Option<()> {
        let trail = self.editor.trail(access)?;
        let is_kernel = |it: &Node| it.role() == Some(Role::Kernel);
        let kernel = std::iter::once(trail[0]).chain(trail[0].constructs()).find(is_kernel)?;
        let operand = Subject::new(self.editor, &Data::of(clause)).operand(&trail)?;
        is_assigned_in(kernel, expression::leaf(&operand.path)).then_some(())?;
        self.set_clause(clause, Clause::Copy, false)
    }

    pub(super) fn remove_clause(&mut self, origin: &Origin) -> Option<()> {
        let (directive, (_, operand)) = self.written(origin)?;
        self.rewrite(directive).fate(operand).is_removed = true;
        Some(())
    }

    pub(super) fn remove_word(&mut self, origin: &Origin, word: &str) -> Option<()> {
        let directive = self.editor.directive(origin)?[0];
        let own = self.written(origin).map(|(_, (clause, _))| clause);
        let clause = own.into_iter().chain(directive.clauses()).find(|clause| clause.motion().word == word)?;
        let change = if clause.name() == "map" {
            (std::slice::from_ref(clause.motion()), "release")
        } else {
            (clause.tokens, "")
        };
        let words = &mut self.rewrite(directive).old_words;
        if !words.iter().any(|(tokens, _)| std::ptr::eq(*tokens, change.0)) {
            words.push(change);
        }
        Some(())
    }

    pub(super) fn add_word(&mut self, origin: &Origin, word: &'static str) -> Option<()> {
        let directive = self.editor.directive(origin)?[0];
        let words = &mut self.rewrite(directive).new_words;
        words.retain(|&other| other != word);
        words.push(word);
        directive.clause(word).is_none().then_some(())
    }

    pub(super) fn resize(&mut self, origin: &Origin, data: &Data) -> Option<()> {
        let (trail, (directive, (_, old))) = self.editor.directive(origin).zip(self.written(origin))?;
        let mut subject = Subject::new(self.editor, &data.clone().also(origin));
        let array = self.editor.variable(origin).and_then(Variable::array_of_element);
        let own = array.unwrap_or(&subject.names.last()?.path).to_owned();
        // Its own section is the one that is wrong.
        subject.names.iter_mut().filter(|name| name.origin.key() == origin.key()).for_each(|name| name.extent = None);
        let operand = bounds::complete(&subject, Carried { text: own, is_sure: true }, &trail)?;
        let (was, text) = (expression::of_tokens(directive, old), respell(&operand.text(), directive));
        self.is_sure &= operand.is_sure;
        self.rewrite(directive).fate(old).text = Some(text.clone());
        let exits = directive
            .routine()
            .descendants()
            .filter(|it| it.role() == Some(Role::Exit) && directive.role() == Some(Role::Enter));
        for exit in exits.filter(|&exit| super::scope::holds(&operand.text(), directive, exit).is_some()) {
            if let Some((_, same)) = operands(exit).find(|(_, it)| is_same(&expression::of_tokens(exit, it), &was)) {
                self.rewrite(exit).fate(same).text = Some(text.clone());
            }
        }
        (!is_same(&was, &operand.text())).then_some(())
    }
}
