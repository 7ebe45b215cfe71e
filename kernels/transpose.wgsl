@group(0) @binding(0) var<storage> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> dst: array<f32>;
@group(0) @binding(2) var<uniform> size: vec2u;
var<workgroup> tile: array<f32, 272>;

@compute @workgroup_size(16, 16)
fn transpose(@builtin(global_invocation_id) gid: vec3u, @builtin(local_invocation_id) lid: vec3u, @builtin(workgroup_id) wid: vec3u) {
    if gid.x < size.x && gid.y < size.y { tile[lid.y * 17u + lid.x] = src[gid.y * size.x + gid.x]; }
    workgroupBarrier();
    let x = wid.y * 16u + lid.x;
    let y = wid.x * 16u + lid.y;
    if x < size.y && y < size.x { dst[y * size.y + x] = tile[lid.x * 17u + lid.y]; }
}
