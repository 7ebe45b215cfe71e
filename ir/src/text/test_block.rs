//! The `test` blocks of a `.lane` file, as written. The conformance harness gives them meaning.

use std::ops::Range;

use super::cursor::Cursor;
use super::items::Setting;
use super::lexer::Token;
use crate::error::{Error, ErrorKind};
use crate::ident::Ident;
use crate::literal::{Constant, Literal};
use crate::origin::Origin;
use crate::program::Program;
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
    /// Its lines, in order, but for those that `set` a constant or a type.
    pub lines: Vec<Spanned<Line>>,
    /// If it has `set` lines, its kernel under them.
    pub program: Option<Result<Program, Error>>,
    pub(super) settings: Vec<Setting>,
    /// The position of its `test`.
    pub(super) start: usize,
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

/// How closely a result must match what the line expects.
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
        while self.sees(0, "test") {
            tests.extend(self.test()?);
        }
        Ok(tests)
    }

    /// Gives nothing if tests are dropped, or its header has a fault.
    pub(super) fn test(&mut self) -> Result<Option<Test>, Error> {
        let header = self.test_header();
        if let Err(error) = &header {
            self.skip_header(error.clone())?;
            self.advance(1);
        }
        let (mut lines, mut settings) = (Vec::new(), Vec::new());
        while !self.eat("}") {
            let start = self.position();
            let line = if self.context.is_some() && self.sees(0, "set") && self.sees_name(1) {
                self.setting(&settings).map(|setting| settings.push(setting))
            } else {
                self.spanned(Self::test_line).map(|line| lines.extend((!self.drops_tests).then_some(line)))
            };
            if let Err(error) = line.and_then(|()| self.expect(";")) {
                self.skip_statement(start, error)?;
            }
        }
        Ok(header.ok().filter(|_| !self.drops_tests).map(|header| Test { lines, settings, ..header }))
    }

    /// `set NAME = VALUE`
    fn setting(&mut self, earlier: &[Setting]) -> Result<Setting, Error> {
        self.advance(1);
        let name = self.name()?;
        if earlier.iter().any(|setting| setting.name == name) {
            return Err(Error::new(ErrorKind::Name, &name.origin, format!("`{name}` is set twice")));
        }
        self.expect("=")?;
        let start = self.position();
        self.skip_value()?;
        Ok(Setting { name, source: self.source.clone(), value: start..self.previous.end })
    }

    /// Reads past the `{`, and gives a test with no lines.
    fn test_header(&mut self) -> Result<Test, Error> {
        let start = self.position();
        self.advance(1);
        let name = self.string()?;
        let grid = if self.eat("grid") { Some(self.axes(1, Self::count)?) } else { None };
        let workgroup = if self.eat("workgroup") { Some(self.axes(1, Self::count)?) } else { None };
        self.expect("{")?;
        Ok(Test { name, grid, workgroup, lines: Vec::new(), program: None, settings: Vec::new(), start })
    }

    fn spanned<T>(&mut self, read: fn(&mut Self) -> Result<T, Error>) -> Result<Spanned<T>, Error> {
        let start = self.position();
        Ok(Spanned { item: read(self)?, origin: self.origin_from(start) })
    }

    fn test_line(&mut self) -> Result<Line, Error> {
        if self.is_past_block() {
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
                .map_err(|error| self.suggest_keyword(error, start, ["expect", "ignore", "allow", "set"]))?;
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
            return self.bracketed_data();
        }
        // A constant may be named `random` or `range`.
        let is_call = self.context.is_none() || self.sees(1, "(");
        let is_random = is_call && self.eat("random");
        if !(is_random || is_call && self.eat("range")) {
            let is_unknown_call =
                self.peek(0) == Token::Word && self.sees(1, "(") && !self.sees_known_callee();
            if is_unknown_call || matches!(self.peek(0), Token::Mark(b';' | b'}') | Token::String) {
                return Err(
                    self.expected("a constant, a list in brackets, `range(N)` or `random(N, seed S)`")
                );
            }
            let word = self.word();
            let scalar = self.spanned(Self::scalar).map(Data::Scalar);
            return scalar.map_err(|error| error.with_suggestion(word, ["reference"]));
        }
        self.expect("(")?;
        let count = self.count()?;
        let mut data = Data::Range { count };
        if is_random {
            self.expect(",")?;
            self.expect("seed")?;
            data = Data::Random { count, seed: self.seed()? };
        }
        self.close_call()?;
        Ok(data)
    }

    fn seed(&mut self) -> Result<u64, Error> {
        let (start, seed) = (self.position(), self.scalar()?);
        let fitted = seed.fit(Type::U32).or_else(|_| seed.fit(Type::U64));
        fitted.map(|it| it.bits).map_err(|message| self.error_from(start, message))
    }

    /// What follows the `[` of a list or of a repeat.
    fn bracketed_data(&mut self) -> Result<Data, Error> {
        if self.eat("]") {
            return Ok(Data::List(Vec::new()));
        }
        let value = self.spanned(Self::scalar)?;
        if self.eat(";") {
            let count = self.count()?;
            return self.expect("]").map(|()| Data::Repeat { value, count });
        }
        if !self.eat(",") && !self.sees(0, "]") {
            return Err(self.expected("`,` or `]`"));
        }
        let mut values = vec![value];
        self.list("]", |cursor| {
            if cursor.drops_tests {
                cursor.scalar().map(drop)
            } else {
                cursor.spanned(Self::scalar).map(|it| values.push(it))
            }
        })?;
        Ok(Data::List(values))
    }

    fn tolerance(&mut self) -> Result<Tolerance, Error> {
        if !self.eat("within") {
            return Ok(if self.eat("unordered") { Tolerance::Unordered } else { Tolerance::Exact });
        }
        let start = self.position();
        let bound = self.scalar()?;
        let fitted = |ty| bound.fit(ty).map(|it| it.bits).map_err(|message| self.error_from(start, message));
        if self.sees(0, "ulp") {
            let ulps = fitted(Type::U32).or_else(|_| fitted(Type::U64))?;
            self.advance(1);
            return Ok(Tolerance::Ulp(ulps));
        }
        let distance = match bound {
            Literal::Typed(Constant { ty, bits }) if ty.is_float() => ty.to_f64(bits),
            _ => f64::from_bits(fitted(Type::F64)?),
        };
        if !(distance >= 0.0 && distance.is_finite()) {
            return Err(self.error_from(start, "a tolerance is a finite number, zero or more"));
        }
        if self.eat("abs") { Ok(Tolerance::Absolute(distance)) } else { Err(self.expected("`ulp` or `abs`")) }
    }
}
