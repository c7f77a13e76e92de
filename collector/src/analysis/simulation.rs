//! What a simulation gets wrong that only the source shows: its kernels are the host's version of the code, and have few
//! threads.

use std::collections::BTreeSet;

use diagnostic::{Gap, Kind, Place, Report, Severity};
use protocol::catalog::SiteInfo;
use protocol::event::{DeviceFlags, GapReason, ProcessFlags};

use crate::checks::Wording;

const DEVICE_CODE: &str = "This directive gives a device other code than the host, and simulated kernels run the host's. \
                           Their results may differ from a GPU's, and the device's version was not checked.";
const SHARED_MEMORY: &str = "A build with no offload target keeps no record of this requirement, so the program was \
                             simulated with separate memory. If that stopped it or changed its results, it is no bug: \
                             its findings are only notes. Set PRESENTABLE_SHARED_MEMORY=1 to heed it.";
const FEW_THREADS: &str = "Kernels here seem to divide their work by team and thread number, and a simulated device may \
                           start fewer of those than they ask for. Part of the work is then skipped, so a read of data \
                           that nothing wrote is only a note. Run it on a GPU to check that.";

/// `shares_memory` says that the program has a latent table.
pub(super) fn add_gaps(report: &mut Report, wording: &Wording, shares_memory: bool) {
    let model = wording.model;
    if !model.process.flags.contains(ProcessFlags::SIMULATED) {
        return;
    }
    let gaps = |line: fn(&SiteInfo) -> Option<u32>, reason: GapReason, message: &str| -> BTreeSet<Gap> {
        let places = wording.catalog.values().filter_map(|site| {
            Some(Place { line: Some(line(site)?), file: site.place()?.file.clone(), ..Place::default() })
        });
        places
            .map(|at| Gap { reason: reason.name().into(), message: message.into(), variable: None, at: Some(at) })
            .collect()
    };
    report.gaps.extend(gaps(|site| site.beyond_host?.device_code, GapReason::DEVICE_CODE, DEVICE_CODE));

    let was_heeded =
        shares_memory || model.devices.iter().any(|info| info.device.flags.contains(DeviceFlags::REACHES_HOST));
    // The requirement holds for the whole program, so one of its files says it all.
    if let Some(gap) =
        gaps(|site| site.beyond_host?.shared_memory, GapReason::UNHEEDED_REQUIREMENT, SHARED_MEMORY).pop_first()
        && !was_heeded
    {
        report.gaps.push(gap);
        for finding in report.findings.iter_mut().filter(|finding| finding.severity != Severity::Note) {
            (finding.severity, finding.latent) = (Severity::Note, true);
        }
    }

    let few_threads = gaps(|site| site.fixed_partition, GapReason::SIMULATION, FEW_THREADS);
    if !few_threads.is_empty() {
        report.gaps.extend(few_threads);
        let unwritten = report.findings.iter_mut().filter(|finding| finding.kind == Kind::Uninitialised);
        unwritten.for_each(|finding| finding.severity = Severity::Note);
    }
}
