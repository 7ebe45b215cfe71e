//! The headers of entry points and routines, and calls and returns.
//!
//! A routine returns a single result, and writes several through pointers. Tint would take the members of a
//! structure for uniform only if all are.

use twinlane_ir::internal::{Effects, RoutineId, Type};
use twinlane_lower::module::{Function, Opcode, Value};
use twinlane_lower::push_decimal;

use super::body::Body;
use super::forms::Level;
use super::inputs::Inputs;

impl Body<'_, '_> {
    pub fn entry_header(&mut self, name: &str, inputs: Inputs) {
        let size = self.shared.globals.plan.declared_workgroup_size();
        let axes = size.iter().rposition(|&size| size != 1).unwrap_or(0) + 1;
        for (before, size) in ["\n@compute @workgroup_size(", ", ", ", "].into_iter().zip(size).take(axes) {
            self.text(before);
            push_decimal(&mut self.out, size);
        }
        put!(self.out, ")\nfn ", name, "(");
        for input in inputs.iter() {
            self.next_item();
            put!(self.out, input.attribute, input.name, input.ty);
        }
        self.text(") {\n");
    }

    pub fn routine_header(&mut self, routine: RoutineId, inputs: Inputs) {
        self.shared.routine_inputs[routine] = inputs;
        let globals = self.shared.globals;
        self.text("\nfn ");
        self.word(self.shared.routines[routine]);
        self.text("(");
        // Those that a pass adds come last, and have no name.
        let mut names = globals.program.routines.get(routine).into_iter().flat_map(|it| &it.parameters);
        for (value, inst) in self.function.iter().filter(|(_, inst)| inst.opcode() == Opcode::Parameter) {
            self.next_item();
            let name = names.next().map(|(name, _)| name.as_str());
            let name = name.or_else(|| Some(globals.name(inst.name?)));
            self.slots[value].name = name.map(|name| self.shared.namer.claim_local(name));
            self.name(value);
            put!(self.out, ": ", self.shared.library.type_name(inst.ty));
        }
        let results = &globals.routines[routine].results[..];
        for (position, &ty) in results.iter().enumerate().filter(|_| results.len() > 1) {
            self.next_item();
            self.result_pointer(position);
            put!(self.out, ": ptr<function, ", self.shared.library.type_name(ty), ">");
        }
        for input in self.shared.routine_inputs[routine].iter() {
            self.next_item();
            put!(self.out, input.name, input.ty);
        }
        match *results {
            [ty] => put!(self.out, ") -> ", self.shared.library.type_name(ty), " {\n"),
            _ => self.text(") {\n"),
        }
    }

    /// WGSL asks for a `return` even after a loop that only a `return` leaves.
    pub fn routine_end(&mut self, routine: RoutineId) {
        if let [ty] = self.shared.globals.routines[routine].results[..]
            && seems_to_reach_its_end(self.function)
        {
            self.start_line("return ");
            self.literal(ty, 0);
            self.text(";\n");
        }
    }

    /// The call, which also gives the `Receive`s after it their values.
    pub fn call_routine(&mut self, call: Value, routine: RoutineId) {
        let (function, callee) = (self.function, &self.shared.globals.routines[routine]);
        let after = (call.index()..function.insts().len()).map(Value::new);
        let receives = after.filter(|&value| function[value].opcode() == Opcode::Receive);
        let results = Vec::from_iter(receives.take(callee.results.len()));
        match results[..] {
            [result] if self.slots[result].uses > 0 => self.declare("let ", result),
            [] | [_] => self.indent(),
            _ => {
                for &result in &results {
                    self.claim(result);
                    self.start_line("var ");
                    self.name(result);
                    put!(self.out, ": ", self.shared.library.type_name(function[result].ty), ";\n");
                }
                self.indent();
            }
        }
        // A routine of the math library is exact whoever calls it.
        let crossing = |ty: Type| if callee.math.is_some() { ty } else { Type::U32 };
        let given =
            results.first().filter(|&&it| self.slots[it].uses > 0).map_or(Type::U32, |&it| function[it].ty);
        self.bridged(crossing(given), "from_bits", |body| {
            body.word(body.shared.routines[routine]);
            body.text("(");
            for argument in body.passed(call, callee.parameters.len()) {
                body.next_item();
                // A bare `a < b, c > d` would be read as a template list.
                let ty = function[argument].ty;
                let place = if ty.lane() == Type::BOOL { Level::Sum } else { Level::Any };
                body.bridged(crossing(ty), "bits", |body| body.operand(argument, place));
            }
            for &result in results.iter().filter(|_| results.len() > 1) {
                body.next_item();
                body.text("&");
                body.name(result);
            }
            for input in body.shared.routine_inputs[routine].iter() {
                body.next_item();
                body.text(input.name);
            }
            body.text(")");
        });
        self.text(";\n");
    }

    pub fn leave(&mut self, at: Value) {
        let count = self.function.routine.map_or(0, |it| self.shared.globals.routines[it].results.len());
        let results = self.passed(at, count);
        if let [result] = results[..] {
            self.start_line("return ");
            self.operand(result, Level::Any);
            return self.text(";\n");
        }
        for (position, result) in results.into_iter().enumerate() {
            self.start_line("*");
            self.result_pointer(position);
            self.text(" = ");
            self.operand(result, Level::Any);
            self.text(";\n");
        }
        if self.function.routine.is_none() || at + 1 != self.function.end() {
            self.start_line("return;\n");
        }
    }

    /// The values of the last `count` `Pass`es before an instruction.
    fn passed(&self, at: Value, count: usize) -> Vec<Value> {
        let passes = self.function.insts()[..at].iter().rev().filter(|inst| inst.opcode() == Opcode::Pass);
        let mut values = Vec::from_iter(passes.take(count).map(|pass| pass.operand(0)));
        values.reverse();
        values
    }

    fn result_pointer(&mut self, position: usize) {
        self.text("_result");
        push_decimal(&mut self.out, position);
    }

    /// Starts an item of a list in brackets.
    fn next_item(&mut self) {
        if !self.out.ends_with('(') {
            self.text(", ");
        }
    }
}

/// As WGSL judges it, for which every loop may end.
fn seems_to_reach_its_end(function: &Function) -> bool {
    // For each open block, whether there is a way past it that is not through its current arm.
    let (mut is_reached, mut ways_past) = (true, Vec::new());
    for inst in function.insts() {
        match (inst.has(Effects::CLOSES), inst.has(Effects::OPENS)) {
            (false, false) => is_reached &= !inst.has(Effects::JUMPS),
            (false, true) => ways_past.push(is_reached),
            (true, true) => {
                ways_past.last_mut().into_iter().for_each(|it| std::mem::swap(it, &mut is_reached))
            }
            (true, false) => is_reached |= ways_past.pop() == Some(true),
        }
    }
    is_reached
}
