//! Stable sorts that share one copy of the algorithm.
//!
//! rustc compiles the standard library's anew for each type and closure, and every user waits for that.

use std::cmp::Ordering;

use crate::util::collect::CollectVec;

/// As `items.sort()`.
pub fn all<T: Ord>(items: &mut [T]) {
    by(items, &T::cmp);
}

/// As `items.sort_by_cached_key(key)`.
pub fn by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    let mut keys = Vec::new();
    for item in &*items {
        keys.push(key(item));
    }
    arrange(items.len(), &|a, b| keys[a].cmp(&keys[b])).swap_with(&mut |a, b| items.swap(a, b));
}

/// As `items.sort_by(compare)`.
pub fn by<T>(items: &mut [T], compare: &dyn Fn(&T, &T) -> Ordering) {
    let order = arrange(items.len(), &|a, b| compare(&items[a], &items[b]));
    order.swap_with(&mut |a, b| items.swap(a, b));
}

/// For each place, the place of the item that belongs there.
struct Order(Vec<usize>);

fn arrange(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Order {
    let mut places: Vec<usize> = (0..count).collect_vec();
    places.sort_by(|a, b| compare(*a, *b));
    Order(places)
}

impl Order {
    /// Follows each cycle of the permutation once.
    fn swap_with(mut self, swap: &mut dyn FnMut(usize, usize)) {
        for start in 0..self.0.len() {
            let mut place = start;
            loop {
                let from = std::mem::replace(&mut self.0[place], place);
                if from == start {
                    break;
                }
                swap(place, from);
                place = from;
            }
        }
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn the_result_is_the_standard_librarys(items: Vec<(u8, u8)>) {
        let (mut ours, mut theirs) = (items.clone(), items);
        by_key(&mut ours, |item| item.0 % 8);
        theirs.sort_by_key(|item| item.0 % 8);
        assert_eq!(ours, theirs);
        all(&mut ours);
        theirs.sort();
        assert_eq!(ours, theirs);
    }
}
