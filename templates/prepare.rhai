// Keeps the chosen binding's files, and spells cubuild's source for Cargo and for the shell.

let version = "0.1";
let binding = variable::get("binding");
let prebuilt = variable::is_set("prebuilt") && `${variable::get("prebuilt")}` == "true";
if prebuilt && binding == "static-lib" {
    abort("a static library cannot be prebuilt: choose `cudarc` or `cust`");
}
variable::set("is_prebuilt", prebuilt);
for other in ["cudarc", "cust", "static-lib"] {
    if other == binding {
        file::rename(`src/${other}.rs`, "src/lib.rs");
    } else {
        file::delete(`src/${other}.rs`);
    }
}
if binding == "static-lib" {
    file::rename("kernels/signatures-static-lib.txt", "kernels/signatures.txt");
} else {
    file::delete("kernels/signatures-static-lib.txt");
    file::delete("kernels/api.cu");
}
if prebuilt {
    // The prebuilt folder holds the signatures.
    file::delete("kernels/signatures.txt");
}

let source = variable::get("cubuild");
source.trim();
for quote in ["\"", "'"] {
    if source.len() > 1 && source.starts_with(quote) && source.ends_with(quote) {
        source = source.sub_string(1, source.len() - 2);
    }
}
if source == "" || source.starts_with("~") || source.contains("\n") {
    abort("`cubuild` must be `registry`, a git URL, or the path of a checkout written without `~`");
}

// Cargo wants git's `user@host:path` as a URL.
let colon = source.index_of(":");
let before_colon = if colon < 0 { "" } else { source.sub_string(0, colon) };
if before_colon.contains("@") && !before_colon.contains("/") {
    source = `ssh://${before_colon}/${source.sub_string(colon + 1)}`;
}

let kind = if source == "registry" { "registry" } else if source.contains("://") { "git" } else { "path" };
let is_absolute = source.starts_with("/") || source.starts_with("\\") || colon == 1;
if kind == "path" && !is_absolute && !variable::get("is_init") {
    // It was typed in the folder above the new project.
    source = `../${source}`;
}

let for_toml = source;
for_toml.replace("\\", "\\\\");
for_toml.replace("\"", "\\\"");
let for_shell = source;
for_shell.replace("'", "'\\''");
variable::set("cubuild_kind", kind);
if kind == "registry" {
    variable::set("cubuild_toml", `"${version}"`);
    variable::set("cubuild_shell", `--version '^${version}'`);
} else {
    // `cargo publish` keeps the version alone.
    variable::set("cubuild_toml", `{ version = "${version}", ${kind} = "${for_toml}" }`);
    variable::set("cubuild_shell", `--${kind} '${for_shell}'`);
}
