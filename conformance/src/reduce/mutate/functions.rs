//! Edits of functions and their calls.

use twinlane::ir::internal::Kind;
use twinlane::ir::{DataType, Passing};

use crate::reduce::outline::{Outline, Part};
use crate::reduce::search::Search;
use crate::reduce::subject::Subject;
use crate::reduce::write_out::{has_flow, write_out_statement};

/// Keeps the functions that are too large to inline so, however far they shrink.
pub(super) fn pad(search: &mut Search<'_>) {
    let program = search.best.outline.program();
    let large: Vec<bool> = program.functions().iter().map(|function| !function.is_small()).collect();
    search.attempt(|subject| {
        for entry in &mut subject.outline.entries {
            if let Part::Function { id, is_padded, .. } = &mut entry.part {
                *is_padded = large.get(*id) == Some(&true);
            }
        }
    });
}

/// Lets each function be inlined again, and then writes out the calls of one statement.
pub(super) fn dissolve(search: &mut Search<'_>) {
    search.each_position(|search, at| {
        matches!(search.best.outline.entries[at].part, Part::Function { is_padded: true, .. })
            && search.attempt(|subject| {
                if let Part::Function { is_padded, .. } = &mut subject.outline.entries[at].part {
                    *is_padded = false;
                }
            })
    });
    let mut outline = search.best.outline.clone();
    let _ = outline.find_types();
    for at in (0..outline.entries.len()).filter(|&at| has_flow(&outline, at)) {
        let mut operands = outline.entries[at + 1..].iter().take_while(|entry| entry.part.is_term());
        if operands.any(|entry| matches!(entry.part, Part::Call(..))) {
            let edit = |subject: &mut Subject| {
                subject.outline = outline.clone();
                write_out_statement(&mut subject.outline, at);
            };
            if search.attempt(edit) {
                return;
            }
        }
    }
}

/// Drops each function's result and parameters, or makes a parameter one of a plainer kind.
pub(super) fn simplify_headers(search: &mut Search<'_>) {
    search.each_position(|search, at| match search.best.outline.entries[at].part {
        Part::Function { result: Some(_), .. } => {
            search.attempt(|subject| drop_result(&mut subject.outline, at))
        }
        Part::FnParam { passing, .. } => {
            let plainer = if passing == Passing::Var { Passing::Value } else { Passing::Read };
            search.attempt(|subject| drop_param(&mut subject.outline, at))
                || matches!(passing, Passing::Var | Passing::ReadWrite)
                    && search.attempt(|subject| {
                        if let Part::FnParam { passing, .. } = &mut subject.outline.entries[at].part {
                            *passing = plainer;
                        }
                    })
        }
        _ => false,
    });
}

fn drop_result(outline: &mut Outline, function: usize) {
    if let Part::Function { result, .. } = &mut outline.entries[function].part {
        *result = None;
    }
    for at in outline.subtree(function).rev() {
        if matches!(outline.entries[at].part, Part::Statement(Kind::Return)) && outline.subtree(at).len() > 1
        {
            outline.replace(at + 1, &[]);
        }
    }
}

/// Also drops the argument of each call, and the type parameters if nothing is left that names one.
fn drop_param(outline: &mut Outline, param: usize) {
    let function = outline.root_of(param);
    let Part::Function { id, .. } = outline.entries[function].part else { return };
    outline.replace(param, &[]);
    let mut is_generic = false;
    for entry in &outline.entries[outline.subtree(function)] {
        entry.part.clone().substitute(|ty| {
            is_generic |= matches!(ty.lane(), DataType::Generic(_));
            ty
        });
    }
    if let Part::Function { generics, .. } = &mut outline.entries[function].part {
        generics.retain(|_| is_generic);
    }
    for at in (0..function).rev() {
        if matches!(outline.entries[at].part, Part::Call(callee, _) if callee == id) {
            outline.replace(outline.children(at)[param - function - 1], &[]);
        }
    }
}
