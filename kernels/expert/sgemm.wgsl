// sgemm.cu, for WGSL. It takes a subgroup to be neighbours, but of any number.
struct Params { m: u32, n: u32, k: u32 }
// An invocation's four squares of c, each by rows.
struct Sums { top_left: mat4x4f, top_right: mat4x4f, bottom_left: mat4x4f, bottom_right: mat4x4f }

@group(0) @binding(0) var<storage> a: array<vec4f>;
@group(0) @binding(1) var<storage> b: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> c: array<vec4f>;
@group(0) @binding(3) var<uniform> params: Params;
var<workgroup> tile_a: array<f32, 1024>; // transposed, so neighbours write the parts of what would be one vector
var<workgroup> tile_b: array<vec4f, 256>;

fn add_square(sum: mat4x4f, column: vec4f, row: vec4f) -> mat4x4f {
    return mat4x4f(fma(column.xxxx, row, sum[0]), fma(column.yyyy, row, sum[1]), fma(column.zzzz, row, sum[2]), fma(column.wwww, row, sum[3]));
}

fn column_at(i: u32) -> vec4f {
    return vec4f(tile_a[i], tile_a[i + 1], tile_a[i + 2], tile_a[i + 3]);
}

fn add_products(sums: Sums, p: u32, tx: u32, ty: u32) -> Sums {
    let top = column_at(p * 128 + ty * 4);
    let bottom = column_at(p * 128 + 64 + ty * 4);
    let left = tile_b[p * 32 + tx];
    let right = tile_b[p * 32 + 16 + tx];
    return Sums(
        add_square(sums.top_left, top, left), add_square(sums.top_right, top, right),
        add_square(sums.bottom_left, bottom, left), add_square(sums.bottom_right, bottom, right),
    );
}

// A driver that can tell that all lanes have one row loads once for them.
fn row_of(y: u32, size: u32) -> u32 {
    return select(y, subgroupBroadcastFirst(y), size <= 16);
}

fn store_square(to: u32, stride: u32, sum: mat4x4f) {
    c[to] = sum[0];
    c[to + stride] = sum[1];
    c[to + 2 * stride] = sum[2];
    c[to + 3 * stride] = sum[3];
}

@compute @workgroup_size(16, 16)
fn sgemm(
    @builtin(workgroup_id) wid: vec3u,
    @builtin(local_invocation_id) lid: vec3u,
    @builtin(local_invocation_index) t: u32,
    @builtin(subgroup_size) size: u32,
) {
    let stride = params.n / 4;
    let rounds = params.k / 8;
    let to_a = t % 2 * 512 + t / 2;
    var next_a = (wid.y * 128 + t / 2) * (params.k / 4) + t % 2;
    var next_b = t / 32 * stride + wid.x * 32 + t % 32;
    let ty = row_of(lid.y, size);
    var sums = Sums();
    for (var i = 0u; i < rounds; i++) {
        let from_a = a[next_a];
        tile_a[to_a] = from_a.x;
        tile_a[to_a + 128] = from_a.y;
        tile_a[to_a + 256] = from_a.z;
        tile_a[to_a + 384] = from_a.w;
        tile_b[t] = b[next_b];
        next_a += 2;
        next_b += 8 * stride;
        workgroupBarrier();
        sums = add_products(sums, 0, lid.x, ty);
        sums = add_products(sums, 1, lid.x, ty);
        sums = add_products(sums, 2, lid.x, ty);
        sums = add_products(sums, 3, lid.x, ty);
        sums = add_products(sums, 4, lid.x, ty);
        sums = add_products(sums, 5, lid.x, ty);
        sums = add_products(sums, 6, lid.x, ty);
        sums = add_products(sums, 7, lid.x, ty);
        workgroupBarrier();
    }
    let to = (wid.y * 128 + lid.y * 4) * stride + wid.x * 32 + lid.x;
    store_square(to, stride, sums.top_left);
    store_square(to + 16, stride, sums.top_right);
    store_square(to + 64 * stride, stride, sums.bottom_left);
    store_square(to + 64 * stride + 16, stride, sums.bottom_right);
}
