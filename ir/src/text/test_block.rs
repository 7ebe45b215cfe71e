//! The `test` blocks of a `.lane` file, as written. The conformance harness gives them meaning.

use std::ops::Range;

use super::cursor::Cursor;
use super::lexer::Token;
use crate::error::{Error, ErrorKind};
use crate::ident::Ident;
use crate::literal::Literal;
use crate::origin::Origin;
use crate::types::Type;

/// `test "name" [grid(...)] [workgroup(...)] { ... }`
#[derive(Clone, Debug)]
pub struct Test {
    /// Its name.
    pub name: Ident,
    /// The grid, in workgroups, if the test overrides it.
    pub grid: Option<[u32; 3]>,
    /// The workgroup size, if the test overrides it.
    pub workgroup: Option<[u32; 3]>,
    /// Its lines, in order.
    pub lines: Vec<Spanned<Line>>,
}

impl Test {
    /// An error that points at the test's name.
    pub fn error(&self, kind: ErrorKind, message: impl Into<String>) -> Error {
        Error::new(kind, &self.name.origin, message)
    }
}

/// Something with its place in the file.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    /// The thing.
    pub item: T,
    origin: Origin,
}

impl<T> Spanned<T> {
    /// An error that points here.
    pub fn error(&self, kind: ErrorKind, message: impl Into<String>) -> Error {
        Error::new(kind, &self.origin, message)
    }
}

/// One line of a test.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Line {
    /// `name = data;`
    Set { name: Ident, data: Data },
    /// `expect name[range] = data tolerance;` where no data means `reference`.
    Expect { name: Ident, range: Option<Range<u32>>, data: Option<Data>, tolerance: Tolerance },
    /// `ignore name[range];`
    Ignore { name: Ident, range: Option<Range<u32>> },
    /// `expect error "text";`
    ExpectError(Ident),
    /// `allow subgroup_size;`
    AllowSubgroupSize,
}

/// The right side of a line.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Data {
    /// `3`
    Scalar(Spanned<Literal>),
    /// `[1, 2, 3]`
    List(Vec<Spanned<Literal>>),
    /// `[0; 1024]`
    Repeat { value: Spanned<Literal>, count: u32 },
    /// `range(1024)`
    Range { count: u32 },
    /// `random(1024, seed 7)`
    Random { count: u32, seed: u64 },
}

/// How closely a result must match.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    /// Equal bits, but any NaN equals any NaN.
    Exact,
    /// `within N ulp`
    Ulp(u64),
    /// `within X abs`
    Absolute(f64),
    /// `unordered`: equal as multisets.
    Unordered,
}

impl Cursor<'_> {
    pub(super) fn tests(&mut self) -> Result<Vec<Test>, Error> {
        let mut tests = Vec::new();
        while self.eat("test") {
            let header = self.test_header();
            if let Err(error) = &header {
                self.skip_header(error.clone())?;
                self.advance(1);
            }
            let mut lines = Vec::new();
            while !self.eat("}") {
                let start = self.position();
                match self.spanned(Self::test_line).and_then(|line| self.expect(";").map(|()| line)) {
                    Ok(line) => lines.extend((!self.drops_tests).then_some(line)),
                    Err(error) => _ = self.skip_statement(start, error)?,
                }
            }
            tests.extend(header.ok().filter(|_| !self.drops_tests).map(|header| Test { lines, ..header }));
        }
        Ok(tests)
    }

    /// Reads past the `{`, and gives a test with no lines.
    fn test_header(&mut self) -> Result<Test, Error> {
        let name = self.string()?;
        let grid = if self.eat("grid") { Some(self.axes(1, Self::count)?) } else { None };
        let workgroup = if self.eat("workgroup") { Some(self.axes(1, Self::count)?) } else { None };
        self.expect("{")?;
        Ok(Test { name, grid, workgroup, lines: Vec::new() })
    }

    fn spanned<T>(&mut self, read: fn(&mut Self) -> Result<T, Error>) -> Result<Spanned<T>, Error> {
        let start = self.position();
        Ok(Spanned { item: read(self)?, origin: self.origin_from(start) })
    }

    fn test_line(&mut self) -> Result<Line, Error> {
        if self.sees_test() {
            return Err(self.expected("`}`"));
        }
        // An argument may be named `expect`, `ignore` or `allow`.
        let is_keyword = !self.sees(1, "=");
        if is_keyword && self.eat("ignore") {
            return Ok(Line::Ignore { name: self.name()?, range: self.range()? });
        }
        if is_keyword && self.eat("allow") {
            return self.expect("subgroup_size").map(|()| Line::AllowSubgroupSize);
        }
        if !(is_keyword && self.eat("expect")) {
            let (start, name) = (self.position(), self.name()?);
            self.expect("=")
                .map_err(|error| self.suggest_keyword(error, start, ["expect", "ignore", "allow"]))?;
            return Ok(Line::Set { name, data: self.data()? });
        }
        if self.peek(1) == Token::String && self.eat("error") {
            return Ok(Line::ExpectError(self.string()?));
        }
        let (start, name, range) = (self.position(), self.name()?, self.range()?);
        self.expect("=").map_err(|error| self.suggest_keyword(error, start, ["error"]))?;
        let data = if self.eat("reference") { None } else { Some(self.data()?) };
        Ok(Line::Expect { name, range, data, tolerance: self.tolerance()? })
    }

    fn range(&mut self) -> Result<Option<Range<u32>>, Error> {
        if !self.eat("[") {
            return Ok(None);
        }
        let start = self.count()?;
        self.expect("..")?;
        let end = self.count()?;
        self.expect("]")?;
        Ok(Some(start..end))
    }

    fn data(&mut self) -> Result<Data, Error> {
        if self.eat("[") {
            let after_first = if self.sees(0, "-") { 2 } else { 1 };
            if self.sees(0, "]") || !self.sees(after_first, ";") {
                if self.drops_tests {
                    return self
                        .list("]", |cursor| cursor.literal().map(drop))
                        .map(|_| Data::List(Vec::new()));
                }
                return self.list("]", |cursor| cursor.spanned(Self::literal)).map(Data::List);
            }
            let value = self.spanned(Self::literal)?;
            self.expect(";")?;
            let count = self.count()?;
            self.expect("]")?;
            return Ok(Data::Repeat { value, count });
        }
        let is_random = self.eat("random");
        if !is_random && !self.eat("range") {
            if !self.sees_literal() {
                return Err(self.expected("a literal, a list in brackets, `range(N)` or `random(N, seed S)`"));
            }
            return self.spanned(Self::literal).map(Data::Scalar);
        }
        self.expect("(")?;
        let count = self.count()?;
        let mut data = Data::Range { count };
        if is_random {
            self.expect(",")?;
            self.expect("seed")?;
            data = Data::Random { count, seed: self.literal_of(Type::U64)? };
        }
        self.close_call()?;
        Ok(data)
    }

    fn tolerance(&mut self) -> Result<Tolerance, Error> {
        if !self.eat("within") {
            return Ok(if self.eat("unordered") { Tolerance::Unordered } else { Tolerance::Exact });
        }
        let start = self.position();
        if self.sees(1, "ulp") {
            let ulps = self.literal_of(Type::U64)?;
            self.advance(1);
            return Ok(Tolerance::Ulp(ulps));
        }
        let distance = f64::from_bits(self.literal_of(Type::F64)?);
        if !(distance >= 0.0 && distance.is_finite()) {
            return Err(self.error_from(start, "a tolerance is a finite number, zero or more"));
        }
        if self.eat("abs") { Ok(Tolerance::Absolute(distance)) } else { Err(self.expected("`ulp` or `abs`")) }
    }
}
