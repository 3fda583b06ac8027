//! The examples in the README and the manual.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Project, REPOSITORY, Sandbox};

struct Example {
    page: String,
    text: String,
}

/// Every file under `folder` that is not Cargo's or git's.
fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let entries = entries.filter(|path| !path.ends_with("target") && !path.ends_with(".git"));
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

fn pages() -> Vec<PathBuf> {
    let root = Path::new(REPOSITORY);
    let mut pages = [vec![root.join("README.md")], files_under(&root.join("docs"))].concat();
    pages.retain(|page| page.extension().is_some_and(|it| it == "md"));
    pages
}

fn examples(language: &str) -> Vec<Example> {
    let mut found = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for block in text.split("```").skip(1).step_by(2) {
            let (label, text) = block.split_once('\n').unwrap();
            if label.split(',').next() == Some(language) {
                found.push(Example { page: page.display().to_string(), text: text.to_owned() });
            }
        }
    }
    assert!(!found.is_empty(), "the manual has no example in {language}");
    found
}

/// Code without its comments and layout.
fn bare(code: &str) -> String {
    let lines = code.lines().map(|line| line.split("//").next().unwrap_or(line));
    lines.flat_map(str::split_whitespace).collect()
}

/// Whether each paragraph of the example is in a source that other tests build.
fn is_excerpt(example: &Example, sources: &[String]) -> bool {
    let parts = example.text.split("\n\n").flat_map(|paragraph| paragraph.split("// ..."));
    parts.map(bare).all(|part| sources.iter().any(|code| code.contains(&part)))
}

fn built_sources() -> Vec<String> {
    let files = ["examples", "templates", "tests"]
        .map(|name| files_under(&Path::new(REPOSITORY).join(name)));
    let code =
        files.concat().into_iter().filter(|path| path.extension().is_some_and(|e| e != "md"));
    code.filter_map(|path| fs::read_to_string(path).ok()).map(|code| bare(&code)).collect()
}

/// The examples that are no excerpts are build scripts, or their bodies.
#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test --all"]
fn full_every_rust_example_builds_and_links() {
    let sources = built_sources();
    let mut own = examples("rust");
    own.retain(|example| !is_excerpt(example, &sources));
    assert!(own.len() >= 3);
    let case = |(index, Example { page, text }): (usize, &Example)| {
        let script = match text.contains("fn main") {
            true => text.clone(),
            false => format!("fn main() {{\n{text}}}"),
        };
        format!(
            "// {page}\nif chosen == \"{index}\" {{\n{script}\nassert_eq!(main().report(), ExitCode::SUCCESS);\n}}\n"
        )
    };
    let start = r#"use std::process::{ExitCode, Termination};
        println!("cargo::rerun-if-env-changed=EXAMPLE");
        let chosen = std::env::var("EXAMPLE").unwrap();"#;
    let cases: String = own.iter().enumerate().map(case).collect();
    let project = Project::new("manual", &format!("{start}\n{cases}"));
    project.manifest("", "[build-dependencies.cc]\nversion = \"1\"");
    for (index, Example { text, .. }) in own.iter().enumerate() {
        for path in text.split('"').skip(1).step_by(2) {
            if path.ends_with(".cu") {
                project.write(path, "__global__ void fill(int *x) { *x = 1; }");
            } else if path.ends_with(".cpp") {
                project.write(path, "int one() { return 1; }");
            }
        }
        let _ = fs::remove_file(project.path("kernels/signatures.txt"));
        project.cargo("run").env("EXAMPLE", index.to_string()).ok();
    }
}

#[test]
#[ignore = "needs a CUDA toolkit: cargo xtask test"]
fn every_cuda_example_compiles() {
    let (sandbox, examples) = (Sandbox::new(), examples("cuda"));
    for (index, Example { page, text }) in examples.iter().enumerate() {
        sandbox.write(format!("examples/{index}.cu"), format!("#line 1 {page:?}\n{text}"));
    }
    sandbox.cubuild("compile examples/*.cu --emit lib --archs 90a-real --gpu none -o out").ok();
}

#[test]
fn every_manifest_example_is_read() {
    let sandbox = Sandbox::new();
    let mut manifests = examples("toml");
    manifests.retain(|example| example.text.contains("[package.metadata.cubuild"));
    assert!(!manifests.is_empty());
    for Example { page, text } in manifests {
        sandbox.write("Cargo.toml", text);
        let read = cubuild::Build::from_manifest_at(&sandbox.path("Cargo.toml"));
        read.unwrap_or_else(|error| panic!("{page}: {error}"));
    }
}

/// The anchors of a page's headings, as GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let headings = text.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    headings
        .map(|(_, title)| title.to_lowercase().replace(is_dropped, "").replace(' ', "-"))
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (mut links, mut broken) = (0, Vec::new());
    for page in pages() {
        let prose: String = fs::read_to_string(&page).unwrap().split('`').step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !file.exists() || !anchor.is_empty() && !anchors(&file).iter().any(|it| it == anchor)
            {
                broken.push(format!("{}: {target}", page.display()));
            }
            links += 1;
        }
    }
    assert!(links > 0 && broken.is_empty(), "{broken:#?}");
}
