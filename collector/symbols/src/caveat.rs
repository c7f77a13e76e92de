//! Tells the user why a line or a name is missing, and what would bring it back.

use protocol::event::Site;

use crate::frames::Activation;
use crate::source::Unusable;
use crate::system;

pub(crate) const DAMAGED: &str = "some debug info is damaged, so lines and names are missing";

/// About the innermost frame of the user's own code.
pub(crate) fn about_debug_info(site: &Site, activations: &[Activation]) -> Option<String> {
    let innermost =
        activations.iter().find(|activation| activation.frame.user).filter(|user| user.frame.line.is_none())?;
    let binary = &innermost.module.as_ref()?.binary;
    let name = &binary.name;
    Some(match &binary.file {
        Err(why) => format!("`{name}` {why}, so its lines and names are missing"),
        // The compiler gave this instruction no line.
        Ok(_) if innermost.function.is_some() => return None,
        // Nobody can rebuild PyTorch. An extension with directives in it is probably the user's own.
        Ok(file) if system::is_python_package(&file.path) && !site.api.has_table() => {
            return None;
        }
        Ok(_) => {
            let subject =
                if binary.debug_info().is_some() { format!("a part of `{name}`") } else { format!("`{name}`") };
            format!(
                "{subject} has no debug info; compiling with -g adds source lines and variable names, and does not slow the program"
            )
        }
    })
}

pub(crate) fn about_source(place: &Activation, why: Unusable) -> Option<String> {
    let file = place.frame.file.as_ref().filter(|_| place.frame.line.is_some())?;
    Some(match why {
        Unusable::Missing => format!(
            "`{file}` was not found, so it is not quoted and some names may be missing; give its folder with --source-path"
        ),
        Unusable::Changed => format!(
            "`{file}` seems to have changed since the program was built, so it is not quoted and line numbers are those of the \
             old text; rebuild, or give the folder of the old text with --source-path"
        ),
    })
}
