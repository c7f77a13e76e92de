//! The other places in which one defect shows.

use super::Draft;

const MOST_LISTED: usize = 6;
const LEAD: &str = "it also shows at ";
const MORE: &str = "it shows in more places than these";

impl Draft {
    /// Lists another finding under this one.
    pub(crate) fn add_effect(&mut self, effect: &Self, place: &str) {
        let is_itself = (&effect.finding.message, &effect.finding.at) == (&self.finding.message, &self.finding.at);
        let own = (!is_itself).then(|| format!("{LEAD}{place}: {}", effect.finding.message));
        let notes = &mut self.finding.notes;
        let inherited = effect.finding.notes.iter().filter(|note| note.starts_with(LEAD)).cloned();
        for note in own.into_iter().chain(inherited) {
            let is_full = notes.iter().filter(|note| note.starts_with(LEAD)).count() >= MOST_LISTED;
            let note = if is_full && !notes.contains(&note) { MORE.into() } else { note };
            notes.extend((!notes.contains(&note)).then_some(note));
        }
    }
}
