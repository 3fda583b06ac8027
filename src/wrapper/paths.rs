//! Which folders of a call belong to its checkout. Any answer is safe, since the cache verifies
//! each file's content; a good one lets a second checkout share the first one's results.

use std::path::{Path, PathBuf};

use crate::cache::{PathDependence, PathMap};
use crate::compile::Unit;
use crate::detect::{CargoFacts, Toolkit};
use crate::nvcc::host::{self, HostRole};

/// Folders that stay where they are when a project moves.
const SYSTEM: [&str; 2] = ["/usr/include", "/usr/local/include"];

/// A call has no root, so the folder of each source and each include folder is one.
pub fn of(units: &[Unit], cargo: &CargoFacts, toolkit: &Toolkit) -> PathMap {
    let here = &cargo.current_dir;
    let is_own = |unit: &Unit| here.join(&unit.source).starts_with(here);
    // In a build folder, most results are good for any other.
    let of_here = match units.iter().any(is_own) {
        true => PathDependence::Checkout,
        false => PathDependence::CheckoutAndOutDir,
    };
    let mut paths = PathMap::default().with("checkout", Some(here), of_here);
    paths = paths.with("out", cargo.out_dir.as_deref(), PathDependence::CheckoutAndOutDir);

    let mut folders: Vec<PathBuf> = Vec::new();
    for unit in units {
        folders.extend(Path::new(&unit.source).parent().map(Path::to_owned));
        let included = host::values(&unit.all_host_flags(), HostRole::Folder);
        folders.extend(included.iter().map(|folder| folder.trim_end_matches('/').into()));
    }
    let mut mapped: Vec<&Path> = [here].into_iter().chain(&cargo.out_dir).map(|it| &**it).collect();
    mapped.extend(SYSTEM.map(Path::new).into_iter().chain([&*toolkit.root]));
    mapped.retain(|folder| folder.parent().is_some());
    let absolute = folders.iter().filter(|folder| folder.is_absolute());
    for (number, folder) in absolute.enumerate() {
        if !mapped.iter().any(|other| folder.starts_with(other)) {
            // Without its end, the name of folder 1 would start that of folder 10.
            paths = paths.with(&format!("{number}-folder"), Some(folder), PathDependence::Checkout);
            mapped.push(folder);
        }
    }
    paths
}
