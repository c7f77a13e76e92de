//! What `--deep` sees on a GPU, in a program whose source is missing.

use diagnostic::{Finding, Severity};
use protocol::catalog::{Catalog, SiteInfo, Variable};
use protocol::event::{
    Api, Event, Item, ItemFlags, Memory, Observed, Op, Order, Outcome, Payload, Relation, Request, Role, Touch,
    TouchFlags,
};
use protocol::runtime::Semantics;

use crate::analysis::Analysis;

const BLOCK: u64 = 0x7f00_0000_0000;
const HOST_SITE: u32 = 9;

fn feed(analysis: &mut Analysis, payload: Payload) {
    analysis.feed(Event { thread: 1, time: 0, payload });
}

/// A kernel on each of the streams has written the start of a managed block.
fn written_on(streams: &[u32]) -> Analysis {
    written_through(ItemFlags::empty(), streams)
}

fn written_through(argument: ItemFlags, streams: &[u32]) -> Analysis {
    let (mut analysis, done) = (Analysis::default(), Outcome::default());
    let api = *Api::ALL.iter().find(|api| api.follows(Semantics::STREAMS)).unwrap();
    let block = Item { other: Memory::MANAGED.0.into(), ..Item::data(0, 256, ItemFlags::empty()) };
    feed(&mut analysis, Payload::Request(&Request { site: 1, ..Request::new(api, Op::ALLOCATE, 0) }, &[block]));
    feed(&mut analysis, Payload::Outcome(&done, &[Observed { device_address: BLOCK, item: 0 }]));
    for &stream in streams {
        feed(&mut analysis, Payload::Order(&Order::new(Relation::NON_BLOCKING_STREAM, api, stream.into()), &[]));
        let launch = Request { site: stream, queue: stream.into(), ..Request::new(api, Op::KERNEL, 0) };
        feed(&mut analysis, Payload::Request(&launch, &[Item::new(Role::ARGUMENT, BLOCK, 0, argument)]));
        let flags = TouchFlags::KERNEL | TouchFlags::WRITE;
        feed(&mut analysis, Payload::Touch(&Touch { address: BLOCK, size: 4, flags, ..Touch::default() }, &[]));
        feed(&mut analysis, Payload::Outcome(&done, &[]));
    }
    analysis
}

fn only(analysis: &Analysis, catalog: &Catalog) -> Finding {
    let [finding] = analysis.report(catalog).findings.try_into().unwrap();
    finding
}

fn is_noted(finding: &Finding, words: &str) -> bool {
    finding.severity == Severity::Note && finding.notes.iter().any(|note| note.contains(words))
}

#[test]
fn a_read_of_managed_memory_may_be_polling_unless_its_line_shows_otherwise() {
    let mut analysis = written_on(&[16]);
    feed(&mut analysis, Payload::Touch(&Touch { address: BLOCK, size: 4, site: HOST_SITE, ..Touch::default() }, &[]));
    let with =
        |line: &str| Catalog::from([(HOST_SITE, SiteInfo { statement: vec![line.into()], ..Default::default() })]);
    assert_eq!(only(&analysis, &with("return *flag;")).severity, Severity::Warning);
    assert!(is_noted(&only(&analysis, &with("while (!*flag);")), "polling a flag"));
    let unread = only(&analysis, &Catalog::new());
    assert!(is_noted(&unread, "polling a flag") && is_noted(&unread, "the source would tell"), "{unread:?}");
}

#[test]
fn a_pointer_inside_an_argument_is_named_after_its_allocation() {
    let mut analysis = written_through(ItemFlags::MEMBER, &[16]);
    feed(&mut analysis, Payload::Touch(&Touch { address: BLOCK, size: 4, site: HOST_SITE, ..Touch::default() }, &[]));
    let naming = |name: &str| SiteInfo {
        variables: [(0, Variable { name: name.into(), ..Default::default() })].into(),
        ..Default::default()
    };
    let finding = only(&analysis, &Catalog::from([(1, naming("values")), (16, naming("functor"))]));
    assert_eq!(finding.variable.as_deref(), Some("values"));
}

#[test]
fn two_kernels_that_were_seen_to_write_are_told_so_and_may_be_atomic() {
    let finding = only(&written_on(&[16, 17]), &Catalog::new());
    assert!(finding.message.contains("written by a kernel") && finding.message.contains("writing"), "{finding:?}");
    assert!(is_noted(&finding, "there is no race if both use it atomically"), "{finding:?}");
    assert!(is_noted(&finding, "the source would tell"), "{finding:?}");
}
