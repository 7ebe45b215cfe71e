//! NVRTC's PTX for the project's hand-written CUDA kernels, against plain Rust.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::{Compiled, random};

const BLOCK: [u32; 3] = [256, 1, 1];

fn covering(threads: usize) -> [u32; 3] {
    [threads.div_ceil(256) as u32, 1, 1]
}

fn words(seed: u64, count: usize, below: u64) -> Vec<u32> {
    random(seed).take(count).map(|x| (x % below) as u32).collect()
}

fn floats(seed: u64, count: usize) -> Vec<f32> {
    random(seed).take(count).map(|x| x as i32 as f32 / 1e9).collect()
}

/// The offsets and targets of a graph whose nodes have from 0 to 12 edges.
fn graph(nodes: usize) -> (Vec<u32>, Vec<u32>) {
    let mut offsets = vec![0];
    for degree in words(11, nodes, 13) {
        offsets.push(offsets[offsets.len() - 1] + degree);
    }
    let targets = words(12, offsets[nodes] as usize, nodes as u64);
    (offsets, targets)
}

fn edges(offsets: &[u32], node: usize) -> std::ops::Range<usize> {
    offsets[node] as usize..offsets[node + 1] as usize
}

fn add_one(k: &mut Compiled) {
    let mut input = words(1, 1003, 1 << 32);
    input[7] = u32::MAX;
    let arguments = [k.upload(&input), k.upload(&input), 1003];
    k.launch(covering(1003), BLOCK, &arguments);
    assert_eq!(
        k.download::<u32>(arguments[1], 1003),
        input.iter().map(|x| x.wrapping_add(1)).collect::<Vec<_>>()
    );
}

fn saxpy(k: &mut Compiled) {
    let (x, y) = (floats(1, 777), floats(2, 777));
    let arguments = [k.upload(&x), k.upload(&y), 1.7f32.to_bits().into(), 777];
    k.launch(covering(777), BLOCK, &arguments);
    let expected: Vec<_> = x.iter().zip(y).map(|(x, y)| x.mul_add(1.7, y)).collect();
    assert_eq!(k.download::<f32>(arguments[1], 777), expected);
}

fn hash_bucket(k: &mut Compiled) {
    let keys = words(1, 515, 1 << 32);
    let arguments = [k.upload(&keys), k.upload(&keys), 1009, 515];
    k.launch(covering(515), BLOCK, &arguments);
    let round = |h: u32, r: u32| {
        let h = h.wrapping_mul(0x9e37_79b1).wrapping_add(r).rotate_left(13);
        h ^ h >> 15
    };
    let expected: Vec<_> = keys.iter().map(|&key| (0..4).fold(key, round) / 7 % 1009).collect();
    assert_eq!(k.download::<u32>(arguments[1], 515), expected);
}

fn histogram(k: &mut Compiled) {
    let input = words(1, 10_007, 1 << 32);
    let arguments = [k.upload(&input), k.upload(&[0u32; 256]), 10_007];
    k.launch([3, 1, 1], BLOCK, &arguments);
    let expected: Vec<_> =
        (0..256).map(|bin| input.iter().filter(|x| *x % 256 == bin).count() as u32).collect();
    assert_eq!(k.download::<u32>(arguments[1], 256), expected);
}

fn reduce_sum(k: &mut Compiled) {
    let input = words(1, 2999, 1 << 32);
    let arguments = [k.upload(&input), k.upload(&[0u32]), 2999];
    k.launch(covering(2999), BLOCK, &arguments);
    assert_eq!(k.download::<u32>(arguments[1], 1), [input.into_iter().fold(0, u32::wrapping_add)]);
}

fn matmul(k: &mut Compiled) {
    let (n, a, b) = (80, floats(1, 6400), floats(2, 6400));
    let arguments = [k.upload(&a), k.upload(&b), k.upload(&a), n as u64];
    k.launch([5, 5, 1], [16, 16, 1], &arguments);
    let dot = |i: usize| (0..n).fold(0.0, |sum, j| a[i / n * n + j].mul_add(b[j * n + i % n], sum));
    assert_eq!(k.download::<f32>(arguments[2], n * n), (0..n * n).map(dot).collect::<Vec<_>>());
}

fn stencil(k: &mut Compiled) {
    let (w, h) = (67, 19);
    let (source, mut expected) = (floats(1, w * h), floats(2, w * h));
    let arguments = [k.upload(&source), k.upload(&expected), w as u64, h as u64];
    k.launch([3, 3, 1], [32, 8, 1], &arguments);
    for i in (1..h - 1).flat_map(|y| (1..w - 1).map(move |x| y * w + x)) {
        expected[i] = (source[i - 1] + source[i + 1] + source[i - w] + source[i + w] + source[i]) * 0.2;
    }
    assert_eq!(k.download::<f32>(arguments[1], w * h), expected);
}

fn spmv(k: &mut Compiled) {
    let (offsets, columns) = graph(601);
    let (values, x) = (floats(1, columns.len()), floats(2, 601));
    let arguments =
        [k.upload(&offsets), k.upload(&columns), k.upload(&values), k.upload(&x), k.upload(&x), 601];
    k.launch(covering(601), BLOCK, &arguments);
    let row = |row| edges(&offsets, row).fold(0.0, |sum, e| values[e].mul_add(x[columns[e] as usize], sum));
    assert_eq!(k.download::<f32>(arguments[4], 601), (0..601).map(row).collect::<Vec<_>>());
}

fn dominator_step(k: &mut Compiled) {
    let (nodes, width, entry) = (75, 3, 40);
    let ((offsets, preds), count) = (graph(nodes), nodes * width);
    let current: Vec<u32> = random(1).take(count).map(|x| (x | x >> 11 | x >> 32) as u32).collect();
    let buffers = [&offsets, &preds, &current, &current].map(|buffer| k.upload(buffer));
    k.launch(covering(count), BLOCK, &[&buffers[..], &[width as u64, entry as u64, count as u64]].concat());
    let mut expected = current.clone();
    for node in 0..nodes {
        for (e, word) in
            edges(&offsets, node).filter(|_| node != entry).flat_map(|e| (0..width).map(move |w| (e, w)))
        {
            expected[node * width + word] &= current[preds[e] as usize * width + word];
        }
        expected[node * width + node / 32] |= 1 << (node % 32);
    }
    assert_eq!(k.download::<u32>(buffers[3], count), expected);
}

fn queue_delta(k: &mut Compiled) {
    let (offsets, targets) = graph(2000);
    let (queue, kinds, seen) = (words(1, 333, 2000), words(2, targets.len(), 8), words(3, 63, 1 << 32));
    let buffers = [&queue, &vec![301], &offsets, &targets, &kinds, &seen, &vec![0; 2000], &vec![0]]
        .map(|b| k.upload(b));
    k.launch(covering(333), BLOCK, &[&buffers[..], &[5, 333, 2000]].concat());
    let followed =
        queue[..301].iter().flat_map(|&node| edges(&offsets, node as usize)).filter(|&e| kinds[e] & 5 != 0);
    let fresh: BTreeSet<u32> =
        followed.map(|e| targets[e]).filter(|to| seen[*to as usize / 32] >> (to % 32) & 1 == 0).collect();
    let mut next = k.download::<u32>(buffers[6], k.download::<u32>(buffers[7], 1)[0] as usize);
    next.sort();
    assert!(next.len() > 100 && next.iter().eq(&fresh));
    let mut now_seen = seen.clone();
    fresh.iter().for_each(|to| now_seen[*to as usize / 32] |= 1 << (to % 32));
    assert_eq!(k.download::<u32>(buffers[5], 63), now_seen);
}

fn gather(k: &mut Compiled) {
    let (src, index) = (words(1, 90, 1 << 32), words(2, 700, 90));
    let arguments = [k.upload(&src), k.upload(&index), k.upload(&index), 700];
    k.launch(covering(700), BLOCK, &arguments);
    let expected: Vec<u32> = index.iter().map(|&at| src[at as usize]).collect();
    assert_eq!(k.download::<u32>(arguments[2], 700), expected);
}

fn transpose(k: &mut Compiled) {
    let src = floats(1, 37 * 21);
    let arguments = [k.upload(&src), k.upload(&src), 37, 21];
    k.launch([3, 2, 1], [16, 16, 1], &arguments);
    let columns: Vec<f32> = (0..37).flat_map(|x| src[x..].iter().step_by(37).copied()).collect();
    assert_eq!(k.download::<f32>(arguments[1], src.len()), columns);
}

fn prefix_sum(k: &mut Compiled) {
    let input = words(1, 700, 1000);
    let arguments = [k.upload(&input), k.upload(&input), 700];
    k.launch(covering(700), BLOCK, &arguments);
    let sums: Vec<u32> = (0..700).map(|at| input[at / 256 * 256..=at].iter().sum()).collect();
    assert_eq!(k.download::<u32>(arguments[1], 700), sums);
}

fn convolve(k: &mut Compiled) {
    let (signal, taps) = (floats(1, 310), floats(2, 11));
    let arguments = [k.upload(&signal), k.upload(&taps), k.upload(&signal), 11, 300];
    k.launch(covering(300), BLOCK, &arguments);
    let dot = |window: &[f32]| taps.iter().zip(window).fold(0.0, |sum, (tap, x)| tap.mul_add(*x, sum));
    assert_eq!(k.download::<f32>(arguments[2], 300), signal.windows(11).map(dot).collect::<Vec<_>>());
}

fn binary_search(k: &mut Compiled) {
    let (mut sorted, keys) = (words(1, 99, 200), words(2, 300, 210));
    sorted.sort();
    let arguments = [k.upload(&sorted), k.upload(&keys), k.upload(&keys), 99, 300];
    k.launch(covering(300), BLOCK, &arguments);
    let below = |key| sorted.iter().filter(|&element| element < key).count() as u32;
    assert_eq!(k.download::<u32>(arguments[2], 300), keys.iter().map(below).collect::<Vec<_>>());
}

#[test]
fn every_kernel_gives_the_right_result() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../kernels");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let sources: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|ending| ending == "cu")).collect();
    assert!(!sources.is_empty());
    for path in sources {
        let (name, source) =
            (path.file_stem().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        let check = match name {
            "add_one" => add_one,
            "dominator_step" => dominator_step,
            "hash_bucket" => hash_bucket,
            "histogram" => histogram,
            "matmul" => matmul,
            "queue_delta" => queue_delta,
            "reduce_sum" => reduce_sum,
            "saxpy" => saxpy,
            "spmv" => spmv,
            "stencil" => stencil,
            "gather" => gather,
            "transpose" => transpose,
            "prefix_sum" => prefix_sum,
            "convolve" => convolve,
            "binary_search" => binary_search,
            _ => panic!("{name}.cu has no check here"),
        };
        for arch in ["compute_75", "compute_90"] {
            let Some(mut kernel) = Compiled::new(&source, name, arch, "") else { return };
            println!("{name} for {arch}");
            check(&mut kernel);
        }
    }
}
