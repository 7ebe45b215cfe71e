//! What programs from `Program::build` compute, on the reference.

use twinlane_ir::{Array, Builder, Function, Program, Reader, Val, Var};
use twinlane_runtime::{Backend, BackendExt};

use crate::{Random, bytes, parse, plain, reference};

fn queue_delta(k: &Builder) {
    let (queue, queue_len) = (k.read::<u32>("queue"), k.read::<u32>("queue_len").with_count(1));
    let [offsets, targets, kinds] = ["offsets", "targets", "kinds"].map(|name| k.read::<u32>(name));
    let [seen, next] = ["seen", "next"].map(|name| k.read_write::<u32>(name));
    let next_len = k.read_write::<u32>("next_len").with_count(1);
    let allow = k.param::<u32>("allow");
    k.threads(queue.len());
    k.region("graph::queue_delta", || {
        k.if_then(k.gid_x().lt(queue_len.load(0).min(queue.len())), || {
            let node = queue.load(k.gid_x()).named("node");
            k.loop_for(offsets.load(node), offsets.load(node + 1), |e| {
                k.if_then((kinds.load(e.named("e")) & allow).ne(0), || {
                    let to = targets.load(e).named("to");
                    let bit = (1 << (to & 31)).named("bit");
                    k.if_then((seen.atomic_or(to >> 5, bit) & bit).eq(0), || {
                        next.store(next_len.atomic_add(0, 1), to);
                    });
                });
            });
        });
    });
}

fn matmul(k: &Builder) {
    let (a, b, n) = (k.read::<f32>("a"), k.read::<f32>("b"), k.param::<u32>("n"));
    let c = k.output::<f32>("c", n * n);
    k.threads_3d(n, n, 1);
    let (tile_a, tile_b) = (k.shared::<f32>(256), k.shared::<f32>(256));
    let (x, y, row, column) = (k.lid_x(), k.lid_y(), k.gid_y(), k.gid_x());
    let sum = k.var(0.0);
    k.loop_for_step(0, n, 16, |base| {
        tile_a.store(y * 16 + x, a.load(row * n + base + x));
        tile_b.store(y * 16 + x, b.load((base + y) * n + column));
        k.barrier();
        k.loop_for(0, 16, |i| sum.set(tile_a.load(y * 16 + i).fma(tile_b.load(i * 16 + x), sum.get())));
        k.barrier();
    });
    c.store(row * n + column, sum.get());
}

fn kernel_file(text: &str) -> Program {
    parse(text.split("\ntest ").next().unwrap())
}

#[test]
fn queue_delta_is_the_same_as_its_text() {
    let built = Program::build("queue_delta", [256, 1, 1], queue_delta);
    assert_eq!(built, kernel_file(include_str!("../../../kernels/queue_delta.lane")));
    let inputs: [&[u32]; 8] =
        [&[0, 2], &[2], &[0, 2, 2, 5, 5, 5, 5], &[1, 3, 3, 4, 5], &[1, 1, 1, 2, 1], &[5], &[0; 3], &[0]];
    let config = plain().with_param("allow", 1u32);
    let results = reference().dispatch(&built, &inputs.map(bytes), &config).unwrap();
    assert_eq!(results, [bytes(&[47]), bytes(&[1, 3, 5]), bytes(&[3])]);
}

#[test]
fn matmul_gives_what_its_text_gives() {
    let mut random = Random(1);
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..1024).map(|_| random.below(1000) as f32 / 7.0)));
    let product = |program: &Program| {
        let results = reference().dispatch_typed(program, &[&a, &b], &plain().with_param("n", 32u32));
        results.unwrap().get::<f32>("c").unwrap()
    };
    let built = product(&Program::build("matmul", [16, 16, 1], matmul));
    assert_eq!(built, product(&kernel_file(include_str!("../../../kernels/matmul.lane"))));
    assert_eq!(built[33], (0..32).fold(0.0, |sum, i| a[32 + i].mul_add(b[i * 32 + 1], sum)));
}

#[test]
fn a_u32_literal_is_a_u32_wherever_it_stands() {
    let program = Program::build("k", [1, 1, 1], |k| {
        let (out, one) = (k.output::<i64>("out", 5), k.constant(1u32));
        out.store(0, (one << 33).cast());
        out.store(1, (-one).cast());
        out.store(2, k.constant(u32::MAX).cast::<i32>().cast());
        out.store(3, (one / 2).cast::<f32>().cast());
        out.store(4, k.constant(2.0f32.to_bits()).bitcast::<f32>().cast());
    });
    let results = reference().dispatch_typed(&program, &[], &plain()).unwrap();
    assert_eq!(results.get::<i64>("out").unwrap(), [2, u32::MAX.into(), -1, 0, 2]);
}

/// The number of a value in a script.
type Slot = usize;

/// One line of a script, which both plain Rust and a builder can follow.
enum Line {
    Define(Slot, Value),
    Store(Slot, Slot),
    Set(usize, Slot),
    If(Slot, Vec<Line>, Vec<Line>),
    For(Slot, Slot, Vec<Line>),
    While(Vec<Line>, Slot, Vec<Line>),
    Leave(Slot, Exit),
}

enum Value {
    Literal(u32),
    Mix(Slot, Slot),
    Get(usize),
    Load(Slot),
    AtomicAdd(Slot, Slot),
    /// `&&` if true, and `||` if false.
    Lazy(bool, Slot, Vec<Line>, Slot),
    Choice(Slot, [(Vec<Line>, Slot); 2]),
    /// These call the functions of [`LIBRARY`].
    Peek(Slot),
    ExchangeVariable(usize, Slot),
    ExchangeCell(Slot, Slot),
    MinusCell(Slot, Slot),
}

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Break,
    Continue,
}

const LIBRARY: &str = "
    fn peek(memory: read u32[], at: u32) -> u32 { return memory[at]; }
    fn exchange(place: var u32, new: u32) -> u32 { let old = place; place = new; return old; }
    fn minus(a: u32, b: u32) -> u32 { return a - b; }";

/// Few, so that accesses often meet.
const CELLS: u32 = 2;
/// The rounds of all `while` loops together.
const FUEL: u32 = 6;

struct Writer {
    random: Random,
    slots: usize,
}

impl Writer {
    /// Mostly a recent value, and mostly for the last time, since only a single use is inlined.
    fn operand(&mut self, visible: &mut Vec<Slot>) -> Slot {
        let at = visible.len().saturating_sub(1 + self.random.below(3) as usize);
        if at > 0 && self.random.below(5) > 0 { visible.remove(at) } else { visible[at] }
    }

    fn slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    /// Gives the lines, and a value that is visible at their end.
    fn block(&mut self, outer: &[Slot], depth: u32, in_loop: bool) -> (Vec<Line>, Slot) {
        let mut visible = outer.to_vec();
        let count = if depth == 0 { 30 } else { self.random.below(7) };
        let lines = (0..count).map(|_| self.line(&mut visible, depth + 1, in_loop)).collect();
        (lines, self.operand(&mut visible))
    }

    fn line(&mut self, seen: &mut Vec<Slot>, depth: u32, in_loop: bool) -> Line {
        let cell = self.random.below(CELLS) as usize;
        let value = match self.random.below(if depth < 3 { 29 } else { 22 }) {
            0..=3 => Value::Mix(self.operand(seen), self.operand(seen)),
            4..=5 => Value::Get(cell),
            6..=8 => Value::Load(self.operand(seen)),
            9..=11 => Value::AtomicAdd(self.operand(seen), self.operand(seen)),
            12..=13 => return Line::Store(self.operand(seen), self.operand(seen)),
            14..=15 => return Line::Set(cell, self.operand(seen)),
            16 if in_loop => return Line::Leave(self.operand(seen), [Exit::Break, Exit::Continue][cell]),
            16..=17 => Value::Literal(self.random.below(u32::MAX)),
            18 => Value::Peek(self.operand(seen)),
            19 => Value::ExchangeVariable(cell, self.operand(seen)),
            20 => Value::ExchangeCell(self.operand(seen), self.operand(seen)),
            21 => Value::MinusCell(self.operand(seen), self.operand(seen)),
            22..=23 => Value::Choice(self.operand(seen), [(); 2].map(|()| self.block(seen, depth, in_loop))),
            24..=25 => {
                let (left, (lines, right)) = (self.operand(seen), self.block(seen, depth, in_loop));
                Value::Lazy(cell == 0, left, lines, right)
            }
            26 => {
                let (condition, then) = (self.operand(seen), self.block(seen, depth, in_loop).0);
                return Line::If(condition, then, self.block(seen, depth, in_loop).0);
            }
            27 => {
                let (counter, end) = (self.slot(), self.operand(seen));
                return Line::For(counter, end, self.block(&[seen, &[counter][..]].concat(), depth, true).0);
            }
            _ => {
                let (test, condition) = self.block(seen, depth, false);
                return Line::While(test, condition, self.block(seen, depth, true).0);
            }
        };
        let slot = self.slot();
        seen.push(slot);
        Line::Define(slot, value)
    }
}

struct Model {
    values: Vec<u32>,
    memory: Vec<u32>,
    variables: Vec<u32>,
    fuel: u32,
}

impl Model {
    fn is_odd(&self, slot: Slot) -> bool {
        self.values[slot] % 2 == 1
    }

    fn cell(&mut self, slot: Slot) -> &mut u32 {
        &mut self.memory[(self.values[slot] % CELLS) as usize]
    }

    fn value(&mut self, value: &Value) -> Result<u32, Exit> {
        Ok(match *value {
            Value::Literal(number) => number,
            Value::Mix(a, b) => self.values[a].rotate_left(5).wrapping_sub(self.values[b]),
            Value::Get(variable) => self.variables[variable],
            Value::Load(at) | Value::Peek(at) => *self.cell(at),
            Value::ExchangeVariable(variable, new) => {
                std::mem::replace(&mut self.variables[variable], self.values[new])
            }
            Value::ExchangeCell(at, new) => {
                let new = self.values[new];
                std::mem::replace(self.cell(at), new)
            }
            Value::MinusCell(at, other) => self.cell(at).wrapping_sub(self.values[other]),
            Value::Choice(condition, ref arms) => {
                let (lines, result) = &arms[usize::from(!self.is_odd(condition))];
                self.run(lines).map(|()| self.values[*result])?
            }
            Value::AtomicAdd(at, amount) => {
                let sum = self.values[amount].wrapping_add(*self.cell(at));
                std::mem::replace(self.cell(at), sum)
            }
            Value::Lazy(is_and, left, ..) if self.is_odd(left) != is_and => (!is_and).into(),
            Value::Lazy(_, _, ref lines, right) => self.run(lines).map(|()| self.is_odd(right).into())?,
        })
    }

    fn run(&mut self, lines: &[Line]) -> Result<(), Exit> {
        for line in lines {
            match *line {
                Line::Define(slot, ref value) => self.values[slot] = self.value(value)?,
                Line::Store(at, value) => *self.cell(at) = self.values[value],
                Line::Set(variable, value) => self.variables[variable] ^= self.values[value],
                Line::If(condition, ref then, ref otherwise) => {
                    self.run(if self.is_odd(condition) { then } else { otherwise })?;
                }
                Line::For(counter, end, ref body) => {
                    for i in 0..self.values[end] % 4 {
                        self.values[counter] = i;
                        if self.run(body) == Err(Exit::Break) {
                            break;
                        }
                    }
                }
                Line::While(ref test, condition, ref body) => {
                    while self.run(test).map(|()| self.is_odd(condition) && self.fuel > 0)? {
                        self.fuel -= 1;
                        if self.run(body) == Err(Exit::Break) {
                            break;
                        }
                    }
                }
                Line::Leave(condition, exit) if self.is_odd(condition) => return Err(exit),
                Line::Leave(..) => {}
            }
        }
        Ok(())
    }
}

struct Follower<'k> {
    k: &'k Builder,
    library: &'k [Function],
    values: Vec<std::cell::Cell<Val<'k, u32>>>,
    memory: Array<'k, u32>,
    variables: Vec<Var<'k, u32>>,
    fuel: Var<'k, u32>,
}

impl<'k> Follower<'k> {
    fn get(&self, slot: Slot) -> Val<'k, u32> {
        self.values[slot].get()
    }

    fn is_odd(&self, slot: Slot) -> Val<'k, bool> {
        (self.get(slot) & 1).eq(1)
    }

    fn test(&self, lines: &[Line], result: Slot) -> Val<'k, bool> {
        self.run(lines);
        self.is_odd(result)
    }

    fn value(&self, value: &Value) -> Val<'k, u32> {
        let (k, [peek, exchange, minus]) = (self.k, self.library) else { panic!("it has three functions") };
        let cell = |at| self.memory.at(self.get(at) % CELLS);
        match *value {
            Value::Peek(at) => k.call::<u32>(peek, (self.memory, self.get(at) % CELLS)),
            Value::ExchangeVariable(variable, new) => {
                k.call::<u32>(exchange, (self.variables[variable], self.get(new)))
            }
            Value::ExchangeCell(at, new) => k.call::<u32>(exchange, (cell(at), self.get(new))),
            Value::MinusCell(at, other) => k.call::<u32>(minus, (cell(at), self.get(other))),
            Value::Choice(condition, [ref then, ref otherwise]) => {
                let arm = |(lines, result): &(Vec<Line>, Slot)| {
                    self.run(lines);
                    self.get(*result)
                };
                k.if_else(self.is_odd(condition), || arm(then), || arm(otherwise))
            }
            Value::Literal(number) => self.k.constant(number),
            Value::Mix(a, b) => self.get(a).rotl(5) - self.get(b),
            Value::Get(variable) => self.variables[variable].get(),
            Value::Load(at) => self.memory.load(self.get(at) % CELLS),
            Value::AtomicAdd(at, amount) => self.memory.atomic_add(self.get(at) % CELLS, self.get(amount)),
            Value::Lazy(is_and, left, ref lines, right) => {
                let (left, right) = (self.is_odd(left), || self.test(lines, right));
                if is_and { left.and(right) } else { left.or(right) }.cast()
            }
        }
    }

    fn run(&self, lines: &[Line]) {
        let k = self.k;
        for line in lines {
            match *line {
                Line::Define(slot, ref value) => self.values[slot].set(self.value(value)),
                Line::Store(at, value) => self.memory.store(self.get(at) % CELLS, self.get(value)),
                Line::Set(variable, value) => {
                    self.variables[variable].set(self.variables[variable].get() ^ self.get(value));
                }
                Line::If(condition, ref then, ref otherwise) => {
                    k.if_then_else(self.is_odd(condition), || self.run(then), || self.run(otherwise));
                }
                Line::For(counter, end, ref body) => k.loop_for(0, self.get(end) % 4, |i| {
                    self.values[counter].set(i);
                    self.run(body);
                }),
                Line::While(ref test, condition, ref body) => k.loop_while(
                    || self.test(test, condition) & self.fuel.get().gt(0),
                    || {
                        self.fuel.set(self.fuel.get() - 1);
                        self.run(body);
                    },
                ),
                Line::Leave(condition, Exit::Break) => k.if_then(self.is_odd(condition), || k.break_loop()),
                Line::Leave(condition, _) => k.if_then(self.is_odd(condition), || k.continue_loop()),
            }
        }
    }
}

#[test]
fn random_scripts_mean_what_they_do_in_rust() {
    let (backend, library) = (reference(), Reader::new().parse("library", LIBRARY).unwrap());
    for seed in 0..2000 {
        let mut writer = Writer { random: Random(seed), slots: 1 };
        let script = writer.block(&[0], 0, false).0;
        let [memory, variables] = [(); 2].map(|()| writer.random.words(CELLS as usize, u32::MAX));
        let program = Program::build("script", [1, 1, 1], |k| {
            let follower = Follower {
                k,
                library: library.functions(),
                values: vec![k.constant(7).into(); writer.slots],
                memory: k.read_write("memory"),
                variables: variables.iter().map(|&initial| k.var(initial)).collect(),
                fuel: k.var(FUEL),
            };
            k.threads(1);
            follower.run(&script);
            let out = k.output::<u32>("variables", CELLS);
            (0..).zip(&follower.variables).for_each(|(at, variable)| out.store(at, variable.get()));
        });
        assert_eq!(parse(&program.to_string()), program, "seed {seed}");
        let results = backend.dispatch_typed(&program, &[&memory], &plain()).unwrap();
        let found = ["memory", "variables"].map(|name| results.get::<u32>(name).unwrap());

        let mut model = Model { values: vec![7; writer.slots], memory, variables, fuel: FUEL };
        assert!(model.run(&script).is_ok());
        assert_eq!(found, [model.memory, model.variables], "seed {seed}\n{program}");
    }
}
