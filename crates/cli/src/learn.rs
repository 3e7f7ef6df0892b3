//! `gpulab learn`: the command line of the course. The crate `course` does the work.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, slice};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use course::console::{print, warn};
use course::{Catalogue, Checker, Folder, Gradebook, Tutor};

use crate::output;

/// With no command, it sets up a course folder if there is none, and lists the exercises.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The course folder [default: the one that you are in, or ./gpulab-course]
    #[arg(long, global = true)]
    dir: Option<PathBuf>,
    /// A teacher's own lessons, a subfolder to each [default: lessons/ in the course folder]
    #[arg(long, global = true, value_name = "DIR")]
    lessons: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Which {
    /// An exercise's name, number or file [default: the first that is not done]
    exercise: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Set up a course folder, or add what one lacks. It never overwrites a file
    Init {
        /// Where [default: as for --dir]
        #[arg(conflicts_with = "dir")]
        folder: Option<PathBuf>,
        /// Only write the files, and leave the one-off builds to the first checks
        #[arg(long)]
        no_build: bool,
        /// For teachers: leave the solutions out of the copy of your --lessons
        #[arg(long, requires = "lessons")]
        no_solutions: bool,
    },
    /// List the exercises, and how far each has got
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print an exercise's explanation
    Explain(Which),
    /// Write the whole course as a site that works offline
    Book {
        /// Where
        #[arg(default_value = "gpulab-book")]
        folder: PathBuf,
    },
    /// Check an exercise on fresh random inputs
    Check {
        #[command(flatten)]
        which: Which,
        /// Check every exercise, whatever has passed before
        #[arg(long, conflicts_with = "exercise")]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Use the inputs of an earlier check
        #[arg(long)]
        seed: Option<u64>,
    },
    /// Check each exercise as you save it
    Watch,
    /// Show one more hint
    Hint(Which),
    /// Print a solution. Your file stays as it is
    Solution(Which),
    /// Start an exercise again, and keep your file under another name
    Reset {
        /// An exercise's name, number or file
        exercise: String,
    },
    /// For teachers: prove that each exercise fails, each solution passes, and each wasteful answer
    /// misses its budget
    Verify {
        /// One lesson [default: all in --lessons, or else all that are built in]
        lesson: Option<String>,
    },
    /// For teachers: time each lesson's slower version and its solution on this machine's card
    Time {
        /// One lesson [default: all in --lessons, or else all that are built in]
        lesson: Option<String>,
        /// Keep the times in this folder of lessons, for their pages to quote
        #[arg(long, value_name = "DIR")]
        save: Option<PathBuf>,
        /// Only build them, into this folder, for a machine with a card and no Rust
        #[arg(long, value_name = "DIR", conflicts_with_all = ["save", "prebuilt"])]
        pack: Option<PathBuf>,
        /// Time what --pack has built in this folder. Its programs are run
        #[arg(long, value_name = "DIR")]
        prebuilt: Option<PathBuf>,
    },
    /// For teachers: check a folder of submissions, and make one CSV table of them
    Grade {
        /// A folder with a subfolder for each learner, which holds `exercises`
        submissions: PathBuf,
        /// Only these exercises, by name or number [default: all]
        #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
        only: Vec<String>,
        /// Write the table to this file [default: print it]
        #[arg(long, value_name = "FILE")]
        csv: Option<PathBuf>,
        /// Use the inputs of an earlier check
        #[arg(long)]
        seed: Option<u64>,
    },
    #[command(hide = true)]
    Worker { job: PathBuf },
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut success = true;
    match &args.command {
        None if args.folder().is_ok() => args.tutor()?.list(false)?,
        None => args.init(None, true, true)?,
        Some(Command::Init {
            folder,
            no_build,
            no_solutions,
        }) => args.init(folder.as_deref(), !no_build, !no_solutions)?,
        Some(Command::List { json }) => args.tutor()?.list(*json)?,
        Some(Command::Explain(which)) => print(format_args!("{}", args.lesson(which)?.page()))?,
        Some(Command::Book { folder }) => {
            let index = course::write_book(&args.catalogue()?, folder)?;
            print(format_args!("Open {} in a browser.\n", index.display()))?;
        }
        Some(Command::Solution(which)) => {
            let lesson = args.lesson(which)?;
            ensure!(
                lesson.has_solution(),
                "{} was handed out without its solution",
                lesson.name
            );
            print(format_args!("{}", lesson.solution))?;
        }
        Some(Command::Hint(which)) => args.tutor()?.hint(&args.lesson(which)?)?,
        Some(Command::Watch) => args.tutor()?.watch()?,
        Some(Command::Check {
            which,
            all,
            json,
            seed,
        }) => {
            let (tutor, seed) = (args.tutor()?, seed.unwrap_or_else(course::fresh_seed));
            success = match (all, json) {
                (true, _) => tutor.grade(tutor.catalogue.lessons(), seed, *json)?,
                (false, true) => tutor.grade(&[args.lesson(which)?], seed, true)?,
                (false, false) => tutor.check(&args.lesson(which)?, seed)?,
            };
        }
        Some(Command::Reset { exercise }) => {
            let tutor = args.tutor()?;
            let lesson = tutor.catalogue.find(exercise)?;
            if let Some(kept) = tutor.folder.reset(lesson)? {
                print(format_args!("Your work is kept in {}.\n", kept.display()))?;
            }
            print(format_args!("{} is as it was given.\n", lesson.file()))?;
        }
        Some(Command::Verify { lesson }) => {
            let lessons = args.authored(lesson.as_deref())?;
            success = course::verify(&checker()?, &lessons, course::fresh_seed())?;
        }
        Some(Command::Time {
            lesson,
            save,
            pack,
            prebuilt,
        }) => {
            let lessons = args.authored(lesson.as_deref())?;
            match (pack, prebuilt) {
                (Some(folder), _) => course::pack_lessons(&checker()?, &lessons, folder)?,
                (_, Some(folder)) => {
                    // SAFETY: the user vouches for the folder by naming it.
                    unsafe { course::time_packed_lessons(folder, &lessons, save.as_deref()) }?
                }
                _ => course::time_lessons(&checker()?, &lessons, save.as_deref())?,
            }
        }
        Some(Command::Grade {
            submissions,
            only,
            csv,
            seed,
        }) => {
            let seed = seed.unwrap_or_else(course::fresh_seed);
            args.grade(submissions, only, csv.as_deref(), seed)?;
        }
        Some(Command::Worker { job }) => course::work(job)?,
    }
    Ok(ExitCode::from(u8::from(!success)))
}

fn checker() -> Result<Checker> {
    Checker::new(&["learn", "worker"], warn)
}

impl Args {
    fn folder(&self) -> Result<Folder> {
        match &self.dir {
            Some(path) => Folder::open(path),
            None => Folder::find(&env::current_dir()?).context(
                "there is no course here; `gpulab learn init` sets one up, and --dir names one",
            ),
        }
    }

    fn tutor(&self) -> Result<Tutor> {
        let folder = self.folder()?;
        let mut catalogue = Catalogue::for_course(folder.path(), self.lessons.as_deref())?;
        if let Some(last) = folder.earlier_end() {
            let (newer, path) = (catalogue.end_at(last), folder.path().display());
            warn(&format!(
                "note: {newer} lessons are newer than this course; `gpulab upgrade` in {path} adds them"
            ));
        }
        Ok(Tutor {
            catalogue,
            checker: checker()?,
            folder,
        })
    }

    /// Pages and solutions can be read with no course folder.
    fn catalogue(&self) -> Result<Catalogue> {
        match self.folder() {
            Err(_) if self.dir.is_none() => Catalogue::for_teacher(self.lessons.as_deref()),
            folder => Catalogue::for_course(folder?.path(), self.lessons.as_deref()),
        }
    }

    fn lesson(&self, which: &Which) -> Result<course::Lesson> {
        match &which.exercise {
            Some(name) => self.catalogue()?.find(name).cloned(),
            None => self.tutor()?.lesson(None).cloned(),
        }
    }

    /// The lessons in `--lessons`, or else those that are built in; or the one of them with this name.
    fn authored(&self, name: Option<&str>) -> Result<Vec<course::Lesson>> {
        let folder = self.lessons.as_deref();
        let catalogue = folder.map_or_else(Catalogue::built_in, Catalogue::read)?;
        let lessons = match name {
            Some(name) => slice::from_ref(catalogue.find(name)?),
            None => catalogue.lessons(),
        };
        ensure!(!lessons.is_empty(), "there is no lesson in that folder");
        Ok(lessons.to_vec())
    }

    fn grade(&self, folder: &Path, only: &[String], csv: Option<&Path>, seed: u64) -> Result<()> {
        csv.map(|file| output::check(file, &["md", "json"]))
            .transpose()?;
        let catalogue = Catalogue::for_teacher(self.lessons.as_deref())?;
        let named = only.iter().map(|name| Ok(&catalogue.find(name)?.name));
        let named = named.collect::<Result<Vec<_>>>()?;
        let mut lessons = catalogue.lessons().to_vec();
        lessons.retain(|lesson| named.is_empty() || named.contains(&&lesson.name));

        let gradebook = Gradebook::of(folder, &checker()?, &lessons, seed)?;
        match csv {
            Some(file) => output::write(file, gradebook.to_csv()?.as_bytes())?,
            None => print(format_args!("{}", gradebook.to_csv()?))?,
        }
        let unchecked = gradebook.unchecked();
        ensure!(
            unchecked == 0,
            "could not check {unchecked} of the answers, so their submissions have no score"
        );
        Ok(())
    }

    fn init(&self, named: Option<&Path>, build: bool, with_solutions: bool) -> Result<()> {
        let found = self.folder().ok();
        let path = named
            .or(self.dir.as_deref())
            .or(found.as_ref().map(Folder::path));
        let path = path.unwrap_or(Path::new(Folder::DEFAULT_NAME));
        let mut catalogue = Catalogue::for_course(path, self.lessons.as_deref())?;
        if !with_solutions {
            catalogue.withhold_solutions();
        }
        let (folder, written) = Folder::set_up(path, &catalogue)?;
        let path = path.display();
        print(format_args!(
            "The course is in {path} ({written} new files).\n\n"
        ))?;
        let checker = checker()?;
        if build {
            checker.prepare(catalogue.lessons())?;
        }
        Tutor {
            folder,
            catalogue,
            checker,
        }
        .list(false)?;
        print(format_args!(
            "In that folder, `gpulab learn watch` checks each file as you save it, and\n\
             `gpulab learn book` writes the pages for a browser.\n"
        ))
    }
}
