//! How far one job is, and how much work it has left.

use std::sync::Mutex;

use crate::util::memo::lock;

/// A job's progress, as its claims carry it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The steps that are over.
    pub done: u64,
    /// All its steps.
    pub total: u64,
    /// The milliseconds that the others should take together, or 0 while that cannot be told.
    pub left: u64,
}

/// The steps of one label, such as `ptxas sm_90`, which take about as long in every source.
#[derive(Debug, Default)]
struct Alike {
    label: String,
    /// How many are to come that no earlier build has timed.
    untimed: u64,
    /// Whether they take most of the time, and none has ended yet.
    is_great_unknown: bool,
    ran: u64,
    spent: u64,
}

#[derive(Debug, Default)]
pub struct Progress(Mutex<(Tally, Vec<Alike>)>);

impl Progress {
    fn edit(&self, label: &str, change: &mut dyn FnMut(&mut Tally, &mut Alike)) {
        let (tally, all) = &mut *lock(&self.0);
        let place = all.iter().position(|it| it.label == label).unwrap_or_else(|| {
            all.push(Alike { label: label.to_owned(), ..Alike::default() });
            all.len() - 1
        });
        change(tally, &mut all[place]);
    }

    /// Adds a step that took `earlier` milliseconds last time. All are added before any ends.
    pub fn add(&self, label: &str, earlier: Option<u64>, is_heavy: bool) {
        self.edit(label, &mut |tally, alike| {
            tally.total += 1;
            tally.left = tally.left.saturating_add(earlier.unwrap_or(0));
            alike.untimed += u64::from(earlier.is_none());
            alike.is_great_unknown |= is_heavy && earlier.is_none();
        });
    }

    /// Ends a step that was added with the same arguments.
    pub fn finish(&self, label: &str, earlier: Option<u64>) {
        self.edit(label, &mut |tally, alike| {
            tally.done += 1;
            tally.left = tally.left.saturating_sub(earlier.unwrap_or(0));
            alike.untimed -= u64::from(earlier.is_none());
            alike.is_great_unknown = false;
        });
    }

    /// Notes what a step took that did not come from the cache.
    pub fn ran(&self, label: &str, time: u64) {
        self.edit(label, &mut |_, alike| {
            (alike.ran, alike.spent) = (alike.ran + 1, alike.spent + time)
        });
    }

    /// What such a step has taken in this job so far.
    pub fn usual(&self, label: &str) -> Option<u64> {
        lock(&self.0)
            .1
            .iter()
            .find(|it| it.label == label)
            .and_then(|it| it.spent.checked_div(it.ran))
    }

    pub fn tally(&self) -> Tally {
        let (tally, all) = &*lock(&self.0);
        let untimed: u64 = all.iter().map(|it| it.untimed * it.spent / it.ran.max(1)).sum();
        let is_known = !all.iter().any(|it| it.is_great_unknown);
        Tally { left: if is_known { tally.left.saturating_add(untimed) } else { 0 }, ..*tally }
    }
}

#[cfg(test)]
#[test]
fn untimed_steps_should_take_what_their_like_took() {
    let progress = Progress::default();
    [Some(500), None, None, None]
        .into_iter()
        .for_each(|earlier| progress.add("cicc", earlier, true));
    assert_eq!(progress.tally(), Tally { done: 0, total: 4, left: 0 });
    progress.ran("cicc", 70);
    progress.finish("cicc", None);
    assert_eq!(progress.tally(), Tally { done: 1, total: 4, left: 640 });
}
