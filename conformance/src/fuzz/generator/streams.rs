//! Aims at coarsening: light kernels that go element by element over some hundreds of them.

use twinlane::ir::internal::{Space, Type};

use super::array::{Array, Role};
use super::local::{Kind, Traits};
use super::state::Generator;

impl Generator {
    pub(super) fn light_phase(&mut self) {
        self.start_trace();
        for at in 0..self.arrays.len() {
            if self.arrays[at].space == Space::WriteBuffer {
                self.arrays[at].role = self.writing_role(&self.arrays[at]);
            }
        }
        let (gid, bound) = (self.builtin("gid.x"), self.launch_bound());
        let ordered = |comparison: &str, mirrored: &str| match self.dice.below(8) {
            0 => format!("{gid} {} {bound}", self.comparison()),
            1 | 2 => format!("{bound} {mirrored} {gid}"),
            _ => format!("{gid} {comparison} {bound}"),
        };
        match self.dice.below(3) {
            0 => {
                self.line(format!("if {} {{", ordered("<", ">")));
                self.scope(Self::element_work, |_| {});
                self.line("}");
            }
            1 => {
                // Then an invocation may return although a later one of its thread goes on.
                let chance = format!(" && {}", self.noise(Type::BOOL, self.anywhere()));
                let chance = self.dice.pick(&["", &chance]);
                self.line(format!("if {}{chance} {{ return; }}", ordered(">=", "<=")));
                self.element_work();
            }
            _ => self.element_work(),
        }
        self.write_trace();
    }

    fn element_work(&mut self) {
        let (gid, locals) = (self.builtin("gid.x"), self.locals.len());
        for array in self.arrays.clone() {
            match array.role {
                _ if self.dice.one_in(4) => {}
                Role::Frozen => {
                    let index = if self.is_open(&array) { self.nudged(&gid) } else { gid.clone() };
                    self.observe(array.element.value_type(), &format!("{}[{index}]", array.name));
                }
                _ => self.read(&array),
            }
        }
        if self.dice.one_in(2) {
            let id = self.dice.pick(&["lid.x", "wid.x", "num_workgroups.x"]);
            self.observe(Type::U32, &self.builtin(id));
        }
        if self.dice.one_in(6) {
            let counter = self.declare(Type::U32, Traits::default(), Kind::Protected);
            self.line(format!("for {counter} in 0..{} {{", self.dice.between(1, 3)));
            self.lean_loop_body(|this| this.observe(Type::U32, &counter));
            self.locals.pop();
        }
        self.statements(self.budget);
        let written: Vec<Array> = self.arrays.iter().filter(|array| array.is_writable()).cloned().collect();
        written.iter().for_each(|array| self.write(array));
        // A second store or a load shows whether the first kept its place. Past a branch, no load is forwarded.
        if let Some(array) = self.dice.among(&written).filter(|_| !self.dice.one_in(4)) {
            let stores = self.dice.one_in(2);
            self.line(format!("if {} {{", self.noise(Type::BOOL, self.anywhere())));
            self.scope(|this| if stores { this.write(array) } else { this.observe(Type::U32, "1") }, |_| {});
            self.line("}");
            if !stores {
                self.read(array);
            }
        }
        self.observe_since(locals, self.arrays.len());
    }
}
