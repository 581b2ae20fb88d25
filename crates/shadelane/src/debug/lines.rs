//! A trace has one list of lines, and a program may have several files.

use shadelane_front::SourceMap;
use shadelane_ir::{Module, Op};

/// The lines of the files that have code, one file after another. Renumbers the markers to match.
/// Also gives each file's name, and how many lines come before it.
pub(super) fn join_files(
    module: &mut Module,
    sources: &SourceMap,
) -> (Vec<String>, Vec<(String, u32)>) {
    let insts = module.functions.iter_mut().flat_map(|f| f.insts.iter_mut());
    let markers = insts.filter(|inst| inst.op == Op::TraceLine);
    let mut markers: Vec<_> = markers
        .filter_map(|inst| Some((sources.file(sources.file_of(inst.span)?).span, inst)))
        .collect();
    markers.sort_by_key(|(file, _)| *file);
    let (mut lines, mut files) = (Vec::new(), Vec::new());
    for markers in markers.chunk_by_mut(|a, b| a.0 == b.0) {
        let before = lines.len() as u32;
        files.extend(
            sources
                .file_of(markers[0].0)
                .map(|file| (sources.file(file).name.clone(), before)),
        );
        lines.extend(sources.text(markers[0].0).lines().map(str::to_owned));
        for (_, marker) in markers {
            marker.imm += before;
        }
    }
    (lines, files)
}
