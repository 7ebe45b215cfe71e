// rmsnorm.cu, for WGSL, with subgroups of any size.
@group(0) @binding(0) var<storage> x: array<vec4f>;
@group(0) @binding(1) var<storage> weight: array<vec4f, 1024>;
@group(0) @binding(2) var<storage, read_write> y: array<vec4f>;
@group(0) @binding(3) var<uniform> epsilon: f32;
var<workgroup> partial: array<f32, 64>;

fn add_squares(sum: f32, v: vec4f) -> f32 {
    return fma(v.w, v.w, fma(v.z, v.z, fma(v.y, v.y, fma(v.x, v.x, sum))));
}

@compute @workgroup_size(256)
fn rmsnorm(
    @builtin(workgroup_id) wid: vec3u,
    @builtin(local_invocation_index) t: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) size: u32,
) {
    let first = wid.x * 1024 + t;
    let a = x[first];
    let b = x[first + 256];
    let c = x[first + 512];
    let d = x[first + 768];
    let squares = subgroupAdd(add_squares(add_squares(add_squares(add_squares(0, a), b), c), d));
    if lane == 0 { partial[subgroup] = squares; }
    workgroupBarrier();
    var share = 0.0;
    for (var i = lane; i < 256 / size; i += size) {
        share += partial[i];
    }
    let total = subgroupAdd(share);
    let scale = inverseSqrt(fma(total, 1.0 / 4096, epsilon));
    y[first] = a * scale * weight[t];
    y[first + 256] = b * scale * weight[t + 256];
    y[first + 512] = c * scale * weight[t + 512];
    y[first + 768] = d * scale * weight[t + 768];
}
