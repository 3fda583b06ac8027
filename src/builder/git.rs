//! Checkouts of git repositories, which all crates under one `CUBUILD_HOME` share.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::cargo::Directives;
use crate::detect::{Facts, GitVariables, System};
use crate::error::{Error, Result};
use crate::util::files;
use crate::util::process::{self, Failure};
use crate::util::scratch::Scratch;
use crate::util::text::{truncate, unwrapped};

/// Under `CUBUILD_HOME`. The number is the layout's version.
const FOLDER: &str = "git/v1";

/// The folder of a repository at one commit, for include folders and sources.
///
/// ```no_run
/// # const COMMIT: &str = "";
/// let cutlass = cubuild::git_dependency("https://github.com/NVIDIA/cutlass", COMMIT)?;
/// cubuild::Build::new().include(cutlass.join("include")).file("kernels/gemm.cu").fatbin("kernels");
/// # Ok::<(), cubuild::Error>(())
/// ```
///
/// `commit` is a full hash. It is fetched once, without history or submodules, into `CUBUILD_HOME`.
/// `CUBUILD_GIT_CUTLASS`, after the repository's name, gives a folder to use instead. Under
/// `DOCS_RS` and `CUBUILD_SKIP` nothing is fetched, so the folder may not exist.
pub fn git_dependency(url: impl AsRef<str>, commit: impl AsRef<str>) -> Result<PathBuf> {
    let dependency = Dependency::new(url.as_ref(), commit.as_ref())?;
    let mut facts = Facts::begin(&System)?;
    let variables = GitVariables::read(&System, &dependency.repository)?;
    facts.consulted.push(variables.name.clone());
    let folder = dependency.folder(&facts, &variables)?;
    Directives::new(&facts).print();
    Ok(folder)
}

#[derive(Debug)]
struct Dependency {
    url: String,
    commit: String,
    /// The last part of the URL, fit to be a folder's name.
    repository: String,
}

impl Dependency {
    fn new(url: &str, commit: &str) -> Result<Self> {
        let (url, commit) = (unwrapped(url), unwrapped(commit).to_ascii_lowercase());
        let path = url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
        let name = path.rsplit(['/', '\\', ':']).next().unwrap_or_default();
        let repository = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let dependency = Self { url: url.to_owned(), commit, repository };
        if name.is_empty() || url.starts_with('-') || url.contains(char::is_control) {
            let url = truncate(&dependency.shown_url());
            return Err(Error::new(format!("`{url}` is not the URL of a git repository")));
        }
        let commit = &dependency.commit;
        if ![40, 64].contains(&commit.len()) || !commit.bytes().all(|it| it.is_ascii_hexdigit()) {
            return Err(Error::new(format!("`{}` is not a full commit hash", truncate(commit)))
                .hint("a tag or a branch can move, so give all 40 digits")
                .hint(format!("`git ls-remote {}` lists them; for a tag, take the line with `^{{}}` if it has one", dependency.shown_url())));
        }
        Ok(dependency)
    }

    /// The URL without its password or token.
    fn shown_url(&self) -> String {
        let parts = self.url.split_once("://").and_then(|(scheme, rest)| {
            let at = rest.split('/').next()?.rfind('@')?;
            Some(format!("{scheme}://{}", &rest[at + 1..]))
        });
        parts.unwrap_or_else(|| self.url.clone())
    }

    fn folder(&self, facts: &Facts, variables: &GitVariables) -> Result<PathBuf> {
        let name = &variables.name;
        if let Some(copy) = &variables.local_copy {
            return copy.is_dir().then(|| copy.clone()).ok_or_else(|| {
                Error::new(format!("{name} names `{}`, which is no folder", copy.display()))
                    .hint(format!("set it to a copy of {}, or unset it", self.shown_url()))
            });
        }
        let parent = crate::detect::home(&System)?.join(FOLDER);
        let folder = parent.join(format!("{}-{}", self.repository, self.commit));
        if facts.variables.skip.is_some() {
            return Ok(folder);
        }
        let local_copy =
            format!("to use a copy that is already on this machine, set {name} to its folder");
        if !folder.is_dir() {
            let is_local = self.url.starts_with("file://") || Path::new(&self.url).exists();
            if variables.offline && !is_local {
                return Err(self
                    .cannot_fetch()
                    .detail("offline", "CARGO_NET_OFFLINE is set")
                    .hint(local_copy));
            }
            self.fetch(&parent, &folder).map_err(|error| error.hint(local_copy))?;
            return Ok(folder);
        }
        // Without git, as in a container that was given the folder, it is taken on trust.
        match git(&folder, &["status", "--porcelain"]) {
            Ok(changes) if !changes.is_empty() => {
                Err(Error::new(format!("the checkout `{}` was changed", folder.display()))
                    .output(&changes)
                    .hint(format!("other crates share it: to keep the changes, move it and set {name} to its new place"))
                    .hint("or remove it, and it is fetched again"))
            }
            _ => Ok(folder),
        }
    }

    fn cannot_fetch(&self) -> Error {
        Error::new(format!("cannot fetch commit {} of {}", self.commit, self.shown_url()))
    }

    /// The checkout appears whole, by one rename.
    fn fetch(&self, parent: &Path, folder: &Path) -> Result<()> {
        files::create_folder(parent)?;
        let lock = folder.with_extension("lock");
        let _lock = File::create(&lock)
            .inspect(|file| _ = file.lock())
            .map_err(|cause| Error::io("create", &lock, &cause))?;
        if folder.is_dir() {
            return Ok(());
        }
        Scratch::sweep(parent);
        let scratch = Scratch::new(parent)?;
        let draft = scratch.path().join("checkout");
        files::create_folder(&draft)?;
        let run = |args: &[&str]| git(&draft, args).map_err(|failure| self.explain(&failure));
        let format: &[&str] =
            if self.commit.len() == 64 { &["--object-format=sha256"] } else { &[] };
        run(&[&["init", "--quiet", "--template="], format].concat())?;
        // A file that was committed with other line ends than its attributes ask for would seem changed.
        files::publish(&draft.join(".git/info/attributes"), "* -text\n")?;
        run(&["fetch", "--quiet", "--depth=1", "--no-tags", "--", &self.url, &self.commit])?;
        run(&["checkout", "--quiet", "--detach", "FETCH_HEAD"])?;
        let head = run(&["rev-parse", "HEAD"])?;
        if head.trim() != self.commit {
            return Err(self
                .cannot_fetch()
                .hint(format!("that hash is a tag's: its commit is {}", head.trim())));
        }
        // It holds the URL, with any password.
        let _ = fs::remove_file(draft.join(".git/FETCH_HEAD"));
        fs::rename(&draft, folder).map_err(|cause| Error::io("create", folder, &cause))
    }

    fn explain(&self, failure: &Failure) -> Error {
        let said = failure.output.replace(&self.url, &self.shown_url());
        let error = self.cannot_fetch().output(&said);
        if failure.code.is_none() && said.is_empty() {
            error.hint("it needs `git` on PATH")
        } else if said.contains("not our ref") || said.contains("unadvertised object") {
            error.hint("the repository has no such commit, or it was never pushed")
        } else {
            error.hint("check the URL, and that this machine is not offline: the first build needs the network")
        }
    }
}

/// Runs git on the repository in `folder` alone, even from a hook of another.
fn git(folder: &Path, args: &[&str]) -> Result<String, Failure> {
    let mut command = Command::new("git");
    for name in ["GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE"] {
        command.env_remove(name);
    }
    command.env("GIT_DIR", folder.join(".git")).env("GIT_WORK_TREE", folder);
    // Nobody sees a build script's prompt, and its messages are matched.
    command.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C").arg("--no-optional-locks");
    let settings = "core.autocrlf=false core.longpaths=true core.fsmonitor=false core.hooksPath=.git/hooks \
                    gc.auto=0 maintenance.auto=false http.lowSpeedLimit=1 http.lowSpeedTime=120";
    command.args(settings.split_whitespace().flat_map(|setting| ["-c", setting]));
    process::run(command.args(args))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_its_repository_and_keeps_its_password() {
        let commit = "AB".repeat(20);
        for url in
            ["https://u:secret@host/o/cut.lass.git/", "git@host:cut.lass", "'/srv/cut.lass/.git'"]
        {
            let dependency = Dependency::new(url, &commit).unwrap();
            assert_eq!(dependency.repository, "cut_lass");
            assert!(!dependency.cannot_fetch().to_string().contains("secret"));
        }
        for commit in ["v4.2.0", "abababa", "", &"g".repeat(40)] {
            let error = Dependency::new("https://host/a", commit).unwrap_err();
            assert!(error.message().contains("not a full commit hash"));
        }
        assert!(Dependency::new("--upload-pack=x", &commit).is_err());
    }
}
