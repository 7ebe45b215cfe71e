//! Reads the kernels that are written in the language.

use twinlane_ir::{Program, Reader};

/// The kernels of one of this crate's files, in order, with some of its constants replaced.
pub fn kernels<const N: usize>(name: &str, text: &str, settings: &[(&str, &dyn ToString)]) -> [Program; N] {
    let reader =
        settings.iter().fold(Reader::new(), |reader, (name, value)| reader.set(name, value.to_string()));
    let module =
        reader.parse(name, text).unwrap_or_else(|error| panic!("a built-in kernel does not parse: {error}"));
    std::array::from_fn(|position| module.kernels()[position].clone())
}
