//! Places in the program. A site's number is that of its call stack's node, and it is described to
//! the collector when an event first names it.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::{Acquire, Release};

use protocol::event::{Item, Request, RequestFlags, Section, SectionKind, Site, SiteId, StackFrame, Storage};
use zerocopy::IntoBytes;

use crate::intercept::hooks::Call;
use crate::intercept::signals::Signal;
use crate::process::objects::Held;
use crate::process::unwind::{Cursor, DEPTH, Node, Priority};
use crate::process::{channel, objects};
use crate::record::{host, sample, thread};

const MOST_WORDS: usize = 16 << 10;
const MOST_ITEMS: usize = 512;
const LONGEST_TEXT: usize = 4096;

/// The sections of a new site.
#[derive(Default)]
pub(crate) struct SiteWriter(Vec<u64>);

impl SiteWriter {
    /// The bytes that one more section may hold.
    pub(crate) fn room(&self) -> usize {
        (8 * (MOST_WORDS - self.0.len())).saturating_sub(size_of::<Section>())
    }

    /// False if it does not fit.
    pub(crate) fn section(&mut self, kind: SectionKind, key: u64, contents: &[u8]) -> bool {
        let fits = contents.len() <= self.room() && self.room() > 0;
        if fits {
            for part in [Section { key, kind, bytes: contents.len() as u32 }.as_bytes(), contents] {
                let start = self.0.len();
                self.0.resize(start + part.len().div_ceil(8), 0);
                self.0[start..].as_mut_bytes()[..part.len()].copy_from_slice(part);
            }
        }
        fits
    }

    pub(crate) fn text(&mut self, kind: SectionKind, key: u64, text: &[u8]) {
        if !text.is_empty() {
            self.section(kind, key, &text[..text.len().min(LONGEST_TEXT)]);
        }
    }

    /// Adds the C string at `address`, if one can be read there.
    pub(crate) fn text_at(&mut self, kind: SectionKind, key: u64, address: u64) {
        let mut buffer = alloc::vec![0; LONGEST_TEXT];
        let length = host::copy(address, &mut buffer);
        self.text(kind, key, buffer[..length].split(|&byte| byte == 0).next().unwrap_or_default());
    }

    /// Adds the frames that are not ours, after making sure that the collector knows their objects.
    fn frames(&mut self, frames: impl Iterator<Item = StackFrame>) -> Vec<StackFrame> {
        let loaded = objects::refreshed();
        let foreign = frames.filter(|frame| !loaded.holding(frame.pc).is_some_and(|object| object.is_agent()));
        let frames: Vec<_> = foreign.take(DEPTH).collect();
        frames.iter().filter_map(|frame| loaded.holding(frame.pc)).for_each(|object| object.publish());
        self.section(SectionKind::FRAMES, 0, frames.as_bytes());
        frames
    }
}

/// Two threads may both describe a site; neither names it before the collector can know it.
#[inline]
fn publish_once(node: &Node, site: Site, describe: impl FnOnce(&mut SiteWriter)) -> SiteId {
    #[cold]
    fn publish(node: &Node, site: Site, stream: u32, describe: impl FnOnce(&mut SiteWriter)) {
        let _errno = support::os::Errno::keep();
        let mut writer = SiteWriter::default();
        describe(&mut writer);
        channel::publish(&Site { id: node.id(), ..site }, &writer.0);
        node.published.store(stream, Release);
    }
    let stream = channel::stream();
    if node.published.load(Acquire) != stream && node.id() != 0 {
        publish(node, site, stream, describe);
    }
    node.id()
}

#[inline]
fn stack(cursor: Cursor) -> Option<&'static Node> {
    match thread::existing().and_then(|thread| thread.stacks.try_borrow_mut().ok()) {
        Some(mut recent) => recent.node(cursor),
        None => Some(cursor.extend(Node::first(cursor.pc)?, DEPTH, Priority::Normal)),
    }
}

/// The site of a request. One that a runtime makes inside `outer` has the same stack as far as the
/// user cares, so it needs no walk.
#[inline]
pub(crate) fn of_request(
    call: &Call,
    request: &Request,
    items: &[Item],
    (key, outer): (u64, Option<SiteId>),
    describe: impl FnOnce(&mut SiteWriter),
) -> SiteId {
    let site = Site { id: 0, op: request.op, api: request.api, flags: request.flags };
    let kind = u64::from(request.op.0) << 24 | u64::from(request.api.0) << 16 | u64::from(request.flags.bits());
    let internal = request.flags.contains(RequestFlags::INTERNAL);
    let stack = outer.filter(|&outer| internal && outer != 0).map(Node::get).or_else(|| stack(call.cursor()));
    let label = key ^ kind.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let Some(node) = stack.and_then(|stack| stack.labelled(label)) else { return 0 };
    publish_once(node, site, |writer| {
        // Another tool's wrapper of the same function may have called us. Its registers tell nothing.
        let wraps = |object: Held| !object.is_program() && object.symbol(call.name()).is_some();
        let in_wrapper = |pc| objects::with_current(|loaded| loaded.holding(pc).is_some_and(wraps));
        let frames = writer.frames(call.cursor().frames(0).skip_while(|frame| in_wrapper(frame.pc)));
        let registers = call.registers();
        let registers = if in_wrapper(call.caller()) { &[][..] } else { &registers };
        let items = &items[..items.len().min(MOST_ITEMS)];
        writer.section(SectionKind::REGISTERS, 0, registers.as_bytes());
        writer.section(SectionKind::ITEMS, 0, items.as_bytes());
        describe(writer);
        let statics = items.iter().filter(|item| item.storage == Storage::STATIC);
        statics.filter_map(|item| objects::latest().holding(item.address)).for_each(|object| object.publish());
        if !internal {
            sample::memory(&frames, registers, items, &mut |address, bytes| {
                _ = writer.section(SectionKind::MEMORY, address, bytes)
            });
        }
    })
}

/// The site of a stack that may be long gone.
pub(crate) fn of_node(node: &'static Node) -> SiteId {
    publish_once(node, Site::default(), |writer| {
        let outermost_first: Vec<_> = node.path().filter_map(Node::return_address).collect();
        writer.frames(outermost_first.iter().rev().map(|pc| StackFrame { pc: pc - 1, ..StackFrame::default() }));
    })
}

pub(crate) fn of_cursor(cursor: Cursor) -> SiteId {
    stack(cursor).map_or(0, of_node)
}

pub(crate) fn of_call(call: &Call) -> SiteId {
    of_cursor(call.cursor())
}

/// The site of addresses inside instructions, innermost first.
pub(crate) fn of_pcs(pcs: &[u64]) -> SiteId {
    of_instructions(pcs.iter().copied())
}

/// The site of a line of device code.
pub(crate) fn of_line(file: &[u8], line: u64) -> SiteId {
    let key = support::mix_bytes(line, file);
    let describe = |writer: &mut SiteWriter| writer.text(SectionKind::FILE, line, file);
    Node::root().labelled(key).map_or(0, |node| publish_once(node, Site::default(), describe))
}

pub(crate) fn of_signal(signal: &Signal) -> SiteId {
    of_instructions(signal.frames().map(|frame| frame.pc))
}

/// The same number, which no event may name before [`describe`] has had it. Most are never needed.
pub(crate) fn number_of_signal(signal: &Signal) -> SiteId {
    node_of(signal.frames().map(|frame| frame.pc)).id()
}

pub(crate) fn describe(site: SiteId) -> SiteId {
    of_node(Node::get(site))
}

fn of_instructions(pcs: impl Iterator<Item = u64>) -> SiteId {
    of_node(node_of(pcs))
}

fn node_of(pcs: impl Iterator<Item = u64>) -> &'static Node {
    let step = |node: &'static Node, pc: u64| node.child(pc.saturating_add(1), Priority::High).unwrap_or(node);
    pcs.take(DEPTH).fold(Node::root(), step)
}
