// sha256.cu, for WGSL.
struct State { abcd: vec4u, efgh: vec4u }

@group(0) @binding(0) var<storage> blocks: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> digests: array<vec4u>;
@group(0) @binding(3) var<uniform> count: u32;

const START = State(vec4u(0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a), vec4u(0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19));

fn rotr(v: u32, by: u32) -> u32 { return (v >> by) | (v << (32 - by)); }
fn far(v: u32) -> u32 { return rotr(v, 7) ^ rotr(v, 18) ^ (v >> 3); }
fn near(v: u32) -> u32 { return rotr(v, 17) ^ rotr(v, 19) ^ (v >> 10); }

// The four words after these sixteen.
fn next_words(a: vec4u, b: vec4u, c: vec4u, d: vec4u) -> vec4u {
    let sum = a + vec4u(far(a.y), far(a.z), far(a.w), far(b.x)) + vec4u(c.yzw, d.x);
    let first = sum.xy + vec2u(near(d.z), near(d.w));
    return vec4u(first, sum.zw + vec2u(near(first.x), near(first.y)));
}

fn one_round(s: State, word: u32) -> State {
    let a = s.abcd.x;
    let e = s.efgh.x;
    let t1 = s.efgh.w + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + (s.efgh.z ^ (e & (s.efgh.y ^ s.efgh.z))) + word;
    let t2 = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + (s.abcd.y ^ ((a ^ s.abcd.y) & (s.abcd.y ^ s.abcd.z)));
    return State(vec4u(t1 + t2, s.abcd.xyz), vec4u(s.abcd.w + t1, s.efgh.xyz));
}

fn four_rounds(s: State, words: vec4u) -> State {
    return one_round(one_round(one_round(one_round(s, words.x), words.y), words.z), words.w);
}

@compute @workgroup_size(128)
fn sha256(@builtin(global_invocation_id) gid: vec3u) {
    if gid.x >= count { return; }
    var w0 = blocks[gid.x * 4];
    var w1 = blocks[gid.x * 4 + 1];
    var w2 = blocks[gid.x * 4 + 2];
    var w3 = blocks[gid.x * 4 + 3];
    var s = START;
    s = four_rounds(s, w0 + vec4u(0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5));
    s = four_rounds(s, w1 + vec4u(0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5));
    s = four_rounds(s, w2 + vec4u(0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3));
    s = four_rounds(s, w3 + vec4u(0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174));
    w0 = next_words(w0, w1, w2, w3);
    s = four_rounds(s, w0 + vec4u(0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc));
    w1 = next_words(w1, w2, w3, w0);
    s = four_rounds(s, w1 + vec4u(0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da));
    w2 = next_words(w2, w3, w0, w1);
    s = four_rounds(s, w2 + vec4u(0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7));
    w3 = next_words(w3, w0, w1, w2);
    s = four_rounds(s, w3 + vec4u(0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967));
    w0 = next_words(w0, w1, w2, w3);
    s = four_rounds(s, w0 + vec4u(0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13));
    w1 = next_words(w1, w2, w3, w0);
    s = four_rounds(s, w1 + vec4u(0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85));
    w2 = next_words(w2, w3, w0, w1);
    s = four_rounds(s, w2 + vec4u(0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3));
    w3 = next_words(w3, w0, w1, w2);
    s = four_rounds(s, w3 + vec4u(0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070));
    w0 = next_words(w0, w1, w2, w3);
    s = four_rounds(s, w0 + vec4u(0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5));
    w1 = next_words(w1, w2, w3, w0);
    s = four_rounds(s, w1 + vec4u(0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3));
    w2 = next_words(w2, w3, w0, w1);
    s = four_rounds(s, w2 + vec4u(0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208));
    w3 = next_words(w3, w0, w1, w2);
    s = four_rounds(s, w3 + vec4u(0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2));
    digests[gid.x * 2] = s.abcd + START.abcd;
    digests[gid.x * 2 + 1] = s.efgh + START.efgh;
}
