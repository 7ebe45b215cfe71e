@group(0) @binding(0) var<storage> sorted: array<u32>;
@group(0) @binding(1) var<storage> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(256)
fn binary_search(@builtin(global_invocation_id) gid: vec3u) {
    if gid.x >= arrayLength(&keys) { return; }
    let key = keys[gid.x];
    var low = 0u;
    var high = arrayLength(&sorted);
    while low < high {
        let middle = low + ((high - low) >> 1u);
        if sorted[middle] < key { low = middle + 1u; } else { high = middle; }
    }
    out[gid.x] = low;
}
