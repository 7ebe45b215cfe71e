// Runs a twinlane kernel on WebGPU, from its standard WGSL and its manifest. It depends on nothing.
//
//     const device = await requestDevice(await navigator.gpu.requestAdapter(), manifest);
//     const kernel = await Kernel.load(device, manifest, wgsl);
//     const { y } = await kernel.run({ x: Float32Array.of(1, 2), y: Float32Array.of(10, 20), a: 2 });

/**
 * What this host reads of a manifest. docs/embedding.md defines it.
 * @typedef {object} Manifest
 * @property {string} format
 * @property {number} version
 * @property {string} kernel
 * @property {number} [checksum]
 * @property {{ language: string, dialect: string }} target
 * @property {Needs} needs
 * @property {Named[]} params
 * @property {(Named & { binding: number, access: string, element_bytes: number, length: Expression })[]} buffers
 * @property {{ multiple: number, minimum: number }} padding
 * @property {{ binding: number, bytes: number, assertions: string[], values?: Values, log?: Log } | null} status
 * @property {{ binding: number, bytes: number, fields: Field[] } | null} arguments
 * @property {Expression[] | null} default_grid
 * @property {{ name: string }[]} entry_points
 * @property {Action[]} actions
 * @property {Probe[]} [probes]
 */
/** @typedef {{ overrides: Record<string, number>, workgroups: number, bytes: number, wgsl: string }} Probe */
/** @typedef {{ format: 'twinlane-module', version: number, kernels: Manifest[] }} Module Of a text with several kernels. */
/**
 * @typedef {object} Needs
 * @property {GPUFeatureName[]} features
 * @property {string[]} [requires]
 * @property {Record<string, number>} limits
 * @property {number | null} max_subgroup_size
 */
/** @typedef {{ name: string, type: keyof typeof ARRAYS }} Named */
/** @typedef {{ texts: string[], types: Named['type'][] }} Message */
/** @typedef {{ word: number, assertions: Message[] }} Values */
/** @typedef {{ records: number, record_words: number, prints: Message[] }} Log */
/** @typedef {{ lines: { gid: number[], text: string }[], dropped: number }} Printed */
/** @typedef {{ param: number } | { length: number } | { grid: number } | { keep: number } | { kept: number }} Term */
/** @typedef {(number | string | Term)[]} Expression */
/**
 * @typedef {{ offset: number } & (
 *   | { kind: 'param', param: number }
 *   | { kind: 'computed', value: Expression }
 *   | { kind: 'constant', words: number[] }
 * )} Field
 */
/**
 * @typedef {{ when?: Expression } & (
 *   | { kind: 'check', holds: Expression, code: string, message: string }
 *   | { kind: 'zero', buffer: number }
 *   | { kind: 'launch', entry_point: number, workgroups: Expression[] }
 *   | { kind: 'collective', input: number, output: number }
 * )} Action
 */
/** @typedef {ArrayBufferView | ArrayBuffer | number | bigint | boolean} Value */
/** @typedef {ArrayBufferView & ArrayLike<number | bigint> & Iterable<number | bigint>} TypedArray */
/** @typedef {{ params: Uint8Array[], lengths: number[], grid?: number[] }} Scope What expressions may name. */
/** @typedef {Scope & { inputs: (Uint8Array | undefined)[], sizes: number[] }} Dispatch */

/** Why a kernel did not run. docs/embedding.md lists the values of `code`. */
export class KernelError extends Error {
  name = 'KernelError';

  /** @param {string} code @param {string} message @param {object} [details] */
  constructor(code, message, details = {}) {
    super(message);
    this.code = code;
    Object.assign(this, details);
  }
}

/**
 * Asks an adapter for a device that has what these manifests need, and buffers as large as it allows.
 * @param {GPUAdapter | null} adapter
 * @param {...(Manifest | Module)} modules
 */
export async function requestDevice(adapter, ...modules) {
  const manifests = modules.flatMap(kernelsOf);
  if (!adapter) throw new KernelError('device', 'this browser has no WebGPU adapter');
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  /** @type {Record<string, number>} */
  const requiredLimits = { maxBufferSize, maxStorageBufferBindingSize };
  for (const manifest of manifests) {
    checkManifest(manifest, adapter, adapter.info);
    for (const [name, least] of limitsNeeded(manifest, adapter.info)) {
      requiredLimits[name] = Math.max(requiredLimits[name] ?? 0, least);
    }
  }
  const requiredFeatures = manifests.flatMap(({ needs }) => needs.features.filter((name) => adapter.features.has(name)));
  return adapter.requestDevice({ requiredFeatures, requiredLimits });
}

/** A compiled kernel, to run any number of times. */
export class Kernel {
  #device;
  #manifest;
  #layout;
  #pipelines;

  /**
   * @private
   * @param {GPUDevice} device
   * @param {Manifest} manifest
   * @param {string} wgsl
   * @param {string[]} facts
   */
  constructor(device, manifest, wgsl, facts) {
    /** The overrides that its probes have set. They change its speed, and never its results. */
    this.floatFacts = facts;
    this.#device = device;
    this.#manifest = manifest;
    // A layout derived from the shader would leave out the buffers that it never uses.
    const visibility = GPUShaderStage.COMPUTE;
    const slots = bindings(manifest, device.adapterInfo);
    const entries = slots.map(({ binding, type }) => ({ binding, visibility, buffer: { type } }));
    this.#layout = device.createBindGroupLayout({ entries });
    const layout = device.createPipelineLayout({ bindGroupLayouts: [this.#layout] });
    const code = mayBeTooWide(manifest, device.adapterInfo) ? withSubgroupCheck(manifest, wgsl) : wgsl;
    const module = device.createShaderModule({ code });
    const constants = Object.fromEntries(facts.map((name) => [name, 1]));
    this.#pipelines = manifest.entry_points.map(({ name }) =>
      device.createComputePipeline({ layout, compute: { module, entryPoint: name, constants } }),
    );
  }

  /**
   * Compiles the shader. The first with exact floats on a device also runs a probe there.
   * @param {GPUDevice} device
   * @param {Manifest | Module} module The parsed JSON that was emitted with it.
   * @param {string} wgsl
   * @param {string} [name] Picks a kernel, if the shader has several.
   */
  static async load(device, module, wgsl, name) {
    const manifest = pickKernel(module, name);
    checkManifest(manifest, device, device.adapterInfo);
    const text = checkText(manifest, wgsl);
    const facts = await Promise.all((manifest.probes ?? []).map((probe) => factsOf(device, probe)));
    return guarded(device, () => new Kernel(device, manifest, text, facts.flat()));
  }

  /**
   * Runs it, and gives each `read_write` and `output` buffer by name, as a new typed array.
   *
   * `values` has each input and parameter by name: a typed array of its type, or an `ArrayBuffer` of its
   * bytes. A parameter may also be a number, a BigInt or a boolean. `grid` counts workgroups, as `[x, y, z]`.
   * If the kernel prints, `print` gets its lines, also when an assertion has failed. By default they are logged.
   * @param {Record<string, Value>} [values]
   * @param {{ grid?: number[], print?: (printed: Printed) => void }} [options]
   * @returns {Promise<Record<string, TypedArray>>}
   */
  async run(values = {}, { grid, print = toConsole } = {}) {
    const [device, manifest] = [this.#device, this.#manifest];
    const dispatch = bind(manifest, values, grid);
    const actions = manifest.actions.filter(({ when }) => !when || evaluate(when, dispatch));
    const failed = actions.filter((action) => action.kind === 'check').find(({ holds }) => !evaluate(holds, dispatch));
    if (failed) throw new KernelError(failed.code, failed.message);

    /** @type {GPUBuffer[]} */
    const created = [];
    /** @param {number} size @param {number} usage @param {Uint8Array} [bytes] */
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
      const bytes = await Promise.all(copies.map(read));
      const [statusBytes, lanesBytes] = [bytes[manifest.buffers.length], bytes.at(-1)];
      if (lanesBytes && mayBeTooWide(manifest, device.adapterInfo)) checkLanes(manifest, new Uint32Array(lanesBytes)[0]);
      if (statusBytes && manifest.status?.log) print(readLog(manifest.status.log, statusBytes));
      if (statusBytes && manifest.status) checkStatus(manifest.status, statusBytes);
      const results = manifest.buffers.flatMap(({ name, type }, at) =>
        bytes[at] ? [[name, new (arrayOf(type))(bytes[at].slice(0, dispatch.sizes[at]))]] : [],
      );
      return Object.fromEntries(results);
    } finally {
      created.forEach((buffer) => buffer.destroy());
    }
  }

  /**
   * Gives, for each binding that can be written, the buffer that it is copied to for reading.
   * @param {Dispatch} dispatch
   * @param {Action[]} actions
   * @param {(size: number, usage: number, bytes?: Uint8Array) => GPUBuffer} create
   */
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
    if (mayBeTooWide(manifest, device.adapterInfo)) buffers.push(create(4, STORAGE | COPY_SRC));
    const slots = bindings(manifest, device.adapterInfo);
    const entries = slots.map(({ binding }, at) => ({ binding, resource: { buffer: buffers[at] } }));
    const group = device.createBindGroup({ layout: this.#layout, entries });

    const encoder = device.createCommandEncoder();
    /** @param {GPUBuffer} from @param {GPUBuffer} to */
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
        const [x, y, z] = action.workgroups.map((axis) => evaluate(axis, dispatch));
        pass.dispatchWorkgroups(x, y, z);
        pass.end();
      }
    }
    const copies = slots.map(({ type }, at) => (type === 'storage' ? create(buffers[at].size, MAP_READ | COPY_DST) : null));
    copies.forEach((to, at) => to && copy(buffers[at], to));
    device.queue.submit([encoder.finish()]);
    return copies;
  }
}

// The manifest.

/** @param {string} what @param {unknown} value */
const unknown = (what, value) =>
  new KernelError('manifest', `this host does not know the ${what} ${JSON.stringify(value)}`);

/** @param {string} what @param {unknown} value @param {unknown[]} known */
function checkKnown(what, value, known) {
  if (!known.includes(value)) throw unknown(what, value);
}

/** @param {string} name @param {number} asked @param {number} available */
function checkLimit(name, asked, available) {
  if (asked <= available) return;
  const message = `past the limit on ${name}: ${asked} asked for, and the device has ${available}`;
  throw new KernelError('limit', message, { asked, available });
}

/** @param {Manifest | Module} module @returns {Manifest[]} */
function kernelsOf(module) {
  if (module?.format !== 'twinlane-module') return [/** @type {Manifest} */ (module)];
  checkKnown('version', module.version, [1]);
  return /** @type {Module} */ (module).kernels;
}

/** @param {Manifest | Module} module @param {string} [name] */
function pickKernel(module, name) {
  const all = kernelsOf(module);
  const named = all.filter((manifest) => name === undefined || manifest?.kernel === name);
  if (named.length === 1) return named[0];
  throw new KernelError('kernel', `name one of the kernels ${JSON.stringify(all.map((manifest) => manifest?.kernel))}`);
}

/**
 * Checks that this host can follow a manifest, and that an adapter or a device has what it needs.
 * @param {Manifest} manifest
 * @param {GPUAdapter | GPUDevice} adapterOrDevice
 * @param {GPUAdapterInfo} info
 */
function checkManifest(manifest, { features, limits }, info) {
  checkKnown('format', manifest?.format, ['twinlane-manifest']);
  checkKnown('version', manifest.version, [1]);
  checkKnown('language', manifest.target.language, ['wgsl']);
  checkKnown('dialect', manifest.target.dialect, ['standard']);
  for (const { kind } of manifest.actions) checkKnown('action', kind, ['check', 'zero', 'launch', 'collective']);
  for (const { kind } of manifest.arguments?.fields ?? []) checkKnown('argument', kind, ['param', 'computed', 'constant']);
  for (const { access } of manifest.buffers) checkKnown('access', access, ['read', 'read_write', 'output']);
  for (const { type } of [...manifest.buffers, ...manifest.params]) checkKnown('type', type, Object.keys(ARRAYS));

  const onlySize = info?.subgroupMinSize === info?.subgroupMaxSize && `subgroup-size-${info?.subgroupMinSize}`;
  /** @type {Record<string, string>[]} */
  const matrices = Reflect.get(info ?? {}, 'subgroupMatrixConfigs') ?? [];
  const shapes = matrices.map((it) => `cooperative-matrix-${it.M}x${it.N}x${it.K}-${it.componentType}-${it.resultComponentType}`);
  // A device may not list the shapes that its adapter does. It then refuses the pipeline itself.
  const isShape = (/** @type {string} */ name) => (shapes.length ? shapes.includes(name) : name.startsWith('cooperative-matrix-'));
  const lacking = manifest.needs.features.find((feature) => !features.has(feature) && feature !== onlySize && !isShape(feature))
    ?? manifest.needs.requires?.find((extension) => !navigator.gpu.wgslLanguageFeatures?.has(extension));
  if (lacking) throw new KernelError('feature', `the kernel needs the feature \`${lacking}\`, which the device lacks`);
  for (const [name, least] of limitsNeeded(manifest, info)) checkLimit(name, least, Reflect.get(limits, name) ?? 0);
  checkLanes(manifest, info?.subgroupMinSize ?? 0);
}

/**
 * Gives the text as a compiler takes it, if it is the one that came with the manifest.
 * @param {Manifest} manifest
 * @param {string} wgsl
 */
function checkText({ kernel, checksum }, wgsl) {
  let hash = 0x811c9dc5;
  for (const character of wgsl.replace(/[^!-~]/g, '')) hash = Math.imul(hash ^ character.charCodeAt(0), 0x01000193) >>> 0;
  const needsChecksum = wgsl.trimStart().startsWith('// Generated by twinlane (checksummed)');
  if (checksum === undefined ? !needsChecksum : checksum === hash) return wgsl.replace(/^\ufeff/, '');
  const message = `this is not the text that came with the manifest of ${JSON.stringify(kernel)}`;
  throw new KernelError('mismatch', `${message}; emit both again, with the same options`);
}

/**
 * The buffers, then the status, the arguments and the subgroup check's word, if there are such.
 * @param {Manifest} manifest
 * @param {GPUAdapterInfo} info
 */
function bindings(manifest, info) {
  const { buffers, status, arguments: block } = manifest;
  /** @type {{ binding: number, type: GPUBufferBindingType }[]} */
  const slots = buffers.map(({ binding, access }) => ({ binding, type: access === 'read' ? 'read-only-storage' : 'storage' }));
  if (status) slots.push({ binding: status.binding, type: 'storage' });
  if (block) slots.push({ binding: block.binding, type: 'uniform' });
  if (mayBeTooWide(manifest, info)) slots.push({ binding: spareBinding(manifest), type: 'storage' });
  return slots;
}

/** @param {Manifest} manifest @param {GPUAdapterInfo} info */
function limitsNeeded(manifest, info) {
  const limits = { ...manifest.needs.limits };
  if (mayBeTooWide(manifest, info)) {
    limits.maxStorageBuffersPerShaderStage += 1;
    limits.maxBindingsPerBindGroup = Math.max(limits.maxBindingsPerBindGroup, spareBinding(manifest) + 1);
  }
  return Object.entries(limits);
}

/** @type {Map<unknown, (a: number, b: number) => number>} */
const OPERATORS = new Map(Object.entries(/** @satisfies {Record<string, (a: number, b: number) => number>} */ ({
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
})));

/** @param {number} value */
const isU32 = (value) => Number.isInteger(value) && value >= 0 && value < 2 ** 32;

/**
 * Works out an expression, whose terms are in postfix order.
 * @param {Expression} terms
 * @param {Scope} scope
 * @param {string} [subject] Names it in an error.
 */
function evaluate(terms, { params, lengths, grid = [] }, subject = 'an expression') {
  /** @type {number[]} */
  const stack = [];
  /** @type {Map<number, number>} */
  const kept = new Map();
  for (const term of terms) {
    const operator = OPERATORS.get(term);
    if (operator) {
      const [left, right] = stack.splice(-2);
      const result = operator(left, right);
      stack.push(result);
      if (!isU32(result)) {
        const fault = right === 0 ? 'is a division by zero' : 'overflows `u32`';
        throw new KernelError('expression', `cannot work out ${subject}: ${left} ${term} ${right} ${fault}`);
      }
    } else if (typeof term === 'number') stack.push(term);
    else if (typeof term !== 'object') throw unknown('operator', term);
    else if ('param' in term) stack.push(new Uint32Array(params[term.param].buffer)[0]);
    else if ('length' in term) stack.push(lengths[term.length]);
    else if ('grid' in term) stack.push(grid[term.grid]);
    else if ('keep' in term) kept.set(term.keep, stack[stack.length - 1]);
    else if ('kept' in term) stack.push(kept.get(term.kept) ?? NaN);
    else throw unknown('term', term);
  }
  return stack[0];
}

/** @param {{ bytes: number, fields: Field[] }} layout @param {Scope} scope */
function pack({ bytes, fields }, scope) {
  const block = new Uint8Array(bytes);
  for (const field of fields) {
    if (field.kind === 'param') block.set(scope.params[field.param], field.offset);
    else if (field.kind === 'constant') new Uint32Array(block.buffer, field.offset).set(field.words);
    else new DataView(block.buffer).setUint32(field.offset, evaluate(field.value, scope), true);
  }
  return block;
}

/** @param {{ assertions: string[], values?: Values }} status @param {ArrayBuffer} bytes */
function checkStatus({ assertions, values }, bytes) {
  const [failed, ...gid] = new Uint32Array(bytes, 0, 4);
  if (!failed) return;
  const text = values ? fillIn(values.assertions[failed - 1], new Uint32Array(bytes), values.word) : assertions[failed - 1];
  throw new KernelError('assertion', `assertion failed at gid (${gid.join(', ')}): ${text}`, { text, gid });
}

// Printed lines.

/** @param {Printed} printed */
function toConsole({ lines, dropped }) {
  for (const { text } of lines) console.log('%s', text);
  if (dropped > 0) console.warn(`${dropped} more lines were printed, and dropped`);
}

/** @param {Log} log @param {ArrayBuffer} bytes @returns {Printed} */
function readLog({ records, record_words, prints }, bytes) {
  const words = new Uint32Array(bytes);
  const total = words[5] * 2 ** 31 + (words[4] % 2 ** 31);
  const lines = Array.from({ length: Math.min(total, records) }, (_, line) => {
    const at = 6 + line * record_words;
    const [print, ...gid] = words.subarray(at, at + 4);
    return { gid, text: fillIn(prints[print], words, at + 4) };
  });
  lines.sort(({ gid: a }, { gid: b }) => a[2] - b[2] || a[1] - b[1] || a[0] - b[0]);
  return { lines, dropped: total - lines.length };
}

/** @param {Message} message @param {Uint32Array} words @param {number} at Where its values start. */
function fillIn({ texts, types }, words, at) {
  const values = types.map((type) => show(type, words.slice(at, (at += type.endsWith('64') ? 2 : 1)).buffer));
  return texts.map((text, place) => text + (values[place] ?? '')).join('');
}

/** @param {Named['type']} type @param {ArrayBuffer} bits */
function show(type, bits) {
  const [value] = new (arrayOf(type === 'f16' ? 'f32' : type))(bits);
  if (type.startsWith('f')) return showFloat(Number(value), type === 'f64' ? Number : Math.fround);
  return String(type === 'bool' ? value !== 0 : value);
}

/**
 * The fewest digits that read back as the same number.
 * @param {number} value
 * @param {(value: number) => number} round To its own type.
 * @returns {string}
 */
function showFloat(value, round) {
  if (Number.isNaN(value)) return 'nan';
  if (value < 0 || Object.is(value, -0)) return `-${showFloat(-value, round)}`;
  if (value === Infinity) return 'inf';
  for (let decimals = 0; ; decimals += 1) {
    const [mantissa, exponent] = value.toExponential(decimals).split('e');
    const nearest = BigInt(mantissa.replace('.', ''));
    // At a power of two, numbers read back as it from further above than below.
    const candidates = [nearest, nearest + 1n].map((digits) => Number(`${digits}e${Number(exponent) - decimals}`));
    const short = candidates.find((candidate) => round(candidate) === value);
    if (short === undefined) continue;
    if (short !== 0 && (short < 1e-4 || short >= 1e16)) return short.toExponential().replace('+', '');
    return Number.isInteger(short) ? `${short}.0` : String(short);
  }
}

// Subgroups. An adapter's `subgroupMaxSize` is only a bound: Chrome on D3D12 always says 128. The driver picks
// a size for each pipeline, and only that pipeline can tell it.

/** @param {Manifest} manifest @param {GPUAdapterInfo} info */
function mayBeTooWide({ needs: { max_subgroup_size: most } }, info) {
  return most !== null && (info.subgroupMaxSize ?? Infinity) > most;
}

/** The lowest binding that the kernel does not use. @param {Manifest} manifest */
function spareBinding({ buffers, status, arguments: block }) {
  const used = new Set([...buffers, status, block].map((slot) => slot?.binding));
  let binding = 0;
  while (used.has(binding)) binding += 1;
  return binding;
}

/**
 * Has each entry point report subgroups that are too wide, and then do nothing else.
 * @param {Manifest} manifest
 * @param {string} wgsl
 */
function withSubgroupCheck(manifest, wgsl) {
  // No name from a kernel starts with an underscore.
  const [lanes, report] = ['_host_lanes', '_host_report'];
  const unchecked = new Set(manifest.entry_points.map(({ name }) => name));
  // The checksum lets white space differ, and a comment may quote anything.
  const code = wgsl.replace(/\/\/.*/g, '');
  const checked = code.replace(/\bfn\s+(\w+)\s*\(([^{]*)\)\s*\{/g, (header, name, inputs) => {
    if (!unchecked.delete(name)) return header;
    const own = /@\s*builtin\s*\(\s*subgroup_size\s*\)\s*(\w+)/.exec(inputs)?.[1];
    const size = own ?? lanes;
    const check = `if ${size} > ${manifest.needs.max_subgroup_size}u { atomicMax(&${report}, ${size}); return; }`;
    return `fn ${name}(${own ? '' : `@builtin(subgroup_size) ${lanes}: u32, `}${inputs}) { ${check}`;
  });
  if (unchecked.size > 0) throw unknown('form of the entry points', [...unchecked]);
  return `${checked}\n@group(0) @binding(${spareBinding(manifest)}) var<storage, read_write> ${report}: atomic<u32>;`;
}

/** @param {Manifest} manifest @param {number} lanes */
function checkLanes({ needs: { max_subgroup_size: most } }, lanes) {
  if (most === null || lanes <= most) return;
  throw new KernelError('feature', `the kernel needs \`subgroups\` of at most ${most} lanes, and the device gives it ${lanes}`);
}

// Probes. Exact floats are integer arithmetic, but for those of the device's operations that a probe finds right.

/** For each device, by a probe's text, the bits that all its words have. @type {WeakMap<GPUDevice, Map<string, Promise<number>>>} */
const verdicts = new WeakMap();

/** The overrides that hold. If the probe fails in any way, none does. @param {GPUDevice} device @param {Probe} probe */
async function factsOf(device, probe) {
  const known = verdicts.get(device) ?? new Map();
  verdicts.set(device, known);
  if (!known.has(probe.wgsl)) known.set(probe.wgsl, runProbe(device, probe).catch(() => 0));
  const common = await known.get(probe.wgsl);
  return Object.entries(probe.overrides).filter(([, bits]) => (common & bits) === bits).map(([name]) => name);
}

/** @param {GPUDevice} device @param {Probe} probe */
async function runProbe(device, { wgsl, workgroups, bytes }) {
  const { STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const copy = await guarded(device, () => {
    const pipeline = device.createComputePipeline({ layout: 'auto', compute: { module: device.createShaderModule({ code: wgsl }) } });
    const [words, zeros, copy] = [[bytes, STORAGE | COPY_SRC], [16, UNIFORM], [bytes, MAP_READ | COPY_DST]]
      .map(([size, usage]) => device.createBuffer({ size, usage }));
    const entries = [words, zeros].map((buffer, binding) => ({ binding, resource: { buffer } }));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(workgroups);
    pass.end();
    encoder.copyBufferToBuffer(words, 0, copy, 0, bytes);
    device.queue.submit([encoder.finish()]);
    return copy;
  });
  await copy.mapAsync(GPUMapMode.READ);
  return new Uint32Array(copy.getMappedRange()).reduce((common, word) => common & word);
}

// The caller's values.

/** By name, since older browsers have no `Float16Array`. Vectors are their lanes in a row. */
const ARRAYS = {
  bool: 'Uint32Array', u8: 'Uint8Array', i8: 'Int8Array', u16: 'Uint16Array', i16: 'Int16Array',
  u32: 'Uint32Array', i32: 'Int32Array', u64: 'BigUint64Array', i64: 'BigInt64Array',
  f16: 'Float16Array', bf16: 'Uint16Array', f32: 'Float32Array', f64: 'Float64Array',
  u32x2: 'Uint32Array', u32x4: 'Uint32Array', i32x2: 'Int32Array', i32x4: 'Int32Array',
  f16x2: 'Float16Array', f16x4: 'Float16Array', f32x2: 'Float32Array', f32x4: 'Float32Array',
};

/**
 * @param {Named['type']} type
 * @returns {{ new (bytes: ArrayBuffer): TypedArray, of(value: unknown): TypedArray, BYTES_PER_ELEMENT: number }}
 */
function arrayOf(type) {
  const array = Reflect.get(globalThis, ARRAYS[type]);
  if (!array) throw new KernelError('feature', `the kernel needs \`${ARRAYS[type]}\`, which this browser lacks`);
  return array;
}

/** @param {string} message */
const badInput = (message) => new KernelError('input', message);

/**
 * Checks the caller's values, and works out the lengths and the grid.
 * @param {Manifest} manifest
 * @param {Record<string, Value>} values
 * @param {number[]} [grid]
 * @returns {Dispatch}
 */
function bind(manifest, values, grid) {
  /** @param {{ access: string }} buffer */
  const isInput = ({ access }) => access !== 'output';
  const names = [...manifest.buffers.filter(isInput), ...manifest.params].map(({ name }) => name);
  const stranger = Object.keys(values).find((name) => !names.includes(name));
  if (stranger !== undefined) throw badInput(`\`${stranger}\` is no input or parameter; those are ${names.join(', ')}`);
  const missing = names.find((name) => !Object.hasOwn(values, name));
  if (missing !== undefined) throw badInput(`\`${missing}\` was given no value`);

  const params = manifest.params.map((param) => paramBytes(param, values[param.name]));
  const inputs = manifest.buffers.map((buffer) => (isInput(buffer) ? bytesOf(buffer, values[buffer.name]) : undefined));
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

/** @param {Named & { element_bytes?: number }} declared @param {Value} value */
function bytesOf({ name, type, element_bytes }, value) {
  const array = arrayOf(type);
  const bytes = value instanceof array
    ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength)
    : value instanceof ArrayBuffer && new Uint8Array(value);
  if (bytes && bytes.length % (element_bytes ?? array.BYTES_PER_ELEMENT) === 0) return bytes;
  throw badInput(`\`${name}\` holds \`${type}\`, so it takes a ${array.name} or an ArrayBuffer, of whole elements`);
}

/** @param {Named} param @param {Value} value @returns {Uint8Array} */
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

/** @param {GPUBuffer | null} buffer */
async function read(buffer) {
  await buffer?.mapAsync(GPUMapMode.READ).catch((error) => {
    throw new KernelError('device', `cannot read the results: ${error.message}`);
  });
  return buffer?.getMappedRange();
}

/**
 * Does `work`, and throws what WebGPU would otherwise only log.
 * @template T
 * @param {GPUDevice} device
 * @param {() => T} work
 */
async function guarded(device, work) {
  /** @type {GPUErrorFilter[]} */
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
