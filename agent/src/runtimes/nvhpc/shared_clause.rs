//! A clause on managed or unified memory. The runtime maps no data for it, but may still touch the table.

use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{Item, ItemFlags, Op, Request};

use super::clause::Clause;
use super::runtime::{Place, Runtime};
use super::step::Step;
use super::{gate, kernels, latent};
use crate::intercept::hooks::Call;
use crate::record::request;
use crate::record::sites::SiteWriter;

const UNSEEN: u8 = 0;
const MAPPED: u8 = 1;
const LEFT_ALONE: u8 = 2;
/// What becomes of the descriptors of shared arrays. Release 26.3 maps them, and 23.9 does not.
static DESCRIPTORS: AtomicU8 = AtomicU8::new(UNSEEN);

pub(super) fn serve(call: &Call, runtime: Runtime, clause: &Clause) -> u64 {
    let (request, key) = (clause.request(runtime), clause.source.key(clause.name));
    let describe = |site: &mut SiteWriter| clause.describe(site);
    let is_latent = latent::covers(clause.section.base, Place::Shared);
    let mut items = if is_latent { clause.items(runtime.latent()) } else { Default::default() };
    if !items.is_empty() {
        latent::report_described(call, request, &mut items, key, describe);
    }

    let descriptor = clause.descriptor(runtime).filter(|_| DESCRIPTORS.load(Relaxed) != LEFT_ALONE);
    let tells = |_: &Item| clause.step == Step::On && DESCRIPTORS.load(Relaxed) == UNSEEN;
    let count = descriptor.filter(tells).and_then(|item| runtime.count(item.address));
    let result = gate::forward(call);
    if let Some((before, after)) = count.zip(descriptor.and_then(|item| runtime.count(item.address))) {
        DESCRIPTORS.store(if after > before { MAPPED } else { LEFT_ALONE }, Relaxed);
    }

    let request = if is_latent { latent::shared_only(request) } else { request };
    if let Some(item) = descriptor.filter(|_| DESCRIPTORS.load(Relaxed) == MAPPED) {
        request::report(call, request, &mut [item], key, describe, &runtime.observe(&[item]));
    }
    // The runtime points a mapped pointer at shared memory by copying it.
    if clause.step == Step::On && clause.pointer != 0 && matches!(runtime.locate(clause.pointer), Place::At(_)) {
        let pointer = Item::data(clause.pointer, 8, ItemFlags::TO | ItemFlags::IF_PRESENT | ItemFlags::IMPLICIT);
        request::report(call, Request { op: Op::UPDATE, ..request }, &mut [pointer], key, describe, &[]);
    }
    items.first().inspect(|data| kernels::follow((clause.source, clause.name), data, call.arg(2), &request));
    result
}
