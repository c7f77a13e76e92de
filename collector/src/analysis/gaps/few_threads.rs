//! A simulated device starts fewer teams and threads than a kernel may count on.

use std::collections::BTreeSet;

use diagnostic::{Gap, Kind, Place, Report, Severity};
use protocol::event::{GapReason, ProcessFlags};

use crate::checks::Wording;

const MESSAGE: &str = "Kernels here seem to divide their work by team and thread number, and a simulated device may start \
                       fewer of those than they ask for. Part of the work is then skipped, so a read of data that \
                       nothing wrote is only a note. Run it on a GPU to check that.";

pub(in crate::analysis) fn add(report: &mut Report, wording: &Wording) {
    let sites = wording.catalog.values().filter(|_| wording.model.process.flags.contains(ProcessFlags::SIMULATED));
    let places = sites.filter_map(|site| {
        Some(Place { line: Some(site.fixed_partition?), file: site.place()?.file.clone(), ..Place::default() })
    });
    let gaps: BTreeSet<_> =
        places.map(|at| Gap { at: Some(at), ..Gap::new(GapReason::SIMULATION.name(), MESSAGE.to_owned()) }).collect();
    for finding in report.findings.iter_mut().filter(|finding| !gaps.is_empty() && finding.kind == Kind::Uninitialised)
    {
        finding.severity = Severity::Note;
    }
    report.gaps.extend(gaps);
}
