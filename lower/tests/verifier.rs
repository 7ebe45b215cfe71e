//! The verifier of modules refuses what a faulty pass might leave.

use twinlane_ir::internal::{ArrayId, Effects, Op, RoutineId, Type, verify};
use twinlane_lower::module::{Bits, Function, Guarding, Inst, Opcode, Value, Verb};
use twinlane_lower::{Neutral, Options, PassSet, lower};

const KERNEL: &str = "kernel k(a: read u32[], out: read_write u32[], scale: f32) workgroup(64) {
    var sum = u32(scale);
    for i in 0..len(a) {
        if a[i] > 7 {
            sum += a[i] * 3;
        }
    }
    out[gid.x] = sum;
}";

/// The rule that the kernel breaks once `damage` has changed the last instruction that `is_wanted`.
fn broken_rule(is_wanted: fn(Opcode) -> bool, damage: impl FnOnce(&mut Inst, &Function)) -> &'static str {
    broken_rule_of(KERNEL, 0, is_wanted, damage)
}

/// The same for one function of any kernel.
fn broken_rule_of(
    kernel: &str,
    function: usize,
    is_wanted: fn(Opcode) -> bool,
    damage: impl FnOnce(&mut Inst, &Function),
) -> &'static str {
    let (program, options) = (verify(&kernel.parse().unwrap()).unwrap(), Options::default());
    let mut module = lower(&program, &Neutral(PassSet::TIDYING), &options).unwrap();
    module.verify().unwrap();
    let sound = module.functions[function].clone();
    damage(&mut module.functions[function].insts_mut()[last(&sound, is_wanted)], &sound);
    module.verify().unwrap_err().rule
}

fn last(function: &Function, is_wanted: fn(Opcode) -> bool) -> Value {
    function.insts().rposition(|inst| is_wanted(inst.opcode())).unwrap()
}

fn is_product(opcode: Opcode) -> bool {
    opcode == Opcode::Apply(Op::Mul, Type::U32)
}

fn is_store(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Access(Verb::Store, _))
}

#[test]
fn wrong_types_are_refused() {
    let operands = "operands have the types that the opcode takes";
    let scale = |function: &Function| function.insts().position(|inst| inst.ty == Type::F32).unwrap();
    assert_eq!(broken_rule(is_product, |inst, function| inst.set_operand(1, scale(function))), operands);
    assert_eq!(broken_rule(is_store, |inst, function| inst.set_operand(0, scale(function))), operands);
    assert_eq!(broken_rule(is_store, |inst, _| inst.set_operand(2, inst.operand(0))), operands);
    assert_eq!(
        broken_rule(is_product, |inst, _| inst.set_opcode(Opcode::Apply(Op::Not, Type::U32))),
        operands
    );
    assert_eq!(
        broken_rule(is_product, |inst, _| inst.ty = Type::I32),
        "a value has the type that its opcode gives"
    );
    let power = Opcode::Apply(Op::Pow, Type::U32);
    assert_eq!(broken_rule(is_product, |inst, _| inst.set_opcode(power)), "an operation takes its type");
    let wide = Opcode::Constant(Bits(1 << 32));
    assert_eq!(
        broken_rule(|it| matches!(it, Opcode::Constant(_)), |inst, _| inst.set_opcode(wide)),
        "a constant fits its type"
    );
    assert_eq!(
        broken_rule(|it| matches!(it, Opcode::Phi(_)), |inst, _| inst.ty = Type::F32),
        "a join has one type"
    );
}

#[test]
fn wrong_structure_is_refused() {
    let in_scope = "operands are values in scope";
    assert_eq!(
        broken_rule(is_store, |inst, function| inst.set_operand(1, last(function, is_product))),
        in_scope
    );
    assert_eq!(broken_rule(is_product, |inst, function| inst.set_operand(1, function.end())), in_scope);
    assert_eq!(
        broken_rule(is_product, |inst, function| inst.set_operand(1, last(function, |it| it == Opcode::If))),
        in_scope
    );
    let replaced =
        |is_wanted, opcode| broken_rule(is_wanted, |inst, _| *inst = Inst::new(opcode, Type::BOOL, &[]));
    assert_eq!(replaced(|it| it == Opcode::End, Opcode::Constant(Bits(0))), "each block is closed");
    assert_eq!(replaced(|it| it == Opcode::End, Opcode::Else), "`else` ends an `if`");
    assert_eq!(replaced(is_store, Opcode::End), "only an open block ends");
    assert_eq!(replaced(is_store, Opcode::Barrier), "a function has its instructions' effects");
}

#[test]
fn a_masked_store_is_refused() {
    let mask = |inst: &mut Inst, _: &Function| inst.access_mut().unwrap().guarding = Some(Guarding::Masked);
    assert_eq!(broken_rule(is_store, mask), "no store is masked");
}

#[test]
fn a_store_to_a_read_buffer_is_refused() {
    let to_input = |inst: &mut Inst, _: &Function| inst.access_mut().unwrap().array = ArrayId::new(0);
    assert_eq!(broken_rule(is_store, to_input), "a `read` buffer or a table is not written");
}

#[test]
fn broken_calls_are_refused() {
    let weight = " + 0".repeat(400);
    let kernel = format!(
        "fn large(x: u32) -> u32 {{ return x * x{weight}; }}
        kernel k(out: read_write u32[]) workgroup(64) {{ out[gid.x] = large(gid.x); }}"
    );
    let replaced = |function, is_wanted, opcode| {
        broken_rule_of(&kernel, function, is_wanted, |inst, _| *inst = Inst::new(opcode, inst.ty, &[]))
    };
    let (zero, is_call) = (Opcode::Constant(Bits(0)), |it| matches!(it, Opcode::CallRoutine(..)));
    assert_eq!(replaced(0, |it| it == Opcode::Pass, zero), "a call passes each parameter");
    assert_eq!(replaced(0, |it| it == Opcode::Receive, zero), "each result is received just after its call");
    assert_eq!(replaced(0, is_call, zero), "each result is received just after its call");
    assert_eq!(replaced(0, is_call, Opcode::Parameter), "parameters stand at the start of a routine");
    assert_eq!(replaced(1, |it| it == Opcode::Pass, zero), "a return passes each result");
    assert_eq!(
        replaced(1, |it| it == Opcode::Return, zero),
        "values are passed just before a call or a return"
    );
    let itself = Opcode::CallRoutine(Effects::empty(), RoutineId::new(0));
    assert_eq!(replaced(1, |it| it == Opcode::Return, itself), "a routine comes before those that call it");
}
