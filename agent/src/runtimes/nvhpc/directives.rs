//! Data clauses, updates and `host_data`.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{Item, ItemFlags, Op, Outcome, Request, RequestFlags, Role};

use super::clause::{self, Clause};
use super::runtime::{Place, Runtime, perform};
use super::step::Step;
use super::version::{self, Effect};
use super::{ANY, fallback, gate, kernels, latent, nowait, shared_clause};
use crate::intercept::hooks::Call;
use crate::record::host::{self, runtime_heap};
use crate::record::mode;
use crate::record::repeats::{self, Recalled};
use crate::record::request::{self, Items};

hooks! {
    pub(super) static HOOKS for super::FAMILY;
    "__pgi_uacc_dataonb"(ANY) => |call| serve(call, Step::On),
    "__pgi_uacc_dataoffb2"(ANY) => |call| serve(call, Step::Off),
    "__pgi_uacc_dataupa"(ANY) => |call| serve(call, Step::Upload),
    "__pgi_uacc_datadowna"(ANY) => |call| serve(call, Step::Download),
    "__pgi_uacc_updone" | "__pgi_uacc_dataexitdone"(ANY) => finish_copies,
    "__pgi_uacc_get_deviceptr"(ANY) => |call| use_device(call, call.arg(0), call.int(1)),
    "__pgi_uacc_get_deviceptr_offset"(ANY) => |call| use_device(call, call.arg(2), call.int(3)),
    shared "acc_deviceptr"(1) => |call| look_up(call, call.arg(0), ItemFlags::IF_PRESENT, RequestFlags::ROUTINE),
}

#[inline(always)]
fn serve(call: &Call, step: Step) -> u64 {
    let Some(mut table) = fallback::may_decode(call).then(version::table).flatten() else { return gate::forward(call) };
    let version = table.version();
    let Some(recalled) = repeats::recall(step.cue(call, version)) else {
        table.forget_time();
        drop(table);
        return work_out(call, step, version);
    };
    let effect = table.foresee(recalled.request(), recalled.items());
    if effect != Effect::OnlyCounts || mode::is_any_on() {
        table.forget_time();
        drop(table);
        return repeat(call, step, recalled, effect);
    }
    let time = table.time_of(step.directive(call));
    drop(table);
    let (request, data) = (*recalled.request(), recalled.items()[0]);
    let place = if step == Step::On { step.place(call) } else { Default::default() };
    recalled.publish_as_done(call, time);
    let result = runtime_heap::inside(call.cursor().sp, || gate::forward_foreseen(call));
    kernels::follow(place, &data, call.arg(2), &request);
    result
}

#[inline(never)]
fn repeat(call: &Call, step: Step, recalled: Recalled, effect: Effect) -> u64 {
    let (request, mut items) = (*recalled.request(), Items::from_slice(recalled.items()));
    drop(recalled);
    let (source, name) = step.place(call);
    let describe = |site: &mut _| _ = Clause::read(call, step).map(|clause| clause.describe(site));
    let open = request::open(call, request, &mut items, source.key(name), describe);
    let result = forward(call, effect);
    open.close(Outcome::default(), &[]);
    kernels::follow((source, name), &items[0], call.arg(2), &request);
    result
}

fn forward(call: &Call, effect: Effect) -> u64 {
    if effect == Effect::Unknown { gate::forward(call) } else { gate::forward_foreseen(call) }
}

#[inline(never)]
fn work_out(call: &Call, step: Step, version: [u64; 2]) -> u64 {
    let Some(clause) = Clause::read(call, step) else {
        fallback::begin(call, None, "has arguments that we do not recognise");
        return gate::forward(call);
    };
    if clause.is_deferred() {
        nowait::seen(call);
    }
    let runtime = Runtime::numbered(call, clause.device_id);
    let Some(runtime) = runtime.filter(|&runtime| clause.is_understood(call, runtime)) else {
        return gate::forward(call);
    };
    let (request, mut items) = (clause.request(runtime), clause.items(runtime));
    if items.is_empty() {
        let is_shared = clause.section.base != 0 && runtime.locate(clause.section.base) == Place::Shared;
        return if is_shared { shared_clause::serve(call, runtime, &clause) } else { gate::forward(call) };
    }
    let observes_all = crate::process::has_past() || step == Step::Off && mode::any(|mode| mode.follows_entries());

    let open = request::open(call, request, &mut items, clause.source.key(clause.name), |site| clause.describe(site));
    if !observes_all && clause.is_self_contained() && is_repeatable(request.op, open.items()) {
        repeats::teach(step.cue(call, version), || host::lasting_words(step.axes(call), call.cursor().sp));
    }
    let effect = version::table().map_or(Effect::Unknown, |mut table| table.foresee(&request, open.items()));
    let result = forward(call, effect);
    let data = open.items()[0];
    // The call returns zero unless it found the data, which another thread may just have mapped.
    let created = step == Step::On && data.flags.contains(ItemFlags::WAS_ABSENT) && result as i32 == 0;
    if step != Step::Off && is_worth_checking(&data) && !runtime.agrees(&data, created) {
        fallback::begin(call, Some(open), "did not do what its arguments seemed to say");
        return result;
    }
    // Data that was present stays where the collector has already seen it.
    let moves = request.op == Op::EXIT || open.items().iter().any(|item| item.flags.contains(ItemFlags::WAS_ABSENT));
    let observed = if moves || observes_all { runtime.observe(open.items()) } else { Default::default() };
    if effect == Effect::ToBeSeen {
        version::table().map_or_else(gate::note_change, |mut table| table.see(&request, open.items(), &observed));
    }
    open.close(Outcome::default(), &observed);
    kernels::follow((clause.source, clause.name), &data, call.arg(2), &request);
    result
}

/// Only a clause that found all its data needs no look at the table afterwards.
fn is_repeatable(op: Op, items: &[Item]) -> bool {
    matches!(op, Op::REGION_BEGIN | Op::REGION_END | Op::UPDATE)
        && items.iter().all(|item| item.role != Role::DATA || item.flags.contains(ItemFlags::WAS_PRESENT))
}

/// What a directive downloads reaches the program's arrays in this call.
fn finish_copies(call: &Call) -> u64 {
    if !mode::any(|mode| mode.follows_entries()) {
        return call.pass();
    }
    let result = call.forward();
    mode::each(|mode| mode.staged_copies_made());
    result
}

/// Data that is found is checked at first, and new entries always.
fn is_worth_checking(data: &Item) -> bool {
    static CHECKS_LEFT: AtomicU32 = AtomicU32::new(10_000);
    !data.flags.contains(ItemFlags::WAS_PRESENT)
        || CHECKS_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
}

fn use_device(call: &Call, host: u64, flags: i32) -> u64 {
    let need = if flags as u32 & clause::IF_PRESENT == 0 { ItemFlags::PRESENT } else { ItemFlags::IF_PRESENT };
    look_up(call, host, need, RequestFlags::empty())
}

fn look_up(call: &Call, host: u64, need: ItemFlags, flags: RequestFlags) -> u64 {
    let Some(runtime) = Runtime::starting(call).filter(|_| host != 0) else { return gate::forward_foreseen(call) };
    let place = runtime.locate(host);
    let request = Request { flags, ..runtime.request(Op::ENTER) };
    let mut items = [Item::new(Role::LOOKUP, host, 0, need | place.flag())];
    if latent::covers(host, place) {
        latent::report(call, request, &mut items);
    }
    if place == Place::Shared { gate::forward_foreseen(call) } else { perform(call, request, &mut items) }
}
