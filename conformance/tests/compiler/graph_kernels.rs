//! The emitted text of the graph library's kernels.

use twinlane::graph::kernels::{self, GraphNames, QueueNames};
use twinlane::ir::Program;
use twinlane::{Dialect, Options, Target};

#[test]
fn a_kernel_takes_the_callers_names_and_has_a_labelled_region() {
    // Some are names that the kernels use within.
    let graph = GraphNames::new("node", "target", "a b", "slot");
    let (queue, next) = (QueueNames::new("entry", "gid"), QueueNames::new("rest", "first"));
    let all = [
        kernels::frontier_to_queue("len", &next),
        kernels::queue_to_set(&graph, &queue, "len"),
        kernels::expand_queue(&graph, &queue, "len", &next),
        kernels::expand_queue_wide(&graph, &queue, "len", &next),
        kernels::forward_step(&graph, "len", "old"),
        kernels::backward_step(&graph, "len", "old"),
        kernels::step_into(&graph, "len", "new", "old"),
        kernels::dominator_step(&graph, "len", "new", "old", "words"),
    ];
    for kernel in all {
        assert!(kernel.buffers.iter().any(|buffer| buffer.name() == "len"));
        assert_eq!(kernel.to_string().parse::<Program>().unwrap(), kernel);
        let compiled =
            twinlane::compile(&kernel, Target::Wgsl(Dialect::Standard), &Options::default()).unwrap();
        assert!(compiled.text().contains(&format!("graph::{}", kernel.name())), "{}", compiled.text());
    }
}
