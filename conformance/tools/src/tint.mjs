// Validates WGSL with Tint, through Dawn's null backend. Each line of stdin is a shader, as a JSON
// string. Each gets one line of JSON on stdout: null if it is valid, else Tint's messages.
// A first line says that Dawn has started (null), or why its package was not found.
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';

const answer = (value) => process.stdout.write(`${JSON.stringify(value)}\n`);

async function serve(entry) {
  const { create } = await import(pathToFileURL(entry));
  // Global, since the device dies with this object if it is collected.
  globalThis.gpu = create(['backend=null']);
  const adapter = await globalThis.gpu.requestAdapter();
  const device = await adapter.requestDevice({ requiredFeatures: ['shader-f16', 'subgroups'] });
  answer(null);
  for await (const line of createInterface({ input: process.stdin })) {
    device.pushErrorScope('validation');
    device.createShaderModule({ code: JSON.parse(line) });
    answer((await device.popErrorScope())?.message ?? null);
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
