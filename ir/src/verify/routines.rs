//! Lists the functions that stay functions, once for each set of types and arrays, after the kernel's own steps.

use super::calls::Argument;
use super::returns::Exit;
use super::state::{Call, Site, Verifier};
use super::statement::Context;
use crate::effects::Effects;
use crate::error::Error;
use crate::function::Passing;
use crate::index::{ArrayId, IndexVec, RoutineId, StepId, each, table};
use crate::limits::MAX_COPIES;
use crate::origin::UNKNOWN;
use crate::step::Step;
use crate::types::{DataType, Type};
use crate::verified::{Listing, Routine};

/// What tells routines apart: the function's address, its types and its arrays.
pub(super) type Instance = (*const (), Vec<DataType>, Vec<ArrayId>);

impl<'a> Verifier<'a> {
    /// Gives the routine's results.
    pub(super) fn call_routine(
        &mut self,
        call: Call<'a>,
        types: Vec<DataType>,
        arguments: &[Argument],
    ) -> Result<Vec<StepId>, Error> {
        let (mut values, mut arrays) = (Vec::new(), Vec::new());
        arguments.iter().for_each(|argument| match *argument {
            Argument::Value(value) => values.push(value),
            Argument::Array(array) => arrays.push(array),
            Argument::Variable(_) => unreachable!("a routine takes copies"),
        });
        let routine = self.routine(call, (call.function.address(), types, arrays))?;
        values.into_iter().for_each(|value| _ = self.push(Step::Pass(value)));
        self.push_value(Step::Call(routine), Type::BOOL, call.origin);
        let results = self.listing.routines[routine].results.clone();
        Ok((0..)
            .zip(results)
            .map(|(position, ty)| self.push_value(Step::Receive { position, ty }, ty, &UNKNOWN))
            .collect())
    }

    /// A new one has only its header, until [`list_routines`](Self::list_routines).
    pub(super) fn routine(&mut self, call: Call<'a>, instance: Instance) -> Result<RoutineId, Error> {
        if let Some(&known) = self.rare().routines.get(&instance) {
            return Ok(known);
        }
        self.rare().large.insert(instance.0);
        if self.rare().routines.len() >= self.rare().large.len() + MAX_COPIES {
            let error = self.past_limit("further copies of large functions", MAX_COPIES);
            return Err(error.with_help("each set of types and arrays that one is called with makes a copy"));
        }
        let (function, mut parameters, mut results) = (&*call.function.0, Vec::new(), Vec::new());
        let type_of = |ty, origin| self.value_type(self.declared_type(ty, &instance.1, origin)?, origin);
        results.extend(function.result.map(|ty| type_of(ty, &function.name.origin)).transpose()?);
        for param in function.params.iter().filter(|param| param.rank == 0) {
            let ty = type_of(param.ty, &param.name.origin)?;
            parameters.push((param.name.bare(), ty));
            results.extend((param.passing == Passing::Var).then_some(ty));
        }
        for &ty in parameters.iter().map(|(_, ty)| ty).chain(&results) {
            self.listing.types.insert(ty);
            self.listing.uses_vectors |= ty.is_vector();
            self.listing.uses_tiles |= ty.is_tile();
        }
        // The worst that it may do, which is what the sharing of expressions must reckon with meanwhile.
        let writes = if function.summary.has_effect { Effects::WRITES } else { Effects::empty() };
        let (name, effects) = (function.name.bare(), Effects::READS | Effects::CONVERGES | writes);
        let id = self.listing.routines.push(Routine {
            name,
            parameters,
            results,
            steps: Default::default(),
            effects,
            arrays: Vec::new(),
        });
        self.rare().routines.insert(instance.clone(), id);
        self.rare().unlisted.push_back((id, call, instance));
        Ok(id)
    }

    pub(super) fn list_routines(&mut self, most: usize) -> Result<(), Error> {
        for _ in 0..most {
            let Some((id, call, (_, types, arrays))) = self.rare().unlisted.pop_front() else { break };
            let (start, function) = (self.facts.next_idx(), call.function);
            // It serves other callers too, so it is in none of this one's regions.
            let call = Call { site: Site { region: None, ..call.site }, ..call };
            self.within(call, types, Context::default(), |verifier| {
                let (parameters, mut arrays) =
                    (verifier.listing.routines[id].parameters.clone(), arrays.into_iter());
                let mut parameters = (0..).zip(parameters);
                let argument = |rank| match rank {
                    0 => parameters.next().map(|(position, (_, ty))| {
                        Argument::Value(verifier.push_value(Step::Receive { position, ty }, ty, &UNKNOWN))
                    }),
                    _ => arrays.next().map(Argument::Array),
                };
                let arguments: Vec<Argument> =
                    function.params().iter().map(|param| param.rank).filter_map(argument).collect();
                verifier.frame.exit = Exit::Routine(verifier.bind_parameters(function, &arguments));
                verifier.statements(function.body())?;
                if !function.0.summary.always_returns {
                    verifier.leave_function(None);
                }
                Ok(())
            })?;
            self.listing.routines[id].steps = start..self.facts.next_idx();
        }
        Ok(())
    }
}

impl Listing {
    /// The routines, each after all that it calls.
    pub(super) fn callees_first(&self) -> Vec<RoutineId> {
        let (mut order, mut is_seen): (_, IndexVec<RoutineId, bool>) =
            (Vec::new(), table(false, self.routines.len()));
        let mut pending: Vec<(RoutineId, bool)> = self.routines.indices().map(|id| (id, false)).collect();
        while let Some((id, is_done)) = pending.pop() {
            if is_done {
                order.push(id);
            } else if !std::mem::replace(&mut is_seen[id], true) {
                let callee =
                    |step: &Step| if let Step::Call(callee) = *step { Some((callee, false)) } else { None };
                pending.push((id, true));
                pending.extend(self.steps[self.routines[id].steps.clone()].iter().filter_map(callee));
            }
        }
        order
    }

    /// Works out what each routine does.
    pub(super) fn sum_up_routines(&mut self) {
        use Effects as E;
        for id in self.callees_first() {
            let (mut effects, mut arrays, mut own) = (E::empty(), Vec::new(), Vec::new());
            for step in each(self.routines[id].steps.clone()).map(|at| self.steps[at]) {
                effects |= self.effects(step)
                    & (E::SYNCHRONISES | E::CONVERGES | E::FAULTS | E::REPORTS | E::VARIES);
                arrays.extend(step.access().map(|(array, _, writes)| (array, writes)));
                match step {
                    Step::Clear(array) => own.push(array),
                    Step::Loop => effects |= E::STOPS,
                    Step::Call(callee) => {
                        effects |= self.routines[callee].effects & E::STOPS;
                        arrays.extend(&self.routines[callee].arrays);
                    }
                    _ => {}
                }
            }
            arrays.retain(|(array, _)| own.binary_search(array).is_err());
            arrays.sort_unstable_by_key(|&(array, writes)| (array, !writes));
            arrays.dedup_by_key(|(array, _)| *array);
            for &(_, writes) in arrays.iter().filter(|(array, _)| self.arrays[*array].space.is_writable()) {
                effects |= if writes { E::READS | E::WRITES } else { E::READS };
            }
            (self.routines[id].effects, self.routines[id].arrays) = (effects, arrays);
        }
    }

    /// The call whose result a `Receive` is, unless it is a parameter.
    pub(crate) fn call_of(&self, receive: StepId) -> Option<(StepId, RoutineId)> {
        let Step::Receive { position, .. } = self.steps[receive] else { return None };
        let call = StepId::new(receive.index().checked_sub(position as usize + 1)?);
        let Step::Call(routine) = self.steps[call] else { return None };
        (!self.routines[routine].results.is_empty()).then_some((call, routine))
    }
}
