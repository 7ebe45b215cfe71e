// Runs the host on Dawn's Vulkan backend, which has subgroup matrices where the driver does. For each job in the
// file that it is given, it answers with the buffer `c`, or with the host's message.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Kernel, requestDevice } from './twinlane.js';

const { create, globals } = await import(pathToFileURL(createRequire(resolve('index.js')).resolve('webgpu')).href);
const gpu = create(['backend=vulkan', 'enable-dawn-features=allow_unsafe_apis']);
Object.assign(globalThis, globals);
Object.defineProperty(globalThis, 'navigator', { value: { gpu } });

const answers = [];
for (const { manifest, wgsl, a, b } of JSON.parse(readFileSync(process.argv[2], 'utf8'))) {
  try {
    const kernel = await Kernel.load(await requestDevice(await gpu.requestAdapter(), manifest), manifest, wgsl);
    const { c } = await kernel.run({ a: new Uint32Array(a), b: new Uint32Array(b) });
    answers.push([...c]);
  } catch (error) {
    answers.push(String(error));
  }
}
writeFileSync(process.argv[2], JSON.stringify(answers));
// A live device would keep the process running.
process.exit(0);
