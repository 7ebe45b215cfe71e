//! What names mean within one item. A lone kernel that names no definition is read without this.

use rustc_hash::FxHashSet;

use super::constant::Value;
use super::cursor::Cursor;
use super::items::{DefinitionId, FileId, Files, Meaning, Meanings, Sort, Space, State};
use super::lexer::Token;
use crate::error::{Error, ErrorKind};
use crate::expr::Expr;
use crate::ident::Ident;
use crate::node::{Kind, Node};
use crate::origin::Origin;
use crate::scopes::{Mark, Scopes};
use crate::suggest::nearest;
use crate::table::Table;
use crate::types::DataType;

/// Stands for a type that is not known, and takes any number of arguments.
pub(super) const UNKNOWN_TYPE: DataType = DataType::Generic(u8::MAX);

/// What a name stands for in an expression.
#[derive(Clone)]
pub(super) enum Named {
    /// An argument, a `let`, a `var` or an array, which the verifier judges.
    Variable,
    Constant(Value),
    Table(Table),
    /// A constant or a table whose value is not known.
    Unknown,
}

pub(super) struct Context<'a> {
    files: &'a Files<'a>,
    meanings: &'a Meanings,
    file: FileId,
    locals: Scopes<Ident, Named>,
    pub generics: Vec<Ident>,
    /// Whether the item is a function that gives a value.
    pub has_result: bool,
    /// Whether no name is looked up as a value, and no constant worked out.
    pub skims: bool,
    /// Whether a stand-in has taken the place of a definition, so that no constant can be worked out.
    pub is_unsure: bool,
    /// Whether what is being read will be worked out before the kernel runs.
    pub is_in_constant: bool,
    /// The uses of definitions that have no meaning yet.
    needs: Vec<(DefinitionId, Origin)>,
    /// The top-level tables that the body uses, as statements.
    pub tables: Vec<Node>,
    has_table: FxHashSet<DefinitionId>,
    /// How many undeclared names have been met.
    undeclared: usize,
}

impl<'a> Context<'a> {
    pub fn new(files: &'a Files<'a>, meanings: &'a Meanings, file: FileId) -> Self {
        let (locals, generics, has_result, is_unsure, is_in_constant, needs, tables, has_table) =
            Default::default();
        let skims = meanings.is_skimmed;
        Self {
            files,
            meanings,
            file,
            locals,
            generics,
            has_result,
            skims,
            is_unsure,
            is_in_constant,
            needs,
            tables,
            has_table,
            undeclared: 0,
        }
    }

    pub fn declare(&mut self, name: &Ident, named: Named) {
        if !self.skims {
            self.locals.declare(name.clone(), Some(named));
        }
    }

    /// The file's own definition of a name.
    pub fn own(&self, space: Space, name: &str) -> Option<DefinitionId> {
        self.files[self.file].defines(space, name)
    }

    /// That of a file which it uses.
    pub fn imported(&self, space: Space, name: &Ident) -> Result<Option<DefinitionId>, Error> {
        self.files.find_among(self.files[self.file].uses.iter().copied(), space, name)
    }

    /// Whether it or a file that it uses has a definition of this name and sort.
    pub fn has(&self, sort: Sort, name: &str) -> bool {
        let space = if sort == Sort::Function { Space::Functions } else { Space::ConstantsAndTypes };
        let files = [self.file].into_iter().chain(self.files[self.file].uses.iter().copied());
        files.filter_map(|file| self.files[file].defines(space, name)).any(|id| self.sort_of(id) == sort)
    }

    /// Whether a name is sure to be no value here.
    pub fn lacks_value(&self, name: &str) -> bool {
        !self.skims && self.locals.get(&name.into()).is_none() && !self.has(Sort::Const, name)
    }

    pub fn sort_of(&self, id: DefinitionId) -> Sort {
        self.files.definition(id).1.sort
    }

    /// Whether a name that is not defined may yet be, in a file that was not read.
    pub fn is_partial(&self) -> bool {
        self.files[self.file].is_partial
    }

    pub fn meaning(&mut self, id: DefinitionId, usage: &Origin) -> Option<&'a Meaning> {
        if matches!(self.meanings.states[id], State::Waiting | State::Open) {
            self.needs.push((id, usage.clone()));
        }
        let meaning = self.meanings.get(id);
        self.is_unsure |= meaning.is_none();
        meaning
    }

    /// The type that a definition names.
    pub fn type_of(&mut self, id: DefinitionId, usage: &Origin) -> DataType {
        if let Some(&Meaning::Type(ty)) = self.meaning(id, usage) { ty } else { UNKNOWN_TYPE }
    }

    pub fn generic(&self, name: &Ident) -> Option<DataType> {
        self.generics.iter().position(|generic| generic == name).map(|at| DataType::Generic(at as u8))
    }

    /// What a name stands for in an expression, if it is declared.
    pub fn value(&mut self, name: &Ident) -> Result<Option<Named>, Error> {
        if self.skims {
            return Ok(Some(Named::Unknown));
        }
        if let Some(local) = self.locals.get(name) {
            self.is_unsure |= matches!(local, Named::Unknown);
            return Ok(Some(local.clone()));
        }
        let space = Space::ConstantsAndTypes;
        let id =
            self.own(space, name.as_str()).map_or_else(|| self.imported(space, name), |own| Ok(Some(own)))?;
        let Some(id) = id else {
            self.is_unsure |= self.is_partial();
            return Ok(self.is_partial().then_some(Named::Unknown));
        };
        if self.sort_of(id) == Sort::Type {
            return Err(Error::new(
                ErrorKind::Name,
                &name.origin,
                format!("`{name}` is a type, not a value"),
            ));
        }
        Ok(Some(match self.meaning(id, &name.origin) {
            Some(&Meaning::Constant(value)) => Named::Constant(value),
            Some(Meaning::Table(table)) => {
                if !self.is_in_constant && self.has_table.insert(id) {
                    let name = self.files.name_of(id);
                    let kind = Kind::Table(name.clone(), Box::new(table.clone()));
                    self.tables.push(Node::new(kind, Vec::new(), Vec::new(), name.origin.clone()));
                }
                Named::Table(table.clone())
            }
            Some(Meaning::Type(_) | Meaning::Function(_)) | None => Named::Unknown,
        }))
    }

    /// The names of the functions, or of the types, that could stand here.
    pub fn names(&self, sort: Sort) -> impl Iterator<Item = &str> {
        let generics = self.generics.iter().filter(move |_| sort == Sort::Type).map(Ident::as_str);
        self.files.names_in(self.file, sort).chain(generics)
    }

    /// Tells where an unknown name is defined, if that is in a file that only another one uses.
    pub fn with_home(&self, error: Error, space: Space, name: &str) -> Error {
        match self.files.all().find(|(id, file)| *id != self.file && file.defines(space, name).is_some()) {
            Some((_, file)) => {
                error.with_help(format!("{} defines it, but this file does not `use` that", file.name()))
            }
            None => error,
        }
    }

    /// The verifier reports a name that is not declared, but knows no constant that may have been meant.
    fn check_undeclared(&self, name: &Ident) -> Result<(), Error> {
        let (text, space) = (name.as_str(), Space::ConstantsAndTypes);
        let error = || Error::new(ErrorKind::Name, &name.origin, format!("unknown name `{name}`"));
        if self.files.all().any(|(_, file)| file.defines(space, text).is_some()) {
            return Err(self.with_home(error(), space, text));
        }
        let locals = self.locals.visible().take(MOST_LOCALS_COMPARED);
        let names = self.files.names_in(self.file, Sort::Const).chain(locals.map(|(it, _)| it.as_str()));
        let is_in_tree =
            |near: &&str| matches!(self.locals.get(&(*near).into()), Some(Named::Variable | Named::Table(_)));
        match nearest(text, names).filter(|near| !is_in_tree(near)) {
            Some(near) => Err(error().with_suggestion(text, [near])),
            None => Ok(()),
        }
    }
}

/// A suggestion compares each name with the one that was written.
const MOST_LOCALS_COMPARED: usize = 2000;
/// The verifier tells of no more.
const MOST_UNDECLARED_COMPARED: usize = 20;

impl Cursor<'_> {
    /// Brings a name into scope that is no constant.
    #[inline]
    pub fn declare(&mut self, name: &Ident) {
        self.shadowed.declare(name);
        if let Some(context) = &mut self.context {
            context.declare(name, Named::Variable);
        }
    }

    #[inline]
    pub fn scope(&self) -> Mark {
        self.context.as_ref().map_or_else(Mark::default, |context| context.locals.mark())
    }

    #[inline]
    pub fn close_scope(&mut self, mark: Mark) {
        if let Some(context) = &mut self.context {
            context.locals.close(mark);
        }
    }

    /// The definitions that must be resolved before this item can be, last first.
    pub fn take_needs(&mut self) -> Vec<(DefinitionId, Origin)> {
        self.context.iter_mut().flat_map(|context| context.needs.drain(..).rev()).collect()
    }

    /// A name that stands alone in an expression: a constant gives its value.
    #[inline]
    pub fn named_value(&mut self, name: Ident) -> Result<Expr, Error> {
        if self.context.is_none() {
            return Ok(Expr::Name(name));
        }
        Ok(match self.look_up(&name)? {
            Some(value) => value.expr(&name.origin),
            None => Expr::Name(name),
        })
    }

    /// A name that is indexed or assigned, which a constant can't be.
    #[inline]
    pub fn check_variable(&mut self, name: &Ident, so: &str) -> Result<(), Error> {
        if self.context.is_some() && self.look_up(name)?.is_some() {
            return Err(Error::new(ErrorKind::Name, &name.origin, format!("`{name}` is a constant, {so}")));
        }
        Ok(())
    }

    #[inline]
    pub fn array_name(&mut self) -> Result<Ident, Error> {
        let name = self.name()?;
        self.check_variable(&name, "not an array").map(|()| name)
    }

    #[inline(never)]
    fn look_up(&mut self, name: &Ident) -> Result<Option<Value>, Error> {
        let Some(context) = &mut self.context else { return Ok(None) };
        match context.value(name)? {
            Some(Named::Constant(value)) => Ok(Some(value)),
            Some(Named::Variable | Named::Table(_) | Named::Unknown) => Ok(None),
            None => {
                context.undeclared += 1;
                if context.undeclared <= MOST_UNDECLARED_COMPARED {
                    context.check_undeclared(name)?;
                }
                // It is looked into once.
                if !context.is_in_constant {
                    context.declare(name, Named::Variable);
                }
                Ok(None)
            }
        }
    }

    #[inline]
    pub fn data_type(&mut self) -> Result<DataType, Error> {
        if self.context.is_some()
            && let Some(ty) = self.defined_type()?
        {
            return Ok(ty);
        }
        let Some(ty) = DataType::from_name(self.word()) else { return self.other_type() };
        self.advance(1);
        Ok(ty)
    }

    /// Reads the name of a type parameter or of a `type`, if one is next.
    #[inline(never)]
    fn defined_type(&mut self) -> Result<Option<DataType>, Error> {
        let (place, space) = (self.place(), Space::ConstantsAndTypes);
        let is_builtin = DataType::from_name(self.word()).is_some();
        let name = if self.sees_name(0) && !self.sees_tile_type(0) { Some(self.name()?) } else { None };
        let Some((name, context)) = name.zip(self.context.as_mut()) else { return Ok(None) };
        if let Some(generic) = context.generic(&name) {
            return Ok(Some(generic));
        }
        let id = match context.own(space, name.as_str()) {
            None if !is_builtin => context.imported(space, &name)?,
            own => own,
        };
        match id {
            Some(id) if context.sort_of(id) == Sort::Type => {
                return Ok(Some(context.type_of(id, &name.origin)));
            }
            Some(_) if !is_builtin => {
                return Err(Error::new(
                    ErrorKind::Name,
                    &name.origin,
                    format!("`{name}` is a constant, not a type"),
                ));
            }
            None if !is_builtin && context.is_partial() => {
                context.is_unsure = true;
                return Ok(Some(UNKNOWN_TYPE));
            }
            _ => self.return_to(place),
        }
        Ok(None)
    }

    /// A tile's type, `::T`, or else an error.
    #[cold]
    fn other_type(&mut self) -> Result<DataType, Error> {
        let marks = usize::from(self.sees(0, "::"));
        if self.sees(marks, "tile") {
            self.advance(marks);
            return self.tile_type();
        }
        if self.peek(0) == Token::DoubleMark(b':')
            && let Some(ty) = DataType::from_name(self.spelling(self.lexeme(1)))
        {
            self.advance(2);
            return Ok(ty);
        }
        let (error, word) = (self.expected("a type, such as `u32` or `f32`"), self.word());
        let Some(context) = self.context.as_ref().filter(|_| self.peek(0) == Token::Word) else {
            return Err(error);
        };
        let keywords = self.missed_here().iter().copied().chain(DataType::names());
        let error =
            error.with_suggestion(word, keywords.map(|it| -> &str { it }).chain(context.names(Sort::Type)));
        Err(context.with_home(error, Space::ConstantsAndTypes, word))
    }
}
