//! The cause and the fix of one bad pointer.

use diagnostic::{Kind, bytes};
use protocol::event::{ItemFlags, Memory, Op, Storage};
use protocol::runtime::Directives;

use super::suspects::{Source, Suspect};
use crate::checks::advice::{code, or_managed_memory};
use crate::checks::builder::FindingBuilder;
use crate::checks::removal::keep_until;
use crate::checks::{Clause, Data, Remedy, Spot, Wording};
use crate::model::{Content, Holder, Origin, Removal, Target};

/// With the bounds of the allocation that starts at `address`, if one was seen.
pub(super) fn sized(wording: &Wording, data: Data, address: u64, user: &Origin) -> Data {
    match wording.model.objects.at(address).filter(|it| it.storage != Storage::STACK && it.start == address) {
        Some(object) => data.allocated(&wording.allocation(object, user)),
        None => data,
    }
}

impl Suspect {
    /// `null` says that the kernel used a null pointer, as some runtimes pass for data that they cannot find.
    pub fn kind(&self, null: bool) -> Kind {
        match (&self.source, &self.target) {
            (Source::Unmapped(absence), _)
                if null || absence.was_mapped() || absence.item.flags.contains(ItemFlags::PRESENT) =>
            {
                Kind::NotPresent
            }
            (_, Target::Gone(_)) => Kind::DanglingPointer,
            (_, Target::Live(_)) => Kind::WrongDevice,
            _ => Kind::HostPointer,
        }
    }

    /// What is wrong with the pointer, as a clause.
    pub fn complaint(&self, wording: &Wording) -> String {
        let name = self.called(wording);
        match (&self.source, &self.target) {
            (Source::Unmapped(absence), _) => format!("{name} {}", absence.verdict(wording)),
            (_, Target::Gone(Some((Holder::Block(block), _)))) if block.memory == Memory::PINNED => {
                format!("{name} points to pinned memory that was freed or unregistered")
            }
            (_, Target::Gone(Some((Holder::Block(_), _)))) => format!("{name} points to device memory that was freed"),
            (Source::Untraced, Target::Gone(Some(_))) if self.name(wording).is_some() => {
                format!("a pointer leads into the device copy of {name}, which was unmapped")
            }
            (_, Target::Gone(_)) => format!("{name} points to a device copy that was unmapped"),
            (_, Target::Live(holder)) => {
                format!("{name} points into device {}, but the kernel runs on device {}", holder.device(), self.device)
            }
            (Source::Member { slot, .. }, _) => match slot.content {
                Content::Unattached { .. } => format!("{name} was never set on the device"),
                Content::Uploaded { .. } => format!("{name} on the device still holds its host address"),
                _ => format!("{name} on the device holds its host address again"),
            },
            _ => format!("{name} is a host address"),
        }
    }

    /// Adds the cause and the fix. The caller adds where it shows.
    pub fn tell(&self, finding: &mut FindingBuilder, wording: &Wording, null: bool) {
        if let Source::Unmapped(absence) = &self.source
            && self.kind(null) != Kind::NotPresent
            && absence.is_forgotten(wording)
        {
            // The edit is at the launch.
            finding.about(&self.launch);
        }
        finding.named(self.name(wording).as_deref()).device(self.device);
        let (name, here) = (self.called(wording), wording.line(&self.launch, &self.launch));
        match (&self.source, &self.target) {
            (Source::Unmapped(absence), _) if self.kind(null) == Kind::NotPresent || absence.was_meant(wording) => {
                absence.tell(finding, wording)
            }
            (Source::Unmapped(absence), _) => {
                let operand = wording.whole(&self.launch, wording.name(&self.launch).unwrap_or("..."));
                let clause = code(self.launch.api.directives().copy_clause, &operand);
                let reason = "a pointer alone maps none of its data";
                finding.cause(&self.launch, "").fix(format!("add {clause} at {here}: {reason}"));
                absence.list_with_companions(finding, wording);
                let clause = wording.clause_for(&self.launch, wording.name(&self.launch));
                finding.sure(Remedy::add_clause(&self.launch, clause, absence.data(wording)).because(reason));
            }
            (_, Target::Gone(gone)) => self.tell_of_gone(finding, wording, gone.as_ref()),
            (_, Target::Live(holder)) => {
                finding.about(holder.origin());
                if !holder.is_found() {
                    finding.cause(holder.origin(), format!("this memory is on device {}", holder.device()));
                }
                let (choose, there) =
                    (wording.choose_device(&self.launch), wording.line(holder.origin(), &self.launch));
                let peer = self.launch.api.routines().enable_peer_access;
                let peer = peer.map(|routine| format!(", or call `{routine}`")).unwrap_or_default();
                finding.fix(format!("use {choose} so that {there} and {here} are on the same device{peer}"));
            }
            (Source::Member { holder, slot, target_entry, .. }, _) => {
                self.tell_of_member(finding, wording, holder, slot, target_entry.as_ref())
            }
            (source, _) => {
                finding.about(&self.launch).cause(&self.launch, "").fix(self.pass_device_memory(&name, &here));
                if let Source::Argument(item) = source {
                    self.map_argument(finding, wording, item.address);
                }
            }
        }
    }

    /// For a host address in a clause that takes it for a device address.
    fn map_argument(&self, finding: &mut FindingBuilder, wording: &Wording, address: u64) {
        let (launch, model) = (&self.launch, wording.model);
        let word = wording.variable(launch).and_then(|variable| variable.clause.as_deref());
        if word != Some(launch.api.directives().device_pointer_clause) {
            return;
        }
        let is_mapped = model.tables.iter().any(|table| table.entries.at(address).is_some());
        let clause = if is_mapped { Clause::Present } else { wording.clause_for(launch, wording.name(launch)) };
        let mapped = Remedy::add_clause(launch, clause, sized(wording, Data::of(launch).whole(), address, launch));
        finding.sure(Remedy::remove_clause(launch).and(mapped).because("it is a host address"));
    }

    fn pass_device_memory(&self, name: &str, here: &str) -> String {
        let (api, allocate) = (self.launch.api, self.launch.api.routines().allocate);
        if !api.has_table() {
            let or = or_managed_memory(&self.launch);
            return format!(
                "copy what {name} points to into memory from `{allocate}` and pass that{or}; if it only holds device pointers, pass those"
            );
        }
        let Directives { map_clause, device_pointer_clause, device_address_clause, .. } = api.directives();
        format!(
            "map {name} with a `{map_clause}` clause at {here}; `{device_pointer_clause}` is only for addresses from `{allocate}` or `{device_address_clause}`"
        )
    }

    fn tell_of_gone(&self, finding: &mut FindingBuilder, wording: &Wording, gone: Option<&(Holder, Origin)>) {
        let (name, here) = (self.called(wording), wording.line(&self.launch, &self.launch));
        if let Source::Member { slot, .. } = &self.source {
            let how =
                if matches!(slot.content, Content::Attached { .. }) { "attached" } else { "copied to the device" };
            finding.context(&slot.written, format!("{name} was {how} here"));
        }
        let Some((holder, removed)) = gone else {
            finding.fix(format!("keep what {name} points to mapped until after {here}"));
            return;
        };
        let (made, ended) = (wording.outside_wrapper(holder.origin()), wording.outside_wrapper(removed));
        let (there, size) = (wording.line(&ended, &self.launch), bytes(holder.on_device().1));
        finding.about(&made).about(holder.origin()).subject(holder.origin());
        if let Holder::Entry(entry) = holder {
            finding.cause(&ended, format!("its device copy ({size}) was removed here"));
            for (remedy, is_sure) in keep_until(wording, &Removal { entry: *entry, removed: *removed }, &self.launch) {
                finding.remedy(remedy, is_sure);
            }
            let again = if matches!(self.source, Source::Member { .. }) {
                "detach it first and attach it once it is mapped again"
            } else {
                "ask for its device address again"
            };
            finding.fix(match removed.op {
                Op::KERNEL => format!("keep it mapped with a data region around both {there} and {here}"),
                _ => format!("move the removal at {there} to after {here}, or {again}"),
            });
            return;
        }
        if !holder.is_found() {
            finding.context(&made, format!("{size} allocated here"));
        }
        finding
            .cause(&ended, "freed here")
            .fix(format!("move the free at {there} to after the kernel at {here} has finished"));
        if wording.runs_inside(&self.launch, &ended) && removed.op == Op::FREE {
            finding
                .remedy(Remedy::move_to(&ended, Spot::After(self.launch)), wording.same_routine(&self.launch, &ended));
        }
    }
}
