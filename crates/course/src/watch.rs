//! Notices that an exercise was saved, by reading the files again.
//!
//! They are few and small. Comparing their text works with editors that save by renaming, and on
//! network and WSL mounts, where the system sends no events.

use std::time::Duration;

use crate::{Folder, Lesson};

/// The text of each exercise, as it was last reported and as it was last seen.
#[derive(Debug)]
pub struct Watcher<'a> {
    folder: &'a Folder,
    files: Vec<Watched<'a>>,
}

#[derive(Debug)]
struct Watched<'a> {
    lesson: &'a Lesson,
    reported: Option<String>,
    seen: Option<String>,
}

impl<'a> Watcher<'a> {
    /// How long to wait between calls of [`Watcher::poll`].
    pub const INTERVAL: Duration = Duration::from_millis(100);

    /// Starts from the files as they are now.
    pub fn new(folder: &'a Folder, lessons: &'a [Lesson]) -> Self {
        let watch = |lesson| {
            let text = read(folder, lesson);
            Watched {
                lesson,
                reported: text.clone(),
                seen: text,
            }
        };
        let files = lessons.iter().map(watch).collect();
        Self { folder, files }
    }

    /// An exercise whose text has changed, and has then stayed the same since the last call. So a
    /// file that is half written, or gone for a moment, is not reported.
    pub fn poll(&mut self) -> Option<&'a Lesson> {
        for file in &mut self.files {
            let before = std::mem::replace(&mut file.seen, read(self.folder, file.lesson));
            if file.seen.is_some() && file.seen == before && file.seen != file.reported {
                file.reported = before;
                return Some(file.lesson);
            }
        }
        None
    }
}

/// A file that cannot be read counts as changed, so that its check can say why.
fn read(folder: &Folder, lesson: &Lesson) -> Option<String> {
    (folder.answer(lesson)).unwrap_or_else(|error| Some(error.to_string()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::Catalogue;

    #[test]
    fn a_save_by_rename_is_reported_once_it_has_settled() {
        let (place, catalogue) = (tempfile::tempdir().unwrap(), Catalogue::built_in().unwrap());
        let (folder, _) = Folder::set_up(place.path(), &catalogue).unwrap();
        let mut watcher = Watcher::new(&folder, catalogue.lessons());
        let mut poll = || watcher.poll().map(|lesson| lesson.name.as_str());
        let file = place.path().join("exercises/07-race.rs");

        fs::rename(&file, file.with_extension("rs~")).unwrap();
        assert_eq!([poll(), poll()], [None, None]);
        fs::write(&file, "half").unwrap();
        assert_eq!(poll(), None);
        fs::write(file.with_extension("tmp"), "half and the rest").unwrap();
        fs::rename(file.with_extension("tmp"), &file).unwrap();
        assert_eq!([poll(), poll(), poll()], [None, Some("07-race"), None]);
    }
}
