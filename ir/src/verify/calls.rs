//! Checks a call's arguments, and lists it: written out if the function is small, and else as a routine's call.

use super::places::{Place, Whole};
use super::returns::Exit;
use super::state::{Call, Frame, Meaning, Site, Verifier};
use super::statement::Context;
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head, Term};
use crate::function::{FnParam, Function, Passing};
use crate::ident::Ident;
use crate::index::{ArrayId, StepId, VariableId};
use crate::limits::*;
use crate::node::{Kind, Node};
use crate::origin::{Origin, UNKNOWN};
use crate::scopes::Scopes;
use crate::step::Step;
use crate::types::{DataType, Type};

/// What a parameter is given.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    Value(StepId),
    Array(ArrayId),
    /// The caller's own, in a function that is written out.
    Variable(VariableId),
}

/// The name, the index and the part of an expression that can be assigned.
fn as_place(expr: &Expr) -> Option<(&Ident, Option<&Expr>, Option<u8>)> {
    let (whole, part) = match expr.as_term() {
        Some((&Head::Part(part), [vector])) => (vector, Some(part)),
        _ => (expr, None),
    };
    match (whole, whole.as_term()) {
        (Expr::Name(name), _) => Some((name, None, part)),
        (_, Some((Head::Load(name), [index]))) => Some((name, Some(index), part)),
        _ => None,
    }
}

/// What must be worked out for a term's operand: all of it, or for an argument, perhaps its index or nothing.
pub(super) fn evaluated(term: &Term, position: usize) -> Option<&Expr> {
    let operand = &term.operands()[position];
    let Head::Call(function, _) = &term.head else { return Some(operand) };
    match function.params().get(position)?.passing {
        Passing::Value => Some(operand),
        Passing::Var => as_place(operand)?.1,
        Passing::Read | Passing::ReadWrite => None,
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl<'a> Verifier<'a> {
    /// Lists a call, given the [`evaluated`] part of each argument. It has a value if the function has one.
    pub(super) fn call(
        &mut self,
        term: &'a Term,
        (function, written): (&'a Function, &[DataType]),
        values: &[StepId],
    ) -> Result<Option<StepId>, Error> {
        let (name, params, origin) = (function.name(), function.params(), &term.origin);
        self.check_definition(function)?;
        for (noun, wanted, given) in [
            ("argument", params.len(), values.len()),
            (
                "type",
                function.generics().len(),
                if written.is_empty() { function.generics().len() } else { written.len() },
            ),
        ] {
            if wanted != given {
                let message = format!("`{name}` takes {}, not {given}", counted(wanted, noun));
                let error = Error::new(ErrorKind::Type, self.here(origin), message);
                return Err(error.with_note(&function.0.name.origin, "it is defined here"));
            }
        }
        let (mut arguments, mut places) = (Vec::with_capacity(params.len()), Vec::new());
        for ((param, expr), &value) in params.iter().zip(term.operands()).zip(values) {
            arguments.push(match param.passing {
                Passing::Value => Argument::Value(value),
                Passing::Var => {
                    places.push(
                        self.var_argument(function, param, expr, value, &places)
                            .map_err(|it| it.or_at(origin))?,
                    );
                    Argument::Value(self.read_argument(places[places.len() - 1], expr))
                }
                Passing::Read | Passing::ReadWrite => {
                    Argument::Array(self.array_argument(function, param, expr)?)
                }
            });
        }
        let types = self.type_arguments(function, written, &arguments, origin)?;
        for ((param, expr), argument) in params.iter().zip(term.operands()).zip(&mut arguments) {
            *argument = self.fit_argument(function, param, &types, *argument, expr.origin().or(origin))?;
        }

        let call = Call { function, site: self.site, origin, is_routine: !self.inlines(function, &types) };
        let results = if call.is_routine {
            self.call_routine(call, types, &arguments)?
        } else {
            // A function sees no other name for a variable, so it may as well work on the variable itself.
            let mut changed =
                params.iter().zip(&mut arguments).filter(|(param, _)| param.passing == Passing::Var);
            places.retain(|place| match (changed.next(), place.whole, place.part) {
                (Some((_, argument)), Whole::Variable(variable), None) => {
                    *argument = Argument::Variable(variable);
                    false
                }
                _ => true,
            });
            self.inline(call, types, &arguments)?
        };
        let (value, changed) = results.split_at(results.len() - places.len());
        places.into_iter().zip(changed).for_each(|(place, &value)| self.write_place(place, value));
        Ok(value.first().copied())
    }

    /// What holds or not whatever the arguments are.
    pub(super) fn check_definition(&self, function: &Function) -> Result<(), Error> {
        let (name, params, summary) = (&function.0.name, function.params(), function.0.summary);
        if params.len() > MAX_OPERANDS {
            return Err(too_many(&name.origin, "parameters", MAX_OPERANDS));
        }
        if summary.depth > MAX_CALL_DEPTH {
            return Err(self.past_limit("calls within each other", MAX_CALL_DEPTH));
        }
        let is_doubled =
            |(at, param): &(usize, &FnParam)| params[..*at].iter().any(|other| other.name == param.name);
        if let Some((_, FnParam { name, .. })) = params.iter().enumerate().find(is_doubled) {
            return Err(Error::new(
                ErrorKind::Name,
                &name.origin,
                format!("two parameters are named `{name}`"),
            ));
        }
        if function.result().is_some() && !summary.always_returns {
            let error = Error::new(
                ErrorKind::Placement,
                &name.origin,
                format!("`{name}` may reach its end with no value"),
            );
            return Err(error.with_help("end it with `return` and a value"));
        }
        Ok(())
    }

    fn var_argument(
        &mut self,
        function: &Function,
        param: &FnParam,
        expr: &Expr,
        index: StepId,
        earlier: &[Place],
    ) -> Result<Place, Error> {
        let Some((name, element, part)) = as_place(expr) else {
            let message = format!(
                "`{}` changes its parameter `{}`, so this must be a variable, an element or a part of one",
                function.name(),
                param.name
            );
            return Err(Error::new(ErrorKind::Access, self.here(expr.origin()), message));
        };
        if element.is_some() {
            self.writable_array(name)?;
        }
        let place = self.place(name, element.map(|_| index), part)?;
        let meets =
            |other: &Place| other.whole == place.whole && other.part.zip(part).is_none_or(|(a, b)| a == b);
        if matches!(place.whole, Whole::Variable(_)) && earlier.iter().any(meets) {
            let error = self.name_error(
                ErrorKind::Access,
                name,
                format!("`{name}` is given to two `var` parameters"),
            );
            return Err(error.with_help("copy it into another variable"));
        }
        Ok(place)
    }

    fn read_argument(&mut self, place: Place, expr: &'a Expr) -> StepId {
        let value = self.read_place(place);
        if let (Step::Part { vector, .. }, [whole]) = (self.listing.steps[value], expr.operands()) {
            self.note_value(whole.origin(), vector);
        }
        self.note_value(expr.origin(), value)
    }

    fn array_argument(&self, function: &Function, param: &FnParam, expr: &Expr) -> Result<ArrayId, Error> {
        let what = || format!("the parameter `{}` of `{}`", param.name, function.name());
        let Expr::Name(name) = expr else {
            return Err(Error::new(
                ErrorKind::Type,
                self.here(expr.origin()),
                format!("{} takes the name of an array", what()),
            ));
        };
        let (id, _) =
            if param.passing == Passing::Read { self.array(name) } else { self.writable_array(name) }?;
        let rank = self.listing.shape(id).map_or(1, <[_]>::len);
        if rank != usize::from(param.rank) {
            let message = format!(
                "{} has {}, and `{name}` has {rank}",
                what(),
                counted(param.rank.into(), "dimension")
            );
            return Err(self
                .name_error(ErrorKind::Type, name, message)
                .with_help("give the parameter one `[]` for each"));
        }
        Ok(id)
    }

    /// A type parameter that is not written has the type of its first argument that is not a bare literal.
    fn type_arguments(
        &self,
        function: &Function,
        written: &[DataType],
        arguments: &[Argument],
        origin: &Origin,
    ) -> Result<Vec<DataType>, Error> {
        if !written.is_empty() {
            return written.iter().map(|&ty| self.concrete(ty, origin)).collect();
        }
        let infer = |(position, generic): (usize, &Ident)| {
            let mut values = Vec::new();
            for (param, argument) in function.params().iter().zip(arguments) {
                match *argument {
                    _ if param.ty.generic() != Some(position) => {}
                    Argument::Array(array) => return Ok(self.listing.arrays[array].element),
                    Argument::Value(value)
                        if matches!(param.ty, DataType::Tile(_)) && self.facts[value].flexible.is_none() =>
                    {
                        return Ok(self.facts[value].ty.lane().into());
                    }
                    Argument::Value(value) => values.push(value),
                    Argument::Variable(_) => {}
                }
            }
            if values.is_empty() {
                let name = function.name();
                let message = format!("no argument tells the type `{generic}` of `{name}`");
                return Err(Error::new(ErrorKind::Type, self.here(origin), message)
                    .with_help(format!("write it, as in `{name}<f32>(...)`")));
            }
            Ok(self.common_type(&values).0.into())
        };
        function.generics().iter().enumerate().map(infer).collect()
    }

    fn fit_argument(
        &mut self,
        function: &Function,
        param: &FnParam,
        types: &[DataType],
        argument: Argument,
        origin: &Origin,
    ) -> Result<Argument, Error> {
        let what = format!("the argument `{}` of `{}`", param.name, function.name());
        let wanted = self.declared_type(param.ty, types, &param.name.origin)?;
        let (found, help) = match argument {
            Argument::Variable(_) => return Ok(argument),
            Argument::Array(array) if self.listing.arrays[array].element == wanted => return Ok(argument),
            Argument::Array(array) => (
                format!(
                    "{what} must hold `{wanted}`, and this holds `{}`",
                    self.listing.arrays[array].element
                ),
                "to take both, make the function generic".to_owned(),
            ),
            Argument::Value(value) => {
                let (ty, fact) = (self.value_type(wanted, &param.name.origin)?, self.facts[value]);
                if fact.flexible.is_some() || fact.ty == ty {
                    return self.coerce(value, ty, &what).map(Argument::Value);
                }
                (
                    format!("{what} must be `{ty}`, and this is `{}`", fact.ty),
                    super::typing::mismatch_help(fact.ty, ty),
                )
            }
        };
        Err(Error::new(ErrorKind::Type, self.here(origin), found).with_help(help))
    }

    /// A type in the header of a function that is called with these types.
    pub(super) fn declared_type(
        &self,
        ty: DataType,
        types: &[DataType],
        origin: &Origin,
    ) -> Result<DataType, Error> {
        ty.filled_in(types).map_err(|message| Error::new(ErrorKind::Type, origin, message))
    }

    /// Writing a function out must not take the program past a limit that a routine would keep within. But no
    /// routine has a tile.
    fn inlines(&self, function: &Function, types: &[DataType]) -> bool {
        let summary = function.0.summary;
        if summary.has_tiles || types.iter().any(|ty| matches!(ty, DataType::Tile(_))) {
            return true;
        }
        if self.is_for_analysis() && self.listing.phases.len() == self.listing.grid_points.len() {
            let steps = self.facts.len().saturating_add(summary.whole_cost as usize);
            return function.is_small() || steps < self.steps_to_inline;
        }
        let fits = self.context.nesting.saturating_add(summary.nesting) <= MAX_NESTING
            && (!summary.declares_arrays || self.private_bytes <= MAX_PRIVATE_BYTES / 2);
        summary.is_formula() || fits && function.is_small()
    }

    /// Gives the function's value, if it has one, and the last value of each `var` parameter that is a copy.
    fn inline(
        &mut self,
        call: Call<'a>,
        types: Vec<DataType>,
        arguments: &[Argument],
    ) -> Result<Vec<StepId>, Error> {
        let (function, nesting, nested_arms) =
            (call.function, self.context.nesting, self.context.nested_arms);
        self.within(call, types, Context { nesting, nested_arms, ..Context::default() }, |verifier| {
            let variables = verifier.bind_parameters(function, arguments);
            verifier.frame.exit = verifier.inlined_exit(function)?;
            verifier.statements(function.body())?;
            let value = verifier.inlined_value();
            Ok(value.into_iter().chain(variables.into_iter().map(|it| verifier.read_variable(it))).collect())
        })
    }

    /// Runs `list` where only the function's own names are known, and errors tell of this call.
    pub(super) fn within<T>(
        &mut self,
        call: Call<'a>,
        types: Vec<DataType>,
        context: Context,
        list: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        use std::mem::replace;
        let function = call.function;
        let result = function
            .result()
            .map(|ty| self.declared_type(ty, &types, &function.0.name.origin))
            .transpose()?;
        let result = result.map(|ty| self.value_type(ty, &function.0.name.origin)).transpose()?;
        result.filter(|ty| ty.is_tile()).map_or(Ok(()), |ty| self.admit_tile(ty, call.origin))?;
        let frame = Frame {
            function: Some(function),
            types,
            result,
            exit: Exit::Kernel,
            start: self.facts.next_idx(),
        };
        let site = Site { call: self.trace.as_mut().map(|trace| trace.calls.push(call)), ..call.site };
        let outer = (
            replace(&mut self.frame, frame),
            replace(&mut self.context, context),
            replace(&mut self.scopes, Scopes::with_capacity(function.params().len() + 8)),
            self.sharing.take(),
            self.enter_site(site),
        );
        let listed = list(self);
        let site;
        (self.frame, self.context, self.scopes, self.sharing, site) = outer;
        self.enter_site(site);
        listed
    }

    /// Gives the variables that it makes for `var` parameters.
    pub(super) fn bind_parameters(
        &mut self,
        function: &'a Function,
        arguments: &[Argument],
    ) -> Vec<VariableId> {
        let mut variables = Vec::new();
        for (FnParam { name, passing, .. }, &argument) in function.params().iter().zip(arguments) {
            let meaning = match (passing, argument) {
                (Passing::Var, Argument::Value(value)) => {
                    variables.push(self.new_variable(name, value));
                    Meaning::Variable(variables[variables.len() - 1])
                }
                (_, Argument::Value(value)) => {
                    // A literal reads better as itself.
                    let is_literal = matches!(self.listing.steps[value], Step::Constant(_));
                    self.listing.names.extend((!is_literal).then(|| (value, name.bare())));
                    Meaning::Constant(value)
                }
                (_, Argument::Variable(variable)) => Meaning::Variable(variable),
                (Passing::Read, Argument::Array(array)) => Meaning::View(array),
                (_, Argument::Array(array)) => Meaning::Array(array),
            };
            self.scopes.declare(name, Some(meaning));
        }
        variables
    }

    /// A call in a value's place.
    pub(super) fn call_value(
        &mut self,
        term: &'a Term,
        callee: (&'a Function, &[DataType]),
        values: &[StepId],
    ) -> Result<StepId, Error> {
        let is_dropped = self.site.node.is_some_and(|node| is_whole_statement(node, term));
        match self.call(term, callee, values)? {
            Some(value) => Ok(value),
            None if is_dropped => Ok(self.push_value(Step::constant(Type::BOOL, 0), Type::BOOL, &UNKNOWN)),
            None => {
                let error = Error::new(
                    ErrorKind::Type,
                    self.here(&term.origin),
                    format!("`{}` gives no value", callee.0.name()),
                );
                Err(error.with_help("call it as a statement, or give it a type after `->`"))
            }
        }
    }
}

fn is_whole_statement(node: &Node, term: &Term) -> bool {
    crate::raw::kind(node) == Some(&Kind::Discard) && std::ptr::eq(node.operands()[0].origin(), &term.origin)
}
