// The page's side of the tests: it hands each dispatch to the host, and its outcome back as JSON.
import { Kernel, KernelError, requestDevice } from './twinlane.js';

const adapter = () => navigator.gpu.requestAdapter();
/** By what they were asked for, so that each kernel gets no more than its manifest says that it needs. */
const devices = new Map();
const kernels = new Map();

async function cached(cache, key, make) {
  if (!cache.has(key)) cache.set(key, await make());
  return cache.get(key);
}

async function load(manifest, wgsl) {
  const ordinary = await cached(devices, '', async () => (await adapter()).requestDevice());
  const { features, limits } = manifest.needs;
  const raised = Object.entries(limits).filter(([name, least]) => least > ordinary.limits[name]);
  const unusual = JSON.stringify([features, raised]);
  const device = await cached(devices, unusual, async () => requestDevice(await adapter(), manifest));
  return cached(kernels, JSON.stringify([manifest, wgsl]), () => Kernel.load(device, manifest, wgsl));
}

/** What `work` gives, or the fields of the host's error. */
async function outcome(work) {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof KernelError)) throw error;
    return { ...error, message: error.message };
  }
}

window.describe = async () => {
  const { features, info } = await adapter();
  return { features: [...features], device: `${info.vendor} ${info.architecture}` };
};

window.dispatch = ({ manifest: json, wgsl, values, grid }) => outcome(async () => {
  const manifest = JSON.parse(json);
  const kernel = await load(manifest, wgsl);
  const taken = [...manifest.buffers.filter(({ access }) => access !== 'output'), ...manifest.params];
  const named = values.map((hex, at) => [taken[at].name, Uint8Array.fromHex(hex).buffer]);
  const results = await kernel.run(Object.fromEntries(named), { grid });
  const returned = manifest.buffers.filter(({ access }) => access !== 'read');
  return returned.map(({ name }) => new Uint8Array(results[name].buffer).toHex());
});

/** Runs the frozen shader `name`, after `edit` has had its manifest. */
window.frozen = (name, values, options, edit) => outcome(async () => {
  const manifest = await (await fetch(`${name}.json`)).json();
  edit?.(manifest);
  const results = await (await load(manifest, await (await fetch(`${name}.wgsl`)).text())).run(values, options);
  return Object.fromEntries(Object.entries(results).map(([name, array]) => [name, [array.constructor.name, ...array]]));
});
