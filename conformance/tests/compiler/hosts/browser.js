// The page's side of the tests: it hands each dispatch to the host, and its outcome back as JSON.
import { Kernel, KernelError, requestDevice } from './twinlane.js';

/** @import { Manifest, Printed, Value } from './twinlane.js' */

/**
 * By what they were asked for, so that each kernel gets no more than its manifest says that it needs.
 * @type {Map<string, GPUDevice>}
 */
const devices = new Map();
/** @type {Map<string, Kernel>} */
const kernels = new Map();

/** What the last dispatch printed. @type {Printed | null} */
let printed = null;

/** The shaders that the last dispatch compiled, and its kernel's facts. @type {{ shaders: number, facts?: string[] }} */
const loaded = { shaders: 0 };
const { createShaderModule } = GPUDevice.prototype;
/** @param {GPUShaderModuleDescriptor} descriptor */
GPUDevice.prototype.createShaderModule = function (descriptor) {
  loaded.shaders += 1;
  return createShaderModule.call(this, descriptor);
};

let hasProbes = true;

const adapter = async () => /** @type {GPUAdapter} */ (await navigator.gpu.requestAdapter());

/** @template T @param {Map<string, T>} cache @param {string} key @param {() => Promise<T>} make */
async function cached(cache, key, make) {
  const value = cache.get(key) ?? (await make());
  cache.set(key, value);
  return value;
}

/** @param {Manifest} manifest @param {string} wgsl */
async function load(manifest, wgsl) {
  const ordinary = await cached(devices, '', async () => (await adapter()).requestDevice());
  const { features, limits } = manifest.needs;
  const raised = Object.entries(limits).filter(([name, least]) => least >= Reflect.get(ordinary.limits, name));
  const unusual = JSON.stringify([features, raised]);
  const device = await cached(devices, unusual, async () => requestDevice(await adapter(), manifest));
  return cached(kernels, JSON.stringify([manifest, wgsl]), () =>
    Kernel.load(device, hasProbes ? manifest : { ...manifest, probes: [] }, wgsl));
}

/** What `work` gives, or the fields of the host's error. @param {() => Promise<unknown>} work */
async function outcome(work) {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof KernelError)) throw error;
    return { ...error, message: error.message };
  }
}

async function describe() {
  const { features, info } = await adapter();
  return { features: [...features], device: `${info.vendor} ${info.architecture}`, lanes: info.subgroupMaxSize };
}

/** Has every adapter claim this range of subgroup sizes. @param {number} least @param {number} most */
function claimSubgroups(least, most) {
  Object.defineProperties(GPUAdapterInfo.prototype, {
    subgroupMinSize: { get: () => least, configurable: true },
    subgroupMaxSize: { get: () => most, configurable: true },
  });
}

/** @param {{ manifest: string, wgsl: string, values: string[], grid?: number[], name?: string }} request */
const dispatch = ({ manifest: json, wgsl, values, grid, name }) => outcome(async () => {
  const module = JSON.parse(json);
  [printed, loaded.shaders] = [null, 0];
  const kernel = module.kernels
    ? await Kernel.load(await requestDevice(await adapter(), module), module, wgsl, name)
    : await load(module, wgsl);
  loaded.facts = kernel.floatFacts;
  /** @type {Manifest} */
  const manifest = module.kernels?.find((/** @type {Manifest} */ it) => it.kernel === name) ?? module;
  const taken = [...manifest.buffers.filter(({ access }) => access !== 'output'), ...manifest.params];
  const named = values.map((hex, at) => [taken[at].name, Uint8Array.fromHex(hex).buffer]);
  const results = await kernel.run(Object.fromEntries(named), { grid, print: (lines) => { printed = lines; } });
  const returned = manifest.buffers.filter(({ access }) => access !== 'read');
  return returned.map(({ name }) => new Uint8Array(results[name].buffer).toHex());
});

/**
 * Runs the frozen shader `name`, after `edit` has had its manifest.
 * @param {string} name
 * @param {Record<string, Value>} values
 * @param {{ grid?: number[] }} options
 * @param {(manifest: Manifest) => void} edit
 */
const frozen = (name, values, options, edit) => outcome(async () => {
  const manifest = await (await fetch(`${name}.json`)).json();
  edit(manifest);
  const results = await (await load(manifest, await (await fetch(`${name}.wgsl`)).text())).run(values, options);
  return Object.fromEntries(Object.entries(results).map(([name, array]) => [name, [array.constructor.name, ...array]]));
});

const leaveOutProbes = () => { hasProbes = false; };

Object.assign(window, { describe, claimSubgroups, leaveOutProbes, dispatch, frozen, lastPrinted: () => printed, lastLoaded: () => loaded });
