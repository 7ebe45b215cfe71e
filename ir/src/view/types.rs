//! What type an expression has.

use std::fmt;

use crate::error::Error;
use crate::expr::Expr;
use crate::program::Program;
use crate::types::{DataType, Type};
use crate::verify::expression_types;

/// The types of the expressions of one program: see [`Program::types`].
pub struct Types<'program>(Box<Lookup<'program>>);

type Lookup<'program> = dyn Fn(&Expr) -> Option<Type> + 'program;

impl Types<'_> {
    /// The type of an expression in the program or in a function that it calls.
    ///
    /// An expression is known by where it is, so pass the very one that a walk gave, or a pass's `original`.
    /// There is none for what is no value, as an array that is passed is not, nor for an expression that has
    /// different types in different places, as one in a generic function may.
    pub fn of(&self, expr: &Expr) -> Option<DataType> {
        self.0(expr).map(DataType::from)
    }
}

impl fmt::Debug for Types<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Types").finish_non_exhaustive()
    }
}

impl Program {
    /// Verifies the program, and gives the type of each expression in it.
    ///
    /// ```
    /// use twinlane_ir::{DataType, Program};
    ///
    /// let program: Program = "kernel k(a: read_write f16[]) workgroup(1) { a[0] = 2; }".parse()?;
    /// let [index, value] = program.body()[0].operands() else { panic!() };
    /// let types = program.types()?;
    /// assert_eq!([types.of(index), types.of(value)], [Some(DataType::U32), Some(DataType::F16)]);
    /// # Ok::<(), twinlane_ir::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`verify`](Self::verify).
    pub fn types(&self) -> Result<Types<'_>, Error> {
        Ok(Types(Box::new(expression_types(self)?)))
    }
}
