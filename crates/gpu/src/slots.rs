//! Gives the inputs or outputs of a stage their locations.

use std::collections::BTreeSet;

use shadelane_ir::interface::{Interface, Interpolation, InterpolationSite, ScalarKind, Varying};

/// One location: a scalar, a vector, or one column of a matrix or array.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub location: u32,
    /// The variable's name, with the index of the column where it has several.
    pub name: String,
    pub kind: ScalarKind,
    pub interpolation: Interpolation,
    pub site: InterpolationSite,
    /// For each component, its number in `Input::Varying`, `Output::Varying` or `Output::Color`.
    pub words: Vec<u32>,
}

/// The slots of `varyings`, by location. One that names no location takes the first that fits.
pub fn slots(varyings: &[Varying]) -> Vec<Slot> {
    let width = |varying: &Varying| varying.field.array.unwrap_or(1) * varying.field.columns;
    let span = |varying: &Varying, first: u32| first..first.saturating_add(width(varying));
    let declared = varyings.iter().filter_map(|v| Some(span(v, v.location?)));
    let mut taken: BTreeSet<u32> = declared.flatten().collect();
    let mut slots = Vec::new();
    for varying in varyings {
        let first = varying.location.unwrap_or_else(|| {
            let mut first = 0;
            while let Some(blocker) = taken.range(span(varying, first)).next_back() {
                first = blocker + 1;
            }
            first
        });
        taken.extend(span(varying, first));
        let field = &varying.field;
        let words: Vec<u32> = field.words().collect();
        for (location, column) in span(varying, first).zip(words.chunks(field.rows as usize)) {
            slots.push(Slot {
                location,
                name: match width(varying) {
                    1 => field.name.clone(),
                    _ => format!("{}[{}]", field.name, location - first),
                },
                kind: field.kind,
                interpolation: varying.interpolation,
                site: varying.site,
                words: column.to_vec(),
            });
        }
    }
    slots.sort_by_key(|slot| slot.location);
    slots
}

/// The locations that [`slots`] chooses for the varyings that name none.
pub(crate) fn chosen_locations(varyings: &[Varying]) -> impl Iterator<Item = (String, u32)> {
    let slots = slots(varyings);
    let unplaced = varyings.iter().filter(|varying| varying.location.is_none());
    unplaced.filter_map(move |Varying { field, .. }| {
        let first = slots.iter().find(|slot| slot.words[0] == field.offset)?;
        Some((field.name.clone(), first.location))
    })
}

/// Refuses variables that share a location. The IR does not say which components each takes.
pub fn check_locations(interface: &Interface) -> Result<(), String> {
    for slots in [slots(&interface.inputs), slots(&interface.outputs)] {
        let mut neighbours = slots.iter().zip(slots.iter().skip(1));
        if let Some((a, b)) = neighbours.find(|(a, b)| a.location == b.location) {
            return Err(format!(
                "`{}` and `{}` share location {}, which the GPU targets do not support",
                a.name, b.name, a.location
            ));
        }
    }
    Ok(())
}
