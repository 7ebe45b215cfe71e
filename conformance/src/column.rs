//! The columns of a report: the backends that run tests, and the validators that read emitted text.

use twinlane::{Backend, Error};
use twinlane_tools::{Ptxas, Tint, ToolError, skip_unless_required};

use crate::acquire_backend;
use crate::backends::{BACKENDS, WGPU_NO_INT64};
use crate::validator::Validator;

/// The name of each validator.
pub const VALIDATORS: [&str; 3] = ["naga", "tint", "ptxas"];

/// A backend or a validator, which may have turned out to be missing.
pub struct Column {
    pub(crate) name: String,
    pub(crate) judge: Judge,
    /// Whether it is left out for kernels with no 64-bit integers.
    pub(crate) is_for_int64: bool,
}

pub(crate) enum Judge {
    Backend(Box<dyn Backend>),
    Validator(Validator),
    /// Not here, which is a skip.
    Missing(String),
    /// Required but not here, or here but not working, which is a failure.
    Broken(String),
}

impl Column {
    /// A column for any backend.
    pub fn of(backend: impl Backend + 'static) -> Self {
        Self {
            name: backend.name().to_owned(),
            judge: Judge::Backend(Box::new(backend)),
            is_for_int64: false,
        }
    }

    /// The columns that `names` or `required` name, each once. No `names` means all that there are.
    pub fn select(names: &[impl AsRef<str>], required: &[impl AsRef<str>]) -> Vec<Self> {
        let required: Vec<&str> = required.iter().map(AsRef::as_ref).collect();
        let mut wanted: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        if names.is_empty() {
            wanted.extend(BACKENDS.iter().chain(&VALIDATORS));
        }
        let mut columns: Vec<Self> = Vec::new();
        for &name in wanted.iter().chain(&required) {
            let is_new = |name: &str| columns.iter().all(|column| column.name != name);
            // Only once acquired does `auto` say which backend it is.
            let acquired = is_new(name).then(|| Self::acquire(name)).filter(|column| is_new(&column.name));
            let Some(mut column) = acquired else { continue };
            column.is_for_int64 = names.is_empty() && name == WGPU_NO_INT64;
            if let Some(reason) = column.missing().filter(|_| required.contains(&name)) {
                column.judge = Judge::Broken(format!("required, but missing: {reason}"));
            }
            columns.push(column);
        }
        columns
    }

    /// For tests: like [`select`](Self::select), but leaves out what is missing, and prints that it did.
    ///
    /// # Panics
    /// If `TWINLANE_REQUIRE` names what is missing.
    pub fn available(names: &[&str]) -> Vec<Self> {
        let mut columns = Self::select(names, &[] as &[&str]);
        columns.retain(|column @ Self { name, .. }| {
            let known_as = if name == WGPU_NO_INT64 { "wgpu" } else { name };
            column
                .missing()
                .inspect(|why| skip_unless_required(known_as, &format!("{name}: {why}")))
                .is_none()
        });
        columns
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Why it is skipped, if it is.
    pub fn missing(&self) -> Option<&str> {
        if let Judge::Missing(reason) = &self.judge { Some(reason) } else { None }
    }

    /// What stands behind it, if it is here.
    pub(crate) fn describe(&self) -> Option<String> {
        match &self.judge {
            Judge::Backend(backend) => {
                let device = backend.capabilities();
                Some(format!("{} ({})", device.device, device.driver))
            }
            Judge::Validator(validator) => Some(validator.describe()),
            Judge::Missing(_) | Judge::Broken(_) => None,
        }
    }

    fn acquire(name: &str) -> Self {
        let tool = |found: Result<Validator, ToolError>| match found {
            Ok(validator) => Judge::Validator(validator),
            Err(error @ ToolError::Missing { .. }) => Judge::Missing(error.to_string()),
            Err(error) => Judge::Broken(error.to_string()),
        };
        let judge = match name {
            "naga" => Judge::Validator(Validator::Naga),
            "tint" => tool(Tint::find().map(Validator::Tint)),
            "ptxas" => tool(Ptxas::find().map(Validator::Ptxas)),
            _ => match acquire_backend(name) {
                Ok(backend) => Judge::Backend(backend),
                Err(Error::Unavailable { reason, .. }) => Judge::Missing(reason),
                Err(error) => Judge::Broken(error.to_string()),
            },
        };
        let name = match &judge {
            Judge::Backend(backend) if name == "auto" => backend.name(),
            _ => name,
        };
        Self { name: name.to_owned(), judge, is_for_int64: false }
    }
}
