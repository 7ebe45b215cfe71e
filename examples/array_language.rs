//! A front end for formulas over `f32` arrays of one length. A name with one value is a scalar.
//!
//! ```text
//! cargo run --example array_language -- "a * x + sum(x)" a=2 x=1,2,3
//! ```

use std::error::Error;
use std::process::ExitCode;

use twinlane::prelude::*;

type Input<'a> = (&'a str, Vec<f32>);
type Operator = (char, fn(Expr, Expr) -> Expr);

/// From the loosest to the tightest.
const OPERATORS: [[Operator; 2]; 2] =
    [[('+', Expr::add), ('-', Expr::sub)], [('*', Expr::mul), ('/', Expr::div)]];
/// The parser recurses, so this bounds its stack.
const LONGEST_FORMULA: usize = 500;

/// A recursive-descent parser. Each part of a formula becomes the expression for one element.
struct Parser<'a> {
    formula: &'a str,
    rest: &'a str,
    inputs: &'a [Input<'a>],
    /// The terms of the sums so far. Each needs a pass over the arrays before what uses it.
    sums: Vec<Expr>,
}

impl Parser<'_> {
    fn fail<T>(&self, at: &str, message: &str) -> Result<T, String> {
        let column = self.formula.chars().count() - at.chars().count();
        Err(format!("{message}\n  {}\n  {:column$}^", self.formula, ""))
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expression(&mut self, level: usize) -> Result<Expr, String> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.expression(level + 1)?;
        while let Some((_, apply)) = operators.iter().find(|(symbol, _)| self.eat(*symbol)) {
            left = apply(left, self.expression(level + 1)?);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr, String> {
        if self.eat('-') {
            return Ok(-self.operand()?);
        }
        let at = self.rest;
        let (word, rest) =
            at.split_at(at.find(|c: char| !c.is_alphanumeric() && c != '.').unwrap_or(at.len()));
        self.rest = rest.trim_start();
        if self.eat('(') {
            return self.call(at, word);
        }
        match (self.inputs.iter().find(|(name, _)| *name == word), word.parse()) {
            (Some((_, values)), _) if values.len() == 1 => Ok(Expr::var(word)),
            (Some(_), _) => Ok(Expr::load(word, Expr::gid_x())),
            (None, Ok(number)) => Ok(Expr::f32(number)),
            _ if word.is_empty() => self.fail(at, "expected a number, a name or `(`"),
            _ => self.fail(at, &format!("`{word}` has no value; give it one, as in `{word}=1,2,3`")),
        }
    }

    fn call(&mut self, at: &str, function: &str) -> Result<Expr, String> {
        let argument = self.expression(0)?;
        match function {
            _ if !self.eat(')') => self.fail(self.rest, "expected an operator or `)`"),
            "" => Ok(argument),
            "abs" => Ok(Expr::abs(argument)),
            "sqrt" => Ok(Expr::sqrt(argument)),
            "sum" => {
                self.sums.push(argument);
                Ok(Expr::load("(sums)", Expr::u32(self.sums.len() as u32 - 1)))
            }
            _ => self.fail(at, &format!("`{function}` is no function; there are `abs`, `sqrt` and `sum`")),
        }
    }
}

/// One kernel for the whole formula. The names of its own buffers are none that a formula can have.
fn translate(formula: &str, inputs: &[Input<'_>]) -> Result<Program, String> {
    if formula.len() > LONGEST_FORMULA {
        return Err(format!("a formula may have {LONGEST_FORMULA} bytes at most"));
    }
    let mut parser = Parser { formula, rest: formula.trim_start(), inputs, sums: Vec::new() };
    let element = parser.expression(0)?;
    if !parser.rest.is_empty() {
        return parser.fail(parser.rest, "expected an operator");
    }
    let (scalars, arrays): (Vec<_>, Vec<_>) = inputs.iter().partition(|(_, values)| values.len() == 1);
    if let Some((name, _)) = arrays.iter().find(|(_, values)| values.len() != arrays[0].1.len()) {
        return Err(format!("`{}` and `{name}` differ in length", arrays[0].0));
    }
    let length = arrays.first().map_or(Expr::u32(1), |(name, _)| Expr::len(*name));
    let mut buffers = vec![
        BufferDecl::output("(result)", 0, DataType::F32).with_length(length.clone()),
        BufferDecl::output("(sums)", 1, DataType::F32).with_count(parser.sums.len() as u32),
    ];
    buffers.extend(
        (2..).zip(arrays).map(|(binding, (name, _))| BufferDecl::read(*name, binding, DataType::F32)),
    );

    let mut body = Vec::new();
    for (sum, term) in (0..).zip(parser.sums) {
        let add = Node::atomic(Expr::atomic_add("(sums)", Expr::u32(sum), term));
        body.extend([
            Node::if_then(Expr::lt(Expr::gid_x(), length.clone()), vec![add]),
            Node::grid_barrier(),
        ]);
    }
    body.push(Node::store("(result)", Expr::gid_x(), element));
    let program = Program::wrapped(buffers, [64, 1, 1], body).with_name("formula").with_threads(length);
    Ok(scalars.iter().fold(program, |program, (name, _)| program.with_param(*name, DataType::F32)))
}

fn input(argument: &str) -> Result<Input<'_>, String> {
    let parts = argument.split_once('=').filter(|(name, _)| name.starts_with(char::is_alphabetic));
    let parsed = parts.and_then(|(name, list)| {
        Some((name, list.split(',').map(|item| item.parse().ok()).collect::<Option<_>>()?))
    });
    parsed.ok_or_else(|| format!("`{argument}` does not look like `x=1,2,3`"))
}

fn evaluate(backend: &dyn Backend, arguments: &[&str]) -> Result<Vec<f32>, Box<dyn Error>> {
    let (formula, inputs) =
        arguments.split_first().ok_or("give a formula and its inputs: \"2 * x\" x=1,2,3")?;
    let inputs: Vec<Input<'_>> = inputs.iter().copied().map(input).collect::<Result<_, _>>()?;
    let program = translate(formula, &inputs)?;
    let (mut config, mut arrays) = (DispatchConfig::default(), Vec::<&dyn twinlane::Elements>::new());
    for (name, values) in &inputs {
        match values[..] {
            [scalar] => config = config.with_param(*name, scalar),
            _ => arrays.push(values),
        }
    }
    Ok(backend.dispatch_typed(&program, &arrays, &config)?.get("(result)")?)
}

fn main() -> ExitCode {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|text| text.to_string_lossy().into()).collect();
    let result = evaluate(&*best_backend(), &Vec::from_iter(arguments.iter().map(String::as_str)));
    match &result {
        Ok(values) => println!("{values:?}"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::from(u8::from(result.is_err()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(arguments: &[&str]) -> Result<Vec<f32>, String> {
        evaluate(&ReferenceBackend::default(), arguments).map_err(|error| error.to_string())
    }

    #[test]
    fn formulas_give_their_values() {
        assert_eq!(run(&["a * x + sum(x)", "a=2", "x=1,2,3"]).unwrap(), [8.0, 10.0, 12.0]);
        assert_eq!(run(&["10 - 4 - 2 * -(1 + 0.5) / 3"]).unwrap(), [7.0]);
        let deviation = "sqrt(sum((x - sum(x) / sum(1)) * (x - sum(x) / sum(1))) / sum(1))";
        assert_eq!(run(&[deviation, "x=2,4,4,4,5,5,7,9"]).unwrap(), [2.0; 8]);
        let ones = format!("x=-1{}", ",-1".repeat(199));
        assert_eq!(run(&["sum(abs(x))", &ones]).unwrap(), [200.0; 200]);
    }

    #[test]
    fn errors_say_what_and_where() {
        for (arguments, message) in [
            (&["1 + z"][..], "`z` has no value; give it one, as in `z=1,2,3`\n  1 + z\n      ^"),
            (&["2 * (3"], "expected an operator or `)`\n  2 * (3\n        ^"),
            (&["2 3"], "expected an operator\n  2 3\n    ^"),
            (&["2 +"], "expected a number, a name or `(`\n  2 +\n     ^"),
            (&["cos(1)"], "`cos` is no function; there are `abs`, `sqrt` and `sum`\n  cos(1)\n  ^"),
            (&["x + y", "x=1,2", "y=1,2,3"], "`x` and `y` differ in length"),
            (&["x", "x=1,,2"], "`x=1,,2` does not look like `x=1,2,3`"),
            (&[&"(".repeat(501)], "a formula may have 500 bytes at most"),
        ] {
            assert_eq!(run(arguments).unwrap_err(), message);
        }
    }
}
