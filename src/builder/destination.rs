//! Where an output's files go, and what was put there.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::ledger::Ledger;
use crate::error::Result;
use crate::symbols::Audit;
use crate::util::collect::CollectVec;
use crate::util::files;

/// Where an output goes.
#[derive(Clone, Debug)]
pub struct Destination {
    /// The folder of `name.rs`.
    pub(super) root: PathBuf,
    /// The products' folder below it: empty, or ending in `/`.
    pub(super) products: String,
    pub(super) own_store: Option<PathBuf>,
    /// None outside Cargo, where the folder is the user's.
    ledger: Option<Ledger>,
}

impl Destination {
    /// Everything straight into `folder`, beside whatever it holds.
    pub fn folder(folder: &Path) -> Self {
        Self { root: folder.to_owned(), products: String::new(), own_store: None, ledger: None }
    }

    /// ```text
    /// OUT_DIR/name.rs               the Rust module
    /// OUT_DIR/name/                 the products, and nothing stale
    /// OUT_DIR/name/include/         <cubuild/target.h>, for editors and other compilers
    /// OUT_DIR/name/link/            a linker script, where the order of libraries needs one
    /// OUT_DIR/include/              the headers for dependent crates
    /// OUT_DIR/.cubuild-steps/name/  the steps, when the shared cache is off
    /// ```
    pub(super) fn out_dir(out_dir: &Path, name: &str) -> Self {
        let own_store = Some(out_dir.join(".cubuild-steps").join(name));
        let ledger = Some(Ledger::of(out_dir));
        Self { root: out_dir.to_owned(), products: format!("{name}/"), own_store, ledger }
    }

    /// Writes a file that other code includes by its name.
    pub(super) fn offer(&self, path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.ledger.iter().try_for_each(|ledger| ledger.enter(path, bytes.as_ref()))?;
        files::publish(path, bytes)
    }

    /// Removes what the script's earlier run offered: a header or an output may be gone by now.
    pub(super) fn withdraw_earlier_offers(&self) {
        self.ledger.iter().for_each(Ledger::withdraw_all);
    }

    pub(super) fn is_cargos(&self) -> bool {
        self.ledger.is_some()
    }

    pub(super) fn product_folder(&self) -> PathBuf {
        self.root.join(&self.products)
    }

    /// The folder of the headers for other code.
    pub(super) fn exported(&self) -> PathBuf {
        self.root.join("include")
    }

    /// Where a library's C header goes. Outside Cargo, it is beside the library too.
    pub(super) fn host_headers(&self, name: &str) -> Vec<PathBuf> {
        let beside = self.products.is_empty().then(|| self.root.clone());
        [self.exported()]
            .into_iter()
            .chain(beside)
            .map(|folder| folder.join(format!("{name}.h")))
            .collect_vec()
    }

    pub(super) fn module(&self, name: &str) -> PathBuf {
        self.root.join(format!("{name}.rs"))
    }

    /// Removes the products of earlier builds, so that none can pass for a current one.
    pub(super) fn remove_products_except(&self, current: &[PathBuf]) {
        let current: HashSet<&PathBuf> = current.iter().collect();
        let found = fs::read_dir(self.product_folder()).into_iter().flatten().flatten();
        let is_product = |path: &PathBuf| {
            let ours = ["fatbin", "cubin", "ptx", "a", "lib"];
            path.extension().is_some_and(|extension| ours.iter().any(|ours| extension == *ours))
        };
        for stale in found
            .map(|entry| entry.path())
            .filter(|path| is_product(path) && !current.contains(path))
        {
            let _ = fs::remove_file(stale);
        }
    }
}

/// What a build left behind, and has to say.
#[derive(Debug, Default)]
pub struct Produced {
    /// The modules or the library.
    pub files: Vec<PathBuf>,
    /// Notes and the tools' warnings, each of one or more lines.
    pub messages: Vec<String>,
    /// What was read beside the compilers: the exported headers and the signatures file.
    pub watched: Vec<PathBuf>,
    /// The user's sources and headers.
    pub inputs: Vec<PathBuf>,
    /// A library's `extern "C"` functions.
    pub functions: Vec<String>,
    /// What a library's symbols show.
    pub(super) audit: Audit,
    /// How many steps the cache did not have.
    pub misses: usize,
}
