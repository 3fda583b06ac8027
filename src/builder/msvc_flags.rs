//! Flags of cl.exe under which a library's host code would disagree with Rust, or with its kernels.

use crate::detect::Facts;
use crate::error::{Error, Result};
use crate::util::words;

/// Refuses those among `flags`, and in the variables that cl.exe reads itself.
pub fn check(flags: &[String], facts: &Facts) -> Result<()> {
    for flag in flags {
        check_one(flag, facts.cargo.static_crt)?;
    }
    for variable in facts.variables.compiler_env.iter().filter(|it| it.is_of_cl()) {
        let flags = words::split_windows(&variable.value).ok_or_else(|| {
            Error::new(format!("{} has a quote that is not closed", variable.name))
        })?;
        for flag in flags {
            check_one(&flag, facts.cargo.static_crt)
                .map_err(|error| error.detail("asked for by", variable))?;
        }
    }
    Ok(())
}

fn check_one(flag: &str, is_static: bool) -> Result<()> {
    let (own, sign) = if is_static { ("MT", '-') } else { ("MD", '+') };
    let refuse = |why: &str| Error::new(format!("the flag `{flag}` {why}"));
    match flag.strip_prefix(['/', '-']).unwrap_or_default() {
        // Objects for two C runtimes do not link, or free memory on each other's heap.
        runtime @ ("MD" | "MDd" | "MT" | "MTd") if runtime != own => {
            let error = refuse(&format!("asks for another C runtime than Rust's, `/{own}`"))
                .hint("remove it: cubuild passes the one that Rust links");
            Err(match runtime.ends_with('d') {
                true => error,
                false => error.hint(format!(
                    "or change Rust's: set RUSTFLAGS=-Ctarget-feature={sign}crt-static"
                )),
            })
        }
        "J" => Err(refuse("makes `char` unsigned in host code, and it stays signed in kernels")
            .hint("remove it, and write `unsigned char` where that is meant")),
        "Gv" => Err(refuse("gives every function a calling convention that Rust does not use")
            .hint("remove it, and mark single functions `__vectorcall`")),
        _ => Ok(()),
    }
}
