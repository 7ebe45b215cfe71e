@group(0) @binding(0) var<storage> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
var<workgroup> sums: array<u32, 256>;

@compute @workgroup_size(256)
fn prefix_sum(@builtin(global_invocation_id) gid: vec3u, @builtin(local_invocation_index) t: u32) {
    let inside = gid.x < arrayLength(&input);
    var sum = 0u;
    if inside { sum = input[gid.x]; }
    for (var stride = 1u; stride < 256u; stride <<= 1u) {
        sums[t] = sum;
        workgroupBarrier();
        if t >= stride { sum += sums[t - stride]; }
        workgroupBarrier();
    }
    if inside { out[gid.x] = sum; }
}
