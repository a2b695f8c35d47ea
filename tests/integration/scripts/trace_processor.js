// Loads a trace into the WebAssembly build of Perfetto's trace processor, and answers queries.
// Usage: node trace_processor.js FOLDER TRACE SQL...
// Each query must give one column of JSON. Prints one JSON list of rows to a line.
'use strict';
const {readFileSync} = require('fs');
const {join} = require('path');
const vm = require('vm');

const [folder, trace, ...queries] = process.argv.slice(2);

// From Perfetto's trace_processor.proto.
const STREAM_MESSAGE = 1, SEQUENCE = 1, REQUEST = 2;
const APPEND = {method: 1, argument: 101, result: 201};
const FINALIZE = {method: 2};
const QUERY = {method: 3, argument: 103, result: 203};
const SQL = 1, ERROR = 2, BATCH = 3, STRING_CELLS = 5;

function varint(value) {
  return value < 128 ? [value] : [128 + value % 128, ...varint(Math.floor(value / 128))];
}

function encode(field, value) {
  if (typeof value === 'number') return Buffer.from([...varint(field * 8), ...varint(value)]);
  return Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(value.length)]), value]);
}

// The values of a length-delimited field. Replies hold only those and varints.
function* decode(messages, field) {
  for (let rest of messages) {
    const takeVarint = () => {
      const size = rest.findIndex((byte) => byte < 128) + 1;
      const value = rest.subarray(0, size).reduceRight((sum, byte) => sum * 128 + byte % 128, 0);
      rest = rest.subarray(size);
      return value;
    };
    while (rest.length > 0) {
      const tag = takeVarint(), size = takeVarint();
      if (tag === field * 8 + 2) yield rest.subarray(0, size);
      if (tag % 8 === 2) rest = rest.subarray(size);
    }
  }
}

// The bundle expects to be a browser's worker, which fetches its code and is then handed a port.
async function startEngine() {
  const self = {location: {href: 'engine_bundle.js'}};
  const response = readFileSync(join(folder, 'trace_processor.wasm'));
  const surroundings = {
    self,
    process: undefined,
    importScripts() {},
    XMLHttpRequest: function() { return {response, open() {}, send() {}}; },
  };
  const source = readFileSync(join(folder, 'engine_bundle.js'), 'utf8');
  vm.compileFunction(source, Object.keys(surroundings))(...Object.values(surroundings));
  await new Promise(setImmediate);

  const received = [];
  const port = {postMessage(bytes) { received.push(Buffer.from(bytes)); }};
  self.onmessage({data: port});
  let sequence = 0;
  return ({method, argument, result}, payload) => {
    const fields = [encode(SEQUENCE, sequence++), encode(REQUEST, method)];
    if (payload) fields.push(encode(argument, payload));
    port.onmessage({data: encode(STREAM_MESSAGE, Buffer.concat(fields))});
    const results = [...decode(decode([Buffer.concat(received.splice(0))], STREAM_MESSAGE), result)];
    const error = [...decode(results, ERROR)].join('');
    if (error) throw new Error(error);
    return results;
  };
}

startEngine().then((request) => {
  request(APPEND, readFileSync(trace));
  request(FINALIZE);
  for (const sql of queries) {
    const batches = decode(request(QUERY, encode(SQL, Buffer.from(sql))), BATCH);
    const cells = [...decode(batches, STRING_CELLS)].join('').split('\0').slice(0, -1);
    console.log(`[${cells.join(',')}]`);
  }
});
