//! Source files as the run saw them. They go into the trace only once a finding needs them for its edits.

use std::collections::BTreeMap;

use protocol::catalog::{Catalog, SiteInfo, SourceFile};
use protocol::event::SiteId;

use crate::analysis::Folder;

/// Of one stream. As JSON it must fit a chunk.
const MOST_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct HeldSources {
    /// By name, each with the site that is to keep it.
    files: BTreeMap<String, (SiteId, SourceFile)>,
    kept_bytes: usize,
    /// How many events and sites there were when the findings were last asked.
    asked_at: (u64, usize),
}

impl HeldSources {
    pub(super) fn take_from(&mut self, site: SiteId, info: &mut SiteInfo) {
        self.files.extend(info.sources.drain(..).map(|file| (file.name.clone(), (site, file))));
    }

    /// Puts into the catalog those that findings need, and returns the sites that changed.
    pub(super) fn release(&mut self, analysis: &mut Folder, catalog: &mut Catalog, has_ended: bool) -> Vec<SiteId> {
        // A program that lives on after a fault must not have its findings drawn up again at every chunk.
        let now = (if has_ended { analysis.events() } else { 0 }, catalog.len());
        if self.files.is_empty() || std::mem::replace(&mut self.asked_at, now) == now {
            return Vec::new();
        }
        let mut changed = Vec::new();
        for (site, file) in analysis.settled().files_to_edit(catalog).iter().filter_map(|name| self.files.remove(name))
        {
            if let Some(info) = catalog.get_mut(&site).filter(|_| self.kept_bytes + file.text.len() <= MOST_BYTES) {
                self.kept_bytes += file.text.len();
                info.sources.push(file);
                changed.push(site);
            }
        }
        changed
    }
}
