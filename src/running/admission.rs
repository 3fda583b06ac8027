//! Which claims may start, and which must give way. The first to arrive always runs.

use super::claim::Claim;
use crate::util::collect::CollectVec;

/// What is left free for everything else on the machine.
const RESERVE: u64 = 256 << 20;

/// The tightest cap of `claims`, which holds for all of them.
fn cap(claims: &[&Claim], of: fn(&Claim) -> u64) -> u64 {
    claims.iter().map(|claim| of(claim)).filter(|cap| *cap != 0).min().unwrap_or(u64::MAX)
}

/// Whether the claim at `place` fits beside those that run and those that came before it.
pub fn may_start(all: &[Claim], place: usize, free: &dyn Fn() -> Option<u64>) -> bool {
    let counted = all.iter().enumerate().filter(|(at, claim)| *at <= place || claim.is_running());
    let claims: Vec<&Claim> = counted.map(|(_, claim)| claim).collect_vec();
    // A step that was never measured should grow as large as any of its kind.
    let peak = |claim: &&Claim| {
        let alike = all.iter().filter(|other| !claim.kind.is_empty() && other.kind == claim.kind);
        alike.map(|other| other.need).fold(claim.need.max(claim.used), u64::max)
    };
    let sum = |of: &dyn Fn(&&Claim) -> u64| claims.iter().map(of).fold(0, u64::saturating_add);
    let (peaks, used) = (sum(&peak), sum(&|claim| claim.used));
    claims.len() == 1
        || claims.len() as u64 <= cap(&claims, |claim| claim.jobs_cap)
            && peaks <= cap(&claims, |claim| claim.memory_cap)
            && free().is_none_or(|free| peaks - used <= free.saturating_sub(RESERVE))
}

/// Whether the running claim at `place` must stop, because steps grew beyond their predictions.
/// The latest gives way, since the least work is lost with it.
pub fn must_yield(all: &[Claim], place: usize, free: &dyn Fn() -> Option<u64>) -> bool {
    let running: Vec<&Claim> = all.iter().filter(|claim| claim.is_running()).collect_vec();
    let up_to = all[..=place].iter().filter(|claim| claim.is_running()).count();
    let used = running[..up_to].iter().map(|claim| claim.used).fold(0, u64::saturating_add);
    up_to > 1
        && (used > cap(&running, |claim| claim.memory_cap)
            || up_to == running.len() && free().is_some_and(|free| free < RESERVE / 2))
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;

    fn waiting(need: u64) -> Claim {
        Claim { need: need * GIB, ..Claim::default() }
    }

    fn running(need: u64, used: u64) -> Claim {
        Claim { started: 1, used: used * GIB, ..waiting(need) }
    }

    fn last_starts(all: &[Claim], free: u64) -> bool {
        may_start(all, all.len() - 1, &|| Some(free * GIB + RESERVE))
    }

    #[test]
    fn what_running_steps_have_yet_to_take_is_not_free() {
        assert!(last_starts(&[running(4, 3), waiting(2)], 3));
        assert!(!last_starts(&[running(4, 2), waiting(2)], 3));
        assert!(last_starts(&[waiting(100)], 0));
    }

    #[test]
    fn a_small_step_does_not_pass_a_large_one_for_ever() {
        assert!(!last_starts(&[running(1, 1), waiting(9), waiting(1)], 8));
    }

    #[test]
    fn one_claims_caps_hold_for_all() {
        let capped = Claim { memory_cap: 5 * GIB, ..running(1, 3) };
        assert!(last_starts(&[capped.clone(), waiting(2)], 99));
        assert!(!last_starts(&[capped, waiting(3)], 99));
        assert!(!last_starts(&[Claim { jobs_cap: 1, ..running(0, 0) }, waiting(0)], 99));
    }

    #[test]
    fn an_unmeasured_step_is_judged_by_its_kind() {
        let of_kind = |claim| Claim { kind: "cicc".into(), ..claim };
        assert!(last_starts(&[of_kind(running(4, 4)), waiting(1)], 3));
        assert!(!last_starts(&[of_kind(running(4, 4)), of_kind(waiting(1))], 3));
    }

    #[test]
    fn the_latest_yields_and_the_first_never() {
        let yielding = |cap: u64, free: u64| {
            let all = [3, 2, 1].map(|used| Claim { memory_cap: cap * GIB, ..running(1, used) });
            [0, 1, 2].map(|place| must_yield(&all, place, &|| Some(free)))
        };
        assert_eq!(yielding(6, GIB), [false, false, false]);
        assert_eq!(yielding(5, GIB), [false, false, true]);
        assert_eq!(yielding(2, GIB), [false, true, true]);
        assert_eq!(yielding(0, 0), [false, false, true]);
    }
}
