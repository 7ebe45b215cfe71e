//! The public ways to read `.lane` text.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use super::items::Setting;
use super::lane_file::{Reading, Tests};
use super::loader::{Loader, NO_LOADER, NOT_STANDARD, UsedFile, standard_file, standard_name};
use crate::error::{Error, ErrorKind};
use crate::function::Function;
use crate::ident::Ident;
use crate::origin::Origin;
use crate::program::Program;

/// Reads `.lane` text that may have several kernels or none, use other files, or need other constants.
///
/// ```
/// use twinlane_ir::{DataType, Reader};
///
/// let text = "
///     type T = f32;
///     const TILE = 16;
///     kernel fill(out: output T[TILE]) workgroup(TILE) { out[gid.x] = 1; }
///     kernel negate(x: read_write T[]) workgroup(TILE * 4) { x[gid.x] *= -1; }";
/// let module = Reader::new().set("TILE", "32").set("T", "f16").parse("k.lane", text)?;
/// let negate = module.kernel("negate")?;
/// assert_eq!((negate.workgroup_size, negate.buffers[0].element()), ([128, 1, 1], DataType::F16));
/// # Ok::<(), twinlane_ir::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Reader {
    pub(super) settings: Vec<Setting>,
    pub(super) loader: Option<Arc<dyn Loader>>,
}

impl Reader {
    /// A reader that replaces nothing, and lets a text use only the standard library.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces a top-level `const` or `type`, of the text or else of a file that it uses.
    ///
    /// `value` is read as if it stood after the `=`, and a constant keeps its type. A name's last value counts.
    #[must_use]
    pub fn set(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.settings.push(Setting::given(name, &value.to_string()));
        self
    }

    /// Lets a text use the files of this loader, such as [`FileSystem`](crate::FileSystem).
    #[must_use]
    pub fn loader(mut self, loader: impl Loader + 'static) -> Self {
        self.loader = Some(Arc::new(loader));
        self
    }

    /// Parses a text. Errors call it `name`, and its `use`s are relative to that path. Its tests are left out.
    ///
    /// The text may start with a byte-order mark, and its lines may end in CRLF.
    ///
    /// # Errors
    /// If it breaks the grammar, if a constant, a call or a `use` can't be resolved, if a name that was
    /// [`set`](Self::set) is not defined, or if it is 2 MiB or longer and plainly past a limit. Other names,
    /// types and all other limits are left to [`Program::verify`].
    pub fn parse(&self, name: &str, text: &str) -> Result<Module, Error> {
        let file = Reading::new(self, name, text, Tests::Checked).read()?;
        let (functions, used_functions, used_files) = (file.functions, file.used_functions, file.used_files);
        let kernels = file.kernels.into_iter().map(|kernel| kernel.program).collect::<Result<_, _>>()?;
        Ok(Module { name: name.to_owned(), kernels, functions, used_functions, used_files })
    }

    /// Parses a file that the [`loader`](Self::loader) gives, or one of the standard library, such as `std/random`.
    ///
    /// # Errors
    /// If it can't be read, and as for [`parse`](Self::parse).
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Module, Error> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let unreadable = |why: &dyn fmt::Display| placeless(format!("cannot read {name}: {why}"));
        if let Some(name) = standard_name(&name) {
            return self
                .parse(name, standard_file(name).map_err(|help| unreadable(&NOT_STANDARD).with_help(help))?);
        }
        let loader = self.loader.as_ref().ok_or_else(|| unreadable(&NO_LOADER))?;
        let text = loader.resolve(path).and_then(|path| loader.load(&path));
        self.parse(&name, &text.map_err(|error| unreadable(&error))?)
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = Vec::from_iter(self.settings.iter().map(|setting| &setting.source.text));
        f.debug_struct("Reader")
            .field("settings", &settings)
            .field("has_loader", &self.loader.is_some())
            .finish()
    }
}

/// The kernels and functions of a `.lane` file, from a [`Reader`]. They are not yet verified.
#[derive(Clone, Debug)]
pub struct Module {
    name: String,
    kernels: Vec<Program>,
    functions: Vec<Function>,
    used_functions: Vec<Function>,
    used_files: Vec<UsedFile>,
}

impl Module {
    /// Its kernels, in the order of the text. A library has none.
    pub fn kernels(&self) -> &[Program] {
        &self.kernels
    }

    /// The kernel of this name.
    ///
    /// # Errors
    /// If it has none. The error tells which it has.
    pub fn kernel(&self, name: &str) -> Result<&Program, Error> {
        let found = self.kernels.iter().find(|kernel| kernel.name() == name);
        found.ok_or_else(|| self.lacks("kernel", name, self.kernels.iter().map(Program::name)))
    }

    /// Its one kernel.
    ///
    /// # Errors
    /// If it has none, or several.
    pub fn only_kernel(&self) -> Result<&Program, Error> {
        match &self.kernels[..] {
            [only] => Ok(only),
            kernels => Err(not_one_kernel(&self.name, &Vec::from_iter(kernels.iter().map(|it| &it.name)))),
        }
    }

    /// Its own functions, in the order of the text.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// Its function of this name, or else that of a file which it uses.
    ///
    /// # Errors
    /// If there is none, or if several of those files have one.
    pub fn function(&self, name: &str) -> Result<&Function, Error> {
        let is_named = |function: &&Function| function.name() == name;
        let mut used = self.used_functions.iter().filter(is_named);
        match (self.functions.iter().find(is_named), used.next(), used.next()) {
            (Some(function), ..) | (None, Some(function), None) => Ok(function),
            (None, Some(one), Some(other)) => {
                Err(super::items::clash(&name.into(), &one.0.name, &other.0.name))
            }
            (None, None, _) => {
                let names = self.functions.iter().chain(&self.used_functions).map(Function::name);
                Err(self.lacks("function", name, names))
            }
        }
    }

    /// The files that it uses, directly or not.
    pub fn used_files(&self) -> &[UsedFile] {
        &self.used_files
    }

    fn lacks<'a>(&self, what: &str, name: &str, others: impl Iterator<Item = &'a str> + Clone) -> Error {
        let error = placeless(format!("{} has no {what} `{name}`", self.name));
        let list = listed(others.clone());
        let error = if list.is_empty() { error } else { error.with_help(format!("it has {list}")) };
        error.with_suggestion(name, others)
    }
}

fn placeless(message: String) -> Error {
    Error::new(ErrorKind::Name, &Origin::default(), message)
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(names.map(|name| format!("`{name}`"))).join(", ")
}

#[cold]
fn not_one_kernel(file: &str, kernels: &[&Ident]) -> Error {
    let Some(second) = kernels.get(1) else { return placeless(format!("{file} has no kernel")) };
    let message = format!("{file} has several kernels: {}", listed(kernels.iter().map(|name| name.as_str())));
    Error::new(ErrorKind::Name, &second.origin, message).with_help("pick one by its name")
}

impl Program {
    /// Parses the one kernel in `.lane` text, which errors call `file_name`. It reads no file: a [`Reader`] can.
    ///
    /// ```
    /// use twinlane_ir::Program;
    ///
    /// let error = Program::parse("k.lane", "kernel k() workgroup(1) { barier(); }").unwrap_err();
    /// assert_eq!(error.message(), "unknown function `barier`; did you mean `barrier`?");
    /// assert!(error.to_string().contains("k.lane:1:27"));
    /// ```
    ///
    /// # Errors
    /// As for [`Reader::parse`], and if the text has no kernel, or several.
    pub fn parse(file_name: &str, text: &str) -> Result<Self, Error> {
        let reader = Reader::new();
        let reading = Reading::new(&reader, file_name, text, Tests::Checked);
        if let Some((program, _)) = reading.lone_kernel()? {
            return program;
        }
        match <[_; 1]>::try_from(reading.all_items()?.kernels) {
            Ok([only]) => only.program,
            Err(kernels) => {
                Err(not_one_kernel(file_name, &Vec::from_iter(kernels.iter().map(|it| &it.name))))
            }
        }
    }
}

impl FromStr for Program {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse("<text>", text)
    }
}
