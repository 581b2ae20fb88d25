//! The part of a compiled shader's interface that is the same on every target.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shadelane_ir::interface::Interface;

use crate::slots::chosen_locations;

/// What a driver must know of the values and locations that a program is not given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Defaults {
    /// The words of each uniform that has an initialiser, 32 bits each and with no padding.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub initial_values: BTreeMap<String, Vec<u32>>,
    /// The locations chosen for the inputs whose source gives none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub input_locations: BTreeMap<String, u32>,
    /// The same for the outputs.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub output_locations: BTreeMap<String, u32>,
}

impl Defaults {
    pub fn of(interface: &Interface) -> Self {
        let initial_values = (interface.uniforms.iter())
            .filter_map(|uniform| Some((uniform.field.name.clone(), uniform.initial.clone()?)));
        Self {
            initial_values: initial_values.collect(),
            input_locations: chosen_locations(&interface.inputs).collect(),
            output_locations: chosen_locations(&interface.outputs).collect(),
        }
    }
}
