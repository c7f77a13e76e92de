//! The few values of millions that have the least ranks, in one pass.

pub(super) struct Best<R, T> {
    most: usize,
    candidates: Vec<(R, T)>,
    /// There are enough that are better than this.
    bar: Option<R>,
}

impl<R: Ord + Copy, T: Copy> Best<R, T> {
    pub(super) fn new(most: usize) -> Self {
        Self { most, candidates: Vec::new(), bar: None }
    }

    #[inline]
    pub(super) fn offer(&mut self, rank: R, value: &T) {
        if self.bar.as_ref().is_none_or(|bar| rank < *bar) {
            self.candidates.push((rank, *value));
            if self.candidates.len() == 2 * self.most {
                self.weed();
            }
        }
    }

    fn weed(&mut self) {
        if self.candidates.len() > self.most {
            self.bar = Some(self.candidates.select_nth_unstable_by(self.most, |one, other| one.0.cmp(&other.0)).1.0);
            self.candidates.truncate(self.most);
        }
    }

    /// In no order.
    pub(super) fn into_values(mut self) -> Vec<T> {
        self.weed();
        self.candidates.into_iter().map(|(_, value)| value).collect()
    }
}
