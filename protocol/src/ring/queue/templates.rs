//! The collector's copy of the records that a process has said it will repeat.

use zerocopy::transmute;

use super::TEMPLATES;
use super::consumer::Overwritten;
use crate::event::{Body, Header, Outcome, Record};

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

    #[inline]
    pub(super) fn get(&self, number: u32) -> Option<Record<'_>> {
        Record::first(self.0.get(number as usize)?)
    }
}

/// The record of an outcome that says nothing but success, on the thread of `request`.
#[inline]
pub(super) fn plain_outcome(request: Record) -> [u64; 3] {
    let header = Header { words: 3, kind: Outcome::KIND, state: 0, thread: request.thread(), time: 0 };
    let [first, time]: [u64; 2] = transmute!(header);
    [first, time, transmute!(Outcome::default())]
}
