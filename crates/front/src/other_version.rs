//! Finds the version in which a faulty source would be right, by trying it.

use crate::state::Front;
use crate::{Source, Version};

/// A longer source is not worth checking again.
const MAX_BYTES: usize = 1 << 18;

/// Each family's versions that brought much, newest first, and then those that have what they dropped.
const TRIED: [&[Version]; 4] = {
    use Version::{Desktop, Es};
    [
        &[Es(320), Es(310), Es(300)],
        &[
            Desktop(450),
            Desktop(430),
            Desktop(420),
            Desktop(400),
            Desktop(330),
        ],
        &[Desktop(130), Desktop(120)],
        &[Es(100)],
    ]
};

impl Front<'_> {
    /// Adds help to the first error, if it names no version and another one `accepts` the source.
    pub(crate) fn suggest_version(
        &mut self,
        units: &[Source],
        accepts: impl Fn(&mut Front) -> bool,
    ) {
        let (options, is_short) = (
            self.options,
            units.iter().map(|unit| unit.text.len()).sum::<usize>() <= MAX_BYTES,
        );
        let Some(error) = self.diagnostics.first_error_mut().filter(|_| is_short) else {
            return;
        };
        let names_version = |text: &String| text.contains("#version");
        if names_version(&error.message) || error.help.iter().any(names_version) {
            return;
        }
        let works = |version: &&Version| {
            let mut trial = Front::new(options);
            trial.trial_version = Some(**version);
            accepts(&mut trial)
        };
        let oldest = |family: &&[Version]| family.iter().take_while(works).last().copied();
        let Some(version) = TRIED.iter().find_map(oldest) else {
            return;
        };
        let (number, is_es) = (version.number(), matches!(version, Version::Es(300..)));
        let [line, option] = [" es", "es"].map(|suffix| if is_es { suffix } else { "" });
        let way = format!(
            "the source is right in {version}: start it with `#version {number}{line}`, \
             or with no such line give `--std {number}{option}`"
        );
        error.help = Some(match error.help.take() {
            Some(help) => format!("{help}\n{way}"),
            None => way,
        });
    }
}
