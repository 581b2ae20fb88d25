//! Fits a port to the size that Skia took until 2024, by shortening the loops of unknown length.

use shadelane_front::older_skia::UnrolledSize;
use shadelane_front::source::Span;
use shadelane_front::{self as front, Diagnostic, Options, Source};

use crate::Draft;
use crate::loops::MOST_PASSES;

/// A loop that must end sooner than this would hardly draw its picture.
const FEWEST_PASSES: u32 = 8;

/// The draft with the highest limit on passes that fits. `first` has [`MOST_PASSES`].
pub fn fit(first: Draft, draft: impl Fn(u32) -> Draft) -> Draft {
    if excess(&first).is_none() {
        return first;
    }
    let mut best = draft(FEWEST_PASSES);
    if let Some(error) = excess(&best) {
        best.diagnostics.push(error);
        return best;
    }
    let (mut fitting, mut too_many) = (FEWEST_PASSES, MOST_PASSES);
    while too_many - fitting > 1 {
        let passes = fitting.midpoint(too_many);
        let middle = draft(passes);
        match excess(&middle) {
            None => (fitting, best) = (passes, middle),
            Some(_) => too_many = passes,
        }
    }
    best
}

/// The refusal of a draft that is too large, at the loops of the original that make it so.
fn excess(draft: &Draft) -> Option<Diagnostic> {
    let text = draft.lines.to_string();
    let checked = front::typed(Source::new("port", &text), &Options::default());
    let size = UnrolledSize::of(&checked.value?.tree).filter(|size| !size.fits())?;
    let origin = |span| draft.lines.origin(checked.sources.line(span));
    let loops = size.heaviest_loops.iter();
    let loops = loops.map(|&(span, count)| (origin(span), count));
    let (added, loops): (Vec<_>, Vec<_>) = loops.partition(|own| own.0 == Span::default());
    let place = loops.first().map_or(Span::default(), |outer| outer.0);
    let mut error = Diagnostic::error(place, format!("the port is {}", size.excess()));
    for (span, iterations) in loops {
        error.note(span, format!("unrolled {iterations} times"));
    }
    let remedy = match added.is_empty() {
        true => "lower the bound of a loop",
        false => {
            "lower the bound of a loop, or use less of `&`, `|`, `^` and derivatives, which become loops"
        }
    };
    error.help(format!(
        "{remedy}; for a later Skia alone, port with `--any-size`"
    ));
    Some(error)
}
