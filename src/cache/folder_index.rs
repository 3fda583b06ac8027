//! Which include folders could hold a name. One listing of each folder spares a `stat` for each
//! folder and name: a hundred folders and a thousand headers would need a hundred thousand.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use crate::util::collect::CollectVec;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct FolderIndex {
    /// The numbers of the folders that have each entry. Some file systems ignore case, so this does.
    holders: HashMap<String, Vec<usize>>,
    /// The folders that can be entered and not listed.
    unlisted: Vec<usize>,
    count: usize,
}

impl FolderIndex {
    pub fn new(base: &Path, folders: &[String]) -> Self {
        let mut index = Self { count: folders.len(), ..Self::default() };
        for (number, folder) in folders.iter().enumerate() {
            match fs::read_dir(base.join(folder)) {
                Ok(entries) => entries.flatten().for_each(|entry| {
                    let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
                    index.holders.entry(name).or_default().push(number);
                }),
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                Err(_) => index.unlisted.push(number),
            }
        }
        index
    }

    /// The numbers of the folders in which `name` may exist.
    pub fn candidates(&self, name: &str) -> Vec<usize> {
        let first = name.split(['/', '\\']).next().unwrap_or_default();
        if matches!(first, "" | "." | "..") || first.contains(':') || !first.is_ascii() {
            return (0..self.count).collect_vec();
        }
        let holders = self.holders.get(&first.to_ascii_lowercase()).map_or(&[][..], Vec::as_slice);
        [holders, &self.unlisted].concat()
    }
}
