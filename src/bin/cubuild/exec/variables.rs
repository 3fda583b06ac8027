//! The variables through which each build system finds the toolkit and the list.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cubuild::internals::detect::Machine;
use cubuild::internals::wrapper::{ForToolkit, Setup};
use cubuild::{Error, Plan, Result};

use super::{makefiles, root};
use crate::env::{self, lists};

const ROOTS: &str =
    "CUDA_HOME CUDA_PATH CUDA_ROOT CUDA_TOOLKIT_ROOT_DIR CUDAToolkit_ROOT CUDA_LIBRARY_PATH";
const COMPILERS: &str = "NVCC CUDACXX PYTORCH_NVCC";

/// Names the variables that an outer `exec` set, which are therefore not the user's.
const OWN: &str = "CUBUILD_EXEC_SET";

/// All that `command` gets. What the user has set stays, and lists of folders grow.
pub fn of(
    plan: &Plan,
    setup: &Setup,
    root: &Path,
    command: &[OsString],
) -> Result<Vec<(&'static str, OsString)>> {
    let toolkit = &plan.decisions().toolkit;
    let (pairs, notes) = (plan.decisions().gencodes(), &mut Vec::new());
    let mut variables: Vec<(&str, OsString)> = Vec::new();
    let mut set = |names: &'static str, value: &dyn AsRef<std::ffi::OsStr>| {
        variables.extend(names.split(' ').map(|name| (name, value.as_ref().to_owned())));
    };
    set(ROOTS, &root);
    let nvcc = Path::new("bin").join(format!("nvcc{}", std::env::consts::EXE_SUFFIX));
    set(COMPILERS, &root.join(&nvcc));
    // A crate that uses cubuild has the steps and the cache already.
    set("CUBUILD_NVCC", &setup.nvcc);
    // ggml ignores CUDAARCHS, and its crates hand the second of these to CMake.
    set("CUDAARCHS CMAKE_CUDA_ARCHITECTURES", &lists::cmake(&pairs, notes));
    let for_torch = lists::torch(&pairs, &toolkit.targets, notes);
    set("TORCH_CUDA_ARCH_LIST", &for_torch);
    // A `;` would end a shell's command.
    set("CUDA_ARCH_LIST", &for_torch.replace(';', " "));
    set("CUDA_ARCH CUDA_ARCHS", &setup.archs.numbers());
    lists::candle(&pairs, &setup.archs.gpus, notes)
        .iter()
        .for_each(|it| set("CUDA_COMPUTE_CAP", it));
    set("EC_GPU_CUDA_NVCC_ARGS", &env::ec_gpu_args(plan));
    // The usual compiler is too new for this toolkit.
    if let Some(host) = toolkit.host.as_ref().ok().filter(|host| host.note.is_some()) {
        set("NVCC_CCBIN CUDAHOSTCXX CXX", &host.program);
    }
    let of_outer = ForToolkit.var(OWN).unwrap_or_default();
    let is_users = |name: &str| {
        // NVIDIA's installer for Windows sets this one for everybody.
        !(cfg!(windows) && name == "CUDA_PATH")
            && ForToolkit.var(name).is_some_and(|value| !value.is_empty())
            && !of_outer.to_string_lossy().split(' ').any(|own| own == name)
    };
    for name in ROOTS.split(' ').filter(|name| is_users(name)) {
        let users = PathBuf::from(ForToolkit.var(name).unwrap_or_default());
        if ForToolkit
            .real_path(&users)
            .is_some_and(|it| it.join(&nvcc).exists() && !toolkit.root.starts_with(it))
        {
            eprintln!(
                "note: {name} names another toolkit than CUDA {}; unset it, or the build may mix them",
                toolkit.version()
            );
        }
    }
    let makefiles = makefiles::text(command);
    variables.retain(|(name, _)| !is_users(name) && !makefiles::has_own(&makefiles, name));
    let names: Vec<&str> = variables.iter().map(|(name, _)| *name).collect();
    variables.push((OWN, names.join(" ").into()));

    let run_path: Vec<PathBuf> = root::run_path(toolkit).into_iter().cloned().collect();
    let mut lists = vec![
        ("PATH", vec![root.join("bin")], Vec::new()),
        ("LIBRARY_PATH", Vec::new(), vec![root.join(Setup::FOR_LINKERS)]),
        ("CMAKE_LIBRARY_PATH", Vec::new(), vec![root.join("lib64"), root.join("lib64/stubs")]),
        ("LD_RUN_PATH", Vec::new(), run_path),
    ];
    if cfg!(windows) {
        // The wheels and the installer have different folders for the toolkit's DLLs.
        let libraries = ["bin", r"bin\x64", r"bin\x86_64"].map(|name| toolkit.root.join(name));
        let libraries = libraries.into_iter().filter(|folder| folder.is_dir()).collect();
        lists = vec![
            ("PATH", vec![root.join("bin")], libraries),
            ("LIB", Vec::new(), toolkit.lib.clone()),
            ("INCLUDE", Vec::new(), Vec::new()),
        ];
    }
    for (name, first, last) in lists {
        // With Visual Studio's, the command needs no developer prompt.
        let of_compiler = toolkit.host.iter().flat_map(|host| &host.env).find(|it| it.0 == name);
        let given = of_compiler.map(|(_, list)| list.into()).or_else(|| ForToolkit.var(name));
        let given = given.filter(|list| !list.is_empty());
        let given = given.iter().flat_map(std::env::split_paths);
        let list = std::env::join_paths(first.into_iter().chain(given).chain(last));
        variables
            .push((name, list.map_err(|cause| Error::new(format!("cannot set {name}: {cause}")))?));
    }
    Ok(variables)
}
