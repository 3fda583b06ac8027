//! `record.txt`: what the prebuilt modules beside it were made from.
//!
//! Each line is a keyword and its value. The last is the digest of all before it.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::path::PathBuf;

use super::content::digest;
use super::inputs::Inputs;
use crate::arch::{Gencode, Target};
use crate::detect::Stage;
use crate::error::{Error, Result};
use crate::plan::{Images, described};
use crate::util::text::{join, truncate};

const FORMAT: &str = "cubuild-prebuilt";
const VERSION: &str = "1";

#[derive(Clone, Debug)]
pub struct Record {
    /// cubuild's release, the platform and the host compiler. They explain a failed `verify`.
    pub made_by: String,
    pub images: Images,
    pub settings: Vec<String>,
    pub inputs: Inputs,
    /// The files beside the record, each with its digest.
    pub files: BTreeMap<String, String>,
}

impl Record {
    pub fn text(&self) -> String {
        let mut text = format!(
            "{FORMAT} {VERSION}\n# Written by cubuild under CUBUILD_UPDATE=1. Commit this folder, and edit nothing in it.\n"
        );
        let mut line = |keyword: &str, value: &dyn Display| _ = writeln!(text, "{keyword} {value}");
        let (Images { toolkit, common, files }, inputs) = (&self.images, &self.inputs);
        line("made-by", &self.made_by);
        let stages = [Some(&toolkit.nvcc), toolkit.front_end.as_ref(), toolkit.ptxas.as_ref()];
        for (keyword, stage) in ["nvcc", "front-end", "ptxas"].into_iter().zip(stages) {
            stage.inspect(|it| line(keyword, &format_args!("{} {}", it.version, it.build)));
        }
        line("targets", &join(&toolkit.targets, " "));
        line("images", &spell_pairs(common));
        files.iter().for_each(|pairs| line("source-images", &spell_pairs(pairs)));
        self.settings.iter().for_each(|setting| line("setting", setting));
        for (keyword, files) in [("file", &self.files), ("read", &inputs.read)] {
            files.iter().for_each(|(path, digest)| line(keyword, &format_args!("{digest} {path}")));
        }
        for (keyword, paths) in [
            ("present", &inputs.present),
            ("absent", &inputs.absent),
            ("closed", &inputs.closed),
            ("folder", &inputs.folders),
            ("name", &inputs.names),
        ] {
            paths.iter().for_each(|path| line(keyword, path));
        }
        let digest = digest(text.as_bytes());
        text + &format!("digest {digest}\n")
    }

    /// `bytes` have Unix line ends. The error's message completes "the record ...".
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let damaged = || Error::new("is damaged");
        let text = str::from_utf8(bytes).map_err(|_| damaged())?;
        let head = text.lines().next().and_then(|line| line.split_once(' '));
        let version = head.filter(|(format, _)| *format == FORMAT).ok_or_else(damaged)?.1;
        if version != VERSION {
            let version = truncate(version);
            let message = format!("has format {version}, and this cubuild reads format {VERSION}");
            return Err(
                Error::new(message).hint("`cargo update cubuild` may get one that reads it")
            );
        }
        let (body, stated) = text.rsplit_once("digest ").ok_or_else(damaged)?;
        if stated.trim_end() != digest(body.as_bytes()) {
            return Err(damaged());
        }
        Self::from_lines(body).ok_or_else(damaged)
    }

    fn from_lines(body: &str) -> Option<Self> {
        let (mut made_by, mut nvcc, mut front_end, mut ptxas) = (None, None, None, None);
        let (mut targets, mut common, mut of_sources) = (None, None, Vec::new());
        let (mut settings, mut inputs, mut files) =
            (Vec::new(), Inputs::default(), BTreeMap::new());
        for line in body.lines().skip(1) {
            let (keyword, value) = line.split_once(' ')?;
            let two =
                value.split_once(' ').map(|(first, rest)| (first.to_owned(), rest.to_owned()));
            let stage = |(version, build): (String, String)| {
                Some(Stage { path: PathBuf::new(), version: version.parse().ok()?, build })
            };
            match keyword {
                "#" => {}
                "made-by" => made_by = Some(value.to_owned()),
                "nvcc" => nvcc = Some(stage(two?)?),
                "front-end" => front_end = Some(stage(two?)?),
                "ptxas" => ptxas = Some(stage(two?)?),
                "targets" => targets = value.split(' ').map(Target::parse).collect(),
                "images" => common = parse_pairs(value),
                "source-images" => of_sources.push(parse_pairs(value)?),
                "setting" => settings.push(value.to_owned()),
                "file" => _ = two.map(|(digest, name)| files.insert(name, digest))?,
                "read" => _ = two.map(|(digest, path)| inputs.read.insert(path, digest))?,
                "present" => _ = inputs.present.insert(value.to_owned()),
                "absent" => _ = inputs.absent.insert(value.to_owned()),
                "closed" => _ = inputs.closed.insert(value.to_owned()),
                "folder" => _ = inputs.folders.insert(value.to_owned()),
                "name" => _ = inputs.names.insert(value.to_owned()),
                _ => return None,
            }
        }
        // They are read and removed, so none may lead out of the folder.
        if files.keys().any(|name| name.contains(['/', '\\', ':'])) {
            return None;
        }
        let toolkit = described(nvcc?, front_end, ptxas, targets?);
        let images = Images { toolkit, common: common?, files: of_sources };
        Some(Self { made_by: made_by?, images, settings, inputs, files })
    }
}

/// `sm_89/80` is machine code for 89 from `compute_80`.
fn spell_pairs(pairs: &[Gencode]) -> String {
    let spell = |pair: &Gencode| match *pair == Gencode::of(pair.image) {
        true => pair.image.to_string(),
        false => format!("{}/{}", pair.image, pair.arch),
    };
    if pairs.is_empty() { "none".to_owned() } else { join(pairs.iter().map(spell), " ") }
}

fn parse_pairs(text: &str) -> Option<Vec<Gencode>> {
    let parse = |word: &str| match word.split_once('/') {
        Some((image, arch)) => {
            Some(Gencode { image: image.parse().ok()?, arch: Target::parse(arch)? })
        }
        None => word.parse().ok().map(Gencode::of),
    };
    text.split(' ').filter(|word| *word != "none").map(parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signed(body: &str) -> String {
        format!("{body}digest {}\n", digest(body.as_bytes()))
    }

    const BODY: &str = "cubuild-prebuilt 1\n\
        # Written by cubuild under CUBUILD_UPDATE=1. Commit this folder, and edit nothing in it.\n\
        made-by cubuild 0.1.0\nnvcc 13.0 13.0.88\nptxas 13.2 13.2.51\ntargets 80 90 90a\n\
        images sm_89/80 compute_90a\nsource-images none\nsetting define A=digest b\n\
        file 00 a.fatbin\nread 11 my kernels/a.cu \npresent b\nabsent c\nclosed d\nfolder e\nname f\n";

    #[test]
    fn a_record_is_read_as_it_was_written_and_no_changed_byte_passes() {
        let text = signed(BODY);
        assert_eq!(Record::parse(text.as_bytes()).unwrap().text(), text);
        for at in 0..text.len() - 1 {
            let mut bytes = text.clone().into_bytes();
            assert!(Record::parse(&bytes[..at]).is_err(), "cut at {at}");
            bytes[at] ^= 1;
            assert!(Record::parse(&bytes).is_err(), "flipped at {at}");
        }
    }

    #[test]
    fn what_this_release_does_not_understand_is_refused() {
        for (old, new, cause) in [
            ("prebuilt 1", "prebuilt 2", "has format 2"),
            ("name f", "later f", "is damaged"),
            ("00 a.fatbin", "00 ../Cargo.toml", "is damaged"),
        ] {
            let error = Record::parse(signed(&BODY.replace(old, new)).as_bytes()).unwrap_err();
            assert!(error.message().contains(cause), "{error}");
        }
    }
}
