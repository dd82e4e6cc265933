// Preloaded into the conformance suite, whose servers would otherwise listen on every interface.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  if (typeof port !== "number" || typeof rest[0] === "string") return listen.call(this, port, ...rest);
  // With a host, `listen` binds only after a look-up, and the suite reads the port at once.
  rest.forEach((callback) => this.once("listening", callback));
  this._listen2("127.0.0.1", port, 4);
  return this;
};
