//! What the page needs to know of a scene: its uniforms, what it lacks, and whether it moves.

use serde_json::{Value, json};
use shadelane::interface::{DATES, Field, POINTERS, ScalarKind, Supplied};
use shadelane::{Instance, Stage};

use super::settings::Hosted;
use crate::inputs::InputArguments;

#[derive(Default)]
pub struct Survey {
    controls: Vec<Value>,
    pub hosted: Vec<Hosted>,
    pub warnings: Vec<String>,
    pub is_animated: bool,
}

impl Survey {
    /// Adds a shader, a pass, or the child effect whose path is `prefix`. `uses` tells of a name
    /// whether the source has it.
    pub fn add(
        &mut self,
        instance: &Instance,
        prefix: &str,
        given: &InputArguments,
        uses: &dyn Fn(&str) -> bool,
    ) {
        let (interface, unset) = (instance.interface(), instance.unset_uniforms());
        for (field, values) in instance.uniform_values() {
            let (name, path) = (field.name.as_str(), format!("{prefix}{}", field.name));
            let loose = interface.uniforms.iter().find(|own| own.field.name == name);
            let supplied = interface
                .supplied
                .iter()
                .find(|own| own.0 == name)
                .map(|own| &own.1);
            let is_transition =
                matches!(supplied, Some(Supplied::Progress)) && interface.host.is_some();
            let (pointer, is_given) = (
                POINTERS.iter().find(|own| own.0 == name).map(|own| own.1),
                given.sets(&path),
            );
            let is_vector = field.kind == ScalarKind::Float
                && field.array.is_none()
                && field.columns == 1
                && field.rows > 1;
            if !is_given && is_vector && (pointer.is_some() || DATES.contains(&name)) {
                let is_y_up = instance.stage() == Stage::Fragment && !interface.origin_upper_left;
                self.is_animated |= pointer.is_none();
                self.hosted.extend(uses(name).then_some(Hosted {
                    path,
                    count: values.len(),
                    pointer,
                    is_y_up,
                }));
            } else if !is_given
                && (is_transition || supplied.is_some_and(|own| !matches!(own, Supplied::Progress)))
            {
                self.is_animated |= matches!(
                    supplied,
                    Some(Supplied::Seconds | Supplied::Frame | Supplied::Progress)
                );
            } else if (is_given || loose.is_none_or(|own| !own.is_built_in))
                && self.controls.iter().all(|own| own["name"] != path)
            {
                let is_unset = unset.contains(&name) || loose.is_none() && !is_given;
                self.controls.push(control(
                    &path,
                    field,
                    values,
                    loose.is_some_and(|own| own.is_color),
                    is_unset,
                ));
            }
        }
    }

    /// Warns of the samplers, images and children that have nothing bound.
    pub fn add_unbound(&mut self, instance: &Instance, prefix: &str) {
        let interface = instance.interface();
        for name in instance
            .unbound()
            .into_iter()
            .filter(|name| interface.blocks.iter().all(|own| own.name != *name))
        {
            let option = if interface
                .textures
                .iter()
                .any(|own| own.name == name && own.is_image)
            {
                "--image"
            } else {
                "-i"
            };
            self.warnings.push(format!(
                "nothing is bound to `{prefix}{name}`: add {option} {prefix}{name}=FILE"
            ));
        }
    }

    pub fn facts(&self) -> Value {
        json!({
            "uniforms": self.controls,
            "warnings": self.warnings,
            "isAnimated": self.is_animated,
            "hasMouse": self.hosted.iter().any(|own| own.pointer.is_some()),
        })
    }
}

fn control(path: &str, field: &Field, values: Vec<f64>, is_color: bool, is_unset: bool) -> Value {
    json!({
        "name": path,
        "type": field.type_name,
        "kind": format!("{:?}", field.kind).to_lowercase(),
        "isColor": is_color,
        "isUnset": is_unset,
        "values": values,
    })
}
