//! The collector's copy of the records that a process has said it will repeat.

use super::consumer::Overwritten;
use super::{Folded, TEMPLATES};
use crate::event::{Outcome, Record, append};

#[derive(Default)]
pub(super) struct Templates(Vec<Box<[u64]>>);

impl Templates {
    pub(super) fn define(&mut self, number: u32, words: Box<[u64]>) -> Result<(), Overwritten> {
        if number >= TEMPLATES || Record::first(&words).is_none_or(|record| record.words().len() != words.len()) {
            return Err(Overwritten);
        }
        self.0.resize(self.0.len().max(number as usize + 1), Box::default());
        self.0[number as usize] = words;
        Ok(())
    }

    /// Appends the records that a repeat stands for. False if an earlier collector got the definition.
    #[inline]
    pub(super) fn unfold(&self, how: Folded, number: u32, time: u64, out: &mut Vec<u64>) -> bool {
        let Some([header, _, contents @ ..]) = self.0.get(number as usize).map(|words| &**words) else { return false };
        out.extend_from_slice(&[*header, time]);
        out.extend_from_slice(contents);
        if how == Folded::WithOutcome {
            append(out, (header >> 32) as u32, time, &Outcome::default(), &[]);
        }
        true
    }
}
