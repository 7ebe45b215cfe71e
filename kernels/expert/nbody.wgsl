// nbody.cu, for WGSL.
struct Params { count: u32, softening: f32 }

@group(0) @binding(0) var<storage> bodies: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> pulls: array<vec4f>;
@group(0) @binding(2) var<uniform> params: Params;
var<workgroup> tile: array<vec4f, 256>;

fn add_pull(pull: vec3f, own: vec3f, other: vec4f, softening: f32) -> vec3f {
    let d = other.xyz - own;
    let inverse = inverseSqrt(fma(d.z, d.z, fma(d.y, d.y, fma(d.x, d.x, softening))));
    return fma(d, vec3f(other.w * inverse * (inverse * inverse)), pull);
}

fn add_four(pull: vec3f, own: vec3f, j: u32, softening: f32) -> vec3f {
    let half = add_pull(add_pull(pull, own, tile[j], softening), own, tile[j + 1], softening);
    return add_pull(add_pull(half, own, tile[j + 2], softening), own, tile[j + 3], softening);
}

@compute @workgroup_size(256)
fn nbody(@builtin(global_invocation_id) gid: vec3u, @builtin(local_invocation_index) t: u32) {
    let own = bodies[gid.x].xyz;
    let count = params.count;
    let softening = params.softening;
    var pull = vec3f();
    for (var base = 0u; base < count; base += 256) {
        tile[t] = bodies[base + t];
        workgroupBarrier();
        for (var j = 0u; j < 256; j += 32) {
            pull = add_four(pull, own, j, softening);
            pull = add_four(pull, own, j + 4, softening);
            pull = add_four(pull, own, j + 8, softening);
            pull = add_four(pull, own, j + 12, softening);
            pull = add_four(pull, own, j + 16, softening);
            pull = add_four(pull, own, j + 20, softening);
            pull = add_four(pull, own, j + 24, softening);
            pull = add_four(pull, own, j + 28, softening);
        }
        workgroupBarrier();
    }
    pulls[gid.x] = vec4f(pull, 0);
}
