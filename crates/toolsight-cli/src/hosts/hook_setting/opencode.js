// Written by `toolsight install --hook`, and removed by `toolsight uninstall`. Edits here are not kept.
import { spawnSync } from "node:child_process";

const TOOLSIGHT = ["toolsight"];

export const Toolsight = async ({ client, directory }) => {
  let servers = [];
  const parents = new Map();
  const lastWords = new Map();
  // The calls that have begun. One that fails has no `after`, and its error may be published more than once.
  const running = new Set();

  // A subagent's calls belong to the conversation that started it.
  const conversation = (id) => (parents.has(id) ? conversation(parents.get(id)) : id);

  // Whatever becomes of toolsight, OpenCode goes on as if it had said nothing.
  const send = (event) => {
    try {
      const input = JSON.stringify({ ...event, sessionID: conversation(event.sessionID), servers });
      const options = { input, cwd: directory, encoding: "utf8", timeout: 10_000, killSignal: "SIGKILL" };
      return JSON.parse(spawnSync(TOOLSIGHT[0], TOOLSIGHT.slice(1), options).stdout) ?? {};
    } catch {
      return {};
    }
  };

  return {
    config: async (config) => {
      servers = Object.keys(config.mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"));
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const { deny, warning } = send({ event: "before", tool, sessionID, callID, args });
      if (deny) throw new Error(deny);
      if (warning) client.tui?.showToast({ body: { message: warning, variant: "warning" } }).catch(() => {});
      running.add(`${sessionID} ${callID}`);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      running.delete(`${sessionID} ${callID}`);
      // A built-in tool's metadata may hold whole files.
      const { exit, outputPath } = result?.metadata ?? {};
      const isText = typeof result?.output === "string";
      const sent = isText ? { output: result.output, metadata: { exit, outputPath } } : result;
      const { view, note } = send({ event: "after", tool, sessionID, callID, args, result: sent });
      if (view) result.output = view;
      else if (note && isText) result.output = `${result.output.trimEnd()}\n\n${note}`;
      else if (note) result.content?.push({ type: "text", text: note });
    },

    "chat.message": async ({ sessionID }, { parts }) => {
      const texts = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text);
      if (!parents.has(sessionID)) send({ event: "prompt", sessionID, text: texts.join("\n") });
    },

    "experimental.text.complete": async ({ sessionID }, { text }) => {
      lastWords.set(sessionID, text);
    },

    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties ?? {};
      if (type.startsWith("session.") && info?.parentID) parents.set(info.id, info.parentID);
      if (part?.state?.status === "error" && running.delete(`${part.sessionID} ${part.callID}`)) {
        const { tool, callID, state } = part;
        send({ event: "after", tool, sessionID: part.sessionID, callID, args: state.input, error: state.error });
      }
      if (type === "session.idle") {
        if (!parents.has(sessionID)) send({ event: "idle", sessionID, text: lastWords.get(sessionID) });
        lastWords.delete(sessionID);
      }
    },
  };
};
