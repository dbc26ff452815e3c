// Prints who comes and goes. A plain ZeroMQ SUB socket is a complete client.
//
//   npm install
//   node subscriber.js ENDPOINT     (`crcstream status` shows the endpoint)

import { Subscriber } from "zeromq";

const endpoint = process.argv[2];
if (!endpoint) {
  console.error("usage: node subscriber.js ENDPOINT, such as tcp://127.0.0.1:5556");
  process.exit(2);
}

const socket = new Subscriber();
socket.connect(endpoint);
// Topics are TYPE/CAMERA/ and match by prefix, so "identified/door/" would be one camera's names.
socket.subscribe("identified/", "rejected/", "left/", "heartbeat/");

let connected = false;
for await (const [, body] of socket) {
  const { type, camera, identity, reason, score } = JSON.parse(body.toString());
  if (!connected) console.error(`listening to ${endpoint}`);
  connected = true;
  if (type === "identified") console.log(`${camera}: ${identity} arrived (score ${score.toFixed(2)})`);
  if (type === "rejected") console.log(`${camera}: somebody was not named (${reason})`);
  if (type === "left") console.log(`${camera}: ${identity ?? "somebody"} left`);
}
