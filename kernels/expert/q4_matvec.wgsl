// q4_matvec.cu, for WGSL. On lavapipe, this sum through shared memory beats one by shuffles.
struct Params { rows: u32, columns: u32 }

@group(0) @binding(0) var<storage> w: array<vec4u>;
@group(0) @binding(1) var<storage> scales: array<f32>;
@group(0) @binding(2) var<storage> x: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;
@group(0) @binding(4) var<uniform> params: Params;
var<workgroup> partial: array<f32, 128>;

fn add_four(sum: f32, nibbles: vec4u, v: vec4f) -> f32 {
    let q = vec4f(vec4i(nibbles & vec4u(15))) - 8;
    return fma(q.w, v.w, fma(q.z, v.z, fma(q.y, v.y, fma(q.x, v.x, sum))));
}

fn add_word(sum: f32, word: u32, at: u32) -> f32 {
    let low = add_four(sum, vec4u(word) >> vec4u(0, 4, 8, 12), x[at]);
    return add_four(low, vec4u(word) >> vec4u(16, 20, 24, 28), x[at + 1]);
}

@compute @workgroup_size(128)
fn q4_matvec(@builtin(workgroup_id) wid: vec3u, @builtin(local_invocation_index) t: u32) {
    let row = wid.x * 4 + t / 32;
    let groups = params.columns / 32;
    let first = row * groups;
    var sum = 0.0;
    for (var group = t % 32; group < groups; group += 32) {
        let words = w[first + group];
        let at = group * 8;
        let dot = add_word(add_word(add_word(add_word(0, words.x, at), words.y, at + 2), words.z, at + 4), words.w, at + 6);
        sum = fma(dot, scales[first + group], sum);
    }
    partial[t] = sum;
    workgroupBarrier();
    if t < 4 {
        var total = 0.0;
        for (var i = 0u; i < 32; i++) {
            total += partial[t * 32 + i];
        }
        y[wid.x * 4 + t] = total;
    }
}
