//! `groth16 batch`
//!
//! Workers take witnesses from one queue. Each starts its next proof before it waits for its last, so a GPU always has
//! work queued while files are read, proofs verified and results written.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use cubuild_groth16::{
    Backend, Blinding, Curve, Error, ErrorKind, Pending, Prover, Result, circom,
};

use crate::files::{self, Input};
use crate::machine::Machine;
use crate::{log, on_curve, prove};

#[derive(clap::Args)]
pub struct Args {
    /// The proving key (.zkey)
    key: PathBuf,
    /// Witnesses, or folders of .wtns files
    #[arg(required = true)]
    witnesses: Vec<PathBuf>,
    /// The folder for each NAME.wtns's NAME.proof.json and NAME.public.json
    #[arg(short, long, value_name = "FOLDER", default_value = ".")]
    out: PathBuf,
    /// The GPUs to use, such as 0,2 [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    gpus: Option<Vec<usize>>,
    /// Threads that feed each GPU
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..))]
    workers: u8,
    /// Upload witnesses without pinned memory
    #[arg(long)]
    pageable: bool,
    /// Upload the key's points for each proof, and keep no tables
    #[arg(long)]
    stream_key: bool,
    #[command(flatten)]
    machine: Machine,
}

struct Job {
    witness: PathBuf,
    proof: PathBuf,
    public: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let key = Input::open(&args.key)?;
    let curve = key.read(circom::zkey_curve)?;
    let jobs = jobs(args)?;
    files::create_folder(&args.out)?;
    let outputs = jobs.iter().flat_map(|job| [&*job.proof, &*job.public]);
    // A folder in one output's place fails that witness alone.
    let outputs: Vec<&Path> = outputs.filter(|output| !output.is_dir()).collect();
    files::check_outputs(&outputs, &[&args.key])?;
    on_curve!(curve, prove_all(args, key, &jobs))
}

fn jobs(args: &Args) -> Result<Vec<Job>> {
    let (mut jobs, mut names) = (Vec::new(), HashMap::new());
    for path in &args.witnesses {
        for witness in witnesses_at(path).map_err(|error| error.in_file(path))? {
            let name = witness.file_stem().unwrap_or_default().to_owned();
            let [proof, public] = [".proof.json", ".public.json"].map(|ending| {
                let mut name = name.clone();
                name.push(ending);
                args.out.join(name)
            });
            if let Some(other) = names.insert(name, witness.clone()) {
                let cause = format!("its proof would overwrite that of `{}`", other.display());
                return Err(Error::input(cause)
                    .in_file(&witness)
                    .hint("give the witnesses different names"));
            }
            jobs.push(Job { witness, proof, public });
        }
    }
    Ok(jobs)
}

fn witnesses_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    found.retain(|path| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("wtns")));
    found.sort();
    if found.is_empty() { Err(Error::input("the folder holds no .wtns file")) } else { Ok(found) }
}

fn prove_all<E: Curve>(args: &Args, key: Input<'_>, jobs: &[Job]) -> Result<()> {
    let backends = args.machine.open_several(args.gpus.as_deref())?;
    // arkworks uses every core already.
    let workers = if matches!(backends[0], Backend::Cpu) { 1 } else { usize::from(args.workers) };
    let mut options = args.machine.options(jobs.len().div_ceil(backends.len()));
    (options.in_flight, options.pinned, options.resident) =
        (jobs.len().min(2 * workers), !args.pageable, !args.stream_key);
    let provers = {
        let key = log::phase("read", move || key.read(circom::read_zkey::<E>))?;
        prove::describe(&key);
        log::phase("load", || {
            each_on_a_thread(&backends, |backend| Prover::new(&key, backend, &options))
                .into_iter()
                .collect::<Result<Vec<_>>>()
        })?
    };
    for prover in &provers {
        let tables: Vec<_> = prover.tables().into_iter().map(|(_, table)| table).collect();
        if !tables.is_empty() {
            log::fact("tables", log::tables(&tables));
        }
    }

    let started = Instant::now();
    let queue = Queue {
        jobs,
        next: AtomicUsize::new(0),
        proved: AtomicUsize::new(0),
        reported: Mutex::new(started),
    };
    let feeders: Vec<_> =
        provers.iter().flat_map(|prover| std::iter::repeat_n(prover, workers)).collect();
    let busy = each_on_a_thread(&feeders, |prover| queue.work(prover));
    let (elapsed, proved) = (started.elapsed(), queue.proved.into_inner());

    let each = log::milliseconds(elapsed) / proved.max(1) as f64;
    log::fact(
        "proved",
        format_args!(
            "{proved} of {} in {:.2} s, {each:.1} ms each",
            jobs.len(),
            elapsed.as_secs_f64()
        ),
    );
    for (backend, busy) in backends.iter().zip(busy.chunks(workers)) {
        let share = busy.iter().sum::<Duration>().div_duration_f64(elapsed);
        log::fact("busy", format_args!("{:.1}% of the time, {backend}", 100.0 * share));
    }
    match jobs.len() - proved {
        0 => Ok(()),
        failed => {
            Err(Error::input(format_args!("{failed} of {} witnesses were not proved", jobs.len())))
        }
    }
}

fn each_on_a_thread<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

struct Queue<'a> {
    jobs: &'a [Job],
    next: AtomicUsize,
    proved: AtomicUsize,
    reported: Mutex<Instant>,
}

impl Queue<'_> {
    /// Proves until the queue is empty or the GPU fails, and gives the time that the GPU spent.
    fn work<E: Curve>(&self, prover: &Prover<E>) -> Duration {
        let (mut busy, mut last, mut healthy) = (Duration::ZERO, None, true);
        loop {
            let job =
                healthy.then(|| self.jobs.get(self.next.fetch_add(1, Ordering::Relaxed))).flatten();
            let next = job.map(|job| (job, start(prover, job)));
            match std::mem::replace(&mut last, next) {
                None if job.is_none() => return busy,
                None => {}
                Some((job, pending)) => match pending.and_then(|pending| self.finish(job, pending))
                {
                    Ok(time) => busy += time,
                    Err(error) => {
                        healthy &= error.kind() != ErrorKind::Gpu;
                        log::line(format_args!("error: {}", error.in_file(&job.witness)));
                        if job.proof.is_file() {
                            let earlier = job.proof.display();
                            log::line(format_args!("note: `{earlier}` is from an earlier run"));
                        }
                    }
                },
            }
        }
    }

    fn finish<E: Curve>(&self, job: &Job, pending: Pending<'_, E>) -> Result<Duration> {
        let proved = pending.wait()?;
        prove::write(&proved, &job.proof, &job.public)?;
        let count = self.proved.fetch_add(1, Ordering::Relaxed) + 1;
        if let Ok(mut reported) = self.reported.try_lock()
            && reported.elapsed() > log::PATIENCE
        {
            *reported = Instant::now();
            log::line(format_args!("  {count} of {} proved", self.jobs.len()));
        }
        Ok(proved.timings.compute)
    }
}

fn start<'a, E: Curve>(prover: &'a Prover<E>, job: &Job) -> Result<Pending<'a, E>> {
    let witness = Input::open(&job.witness)?.read_in_place(circom::read_wtns_in_place)?;
    prover.submit(&witness, Blinding::random()?)
}
