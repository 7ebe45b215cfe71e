// Validates WGSL with Tint, through Dawn's null backend. Each line of stdin is a shader, as a JSON
// string. Each gets one line of JSON on stdout: null if it is valid, else Tint's messages.
// A first answer says that Dawn has started (null), or why its package was not found.
// Dawn prints warnings on stdout too, quoting the shader, so an answer starts with a NUL, which no
// shader may hold.
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';

/** @param {string | null} value */
const answer = (value) => process.stdout.write(`\0${JSON.stringify(value)}\n`);

/** @param {GPUDevice} device @param {string} code */
async function validate(device, code) {
  // Dawn refuses this without a word.
  if (code.includes('\0')) return 'error: null character found';
  device.pushErrorScope('validation');
  device.createShaderModule({ code });
  const error = await device.popErrorScope();
  if (!error) return null;
  return error.message.replace(/^Error while parsing WGSL: /, '').replace(/\s+- While calling .*\s*$/, '');
}

/** @param {string} entry */
async function serve(entry) {
  const { create } = await import(pathToFileURL(entry).href);
  const gpu = create(['backend=null']);
  // Global, since the device dies with this object if it is collected.
  Object.assign(globalThis, { gpu });
  const adapter = await gpu.requestAdapter();
  const device = await adapter.requestDevice({ requiredFeatures: ['shader-f16', 'subgroups'] });
  answer(null);
  for await (const line of createInterface({ input: process.stdin })) {
    answer(await validate(device, JSON.parse(line)));
  }
  // A live device would keep the process running.
  process.exit(0);
}

function locate() {
  try {
    return createRequire(resolve('index.js')).resolve('webgpu');
  } catch {
    answer(`the npm package webgpu is not in ${resolve('node_modules')} or above it`);
  }
}

const entry = locate();
if (entry) await serve(entry);
