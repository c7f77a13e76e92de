//! A checkpoint of format 1: a MessagePack array of the model, an array of the checks' states, and the faults.

use serde::de::IgnoredAny;

use super::Checkpoint;
use crate::checks;

pub(super) const LAYOUT: u8 = 1;

pub(super) fn read(mut body: &[u8]) -> Option<Checkpoint<'_>> {
    let rest = &mut body;
    array(rest).filter(|&length| length == 3)?;
    let model = value(rest)?.into();
    let states = (0..array(rest)?).map(|_| value(rest)).collect::<Option<_>>()?;
    let faults = value(rest)?.into();
    Some(Checkpoint { model_version: 1, model, faults, checks: checks::format_1::caches(states), ..Default::default() })
}

/// Takes the header of an array of up to 15 values, and gives its length.
fn array(rest: &mut &[u8]) -> Option<u8> {
    rest.split_off_first()?.checked_sub(0x90).filter(|&length| length < 16)
}

/// Takes the bytes of one value.
fn value<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let all = *rest;
    rmp_serde::from_read::<_, IgnoredAny>(&mut *rest).ok()?;
    Some(&all[..all.len() - rest.len()])
}
