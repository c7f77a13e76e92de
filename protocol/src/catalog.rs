//! What a trace knows about each site, so that it reads the same after the binary and the sources
//! are gone. It is stored as JSON: a field that is added later must have a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Every site of one stream that has been resolved so far.
pub type Catalog = BTreeMap<crate::event::SiteId, SiteInfo>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    Fortran,
    Cpp,
    #[default]
    #[serde(other)]
    C,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The file name of the binary.
    pub module: String,
    pub offset: u64,
    /// False in a runtime, a system library or a system header.
    pub user: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SiteInfo {
    /// Innermost first, with inlined calls unfolded.
    pub frames: Vec<Frame>,
    pub language: Language,
    /// The lines of the statement or directive, from the line of [`Self::place`] on. Empty when the
    /// source is missing, has changed, or was not wanted.
    pub statement: Vec<String>,
    /// A few lines before and after the statement, for the terminal UI.
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// By `Item::clause`.
    pub variables: BTreeMap<u16, Variable>,
    pub kernel: Option<String>,
    /// Of the file that it lies in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beyond_host: Option<BeyondHost>,
    /// For a launch whose source was read: what it does with each clause. One that it never names is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accesses: Option<BTreeMap<u16, KernelAccess>>,
    /// Why something is missing here, as a sentence for the user.
    pub caveats: Vec<String>,
    /// Lines that bear on this one and made no event of their own. [`site_in`] finds them by number.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<SiteInfo>,
    /// Of one of those lines: what it is to the site that lists it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relation: Option<Relation>,
    /// Whole files that the edits of findings need. Each is kept by one site of a stream.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceFile>,
    /// For a launch: a line of its file where a kernel divides its work for a fixed number of teams and threads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_partition: Option<u32>,
}

/// A source file as it was during the run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceFile {
    /// As frames name it.
    pub name: String,
    /// Where it was found.
    pub path: String,
    /// The MD5 of its bytes, in hex.
    pub checksum: String,
    /// With its own line ends.
    pub text: String,
    pub language: Language,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    /// The call of the wrapper that the site lies in. Its variables have the same clauses, and the caller's names.
    Caller,
    /// A directive that would map data which the site finds absent, and comes later in the source. Its variables have
    /// the site's clauses.
    LaterMap,
    /// The same for a directive that comes earlier, and has an `if` clause.
    ConditionalMap,
    /// The compute construct that a line of host code lies in.
    Region,
    #[serde(other)]
    Unknown,
}

/// The agent's numbers for sites lie below this bit.
const RELATED_SHIFT: u32 = 24;

/// The number of the line that stands at `index` in the `related` of `site`.
pub fn related_id(site: crate::event::SiteId, index: u8) -> crate::event::SiteId {
    site | (u32::from(index) + 1) << RELATED_SHIFT
}

/// A site, or a line that is related to one.
pub fn site_in(catalog: &Catalog, id: crate::event::SiteId) -> Option<&SiteInfo> {
    let Some(index) = (id >> RELATED_SHIFT).checked_sub(1) else { return catalog.get(&id) };
    catalog.get(&(id % (1 << RELATED_SHIFT)))?.related.get(index as usize)
}

/// The first lines in a file of directives that leave no trace in the code that is compiled for the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BeyondHost {
    /// One that chooses code by the kind of device, or sends work from a device back to the host.
    pub device_code: Option<u32>,
    /// One that requires unified shared memory.
    pub shared_memory: Option<u32>,
}

/// What a kernel's source does with a variable that it names. A later one outweighs an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KernelAccess {
    Reads,
    /// It hands the variable on, so it may write it.
    Passes,
    Writes,
}

impl SiteInfo {
    /// The innermost frame of the user's own code, one with a line if there is any.
    pub fn place(&self) -> Option<&Frame> {
        let mut users = self.frames.iter().filter(|frame| frame.user);
        users.clone().find(|frame| frame.line.is_some()).or_else(|| users.next())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Variable {
    /// Without a section: `grid%u`.
    pub name: String,
    /// As the directive has it: `grid%u(1:n)`.
    pub written: Option<String>,
    /// The clause or map type that it stands in: `copyin`, `to`. None for an implicit map.
    pub clause: Option<String>,
    /// Whether the item is an array of elements, and not one value.
    pub array: bool,
    pub element_size: Option<u64>,
    /// The index of the item's first element in the first request here, in one dimension.
    pub first_index: Option<i64>,
    /// The pointers in one element. None when the type is unknown.
    pub pointers: Option<Vec<PointerMember>>,
    /// Set when the first request here ran past the end of a stack or static variable.
    pub overrun: Option<Overrun>,
    /// The address of the block in which the compiler keeps it, with other variables of its module.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module_block: Option<u64>,
    /// It is such a block as a whole.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_module: bool,
    /// For an argument: what each caller calls it, innermost first, as far as it is handed on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed_as: Vec<String>,
    /// The first request here had no data for this operand: it was null, or not allocated.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub idle: bool,
    /// For a structure that is updated: the paths of its members that hold no pointer, such as `%dt`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plain_members: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<crate::shape::Shape>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PointerMember {
    pub offset: u64,
    /// What follows the element's name: `%u`, `.rows`, or nothing for an array of pointers.
    pub path: String,
    /// For an array of pointers inside the element: how many, and the bytes from one to the next.
    /// `path` then holds `{}` where the index goes.
    pub repeat: Option<(u64, u64)>,
    /// The library container that the pointer belongs to, such as `std::vector`.
    pub container: Option<String>,
    /// The size of the type that a C pointer points to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_size: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrun {
    pub requested: u64,
    /// Bytes from the start of the item to the end of the variable.
    pub available: u64,
}

impl Variable {
    /// `a` where it is one number that a clause names as `a(n, m)` or `a[n]`, which people write for the whole array.
    pub fn array_of_element(&self) -> Option<&str> {
        let is_number = !self.array && self.pointers.as_ref().is_some_and(Vec::is_empty);
        let mut depth = 0;
        let is_outside = |character| {
            depth += i32::from(matches!(character, ')' | ']')) - i32::from(matches!(character, '(' | '['));
            depth == 0
        };
        let name = Some(&self.name).filter(|name| is_number && name.ends_with([')', ']']))?;
        Some(name[..name.rfind(is_outside)?].trim_end())
    }

    /// The path of the pointer that lies `offset` bytes into the item, such as `blocks[7].data`.
    pub fn pointer_at(&self, offset: u64, language: Language) -> Option<(String, &PointerMember)> {
        let size = self.element_size.filter(|&size| size > 0)?;
        let (element, within) = (offset / size, offset % size);
        let base = i64::from(language == Language::Fortran);
        self.pointers.as_ref()?.iter().find_map(|member| {
            let (count, stride) = member.repeat.unwrap_or((1, 8));
            let distance = within.checked_sub(member.offset)?;
            let nth = distance.checked_div(stride).filter(|&nth| nth < count && distance % stride == 0)?;
            let index = self.first_index.unwrap_or(base).saturating_add_unsigned(element);
            let subscript = match language {
                _ if !self.array && element == 0 => String::new(),
                Language::Fortran => format!("({index})"),
                _ => format!("[{index}]"),
            };
            let path = member.path.replace("{}", &base.saturating_add_unsigned(nth).to_string());
            Some((format!("{}{subscript}{path}", self.name), member))
        })
    }
}
