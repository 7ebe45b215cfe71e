// Runs a twinlane kernel on WebGPU, from its standard WGSL and its manifest. It depends on nothing.
//
//     const device = await requestDevice(await navigator.gpu.requestAdapter(), manifest);
//     const kernel = await Kernel.load(device, manifest, wgsl);
//     const { y } = await kernel.run({ x: Float32Array.of(1, 2), y: Float32Array.of(10, 20), a: 2 });

/** Why a kernel did not run. docs/embedding.md lists the values of `code`. */
export class KernelError extends Error {
  name = 'KernelError';

  constructor(code, message, details = {}) {
    super(message);
    Object.assign(this, { code, ...details });
  }
}

/** Asks an adapter for a device that has what these manifests need, and buffers as large as it allows. */
export async function requestDevice(adapter, ...manifests) {
  if (!adapter) throw new KernelError('device', 'this browser has no WebGPU adapter');
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  const requiredLimits = { maxBufferSize, maxStorageBufferBindingSize };
  for (const manifest of manifests) {
    checkManifest(manifest, adapter, adapter.info);
    for (const [name, least] of Object.entries(manifest.needs.limits)) {
      requiredLimits[name] = Math.max(requiredLimits[name] ?? 0, least);
    }
  }
  const requiredFeatures = manifests.flatMap((manifest) => manifest.needs.features);
  return adapter.requestDevice({ requiredFeatures, requiredLimits });
}

/** A compiled kernel, to run any number of times. */
export class Kernel {
  #device;
  #manifest;
  #layout;
  #pipelines;

  /** Compiles the shader. `manifest` is the parsed JSON that was emitted with it. */
  static async load(device, manifest, wgsl) {
    checkManifest(manifest, device, device.adapterInfo);
    const kernel = new Kernel();
    kernel.#device = device;
    kernel.#manifest = manifest;
    await guarded(device, () => {
      // A layout derived from the shader would leave out the buffers that it never uses.
      const visibility = GPUShaderStage.COMPUTE;
      const entries = bindings(manifest).map(({ binding, type }) => ({ binding, visibility, buffer: { type } }));
      kernel.#layout = device.createBindGroupLayout({ entries });
      const layout = device.createPipelineLayout({ bindGroupLayouts: [kernel.#layout] });
      const module = device.createShaderModule({ code: wgsl });
      kernel.#pipelines = manifest.entry_points.map(({ name }) =>
        device.createComputePipeline({ layout, compute: { module, entryPoint: name } }),
      );
    });
    return kernel;
  }

  /**
   * Runs it, and gives each `read_write` and `output` buffer by name, as a new typed array.
   *
   * `values` has each input and parameter by name: a typed array of its type, or an `ArrayBuffer` of its
   * bytes. A parameter may also be a number, a BigInt or a boolean. `grid` counts workgroups, as `[x, y, z]`.
   */
  async run(values = {}, { grid } = {}) {
    const [device, manifest] = [this.#device, this.#manifest];
    const dispatch = bind(manifest, values, grid);
    const actions = manifest.actions.filter(({ when }) => !when || evaluate(when, dispatch));
    const failed = actions.find(({ kind, holds }) => kind === 'check' && !evaluate(holds, dispatch));
    if (failed) throw new KernelError(failed.code, failed.message);

    const created = [];
    const create = (size, usage, bytes) => {
      const buffer = device.createBuffer({ size, usage, mappedAtCreation: Boolean(bytes) });
      created.push(buffer);
      if (bytes) {
        new Uint8Array(buffer.getMappedRange()).set(bytes);
        buffer.unmap();
      }
      return buffer;
    };
    try {
      const copies = await guarded(device, () => this.#submit(dispatch, actions, create));
      await Promise.all(copies.filter(Boolean).map((copy) => copy.mapAsync(GPUMapMode.READ))).catch((error) => {
        throw new KernelError('device', `cannot read the results: ${error.message}`);
      });
      if (manifest.status) checkStatus(manifest.status, copies[manifest.buffers.length].getMappedRange());
      const results = manifest.buffers.flatMap(({ name, type }, at) =>
        copies[at] ? [[name, new (arrayOf(type))(copies[at].getMappedRange().slice(0, dispatch.sizes[at]))]] : [],
      );
      return Object.fromEntries(results);
    } finally {
      created.forEach((buffer) => buffer.destroy());
    }
  }

  /** Gives, for each binding that can be written, the buffer that it is copied to for reading. */
  #submit(dispatch, actions, create) {
    const [device, manifest] = [this.#device, this.#manifest];
    const { STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
    const { multiple, minimum } = manifest.padding;
    const largest = Math.min(device.limits.maxStorageBufferBindingSize, device.limits.maxBufferSize);
    const buffers = manifest.buffers.map(({ name }, at) => {
      const size = Math.max(Math.ceil(dispatch.sizes[at] / multiple) * multiple, minimum);
      checkLimit(`the bytes of \`${name}\``, size, largest);
      return create(size, STORAGE | COPY_SRC | COPY_DST, dispatch.inputs[at]);
    });
    // A new buffer holds zeros.
    if (manifest.status) buffers.push(create(manifest.status.bytes, STORAGE | COPY_SRC));
    if (manifest.arguments) {
      buffers.push(create(manifest.arguments.bytes, UNIFORM, pack(manifest.arguments, dispatch)));
    }
    const slots = bindings(manifest);
    const entries = slots.map(({ binding }, at) => ({ binding, resource: { buffer: buffers[at] } }));
    const group = device.createBindGroup({ layout: this.#layout, entries });

    const encoder = device.createCommandEncoder();
    const copy = (from, to) => encoder.copyBufferToBuffer(from, 0, to, 0, to.size);
    for (const action of actions) {
      if (action.kind === 'zero') {
        encoder.clearBuffer(buffers[action.buffer]);
      } else if (action.kind === 'collective' && action.input !== action.output) {
        copy(buffers[action.input], buffers[action.output]);
      } else if (action.kind === 'launch') {
        const pass = encoder.beginComputePass();
        pass.setPipeline(this.#pipelines[action.entry_point]);
        pass.setBindGroup(0, group);
        pass.dispatchWorkgroups(...action.workgroups.map((axis) => evaluate(axis, dispatch)));
        pass.end();
      }
    }
    const copies = slots.map(({ type }, at) => type === 'storage' && create(buffers[at].size, MAP_READ | COPY_DST));
    copies.forEach((to, at) => to && copy(buffers[at], to));
    device.queue.submit([encoder.finish()]);
    return copies;
  }
}

// The manifest.

const unknown = (what, value) =>
  new KernelError('manifest', `this host does not know the ${what} ${JSON.stringify(value)}`);

function checkKnown(what, value, known) {
  if (!known.includes(value)) throw unknown(what, value);
}

function checkLimit(name, asked, available) {
  if (asked <= available) return;
  const message = `past the limit on ${name}: ${asked} asked for, and the device has ${available}`;
  throw new KernelError('limit', message, { asked, available });
}

/** Checks that this host can follow a manifest, and that an adapter or a device has what it needs. */
function checkManifest(manifest, { features, limits }, info) {
  checkKnown('format', manifest?.format, ['twinlane-manifest']);
  checkKnown('version', manifest.version, [1]);
  checkKnown('language', manifest.target.language, ['wgsl']);
  checkKnown('dialect', manifest.target.dialect, ['standard']);
  for (const { kind } of manifest.actions) checkKnown('action', kind, ['check', 'zero', 'launch', 'collective']);
  for (const { kind } of manifest.arguments?.fields ?? []) checkKnown('argument', kind, ['param', 'computed']);
  for (const { access } of manifest.buffers) checkKnown('access', access, ['read', 'read_write', 'output']);
  for (const { type } of [...manifest.buffers, ...manifest.params]) checkKnown('type', type, Object.keys(ARRAYS));

  const { needs } = manifest;
  const lacking = needs.features.find((feature) => !features.has(feature));
  if (lacking) throw new KernelError('feature', `the kernel needs the feature \`${lacking}\`, which the device lacks`);
  for (const [name, least] of Object.entries(needs.limits)) checkLimit(name, least, limits[name] ?? 0);
  if (needs.max_subgroup_size && info.subgroupMaxSize > needs.max_subgroup_size) {
    throw new KernelError('feature', `the kernel needs subgroups of at most ${needs.max_subgroup_size}`);
  }
}

/** The buffers, then the status and the arguments if there are any. */
function bindings({ buffers, status, arguments: block }) {
  return [
    ...buffers.map(({ binding, access }) => ({ binding, type: access === 'read' ? 'read-only-storage' : 'storage' })),
    ...(status ? [{ binding: status.binding, type: 'storage' }] : []),
    ...(block ? [{ binding: block.binding, type: 'uniform' }] : []),
  ];
}

const OPERATORS = new Map(Object.entries({
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => Math.floor(a / b),
  div_ceil: (a, b) => Math.ceil(a / b),
  rem: (a, b) => a % b,
  min: Math.min,
  max: Math.max,
  eq: (a, b) => Number(a === b),
  le: (a, b) => Number(a <= b),
  wrapping_add: (a, b) => (a + b) >>> 0,
  wrapping_sub: (a, b) => (a - b) >>> 0,
  wrapping_mul: (a, b) => Math.imul(a, b) >>> 0,
}));

const isU32 = (value) => Number.isInteger(value) && value >= 0 && value < 2 ** 32;

/** Works out an expression, whose terms are in postfix order. `subject` names it in an error. */
function evaluate(terms, { params, lengths, grid }, subject = 'an expression') {
  const stack = [];
  for (const term of terms) {
    if (OPERATORS.has(term)) {
      const [left, right] = stack.splice(-2);
      stack.push(OPERATORS.get(term)(left, right));
      if (!isU32(stack.at(-1))) {
        const fault = right === 0 ? 'is a division by zero' : 'overflows `u32`';
        throw new KernelError('expression', `cannot work out ${subject}: ${left} ${term} ${right} ${fault}`);
      }
    } else if (typeof term === 'number') stack.push(term);
    else if (typeof term !== 'object') throw unknown('operator', term);
    else if ('param' in term) stack.push(new Uint32Array(params[term.param].buffer)[0]);
    else if ('length' in term) stack.push(lengths[term.length]);
    else if ('grid' in term) stack.push(grid[term.grid]);
    else throw unknown('term', term);
  }
  return stack[0];
}

function pack({ bytes, fields }, dispatch) {
  const block = new Uint8Array(bytes);
  for (const { kind, offset, param, value } of fields) {
    if (kind === 'param') block.set(dispatch.params[param], offset);
    else new DataView(block.buffer).setUint32(offset, evaluate(value, dispatch), true);
  }
  return block;
}

function checkStatus({ assertions }, bytes) {
  const [failed, ...gid] = new Uint32Array(bytes, 0, 4);
  if (!failed) return;
  const text = assertions[failed - 1];
  throw new KernelError('assertion', `assertion failed at gid (${gid.join(', ')}): ${text}`, { text, gid });
}

// The caller's values.

/** By name, since older browsers have no `Float16Array`. */
const ARRAYS = {
  bool: 'Uint32Array', u8: 'Uint8Array', i8: 'Int8Array', u16: 'Uint16Array', i16: 'Int16Array',
  u32: 'Uint32Array', i32: 'Int32Array', u64: 'BigUint64Array', i64: 'BigInt64Array',
  f16: 'Float16Array', bf16: 'Uint16Array', f32: 'Float32Array', f64: 'Float64Array',
};

function arrayOf(type) {
  const array = globalThis[ARRAYS[type]];
  if (!array) throw new KernelError('feature', `the kernel needs \`${ARRAYS[type]}\`, which this browser lacks`);
  return array;
}

const badInput = (message) => new KernelError('input', message);

/** Checks the caller's values, and works out the lengths and the grid. */
function bind(manifest, values, grid) {
  const isInput = ({ access }) => access !== 'output';
  const names = [...manifest.buffers.filter(isInput), ...manifest.params].map(({ name }) => name);
  const stranger = Object.keys(values).find((name) => !names.includes(name));
  if (stranger !== undefined) throw badInput(`\`${stranger}\` is no input or parameter; those are ${names.join(', ')}`);
  const missing = names.find((name) => !Object.hasOwn(values, name));
  if (missing !== undefined) throw badInput(`\`${missing}\` was given no value`);

  const params = manifest.params.map((param) => paramBytes(param, values[param.name]));
  const inputs = manifest.buffers.map((buffer) => (isInput(buffer) ? bytesOf(buffer, values[buffer.name]) : null));
  const lengths = manifest.buffers.map(({ element_bytes }, at) => (inputs[at]?.length ?? 0) / element_bytes);
  manifest.buffers.forEach(({ name, length }, at) => {
    if (!inputs[at]) lengths[at] = evaluate(length, { params, lengths }, `the length of \`${name}\``);
  });
  const sizes = manifest.buffers.map(({ element_bytes }, at) => lengths[at] * element_bytes);

  grid ??= manifest.default_grid?.map((axis) => evaluate(axis, { params, lengths }, 'the grid'));
  if (!grid) throw new KernelError('grid', 'the kernel has no default grid, so it needs one to be given');
  if (grid.length !== 3 || !grid.every(isU32)) throw new KernelError('grid', 'a grid is three whole numbers');
  return { params, inputs, lengths, sizes, grid };
}

function bytesOf({ name, type }, value) {
  const array = arrayOf(type);
  if (value instanceof array) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  if (value instanceof ArrayBuffer && value.byteLength % array.BYTES_PER_ELEMENT === 0) return new Uint8Array(value);
  throw badInput(`\`${name}\` holds \`${type}\`, so it takes a ${array.name}, or an ArrayBuffer of whole elements`);
}

function paramBytes(param, value) {
  const { name, type } = param;
  const array = arrayOf(type);
  if (typeof value === 'object') {
    const bytes = bytesOf(param, value);
    if (bytes.length !== array.BYTES_PER_ELEMENT) throw badInput(`\`${name}\` is a parameter, and takes one value`);
    return type === 'bool' ? paramBytes(param, bytes.some(Boolean)) : bytes.slice();
  }
  const isWide = type === 'u64' || type === 'i64';
  const number = isWide && Number.isSafeInteger(value) ? BigInt(value) : value;
  const stored = typeof number === (type === 'bool' ? 'boolean' : isWide ? 'bigint' : 'number') && array.of(number);
  // A float is rounded, but an integer must fit.
  if (stored && (type.startsWith('f') || stored[0] == number)) return new Uint8Array(stored.buffer);
  throw badInput(`the parameter \`${name}\` has the type \`${type}\`, but was given the ${typeof value} ${value}`);
}

// The device.

/** Does `work`, and throws what WebGPU would otherwise only log. */
async function guarded(device, work) {
  const filters = ['validation', 'out-of-memory', 'internal'];
  filters.forEach((filter) => device.pushErrorScope(filter));
  let result, reports;
  try {
    result = work();
  } finally {
    reports = filters.map(() => device.popErrorScope());
  }
  const error = (await Promise.all(reports)).find(Boolean);
  if (error) throw new KernelError('device', error.message);
  return result;
}
