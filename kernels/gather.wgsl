@group(0) @binding(0) var<storage> src: array<u32>;
@group(0) @binding(1) var<storage> index: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(256)
fn gather(@builtin(global_invocation_id) gid: vec3u) {
    if gid.x < arrayLength(&index) { out[gid.x] = src[index[gid.x]]; }
}
