//! Values that several threads want and one computes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::util::collect::CollectVec;

/// Locks `mutex`. A panic elsewhere is reported there, not here too.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug)]
pub struct Memo<V>(Mutex<HashMap<String, Arc<OnceLock<V>>>>);

impl<V> Default for Memo<V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<V: Clone> Memo<V> {
    pub fn get(&self, key: &str, compute: impl FnOnce() -> V) -> V {
        let known = lock(&self.0).get(key).cloned();
        let cell =
            known.unwrap_or_else(|| lock(&self.0).entry(key.to_owned()).or_default().clone());
        cell.get_or_init(compute).clone()
    }

    /// The keys and values so far.
    pub fn entries(&self) -> Vec<(String, V)> {
        let cells = lock(&self.0);
        cells
            .iter()
            .filter_map(|(key, cell)| Some((key.clone(), cell.get()?.clone())))
            .collect_vec()
    }
}
