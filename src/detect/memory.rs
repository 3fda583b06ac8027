//! How much memory is free, and how much a tool holds. Only Linux tells.

use std::path::Path;

use super::machine::Machine;

/// For each version of cgroups: its mount, a group's limits, its use, and the keys of the page
/// cache in `memory.stat`, which the kernel gives back on demand.
const CGROUPS: [(&str, &[&str], &str, [&str; 2]); 2] = [
    (
        "/sys/fs/cgroup",
        &["memory.max", "memory.high"],
        "memory.current",
        ["active_file ", "inactive_file "],
    ),
    (
        "/sys/fs/cgroup/memory",
        &["memory.limit_in_bytes"],
        "memory.usage_in_bytes",
        ["total_active_file ", "total_inactive_file "],
    ),
];

/// The number after `key`, at the start of a line.
fn number_after(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

/// The bytes that a new process could take: the least that the machine and each enclosing container have.
pub fn free(machine: &dyn Machine) -> Option<u64> {
    let read = |path: &Path| machine.read(path).unwrap_or_default();
    let mut least = number_after(&read("/proc/meminfo".as_ref()), "MemAvailable:")? << 10;
    for line in read("/proc/self/cgroup".as_ref()).lines() {
        let mut fields = line.splitn(3, ':').skip(1);
        let (mount, limits, usage, cache) = match fields.next() {
            Some("") => CGROUPS[0],
            Some(controllers) if controllers.split(',').any(|it| it == "memory") => CGROUPS[1],
            _ => continue,
        };
        // A container may see its own group at the mount, under the host's name for it.
        let own = Path::new(mount).join(fields.next().unwrap_or_default().trim_start_matches('/'));
        for group in own.ancestors().take_while(|group| group.starts_with(mount)) {
            let number = |name: &str| number_after(&read(&group.join(name)), "");
            // Version 1 writes "no limit" as a huge number.
            let limit = limits.iter().filter_map(|name| number(name)).min();
            let Some(limit) = limit.filter(|limit| *limit < 1 << 60) else { continue };
            let stat = read(&group.join("memory.stat"));
            let cached: u64 = cache.iter().filter_map(|key| number_after(&stat, key)).sum();
            let held = number(usage).unwrap_or(0).saturating_sub(cached);
            least = least.min(limit.saturating_sub(held));
        }
    }
    Some(least)
}

/// A process and all that it has started.
#[derive(Debug, Default)]
pub struct Tree {
    pub ids: Vec<u32>,
    /// The bytes that they hold now.
    pub resident: u64,
    /// The most that one of them has ever held.
    pub highest: u64,
}

pub fn tree(machine: &dyn Machine, root: u32) -> Tree {
    let mut tree = Tree { ids: vec![root], ..Tree::default() };
    let mut next = 0;
    while let Some(id) = tree.ids.get(next) {
        let folder = Path::new("/proc").join(id.to_string());
        let status = machine.read(&folder.join("status")).unwrap_or_default();
        let bytes = |key: &str| number_after(&status, key).unwrap_or(0) << 10;
        tree.resident += bytes("VmRSS:");
        tree.highest = tree.highest.max(bytes("VmHWM:"));
        for thread in machine.list(&folder.join("task")) {
            let children = machine.read(&thread.join("children")).unwrap_or_default();
            tree.ids.extend(children.split_whitespace().filter_map(|id| id.parse::<u32>().ok()));
        }
        next += 1;
    }
    tree
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::fake::Fake;

    const GIB: u64 = 1 << 30;

    fn machine(cgroup: &str, files: &[(&str, String)]) -> Fake {
        let meminfo = "MemTotal:       67108864 kB\nMemAvailable:   33554432 kB\n";
        let machine =
            Fake::linux().file("/proc/meminfo", meminfo).file("/proc/self/cgroup", cgroup);
        files
            .iter()
            .fold(machine, |it, (name, text)| it.file(&format!("/sys/fs/cgroup/{name}"), text))
    }

    #[test]
    fn the_tightest_enclosing_group_of_version_2_counts_without_its_page_cache() {
        let files = [
            ("ci/job/memory.max", "max\n".to_owned()),
            ("ci/job/memory.current", GIB.to_string()),
            ("ci/memory.max", format!("{}\n", 8 * GIB)),
            ("ci/memory.current", (7 * GIB).to_string()),
            ("ci/memory.stat", format!("anon 1\ninactive_file {}\nactive_file {GIB}\n", 2 * GIB)),
            ("ci/job/memory.high", (3 * GIB).to_string()),
        ];
        assert_eq!(free(&machine("0::/ci/job\n", &files[..2])), Some(32 * GIB));
        assert_eq!(free(&machine("0::/ci/job\n", &files[..5])), Some(4 * GIB));
        assert_eq!(free(&machine("0::/ci/job\n", &files)), Some(2 * GIB));
    }

    #[test]
    fn a_container_of_version_1_sees_its_group_at_the_mount() {
        let cgroup = "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n0::/\n";
        let with_limit = |limit: u64| {
            let files = [
                ("memory/memory.limit_in_bytes", limit.to_string()),
                ("memory/memory.usage_in_bytes", (3 * GIB).to_string()),
                ("memory/memory.stat", format!("inactive_file 5\ntotal_inactive_file {GIB}\n")),
            ];
            free(&machine(cgroup, &files))
        };
        assert_eq!(with_limit(6 * GIB), Some(4 * GIB));
        assert_eq!(with_limit(GIB), Some(0));
        assert_eq!(with_limit(9_223_372_036_854_771_712), Some(32 * GIB));
        assert_eq!(free(&Fake::windows()), None);
    }
}
