// OpenCode has plug-ins in place of hooks. This one hands its events to COMMAND.
import { spawn } from "node:child_process";

export const Guardrail = async ({ client, directory }) => {
  const subagents = new Set();
  const interrupted = new Set();

  const run = (event) =>
    new Promise((resolve, reject) => {
      const stdio = ["pipe", "pipe", "ignore"];
      const hook = spawn(COMMAND, { shell: true, cwd: directory, stdio });
      const output = [];
      hook.stdout.on("data", (chunk) => output.push(chunk));
      hook.on("error", reject).on("close", (code) => {
        if (code === 0) resolve(Buffer.concat(output).toString());
        else reject(new Error(`${COMMAND} ended with ${code}`));
      });
      hook.stdin.on("error", () => {}).end(JSON.stringify(event));
    });

  const refusalOf = async (name, session, fields) => {
    const answer = await run({ hook_event_name: name, session_id: session, cwd: directory, ...fields })
      .then((text) => JSON.parse(text || "{}"))
      .catch((error) => ({ notice: `Guardrail could not check this (${error.message}).` }));
    if (answer.notice) {
      const body = { message: answer.notice, variant: "warning" };
      await client.tui.showToast({ body }).catch(() => {});
    }
    return answer.refusal;
  };

  return {
    "chat.message": async ({ sessionID }) => {
      interrupted.delete(sessionID);
      await refusalOf("UserPromptSubmit", sessionID);
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const text = await refusalOf("PreToolUse", sessionID, { tool_name: tool, tool_input: args });
      if (text) throw new Error(text);
    },
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID;
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id);
      if (type === "session.error") interrupted.add(id);
      if (type !== "session.idle" || subagents.has(id) || interrupted.has(id)) return;
      const text = await refusalOf("Stop", id);
      if (text) await client.session.prompt({ path: { id }, body: { parts: [{ type: "text", text }] } });
    },
  };
};
