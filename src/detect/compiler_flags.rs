//! The flags that come with the host compiler's name, for a build that runs no compiler.

use super::facts::Facts;
use super::machine::Machine;
use super::reader::Reader;
use super::variables::command;
use crate::error::Result;
use crate::util::collect::CollectVec;

/// The variable that names the host compiler, and its flags: `-DA` of `CXX="ccache g++ -DA"`.
pub fn compiler_flags(machine: &dyn Machine, facts: &mut Facts) -> Result<(String, Vec<String>)> {
    let (reader, mut found) = (Reader::new(machine), Default::default());
    let names = ["NVCC_CCBIN", "CUDAHOSTCXX"].map(String::from);
    for name in names.into_iter().chain(facts.cargo.names_of("CXX")) {
        let words = command(&reader, &name)?;
        if !words.is_empty() {
            let is_flag = |word: &String| word.starts_with(['-', '@']) || word.starts_with("/D");
            found =
                (name, words.into_iter().skip(1).skip_while(|word| !is_flag(word)).collect_vec());
            break;
        }
    }
    facts.consulted.extend(reader.consulted());
    Ok(found)
}
