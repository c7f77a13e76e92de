//! What a report is made of. The serialised fields are a contract with outside scripts.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Applicability, Edit, Kind, Saving};

/// Ordered from the most to the least serious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// This happened, and it is a bug.
    Error,
    /// Very probably a bug.
    Warning,
    /// Everything else.
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// A place in the user's code. Without debug info only the function and offset are known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: Option<String>,
    /// The binary and the offset in it, as in `a.out+0x11a9`.
    pub address: Option<String>,
}

/// The shortest form that finds the place: `solver.f90:47`, or else `solve (a.out+0x11a9)`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line, &self.function, &self.address) {
            (Some(file), Some(line), ..) => write!(f, "{file}:{line}"),
            (Some(file), None, Some(function), _) => write!(f, "{function} ({file})"),
            (Some(file), None, None, _) => f.write_str(file),
            (None, Some(line), Some(function), _) => write!(f, "{function}, line {line}"),
            (None, Some(line), None, _) => write!(f, "line {line}"),
            (None, None, Some(function), Some(address)) => write!(f, "{function} ({address})"),
            (None, None, Some(only), None) | (None, None, None, Some(only)) => f.write_str(only),
            (None, None, None, None) => f.write_str("unknown place"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Where the defect shows.
    At,
    /// The line that set it up.
    Cause,
    /// Another step that led to it.
    Context,
}

/// One step that led to a finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub role: Role,
    pub place: Place,
    pub text: String,
    /// The statement that starts at `place.line`, a string per line. Empty when it cannot be quoted.
    pub source: Vec<String>,
    /// The operand that it is about, in a directive that has several.
    #[serde(default)]
    pub span: Option<Span>,
}

/// A part of one line of a file. Columns count characters from 1, and `end_column` is the first past it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub line: u32,
    pub column: u32,
    pub end_column: u32,
}

/// One bar of the address picture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AddressRange {
    pub name: String,
    #[serde(with = "hex")]
    pub start: u64,
    pub size: u64,
}

/// Addresses are hex strings, since many JSON readers round numbers above 2^53.
mod hex {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(address: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!("{address:#x}"))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        u64::from_str_radix(String::deserialize(deserializer)?.trim_start_matches("0x"), 16).map_err(Error::custom)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub variable: Option<String>,
    pub message: String,
    pub fix: Option<String>,
    pub count: u64,
    pub device: Option<i32>,
    pub ranks: Vec<u32>,
    pub event: Option<u64>,
    pub cause_event: Option<u64>,
    pub at: Option<Place>,
    pub cause: Option<Place>,
    /// In the order in which things happened.
    pub labels: Vec<Label>,
    pub ranges: Vec<AddressRange>,
    pub notes: Vec<String>,
    /// The names that the evidence cannot tell apart. `variable` is the likeliest of them.
    #[serde(default)]
    pub candidates: Vec<String>,
    /// An element that was touched, as the program would write it.
    #[serde(default)]
    pub element: Option<String>,
    /// Of a finding of waste.
    #[serde(default)]
    pub saving: Option<Saving>,
    /// What `fix` says, as changes to the source. They are made together or not at all.
    #[serde(default)]
    pub edits: Vec<Edit>,
    /// None where there are no edits.
    #[serde(default)]
    pub applicability: Option<Applicability>,
    /// Managed or unified memory hides the defect on this machine.
    #[serde(default)]
    pub latent: bool,
    #[serde(skip)]
    pub outlook: Outlook,
}

/// What a latent finding would mean with separate memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outlook {
    /// The directives are wrong.
    #[default]
    Breaks,
    /// A kernel uses data that no directive names, as is its right under shared memory.
    Unmapped,
    /// A kernel can reach a host address, and nothing shows that it follows it.
    MayBeUnmapped,
}

impl Finding {
    pub fn new(kind: Kind, severity: Severity, message: impl Into<String>) -> Self {
        Self {
            kind,
            severity,
            variable: None,
            message: message.into(),
            fix: None,
            count: 1,
            device: None,
            ranks: Vec::new(),
            event: None,
            cause_event: None,
            at: None,
            cause: None,
            labels: Vec::new(),
            ranges: Vec::new(),
            notes: Vec::new(),
            candidates: Vec::new(),
            element: None,
            saving: None,
            edits: Vec::new(),
            applicability: None,
            latent: false,
            outlook: Outlook::default(),
        }
    }

    /// Whether it is a defect that only shared memory hides.
    pub fn would_break(&self) -> bool {
        self.latent && self.outlook != Outlook::MayBeUnmapped
    }

    /// Adds a step to the finding. The first `At` and the first `Cause` also set those fields.
    pub fn label(&mut self, label: Label) {
        match label.role {
            Role::At => _ = self.at.get_or_insert_with(|| label.place.clone()),
            Role::Cause => _ = self.cause.get_or_insert_with(|| label.place.clone()),
            Role::Context => {}
        }
        self.labels.push(label);
    }
}
