@group(0) @binding(0) var<storage> signal: array<f32>;
@group(0) @binding(1) var<storage> taps: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(256)
fn convolve(@builtin(global_invocation_id) gid: vec3u) {
    let i = gid.x;
    if i >= arrayLength(&out) { return; }
    var sum = 0.0f;
    let count = arrayLength(&taps);
    for (var k = 0u; k < count; k++) { sum = fma(taps[k], signal[i + k], sum); }
    out[i] = sum;
}
